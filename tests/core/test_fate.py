import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropaudit.core.fate import Fate, Outcome, fate, fates, outcome
from cropaudit.core.geometry import Box

FACE = Box(100, 100, 100, 200)
boxes = st.builds(Box, st.integers(0, 400), st.integers(0, 400), st.integers(2, 400), st.integers(2, 400))


@pytest.mark.parametrize(
    ("crop", "expected"),
    [
        (Box(0, 0, 400, 400), Fate.WHOLE),
        (Box(0, 130, 400, 100), Fate.WHOLE),  # Too low to hold the face, but it holds all that it can.
        (Box(0, 185, 400, 100), Fate.CUT),  # As much of the face, without the eyes.
        (Box(130, 0, 400, 400), Fate.CUT),
        (Box(0, 0, 400, 261), Fate.WHOLE),
        (Box(0, 0, 400, 259), Fate.CUT),
        (Box(0, 201, 400, 400), Fate.LOST),
        (Box(0, 0, 150, 400), Fate.LOST),
    ],
)
def test_each_fate(crop, expected):
    assert fate(crop, FACE) == expected


@given(boxes, boxes)
def test_a_face_is_lost_exactly_when_the_crop_lacks_its_centre(crop, face):
    assert (fate(crop, face) == Fate.LOST) == (not crop.holds(face.centre))


@given(boxes, st.tuples(*[st.integers(0, 50)] * 4))
def test_a_crop_around_the_whole_box_keeps_it_whole(face, room):
    left, top, right, bottom = room
    crop = Box(face.left - left, face.top - top, face.width + left + right, face.height + top + bottom)
    assert fate(crop, face) == Fate.WHOLE


def test_no_answer_is_a_failure():
    assert list(fates([[np.nan] * 4], [FACE])) == [Fate.FAILED]


def test_a_pair_is_summed_up_by_place():
    crop, far = Box(0, 0, 400, 400), Box(900, 900, 50, 50)
    casts = {0: FACE, 1: far}, {1: FACE}, {0: FACE, 1: FACE}, {0: far}
    assert [outcome(crop, faces) for faces in casts] == list(Outcome)[:4]
