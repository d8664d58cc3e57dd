"""Find a set's pictures, downloading them if need be, and check that they are the recorded ones."""

from collections.abc import Sequence
from pathlib import Path

from cropaudit.core.face import Face, FaceSet, SetInfo
from cropaudit.errors import InputError
from cropaudit.faces import downloads
from cropaudit.files import sha256


def picture_paths(faces: FaceSet, wanted: Sequence[Face] | None = None) -> list[Path]:
    """The checked file of each wanted face (by default, of every face)."""
    wanted = faces.faces if wanted is None else wanted
    if faces.builtin and faces.info.name in downloads.PICTURES:
        return downloads.PICTURES[faces.info.name](wanted)
    return [_own_picture(faces.folder, face) for face in wanted]


def check_posting(info: SetInfo, allowed: bool) -> None:
    """Call this before a set's pictures are sent to a platform, or written out for someone to post."""
    if info.consent and not allowed:
        raise InputError(
            f"The set {info.name} shows real people. {info.consent} A platform may keep or publish what it "
            "is sent. If your use is within that consent, add --allow-posting (allow_posting = true in an "
            "audit file). Otherwise use --faces twins or --faces starter, which show nobody real."
        )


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
