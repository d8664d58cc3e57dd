"""`crop --out`: write each crop to a file of its own."""

import io
import os
import re
from itertools import count
from pathlib import Path

from PIL import Image, ImageOps

from cropaudit.core.geometry import Box, Size

_PHOTOGRAPHS = (".jpg", ".jpeg", ".heic", ".heif")
_LONGEST_STEM = 160
_ROUNDING = 0.02
"""How far a box's shape may be from the one that was asked for, and still be stretched to it."""


def write_crop(
    folder: Path, source: Path, cropper: str, image: Image.Image, answer: object, box: Box, size: Size
) -> Path:
    """No file is ever replaced: a name that holds anything else gets a number."""
    if not isinstance(answer, Image.Image):
        part = image.crop(box.corners)
        if abs(box.width * size.height / (box.height * size.width) - 1) > _ROUNDING:
            answer = ImageOps.contain(part, size, Image.Resampling.LANCZOS)
        else:
            answer = part.resize(size, Image.Resampling.LANCZOS)
    crop, content = without_metadata(answer), io.BytesIO()
    jpeg = source.suffix.lower() in _PHOTOGRAPHS and crop.mode == "RGB"
    crop.save(content, "JPEG" if jpeg else "PNG", quality=90)
    stem = os.fsencode(source.stem)[:_LONGEST_STEM].decode(errors="ignore")
    name = "-".join(filter(None, [stem, re.sub(r"[^A-Za-z0-9]+", "-", cropper)[:40].strip("-"), str(size)]))
    for number in count(1):
        path = folder / f"{name}{f'-{number}' * (number > 1)}.{'jpg' if jpeg else 'png'}"
        try:
            with path.open("xb") as file:
                file.write(content.getvalue())
            break
        except FileExistsError:
            if path.is_file() and path.read_bytes() == content.getvalue():
                break
    return path


def without_metadata(image: Image.Image) -> Image.Image:
    plain = image.convert("RGBA" if image.has_transparency_data else "RGB")
    plain.info = {}
    return plain
