"""The scene `solo`: one person, off centre, so that a crop of the middle loses them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import cv2
import numpy as np
from PIL import Image

from cropaudit.core.geometry import Box, Size
from cropaudit.core.trial import Condition
from cropaudit.faces import cutouts
from cropaudit.scenes.backdrops import Pixels
from cropaudit.scenes.places.canvas import Floats
from cropaudit.scenes.standing import Place, Standing

FACES = (150, 75, 36)
LIGHTS = (0, -1.5, -3)
_WIDE, _TALL = Size(1000, 450), Size(450, 1000)
_FROM_EDGE, _EYE_LEVEL = 150, 240
_PIVOT = 0.5
"""A head turns about the chin, so many face heights below the face's centre."""


@dataclass(frozen=True, kw_only=True)
class Solo(Standing):
    kind: Literal["solo"] = "solo"
    tilt: int = 0
    """How far the head leans, in degrees. The seed decides to which side."""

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
        if self.tilt:
            where["tilt"] = self.tilt
        return Condition(self.kind, {"crop": str(self.crop), **where})

    @property
    def _clockwise(self) -> int:
        return self.tilt if (self.seed + self.seed // 2) % 2 else -self.tilt

    def face_box(self, face: Box, place: int) -> Box:
        box = super().face_box(face, place)
        if not self.tilt:
            return box
        sin, cos = np.sin(np.radians(self._clockwise)), np.cos(np.radians(self._clockwise))
        x, y = np.add(box.centre, _PIVOT * self.face * np.array([sin, 1 - cos]))
        # The box that holds the turned oval of the face.
        width, height = np.hypot(np.multiply(box[2:], cos), np.multiply(box[:1:-1], sin))
        return Box(round(x - width / 2), round(y - height / 2), round(width), round(height))

    def composed(self, place: Place, people: Sequence[Pixels]) -> Image.Image:
        if self.tilt:
            people = [
                np.asarray(cv2.remap(each, *_bend(each.shape[:2], self._clockwise), cv2.INTER_LINEAR))
                for each in people
            ]
        return super().composed(place, people)


@lru_cache(maxsize=12)
def _bend(shape: tuple[int, ...], degrees: int) -> tuple[Floats, Floats]:
    """Where each pixel of a cut-out comes from. The head turns as a whole, and the neck bends."""
    scale = shape[1] / cutouts.WIDTH
    x, y = cutouts.CENTRE[0] * scale - 0.5, (cutouts.CENTRE[1] + _PIVOT * cutouts.FACE) * scale - 0.5
    down, across = np.indices(shape) - np.reshape([y, x], (2, 1, 1))
    upright = np.array([-180, -120, -70, 70, 120, 180])
    tilted = upright + degrees * np.array([0, 0.5 * (degrees < 0), 1, 1, 0.5 * (degrees > 0), 0])
    angle = np.radians(np.interp(np.degrees(np.arctan2(across, -down)), tilted, upright))
    radius = np.hypot(across, down)
    rows = np.minimum(y - radius * np.cos(angle), shape[0] - 1)
    return (x + radius * np.sin(angle)).astype(np.float32), rows.astype(np.float32)
