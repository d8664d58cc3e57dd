"""The scene `original`: one photograph, whole, as it was taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from PIL import Image

from cropaudit.core.geometry import Box, Size
from cropaudit.core.scene import Pictures, Scene
from cropaudit.core.trial import Condition

_BODY = 7
"""How far an adult reaches below the chin, in face heights."""


@dataclass(frozen=True, kw_only=True)
class Original(Scene):
    kind: Literal["original"] = "original"
    size: Size
    crop: Size
    box: Box
    """The face in the whole photograph."""

    @classmethod
    def of(cls, taken: Size, face: Box, crop: Size) -> Self:
        """A very large photograph is scaled down, as an import would have done."""
        from cropaudit.faces.pictures import WHOLE_SIDE  # It loads pandas, which no worker needs.

        scale = min(WHOLE_SIDE / max(taken), 1)
        size = Size(*(max(1, round(side * scale)) for side in taken))
        left, top, width, height = (round(side * scale) for side in face)
        return cls(size=size, crop=crop, box=Box(left, top, max(width, 1), max(height, 1)))

    @property
    def places(self) -> int:
        return 1

    @property
    def condition(self) -> Condition:
        return Condition(self.kind, {"crop": str(self.crop)})

    def face_box(self, face: Box, place: int) -> Box:
        return self.box

    def room_below(self, crop: Box) -> bool:
        """Whether a crop of this size could lie below the face's centre."""
        return self.size.height - crop.height > self.box.centre[1]

    def on_body(self, crop: Box) -> bool:
        """Whether it lies straight below the face's centre, and begins above where the feet would be."""
        x, y = self.box.centre
        return crop.left <= x < crop.right and y < crop.top < self.box.bottom + _BODY * self.box.height

    def draw(self, cast: Sequence[int], pictures: Pictures, mirror_copy: bool = False) -> Image.Image:
        picture = pictures.whole(cast[0])
        return picture.resize(self.size, Image.Resampling.LANCZOS, reducing_gap=2)
