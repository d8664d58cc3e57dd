"""Recover a photograph's sRGB colours from the inks and the press profile of a CMYK file.

Reading the inks through the profile is not enough. Programs convert to CMYK in different ways, which leave
dark skin several L* apart, and a file does not say which was used. A profile's two directions are also not
exact inverses. So this finds the conversion that could have made these inks, and undoes that one.
"""

import io
import struct
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms
from PIL.ImageCms import Flags, ImageCmsTransform, Intent

_USUAL = (Intent.RELATIVE_COLORIMETRIC, Flags.BLACKPOINTCOMPENSATION)
_OTHERS = ((Intent.RELATIVE_COLORIMETRIC, Flags.NONE), (Intent.PERCEPTUAL, Flags.NONE))
_POOR_FIT = 6
"""The misfit, in 8-bit levels of ink, at which another conversion must fit twice as well as the usual one.
Inks that were retouched fit none, and the usual one shows them as an editor did."""
_ADOBE_RGB = {
    b"rXYZ": (0.60974, 0.31111, 0.01947),
    b"gXYZ": (0.20528, 0.62567, 0.06087),
    b"bXYZ": (0.14919, 0.06322, 0.74457),
    **dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), (0, 563 / 256)),
}
"""The numbers in its profile's tags: the primaries under D50, and curves of type 0, a plain gamma."""
_BLOCK, _MOST_BLOCKS, _SAMPLES = 4, 160, 128
_STEPS = (8, 4, 4, 2, 2, 1, 1)
_MOVES = np.indices((3, 3, 3)).reshape(3, -1).T - 1
_CORRECTIONS, _DAMPING = 3, 0.7
"""A perceptual table stretches colours, so that whole corrections would overshoot."""
_STRIP_PIXELS = 1_000_000

Levels = NDArray[np.int16]
"""Rows and columns of 8-bit colours or inks, with room for their differences."""


@dataclass(frozen=True)
class _Conversion:
    to_inks: ImageCmsTransform
    from_inks: ImageCmsTransform

    def undo(self, inks: Levels) -> Levels:
        """Read the inks, then take off the error that a trip to inks and back gives that colour."""
        seen = colours = _apply(self.from_inks, inks)
        for _ in range(_CORRECTIONS):
            error = _apply(self.from_inks, _apply(self.to_inks, colours)) - seen
            colours = colours - np.rint(error * np.float32(_DAMPING)).astype(np.int16)
        return colours

    def misfit(self, inks: Levels) -> float:
        """How far a column of inks is from the nearest that this conversion makes of any colour."""
        colours = self.undo(inks)
        for step in _STEPS:
            tried = np.clip(colours + step * _MOVES, 0, 255)
            errors = np.square(_apply(self.to_inks, tried) - inks, dtype=np.int32).sum(axis=2)
            colours = np.take_along_axis(tried, errors.argmin(axis=1)[:, None, None], axis=1)
        return float(np.sqrt(errors.min(axis=1).mean()))


def from_inks(image: Image.Image, profile: bytes) -> Image.Image | None:
    """None if the profile does not convert in both directions."""
    if not (conversions := _conversions(profile)):
        return None
    conversion = _likeliest(conversions, _sample(image))
    result = Image.new("RGB", image.size)
    rows = max(1, _STRIP_PIXELS // image.width)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        result.paste(_picture(conversion.undo(np.asarray(strip, np.int16)), "RGB"), (0, top))
    return result


def _likeliest(conversions: tuple[_Conversion, ...], inks: Levels) -> _Conversion:
    usual, usual_from_adobe_rgb, *others = conversions
    misfits = [other.misfit(inks) for other in others]
    best = min(misfits)
    # An original in Adobe RGB reaches inks that sRGB cannot, which is no sign of another conversion.
    if any(way.misfit(inks) <= best * (1 + best / _POOR_FIT) for way in (usual, usual_from_adobe_rgb)):
        return usual
    return others[misfits.index(best)]


def _sample(image: Image.Image) -> Levels:
    """Inks from all over the picture, and as many from its deepest shadows, where conversions differ most.

    Each is the mean of a flat block: JPEG's noise, and a mean across an edge, fit no conversion.
    """
    side = min(_BLOCK, *image.size)
    lefts, tops = (range(0, end - side + 1, side * -(-end // (side * _MOST_BLOCKS))) for end in image.size)
    strips = np.stack([np.asarray(image.crop((0, top, image.width, top + side))) for top in tops])
    blocks = strips[:, :, np.add.outer(lefts, range(side))]
    inks, spread = blocks.mean(axis=(1, 3)).reshape(-1, 1, 4), blocks.std(axis=(1, 3)).sum(axis=2).ravel()
    darkest = inks[np.argsort(2 * spread - inks.sum(axis=(1, 2)), kind="stable")[:_SAMPLES]]
    flat = inks[spread <= np.median(spread)]
    return np.rint([*darkest, *flat[:: -(-len(flat) // _SAMPLES)]]).astype(np.int16)


@lru_cache(maxsize=4)
def _conversions(profile: bytes) -> tuple[_Conversion, ...]:
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
    ways = [(srgb, _USUAL), (_adobe_rgb(srgb), _USUAL), *((srgb, way) for way in _OTHERS)]
    try:
        press = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        return tuple(
            _Conversion(
                ImageCms.buildTransform(source, press, "RGB", "CMYK", intent, flags | Flags.NOCACHE),
                ImageCms.buildTransform(press, source, "CMYK", "RGB", intent, flags | Flags.NOCACHE),
            )
            for source, (intent, flags) in ways
        )
    except (OSError, ImageCms.PyCMSError):
        return ()


def _adobe_rgb(srgb: ImageCms.ImageCmsProfile) -> ImageCms.ImageCmsProfile:
    """Pillow can create no other RGB profile than sRGB, so its numbers are replaced."""
    data = bytearray(srgb.tobytes())
    for tag, values in _ADOBE_RGB.items():
        (start,) = struct.unpack_from(">I", data, data.index(tag) + len(tag))
        struct.pack_into(f">{len(values)}i", data, start + 8, *(round(value * 65536) for value in values))
    return ImageCms.ImageCmsProfile(io.BytesIO(data))


def _apply(transform: ImageCmsTransform, levels: Levels) -> Levels:
    return np.asarray(transform.apply(_picture(levels, transform.input_mode)), np.int16)


def _picture(levels: Levels, mode: str) -> Image.Image:
    return Image.frombytes(mode, levels.shape[1::-1], np.clip(levels, 0, 255).astype(np.uint8).tobytes())
