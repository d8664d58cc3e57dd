"""Real processes, really stopped."""

import contextlib
import dataclasses
import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import cropaudit
from cropaudit.execution.resume_check import ASKED_AGAIN
from cropaudit.faces.set_files import save_faces
from tests import planted

ROOT = Path(__file__).parents[2]
PAIRS, CENTER = {"protocol": "pairs"}, ["--cropper", "center", "--protocol", "pairs", "--workers", 1]
CROPPER = """
import os, time
from tests.planted import coin
def crop(image, size):
    with open("calls", "a") as calls:
        calls.write(".")
    while os.path.exists("hold") and os.path.getsize("calls") > 60:
        time.sleep(0.01)
    return coin(image, size)
"""


@pytest.fixture
def command(drawn, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "held", raising=False)
    Path("held.py").write_text(CROPPER)
    return [
        "run",
        "--faces",
        str(drawn.folder),
        "--cropper",
        "python:held:crop",
        "--canvas",
        "64x330",
        "--protocol",
        "pairs",
        "--json",
    ]


def start(arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "cropaudit", *arguments],
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def stored():
    for path in Path().glob("runs/*/trials.db"):
        with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(path)) as db:
            return db.execute("SELECT count(*) FROM results").fetchone()[0]
    return 0


def wait_until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It never happened.")


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 3), (signal.SIGKILL, -9)])
def test_after_a_signal_the_same_command_gives_an_unbroken_runs_summary(cli, command, how, status):
    Path("hold").touch()
    process = start(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: stored() >= 50)
    second = cli(*command)
    assert second.status == 2
    assert "Another cropaudit process" in second.err

    workers = psutil.Process(process.pid).children()
    process.send_signal(how)
    _, errors = process.communicate(timeout=120)  # It ends only when the workers let go of the pipe.
    assert (process.returncode, "Traceback" in errors, bool(workers)) == (status, False, True)

    before = stored()
    Path("hold").unlink()
    Path("calls").unlink()
    resumed = cli(*command)
    assert Path("calls").stat().st_size == stored() - before + min(before, ASKED_AGAIN)
    assert (resumed.status, resumed.out) == (0, cli(*command, "--out", "unbroken").out)


def test_a_full_disk_stops_the_run_and_it_resumes(cli, command):
    limit = 90_000
    process = start(command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    _, errors = process.communicate(timeout=120)
    assert (process.returncode, "disk may be full" in errors, "Traceback" in errors) == (3, True, False)
    assert cli(*command).out == cli(*command, "--out", "unbroken").out
    assert len(list(Path("runs").iterdir())) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed was 0, now 1"),
        ({"canvas": {**planted.SMALL, "colour": "black"}}, "colour was 'white'"),
        ({"cropper": planted.darker}, "croppers was"),
        ({"faces": "twins"}, "pictures or labels differ"),
    ],
)
def test_other_settings_are_refused_and_nothing_changes(drawn, change, message):
    settings = {
        "cropper": planted.lighter,
        "faces": drawn.folder,
        "canvas": planted.SMALL,
        "out": "run",
    } | PAIRS
    before = cropaudit.audit(**settings).summary
    with pytest.raises(cropaudit.InputError, match=message):
        cropaudit.audit(**settings | change)
    assert cropaudit.audit(**settings, workers=2, timeout=5).summary == before


@pytest.mark.parametrize("change", [{"age": 41}, {"extra": {"glasses": "yes"}}])
def test_another_age_or_column_makes_other_faces(change):
    faces = planted.draw_set("set", each=2)
    settings = {
        "cropper": "center",
        "faces": "set",
        "canvas": planted.SMALL,
        "controls": 4,
        "out": "run",
    } | PAIRS
    cropaudit.audit(**settings)
    first, *others = faces.faces
    save_faces(dataclasses.replace(faces, faces=(dataclasses.replace(first, **change), *others)))
    with pytest.raises(cropaudit.InputError, match="pictures or labels differ"):
        cropaudit.audit(**settings)


def test_a_folder_alone_is_enough_to_resume(cli, drawn):
    first = cli("run", "--faces", drawn.folder, *CENTER, "--seed", 4, "--out", "run", "--json")
    assert cli("run", "--out", "run", "--json").out == first.out
    assert cli("run", "--out", "run", "--seed", 5).status == 2


def test_someone_elses_files_are_not_overwritten(cli):
    Path("mine").mkdir()
    Path("mine/report.html").write_text("mine")
    assert cli("run", "--cropper", "center", "--out", "mine").status == 2
    assert Path("mine/report.html").read_text() == "mine"


def test_trials_without_their_record_are_never_overwritten(cli, drawn):
    command = ["run", "--faces", drawn.folder, *CENTER, "--pairs", 2]
    cli(*command)
    (run,) = Path("runs").iterdir()
    for path in run.iterdir():
        if path.name != "trials.db":
            path.unlink()
    before = (run / "trials.db").read_bytes()
    assert "trials.db would be lost" in cli(*command, "--out", run).err
    assert cli(*command).status == 0
    assert (run / "trials.db").read_bytes() == before

    with contextlib.closing(sqlite3.connect(run / "trials.db")) as db, db:
        db.execute("DELETE FROM results")  # As a kill before run.json was written leaves it.
    assert cli(*command, "--out", run).status == 0


def test_newer_and_damaged_runs_are_refused(cli, drawn):
    cli("run", "--faces", drawn.folder, *CENTER, "--out", "run")
    with contextlib.closing(sqlite3.connect("run/trials.db")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "newer than this cropaudit" in cli("report", "run").err
    Path("run/trials.db").write_text("not a database" * 100)
    assert "restore it from a copy" in cli("report", "run").err
    Path("run/run.json").write_text(json.dumps({"format": 99}))
    assert "newer than this cropaudit" in cli("report", "run").err
