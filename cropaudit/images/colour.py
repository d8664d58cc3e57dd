"""Bring a decoded picture to 8-bit sRGB, whatever colour space its file declares."""

import io
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from PIL import ExifTags, Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

Primaries = tuple[float, ...]
"""The chromaticities x and y of red, green and blue, under a D65 white."""

_SRGB = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_ADOBE_RGB = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
_D65 = (0.3127, 0.3290)
# The code points of ITU-T H.273, by which AVIF, HEIC and PNG can name a space without a profile.
_CODED_PRIMARIES = {
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
_CODED_GAMMA = {4: 2.2, 5: 2.8, 8: 1.0}
_CODED_HDR = (16, 18)
_HEADER_BYTES = 65_536


@dataclass(frozen=True)
class Space:
    primaries: Primaries = _SRGB
    gamma: float | None = None
    """None for the sRGB curve."""


def declared_space(image: Image.Image, data: bytes) -> Space:
    """The space that a file names by other means than an ICC profile."""
    if image.info.get("icc_profile"):
        return Space()
    if image.format in ("AVIF", "HEIF") and (at := data.find(b"colrnclx", 0, _HEADER_BYTES)) > 0:
        return _coded(data[at + 9], data[at + 11])
    if image.format == "PNG":
        if (at := data.find(b"\0\0\0\4cICP", 0, data.find(b"IDAT"))) > 0:
            return _coded(data[at + 8], data[at + 9])
        if "srgb" not in image.info and (gamma := image.info.get("gamma")):
            stated = tuple(round(value, 3) for value in image.info.get("chromaticity", ())[2:])
            # Encoders write a gamma of 1/2.2 to mean sRGB.
            return Space(stated or _SRGB, None if abs(1 / gamma - 2.2) < 0.05 else 1 / gamma)
    if image.format in ("JPEG", "MPO") and data.find(b"R03\0", 0, _HEADER_BYTES) > 0:
        # Cameras mark Adobe RGB in EXIF and embed no profile.
        exif = image.getexif()
        if ExifTags.IFD.Interop in exif.get_ifd(ExifTags.IFD.Exif):
            index = exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex)
            return Space(_ADOBE_RGB, 563 / 256) if index == "R03" else Space()
    return Space()


def _coded(primaries: int, transfer: int) -> Space:
    if transfer in _CODED_HDR:
        raise ValueError("it is HDR (PQ or HLG), which has no one appearance in sRGB")
    return Space(_CODED_PRIMARIES.get(primaries, _SRGB), _CODED_GAMMA.get(transfer))


def to_srgb(image: Image.Image, space: Space) -> Image.Image:
    """An RGB picture. What is transparent becomes white, like the canvas."""
    profile = image.info.get("icc_profile")
    alpha = None
    if image.mode.startswith(("I", "F")):
        image = _grey_8_bits(image)
    elif image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if profile and (transform := profile_transform(profile, image.mode)):
        image = transform.apply(image)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    if space != Space():
        image = _from_space(image, space)
    if alpha and alpha.getextrema() != (255, 255):
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    return image


def _grey_8_bits(image: Image.Image) -> Image.Image:
    import numpy as np

    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    white = 65535 if image.mode.startswith("I;16") else 1 if values.max() <= 1 else 255
    white = 65535 if values.max() > 255 else white
    return Image.fromarray(np.rint(np.clip(values * (255 / white), 0, 255)).astype(np.uint8))


@lru_cache(maxsize=16)
def profile_transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """None for a profile that is damaged or is for other channels, which browsers ignore too."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            ImageCms.Flags.BLACKPOINTCOMPENSATION | ImageCms.Flags.NOCACHE,
        )
    except (OSError, ImageCms.PyCMSError):
        return None
    return None if mode == "RGB" and _changes_nothing(transform) else transform


def _changes_nothing(transform: "ImageCmsTransform") -> bool:
    """Most profiles are one of the many copies of sRGB, and converting would only cost time and rounding."""
    steps = (0, 16, 64, 128, 192, 255)
    colours = bytes(value for r in steps for g in steps for b in steps for value in (r, g, b))
    converted = transform.apply(Image.frombytes("RGB", (len(colours) // 3, 1), colours)).tobytes()
    return all(abs(before - after) <= 1 for before, after in zip(colours, converted, strict=True))


def _from_space(image: Image.Image, space: Space) -> Image.Image:
    import cv2
    import numpy as np

    def to_xyz(primaries: Primaries) -> "np.typing.NDArray[np.float64]":
        x, y = np.reshape([*primaries, *_D65], (4, 2)).T
        xyz = np.stack([x, y, 1 - x - y])
        return np.asarray(xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / y[3]))

    coded = np.arange(256) / 255
    srgb_curve = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    linear = np.rint((srgb_curve if space.gamma is None else coded**space.gamma) * 65535).astype(np.uint16)
    encode = np.rint(np.interp(np.arange(65536) / 65535, srgb_curve, np.arange(256))).astype(np.uint8)
    matrix = np.linalg.solve(to_xyz(_SRGB), to_xyz(space.primaries))
    converted = np.asarray(cv2.transform(linear[np.asarray(image)], matrix), dtype=np.uint16)
    return Image.fromarray(encode[converted])
