"""What the scenes promise, for any crop, seed and look."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cropaudit.core.fate import Fate, fate, keeps
from cropaudit.core.geometry import Box, Size, box_around, largest_fit
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces
from cropaudit.scenes import group, solo
from cropaudit.scenes.backdrops import CLUTTER, LIGHTNESS
from cropaudit.scenes.original import Original

FACE = Box(0, 0, 80, 100)
crops = st.builds(Size, st.integers(100, 2000), st.integers(100, 2000))
looks = {
    "backdrop": st.sampled_from(list(LIGHTNESS)),
    "clutter": st.sampled_from(CLUTTER),
    "seed": st.integers(0, 10**6),
}
solos = st.builds(
    solo.Solo, crop=crops, face=st.sampled_from(solo.FACES), light=st.sampled_from(solo.LIGHTS), **looks
)
groups = st.builds(
    group.GroupPhoto, crop=crops, face=st.just(group.FACE), people=st.sampled_from(group.PEOPLE), **looks
)


def boxes(scene):
    return [scene.face_box(FACE, place) for place in range(scene.places)]


@given(solos)
def test_a_centre_crop_loses_a_lone_face_that_a_better_crop_keeps_whole(scene):
    (face,), size = boxes(scene), scene.size
    assert fate(box_around((size.width / 2, size.height / 2), size, scene.crop), face) == Fate.LOST
    if max(scene.crop) <= 3 * min(scene.crop):
        assert fate(box_around(face.centre, size, scene.crop), face) == Fate.WHOLE


@given(groups)
def test_no_crop_holds_a_whole_group_and_anyone_can_be_kept(scene):
    faces, fit = boxes(scene), largest_fit(scene.size, scene.crop)
    assert fit.height == scene.size.height
    assert faces[-1].centre[0] - faces[0].centre[0] >= fit.width
    assert all(keeps(box_around(face.centre, scene.size, scene.crop), face) for face in faces)


@given(solos | groups)
def test_faces_lie_apart_and_inside_the_picture_from_left_to_right(scene):
    faces = boxes(scene)
    assert all(left.right < right.left for left, right in pairwise(faces))
    assert all(0 < face.left < face.right < scene.size.width for face in faces)
    assert all(0 < face.top < face.bottom < scene.size.height for face in faces)


@pytest.fixture(scope="module")
def twins():
    faceset = load_faces("twins")
    return Portraits.of(replace(faceset, faces=faceset.faces[:20:4]), cut_out=True)


@given(solos | groups)
@settings(max_examples=8)
def test_a_face_box_holds_the_face_of_the_persons_own_picture(twins, scene):
    scene = replace(scene, light=0, crop=Size(*np.clip(scene.crop, 600, 1000).tolist()))
    picture = scene.draw(range(5), twins)
    for place, own in enumerate(twins.boxes[: scene.places]):
        box = scene.face_box(own, place)
        wanted = np.asarray(twins.whole(place).resize((24, 24), box=own.corners), float)[5:-5, 5:-5]

        def error(across, down, box=box, wanted=wanted):
            moved = box._replace(left=box.left + across, top=box.top + down)
            return np.abs(np.asarray(picture.resize((24, 24), box=moved.corners))[5:-5, 5:-5] - wanted).mean()

        step = scene.face // 12
        assert error(0, 0) < min(
            10, *(error(x * step, y * step) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)))
        )


@given(st.integers(200, 9000), st.integers(200, 9000), st.floats(0, 0.7), st.floats(0, 0.7))
def test_a_scaled_original_keeps_its_face_in_the_same_part(width, height, across, down):
    face = Box(int(across * width), int(down * height), width // 4, height // 4)
    scene = Original.of(Size(width, height), face, Size(200, 200))
    assert np.allclose(
        np.divide(scene.box.centre, scene.size), np.divide(face.centre, (width, height)), atol=0.03
    )
