"""Folders of photographs that were dropped on the page. They are kept, so that their audits can resume."""

import re
from itertools import count
from pathlib import Path

from werkzeug.security import safe_join

from cropaudit.errors import InputError
from cropaudit.files import replacing
from cropaudit.images.reading import FORMAT_NAMES, image_format

ROOT = Path("dropped")
MOST_FILES = 5000


def folders() -> dict[str, int]:
    """Each folder that holds any file, newest first, with how many it holds."""
    found = sorted(ROOT.glob("*/"), key=lambda folder: -folder.stat().st_mtime)
    sizes = {folder.name: sum(each.is_file() for each in folder.rglob("*")) for folder in found}
    return {name: files for name, files in sizes.items() if files}


def unused(parent: Path, name: str) -> Path:
    """Make a new folder, named as nearly as may be after `name`."""
    stem = re.sub(r"\W+", "-", name.lower())[:60].strip("-") or "photographs"
    folder = next(each for n in count(1) if not (each := parent / (stem + f"-{n}" * (n > 1))).exists())
    folder.mkdir(parents=True)
    return folder


def store(folder: str, name: str, content: bytes) -> None:
    """`name` is the file's path within its folder."""
    root = ROOT / folder
    if root not in ROOT.glob("*/") or not (joined := safe_join(str(root), name)) or "\0" in name:
        raise InputError(f"{name} does not lie in a dropped folder. Drop the folder again.")
    if not image_format(content[:32]):
        raise InputError(f"{name} was left out: it is not a {FORMAT_NAMES} file.")
    if (path := Path(joined)).exists():
        raise InputError(f"{name} was left out: another file has that name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(content)
