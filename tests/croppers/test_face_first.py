import io
import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

import cropaudit
from cropaudit.core.fate import Fate, fate, fates
from cropaudit.core.geometry import Box
from cropaudit.croppers.face_boxes import box_for_faces, guarded_box, main_faces
from cropaudit.croppers.face_first import _detector
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import load_faces

WIDE = (1200, 300)
FACES = st.lists(
    st.builds(Box, st.integers(0, 1080), st.integers(0, 180), st.integers(30, 120), st.integers(30, 120)),
    min_size=1,
    max_size=5,
    unique=True,
)
EVERY_SQUARE = np.array([(left, 0, 300, 300) for left in range(901)])


def whole(box, faces):
    return {face for face in faces if fate(box, face) == Fate.WHOLE}


@given(FACES, st.integers(0, 99))
def test_no_crop_holds_more_subjects_entirely(faces, seed):
    lefts, subjects = EVERY_SQUARE[:, 0], main_faces(faces)
    most = sum((lefts <= face.left) & (face.right <= lefts + 300) for face in subjects).max()
    assert len(whole(box_for_faces(faces, WIDE, (1, 1), seed), subjects)) >= most


@pytest.mark.parametrize("heights", [(150, 80, 100), (33, 30, 31), (100, 52, 47)])
def test_the_lot_ignores_order_and_a_slightly_larger_box(heights):
    faces = [Box(20 + 520 * place, 50, 40, height) for place, height in enumerate(heights)]
    faces.append(Box(100, 100, 10, 12))
    kept = Counter(whole(box_for_faces(faces, WIDE, (1, 1), seed), faces[:3]).pop() for seed in range(300))
    assert all(75 < kept[face] < 125 for face in faces[:3])
    assert box_for_faces(faces, WIDE, (1, 1), 7) == box_for_faces(faces[::-1], WIDE, (1, 1), 7)


def test_a_subject_comes_before_bystanders_who_are_kept_if_they_fit():
    subject, near, far = Box(300, 80, 80, 100), Box(520, 90, 30, 40), [Box(x, 90, 30, 40) for x in (900, 950)]
    assert whole(box_for_faces([subject, *far], WIDE, (1, 1), 0), [subject, *far]) == {subject}
    assert whole(box_for_faces([subject, near, *far], WIDE, (1, 1), 0), [subject, near]) == {subject, near}


@given(FACES, st.integers(0, 900), st.integers(0, 99))
def test_the_guard_gives_each_subject_the_fate_that_face_first_does(faces, left, seed):
    own, subjects = Box(left, 0, 300, 300), main_faces(faces)
    moved, first = guarded_box(own, faces, WIDE, seed), box_for_faces(faces, WIDE, (1, 1), seed)
    assert moved[1:] == own[1:]
    assert list(fates([moved], subjects)) == list(fates([first], subjects))
    assert moved == own or list(fates([moved], subjects)) != list(fates([own], subjects))


def test_the_guard_moves_just_far_enough_for_the_whole_head_and_not_for_a_passer_by():
    assert guarded_box(Box(0, 700, 400, 200), [Box(100, 300, 80, 100)], (400, 900), 0) == (0, 265, 400, 200)
    assert guarded_box(own := Box(0, 700, 400, 200), [Box(100, 300, 16, 20)], (400, 900), 0) == own


@pytest.fixture
def picture(assets):
    """A large face at the left, two small ones side by side at the right, and a pattern between."""
    paths = picture_paths(load_faces("twins"))
    pattern = np.random.default_rng(0).integers(60, 200, (6, 20, 3), np.uint8)
    picture = Image.fromarray(pattern).resize((1000, 300), Image.Resampling.BICUBIC)
    for face, left, size in ((3, 0, (197, 300)), (7, 820, (66, 100)), (9, 920, (66, 100))):
        picture.paste(Image.open(paths[face]).resize(size), (left, 0))
    return picture


SUBJECT = (98, 120)


def opened(picture, orientation):
    """As a camera stores it, and as `Image.open` returns it."""
    undo = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    picture.transpose(undo[orientation]).save(file, "JPEG", exif=exif, quality=95)
    assert np.abs(np.subtract(ImageOps.exif_transpose(Image.open(file)), picture, dtype=float)).mean() < 3
    return Image.open(file)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P", "CMYK", "I;16"])
def test_face_first_keeps_the_subject_in_any_mode(picture, mode):
    deep = Image.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) * 257)
    assert cropaudit.face_first(deep if mode == "I;16" else picture.convert(mode), (9, 9)) == (0, 0, 300, 300)
    assert cropaudit.face_first(Image.new(mode, (90, 30)), (1, 1)) == (30, 0, 30, 30)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_box_is_in_the_pixels_as_they_are_stored(picture, orientation):
    image = opened(picture, orientation)
    box = cropaudit.face_first(image, (1, 2) if orientation > 4 else (2, 1))
    shown = ImageOps.exif_transpose(image.crop(box.corners))
    assert np.abs(np.subtract(shown, picture.crop((0, 0, 600, 300)), dtype=float)).mean() < 3
    off = Box(350, 0, 300, 300) if orientation < 5 else Box(0, 350, 300, 300)
    moved = cropaudit.keep_faces(lambda image, size: off)(image, (1, 1))
    assert _detector().find_all(ImageOps.exif_transpose(image.crop(moved.corners)))[0].box.height > 90


@pytest.mark.parametrize(
    "form", [list, lambda box: dict(zip("xywh", box, strict=True)), lambda box: {"box": list(box), "id": 3}]
)
def test_a_moved_box_has_the_form_of_the_function_s_own(picture, form):
    moved = cropaudit.keep_faces(lambda image, size: (350, 0, 300, 300))(picture, (1, 1))
    assert moved.holds(SUBJECT)
    assert cropaudit.keep_faces(lambda im: form((350, 0, 300, 300)))(im=picture) == form(moved)


def finished(image, size):
    assert image.format == "JPEG"
    crop = ImageOps.fit(ImageOps.exif_transpose(image), size).convert("RGBA")
    ImageDraw.Draw(crop).rectangle((0, 0, 5, 5), (0, 0, 0, 0))
    ImageDraw.Draw(crop).rectangle((135, 140, 145, 145), "red")
    return crop


@pytest.mark.parametrize("orientation", [2, 6])
def test_a_moved_image_keeps_its_finish(picture, orientation):
    crop = cropaudit.keep_faces(finished)(opened(picture, orientation), (150, 150))
    assert (crop.getpixel((0, 0))[3], crop.getpixel((140, 142))) == (0, (255, 0, 0, 255))
    assert _detector().find_all(crop.convert("RGB"))[0].box.height > 45


def test_a_cropper_that_always_takes_one_place_is_moved_too(picture):
    crop = cropaudit.keep_faces(lambda image: image.crop((350, 0, 650, 300)))(picture)
    assert _detector().find_all(crop)[0].box.height > 90


@pytest.mark.parametrize(
    "answer", [None, b"JPEG", "out.jpg", (0, 0, 9999, 9), Image.effect_noise((50, 50), 90)]
)
def test_an_answer_that_cannot_be_placed_comes_back_untouched(picture, answer):
    assert cropaudit.keep_faces(lambda image, size: answer)(picture, (1, 1)) is answer


def test_the_guard_leaves_alone_what_it_need_not_or_cannot_mend(picture):
    good, middle = [0, 0, 300, 300], picture.crop((350, 0, 650, 300))
    assert cropaudit.keep_faces(lambda image: good)(picture) is good
    assert cropaudit.keep_faces(lambda image: middle)(picture.crop((300, 0, 700, 300))) is middle
    once = iter([middle])
    assert cropaudit.keep_faces(lambda image: next(once))(picture) is middle
    with pytest.warns(RuntimeWarning, match="Pillow image"):
        assert cropaudit.keep_faces(lambda path: good)("a.jpg") is good


def test_any_spec_takes_the_guard(cli, picture):
    picture.save("a.png")
    box = json.loads(cli("crop", "a.png", "--cropper", "center+faces", "--size", "9x9").out)["box"]
    assert Box(*box).holds(SUBJECT)


def test_importing_it_loads_no_tables():
    code = "import sys; from cropaudit import face_first; print({'pandas', 'pydantic'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
