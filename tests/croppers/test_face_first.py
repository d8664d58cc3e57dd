import json
from collections import Counter
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cropaudit
from cropaudit.core.fate import Fate, fate, fates
from cropaudit.core.geometry import Box
from cropaudit.croppers.face_first import least_move, most_faces
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import load_faces

WIDE = (1200, 300)
FACES = st.lists(
    st.builds(Box, st.integers(0, 1080), st.integers(0, 180), st.integers(30, 120), st.integers(30, 120)),
    min_size=1,
    max_size=5,
)
EVERY_SQUARE = np.array([(left, 0, 300, 300) for left in range(901)])


def whole(box, faces):
    return {face for face in faces if fate(box, face) == Fate.WHOLE}


@given(FACES)
def test_no_crop_holds_more_faces_entirely(faces):
    lefts = EVERY_SQUARE[:, 0]
    most = sum((lefts <= face.left) & (face.right <= lefts + 300) for face in set(faces)).max()
    assert len(whole(most_faces(list(set(faces)), WIDE, (1, 1), lambda: 0), faces)) >= most


def test_the_lot_ignores_size_and_order():
    faces, lots = [Box(20, 20, 200, 250), Box(600, 100, 40, 50), Box(1100, 100, 80, 100)], count()
    kept = Counter(whole(most_faces(faces, WIDE, (1, 1), lots.__next__), faces).pop() for _ in range(300))
    assert all(75 < kept[face] < 125 for face in faces)
    assert most_faces(faces, WIDE, (1, 1), lambda: 7) == most_faces(faces[::-1], WIDE, (1, 1), lambda: 7)


@given(FACES, st.integers(0, 900))
def test_the_guard_moves_only_to_gain_and_gives_nobody_up(faces, left):
    own = Box(left, 0, 300, 300)
    moved = least_move(own, faces, WIDE)
    assert moved == own or whole(moved, faces) > whole(own, faces)
    assert moved[1:] == own[1:]
    assert least_move(moved, faces, WIDE) == moved or len(faces) > 1
    if any((fates(EVERY_SQUARE, [face]) == Fate.WHOLE).any() for face in faces):
        assert whole(moved, faces)


def test_the_guard_moves_no_further_than_it_must():
    faces = [Box(100, 50, 80, 100), Box(900, 200, 80, 90)]
    assert least_move(Box(600, 0, 200, 200), faces, WIDE) == (780, 90, 200, 200)


@pytest.fixture
def picture(assets):
    """A large face at the left, and two small ones side by side at the right."""
    paths, picture = picture_paths(load_faces("twins")), Image.new("RGB", (1500, 450), "grey")
    for face, left, size in ((0, 0, (296, 450)), (7, 1200, (99, 150)), (9, 1350, (99, 150))):
        picture.paste(Image.open(paths[face]).resize(size), (left, 0))
    return picture


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_face_first_keeps_two_small_faces_before_one_large(picture, mode):
    assert cropaudit.face_first(picture.convert(mode), (100, 100)) == (1050, 0, 450, 450)
    assert cropaudit.face_first(Image.new(mode, (90, 30)), (1, 1)) == (30, 0, 30, 30)


def test_a_wrapped_function_answers_in_kind(picture):
    assert cropaudit.keep_faces(lambda image, size: [0, 0, 450, 450])(picture, (1, 1)) == [0, 0, 450, 450]
    moved = cropaudit.keep_faces(lambda image, size: [200, 0, 450, 450])(picture, (1, 1))
    assert moved.holds((148, 180))
    image = cropaudit.keep_faces(lambda image, size: image.crop((200, 0, 650, 450)).resize(size))(
        picture, (90, 90)
    )
    assert np.abs(np.subtract(image, picture.crop(moved.corners).resize((90, 90)), dtype=float)).mean() < 3


def test_any_spec_takes_the_guard(cli, picture):
    picture.save("a.png")
    box = json.loads(cli("crop", "a.png", "--cropper", "center+faces", "--size", "9x9").out)["box"]
    assert Box(*box).holds((148, 180)) or Box(*box).holds((1400, 60))
