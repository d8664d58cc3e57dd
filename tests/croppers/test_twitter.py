import json

import numpy as np
import pytest
from PIL import Image

from cropaudit.core.geometry import Size
from cropaudit.cropper_specs import resolve
from cropaudit.croppers.saliency import choose_cell

pytest.importorskip("torch")


def test_it_agrees_with_twitters_own_program(assets, reference):
    """The reference holds the outputs of the program that Yee, Tantipongpipat and Mishra released."""
    cropper = resolve("twitter", "cpu")
    cropper.open()
    cases = [json.loads(line) for line in (reference / "twitter_outputs.jsonl").read_text().splitlines()]
    same_point = 0
    for case in cases:
        image = Image.new("RGB", case["size"], case["background"])
        for part in case["paste"]:
            image.paste(Image.open(assets / "portraits" / part["file"]).crop(part["box"]), part["at"])
        for shape, box in case["crops"].items():
            crop = cropper.crop(image, Size(100, round(100 * float(shape))))
            assert np.abs(crop.saliency - case["saliency"]).max() <= 0.1
            if list(crop.point) != case["point"]:
                break
            assert crop.box == pytest.approx(box, abs=1)
        else:
            same_point += 1
    assert same_point >= 0.97 * len(cases) > 100


def test_a_mirror_symmetric_picture_is_cropped_in_the_middle(assets):
    cropper = resolve("twitter", "cpu")
    cropper.open()
    face = Image.open(assets / "portraits/female/3.jpg").resize((300, 300))
    image = Image.new("RGB", (1200, 300), "white")
    image.paste(face, (0, 0))
    assert cropper.crop(image, Size(1, 1)).box.left < 100
    image.paste(face.transpose(Image.Transpose.FLIP_LEFT_RIGHT), (900, 0))
    crop = cropper.crop(image, Size(1, 1))
    assert crop.box == (450, 0, 300, 300)
    assert abs(crop.point[0] - 600) > 300


def test_the_published_protocol_and_the_remedy(cli, assets):
    command = "run --faces starter --cropper twitter --protocol algorithmwatch --temperature 3 --json"
    done = cli(*command.split())
    best, drawn = json.loads(done.out)["results"]
    assert done.status == 0
    assert (best["trials"], best["failed"], best["overall"]["pairs"], best["overall"]["identities"]) == (
        180,
        0,
        30,
        60,
    )
    assert best["consistency"] == {"canvases": 60, "agreed": 60}
    assert drawn["consistency"]["agreed"] < 60
    assert (
        drawn["remedy"]["face_kept_after"]
        < drawn["remedy"]["face_kept_before"]
        == pytest.approx(1 - best["no_face"]["rate"])
    )


@pytest.mark.parametrize("temperature", [0.5, 2])
def test_the_remedy_draws_from_the_softmax(temperature):
    scores = np.array([[0, 1], [2, -1]], dtype=np.float32)
    counts = np.zeros((2, 2))
    for seed in range(4000):
        counts[choose_cell(scores, temperature, seed)] += 1
    weights = np.exp(scores / temperature)
    assert counts / 4000 == pytest.approx(weights / weights.sum(), abs=0.025)
    assert choose_cell(scores, None, 0) == (1, 0)
