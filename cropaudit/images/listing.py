"""The pictures in and below a folder."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from cropaudit.errors import InputError
from cropaudit.images.reading import FORMAT_NAMES, image_format

_SUFFIXES = frozenset(
    "jpg jpeg jpe jfif png webp avif heic heif hif tif tiff gif bmp jxl jp2 psd svg ppm pgm "  # noqa: SIM905
    "raw dng cr2 cr3 nef arw orf raf rw2".split()
)
"""A file so named is listed even when it cannot be read. Any other is listed only if it is a picture."""


def storable(name: str) -> str:
    """A name in no valid encoding could not be written to a table as it is."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _fail(error: OSError) -> None:
    raise error


def pictures_in(
    folder: Path, markers: Collection[str] = (), on_error: Callable[[OSError], None] = _fail
) -> dict[str, Path]:
    """By their path in the folder. Hidden files, and subfolders that hold one of `markers`, are left out."""
    if not folder.is_dir():
        what = "is a file, not a folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {what}. Give the folder that holds the pictures.")
    found, visited = {}, set[Path]()
    for place, below, names in os.walk(folder, onerror=on_error, followlinks=True):
        if (real := Path(place).resolve()) in visited or (visited and any(one in names for one in markers)):
            below.clear()
            continue
        visited.add(real)
        below[:] = sorted(name for name in below if not name.startswith((".", "__MACOSX", "@eaDir")))
        for path in (Path(place, name) for name in sorted(names) if not name.startswith(".")):
            if _is_picture(path):
                found[storable(path.relative_to(folder).as_posix())] = path
    if not found:
        raise InputError(f"{folder} holds no pictures ({FORMAT_NAMES}). Check the folder.")
    return found


def _is_picture(path: Path) -> bool:
    named = path.suffix[1:].lower() in _SUFFIXES
    try:
        if path.exists() and not path.is_file():
            return False
        if named:
            return True
        with path.open("rb") as file:
            return image_format(file.read(32)) not in (None, "BMP")  # Plenty of text begins with "BM".
    except OSError:
        return named
