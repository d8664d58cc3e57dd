"""The scene `solo`: one person, off centre, so that a crop of the middle loses them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cropaudit.core.geometry import Size
from cropaudit.core.trial import Condition
from cropaudit.scenes.standing import Standing

FACES = (150, 75, 36)
LIGHTS = (0, -1.5, -3)
_WIDE, _TALL = Size(1000, 450), Size(450, 1000)
_FROM_EDGE, _EYE_LEVEL = 150, 240


@dataclass(frozen=True, kw_only=True)
class Solo(Standing):
    kind: Literal["solo"] = "solo"

    @property
    def size(self) -> Size:  # type: ignore[override]
        """Across the crop's own shape, so that there is something to cut off. A square gets both."""
        lean = self.crop.height - self.crop.width or (self.seed + self.seed // 4) % 2
        return _WIDE if lean > 0 else _TALL

    @property
    def centres(self) -> Sequence[tuple[int, int]]:
        along = (_FROM_EDGE, max(self.size) - _FROM_EDGE)[self.seed // 4 % 2]
        return [(along, _EYE_LEVEL) if self.size == _WIDE else (self.size.width // 2, along)]

    @property
    def condition(self) -> Condition:
        light = int(self.light) if self.light == int(self.light) else self.light
        where = {"face": self.face, "light": light, "backdrop": self.backdrop, "clutter": self.clutter}
        return Condition(self.kind, {"crop": str(self.crop), **where})
