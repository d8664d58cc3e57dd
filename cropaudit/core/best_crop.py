"""What any crop of a given size could do for some faces. It is geometry, and reads no pixels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cropaudit.core.fate import ENOUGH, EYES, Fate, covered, fates
from cropaudit.core.geometry import Box, Size

_CORNERS_AT_ONCE = 200_000


def best_crop(faces: ArrayLike, picture: Size, own: Box) -> tuple[int, Box]:
    """The most faces that a crop as large as `own` can keep whole, over every position, and such a crop.

    Among equally good crops it takes one that holds the most of the faces, and then the nearest to `own`.
    """
    boxes = np.asarray(faces, np.int64).reshape(-1, 4)
    lefts, tops = (_starts(boxes, axis, own[axis + 2], picture[axis]) for axis in (0, 1))
    crops = np.stack(np.meshgrid(lefts, tops, own.width, own.height), axis=-1).reshape(-1, 4)
    parts = np.array_split(crops, 1 + len(crops) * len(boxes) // _CORNERS_AT_ONCE)
    whole, held = map(np.concatenate, zip(*(_kept(part, boxes) for part in parts), strict=True))
    distance = np.hypot(crops[:, 0] - own.left, crops[:, 1] - own.top)
    best = np.lexsort((-distance, (whole * held).sum(axis=1).round(3), whole.sum(axis=1)))[-1]
    if not (chosen := whole[best]).any():
        return 0, own
    middle = (boxes[chosen, :2].min(axis=0) + (boxes[chosen, :2] + boxes[chosen, 2:]).max(axis=0)) // 2
    corner = np.clip(middle - np.array(own[2:]) // 2, 0, np.subtract(picture, own[2:]).clip(0))
    centred = np.append(corner, own[2:])
    box = centred if _kept(centred[None], boxes)[0][0, chosen].all() else crops[best]
    return int(chosen.sum()), Box(*box.tolist())


def chance_lost(
    faces: ArrayLike, picture: ArrayLike, crop: ArrayLike, reach: float = 0
) -> NDArray[np.float64]:
    """For each face, the chance that a crop placed at random misses its centre.

    With `reach`, the crop must also hold that share of the face's size on each side of the centre.
    """
    corner, size = np.hsplit(np.asarray(faces, float).reshape(-1, 4), 2)
    room = np.subtract(picture, crop)
    first = np.maximum(corner + size * (0.5 + reach) - np.asarray(crop), 0)
    last = np.minimum(corner + size * (0.5 - reach), room)
    kept = np.where(room > 0, (last - first) / np.maximum(room, 1), 1).clip(0, 1)
    return np.asarray(1 - kept.prod(axis=1))


def _starts(faces: NDArray[np.int64], axis: int, extent: int, length: int) -> NDArray[np.int64]:
    """Along one axis, every start but those whose neighbour is at least as good for every face."""
    start = np.arange(max(length - extent, 0) + 1)[:, None]
    corner, size = (faces[:, n].astype(np.float32) for n in (axis, axis + 2))
    shares = [np.float32(point[axis]) for point in (*EYES, (0.5, 0.5))]
    holds = (start <= corner + size * min(shares)) & (corner + size * max(shares) < start + extent)
    overlap = np.minimum(start + extent, corner + size) - np.maximum(start, corner)
    worth = overlap * (holds & (overlap >= (ENOUGH - 1e-3) * np.minimum(extent, size)))
    step = np.diff(worth, axis=0)
    rising, falling = (step >= 0).all(axis=1), (step <= 0).all(axis=1)
    return np.flatnonzero(~np.append(rising, False) & ~np.append(False, falling & ~rising))


def _kept(
    crops: NDArray[np.int64], faces: NDArray[np.int64]
) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """By crop and face: whether it is whole, and the share of it that is held."""
    both = np.repeat(crops, len(faces), axis=0), np.tile(faces, (len(crops), 1))
    return (fates(*both) == Fate.WHOLE).reshape(len(crops), -1), covered(*both).reshape(len(crops), -1)
