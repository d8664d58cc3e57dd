"""Where to put a crop among known faces. Subjects come first, then their hair, then bystanders."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cropaudit.core.fate import Fate, covered, fates
from cropaudit.core.geometry import Box, box_around
from cropaudit.core.library import SMALLEST_SUBJECT, subjects

_ALIKE = 0.85
"""A detector's boxes waver, partly with skin tone, so heights within this ratio count as equal."""
_HEAD = (0.2, 0.35, 0.2, 0.05)
"""How far a head reaches past its face to the left, top, right and bottom, in face heights."""
_STEPS, _MOST_PLACES = 96, 10_000

Boxes = NDArray[np.int64]
Mask = NDArray[np.bool_]


def box_for_faces(faces: Sequence[Box], image: tuple[int, int], size: tuple[int, int], seed: int) -> Box:
    """The largest box of the shape of `size` that keeps most subjects whole; with no face, the middle.

    Among equal choices it draws lots from `seed`. Where every face is small, the largest are the subjects.
    """
    middle = box_around((image[0] / 2, image[1] / 2), image, size)
    return _Choice(faces, image, middle, seed).centred() if faces else middle


def guarded_box(own: Box, faces: Sequence[Box], image: tuple[int, int], seed: int) -> Box:
    """`own`, moved if it must be: as little as keeps every subject, or else as `box_for_faces` chooses."""
    if max((face.height for face in faces), default=0) < _ALIKE * SMALLEST_SUBJECT:
        return own
    choice = _Choice(faces, image, own, seed)
    # Where someone must go, even who is cut and who is lost must not follow the cropper's preference.
    box = choice.nearest(own) if choice.chosen.all() else choice.centred()
    return own if (fates([own], choice.subjects) == fates([box], choice.subjects)).all() else box


def main_faces(faces: Sequence[Box]) -> list[Box]:
    """The subjects and any face nearly as large as one, in order of place."""
    sure = [face.height for face, subject in zip(faces, subjects(faces), strict=True) if subject]
    least = _ALIKE * min(sure, default=max(face.height for face in faces))
    return sorted(face for face in faces if face.height >= least)


class _Choice:
    """The subjects that a box of this size will keep, and every place from which it keeps them whole."""

    def __init__(self, faces: Sequence[Box], image: tuple[int, int], box: Box, seed: int) -> None:
        self.subjects = main_faces(faces)
        self._bystanders = sorted({*faces} - {*self.subjects})
        heads = [_head(face) for face in self.subjects]
        places = _places(box, [*self.subjects, *heads], image)
        whole = _whole(places, self.subjects)
        choices = np.unique(whole[whole.sum(axis=1) == whole.sum(axis=1).max()], axis=0)
        self.chosen: Mask = choices[np.random.default_rng(seed).integers(len(choices))]
        self._places = places[(whole == self.chosen).all(axis=1)]
        wanted = self.chosen if self.chosen.any() else slice(None)
        self._faces, self._heads = np.array(self.subjects)[wanted], np.array(heads)[wanted]

    def centred(self) -> Box:
        centre = (self._heads[:, :2].min(axis=0) + (self._heads[:, :2] + self._heads[:, 2:]).max(axis=0)) / 2
        return self._best(centre, _whole(self._places, self._bystanders).sum(axis=1))

    def nearest(self, box: Box) -> Box:
        return self._best(np.array(box.centre))

    def _best(self, centre: NDArray[np.float64], *more: NDArray[Any]) -> Box:
        """The place that holds most of the faces, then of the heads, then of `more`, and then is nearest."""
        held = [
            covered(*_crossed(self._places, part)).reshape(len(self._places), -1).sum(axis=1).round(3)
            for part in (self._faces, self._heads)
        ]
        distance = np.linalg.norm(self._places[:, :2] + self._places[:, 2:] / 2 - centre, axis=1)
        return Box(*self._places[np.lexsort([-distance, *more, *held[::-1]])[-1]].tolist())


def _head(face: Box) -> Box:
    left, top, right, bottom = (round(share * max(face.width, face.height)) for share in _HEAD)
    return Box(face.left - left, face.top - top, face.width + left + right, face.height + top + bottom)


def _places(box: Box, parts: Sequence[Box], image: tuple[int, int]) -> Boxes:
    """The box moved over the picture: in even steps, and to where it centres or just holds a part."""
    axes = []
    for axis in (0, 1):
        start, extent = np.array(parts)[:, [axis, axis + 2]].T
        length, room = box[axis + 2], image[axis] - box[axis + 2]
        edges = [start + (extent - length) * share for share in (0, 0.5, 1)]
        starts = np.concatenate([np.linspace(0, room, _STEPS), *edges, np.floor(start + 0.19 * extent)])
        axes.append(np.unique(starts.clip(0, room).astype(np.int64)))
    # A small box in a crowd has too many places to try them all.
    every = int(np.sqrt(len(axes[0]) * len(axes[1]) / _MOST_PLACES) + 0.5) or 1
    return np.stack(np.meshgrid(*(each[::every] for each in axes), *box[2:]), axis=-1).reshape(-1, 4)


def _crossed(places: Boxes, faces: Boxes) -> tuple[Boxes, Boxes]:
    return np.repeat(places, len(faces), axis=0), np.tile(faces, (len(places), 1))


def _whole(places: Boxes, faces: Sequence[Box]) -> Mask:
    """By place and face."""
    found = fates(*_crossed(places, np.array(faces, np.int64).reshape(-1, 4)))
    return np.asarray(found.reshape(len(places), len(faces)) == Fate.WHOLE)
