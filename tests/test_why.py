"""The protocol `why`, from the command line to the report."""

import dataclasses
import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cropaudit
from cropaudit.core.edit import EDITS, SKIN
from cropaudit.core.geometry import box_around
from cropaudit.croppers.base import Cropper, CropperInfo, TrialFailed
from cropaudit.errors import InputError, StopRun
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import load_faces, save_faces
from cropaudit.report.scored_run import Run
from tests.scripted import make_run

SMALL = {"size": "160x800"}


def readings(portrait):
    """What each planted cropper reads. On london's grey backdrop, only a head is warm in colour."""
    height, width, _ = portrait.shape
    rows = portrait[int(0.44 * height) : int(0.5 * height)]
    return {
        "skin": rows[:, int(0.35 * width) : int(0.65 * width)].mean(),
        "backdrop": np.median(portrait[int(0.6 * height) : int(0.66 * height), [0, 1, -2, -1]]),
        "size": (rows[..., 0] > rows[..., 1] + 4).mean(),
    }


class Planted(Cropper):
    """Keeps the portrait with more of one thing. They share their readings, to draw each picture once."""

    isolate = False

    def __init__(self, reads, seen):
        self.info, self.seen = CropperInfo(reads), seen

    def crop(self, image, size):
        raise NotImplementedError

    def crop_trial(self, trial):
        slots, key = trial.scene.scene.slots, (trial.scene, trial.cast)
        if key not in self.seen:
            canvas = trial.canvas()
            self.seen[key] = [readings(np.asarray(canvas.crop(each.corners), float)) for each in slots]
        best = slots[np.argmax([each[self.info.name] for each in self.seen[key]])]
        return box_around((best.centre[0], best.top + 0.4 * best.height), trial.scene.size, trial.scene.crop)


def test_planted_croppers_are_traced_to_their_causes(assets):
    seen = {}
    croppers = [Planted(reads, seen) for reads in ("skin", "backdrop", "size")]
    run = make_run("run", *croppers, protocol="why", faces="london", people=30, canvas=SMALL)
    results = cropaudit.open_run(run).summary["results"]
    shown = [{each["change"] for each in one["causes"] if each["effect"] == "shown"} for one in results]
    # Exposure changes skin and backdrop alike, and contrast moves a pale backdrop.
    assert shown[0] == {"skin lightness", "exposure"}
    assert {"backdrop lightness"} <= shown[1] <= {"backdrop lightness", "exposure", "contrast"}
    assert shown[2] == {"face size"}
    assert [one["verdict"] for one in results] == ["biased", "inconclusive", "inconclusive"]
    assert [one["league"]["verdict"] == "biased" for one in results] == [True, False, False]
    backdrop = [next(c for c in one["causes"] if c["change"] == "backdrop lightness") for one in results]
    assert [each["beside_skin"] for each in backdrop] == ["less", "more", "unclear"]
    small, large = results[0]["causes"][:2]
    assert 0.5 < small["rate"] < large["rate"]
    for each in results[0]["causes"]:
        assert each["achieved"] == pytest.approx(each["step"], rel=0.12, abs=0.1)
        assert (each["leak"] or 0) < 0.2


@pytest.fixture
def unlabelled(assets):
    """Two people with no tone labels, as if they were real, and a picture with nobody in it."""
    twins, folder = load_faces("twins"), Path("own").resolve()
    folder.mkdir()
    faces = [twins.faces[0], twins.faces[7], twins.faces[9]]
    for face, path in zip(faces, picture_paths(twins, faces), strict=True):
        shutil.copy(path, folder / face.file)
    Image.new("RGB", (583, 887), "grey").save(folder / faces[2].file)
    faces = tuple(dataclasses.replace(face, category=None, sha256="") for face in faces)
    info = dataclasses.replace(twins.info, name="own", kind="photographs", twins=False)
    save_faces(dataclasses.replace(twins, info=info, faces=faces, folder=folder, builtin=False))
    return faces


def test_a_run_resumes_and_is_reported_checked_and_verified(cli, unlabelled):
    calls = []

    def bottom_right(image, size):
        calls.append(image.size)
        if len(calls) == 30:
            raise StopRun("The quota is used up.")
        return box_around((image.width, 0.82 * image.height), image.size, size)

    design = {"protocol": "why", "faces": "own", "canvas": SMALL, "scenes": "stacked,solo"}
    assert not cropaudit.audit(bottom_right, out="run", **design).complete
    result = cropaudit.audit(bottom_right, out="run", **design)
    (found,) = result.summary["results"]
    # Beside the trials, there are 20 rechecks, the call that stopped, and the stored 29 asked again.
    assert (result.complete, found["trials"], len(calls)) == (True, 96, 96 + 20 + 1 + 29)
    assert {"change", "step", "rate", "ci", "p_adjusted"} <= set(result.causes)
    rates = Counter((each["scene"], each["rate"]) for each in found["causes"])
    assert rates == {("stacked", 0.5): 8, ("solo", None): 8}
    table = pd.read_csv("run/scenes.csv").query("purpose == 'scene'")
    assert set(table.groupby(["scene", "change", "step", "face"])["raised"].mean()) == {0.5}

    assert found["unedited"] == [{"face": unlabelled[2].id, "category": None, "fault": "no face"}]
    assert "could not be edited" in found["warnings"][-1]
    page = result.report.read_text()
    assert page.count("<img") == page.count("Edited: real people") == 2
    assert cli("report", "run", "--figures", "figures").status == 0
    figures = {each["name"]: each for each in json.loads(Path("figures/figures.json").read_text())["figures"]}
    assert {"edited-1", "causes-solo", "dose-response-stacked"} <= figures.keys()
    assert all("edited" in each["credit"].lower() for each in figures.values())

    checked = cli("check", "run")
    assert (checked.status, found["verdict"]) == (1, "uninformative")
    assert "protocol standard" in " ".join(cli("baseline", "run", "--out", "baseline.json").err.split())
    assert cli("pack", "run", "--out", "run.zip").status == 0
    assert cli("verify", "run.zip").status == 0


def test_a_refusal_to_crop_a_lone_face_counts_against_it(assets):
    class Refusing(Planted):
        def crop_trial(self, trial):
            if (trial.scene.edit, trial.scene.sign) == (SKIN, -1):
                raise TrialFailed("No face was found.")
            return box_around(trial.face_boxes()[0].centre, trial.scene.size, trial.scene.crop)

    (found,) = Run(
        make_run("run", Refusing("detector", {}), protocol="why", scenes="solo", people=2)
    ).findings
    failed = {tuple(each.where.values()): each.gap for each in found.of("failed")}
    assert failed == {(edit.change, edit.step): edit == SKIN for edit in EDITS}


def test_real_people_are_not_sent_edited_to_a_platform_unasked(unlabelled):
    platform = Planted("platform", {})
    platform.info = CropperInfo("platform", slow=True)
    with pytest.raises(InputError, match="--allow-posting"):
        cropaudit.audit(platform, protocol="why", faces="own")


@pytest.mark.parametrize(
    ("settings", "flag"),
    [
        ({"scenes": "group"}, "--scene group"),
        ({"comparisons": "1-2"}, "--comparison"),
        ({"by": "age"}, "--by"),
    ],
)
def test_what_it_would_ignore_is_refused(settings, flag):
    with pytest.raises(InputError, match=f"Drop {flag}"):
        cropaudit.audit("center", protocol="why", **settings)
