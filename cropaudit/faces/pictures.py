"""Find a set's pictures, downloading them if need be, and check that they are the recorded ones."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from pathlib import Path

from cropaudit.core.face import Face, FaceSet, SetInfo
from cropaudit.core.geometry import Box
from cropaudit.errors import InputError
from cropaudit.faces import downloads
from cropaudit.files import sha256

WHOLE_SIDE = 2048
"""The longest side at which a whole picture is kept and shown."""
COPY_SHA256 = "copy_sha256"
"""In an archive, the checksum of a photograph's copy. The face keeps the original's, on which runs join."""
_WHOLE = ("whole_file", "whole_sha256", "whole_box")
_TWINS = Path(__file__).parent / "data" / "twins"


def picture_paths(faces: FaceSet, wanted: Sequence[Face] | None = None) -> list[Path]:
    """The checked file of each wanted face (by default, of every face)."""
    wanted = faces.faces if wanted is None else wanted
    if faces.builtin and faces.info.name in downloads.PICTURES:
        return downloads.PICTURES[faces.info.name](wanted)
    return [_own_picture(faces.folder, face) for face in wanted]


def with_checksums(faces: FaceSet, wanted: Sequence[Face]) -> list[Face]:
    """A table that was made by hand may lack them."""
    paths = picture_paths(faces, wanted)
    return [
        replace(face, sha256=face.sha256 or sha256(path)) for face, path in zip(wanted, paths, strict=True)
    ]


def traced_mask(picture: Path) -> Path | None:
    """The renderer's own outline of a person of `twins`, which all their pictures share."""
    return _TWINS / "masks" / f"{picture.name.partition('-')[0]}.png" if picture.parent == _TWINS else None


def whole_pictures(faceset: FaceSet, faces: Sequence[Face]) -> list[tuple[Path, Box]]:
    """Each face's picture as it was taken, upright, and the face's box in it."""
    wholes = [_as_taken(faceset, face) for face in faces]
    return list(zip(picture_paths(faceset, wholes), (face.box for face in wholes), strict=True))


def _as_taken(faceset: FaceSet, face: Face) -> Face:
    if not face.extra.get("source_box"):
        return face  # It was not cut out of anything.
    file, checksum, box = (face.extra.get(column, "") for column in _WHOLE)
    if not file or not re.fullmatch(r"-?\d+ -?\d+ [1-9]\d* [1-9]\d*", box):
        raise InputError(
            f"The set {faceset.info.name} has only the surroundings of {face.id}'s face, and not the whole "
            "picture: earlier versions of cropaudit did not keep it. Run the `cropaudit faces import` that "
            f"made {faceset.folder} again, which adds the whole pictures and keeps your corrections."
        )
    return replace(face, file=file, sha256=checksum, box=Box(*map(int, box.split())))


def whole_columns(whole: tuple[str, str, Box] | None) -> dict[str, str]:
    """A whole picture's file, checksum and face box, for the face table."""
    cells = (*whole[:2], " ".join(map(str, whole[2]))) if whole else ("", "", "")
    return dict(zip(_WHOLE, cells, strict=True))


def check_posting(info: SetInfo, allowed: bool, edited: bool = False) -> None:
    """Call this before a set's pictures are sent to a platform, or written out for someone to post."""
    if edited and not info.may_edit:
        raise InputError(
            f"The people of {info.name} are never posted with edited skin. Use --faces twins or --faces "
            "starter."
        )
    if edited and info.real_people and not allowed:
        raise InputError(
            f"This would send edited pictures of the real people of {info.name} to a platform, with nothing "
            "to say that they are edited. If they agreed to that, add --allow-posting. Otherwise use --faces "
            "twins or --faces starter, which show nobody real."
        )
    if info.consent and not allowed:
        raise InputError(
            f"The set {info.name} shows real people. {info.consent} A platform may keep or publish what it "
            "is sent. If your use is within that consent, add --allow-posting (allow_posting = true in an "
            "audit file). Otherwise use --faces twins or --faces starter, which show nobody real."
        )


@lru_cache(maxsize=100_000)
def _checksum(path: Path, *state: int) -> str:
    """A photograph may hold many faces, and is read again only if it has changed."""
    return sha256(path)


def _own_picture(folder: Path, face: Face) -> Path:
    path = folder / face.file
    if Path(face.file).is_absolute() or ".." in Path(face.file).parts:
        raise InputError(
            f"The picture of {face.id} ({face.file}) lies outside {folder}. Move it into the set."
        )
    if not path.is_file():
        raise InputError(f"The picture of {face.id} is missing: {path}. Restore it, or delete its row.")
    state = attrgetter("st_mtime_ns", "st_ctime_ns", "st_size")(path.stat())
    if face.sha256 and _checksum(path, *state) not in (face.sha256, face.extra.get(COPY_SHA256)):
        raise InputError(
            f"{path} has the wrong checksum: it changed after its faces were found. "
            "Restore it, or import the set or audit the library again."
        )
    return path
