"""What the parts of the benchmark share."""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from cropaudit.core.face import FaceSet
from cropaudit.croppers.base import Cropper
from cropaudit.design.audit_file import load_audit
from cropaudit.execution.runner import run_trials
from cropaudit.faces.set_files import load_faces
from cropaudit.machine import usable_cores
from cropaudit.run_audit import publish
from cropaudit.runs.folder import opened_run
from cropaudit.runs.trials_db import open_store

T = TypeVar("T")
Row = tuple[str, str, str]
"""The work, what was measured, and its baseline."""
CORES = min(usable_cores(), 8)
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def fresh(function: Callable[..., T], *arguments: Any) -> T:
    """In a new process and an empty folder."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_in_scratch, function, *arguments).result()


def _in_scratch(function: Callable[..., T], *arguments: Any) -> T:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        return function(*arguments)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def ms(time: float) -> str:
    return f"{1000 * time:.3g} ms" if time < 1 else f"{time:.2f} s"


def peak_bytes(who: int = resource.RUSAGE_SELF) -> int:
    return resource.getrusage(who).ru_maxrss * _RSS_UNIT


class Spent(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    """The peak of the largest process."""
    printed: str


def python(*words: object) -> Spent:
    """Run Python with these arguments."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, words)], stdout=out, stderr=err)
        _, status, used = os.wait4(process.pid, 0)
        spent, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        out.seek(0), err.seek(0)
        if process.returncode:
            raise RuntimeError(f"{words} ended with status {process.returncode}:\n{out.read()}{err.read()}")
        return Spent(spent, used.ru_utime + used.ru_stime, used.ru_maxrss * _RSS_UNIT / 1e6, out.read())


def trials_in(folder: Path) -> int:
    with open_store(folder) as store:
        return store.successes(0)


class Phases(NamedTuple):
    folder: Path
    trials: int
    running: float
    """From starting the workers to the last stored result."""
    reporting: float
    total: float


def audit(cropper: Cropper, crowd: FaceSet | None = None, report: bool = False, **given: Any) -> Phases:
    """What `cropaudit run` does after its imports."""
    folder, started, wanted = Path(tempfile.mkdtemp(dir=".")), time.perf_counter(), load_audit(given=given)
    faces = crowd or load_faces(wanted.settings.faces)
    with opened_run(folder, wanted.settings, faces, [cropper.info]) as record:
        with open_store(folder, write=True) as store:
            running = seconds(lambda: run_trials(record, store, [cropper], wanted.options))
            assert wanted.settings.until_decided or store.unfinished(0).empty
        reporting = seconds(lambda: publish(folder)) if report else 0
    return Phases(folder, trials_in(folder), running, reporting, time.perf_counter() - started)
