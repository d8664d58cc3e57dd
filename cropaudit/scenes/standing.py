"""What `solo` and `group` share: people who stand in front of a backdrop."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from cropaudit.core.geometry import Box, Size
from cropaudit.core.scene import Pictures, Scene
from cropaudit.faces.framing import FACE_CENTRE, FACE_HEIGHT, PORTRAIT

BACKDROPS = {"dark": 45, "mid": 120, "light": 215}
CLUTTER = ("plain", "cluttered")
SEEDS = 8
"""So many different places for each kind of backdrop."""


@dataclass(frozen=True, kw_only=True)
class Standing(Scene):
    crop: Size
    face: int
    """The height of each face, in pixels."""
    light: float = 0
    """Stops of exposure."""
    backdrop: str
    clutter: str
    seed: int

    @property
    @abstractmethod
    def centres(self) -> Sequence[tuple[int, int]]:
        """Of the face in each place."""

    @property
    def places(self) -> int:
        return len(self.centres)

    def face_box(self, face: Box, place: int) -> Box:
        width, (x, y) = round(self.face * face.width / face.height), self.centres[place]
        return Box(x - width // 2, y - self.face // 2, width, self.face)

    def draw(self, cast: Sequence[int], pictures: Pictures, mirror_copy: bool = False) -> Image.Image:
        height = round(self.face / FACE_HEIGHT)
        size = Size(round(height * PORTRAIT.width / PORTRAIT.height), height)
        picture = Image.new("RGB", self.size, (BACKDROPS[self.backdrop],) * 3)
        for face, (x, y) in zip(cast, self.centres, strict=False):
            corner = round(x - size.width * FACE_CENTRE[0]), round(y - height * FACE_CENTRE[1])
            picture.paste(pictures.get(face, size), corner)
        return picture.point([round(level * 2 ** (self.light / 2.2)) for level in range(256)] * 3)
