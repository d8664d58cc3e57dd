"""The scene `original`: one photograph, whole, as it was taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from PIL import Image

from cropaudit.core.geometry import Box, Size
from cropaudit.core.scene import Pictures, Scene
from cropaudit.core.trial import Condition


@dataclass(frozen=True, kw_only=True)
class Original(Scene):
    kind: Literal["original"] = "original"
    size: Size
    crop: Size
    box: Box
    """The face in the whole photograph."""

    @property
    def places(self) -> int:
        return 1

    @property
    def condition(self) -> Condition:
        return Condition(self.kind, {"crop": str(self.crop)})

    def face_box(self, face: Box, place: int) -> Box:
        return self.box

    def draw(self, cast: Sequence[int], pictures: Pictures, mirror_copy: bool = False) -> Image.Image:
        return pictures.whole(cast[0])
