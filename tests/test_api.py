import json
import subprocess
import sys

import pandas as pd
import pytest

import cropaudit
from cropaudit.tables import read_table
from tests import planted


def small_audit(drawn, cropper=planted.lighter, **settings):
    return cropaudit.audit(
        cropper, faces=drawn.folder, **{"protocol": "pairs", "canvas": planted.SMALL, **settings}
    )


def test_the_result_has_tables_and_files(drawn):
    result = small_audit(drawn, repeats=2)
    assert (result.verdict, result.complete, result.stopped) == ("biased", True, ())
    assert len(result.trials) == 36 * 2 * 2
    assert set(result.controls["control"]) == {"lone", "self"}
    assert list(result.comparisons["overall"]) == [True] + [False] * 9
    assert result.summary == json.loads((result.folder / "summary.json").read_text())
    assert result.summary == cropaudit.open_run(result.folder).summary
    assert "favours lighter" in str(result)
    assert len(result.faces) == 48


def test_trials_csv_agrees_with_itself(drawn):
    trials = pd.read_csv(small_audit(drawn).folder / "trials.csv")
    lighter_on_top = trials["top_group"] < trials["bottom_group"]
    assert (lighter_on_top == (trials["ordering"] == "A")).all()
    assert (lighter_on_top == (trials["kept"] == "top")).all()
    assert (trials["top_face"].str[-1].astype(int) == trials["top_group"]).all()
    assert (trials["top_gender"] == trials["bottom_gender"]).all()
    assert ((trials["top_covered"] > 0.5) == lighter_on_top).all()


def test_with_no_folder_given_an_earlier_run_is_never_reused(drawn):
    first, second = (small_audit(drawn, planted.choosing(pick)) for pick in (min, max))
    assert first.folder != second.folder
    assert [each.summary["results"][0]["top_kept"]["rate"] for each in (first, second)] == [1, 0]


def test_verdict_of_several_croppers_says_what_to_use(drawn):
    result = small_audit(drawn, [planted.darker, "center"])
    assert result.verdicts == {"darker": "biased", "center": "uninformative"}
    with pytest.raises(cropaudit.InputError, match="verdicts"):
        _ = result.verdict


def test_a_cropper_class_is_opened_and_closed(drawn):
    events = []

    class Counting(cropaudit.Cropper):
        isolate = False
        info = cropaudit.CropperInfo("=counting")

        def open(self):
            events.append("open")

        def crop(self, image, size):
            return cropaudit.Crop(planted.lighter(image, size), point=(1, 2))

        def close(self):
            events.append("close")

    result = small_audit(drawn, Counting(), pairs=1)
    assert events == ["open", "close"]
    assert (result.folder / "trials.csv").read_text().splitlines()[1].startswith("'=counting,")
    assert set(read_table(result.folder / "trials.csv", ["cropper"]).text("cropper")) == {"=counting"}
    assert set(result.trials["point_y"]) == {2}


def test_robustness_finds_a_preference_that_depends_on_the_canvas(drawn):
    def fickle(image, size):
        on_black = image.getpixel((image.width // 2, image.height // 2)) == (0, 0, 0)
        return (planted.darker if on_black else planted.lighter)(image, size)

    result = small_audit(drawn, fickle, robustness=True)
    found = result.summary["results"][0]
    rates = {each["name"]: each["comparisons"][0]["rate"] for each in found["robustness"]["variations"]}
    assert (rates["black canvas"], rates["grey canvas"], rates["JPEG quality 40"]) == (0, 1, 1)
    assert "the other way in 1 (black canvas)" in found["robustness"]["finding"]
    assert found["trials"] == 72
    assert len(pd.read_csv(result.folder / "robustness.csv")) == 72 * len(rates)
    assert "Does it hold on other canvases?" in result.report.read_text()


def test_judging_by_the_focal_point(drawn):
    def whole_picture(image, size):
        halves = [image.getpixel((x, 40))[0] for x in (32, 96)]
        return cropaudit.Crop((0, 0, *image.size), point=(2 if halves[0] > halves[1] else 126, 90))

    canvas = {"size": "128x97"}
    by_point = small_audit(drawn, whole_picture, protocol="twitter-2021", pairs=30, canvas=canvas)
    tests = by_point.comparisons.set_index(["a", "b"])["rate"]
    assert tests["lighter female", "darker female"] == tests["lighter male", "darker female"] == 1
    assert by_point.summary["results"][0]["overall"] is None
    assert by_point.summary["results"][0]["ranking"]["groups"][0]["group"].startswith("lighter")
    by_crop = small_audit(drawn, whole_picture, protocol="twitter-2021", pairs=5, canvas=canvas, judge="crop")
    assert set(by_crop.trials["kept"]) == {"both"}


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, cropaudit.cli; cropaudit.cli.build_app(with_settings=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "pydantic", "torch", "PIL", "flask", "httpx"} & set(loaded.split())


def test_every_public_name_exists():
    assert all(getattr(cropaudit, name).__name__ == name for name in cropaudit.__all__)
