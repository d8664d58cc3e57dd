"""Runs on a real Dask cluster on this machine, whose workers have folders of their own."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import zlib
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import cropaudit
from cropaudit.api import audit_of
from cropaudit.core.geometry import Box
from cropaudit.execution import cluster as clusters
from cropaudit.execution import cluster_worker as remote
from cropaudit.platforms.base import Platform, Shown
from cropaudit.platforms.recipe import Pacing
from cropaudit.runs.trials_db import Store
from tests import planted
from tests.execution import test_stopping as stopping
from tests.leaks import TOKEN, audit_without_a_leak
from tools.benchmark_library import make_photos

distributed = pytest.importorskip("distributed")
MODULE = """
import os, random, time
from pathlib import Path

from {name}_helper import PAUSE

def crop(image, size):
    time.sleep(PAUSE)
    with open({log!r}, "a") as log:
        print(os.getpid(), os.getppid(), Path(__file__).parent, file=log)
    return 0, random.choice([20, 250]), 64, 36
"""


class Cluster:
    def __init__(self, folder, scheduler):
        self.folder, self.scheduler, self.processes = folder, scheduler, []
        self.address = scheduler.scheduler_address

    def add_worker(self):
        """Started elsewhere, with none of this process's assets, and of its import path only cropaudit."""
        home = self.folder / str(len(self.processes))
        home.mkdir()
        (home / "cropaudit").symlink_to(Path(cropaudit.__file__).parent)
        options = "--nthreads 1 --no-nanny --no-dashboard --host 127.0.0.1 --local-directory ."
        words = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, *options.split()]
        env = {
            key: value for key, value in os.environ.items() if key not in ("CROPAUDIT_ASSETS", "PYTHONPATH")
        }
        env |= {"CROPAUDIT_OFFLINE": "1", "WORKERS_TOKEN": TOKEN}
        self.processes.append(subprocess.Popen(words, cwd=home, env=env, stderr=subprocess.DEVNULL))

    def fill(self):
        for _ in range(2 - sum(process.poll() is None for process in self.processes)):
            self.add_worker()
        until(lambda: len(self.scheduler.scheduler.workers) == 2)


@contextmanager
def started(folder):
    local = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**local) as scheduler:
        cluster = Cluster(folder, scheduler)
        try:
            yield cluster
        finally:
            for process in cluster.processes:
                process.kill()
                process.wait()


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def alive(pid):
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with started(tmp_path_factory.mktemp("workers")) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared):
    shared.fill()
    return shared


@pytest.fixture
def design(drawn):
    return {"protocol": "pairs", "faces": drawn.folder, "canvas": planted.SMALL, "pairs": "all"}


@pytest.fixture
def own(tmp_path, monkeypatch):
    """The spec of a cropper in two modules that only this process can import. It logs where it ran."""
    name = f"own_{tmp_path.name}"
    Path(f"{name}.py").write_text(MODULE.format(name=name, log=str(tmp_path / "log")))
    Path(f"{name}_helper.py").write_text("PAUSE = 0.01")
    monkeypatch.syspath_prepend(tmp_path)
    yield f"python:{name}:crop"
    del sys.modules[name], sys.modules[f"{name}_helper"]


def logged():
    return [line.split(" ", 2) for line in Path("log").read_text().splitlines()]


def answers(result):
    return result.summary, *(
        table.drop(columns="time").to_csv() for table in (result.trials, result.controls)
    )


def after_storing(monkeypatch, number, action):
    """Call `action` once, mid-run. Returns the list of every trial that is given to the store."""
    stored, add = [], Store.add

    def watched(self, results):
        add(self, results)
        before = len(stored)
        stored.extend(result.trial for result in results)
        if before < number <= len(stored):
            action()

    monkeypatch.setattr(Store, "add", watched)
    return stored


def test_killing_a_worker_mid_run_loses_and_doubles_nothing(cluster, own, design, monkeypatch):
    local = cropaudit.audit(own, **design)
    Path("log").unlink()
    killed = []

    def kill():
        process, worker, _ = logged()[-1]
        (victim,) = (each for each in cluster.processes if each.pid == int(worker))
        victim.send_signal(signal.SIGKILL)
        victim.wait()
        killed.append(int(process))

    stored = after_storing(monkeypatch, 150, kill)
    result = cropaudit.audit(own, **design, scheduler=cluster.address)
    assert answers(result) == answers(local)
    assert result.summary["results"][0]["failed"] == 0
    assert sorted(stored) == list(range(1, 432 + 3 * 48 + 20 + 1))
    assert len(killed) == 1
    assert all(Path(folder).is_relative_to(cluster.folder) for _, _, folder in logged())
    until(lambda: not any(alive(int(process)) for process, _, _ in logged()))


def test_pictures_travel_and_are_deleted_afterwards(cluster, tmp_path, monkeypatch):
    faces = planted.draw_set(tmp_path / "faces", each=2).folder
    design = {"protocol": "pairs", "faces": faces, "canvas": planted.SMALL}
    local = cropaudit.audit(planted.lighter, **design)

    def guarded(image, size):
        """As on another machine, the coordinator's files cannot be opened."""

        def refuse(event, arguments):
            if event == "open" and str(arguments[0]).startswith(str(tmp_path)):
                raise FileNotFoundError(arguments[0])

        sys.addaudithook(refuse)
        Path("was-here").touch()
        return planted.lighter(image, size)

    guarded.__name__ = "lighter"
    monkeypatch.setattr("cropaudit.execution.worker_files._BYTES_AT_ONCE", 2000)
    copies = []
    after_storing(monkeypatch, 30, lambda: copies.extend(cluster.folder.rglob("was-here")))
    assert answers(cropaudit.audit(guarded, **design, scheduler=cluster.address)) == answers(local)
    assert copies
    until(lambda: not any(copy.parent.exists() for copy in copies))


def test_scenes_are_drawn_alike_from_the_files_that_travel(cluster, assets, tmp_path):
    """Cut-outs need the segmenter, and a backdrop and a whole photograph are further files."""
    faces = planted.draw_set(tmp_path / "faces", each=3, genders=["female"]).folder
    Path("walls").mkdir()
    Image.effect_noise((80, 60), 40).save("walls/wall.png")
    design = {"faces": faces, "canvas": planted.SMALL, "comparisons": ["1-4"], "backdrops": "walls"}
    design |= {"protocol": "standard", "scenes": ["stacked", "solo", "group", "original"], "budget": 30}
    absent = (str(tmp_path), str(assets))

    def hashed(image, size):
        """Any other pixel gives another box. On a worker, the coordinator's files cannot be opened."""

        def refuse(event, arguments):
            if event == "open" and str(arguments[0]).startswith(absent):
                raise FileNotFoundError(arguments[0])

        if Path(".cropaudit").is_dir():
            sys.addaudithook(refuse)
        return zlib.crc32(image.tobytes()) % 40, 0, 20, 20

    cropaudit.audit(hashed, **design, out="here")
    result = cropaudit.audit(hashed, **design, scheduler=cluster.address, workers=1, out="there")
    ours, theirs = (pd.read_csv(f"{run}/scenes.csv").drop(columns="time") for run in ("here", "there"))
    assert (result.summary["results"][0]["failed"], set(theirs["scene"])) == (
        0,
        {"stacked", "solo", "group", "original"},
    )
    assert theirs.equals(ours)


def test_a_librarys_photographs_travel(cluster, assets):
    make_photos(photos := Path("photos"), 6)

    def hashed(image, size):
        return zlib.crc32(image.tobytes()) % 40, 0, 100, 100

    design = {"library": photos, "edits": False, "crops": ["100x100"]}
    here, there = (
        audit_of(hashed, design | more, report=False) for more in ({}, {"scheduler": cluster.address})
    )
    assert there.summary == here.summary
    assert (here.summary["results"][0]["failed"], here.summary["results"][0]["library"]["photos"]) == (0, 6)


def test_weights_travel_and_one_pass_works(cluster, assets, drawn):
    pytest.importorskip("torch")
    design = {"faces": drawn.folder, "canvas": {"size": "64x1000", "gap": 500}, "repeats": 1, "pairs": "all"}
    design |= {"protocol": "pairs"}
    result = cropaudit.audit("twitter", **design, device="cpu", scheduler=cluster.address, workers=1)
    assert answers(result) == answers(cropaudit.audit("twitter", **design, device="cpu"))
    assert json.loads((result.folder / "run.json").read_text())["paths"]["twitter"]["plain"] == 20


def test_it_stops_where_a_local_run_does(cluster, drawn):
    here, there = (stopping.audit(drawn, planted.lighter, scheduler=each) for each in (None, cluster.address))
    assert (there.summary, stopping.stored(there)) == (here.summary, stopping.stored(here))


def test_a_commands_script_travels(cluster, design):
    Path("crop.sh").write_text("echo 0 20 64 36")
    few = design | {"pairs": 1, "controls": 4}
    result = cropaudit.audit("command:sh crop.sh", **few, scheduler=cluster.address)
    assert list(result.trials["kept"]) == ["top"] * 12


def test_a_crash_or_a_hang_costs_one_trial_and_no_worker(cluster, design):
    class Faulty(cropaudit.Cropper):
        def crop(self, image, size):
            return 0, 20, 64, 36

        def crop_trial(self, trial):
            if trial.seed == 20:
                os._exit(7)
            time.sleep(600 * (trial.seed == 30))
            return super().crop_trial(trial)

    workers = set(cluster.scheduler.scheduler.workers)
    result = cropaudit.audit(Faulty(), **design, timeout=4, scheduler=cluster.address)
    assert sorted([*result.trials["error"].dropna(), *result.controls["error"].dropna()]) == [
        "The cropper's process ended with status 7.",
        "Timed out: no answer in 4 s (see --timeout).",
    ]
    assert set(cluster.scheduler.scheduler.workers) == workers


LEAKY = """
import os, cropaudit

def fail(image, size):
    raise ValueError(os.environ["WORKERS_TOKEN"])

def stop(image, size):
    raise cropaudit.StopRun(os.environ["WORKERS_TOKEN"])
"""


def test_a_secret_that_only_the_workers_have_is_in_no_byte_written(cli, cluster, drawn, monkeypatch):
    Path("leaky_remote.py").write_text(LEAKY)
    monkeypatch.syspath_prepend(Path.cwd())
    specs = ["python:leaky_remote:fail", "python:leaky_remote:stop"]
    assert (
        "${WORKERS_TOKEN}"
        in audit_without_a_leak(cli, drawn, specs, protocol="pairs", scheduler=cluster.address)[0]
    )
    assert "stop: ${WORKERS_TOKEN}" in Path("printed").read_text()
    del sys.modules["leaky_remote"]


def test_a_platform_keeps_its_pace_and_quota_on_this_machine(cluster, design, tmp_path):
    class Paced(Platform):
        url = "http://127.0.0.1"
        pacing = Pacing(delay=0.3, daily_quota=5)

        def post(self, upload):
            upload.content()
            with (tmp_path / "log").open("a") as log:
                print(os.getpid(), os.getppid(), time.time(), file=log)

        def view(self, upload):
            return Shown(box=Box(0, 20, 64, 36))

    result = cropaudit.audit(Paced(), **design, workers=8, scheduler=cluster.address)
    processes, parents, times = zip(*logged(), strict=True)
    assert len(times) == 5
    assert "quota" in result.stopped[0]
    assert (len(set(processes)), set(parents)) == (1, {str(os.getpid())})
    assert float(times[-1]) - float(times[0]) > 3 * 0.3


def test_other_software_on_a_worker_is_refused(cluster, design, monkeypatch):
    monkeypatch.setattr(remote, "software", lambda: "cropaudit 99")
    with pytest.raises(cropaudit.InputError, match=r"this machine has cropaudit 99\. Install the same"):
        cropaudit.audit("center", **design, scheduler=cluster.address)


def test_losing_the_scheduler_stops_the_run_and_it_resumes(own, design, tmp_path, monkeypatch):
    monkeypatch.setattr(clusters, "_CONNECTING_SECONDS", 3)
    (tmp_path / "workers").mkdir()
    with started(tmp_path / "workers") as cluster:
        threading.Timer(0.5, cluster.add_worker).start()  # The run has to wait for its first worker.
        after_storing(monkeypatch, 20, cluster.scheduler.close)
        result = cropaudit.audit(own, **design, scheduler=cluster.address, out="run")
    assert not result.complete
    assert "the same command resumes" in result.stopped[0]
    assert answers(cropaudit.audit(own, **design, out="run")) == answers(cropaudit.audit(own, **design))


def test_a_cluster_with_no_workers_stops_the_run(design, tmp_path, monkeypatch):
    monkeypatch.setattr(clusters, "_WAIT_FOR_WORKERS_SECONDS", 0.5)
    with started(tmp_path) as cluster:
        assert "has no workers" in cropaudit.audit("center", **design, scheduler=cluster.address).stopped[0]


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{port}", "nonsense://127.0.0.1:{port}"])
def test_an_address_with_no_scheduler(cli, monkeypatch, address):
    monkeypatch.setattr(clusters, "_CONNECTING_SECONDS", 0.5)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = address.format(port=unanswered.getsockname()[1])
        done = cli("run", "--scene", "stacked", "--people", 4, "--cropper", "center", "--scheduler", address)
    assert done.status == 2
    assert f"Cannot reach a Dask scheduler at '{address}'" in done.err
