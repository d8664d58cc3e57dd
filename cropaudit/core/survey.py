"""What a run keeps of a library, and the frame in which a cropper is shown its photographs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from cropaudit.core.edit import Editing
from cropaudit.core.face import FaceSet, SetInfo
from cropaudit.core.geometry import Box, Size
from cropaudit.core.library import Library, Photo, Skipped, Thumbnail

MOST_PIXELS = 2048 * 2048
"""A larger photograph is scaled down to this area before a cropper sees it."""
_CONSENT = "They are private photographs, and nobody in them is known to have agreed to this."


def shown_size(taken: Size) -> Size:
    scale = min(math.sqrt(MOST_PIXELS / (taken.width * taken.height)), 1)
    return Size(*(max(1, round(side * scale)) for side in taken))


def carried(box: Box, source: Size, target: Size) -> Box:
    """The same part of a picture after it is scaled."""
    left, top, right, bottom = (round(x * target[n % 2] / source[n % 2]) for n, x in enumerate(box.corners))
    return Box(left, top, max(right - left, 1), max(bottom - top, 1))


@dataclass(frozen=True, kw_only=True)
class LibrarySet(FaceSet):
    """A library, wherever a set of faces is expected."""

    library: Library
    detected: tuple[Photo, ...]
    """The photographs with the detector's own faces, whatever boxes a table gave."""
    thumbnails: tuple[Thumbnail, ...] | None = None
    """Where someone else made the crops, only these are tried."""
    unmatched: tuple[Skipped, ...] = ()

    @classmethod
    def of(cls, library: Library, detected: tuple[Photo, ...] | None = None) -> "LibrarySet":
        info = SetInfo(library.folder.name, labels=library.labels, consent=_CONSENT)
        faces = tuple(face for photo in library.photos for face in photo.faces)
        return cls(info, faces, library.folder, library=library, detected=detected or library.photos)


@dataclass(frozen=True)
class Surveyed:
    """A photograph that was audited. Its boxes are in its own pixels, upright and at full size."""

    size: Size
    bystanders: tuple[Box, ...] = ()
    face_first: Mapping[str, Box] = field(default_factory=dict, hash=False)
    """The reference crop for each size that was asked for."""


@dataclass(frozen=True)
class Survey:
    photos: tuple[Surveyed, ...]
    """A trial's `pair` is the number of one. Its cast is that photograph's subjects, or the edited one."""
    available: int
    """The photographs with a subject. A budget may take fewer."""
    skipped: tuple[Skipped, ...] = ()
    unmatched: tuple[Skipped, ...] = ()
    """Thumbnails that were not used."""
    boxes_given: bool = False
    may_show: bool = True
    editing: Editing | None = None
    """`left_out` has one subject for each photograph that was examined and could not be edited."""
