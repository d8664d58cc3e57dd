"""What other commands make of a run on a library, where darker people happen to stand at the edge."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cropaudit
from cropaudit.core.geometry import box_around
from cropaudit.runs.stored_run import StoredRun
from tests.library.photographs import save

PHOTOS = 10


@pytest.fixture
def audit(assets):
    rows, rng = [], np.random.default_rng(0)
    for number in range(PHOTOS):
        picture = Image.fromarray(rng.integers(256, size=(5, 15, 3), dtype=np.uint8)).resize((240, 80))
        save(picture, f"photos/{number}.png")
        rows += [(f"{number}.png", left, 20, 40, 40, tone) for left, tone in ((100, 1), (5, 4))]
    pd.DataFrame(rows, columns=["file", "left", "top", "width", "height", "category"]).to_csv(
        "the-smiths.csv", index=False
    )
    usual = {"library": "photos", "labels": "the-smiths.csv", "columns": "box_of=face", "crops": "50x50"}
    return lambda cropper, **given: cropaudit.audit(cropper, **usual | given, edits=False, workers=1)


def test_analyze_does_not_accuse_a_centre_crop_and_an_archive_does_not_name_the_table(audit, cli):
    result = audit("center")
    done = cli("analyze", result.folder / "scenes.csv")
    assert (result.verdict != "biased", done.status, "cropaudit report RUN" in done.err) == (True, 2, True)
    assert cli("pack", result.folder, "--out", "run.zip").status == 0
    with zipfile.ZipFile("run.zip") as archive:
        assert b"smiths" not in b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize(("budget", "crops", "rechecks"), [(5, "50x50", 0), (50, "1x1,2x2,3x3,4x4,5x5", 2)])
def test_a_gate_under_a_budget_fails_on_one_more_subject_lost(audit, cli, budget, crops, rechecks):
    spoilt = set()

    def slips(image, size):
        return box_around((240 if image.tobytes() in spoilt else 120, 40), image.size, size)

    before = audit(slips, budget=budget, crops=crops)
    assert (StoredRun(before.folder).studies[0].trials["repeat"] == 1).sum() == rechecks
    spoilt.add(Image.open(Path("photos", file := before.faces["file"][0])).tobytes())
    done = cli("check", audit(slips, budget=budget, crops=crops).folder, "--baseline", before.folder)
    assert (done.status, f"from 1 photograph: {file}" in done.out) == (1, True)


def test_a_guard_is_judged_on_the_crops_that_the_finding_counts(audit):
    own, guarded = audit(["center", "center+faces"]).summary["results"]
    assert guarded["remedy"]["crops"] == own["library"]["crops"] == PHOTOS
    assert guarded["remedy"]["lost_before"] == own["library"]["lost"]


def test_an_archive_holds_a_large_photograph_as_it_was_shown(audit, cli):
    save(Image.new("RGB", (4400, 1000), "grey"), "large/a.jpg", comment="At home")
    Path("large.csv").write_text("file,left,top,width,height\na.jpg,100,100,400,400\n")
    run = audit("center", library="large", labels="large.csv").folder
    assert cli("pack", run, "--photos", "--out", "run.zip").status == cli("verify", "run.zip").status == 0
    with zipfile.ZipFile("run.zip") as archive, Image.open(archive.open("faces/1.png")) as copy:
        assert (copy.size, copy.info) == ((4296, 976), {})
        assert b"data:image/jpeg" in archive.read("report.html")
