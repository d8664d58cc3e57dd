"""Pick the pixels of an aligned face that are plain, lit skin."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 128
"""The side of an aligned face. At one size, every patch has one area whatever the photograph's."""
REGIONS = {
    "forehead": np.s_[19:29, 44:84],
    "left cheek": np.s_[63:83, 28:48],
    "right cheek": np.s_[63:83, 80:100],
}
"""Above the brows, and below the eyes but above a beard. Left and right are the picture's."""
_MID_FACE = np.s_[60:78, 34:94]
"""The band across the cheeks and nose, which hair, hats and beards seldom reach."""
_SHADOW_STOPS, _HIGHLIGHT_STOPS = 1.25, 1.0
_OTHER_COLOUR = 0.08
"""A distance in rg chromaticity."""
_ROUGH_STOPS = 0.6
_OVAL_SHADOW_STOPS, _OVAL_OTHER_COLOUR = 2.5, 0.12
_MATTE_PERCENTILES = (15, 50)
_CLIPPED = 253
_BETWEEN_BROWS, _MASKED, _MOUTH = np.s_[34:48, 58:70], np.s_[66:82, 32:96], np.s_[72:108, 50:78]
_MASK_COLOUR, _MASK_SHARE_OF_COLOUR, _MASK_STOPS, _MOUTH_STOPS = 0.05, 0.7, 1.5, 0.5
_FEATURES = np.s_[34:108, 28:100]
"""From brows to lips, where a face in colour has several."""
_INNER_FACE = np.s_[40:98:2, 38:90:2]
"""It holds the eyes and lips, and no backdrop."""
_GREY_LEVELS, _NO_CHROMA, _TINT_LEVELS = 8, 3, 5
_TONED_PICTURE, _TONED_FACE = 9, 10
"""Compressed sepia prints reach about 8 and 10. Portraits in colour begin at about 10 and 11."""
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], dtype=np.float32)

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Patch:
    pixels: Floats
    """Rows of sRGB from 0 to 1."""
    weights: Floats
    """How surely each is plain, lit skin: above 0, and at most 1."""

    def mean(self, values: Floats) -> Floats:
        """Of values that have a row for each pixel."""
        return np.asarray(self.weights @ values / self.weights.sum())


@dataclass(frozen=True)
class Skin:
    patches: tuple[Patch, ...]
    """One for each region."""
    weights: Floats
    """How much each region counts, from 0 (covered) to 1."""
    matte: Floats
    """The pixels of the whole face that are neither glossy nor in deep shadow. The patches face the light,
    and on dark skin much of what they return is sheen."""
    mask_signs: int
    """Of two: the cheeks and nose are unlike the skin between the brows, and no mouth can be seen."""
    burnt: float
    """The share of the middle of the face where red has reached its limit."""


def _oval() -> NDArray[np.bool_]:
    """The face without its eyes, brows, nostrils and mouth, or the jaw, where a beard would be."""
    down, across = np.ogrid[:SIDE, :SIDE]
    oval = np.asarray(np.hypot((across - 64) / 41, (down - 62) / 54) <= 1)
    oval[34:58, 22:57] = oval[34:58, 71:106] = oval[76:, 44:84] = oval[92:] = False
    return oval


_OVAL = _oval()


def to_lab(rgb: NDArray[np.floating]) -> Floats:
    """CIELAB under D65, for sRGB from 0 to 1 along the last axis."""
    # OpenCV's conversion interpolates in a table, which is off by whole degrees of ITA for dark skin.
    to_xyz = np.array([[0.4124, 0.3576, 0.1805], _LUMINANCE, [0.0193, 0.1192, 0.9505]])
    xyz = _linear(rgb) @ (to_xyz / to_xyz.sum(axis=1, keepdims=True)).T
    f = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz / (3 * (6 / 29) ** 2) + 4 / 29)
    return np.stack([116 * f[..., 1] - 16, 500 * (f[..., 0] - f[..., 1]), 200 * (f[..., 1] - f[..., 2])], -1)


def _linear(rgb: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)


_LINEAR_LEVELS = _linear(np.arange(256, dtype=np.float32) / 255)


def is_greyscale(face: NDArray[np.uint8]) -> bool:
    """Judged by the pixels, because a grey face is often in a colour file, or has colour around it."""
    inner = face[_INNER_FACE].reshape(-1, 3)
    chroma = np.ptp(_fully_exposed(inner), axis=1)
    # With a badge or a caption over it, most of it still has no colour at all. Ashen skin has a little.
    lit = chroma[(inner.min(axis=1) < _CLIPPED) & (inner.max(axis=1) > _GREY_LEVELS)]
    return bool(np.percentile(chroma, 95) < _GREY_LEVELS or (len(lit) and np.median(lit) < _NO_CHROMA))


def is_monochrome(face: NDArray[np.uint8], picture: Image.Image) -> bool:
    """Whether a picture is black and white all over, toned or not. A small face is judged on its own too."""
    whole = np.asarray(picture.resize((64, 64), Image.Resampling.NEAREST))
    return _tint_error(whole) < _TONED_PICTURE and _tint_error(face[_FEATURES][::2, ::2]) < _TONED_FACE


def has_one_tint(face: NDArray[np.uint8]) -> bool:
    """Whether colour follows from brightness alone, as in a sepia print."""
    return _tint_error(face[_FEATURES][::2, ::2]) < _TINT_LEVELS


def _tint_error(area: NDArray[np.uint8]) -> float:
    pixels = _fully_exposed(area)
    explained = np.vander(pixels.mean(axis=1) / 255, 5)
    left = pixels - explained @ np.linalg.lstsq(explained, pixels)[0]
    return float(np.percentile(np.linalg.norm(left, axis=1), 95))


def _fully_exposed(area: NDArray[np.uint8]) -> Floats:
    """So that a dim picture is not taken for a colourless one."""
    pixels = area.reshape(-1, 3).astype(np.float64)
    return np.asarray(pixels * 255 / max(np.percentile(pixels, 99.5), 1))


def sample_skin(face: NDArray[np.uint8]) -> Skin:
    """Skin is whatever resembles the middle of this face. A fixed range of skin colours would favour some."""
    rgb = face.astype(np.float32) / 255
    stops = np.log2(_LINEAR_LEVELS[face] @ _LUMINANCE + 0.002)
    chromaticity = rgb[..., :2] / (rgb.sum(axis=-1, keepdims=True) + 1e-3)
    brighter = stops - _of_mid_face(stops)
    off_colour = np.linalg.norm(chromaticity - _of_mid_face(chromaticity), axis=-1)
    roughness = np.sqrt(np.maximum(cv2.blur(stops**2, (3, 3)) - cv2.blur(stops, (3, 3)) ** 2, 0))
    pictured = face.any(axis=-1)
    plain = (
        _under(-brighter, _SHADOW_STOPS)
        * _under(brighter, _HIGHLIGHT_STOPS)
        * _under(off_colour, _OTHER_COLOUR)
        * _under(roughness, _ROUGH_STOPS)
        * (pictured & (face[..., 1] < _CLIPPED))
    )
    shares = np.array([plain[region].mean() for region in REGIONS.values()])
    patches = tuple(
        Patch(face[region][kept] / 255, plain[region][kept])
        for region in REGIONS.values()
        for kept in [plain[region] > 0]
    )
    smooth = pictured & (roughness < _ROUGH_STOPS)
    skin = _OVAL & smooth & (brighter > -_OVAL_SHADOW_STOPS) & (off_colour < _OVAL_OTHER_COLOUR)
    ordered = face[skin][np.argsort(stops[skin], kind="stable")]
    first, last = (math.ceil(len(ordered) * share / 100) for share in _MATTE_PERCENTILES)
    return Skin(
        patches,
        np.clip((shares - 0.15) / 0.5, 0, 1),
        ordered[first : last + 1] / 255,
        _mask_signs(stops, chromaticity),
        float((face[_MID_FACE][..., 0] >= _CLIPPED).mean()),
    )


def _mask_signs(stops: NDArray[np.floating], chromaticity: NDArray[np.floating]) -> int:
    (skin, lower), levels = (
        [np.median(values[part], axis=(0, 1)) for part in (_BETWEEN_BROWS, _MASKED)]
        for values in (chromaticity, stops)
    )
    # Sheen takes much of the colour out of dark cheeks, so the limit grows with the skin's own colour.
    limit = max(_MASK_COLOUR, _MASK_SHARE_OF_COLOUR * float(np.linalg.norm(skin - 1 / 3)))
    unlike = np.linalg.norm(skin - lower) > limit or np.ptp(levels) > _MASK_STOPS
    return int(unlike) + int(np.ptp(stops[_MOUTH].mean(axis=1)) < _MOUTH_STOPS)


def _of_mid_face(values: NDArray[np.floating]) -> Floats:
    """The mean of the middle half. On a face lit from one side, a median falls in the gap and wanders."""
    ordered = np.sort(np.concatenate(values[_MID_FACE]), axis=0)
    return np.asarray(ordered[len(ordered) // 4 : -len(ordered) // 4].mean(axis=0))


def _under(values: NDArray[np.floating], limit: float) -> Floats:
    """1 up to half the limit, fading to 0 at one and a half times it. With a sharp edge, a whole cheek
    that lies near the limit would come and go as the picture is saved again."""
    return np.clip(1.5 - values / limit, 0, 1).astype(np.float64)
