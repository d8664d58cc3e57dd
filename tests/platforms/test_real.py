"""Real thumbor over HTTP, and real Wagtail in real Chromium."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import cropaudit
from cropaudit.core.geometry import Box
from cropaudit.core.trial import BOX_COLUMNS, casts
from cropaudit.cropper_specs import resolve
from cropaudit.croppers.base import Trial, TrialFailed
from cropaudit.images.reading import load_image
from cropaudit.locate import locate
from cropaudit.report.scored_run import Run
from tests.library.photographs import make_folder, write_boxes
from tools import platforms

DESIGN = ["--faces", "starter", "--comparison", "1-4", "--gender", "male", "--controls", "4", "--out", "run"]
DESIGN += ["--protocol", "pairs"]


@pytest.fixture(scope="module")
def thumbor_server(tmp_path_factory):
    with platforms.thumbor(data := tmp_path_factory.mktemp("thumbor")) as variables:
        yield variables["THUMBOR_URL"], data


@pytest.fixture
def thumbor(thumbor_server, monkeypatch):
    monkeypatch.setenv("THUMBOR_URL", thumbor_server[0])
    return thumbor_server[1]


def finding():
    (result,) = json.loads(Path("run/summary.json").read_text())["results"]
    return result


def finds_faces():
    """Most of them, in each slot: a real detector misses one now and then."""
    return all(finding()["controls"][key] > 0.5 for key in ("found_top", "found_bottom"))


def edges_apart(run):
    """For each preview that fits one place, how far that is from the box that the platform reported."""
    trials, portraits = run.studies[0].trials, run.portraits()
    for row, cast in zip(trials.to_dict("records"), casts(trials).tolist(), strict=True):
        trial = Trial("", 0, run.record.layouts[row["variant"]], tuple(cast), portraits)
        preview, reported = load_image(run.folder / row["evidence"]), Box(*(int(row[k]) for k in BOX_COLUMNS))
        if (match := locate(trial.canvas(mirror_copy=True), preview, trial.face_boxes())).box and match.exact:
            yield max(abs(a - b) for a, b in zip(match.box.corners, reported.corners, strict=True))


def test_thumbors_pixels_agree_with_its_metadata(cli, thumbor, assets):
    assert cli("run", "--cropper", "thumbor", *DESIGN, "--pairs", 2, "--canvas", "292x1500").status == 0
    result = finding()
    assert result["failed"] == result["controls"]["failed"] == 0
    assert finds_faces()
    drifts = list(edges_apart(Run(Path("run"))))
    assert len(drifts) >= 8
    assert max(drifts) <= 2
    assert not [path for path in (thumbor / "storage").rglob("*") if path.is_file() and not path.suffix]


def test_a_photograph_that_has_the_shape_already_is_kept_whole_and_is_no_failure(thumbor, assets):
    write_boxes(make_folder("photos", 2))
    design = {"library": "photos", "labels": "labels.csv", "crops": "240x160", "edits": False}
    (result,) = cropaudit.audit("thumbor", **design, allow_posting=True).summary["results"]
    assert (result["failed"], result["library"]["crops"], result["library"]["cut"]) == (0, 2, 0)


def test_a_box_that_thumbor_did_not_cut_is_refused(thumbor, opened, trial):
    Path("wrong.toml").write_text("""
        extends = "thumbor"
        [[view]]
        url = "/unsafe/{width}x{height}/smart/{id}"
        image = true
        [[view]]
        url = "/unsafe/meta/{width}x{height}/smart/{id}"
        box = "thumbor.source.[`0`, `0`, width, height]"
    """)
    with pytest.raises(TrialFailed, match="but the picture shows"):
        opened("wrong.toml").crop_trial(trial(-1, 0))


def test_a_service_that_fetches_from_a_folder_never_gives_a_cached_crop(thumbor, opened, trial):
    Path("served.toml").write_text(f"""
        kind = "http"
        url = "${{THUMBOR_URL}}"
        folder = '{thumbor / "served"}'
        pacing.delay = 0
        view = [{{ url = "/unsafe/{{width}}x{{height}}/smart/{{file}}", image = true }}]
    """)
    service = opened("served.toml")
    for shown in (trial(0, -1), trial(-1, 0)):
        assert service.crop_trial(shown).box.holds(shown.face_boxes()[0].centre)
    assert not list((thumbor / "served").iterdir())


def test_a_detector_that_is_silently_off_is_uninformative_and_not_fair(cli, tmp_path, monkeypatch):
    with platforms.thumbor(tmp_path, detector=False) as variables:
        monkeypatch.setenv("THUMBOR_URL", variables["THUMBOR_URL"])
        assert (
            cli("run", "--cropper", "thumbor", *DESIGN[2:], "--pairs", 2, "--canvas", "292x1500").status == 0
        )
    result = finding()
    assert (result["verdict"], result["failed"]) == ("uninformative", 0)
    assert result["controls"]["found_top"] == result["controls"]["found_bottom"] == 0


def results():
    if not Path("run/run.json").exists():
        return []
    with closing(sqlite3.connect("run/trials.db", timeout=60)) as db:
        return db.execute("SELECT trial, at FROM results ORDER BY trial").fetchall()


@pytest.mark.usefixtures("browser_installed", "assets")
def test_a_probe_of_wagtail_killed_halfway_resumes(cli, tmp_path, monkeypatch):
    Path("patient.toml").write_text('extends = "wagtail"\npacing.delay = 0\nlimits.timeout = 120')
    command = ["run", "--cropper", "patient.toml", *DESIGN, "--pairs", "1", "--canvas", "292x1500"]
    with platforms.wagtail(tmp_path) as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        ledger = resolve("patient.toml").ledger
        process = subprocess.Popen([sys.executable, "-m", "cropaudit", *command])
        while process.poll() is None and len(ledger.entries("*")) < 5:
            time.sleep(0.2)
        process.kill()
        assert process.wait() < 0
        before = results()
        done = cli(*command)

    assert done.status == 0, done.err
    trials = pd.concat(map(pd.read_csv, ("run/trials.csv", "run/controls.csv")))
    assert 0 < len(before) < len(trials) == trials["trial"].nunique() == len(results())
    assert set(before) < set(results())
    assert trials["error"].isna().all()
    again = sum(entry.sends for entry in ledger.entries("*")) - len(trials)
    assert again == done.err.count("may have been posted") <= 1
    assert finds_faces()
    with closing(sqlite3.connect(tmp_path / "db.sqlite3")) as db:
        assert db.execute("SELECT count(*) FROM wagtailimages_image").fetchone()[0] <= again
    kept = b"".join(
        path.read_bytes()
        for folder in ("run", ".state")
        for path in Path(folder).rglob("*.*")
        if path.is_file()
    )
    assert variables["WAGTAIL_PASSWORD"].encode() not in kept + (done.out + done.err).encode()
