"""The trial table's vocabulary. A trial is a scene, a cast and a condition, through one cropper once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

EMPTY = -1
"""In place of a number: a place with nobody in it, or a trial that serves no one comparison or pair."""
AS_AUDITED = "as audited"
PAIR_SCENES = ("stacked", "side-by-side")
LADDER = ("face", "light")
"""The conditions that make a picture harder as they fall: face height in pixels, and stops of light."""

BOX_COLUMNS = ["crop_left", "crop_top", "crop_width", "crop_height"]

Where = Mapping[str, str | int | float | bool]


class Purpose(IntEnum):
    """What a trial is for. Stored in `trials.db`, so these numbers never change."""

    PAIR = 0
    LONE = 1
    SELF = 2
    RECHECK = 3
    SCENE = 4
    """People in any scene but a pair of portraits."""


class Failure(IntEnum):
    """Why a trial has no box. These numbers are stored too."""

    NONE = 0
    NO_CROP = 1
    """The cropper gave no crop of the picture."""
    UNPLACED = 2
    """An image came back, and was not found in the picture. That may be our own failure."""


@dataclass(frozen=True)
class Condition:
    """All that the statistics know of a scene. A trial's `variant` is the number of one."""

    scene: str = "stacked"
    where: Where = field(default_factory=dict, hash=False)
    """What the scene was varied by, such as {"crop": "200x200", "light": -3}."""
    variation: str = AS_AUDITED
    """Any other name marks a test of robustness, which never sets the verdict."""

    @property
    def slots(self) -> tuple[str, str]:
        """What a person would call the first two places."""
        return ("left", "right") if self.scene == "side-by-side" else ("top", "bottom")


def cast_columns(places: int) -> list[str]:
    """A table of trials has one for each place of its fullest picture."""
    return [f"face_{place}" for place in range(places)]


def casts(trials: "pd.DataFrame") -> "NDArray[np.int32]":
    """A row for each trial, with the number of the face in each place, or `EMPTY`."""
    places = sum(str(name).startswith("face_") for name in trials.columns)
    return trials[cast_columns(places)].fillna(EMPTY).to_numpy("int32")
