"""A library of real photographs, as values."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cropaudit.core.face import Face
from cropaudit.core.geometry import Box, Size

SMALLEST_SUBJECT = 32


def subjects(faces: Sequence[Box]) -> list[bool]:
    """For each face of a photograph, whether it is a subject. The others are bystanders."""
    tallest = max((face.height for face in faces), default=0)
    return [face.height >= max(tallest / 2, SMALLEST_SUBJECT) for face in faces]


@dataclass(frozen=True)
class Photo:
    file: str
    """Its path within the library, with forward slashes."""
    sha256: str
    size: Size
    """Upright and at full size, as every box is."""
    faces: tuple[Face, ...]
    """Subjects and bystanders. Each has this photograph's `file` and `sha256`, and an id of its own.

    Faces are different people unless a table says otherwise, or they are the same face in near copies.
    """
    monochrome: bool = False


@dataclass(frozen=True)
class Skipped:
    file: str
    reason: str


@dataclass(frozen=True)
class Library:
    folder: Path
    photos: tuple[Photo, ...]
    """In order of `file`. Some may show nobody."""
    skipped: tuple[Skipped, ...] = ()
    boxes_given: bool = False
    """Whether a table gave the boxes, in place of the detector."""
    labels: str = ""
    """Where the labels came from, in a sentence for the report. Empty with no table."""
    may_show: bool = True
    """False for a published set whose people may withdraw."""


@dataclass(frozen=True)
class Thumbnail:
    """A crop that someone else made."""

    file: str
    size: Size
    photo: str
    """The `file` of its original."""
    box: Box
