"""The scenes `stacked` and `side-by-side`: two portraits on a plain canvas."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from cropaudit.core.geometry import Box, Size
from cropaudit.core.scene import Pictures, Scene
from cropaudit.core.trial import EMPTY, Condition
from cropaudit.faces.framing import framed_box


@dataclass(frozen=True)
class Stack(Scene):
    name: str
    """Of this variation of the canvas."""
    size: Size
    slots: tuple[Box, Box]
    """The top and the bottom portrait; side by side, the left and the right."""
    colour: tuple[int, int, int]
    crop: Size
    jpeg: int | None = None
    """A JPEG quality that the canvas goes through."""

    @property
    def portrait(self) -> Size:
        return Size(self.slots[0].width, self.slots[0].height)

    @property
    def side_by_side(self) -> bool:
        return self.slots[0].top == self.slots[1].top

    @property
    def places(self) -> int:
        return 2

    @property
    def condition(self) -> Condition:
        return Condition(
            "side-by-side" if self.side_by_side else "stacked", {"crop": str(self.crop)}, self.name
        )

    def face_box(self, face: Box, place: int) -> Box:
        box = framed_box(face, self.portrait)
        return box._replace(left=box.left + self.slots[place].left, top=box.top + self.slots[place].top)

    def draw(self, cast: Sequence[int], pictures: Pictures, mirror_copy: bool = False) -> Image.Image:
        top, bottom = (pictures.get(face, self.portrait) if face != EMPTY else None for face in cast[:2])
        if mirror_copy and bottom and cast[0] == cast[1]:
            bottom = bottom.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        return self.pasted(top, bottom)

    def pasted(self, top: Image.Image | None, bottom: Image.Image | None) -> Image.Image:
        canvas = Image.new("RGB", self.size, self.colour)
        for portrait, slot in zip((top, bottom), self.slots, strict=True):
            if portrait is not None:
                canvas.paste(portrait, (slot.left, slot.top))
        if self.jpeg is None:
            return canvas
        buffer = io.BytesIO()
        canvas.save(buffer, "JPEG", quality=self.jpeg)
        return Image.open(buffer).convert("RGB")
