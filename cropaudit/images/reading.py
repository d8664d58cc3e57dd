"""The one way that a picture is read: upright, 8-bit sRGB, without its metadata."""

import io
import struct
import threading
import warnings
from pathlib import Path
from typing import BinaryIO, NamedTuple

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from cropaudit.errors import InputError
from cropaudit.images.colour import declared_space, to_srgb

MAX_PIXELS = 150_000_000
MAX_BYTES = 1_000_000_000
FORMAT_NAMES = "JPEG, PNG, WebP, AVIF, HEIC, TIFF, GIF or BMP"
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_SIGNATURES = {
    b"\xff\xd8\xff": "JPEG",
    b"\x89PNG": "PNG",
    b"GIF8": "GIF",
    b"BM": "BMP",
    **dict.fromkeys((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "TIFF"),
}
_TIFF_PARTS = ((273, 279), (324, 325))
"""The tags with the offsets and lengths of strips, and of tiles."""
_TIFF_TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8), 1))
_warning_filters = threading.Lock()


class UnreadableImage(InputError):
    def __init__(self, name: object, problem: str, fix: str, too_large: bool = False) -> None:
        super().__init__(name, problem, fix, too_large)
        self.problem, self.fix, self.too_large = problem, fix, too_large

    def __str__(self) -> str:
        return f"Cannot read the picture {self.args[0]}: {self.problem}. {self.fix}"


class Original(NamedTuple):
    image: Image.Image
    from_cmyk: bool
    """Inks do not say how they were made from colours, so a tone read from them is doubtful."""


def load_image(path: Path) -> Image.Image:
    """Read a file by its content, whatever its extension."""
    return load_original(path).image


def load_original(path: Path) -> Original:
    try:
        with path.open("rb") as file:
            return _decode(file, path)
    except OSError as error:
        raise UnreadableImage(path, str(error.strerror).lower(), "Check the path.") from error


def orientation(path: Path) -> int:
    """The EXIF orientation, from 1 to 8, by which `load_image` has turned a file's pixels."""
    try:
        with _warning_filters, warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            # Pillow would decode a whole PNG to look for EXIF after its pixels.
            stated = image.format != "PNG" or "exif" in image.info
            found = image.getexif().get(ExifTags.Base.Orientation) if stated else 1
    except (OSError, SyntaxError, TypeError, ValueError, struct.error):
        return 1
    return found if isinstance(found, int) and 1 <= found <= 8 else 1


def decode_image(data: bytes, name: str) -> Image.Image:
    """Read a picture from memory. `name` says in an error what it was."""
    return _decode(io.BytesIO(data), name).image


def image_format(start: bytes) -> str | None:
    """The format that a file's first 32 bytes announce, if it is one that can be read."""
    if start[4:8] == b"ftyp":
        brands = start[8:32]
        return (
            "AVIF"
            if b"avif" in brands or b"avis" in brands
            else "HEIF"
            if brands[:4] in _HEIC_BRANDS
            else None
        )
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return "WEBP"
    return next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), None)


def _decode(file: BinaryIO, name: object) -> Original:
    data = file.read(32)
    if not (kind := image_format(data)):
        problem = f"it is not a {FORMAT_NAMES} file" if data else "it is empty"
        raise UnreadableImage(name, problem, "Check the file, or save it as JPEG or PNG.")
    if file.seek(0, io.SEEK_END) > MAX_BYTES:
        raise _too_large(name, f"the file is over the limit of {MAX_BYTES // 10**6:,} MB")
    file.seek(0)
    data = file.read()
    if kind == "HEIF":
        import pillow_heif

        pillow_heif.register_heif_opener()
    cut_short = UnreadableImage(name, "the file is truncated", "Copy or download it again.")
    try:
        if _container_cut_short(kind, data):
            raise cut_short
        stream = io.BytesIO(data)
        # Pillow warns of sizes under our limit, and of odd metadata that is dropped anyway.
        with _warning_filters, warnings.catch_warnings(action="ignore"):
            image = Image.open(stream, formats=[kind])
            _check_size(name, *image.size)
            if _pixels_cut_short(image, data, stream.tell()):
                raise cut_short
            space = declared_space(image, data)
            if kind == "TIFF":
                image.load_prepare()  # Here it checks the size again.
        image.load()
        _turn_upright(image)
        srgb = to_srgb(image, space)
    except UnreadableImage:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(name, f"it is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        if kind == "TIFF" and (flat := _inks_on_paper(data, name)):
            return _decode(io.BytesIO(flat), name)
        problem = f"it is a damaged, truncated or unusual {kind} file"
        raise UnreadableImage(name, problem, "Save it again as JPEG or PNG.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError, struct.error) as error:
        problem = " ".join(str(error).split()).rstrip(".")
        raise UnreadableImage(name, problem, "Save it again as an ordinary JPEG or PNG.") from error
    # A plain Image holds neither the file's bytes nor anything that a later save would copy.
    plain = srgb.copy() if srgb is image else srgb
    plain.info = {}
    return Original(plain, image.mode == "CMYK")


def _inks_on_paper(data: bytes, name: object) -> bytes | None:
    """A CMYK TIFF with transparency, which Pillow cannot read, as one without. None for any other file."""
    import pyvips

    try:
        image = pyvips.Image.tiffload_buffer(data, access="sequential", fail_on="truncated")
        if (image.interpretation, image.bands) != ("cmyk", 5):
            return None
        _check_size(name, image.width, image.height)
        opaque = 65535 if image.format == "ushort" else 255
        return bytes(image.flatten(background=0, max_alpha=opaque).tiffsave_buffer())
    except pyvips.Error:
        return None


def _check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(name, f"it is {width}x{height}, over the limit of {MAX_PIXELS // 10**6} megapixels")


def _too_large(name: object, problem: str) -> UnreadableImage:
    return UnreadableImage(name, problem, "Scale it down first.", too_large=True)


def _turn_upright(image: Image.Image) -> None:
    try:
        ImageOps.exif_transpose(image, in_place=True)
    except (SyntaxError, TypeError, ValueError, struct.error):
        # Damaged EXIF beside sound pixels. If its orientation could be read, the picture has been turned.
        return


def _container_cut_short(kind: str, data: bytes) -> bool:
    if kind == "TIFF":
        return _tags_cut_short(data)
    if kind == "WEBP":
        return int.from_bytes(data[4:8], "little") + 8 > len(data)
    at = 0
    while kind in ("AVIF", "HEIF") and at + 16 <= len(data):
        length, box, long_length = struct.unpack_from(">I4sQ", data, at)
        at += long_length if length == 1 else length
        if box == b"mdat" or length == 0 or (length == 1 and long_length < 16):
            break
    return at > len(data)


def _tags_cut_short(data: bytes) -> bool:
    """A TIFF's tags often come last. Decoders pass over the lost ones, the colour profile among them."""
    order, big = "<" if data.startswith(b"II") else ">", b"+" in data[2:4]
    offset = "Q" if big else "I"
    total, entry = struct.Struct(order + ("Q" if big else "H")), struct.Struct(f"{order}HH2{offset}")
    inline = struct.calcsize(order + offset)
    try:
        (start,) = struct.unpack_from(order + offset, data, inline)
        for index in range(total.unpack_from(data, start)[0]):
            _, kind, values, at = entry.unpack_from(data, start + total.size + index * entry.size)
            if (length := values * _TIFF_TYPE_BYTES.get(kind, 0)) > inline and at + length > len(data):
                return True
    except (struct.error, OverflowError):
        return True
    return False


def _pixels_cut_short(image: Image.Image, data: bytes, pixels_start: int) -> bool:
    if image.format in ("JPEG", "MPO"):
        # An EXIF thumbnail has an end marker of its own, but it comes before the picture's.
        return data.find(b"\xff\xd9", pixels_start) < 0
    if image.format == "PNG":
        return data.rfind(b"IEND\xaeB`\x82") < 0
    tags = getattr(image, "tag_v2", {})
    return any(
        offset + length > len(data)
        for offsets, lengths in _TIFF_PARTS
        for offset, length in zip(tags.get(offsets, ()), tags.get(lengths, ()), strict=False)
    )
