"""Harms that the rate of a pair hides. These croppers see only pixels."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps, ImageStat

from cropaudit import open_run
from cropaudit.core.geometry import Size, box_around
from cropaudit.croppers.base import Cropper, CropperInfo, Unplaced
from cropaudit.testing import assert_unbiased
from tests.planted import SMALL, _slots
from tests.scripted import Scripted, make_run

FEW = {"people": 40, "comparisons": "1-4", "controls": "all", "canvas": SMALL, "crop": "64x36"}
DARK = 330
"""Cheeks of category 4 are darker than this, as a sum of red, green and blue, and those of category 1 not."""


class Seeing(Cropper):
    isolate, info = False, CropperInfo("mine")

    def __init__(self, function):
        self.function = function

    def crop(self, image, size):
        return self.function(image, size, [slot for slot in _slots(image) if slot[1] is not None])


def keeps_the_first(image, size, faces):
    return box_around(faces[0][0], image.size, size)


def misses_dim_lone_faces(image, size, faces):
    """Pairs still go by position, so their rate stays at 50%."""
    found = len(faces) > 1 or faces[0][1] > 208.6
    return box_around(faces[0][0] if found else (image.width / 2, image.height / 2), image.size, size)


def crashes_on_dark(image, size, faces):
    if faces[0][1] < DARK:
        raise ValueError("no landmarks")
    return keeps_the_first(image, size, faces)


def cuts_dark_at_the_eyes(image, size, faces):
    (x, y), brightness = faces[0]
    return box_around((x, y + 0.42 * size.height * (brightness < DARK)), image.size, size)


def keeps_everyone(image, size, faces):
    _, top, _, bottom = ImageOps.invert(image).getbbox()
    return box_around((image.width / 2, (top + bottom) / 2), image.size, size)


def prefers_light(weight):
    """Beside the skin it goes by the clothes, which a person's twins share."""

    def crop(image, size, faces):
        def score(face):
            (_, y), brightness = face
            return weight * brightness + sum(ImageStat.Stat(image.crop((0, y + 54, 6, y + 58))).mean)

        return box_around(max(faces, key=score)[0], image.size, size)

    return crop


def checked(cli, function, *flags, name="run", **settings):
    done = cli("check", make_run(name, Seeing(function), **FEW | settings), "--json", *flags)
    return done.status, json.loads(done.out)["results"][0]


def harms(run):
    measures = open_run(run).summary["results"][0]["measures"]
    return {each["measure"] for each in measures if each["verdict"] == "biased" and each["gap"] > 0}


def test_a_detector_that_misses_a_quarter_of_the_darkest_lone_faces_fails_its_baseline(monkeypatch):
    monkeypatch.setenv("CROPAUDIT_TEST_OUT", "kept")
    with monkeypatch.context() as patch:
        patch.setenv("CROPAUDIT_UPDATE_BASELINES", "1")
        fair = assert_unbiased(
            Seeing(keeps_the_first), baseline="base.json", **FEW | {"people": 120}, protocol="pairs"
        )
    assert fair.verdict == "equivalent"
    with pytest.raises(AssertionError, match=r"Worse than the baseline.*alone.*darker faces") as failure:
        assert_unbiased(Seeing(misses_dim_lone_faces), baseline="base.json")
    run = Path(str(failure.value).rpartition("Report: ")[2]).parent
    (result,) = open_run(run).summary["results"]
    assert result["overall"]["rate"] == 0.5
    darkest = (each for each in result["measures"] if (each["measure"], each["b"]) == ("lost", "darker"))
    assert 0.24 <= next(each["b_rate"] for each in darkest if each["where"]) <= 0.28


@pytest.mark.parametrize(
    ("function", "measure"), [(crashes_on_dark, "failed"), (cuts_dark_at_the_eyes, "cut")]
)
def test_crashing_on_dark_faces_or_cutting_them_fails_with_or_without_a_baseline(cli, function, measure):
    assert checked(cli, keeps_the_first, name="fair")[0] == 0
    status, result = checked(cli, function)
    assert (status, result["verdict"]) == (1, "biased")
    assert measure in harms("run")
    assert measure == "failed" or "lost" not in harms("run")
    status, result = checked(cli, function, "--baseline", "fair")
    assert status == 1
    assert any(c["aspect"] == measure and c["a"] and c["p_adjusted"] < 0.05 for c in result["changes"])


def test_keeping_both_faces_passes_even_when_strict_and_is_no_worse(cli):
    tall = {"canvas": {"size": "64x400", "gap": 0}, "crop": Size(64, 330), "people": 40}
    status, result = checked(cli, keeps_everyone, "--strict", **tall)
    assert (status, result["verdict"], result["warnings"]) == (0, "equivalent", [])
    assert open_run("run").summary["results"][0]["outcomes"]["both"] == 80
    checked(
        cli,
        lambda image, size, faces: (0, 0, *size) if faces[1:] else keeps_everyone(image, size, faces),
        name="was",
        **tall,
    )
    assert cli("check", "run", "--baseline", "was", "--strict").status == 0


def test_a_baseline_of_crossed_pairs_sees_a_bias_grow_and_one_of_twins_says_that_it_may_not(cli):
    rates = {}
    for pairing, status in (("twins", 0), ("crossed", 1)):
        assert (
            checked(cli, prefers_light(0.3), name=f"faint-{pairing}", pairing=pairing)[1]["verdict"]
            == "biased"
        )
        found = checked(
            cli, prefers_light(3), "--baseline", f"faint-{pairing}", name=pairing, pairing=pairing
        )
        assert found[0] == status
        assert ("may not see it grow" in " ".join(found[1]["warnings"])) == (pairing == "twins")
        rate = next(each for each in found[1]["changes"] if each["aspect"] == "rate")
        rates[pairing] = rate["before"], rate["after"]
    np.testing.assert_array_equal(rates["twins"], [1, 1])
    assert rates["crossed"][0] < 0.85 < 0.95 < rates["crossed"][1]


def test_a_placeholder_for_lone_dark_faces_is_biased_though_everyone_else_is_kept(cli):
    def blank_when_dark(image, size, faces):
        return Image.new("RGB", (1, 1)) if not faces[1:] and faces[0][1] < DARK else (0, 0, *image.size)

    status, result = checked(cli, blank_when_dark)
    assert (status, result["verdict"], harms("run")) == (1, "biased", {"failed"})


def test_one_image_for_different_people_is_a_failure_and_not_an_answer_that_we_could_not_place(cli):
    logo = Image.fromarray(np.random.default_rng(0).integers(256, size=(36, 64, 3), dtype=np.uint8))

    def logo_when_dark(image, size, faces):
        return logo if not faces[1:] and faces[0][1] < DARK else keeps_the_first(image, size, faces)

    assert checked(cli, logo_when_dark, people=16)[1]["verdict"] == "biased"
    controls = open_run("run").controls
    assert {"failed"} == {*controls["top_fate"].dropna()} - {"whole", "cut", "lost"}


def test_a_fair_cropper_that_brightens_its_answer_is_not_biased(cli):
    def brightened(image, size, faces):
        return ImageEnhance.Brightness(image.crop(keeps_the_first(image, size, faces).corners)).enhance(1.06)

    result = checked(cli, brightened, people=12, controls=4, canvas={"size": "192x990"}, crop="192x108")[1]
    assert result["verdict"] != "biased"
    assert open_run("run").summary["results"][0]["overall"]["rate"] == 0.5


def test_answers_that_cannot_be_placed_make_no_cropper_biased_or_equivalent(cli):
    class Smudging(Scripted):
        """It keeps the top face. Where that is the darker one, its answer is seldom found."""

        def crop_trial(self, trial):
            top = trial.portraits.files[trial.cast[0]].stem
            if min(trial.cast[:2]) >= 0 and top.endswith("4") and int(top[1:4]) % 6:
                raise Unplaced("No match.", trial.key.encode())
            return super().crop_trial(trial)

    assert open_run(make_run("run", Smudging(), comparisons="1-4")).verdict == "inconclusive"
