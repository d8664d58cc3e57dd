"""The shipped pictures of the `twins` set. Nothing here needs the renderer."""

import hashlib
from collections import Counter
from itertools import pairwise

import cv2
import numpy as np
import pytest
from PIL import Image

from cropaudit.core.face import CATEGORIES
from cropaudit.faces.detection import Detector
from cropaudit.faces.framing import PORTRAIT, frame, framed_box
from cropaudit.faces.set_files import load_faces

# The cut-points of Del Bino's classes, merged as the categories are.
ITA_RANGES = {1: (41, 90), 2: (28, 41), 3: (10, 28), 4: (-90, 10)}


@pytest.fixture(scope="module")
def twins():
    return load_faces("twins")


@pytest.fixture(scope="module")
def people(twins):
    """Each person's faces, from the lightest to the darkest."""
    grouped = {}
    for face in sorted(twins.faces, key=lambda face: face.category):
        grouped.setdefault(face.identity, []).append(face)
    return list(grouped.values())


@pytest.fixture(scope="module")
def thumbnails(twins, people):
    """CIELAB at an eighth of the size, which averages compression error away: person, category, y, x."""

    def lab(face):
        with Image.open(twins.folder / face.file) as image:
            return cv2.cvtColor(np.asarray(image.reduce(8), np.float32) / 255, cv2.COLOR_RGB2Lab)

    return np.array([[lab(face) for face in faces] for faces in people])


def test_sixty_women_and_sixty_men_are_in_every_category(people):
    assert Counter(faces[0].gender for faces in people) == {"female": 60, "male": 60}
    for faces in people:
        assert [face.id for face in faces] == [f"{faces[0].identity}-{category}" for category in CATEGORIES]
        assert tuple(face.category for face in faces) == CATEGORIES


def test_twins_share_gender_age_and_box(people):
    for faces in people:
        assert len({(face.gender, face.age, face.box) for face in faces}) == 1


def test_everyone_is_an_adult_and_ages_vary(twins):
    ages = [face.age for face in twins.faces]
    assert min(ages) >= 25
    assert max(ages) - min(ages) >= 30


def test_the_set_says_that_it_is_rendered(twins):
    assert (twins.info.kind, twins.info.twins) == ("rendered", True)
    assert "renderings" in twins.info.description
    assert {face.label_source for face in twins.faces} == {"rendered"}


def test_the_folder_holds_the_listed_files_and_no_others(twins):
    assert {path.name for path in twins.folder.iterdir()} == {
        "set.json",
        "faces.csv",
        "masks",
        *(face.file for face in twins.faces),
    }
    for face in twins.faces:
        assert hashlib.sha256((twins.folder / face.file).read_bytes()).hexdigest() == face.sha256, face.id


def test_the_set_is_small_enough_to_ship(twins):
    assert sum(path.stat().st_size for path in twins.folder.rglob("*")) < 14_000_000


def test_pictures_are_already_framed(twins):
    for face in twins.faces:
        with Image.open(twins.folder / face.file) as image:
            assert (image.format, image.size) == ("WEBP", PORTRAIT)
            assert frame(image, face.box) is image, face.id
        assert framed_box(face.box) == face.box, face.id


def test_measured_tones_lie_in_their_categories_and_vary_within_them(twins):
    for category, (low, high) in ITA_RANGES.items():
        angles = [face.ita for face in twins.faces if face.category == category]
        assert low < min(angles) < max(angles) - 5 < high - 5, category


def test_each_twin_is_darker_than_the_last(people, thumbnails):
    for faces in people:
        assert all(a.lightness > b.lightness + 2 and a.ita > b.ita for a, b in pairwise(faces)), faces[0].id
    middle_of_face = thumbnails[:, :, 30:55, 25:48, 0].mean((2, 3))
    assert (np.diff(middle_of_face) < -1).all()


def test_twins_are_identical_outside_the_skin(people, thumbnails):
    # Skin, even in shadow or under hair, is wherever the lightest and the darkest twin differ clearly.
    for faces, pictures in zip(people, thumbnails, strict=True):
        spread = np.ptp(pictures, axis=0).max(-1)
        _, labels = cv2.connectedComponents((spread > 3).astype(np.uint8))
        face_and_neck = np.setdiff1d(labels[30:88, 25:48], 0)  # A beard can part the two.
        skin = cv2.dilate(np.isin(labels, face_and_neck).astype(np.uint8), np.ones((7, 7), np.uint8)) > 0
        assert skin.mean() < 0.55, faces[0].id
        assert spread[~skin].mean() < 0.8, faces[0].id
        assert np.quantile(spread[~skin], 0.99) < 3, faces[0].id


def test_no_two_people_look_alike(thumbnails):
    pictures = thumbnails[:, 1, ::2, ::2].reshape(len(thumbnails), -1)
    for index in range(1, len(pictures)):
        assert np.abs(pictures[:index] - pictures[index]).mean(1).min() > 2


def test_backgrounds_span_the_tones_and_do_not_follow_them(people, thumbnails):
    background = thumbnails[:, 0, :4, :4, 0].mean((1, 2))
    assert background.min() < 35
    assert background.max() > 78
    for lightness in np.array([[face.lightness for face in faces] for faces in people]).T:
        assert abs(np.corrcoef(background, lightness)[0, 1]) < 0.25


@pytest.mark.usefixtures("assets")
def test_a_detector_finds_the_faces_where_their_boxes_are(twins):
    detector = Detector()
    for face in twins.faces[::23]:
        with Image.open(twins.folder / face.file) as image:
            (found,) = detector.find(image.convert("RGB"))
        assert np.abs(np.subtract(found.box.centre, face.box.centre)).max() < 30, face.id
        assert found.box.height == pytest.approx(face.box.height, rel=0.15), face.id
