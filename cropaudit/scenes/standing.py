"""What `solo` and `group` share: people who stand in front of a backdrop."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from cropaudit.core.geometry import Box, Size
from cropaudit.core.scene import Pictures, Scene
from cropaudit.faces import cutouts
from cropaudit.scenes import backdrops
from cropaudit.scenes.backdrops import Pixels
from cropaudit.scenes.places.canvas import Floats


class Place(NamedTuple):
    """A scene with nobody in it."""

    behind: Pixels
    in_front: Pixels | None = None
    """It hides the chest of anyone whose shoulders would not reach the bottom edge."""
    rim: Floats | None = None
    """How much of each pixel that covers, in the rows where the two overlap."""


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
    photo: int | None = None
    """The number of one of the user's backdrops, in place of a painted one."""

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
        place = self.place(None if self.photo is None else pictures.backdrop(self.photo))
        return self.composed(place, [pictures.cutout(face, self.face) for face in cast[: self.places]])

    def place(self, photo: Image.Image | None = None) -> Place:
        look, (width, height) = (self.backdrop, "plain" if photo else self.clutter, self.seed), self.size
        horizon = min(y for _, y in self.centres)
        chest = min(height, horizon + (cutouts.HEIGHT - cutouts.CENTRE[1]) * self.face // cutouts.FACE)
        upper = Size(width, chest)
        behind = backdrops.covering(photo, upper) if photo else backdrops.far(*look, upper, horizon)
        if chest == height:
            return Place(behind)
        return Place(behind, *backdrops.near(*look, Size(width, height - chest + backdrops.RIM)))

    def composed(self, place: Place, people: Sequence[Pixels]) -> Image.Image:
        """Cut-outs stand in the place, and the light falls on it all."""
        picture, chest = np.empty((self.size.height, self.size.width, 3), np.uint8), len(place.behind)
        picture[:chest] = place.behind
        for person, centre in zip(people, self.centres, strict=True):
            _stand(picture[:chest], person, centre)
        if place.in_front is not None and (rim := place.rim) is not None:
            edge = picture[chest - len(rim) : chest]
            edge[:] = cv2.blendLinear(place.in_front[: len(rim)], edge, rim, 1 - rim)
            picture[chest:] = place.in_front[len(rim) :]
        if self.light:
            cv2.LUT(picture, _exposure(self.light), picture)
        image = Image.new("RGB", self.size, None)  # `fromarray` would first fill it with black.
        image.frombytes(picture.data)
        return image


def _stand(picture: Pixels, person: Pixels, centre: tuple[int, int]) -> None:
    scale = person.shape[1] / cutouts.WIDTH
    left, top = (round(at - inside * scale) for at, inside in zip(centre, cutouts.CENTRE, strict=True))
    behind = picture[max(top, 0) : top + len(person), max(left, 0) : left + person.shape[1]]
    person = person[max(-top, 0) :, max(-left, 0) :][: behind.shape[0], : behind.shape[1]]
    clear = cv2.cvtColor(255 - cv2.extractChannel(person, 3), cv2.COLOR_GRAY2RGB)
    cv2.add(cv2.multiply(behind, clear, scale=1 / 255), cv2.cvtColor(person, cv2.COLOR_RGBA2RGB), behind)


@cache
def _exposure(stops: float) -> Pixels:
    """What becomes of each sRGB level when the light is scaled."""
    levels = np.arange(256) / 255
    light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    return np.asarray(np.interp(light * 2.0**stops, light, np.arange(256)).round(), np.uint8)
