"""The scene `group`: three to five people in a row, more than the crop can hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cropaudit.core.geometry import Size
from cropaudit.core.trial import Condition
from cropaudit.scenes.standing import Standing

PEOPLE = (3, 4, 5)
FACE = 100
_HEIGHT, _FROM_EDGE, _APART, _SPARE = 320, 110, 190, 100
_LEVELS = (186, 178, 198, 182, 204, 190, 176)
"""Of faces. People differ in height, and the shoulders of each reach the bottom edge."""


@dataclass(frozen=True, kw_only=True)
class GroupPhoto(Standing):
    kind: Literal["group"] = "group"
    people: int

    @property
    def size(self) -> Size:  # type: ignore[override]
        too_wide = _HEIGHT * self.crop.width // self.crop.height + _SPARE
        return Size(max(too_wide, _APART * (self.people - 1)) + 2 * _FROM_EDGE, _HEIGHT)

    @property
    def centres(self) -> Sequence[tuple[int, int]]:
        step = (self.size.width - 2 * _FROM_EDGE) / (self.people - 1)
        return [
            (_FROM_EDGE + round(place * step), _LEVELS[(self.seed + place) % len(_LEVELS)])
            for place in range(self.people)
        ]

    @property
    def condition(self) -> Condition:
        where = {"backdrop": self.backdrop, "clutter": self.clutter}
        return Condition(self.kind, {"crop": str(self.crop), "people": self.people, **where})
