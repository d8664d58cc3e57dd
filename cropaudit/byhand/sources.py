"""Sort what was handed in into sheets and screenshots, and find the canvas that each one claims."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cropaudit.byhand.key import CANVASES, RUN, SCREENSHOTS, SHEET, Export, Posting
from cropaudit.byhand.sheet import Row, read_sheet
from cropaudit.errors import InputError
from cropaudit.images.reading import image_format

MAX_FILES = 20_000
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Screenshot:
    path: Path
    claim: Posting | None
    """The canvas that a sheet's row, or the file's own name, says it shows."""


def gather(export: Export, sources: Sequence[Path]) -> tuple[list[Row], list[Screenshot]]:
    """With no `sources`, the export's own sheet and screenshots. Raises before anything is stored."""
    own = [export.folder / SHEET, export.folder / SCREENSHOTS]
    given = [path for source in sources or [export.folder] for path in _meant(source, export, own)]
    if absent := [path for path in given if not path.exists()]:
        raise InputError(f"{absent[0]} does not exist. Give a filled sheet or a folder of screenshots.")
    folders = [path for path in given if path.is_dir()]
    pictures = [path for path in given if path.is_file() and _is_picture(path)]
    sheets = [path for path in given if path.is_file() and path not in pictures]
    rows = [row for sheet in sheets for row in read_sheet(sheet, export, folders)]
    named = [row for row in rows if row.screenshot]
    uses = Counter(path for path, _ in {(str(row.screenshot), row.posting) for row in named})
    if shared := [row for row in named if uses[str(row.screenshot)] > 1]:
        raise InputError(
            f"{shared[0].where}: {shared[0].screenshot} is named for several canvases. "
            "Each posting needs its own screenshot, or its outcome in the `kept` column."
        )
    found = {
        row.screenshot.resolve(): Screenshot(row.screenshot, row.posting) for row in rows if row.screenshot
    }
    codes = {posting.code: posting for posting in export.key.postings}
    for path in [*pictures, *(file for folder in folders for file in _files(folder, export))]:
        claims = {codes[word] for word in re.findall("[a-z]+", path.stem.lower()) if word in codes}
        found.setdefault(path.resolve(), Screenshot(path, claims.pop() if len(claims) == 1 else None))
    return rows, list(found.values())


def _meant(source: Path, export: Export, own: Sequence[Path]) -> list[Path]:
    if source.resolve() == export.folder.resolve():
        return [path for path in own if path.exists()]
    return [source]


def _is_picture(path: Path) -> bool:
    with path.open("rb") as file:
        return image_format(file.read(32)) is not None


def _files(folder: Path, export: Export) -> list[Path]:
    ours = [(export.folder / name).resolve() for name in (CANVASES, RUN)]
    if any(folder.resolve().is_relative_to(each) for each in ours):
        raise InputError(f"{folder} is part of the export. Give the folder with the platform's previews.")
    files = []
    for path in folder.rglob("*"):
        hidden = any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        if hidden or path.name.lower() in _SYSTEM_FILES or not path.is_file():
            continue
        if not any(path.resolve().is_relative_to(each) for each in ours):
            files.append(path)
        if len(files) > MAX_FILES:
            raise InputError(f"{folder} holds over {MAX_FILES:,} files. Give a folder of screenshots only.")
    return sorted(files)
