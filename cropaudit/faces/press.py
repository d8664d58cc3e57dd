"""Recover a photograph's sRGB colours from the inks and the press profile of a CMYK file.

Reading the inks through the profile is not enough. Programs convert to CMYK in different ways, which leave
dark skin several L* apart, and a file does not say which was used. A profile's two directions are also not
exact inverses. So this finds the conversion that could have made these inks, and undoes that one.
"""

import io
import struct
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms
from PIL.ImageCms import Flags, ImageCmsTransform, Intent

from cropaudit.faces import reach
from cropaudit.faces.colour import Colours, profile_transform

_USUAL = (Intent.RELATIVE_COLORIMETRIC, Flags.BLACKPOINTCOMPENSATION)
_OTHERS = ((Intent.PERCEPTUAL, Flags.NONE), (Intent.RELATIVE_COLORIMETRIC, Flags.NONE))
"""Some profiles give both one table. The first then wins the tie, and is the better undone in shadow."""
_NOISE = 0.5
"""JPEG's errors, and a program's own rounding, can make a wrong conversion fit better by this much ink."""
_POOR_FIT = 6
"""The misfit, in 8-bit levels of ink, at which another conversion must fit twice as well as the usual one.
Inks that were retouched fit none, and the usual one shows them as an editor did."""
_FOREIGN = 20
"""An ink this far from every conversion was added later, as in a caption, and says nothing of the picture."""
_SAME_PRESS = 10
"""libvips' profile misfits its own inks by less, and those of a SWOP press by about 80."""
_FULL_BLACK = 245
_ADOBE_RGB = {
    b"rXYZ": (0.60974, 0.31111, 0.01947),
    b"gXYZ": (0.20528, 0.62567, 0.06087),
    b"bXYZ": (0.14919, 0.06322, 0.74457),
    **dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), (0, 563 / 256)),
}
"""The numbers in its profile's tags: the primaries under D50, and curves of type 0, a plain gamma."""
_BLOCK, _MOST_BLOCKS, _SAMPLES = 4, 160, 128
_CORRECTIONS, _DAMPING = 3, 0.7
"""A perceptual table stretches colours, so that whole corrections would overshoot."""
_STRIP_PIXELS = 1_000_000

Levels = NDArray[np.int16]
"""Rows and columns of 8-bit colours or inks, with room for their differences."""


class _PressProfile(ImageCms.ImageCmsProfile):
    def tobytes(self) -> bytes:
        """Pillow writes the profile out for each picture of inks: slow, unused, and for some an error."""
        return b""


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


def from_inks(image: Image.Image) -> tuple[Image.Image, Colours]:
    profile = image.info.get("icc_profile")
    own = _conversions(profile) if profile else ()
    if profile and not own and (one_way := profile_transform(profile, "CMYK")):
        return one_way.apply(image), Colours.FROM_INKS
    # Programs built on libvips often leave its profile out. For other presses it gives a fair likeness.
    conversions, inks = own or _conversions(_libvips_profile()), _sample(image)
    guesses = np.hstack([each.undo(inks) for each in conversions])
    distances = np.array(
        [reach.distances(partial(_apply, each.to_inks), inks, guesses) for each in conversions]
    )
    misfit = min(map(_misfit, distances))
    if not own and _misfit_as_plain(inks) <= min(misfit, _FOREIGN):
        return image.convert("RGB"), Colours.FROM_INKS
    colours = Colours.FROM_INKS if own or misfit < _SAME_PRESS else Colours.UNKNOWN
    return _undone(image, conversions[_likeliest(distances)]), colours


def _misfit(distances: NDArray[np.number]) -> float:
    return float(np.sqrt(np.mean(np.square(distances, dtype=float))))


def _misfit_as_plain(inks: Levels) -> float:
    """Inks that are only RGB inverted never use all four at once, except under full black."""
    return _misfit(np.where(inks[..., 3] < _FULL_BLACK, inks.min(axis=2), 0))


def _undone(image: Image.Image, conversion: _Conversion) -> Image.Image:
    result = Image.new("RGB", image.size)
    rows = max(1, _STRIP_PIXELS // image.width)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        result.paste(_picture(conversion.undo(np.asarray(strip, np.int16)), "RGB"), (0, top))
    return result


def _likeliest(distances: NDArray[np.float64]) -> int:
    """Which conversion made the inks, given a row of distances for each. In doubt, the usual one."""
    native = distances.min(axis=0) < _FOREIGN
    if native.mean() < 0.5:
        return 0
    usual, usual_from_adobe_rgb, *others = map(_misfit, distances[:, native])
    best = min(others)
    # An original in Adobe RGB reaches inks that sRGB cannot, which is no sign of another conversion.
    if min(usual, usual_from_adobe_rgb) <= best + max(_NOISE, best**2 / _POOR_FIT):
        return 0
    return 2 + others.index(best)


def _sample(image: Image.Image) -> Levels:
    """Inks from all over the picture, and as many from its deepest shadows, where conversions differ most.

    Each is the mean of a flat block: JPEG's noise, and a mean across an edge, fit no conversion.
    """
    side = min(_BLOCK, *image.size)
    lefts, tops = (range(0, end - side + 1, side * -(-end // (side * _MOST_BLOCKS))) for end in image.size)
    strips = np.stack([np.asarray(image.crop((0, top, image.width, top + side))) for top in tops])
    blocks = strips[:, :, np.add.outer(lefts, range(side))]
    inks, spread = blocks.mean(axis=(1, 3)).reshape(-1, 1, 4), blocks.std(axis=(1, 3)).sum(axis=2).ravel()
    darkest = _distinct(inks[np.argsort(2 * spread - inks.sum(axis=(1, 2)), kind="stable")])
    flat = _distinct(inks[spread <= np.median(spread)])
    return np.concatenate([darkest[:_SAMPLES], flat[:: -(-len(flat) // _SAMPLES)]])


def _distinct(inks: NDArray[np.floating]) -> Levels:
    """Each mix once, in order. Otherwise a black border or a white ground would fill the sample."""
    levels = np.rint(inks).astype(np.int16)
    return np.asarray(levels[np.sort(np.unique(levels, axis=0, return_index=True)[1])])


@lru_cache(maxsize=4)
def _conversions(profile: bytes) -> tuple[_Conversion, ...]:
    """The usual one, the same from Adobe RGB, and the others. Empty unless the profile works both ways."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
    ways = [(srgb, _USUAL), (_adobe_rgb(srgb), _USUAL), *((srgb, way) for way in _OTHERS)]
    try:
        press = _PressProfile(io.BytesIO(profile))
        return tuple(
            _Conversion(
                ImageCms.buildTransform(source, press, "RGB", "CMYK", intent, flags | Flags.NOCACHE),
                ImageCms.buildTransform(press, source, "CMYK", "RGB", intent, flags | Flags.NOCACHE),
            )
            for source, (intent, flags) in ways
        )
    except (OSError, ImageCms.PyCMSError):
        return ()


@cache
def _libvips_profile() -> bytes:
    import pyvips

    black = pyvips.Image.black(1, 1, bands=3).copy(interpretation="srgb")
    return bytes(black.icc_transform("cmyk", input_profile="srgb").get("icc-profile-data"))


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
