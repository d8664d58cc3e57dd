"""A photograph of a library, with any number of subjects: as it is, or with one subject's skin edited."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from PIL import Image

from cropaudit.core.edit import Edit
from cropaudit.core.geometry import Box, Size
from cropaudit.core.scene import Pictures, Scene
from cropaudit.core.survey import carried, shown_size
from cropaudit.core.trial import Condition
from cropaudit.facebuild.edits import Editable
from cropaudit.faces.skin_masks import masks_among

_KEPT = 8
"""One photograph for each of eight threads. Its trials run together, so no more is needed."""
_WINDOW = (-1.1, -1.0, 2.2, 2.4)
"""The part of a photograph that an edit may touch, from the centre of the face, in face heights."""


@dataclass(frozen=True, kw_only=True)
class _Taken(Scene):
    taken: Size
    """The photograph, upright and at full size."""
    crop: Size

    @property
    def size(self) -> Size:  # type: ignore[override]
        return shown_size(self.taken)

    @property
    def places(self) -> int:
        """At least. The cast says how many subjects there are."""
        return 1

    def face_box(self, face: Box, place: int) -> Box:
        return carried(face, self.taken, self.size)


@dataclass(frozen=True, kw_only=True)
class Photograph(_Taken):
    kind: Literal["photograph"] = "photograph"

    @property
    def condition(self) -> Condition:
        return Condition("original", {"crop": str(self.crop)})

    def draw(self, cast: Sequence[int], pictures: Pictures, mirror_copy: bool = False) -> Image.Image:
        return _decoded(pictures, cast[0], self.size).copy()


@dataclass(frozen=True, kw_only=True)
class EditedPhotograph(_Taken):
    """Its cast is the edited subject alone, since no other's fate is counted."""

    kind: Literal["edited photograph"] = "edited photograph"
    faces: tuple[Box, ...]
    """As shown: the subject, and then the neighbours whom the edit must spare."""
    edit: Edit
    sign: int

    @property
    def condition(self) -> Condition:
        own = {"change": self.edit.change, "step": self.edit.step, "raised": 1 if self.sign > 0 else 2}
        return Condition("original", {"crop": str(self.crop), **own})

    def draw(self, cast: Sequence[int], pictures: Pictures, mirror_copy: bool = False) -> Image.Image:
        picture = _decoded(pictures, cast[0], self.size).copy()
        edited = surroundings(pictures, cast[0], self.size, self.faces).edited(self.edit, self.sign)
        picture.paste(Image.fromarray(edited), window(self.faces[0], self.size)[:2])
        return picture


def window(face: Box, picture: Size) -> Box:
    (x, y), (left, top, width, height) = face.centre, (side * face.height for side in _WINDOW)
    corners = np.clip([x + left, y + top, x + left + width, y + top + height], 0, [*picture] * 2).astype(int)
    return Box(*corners[:2].tolist(), *(corners[2:] - corners[:2]).tolist())


@lru_cache(maxsize=_KEPT)
def surroundings(pictures: Pictures, face: int, size: Size, faces: tuple[Box, ...]) -> Editable:
    """The window around the first of `faces`, with that person's masks."""
    part = window(faces[0], size)
    pixels = np.asarray(_decoded(pictures, face, size).crop(part.corners))
    own, *others = (box._replace(left=box.left - part.left, top=box.top - part.top) for box in faces)
    return Editable(pixels, masks_among(pictures.models, pixels, own, others))


@lru_cache(maxsize=_KEPT)
def _decoded(pictures: Pictures, face: int, size: Size) -> Image.Image:
    return resized(pictures.whole(face), size)


def resized(picture: Image.Image, size: Size) -> Image.Image:
    return picture if picture.size == size else picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)
