"""The trial table's vocabulary. A trial is a scene, a cast and a condition, through one cropper once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

PLACES = ("top", "bottom", "third", "fourth", "fifth")
"""The columns of a trial's cast: the number of the face in each place of its scene."""
EMPTY = -1
"""In place of a face's number, for a place with nobody in it."""
AS_AUDITED = "as audited"
PAIR_SCENES = ("stacked", "side-by-side")
LADDER = ("face", "light")
"""The conditions that make a picture harder as they fall: face height in pixels, and stops of light."""

Where = Mapping[str, str | int | float | bool]


class Kind(IntEnum):
    """What a trial is for. Stored in `trials.db`, so these numbers never change."""

    PAIR = 0
    LONE = 1
    SELF = 2
    RECHECK = 3
    SCENE = 4
    """People in any scene but a pair of portraits."""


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
