"""The user's own backdrops. They are known by their checksums, so they may be renamed or moved."""

from pathlib import Path
from typing import Any

from pydantic import model_validator

from cropaudit.config import Model
from cropaudit.errors import InputError
from cropaudit.files import sha256
from cropaudit.images.reading import FORMAT_NAMES, image_format

MAX_BACKDROPS = 100


class BackdropFolder(Model):
    """Made from a folder's path. `run.json` holds it whole, and is read without looking at the folder."""

    given: str
    folder: str
    checksums: tuple[str, ...]
    """A scene's `photo` is the number of one."""

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: Any) -> Any:
        if not isinstance(given, str | Path):
            return given
        folder = Path(given).expanduser().resolve()
        return {"given": str(given), "folder": str(folder), "checksums": sorted(_pictures(folder))}

    def paths(self) -> tuple[Path, ...]:
        found = _pictures(Path(self.folder))
        if gone := set(self.checksums) - found.keys():
            raise InputError(
                f"The backdrops in {self.folder} have changed: it lacks {len(gone)} of this run's "
                f"{len(self.checksums)}. Restore them, or start a new run."
            )
        return tuple(found[checksum] for checksum in self.checksums)


def _pictures(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"There is no folder of backdrops at {folder}. Restore it, or correct --backdrops.")
    pictures = []
    for path in sorted(folder.glob("[!.]*")):
        if path.is_file():
            with path.open("rb") as file:
                pictures += [path] * bool(image_format(file.read(32)))
        if len(pictures) > MAX_BACKDROPS:
            raise InputError(f"{folder} holds over {MAX_BACKDROPS} backdrops, the limit. Take some out.")
    if not pictures:
        raise InputError(f"{folder} itself holds no backdrops ({FORMAT_NAMES}). Check the folder.")
    return {sha256(path): path for path in pictures}
