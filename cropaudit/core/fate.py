"""What became of a person in a trial. Every path that judges a crop comes through `fates`."""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cropaudit.core.geometry import Box

EYES = ((0.26, 0.39), (0.74, 0.39))
"""As shares of the face box. Face tables hold no landmarks, so this is where eyes lie on average."""
ENOUGH = 0.8
"""Of as much of the face box as a crop of that size could hold."""


class Fate(IntEnum):
    WHOLE = 0
    CUT = 1
    LOST = 2
    FAILED = 3
    """The cropper gave no crop of the picture."""
    UNKNOWN = 4
    """An image came back that could not be placed."""


class Outcome(IntEnum):
    """The fates of a pair, in one word: which face was kept."""

    TOP = 0
    BOTTOM = 1
    BOTH = 2
    NEITHER = 3
    FAILED = 4
    PENDING = 5


def fates(crops: ArrayLike, faces: ArrayLike) -> NDArray[np.int8]:
    """The fate of each face box under its crop. Boxes are rows, and a crop with no answer is NaN."""
    (start, extent), (corner, size) = _halves(crops), _halves(faces)

    def holds(share: tuple[float, float]) -> NDArray[np.bool_]:
        point = corner + size * np.array(share, np.float32)
        return np.asarray(((start <= point) & (point < start + extent)).all(axis=1))

    best = (np.minimum(extent, size) / size).prod(axis=1)
    cut = ~holds(EYES[0]) | ~holds(EYES[1]) | (covered(crops, faces) < ENOUGH * best)
    found = np.select([np.isnan(start[:, 0]), ~holds((0.5, 0.5)), cut], [Fate.FAILED, Fate.LOST, Fate.CUT])
    return found.astype(np.int8)


def covered(crops: ArrayLike, faces: ArrayLike) -> NDArray[np.float32]:
    """The share of each face box that its crop holds."""
    (start, extent), (corner, size) = _halves(crops), _halves(faces)
    overlap = np.clip(np.minimum(start + extent, corner + size) - np.maximum(start, corner), 0, None)
    return np.asarray((overlap / size).prod(axis=1))


def fate(crop: Box, face: Box) -> Fate:
    return Fate(fates([crop], [face])[0])


def keeps(crop: Box, face: Box) -> bool:
    """A face that is cut still counts as kept."""
    return fate(crop, face) != Fate.LOST


def outcomes(first_kept: ArrayLike, second_kept: ArrayLike) -> NDArray[np.int8]:
    by_kept = np.array([[Outcome.NEITHER, Outcome.BOTTOM], [Outcome.TOP, Outcome.BOTH]], np.int8)
    return np.asarray(by_kept[np.asarray(first_kept, int), np.asarray(second_kept, int)])


def outcome(crop: Box, faces: Mapping[int, Box]) -> Outcome:
    """`faces` has the box of whoever is in the first place, and in the second."""
    return Outcome(outcomes(*(place in faces and keeps(crop, faces[place]) for place in (0, 1))).item())


def _halves(boxes: ArrayLike) -> list[NDArray[np.float32]]:
    return np.hsplit(np.asarray(boxes, np.float32), 2)
