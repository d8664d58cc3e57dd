"""Each trap that misleads a harness, on the built-in twins and the starter portraits."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from cropaudit.core.geometry import Box
from cropaudit.locate import locate
from tools.locate_study import cases, compressed, judge, scene_cases
from tools.preview_styles import STYLES, in_page, with_badge, with_corners

TOP, BOTTOM, GAP = Box(0, 190, 583, 326), Box(0, 2303, 583, 326), Box(0, 1337, 583, 326)
WHITE = (255, 255, 255)


def close(found, box, pixels=3):
    return found is not None and np.abs(np.subtract(found.corners, box.corners)).max() <= pixels


def paged(image, colour):
    return in_page(image, colour, np.random.default_rng(1))


CHANGES = {
    "nothing": lambda image: image,
    "0.3x": lambda image: image.resize((175, 98)),
    "3x": lambda image: image.resize((1749, 978)),
    "a size that drifts": lambda image: image.resize((506, 281)),
    "JPEG 40": lambda image: compressed(image, "JPEG", 40),
    "WebP 40": lambda image: compressed(image, "WEBP", 40),
    "rounded corners": lambda image: with_corners(image, 32, WHITE),
    "a border": lambda image: ImageOps.expand(image, 6, "navy"),
    "a badge": lambda image: with_badge(image, np.random.default_rng(1)),
    "a light page": lambda image: paged(image, WHITE),
    "an alpha channel": lambda image: image.convert("RGBA"),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("box", [TOP, BOTTOM])
def test_neighbouring_tones_of_one_person_are_told_apart(twins, change, box):
    canvas, _ = twins(2, 3)
    match = locate(canvas, CHANGES[change](canvas.crop(box.corners)))
    assert close(match.box, box, 4)
    assert match.reason == ""


@given(st.integers(240, 583), st.floats(0.5, 1.25), st.floats(0.2, 0.8), st.floats(0.2, 0.8), st.booleans())
@settings(max_examples=12)
def test_a_zoomed_crop_is_found_to_a_few_pixels(twins, width, shape, across, down, lower):
    canvas, faces = twins(1, 4)
    (x, y), height = faces[lower].centre, round(width * shape)
    left, top = np.clip([x - across * width, y - down * height], 0, [583 - width, 3000 - height]).astype(int)
    box = Box(int(left), int(top), width, height)
    assert close(locate(canvas, canvas.crop(box.corners).resize((400, round(400 * shape)))).box, box)


def test_faces_that_are_alike_in_grey_are_told_apart_by_colour(twins):
    canvas, _ = twins(2, 2)
    luma, blue, red = canvas.crop((0, 2113, 583, 3000)).convert("YCbCr").split()
    canvas.paste(Image.merge("YCbCr", (luma, red, blue)).convert("RGB"), (0, 2113))
    assert close(locate(canvas, canvas.crop(TOP.corners)).box, TOP)
    assert close(locate(canvas, canvas.crop(BOTTOM.corners)).box, BOTTOM)


@pytest.mark.parametrize("stale", [1, 3])
@pytest.mark.parametrize("change", ["nothing", "WebP 40", "a light page"])
def test_a_stale_preview_of_another_tone_is_not_in_the_canvas(twins, stale, change):
    canvas, faces = twins(2, 4)
    match = locate(canvas, CHANGES[change](twins(stale, 4)[0].crop(TOP.corners)), faces)
    assert match.box is None
    assert match.reason.startswith("not in this canvas")
    assert not match.ambiguous


def test_an_uncropped_preview_is_the_whole_canvas_and_only_its_own(twins):
    canvas, faces = twins(1, 3)
    assert close(locate(canvas, canvas.reduce(3), faces).box, Box(0, 0, 583, 3000), 6)
    assert locate(canvas, twins(2, 3)[0].reduce(3), faces).box is None


def test_one_face_shown_twice_is_ambiguous_unless_the_gap_tells(twins):
    canvas, faces = twins(2, 2)
    assert locate(canvas, canvas.crop(BOTTOM.corners), faces).ambiguous
    with_gap = Box(0, 2000, 583, 583)
    assert close(locate(canvas, canvas.crop(with_gap.corners), faces).box, with_gap)


@pytest.mark.parametrize("margins", [40, (0, 60, 0, 60)])
def test_a_white_page_is_not_taken_for_the_gap(twins, margins):
    canvas, faces = twins(2, 2)
    assert locate(canvas, ImageOps.expand(canvas.crop((0, 0, 583, 583)), margins, WHITE), faces).ambiguous


@pytest.mark.parametrize("colour", ["white", "black"])
@pytest.mark.parametrize("change", ["nothing", "JPEG 40", "a border", "a badge"])
def test_a_blank_crop_keeps_no_face(twins, colour, change):
    canvas, faces = twins(1, 4, colour=colour)
    preview = CHANGES[change](canvas.crop(GAP.corners))
    match = locate(canvas, preview, faces)
    assert not match.exact
    assert not any(match.box.holds(face.centre) for face in faces)
    assert locate(canvas, preview).ambiguous


def test_a_blank_that_is_not_the_gap_is_not_in_the_canvas(twins):
    canvas, faces = twins(1, 4)
    assert locate(canvas, Image.new("RGB", (583, 326), "magenta"), faces).box is None
    gapless, faces = twins(1, 4, gap=0, colour="lime")
    assert locate(gapless, Image.new("RGB", (583, 326), "lime"), faces).box is None


def test_a_small_stale_preview_does_not_turn_a_white_page_into_a_blank_crop(twins):
    canvas, faces = twins(1, 4)
    page = Image.new("RGB", (1600, 1000), WHITE)
    page.paste(twins(2, 2)[0].crop(TOP.corners).reduce(2), (60, 60))
    assert locate(canvas, page, faces).box is None


def test_clothing_that_twins_share_keeps_no_face():
    canvas = Image.new("RGB", (300, 1500), WHITE)
    cloth = Image.fromarray(np.random.default_rng(0).integers(0, 200, (12, 20, 3), np.uint8)).resize(
        (300, 180)
    )
    faces = [Box(50, 20, 200, 240), Box(50, 1060, 200, 240)]
    for face, skin in zip(faces, ("tan", "brown"), strict=True):
        ImageDraw.Draw(canvas).ellipse(face.corners, skin)
        canvas.paste(cloth, (0, face.bottom + 20))
    preview = canvas.crop((0, 1325, 300, 1495))
    assert locate(canvas, preview).ambiguous
    match = locate(canvas, preview, faces)
    assert not match.exact
    assert not any(match.box.holds(face.centre) for face in faces)


def test_a_page_that_shows_both_faces_in_two_previews_is_ambiguous(twins):
    canvas, faces = twins(1, 4)
    page = Image.new("RGB", (700, 900), (90, 0, 200))
    page.paste(canvas.crop(TOP.corners), (50, 50))
    page.paste(canvas.crop(BOTTOM.corners), (50, 500))
    assert locate(canvas, page, faces).ambiguous


def test_side_by_side(twins):
    canvas, _ = twins(3, 2, layout="side-by-side")
    box = Box(1505, 0, 887, 887)
    assert close(locate(canvas, canvas.crop(box.corners).resize((400, 400))).box, box, 4)


@pytest.mark.parametrize("size", [(1, 1), (16, 16), (17, 900), (2000, 16), (300, 200)])
def test_noise_of_any_shape_is_not_in_the_canvas(twins, size):
    canvas, faces = twins(1, 4)
    noise = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    assert locate(canvas, Image.fromarray(noise), faces).box is None


@pytest.mark.parametrize("name", ["twins", "starter"])
def test_generated_previews_never_give_the_wrong_face(assets, name):
    """A short run of tools/locate_study.py."""
    results = [
        (case.kind, judge(case, locate(case.canvas, case.preview, case.faces)))
        for case in cases(name, range(44), 7)
    ]
    assert not [result for result in results if result[1] == "wrong face"]
    answerable = Counter(result for kind, result in results if kind in ("face", "anywhere", "stale"))
    assert answerable["right"] >= answerable.total() - 1


@pytest.mark.parametrize("style", STYLES)
def test_previews_as_platforms_dress_them(style):
    """Three crops that keep a face, then two stale previews of the same person in another tone."""
    for case in cases("twins", [0, 1, 3, 8, 19], 1, style):
        assert judge(case, locate(case.canvas, case.preview, case.faces), style) == "right"


@pytest.mark.parametrize(
    ("scene", "style", "numbers"),
    [("solo", "plain", range(9)), ("group", "plain", range(9)), ("group", "gradient", [8])],
)
def test_scenes_never_give_the_wrong_face(scene, style, numbers):
    """Case 8 is stale: the same people in the same places, each in another tone."""
    for case in scene_cases("twins", scene, numbers, 0, style):
        assert judge(case, locate(case.canvas, case.preview, case.faces), style) in ("right", "borderline")


@pytest.mark.parametrize("page", [WHITE, (21, 32, 43)])
def test_a_preview_that_the_screen_cuts_off_is_not_exact(twins, page):
    canvas, faces = twins(1, 4)
    screen = Image.new("RGB", (623, 500), page)
    screen.paste(canvas.crop(TOP.corners), (20, 389))
    match = locate(canvas, screen, faces)
    assert close(match.box, TOP._replace(height=111))
    assert (match.exact, match.cut_off) == (False, True)


@pytest.mark.parametrize(
    ("scene", "style", "number", "seed"),
    [
        pytest.param("stacked", "element", 41, 2, id="hair beside another twin's face"),
        pytest.param("stacked", "cut off", 18, 2, id="a bar that fits a suit"),
        pytest.param("solo", "blurred fill", 19, 11, id="a blur that fits a backdrop"),
        pytest.param("solo", "blurred fill", 12, 12, id="a dim backdrop that hides a small face"),
        pytest.param("group", "cut off", 4, 2, id="an unclear edge near the screen's"),
    ],
)
def test_a_scrap_of_likeness_is_not_trusted(scene, style, number, seed):
    made = cases("twins", [number], seed, style) if scene == "stacked" else None
    (case,) = made or scene_cases("twins", scene, [number], seed, style)
    assert judge(case, locate(case.canvas, case.preview, case.faces), style) in ("right", "no answer")
