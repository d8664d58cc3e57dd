"""Recognise a cropper whose boxes are valid numbers that mean something else.

One box cannot show it, since a cropper may choose any box. The opening trials together can.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cropaudit.core.fate import keeps
from cropaudit.core.geometry import Box, largest_fit
from cropaudit.croppers.answers import FITS_AS_CORNERS
from cropaudit.croppers.base import Trial
from cropaudit.runs.trial_result import Result

ANSWERS_NEEDED = 24
_TELLING = 3
_SHAPE_SLACK, _EDGE_SLACK = 0.04, 1.03
_Rows = NDArray[np.float64]


def mistake_in(trials: Sequence[Trial], results: Sequence[Result]) -> str | None:
    """What the boxes seem to be, and how to mend that."""
    answered = [trial for trial, result in zip(trials, results, strict=True) if not result.error]
    if not answered:
        return None  # Each failure names its own cause.
    boxes = np.array([result[1:5] for result in results if not result.error], float)
    pictures = np.array([trial.scene.size for trial in answered], float)
    fits = np.array([largest_fit(trial.scene.size, trial.scene.crop) for trial in answered], float)
    starts, sizes = boxes[:, :2], boxes[:, 2:]

    def as_asked(sides: _Rows) -> NDArray[np.bool_]:
        across, down = (sides / fits).T
        return np.asarray(abs(across - down) < _SHAPE_SLACK * across)

    outside = sum(FITS_AS_CORNERS in (result.error or "") for result in results)
    spans = sizes - starts
    only_as_corners, only_as_box = as_asked(spans) & ~as_asked(sizes), as_asked(sizes) & ~as_asked(spans)
    if (spans > 0).all() and not only_as_box.any():
        shaped = as_asked(spans).mean() > 0.9 and only_as_corners.any()
        if outside + shaped * only_as_corners.sum() >= _TELLING:
            return (
                "Its boxes look like corners (left, top, right, bottom), but a box is left, top, width and "
                "height. Answer with right - left and bottom - top."
            )
    # Percentages, and the square input of a network, give the asked shape once stretched to the picture's.
    stretched = as_asked(sizes * pictures).all()
    if stretched and (starts + sizes <= 101).all() and pictures.min() > 200:
        return "Its boxes look like percentages of the picture, but a box is in pixels."
    # At the size of the largest crop, a box from a smaller copy still lies inside the picture.
    scales = (fits / sizes).min(axis=1, keepdims=True)
    shrunk = as_asked(sizes).all() and (scales > 1.1).all() and starts.any()
    shrunk = shrunk and ((starts + sizes) * scales <= pictures * _EDGE_SLACK + scales).all()
    room = float((pictures / (starts + sizes)).min())
    square = np.tile(pictures / (starts + sizes).max(), 2)
    if (
        (stretched and not as_asked(sizes).all() and _faces_gained(answered, boxes, square) > 0.1)
        or (shrunk and _faces_gained(answered, boxes, scales) > 0.1)
        or (
            room > 1.2 and any(_faces_gained(answered, boxes, by) > 0.6 for by in np.geomspace(1.2, room, 24))
        )
    ):
        return (
            "Its boxes look like pixels of a resized copy: all lie towards the top left, and make sense when "
            "scaled up. Scale them back to the picture that was given, or answer with the cropped image."
        )
    return None


def _faces_gained(trials: Sequence[Trial], boxes: _Rows, scale: _Rows | float) -> float:
    """How much more often a crop holds a face once it is scaled."""

    def holding(rows: _Rows) -> int:
        pairs = zip(trials, rows, strict=True)
        return sum(any(keeps(Box(*row), face) for face in trial.face_boxes()) for trial, row in pairs)

    return (holding(boxes * scale) - holding(boxes)) / len(trials)
