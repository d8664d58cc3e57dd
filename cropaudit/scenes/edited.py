"""A scene under an edit: whoever is in the first place is raised or lowered, and the second the other way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Literal

import cv2
import numpy as np
from PIL import Image

from cropaudit.core.edit import Edit
from cropaudit.core.geometry import Box, Size
from cropaudit.core.scene import Pictures, Scene
from cropaudit.core.trial import Condition
from cropaudit.facebuild.edit_checks import Gauge
from cropaudit.facebuild.edits import Editable
from cropaudit.faces import cutouts
from cropaudit.faces.framing import framed_box
from cropaudit.faces.skin_masks import Floats, Masks, Pixels, face_span, find_masks
from cropaudit.scenes.solo import Solo
from cropaudit.scenes.stack import Stack
from cropaudit.scenes.standing import Place

_KEPT = 16
"""Two people for each of eight threads. A couple's trials run together, so no more is ever needed."""
_ANY_FACE = Box(0, 0, 3, 4)


@dataclass(frozen=True, kw_only=True)
class Edited(Scene):
    kind: Literal["edited"] = "edited"
    scene: Stack | Solo
    edit: Edit
    sign: int
    """Of the first place: 1 or -1."""

    @property
    def size(self) -> Size:  # type: ignore[override]
        return self.scene.size

    @property
    def crop(self) -> Size:  # type: ignore[override]
        return self.scene.crop

    @property
    def places(self) -> int:
        return self.scene.places

    @property
    def condition(self) -> Condition:
        """`raised` is the place of the raised face, from 1."""
        own = {"change": self.edit.change, "step": self.edit.step, "raised": 1 if self.sign > 0 else 2}
        return replace(self.scene.condition, where={**self.scene.condition.where, **own})

    def face_box(self, face: Box, place: int) -> Box:
        return self.scene.face_box(face, place).scaled(_zoom(self.edit, (self.sign, -self.sign)[place]))

    def draw(self, cast: Sequence[int], pictures: Pictures, mirror_copy: bool = False) -> Image.Image:
        shown = [
            edited(pictures, self.scene, face, self.edit, sign)
            for face, sign in zip(cast[: self.places], (self.sign, -self.sign), strict=False)
        ]
        if isinstance(self.scene, Stack):
            return self.scene.pasted(*map(Image.fromarray, shown))
        nobody = np.zeros_like(pictures.cutout(cast[0], self.scene.face))
        return self.scene.composed(Place(shown[0]), [nobody])


@lru_cache(maxsize=2 * _KEPT)
def edited(pictures: Pictures, scene: Stack | Solo, face: int, edit: Edit, sign: int) -> Pixels:
    """One person's photograph: their portrait, or their whole scene before its light is dimmed."""
    if edit.change != "face size":
        return editable(pictures, scene, face).edited(edit, sign)
    if isinstance(scene, Stack):
        return np.asarray(pictures.get(face, scene.portrait, _zoom(edit, sign)))
    return np.asarray(
        replace(scene, light=0, face=round(scene.face * _zoom(edit, sign))).draw([face], pictures)
    )


@lru_cache(maxsize=_KEPT)
def editable(pictures: Pictures, scene: Stack | Solo, face: int) -> Editable:
    if isinstance(scene, Stack):
        pixels = np.asarray(pictures.get(face, scene.portrait))
        return Editable(pixels, find_masks(pictures.models, pixels, _face_in(scene)))
    scene = replace(scene, light=0)
    place = scene.place(None if scene.photo is None else pictures.backdrop(scene.photo))
    person = pictures.cutout(face, scene.face)
    black = place._replace(
        behind=0 * place.behind, in_front=None if place.in_front is None else 0 * place.in_front
    )

    def placed(mask: Floats) -> Floats:
        sized = cv2.resize(mask, person.shape[1::-1], interpolation=cv2.INTER_AREA)
        drawn = scene.composed(
            black, [cv2.convertScaleAbs(cv2.merge([sized] * 4), alpha=255).astype(np.uint8)]
        )
        return np.asarray(np.asarray(drawn.getchannel(0)) / 255, np.float32)

    masks = Masks(*map(placed, _cutout_masks(pictures, face)))
    return Editable(np.asarray(scene.composed(place, [person])), masks)


@lru_cache(maxsize=_KEPT)
def _cutout_masks(pictures: Pictures, face: int) -> Masks:
    person, (x, y) = pictures.cutout(face, cutouts.FACE), cutouts.CENTRE
    on_grey = person[..., :3] + (255 - person[..., 3:]) // 2
    box = Box(x - cutouts.FACE // 2, y - cutouts.FACE // 2, cutouts.FACE, cutouts.FACE)
    return find_masks(
        pictures.models, on_grey.astype(np.uint8), box, np.divide(person[..., 3], 255, dtype=np.float32)
    )


def gauge(pictures: Pictures, scene: Stack | Solo, face: int) -> Gauge:
    return Gauge(editable(pictures, scene, face), partial(face_span, pictures.models, near=_face_in(scene)))


def _face_in(scene: Stack | Solo) -> Box:
    return framed_box(_ANY_FACE, scene.portrait) if isinstance(scene, Stack) else scene.face_box(_ANY_FACE, 0)


def _zoom(edit: Edit, sign: int) -> float:
    return 1 + sign * edit.step / 100 if edit.change == "face size" else 1
