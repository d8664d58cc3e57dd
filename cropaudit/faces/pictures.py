"""Find a set's pictures, downloading them if need be, and check that they are the recorded ones."""

from collections.abc import Sequence
from pathlib import Path

from cropaudit import assets
from cropaudit.core.face import Face, FaceSet
from cropaudit.errors import InputError
from cropaudit.files import sha256

_COMMIT = "63aef57b5a839aebe3ad913ec7c76469aabbb6c5"
_STARTER_SOURCES = (
    f"https://cdn.jsdelivr.net/gh/faker-js/assets-person-portrait@{_COMMIT}",
    f"https://raw.githubusercontent.com/faker-js/assets-person-portrait/{_COMMIT}",
)


def picture_paths(faces: FaceSet, wanted: Sequence[Face] | None = None) -> list[Path]:
    """The checked file of each wanted face (by default, of every face)."""
    wanted = faces.faces if wanted is None else wanted
    if faces.builtin and faces.info.name == "starter":
        what = "the starter portraits (synthetic, by the Faker project, CC0)"
        return assets.fetch([_starter_asset(face) for face in wanted], what)
    return [_own_picture(faces.folder, face) for face in wanted]


def _starter_asset(face: Face) -> assets.Asset:
    gender, name = face.file.split("/")
    urls = tuple(f"{source}/{gender}/512/{name}" for source in _STARTER_SOURCES)
    return assets.Asset(f"portraits/{face.file}", face.sha256, urls)


def _own_picture(folder: Path, face: Face) -> Path:
    path = folder / face.file
    if Path(face.file).is_absolute() or ".." in Path(face.file).parts:
        raise InputError(
            f"The picture of {face.id} ({face.file}) lies outside {folder}. Move it into the set."
        )
    if not path.is_file():
        raise InputError(f"The picture of {face.id} is missing: {path}. Restore it, or delete its row.")
    if face.sha256 and sha256(path) != face.sha256:
        raise InputError(
            f"{path} has the wrong checksum: it changed after the set was made. "
            "Restore it, or import the set again."
        )
    return path
