"""One picture as cameras, phones and editors save it. Colour is converted by libvips, not by our own code."""

import io
import struct

import numpy as np
import pillow_heif
import pyvips
from PIL import ExifTags, Image, PngImagePlugin

# How a camera would have to store the pixels for each EXIF orientation to show them upright.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
# Linear sRGB to linear Adobe RGB (1998), and Adobe's primaries under D50, from its specification.
TO_ADOBE = np.array([[0.71513, 0.28487, 0], [0, 1, 0], [0, 0.04116, 0.95884]])
ADOBE_D50 = {
    b"r": (0.60974, 0.31111, 0.01947),
    b"g": (0.20528, 0.62567, 0.06087),
    b"b": (0.14919, 0.06322, 0.74457),
}


def saved(image, kind, **options):
    buffer = io.BytesIO()
    if kind == "HEIF":
        heif = pillow_heif.from_bytes(image.mode, image.size, image.tobytes())
        heif.save(buffer, enc_params={"preset": "ultrafast"}, **options)
    else:
        image.save(buffer, kind, **options)
    return buffer.getvalue()


def _exif(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif.tobytes()


def _vips(image):
    return pyvips.Image.new_from_array(np.asarray(image), interpretation="srgb")


def _converted(image, profile, **options):
    return _vips(image).icc_transform(profile, input_profile="srgb", **options)


PRESS_WAYS = {
    "usual": {"black_point_compensation": True},
    "without black point": {},
    "perceptual": {"intent": "perceptual"},
}


def for_press(image, way="usual"):
    return _converted(image, "cmyk", **PRESS_WAYS[way]).jpegsave_buffer(Q=95)


def _p3(image):
    converted = _converted(image, "p3")
    return Image.fromarray(converted.numpy()), converted.get("icc-profile-data")


def _linear(image):
    coded = np.asarray(image) / 255
    return np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


def _adobe(image):
    return Image.fromarray(np.rint(255 * (_linear(image) @ TO_ADOBE.T) ** (256 / 563)).astype(np.uint8))


def adobe_profile():
    def xyz(values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(value * 65536) for value in values))

    white = xyz((0.9642, 1, 0.8249))
    tags = {b"wtpt": white} | {name + b"XYZ": xyz(values) for name, values in ADOBE_D50.items()}
    tags |= {name + b"TRC": b"curv\0\0\0\0" + struct.pack(">IHH", 1, 563, 0) for name in ADOBE_D50}
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, data in tags.items():
        table += name + struct.pack(">II", start + len(body), len(data))
        body += data
    header = (
        struct.pack(">I4xI12s12x4s28x", start + len(body), 0x02100000, b"mntrRGB XYZ ", b"acsp") + white[8:]
    )
    return header.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def _adobe_by_exif(image):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    return saved(_adobe(image), "JPEG", quality=95, exif=exif)


def _png_with(image, name, data):
    plain = saved(image, "PNG", compress_level=1)
    chunk = io.BytesIO()
    PngImagePlugin.putchunk(chunk, name, data)
    return plain[:33] + chunk.getvalue() + plain[33:]


def _deep(image):
    return (_vips(image) * 257).cast("ushort").copy(interpretation="rgb16")


def _cut_out(image):
    """Transparent at the edges, with a colour underneath that must not show."""
    pixels = np.array(image.convert("RGBA"))
    edge = image.width // 25
    pixels[:, :edge] = pixels[:, -edge:] = (0, 255, 0, 0)
    return Image.fromarray(pixels)


def _black_replacing_grey(image):
    """CMYK as ImageMagick makes it without a profile."""
    rgb = np.asarray(image) / 255
    most = rgb.max(axis=2, keepdims=True)
    inks = np.dstack([1 - rgb / np.maximum(most, 1e-9), 1 - most])
    return Image.frombytes("CMYK", image.size, np.rint(255 * inks).astype(np.uint8).tobytes())


def _cut_out_for_press(image, depth):
    inks = _converted(image, "cmyk", depth=depth, **PRESS_WAYS["usual"])
    alpha = pyvips.Image.new_from_array(np.asarray(_cut_out(image))[..., 3]) * ((2**depth - 1) // 255)
    return inks.bandjoin(alpha.cast(inks.format)).tiffsave_buffer()


FORMS = {
    **{
        f"orientation {n}.jpg": lambda image, n=n: saved(
            image.transpose(STORED[n]), "JPEG", quality=95, exif=_exif(n)
        )
        for n in STORED
    },
    "turned.png": lambda image: saved(image.transpose(STORED[6]), "PNG", compress_level=1, exif=_exif(6)),
    "turned.tif": lambda image: saved(image.transpose(STORED[6]), "TIFF", tiffinfo={274: 6}),
    "turned lzw.tif": lambda image: saved(
        image.transpose(STORED[8]), "TIFF", tiffinfo={274: 8}, compression="tiff_lzw"
    ),
    "turned.webp": lambda image: saved(
        image.transpose(STORED[6]), "WEBP", quality=90, method=0, exif=_exif(6)
    ),
    "turned.avif": lambda image: saved(
        image.transpose(STORED[6]), "AVIF", quality=85, speed=10, exif=_exif(6)
    ),
    "turned.heic": lambda image: saved(image.transpose(STORED[6]), "HEIF", quality=70, exif=_exif(6)),
    "p3.jpg": lambda image: _converted(image, "p3").jpegsave_buffer(Q=95),
    "p3.heic": lambda image: saved(_p3(image)[0], "HEIF", quality=70, icc_profile=_p3(image)[1]),
    "p3 by code.heic": lambda image: saved(
        _p3(image)[0],
        "HEIF",
        quality=70,
        color_primaries=12,
        transfer_characteristics=13,
        matrix_coefficients=6,
        full_range_flag=1,
    ),
    "p3 by code.png": lambda image: _png_with(_p3(image)[0], b"cICP", bytes([12, 13, 0, 1])),
    "p3 deep.tif": lambda image: _converted(image, "p3", depth=16).tiffsave_buffer(),
    "adobe.jpg": lambda image: saved(_adobe(image), "JPEG", quality=95, icc_profile=adobe_profile()),
    "adobe by exif.jpg": _adobe_by_exif,
    "gamma 1.8.png": lambda image: _png_with(
        Image.fromarray(np.rint(255 * _linear(image) ** (1 / 1.8)).astype(np.uint8)),
        b"gAMA",
        struct.pack(">I", 55556),
    ),
    "cmyk.jpg": lambda image: saved(image.convert("CMYK"), "JPEG", quality=95),
    "cmyk.tif": lambda image: saved(image.convert("CMYK"), "TIFF"),
    "cmyk with black.jpg": lambda image: saved(_black_replacing_grey(image), "JPEG", quality=95),
    "transparent cmyk.tif": lambda image: _cut_out_for_press(image, 8),
    "transparent deep cmyk.tif": lambda image: _cut_out_for_press(image, 16),
    "cmyk with profile.jpg": for_press,
    "deep.png": lambda image: _deep(image).pngsave_buffer(bitdepth=16, compression=1),
    "deep.tiff": lambda image: _deep(image).tiffsave_buffer(compression="deflate"),
    "tiled.tiff": lambda image: _vips(image).tiffsave_buffer(tile=True),
    "transparent.png": lambda image: saved(_cut_out(image), "PNG", compress_level=1),
    "transparent.webp": lambda image: saved(_cut_out(image), "WEBP", quality=90, method=0),
    "progressive.JPG": lambda image: saved(image, "JPEG", quality=85, progressive=True),
    "with a trailer.jpg": lambda image: saved(image, "JPEG", quality=90) + b"a motion photo's video",
    "really a png.jpg": lambda image: saved(image, "PNG", compress_level=2),
    "no extension": lambda image: saved(image, "JPEG", quality=92),
    "Zoë Ångström (1).bmp": lambda image: saved(image, "BMP"),
}
