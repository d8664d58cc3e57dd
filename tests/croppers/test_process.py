"""A program that stays alive, and what is left when it, or the run, comes to a bad end."""

import contextlib
import json
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from PIL import Image

import cropaudit
from tests import planted

PROGRAM = """
import json, os, subprocess, sys, time
print("Loading the model...", flush=True)
open("pids", "a").write(f"{os.getpid()} ")
for number, line in enumerate(sys.stdin):
    asked = json.loads(line)
    answer = json.dumps({"box": [0, 20, 64, 36], "id": asked["id"]})
    if number == 5 and not os.path.exists("once"):
        open("once", "w").close()
        child = subprocess.Popen(["sleep", "300"])
        open("pids", "a").write(f"{child.pid} ")
        exec(sys.argv[1])
    print(answer, flush=True)
"""
PYTHON = shlex.quote(sys.executable)


def all_gone(pids):
    def alive(pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE

    return soon(lambda: not any(map(alive, pids)))


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.parametrize(
    ("fault", "cause", "starts"),
    [
        ("print('halfway')", None, 1),
        ("answer = json.dumps(dict(error='no face', id=asked['id']))", "no face", 1),
        ("raise OSError('no GPU')", "status 1. OSError: no GPU", 2),
        ("time.sleep(300)", "Timed out", 2),
        ("print(asked)", None, 1),
        ("answer = json.dumps(dict(box=None, id=asked['id']))", "Expected a box", 1),
        ("print(answer)", "twice|another picture", 2),
    ],
)
def test_a_fault_costs_one_trial_and_leaves_no_process(drawn, fault, cause, starts):
    Path("crop.py").write_text(PROGRAM)
    spec = f"process:{PYTHON} crop.py {shlex.quote(fault)}"
    result = cropaudit.audit(
        spec, protocol="pairs", faces=drawn.folder, canvas=planted.SMALL, workers=1, timeout=4
    )
    errors = [*result.trials["error"].dropna(), *result.controls["error"].dropna()]
    assert result.complete
    assert [bool(re.search(cause, error)) for error in errors] == [True] * bool(cause)
    assert len(pids := Path("pids").read_text().split()) == starts + 1
    assert all_gone(pids)


STUCK = """
import ctypes, os, subprocess
from cropaudit.croppers.leftovers import scratch_folder
def crop(image, size):
    with scratch_folder() as folder:
        image.save(f"{folder}/canvas.png")
        child = subprocess.Popen(["sleep", "300"], start_new_session=True)
        open("pids", "w").write(f"{os.getpid()} {child.pid}")
        ctypes.PyDLL(None).sleep(300)  # Holds the GIL.
"""


@pytest.mark.parametrize("spec", ["python:stuck:crop", "command:sh -c 'printf $$ > pids; sleep 300' {image}"])
def test_a_killed_run_leaves_no_stuck_worker_and_no_canvas(drawn, spec, monkeypatch, tmp_path):
    Path("stuck.py").write_text(STUCK)
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    flags = ["--protocol", "pairs", "--faces", drawn.folder, "--cropper", spec, "--workers", "1"]
    with subprocess.Popen([sys.executable, "-m", "cropaudit", "run", *flags]) as run:
        try:
            assert soon(lambda: Path("pids").exists() and Path("pids").read_text())
            assert list(temporary.rglob("canvas.png"))
        finally:
            run.kill()
    assert all_gone(Path("pids").read_text().split())
    assert soon(lambda: not list(temporary.glob("cropaudit-*")))


@pytest.mark.parametrize(
    "log",
    [
        "'started with', {'threads': 1}",
        "json.dumps({'level': 'info', 'msg': 'cropping'})",
        "json.dumps({'level': 'info', 'id': job['id'], 'image': job['image']})",
        "json.dumps({'cropping': True, 'image': job['image']})",
        "json.dumps({'id': job['id'], 'image': job['image'], 'status': 'started'})",
        "json.dumps(job)",
        "json.dumps({'box': [9, 9, 9, 9]}) if job['id'] > 1 else '1 2 3 4'",
    ],
)
def test_a_log_line_is_no_answer(cli, log):
    Image.new("RGB", (300, 300)).save("a.png")
    Path("chatty.py").write_text(
        f"import json, sys\nfor job in map(json.loads, sys.stdin):\n    print({log}, flush=True)\n"
        "    print(json.dumps({'id': job['id'], 'box': [0, 0, 200, 200]}), flush=True)\n"
    )
    spec = f"process:{sys.executable} chatty.py"
    done = cli(
        "crop", "a.png", "a.png", "--cropper", spec, "--cropper", "center", "--size", "9x9", "--size", "2x2"
    )
    boxes = [json.loads(line)["box"] for line in done.out.splitlines()]
    assert boxes == [[0, 0, 200, 200], [0, 0, 300, 300]] * 2
    assert "--size takes one value" in done.err
