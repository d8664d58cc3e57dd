"""Every command that reads, on folders that really cannot be written."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from cropaudit import open_run
from tests.scripted import Scripted, make_run

ROOT = Path(__file__).parents[1]
# Root writes anywhere through two capabilities, which a program that it starts can be denied.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-fowner"] if os.geteuid() == 0 else []
SCRIPT = """
import contextlib, io, json, sys, cropaudit
from cropaudit.cli import main

with contextlib.suppress(PermissionError):
    open("kept/new", "w")
    sys.exit("The folder can be written.")
done = {"open_run": len(cropaudit.open_run("kept/runs/killed").trials)}
for command in sys.argv[1:]:
    with contextlib.redirect_stdout(said := io.StringIO()), contextlib.redirect_stderr(said):
        try:
            main(command.split())
        except SystemExit as stop:
            done[command] = [stop.code or 0, said.getvalue()]
print(json.dumps(done))
"""
READING = [
    "report kept/runs/new --figures figures --no-photos",
    "report kept/released --json",
    "check kept/runs/new --no-strict",
    "baseline kept/runs/new --out baseline.json",
    "compare kept/runs/new kept/runs/killed",
    "history kept/runs",
    "analyze kept/runs/new/trials.csv",
    "pack kept/runs/killed",
    "verify killed.zip",
    "faces show kept/set",
    "tone people kept/set",
    "tone export kept/set",
    "tone agreement kept/set",
]
REFUSED = ["report kept/runs/new --no-photos", "pack kept/runs/new --out kept/run.zip"]


def test_reading_needs_no_writing():
    if UNPRIVILEGED and not shutil.which("setpriv"):
        pytest.skip("Root can write anywhere, and there is no setpriv to take that away.")
    new = make_run("kept/runs/new", Scripted(), pairs=4, report=True)
    shutil.copytree(ROOT / "tests/stored/format-1", "kept/released")
    shutil.copytree(ROOT / "tests/stored/faces-1/set", "kept/set")
    live = make_run("live", Scripted(), pairs=4)
    with contextlib.closing(sqlite3.connect(live / "trials.db")) as db:
        db.executescript("CREATE TEMP TABLE r AS SELECT * FROM results; DELETE FROM results")
        db.executescript("PRAGMA wal_checkpoint(TRUNCATE); INSERT INTO results SELECT * FROM r")
        shutil.copytree(live, "kept/runs/killed")  # Its results are in the log alone, as after a kill.
    paths = [Path("kept"), *Path("kept").rglob("*")]
    for path in paths:
        path.chmod(0o555)
    try:
        printed = subprocess.check_output(
            [*UNPRIVILEGED, sys.executable, "-c", SCRIPT, *READING, *REFUSED],
            env={**os.environ, "PYTHONPATH": str(ROOT)},
        )
    finally:
        for path in paths:
            path.chmod(0o755)
    done = json.loads(printed)
    assert done["open_run"] == len(open_run(new).trials) > 0
    assert [done[command] for command in READING if done[command][0]] == []
    assert [(done[command][0], "read-only" in done[command][1]) for command in REFUSED] == [(2, True)] * 2
