"""An edit changes one thing in a photograph, up or down by a step. The protocol `why` is made of them."""

from dataclasses import dataclass
from typing import Literal

from cropaudit.core.group import Group

Change = Literal[
    "skin lightness", "skin hue", "backdrop lightness", "exposure", "contrast", "face size", "sham"
]
Fault = Literal["no face", "too little skin", "too much skin", "no backdrop", "monochrome", "too small"]
OF_SKIN: tuple[Change, ...] = ("skin lightness", "skin hue")


@dataclass(frozen=True)
class Edit:
    change: Change
    step: int
    """Degrees for hue, per cent for contrast and size, and otherwise L*."""


RAISED, LOWERED = Group(title="raised"), Group(title="lowered")
SKIN, SHAM = Edit("skin lightness", 10), Edit("sham", 0)
RIVALS = (Edit("backdrop lightness", 10), Edit("exposure", 10), Edit("contrast", 20), Edit("face size", 10))
EDITS = (Edit("skin lightness", 5), SKIN, Edit("skin hue", 8), *RIVALS, SHAM)


@dataclass(frozen=True)
class Achieved:
    """What an edit did, as measured on the finished pictures: the mean over people, and over up and down."""

    scene: str
    edit: Edit
    step: float
    leak: float | None
    """The mean ΔE where nothing should have changed. `None` for an edit of the whole picture."""
    difference: float
    """The mean ΔE over the whole picture, which is one unit for every edit."""


@dataclass(frozen=True)
class Unedited:
    """A person who was left out, because their masks could not be trusted."""

    face: str
    category: int | None
    fault: Fault


@dataclass(frozen=True)
class Editing:
    achieved: tuple[Achieved, ...]
    left_out: tuple[Unedited, ...]
