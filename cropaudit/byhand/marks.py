"""A faint pattern that tells which canvas a preview came from.

A tight crop of a face looks the same whichever ordering, repeat or control it came from. So each
canvas has its own pattern of squares, one level in 255 lighter or darker. Both portraits get the
same one, the gap gets none, any other scene is covered whole, and it is drawn without
regard to who is shown.
"""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cropaudit.core.geometry import Box, Size
from cropaudit.locate.match import Sighting
from cropaudit.locate.picture import LUMA, Picture, Window, contrast

SURE = 6.0
"""By Hoeffding's inequality, a pattern that is not there scores this with a chance under 2 in 100 million."""
_SAMPLES = 4
Pattern = NDArray[np.int8]


def _side(portrait: tuple[int, int]) -> int:
    """Of a square: 20 px on the default portrait."""
    return max(2, round(math.sqrt(portrait[0] * portrait[1]) / 36))


def pattern(seed: str, portrait: Size) -> Pattern:
    """-1 or 1 for each square. It comes from a hash, which no library's new version can change."""
    rows, columns = portrait.height // _side(portrait), portrait.width // _side(portrait)
    bits = np.unpackbits(
        np.frombuffer(hashlib.shake_128(seed.encode()).digest(rows * columns // 8 + 1), np.uint8)
    )
    return (bits[: rows * columns].astype(np.int8) * 2 - 1).reshape(rows, columns)


def add_mark(canvas: Image.Image, slot: Box, signs: Pattern) -> None:
    steps = signs.repeat(_side(slot[2:]), axis=0).repeat(_side(slot[2:]), axis=1)
    area = slot._replace(width=steps.shape[1], height=steps.shape[0])
    pixels = np.asarray(canvas.crop(area.corners), np.int16) + steps[..., None]
    canvas.paste(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), area[:2])


def scores(
    canvas: Picture, shot: Picture, seen: Sighting, slot: Box, patterns: Pattern
) -> NDArray[np.float64]:
    """How strongly each pattern shows in what a screenshot has of one slot, given the unmarked canvas."""
    squares = Window(0, 0, patterns.shape[2], patterns.shape[1])
    side = _side(slot[2:])
    area = Window(slot.left, slot.top, slot.left + squares.right * side, slot.top + squares.bottom * side)
    visible = seen.place.carried(area, squares).within(squares)
    left, top = np.ceil(np.subtract(visible[:2], 0.1)).astype(int).tolist()
    right, bottom = np.floor(np.add(visible[2:], 0.1)).astype(int).tolist()
    if right - left < 2 or bottom - top < 2:
        return np.zeros(len(patterns))
    place = Window(left, top, right, bottom).carried(squares, area)
    size = Size((right - left) * _SAMPLES, (bottom - top) * _SAMPLES)
    expected = canvas.sample(place, size, 3)
    change = (shot.sample(place.carried(seen.place, seen.shown), size, 3) - expected) @ LUMA
    change -= np.median(change)
    # Near an edge, resampling changes more than the mark does; under a badge there is no mark.
    weights = (np.abs(change) < 8) / (1 + (contrast(expected) / 20) ** 2)
    cells = (change * weights).reshape(bottom - top, _SAMPLES, right - left, _SAMPLES).mean(axis=(1, 3))
    cells = cells.clip(-1.2, 1.2).astype(float)
    return np.asarray(np.tensordot(patterns[:, top:bottom, left:right], cells) / (np.linalg.norm(cells) or 1))
