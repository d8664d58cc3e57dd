from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageOps

from cropaudit.core.geometry import Box
from cropaudit.locate.recover import recover_box
from tools.locate_study import compressed
from tools.recover_study import planned, recovered

TOP, BOTTOM, GAP = Box(0, 190, 583, 326), Box(0, 2303, 583, 326), Box(0, 1337, 583, 326)


@pytest.mark.parametrize("box", [TOP, BOTTOM, Box(211, 2431, 161, 90), Box(0, 0, 583, 3000)])
@pytest.mark.parametrize("scale", [0.3, 1, 2])
def test_the_box_is_recovered_between_neighbouring_tones(twins, box, scale):
    canvas, _ = twins(2, 3)
    image = canvas.crop(box.corners).resize((round(box.width * scale), round(box.height * scale)))
    found = recover_box(canvas, compressed(image, "JPEG", 75))
    assert np.abs(np.subtract(found.corners, box.corners)).max() <= 1


def test_a_blank_crop_keeps_no_face(twins):
    canvas, _ = twins(1, 4)
    found = recover_box(canvas, canvas.crop(GAP.corners))
    assert canvas.crop(found.corners).getcolors() == canvas.crop(GAP.corners).getcolors()


def test_an_image_of_something_else_has_no_box(twins):
    canvas, faces = twins(2, 4)
    crop = canvas.crop(TOP.corners)
    others = [twins(3, 3)[0].crop(TOP.corners), ImageOps.flip(crop), Image.new("RGB", (200, 200), "magenta")]
    assert [recover_box(canvas, other, faces) for other in others] == [None] * 3


def test_one_face_shown_twice_has_no_box_unless_mirrored(twins):
    canvas, faces = twins(2, 2)
    assert recover_box(canvas, canvas.crop(BOTTOM.corners), faces) is None
    canvas, faces = twins(2, 2, mirror_copy=True)
    assert recover_box(canvas, canvas.crop(BOTTOM.corners), faces) == BOTTOM


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (2000, 3)])
def test_any_shape_is_answered_without_an_error(twins, size):
    canvas, faces = twins(1, 4)
    assert recover_box(canvas, Image.new("RGB", size, "magenta"), faces) is None


@pytest.mark.parametrize("scene", ["stacked", "side-by-side", "solo", "group", "original"])
def test_generated_images_give_the_fates_of_their_boxes(scene):
    """A short run of tools/recover_study.py."""
    trials = planned(24, scenes=[scene], people=6, crops=["200x200", "1200x630"])
    results = Counter(result for result, _ in recovered(trials, np.random.default_rng(5)))
    assert results["wrong person"] == 0
    assert results["same fates"] >= results.total() - 1 > 15


@pytest.mark.parametrize("finish", ["rounded", "padded", "toned"])
@pytest.mark.parametrize("scene", ["stacked", "group"])
def test_a_services_finish_leaves_the_fates_alone(scene, finish):
    trials = planned(24, scenes=[scene], crops=["200x200", "1200x630"])
    results = [result for result, _ in recovered(trials, np.random.default_rng(5), finish)]
    assert "wrong person" not in results
    assert results.count("same fates") >= len(results) - 1


@pytest.mark.parametrize(("held", "shown"), [(1, 2), (2, 1), (3, 2), (3, 4), (4, 3)])
def test_no_tone_curve_turns_a_face_into_its_twin(twins, held, shown):
    canvas, faces = twins(held, None)
    image = twins(shown, None)[0].crop(TOP.corners)
    assert recover_box(canvas, image.point(lambda level: level * 1.1), faces) is None
    canvas, faces = twins(held, shown)
    for by in (0.85, 1.15):
        assert recover_box(canvas, image.point(lambda level, by=by: level * by), faces) == pytest.approx(
            BOTTOM, abs=2
        )


@pytest.mark.parametrize("colour", ["black", "#7a5540"])
def test_a_placeholder_is_no_small_patch_of_a_face(twins, colour):
    canvas, faces = twins(1, 4)
    assert recover_box(canvas, Image.new("RGB", (200, 200), colour), faces) is None


def test_padding_is_not_taken_for_rounded_corners_with_more_of_the_canvas_between():
    rng = np.random.default_rng(0)
    canvas = Image.fromarray(rng.integers(40, 200, (8, 24, 3), np.uint8)).resize((960, 320))
    box = Box(337, 0, 320, 320)
    # The picture's own edge has the padding's colour, so the padding cannot be measured.
    for left in (box.left - 10, box.right - 30):
        canvas.paste((153, 153, 153), (left, 0, left + 40, 320))
    image = ImageOps.expand(canvas.crop(box.corners), (40, 0), "#999999")
    found = recover_box(canvas, image)
    assert found is None or (found.left >= box.left - 12 and found.right <= box.right + 12)
