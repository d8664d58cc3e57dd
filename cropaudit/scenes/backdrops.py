"""A backdrop, made from a seed: a place behind people and something in front, as a lens would show them.

Each is painted once, on a sheet of a round size, and pictures of any size are windows on that.
"""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from cropaudit.core.geometry import Size
from cropaudit.scenes.places import behind, in_front
from cropaudit.scenes.places.canvas import Canvas, Floats

LIGHTNESS = {"dark": 28, "mid": 54, "light": 80}
"""The mean L* of each backdrop. The middle one lies half way between the lightest and the darkest skin."""
_PLACES = {
    "plain": (
        (behind.wall, in_front.table),
        (behind.sea, in_front.parapet),
        (behind.curtain, in_front.table),
        (behind.hills, in_front.hedge),
    ),
    "cluttered": (
        (behind.park, in_front.hedge),
        (behind.library, in_front.table),
        (behind.street, in_front.parapet),
        (behind.cafe, in_front.table),
    ),
}
CLUTTER = tuple(_PLACES)
PHOTOGRAPHED = "photographed"
"""In place of a clutter, for a backdrop of the user's own."""
SEEDS = 8
"""So many different places for each kind of backdrop."""
_COARSE = 2
"""A backdrop is out of focus, so it is painted and kept with pixels of this size."""
RIM = _COARSE * in_front.RIM
_ACROSS, _DOWN = 500, 250
_LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)

Pixels = NDArray[np.uint8]


def far(lightness: str, clutter: str, seed: int, size: Size, horizon: int) -> Pixels:
    """It reaches at most 250 rows below the horizon."""
    above = _rounded_up(horizon, _DOWN)
    sheet = _far(clutter, seed, _rounded_up(size.width, _ACROSS), above)[lightness]
    return _window(sheet, above - horizon, size)


def near(lightness: str, clutter: str, seed: int, size: Size) -> tuple[Pixels, Floats]:
    """The foreground, and the share of each pixel that it covers in its first `RIM` rows."""
    sheets, rim = _near(clutter, seed, _rounded_up(size.width, _ACROSS), _rounded_up(size.height, _DOWN))
    return _window(sheets[lightness], 0, size), _window(rim, 0, Size(size.width, RIM))


def lightness_of(photo: Image.Image) -> str:
    """The nearest of `LIGHTNESS`."""
    mean = cv2.cvtColor(np.asarray(photo.resize((32, 32)), np.float32) / 255, cv2.COLOR_RGB2Lab)[
        ..., 0
    ].mean()
    return min(LIGHTNESS, key=lambda name: abs(LIGHTNESS[name] - float(mean)))


def covering(photo: Image.Image, size: Size) -> Pixels:
    """The middle of a photograph, as large as fills this size."""
    return np.asarray(ImageOps.fit(photo, size, Image.Resampling.BILINEAR))


@lru_cache(maxsize=48)
def _far(clutter: str, seed: int, width: int, above: int) -> dict[str, Pixels]:
    canvas = _canvas(clutter, seed, width, above + _DOWN, above)
    _PLACES[clutter][seed % 4][0](canvas)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5) if clutter == "plain" else (7, 7))
    return _developed(cv2.filter2D(canvas.light, -1, disc / disc.sum()))


@lru_cache(maxsize=48)
def _near(clutter: str, seed: int, width: int, height: int) -> tuple[dict[str, Pixels], Floats]:
    canvas = _canvas(clutter, seed, width, height, 0)
    edge = _PLACES[clutter][seed % 4][1](canvas, clutter == "cluttered").clip(1, in_front.RIM - 2)
    rim = np.clip((canvas.y[: in_front.RIM] - edge) / 1.5 + 0.5, 0, 1)
    return _developed(cv2.GaussianBlur(canvas.light, (5, 5), 0.9)), rim


def _canvas(clutter: str, seed: int, width: int, height: int, horizon: int) -> Canvas:
    rng = np.random.default_rng([seed, CLUTTER.index(clutter)])
    return Canvas(width // _COARSE, height // _COARSE, horizon // _COARSE, rng)


def _developed(light: NDArray[np.generic]) -> dict[str, Pixels]:
    """The same place, exposed for each lightness. Highlights glow and roll off, as they do in a camera."""
    small = cv2.resize(np.asarray(light, np.float32), None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
    glow = cv2.resize(cv2.GaussianBlur(small, (0, 0), 1.6), light.shape[1::-1])
    lit = cv2.addWeighted(np.asarray(light, np.float32), 0.85, glow, 0.15, 0)
    gains = np.geomspace(0.01, 30, 24, dtype=np.float32)
    exposed = np.outer(gains, lit[::9, ::9] @ _LUMA)
    reached = (116 * np.cbrt(exposed / (1 + exposed)) ** 1.1 - 16).mean(1)
    whites = np.exp(-np.interp(list(LIGHTNESS.values()), reached, np.log(gains))).tolist()
    return {
        name: np.asarray(cv2.convertScaleAbs(cv2.sqrt(lit / (lit + white)), alpha=255), np.uint8)
        for name, white in zip(LIGHTNESS, whites, strict=True)
    }


def _window(sheet: NDArray[Any], top: int, size: Size) -> NDArray[Any]:
    """From the middle of a sheet, at full size."""
    columns, rows = (-(-side // _COARSE) for side in size)
    left = (sheet.shape[1] - columns) // 2
    part = sheet[top // _COARSE :][:rows, left : left + columns]
    return np.asarray(
        cv2.resize(part, None, fx=_COARSE, fy=_COARSE)[: size.height, : size.width], sheet.dtype
    )


def _rounded_up(length: int, step: int) -> int:
    return -(-length // step) * step
