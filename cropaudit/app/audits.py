"""Audits from the page. Each is the command that the page shows, run as a process of its own."""

import io
import os
import re
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from cropaudit.app import folders
from cropaudit.errors import CropauditError, InputError, unknown
from cropaudit.files import read_json
from cropaudit.phrases import command_line, listed
from cropaudit.runs.record import Record, read_record
from cropaudit.runs.trials_db import open_store
from cropaudit.scrubbing import restored, scrubbed
from cropaudit.stats.summary import FORMAT

ROOT = Path("runs")
_CROPAUDIT = (sys.executable, "-P", "-m", "cropaudit")


class Design(NamedTuple):
    title: str
    about: str
    flags: tuple[str, ...]


DESIGNS = {
    "standard": Design(
        "Who gets cropped out?",
        "Pairs, lone people and groups at three shapes. This is the recommended audit.",
        ("--protocol", "standard"),
    ),
    "quick": Design(
        "A quick look",
        "The same in 1,000 trials, which is faster and less precise.",
        ("--protocol", "standard", "--budget", "1000"),
    ),
    "why": Design(
        "Is it the skin?",
        "Edits skin, backdrop and light one at a time, to see what moves the crop.",
        ("--protocol", "why"),
    ),
    "algorithmwatch": Design(
        "Repeat the 2021 experiment",
        "Thirty pairs in both orders, as AlgorithmWatch published them for Twitter.",
        ("--protocol", "algorithmwatch"),
    ),
}
SETS = {
    "twins": "Rendered people, each in four skin tones. It needs no download.",
    "starter": "Photograph-like portraits of people who do not exist. It is downloaded once.",
    "london": "Photographs of 102 adults who consented to research. It is downloaded once.",
}


class Pairs(BaseModel):
    a_kept: int
    b_kept: int
    split: int
    undecided: int = 0


class Losses(BaseModel):
    photos: int
    crops: int
    lost: float | None
    cut: float | None


class Verdict(BaseModel):
    """What the page shows of one result in `summary.json`."""

    cropper: str
    verdict: str
    finding: str
    warnings: list[str] = []
    overall: Pairs | None = None
    library: Losses | None = None


@dataclass
class Audit:
    """A run's folder, as the page shows it."""

    name: str
    title: str = ""
    created: str = ""
    command: str = ""
    protocol: str | None = None
    running: bool = False
    complete: bool = False
    resumable: bool = False
    done: int = 0
    planned: int = 0
    message: str = ""
    results: list[Verdict] = field(default_factory=list)


class _Job:
    def __init__(self, title: str, words: Sequence[str]) -> None:
        self.title, self.words, self._said = title, words, ""
        self.created = datetime.now().astimezone().isoformat()
        self._process = subprocess.Popen(
            [*_CROPAUDIT, *words],
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        assert self._process.stderr
        with self._process.stderr as pipe:
            for line in pipe:
                self._said = (self._said + line.decode(errors="replace"))[-4000:]

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def message(self) -> str:
        """Its latest notice while it runs, and afterwards why it failed, if it did."""
        if not self.running:
            self._listener.join(1)
        return scrubbed(_last_words(self._said)) if self._process.poll() != 0 else ""

    def stop(self) -> None:
        """A run stores each trial as it ends, so it may be ended at any moment."""
        self._process.terminate()
        self._process.wait()
        self._listener.join(1)
        self._said = ""


def _last_words(said: str) -> str:
    error = re.search(r"^(?:Error|Stopped): (.*)", said, re.DOTALL | re.MULTILINE)
    return error[1].strip() if error else said.strip().rpartition("\n")[2]


class Audits:
    def __init__(self, specs: Sequence[str]) -> None:
        """Only a run of these `specs` is resumed: a stored run may name any program."""
        self._specs, self._jobs, self._lock = set(specs), dict[str, _Job](), threading.Lock()

    def start(self, croppers: dict[str, str], pictures: str, design: str) -> None:
        """`croppers` has each one's spec under its name. `pictures` is a set, or `dropped/NAME`."""
        libraries = {(folders.ROOT / name).as_posix(): name for name in folders.folders()}
        if pictures in libraries:
            words = ["--library", pictures]
        elif pictures not in SETS:
            raise unknown("set of pictures", pictures, [*SETS, *libraries])
        elif design not in DESIGNS:
            raise unknown("audit", design, DESIGNS)
        else:
            words = ["--faces", pictures, *DESIGNS[design].flags]
        words += [word for spec in croppers.values() for word in ("--cropper", spec)]
        source = libraries.get(pictures, pictures)
        with self._lock:
            self._refuse_second()
            folder = folders.unused(ROOT, " ".join([source, *croppers]))
            title = f"{listed(list(croppers))} on {source}"
            self._jobs[folder.name] = _Job(title, ["run", *words, "--out", folder.as_posix()])

    def resume(self, name: str) -> None:
        with self._lock:
            self._refuse_second()
            if not (audit := self._read(self.folder(name).name)).resumable:
                raise InputError(
                    "This run has a cropper that the page was not started with. Start the app with that "
                    "--cropper, or resume the run in a terminal."
                )
            words = job.words if (job := self._jobs.get(name)) else ["run", "--out", str(ROOT / name)]
            self._jobs[name] = _Job(audit.title, words)

    def stop(self, name: str) -> None:
        if job := self._jobs.get(name):
            job.stop()

    def close(self) -> None:
        for name, job in self._jobs.items():
            job.stop()
            with suppress(OSError):
                (ROOT / name).rmdir()  # It is empty if the audit was refused.

    def folder(self, name: str) -> Path:
        if name not in self._names():
            raise InputError(f"There is no run called {name} in {ROOT}. Load the page again.")
        return ROOT / name

    def figures(self, name: str) -> io.BytesIO:
        """What `report --figures` writes, as a zip file."""
        with tempfile.TemporaryDirectory(prefix="cropaudit-") as scratch:
            command = [*_CROPAUDIT, "report", str(self.folder(name)), "--figures", scratch]
            said = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stderr
            if not Path(scratch, "figures.json").exists():
                raise InputError(_last_words(said.decode(errors="replace")))
            with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                for path in sorted(Path(scratch).iterdir()):
                    archive.write(path, path.name)
        packed.seek(0)
        return packed

    def listed(self) -> list[Audit]:
        """Newest first."""
        return sorted(map(self._read, self._names()), key=lambda audit: audit.created, reverse=True)

    def _names(self) -> set[str]:
        return {path.parent.name for path in ROOT.glob("*/run.json")} | set(self._jobs)

    def _refuse_second(self) -> None:
        if any(job.running for job in self._jobs.values()):
            raise InputError("Another audit is running. Wait for it, or stop it first.")

    def _read(self, name: str) -> Audit:
        folder, audit = ROOT / name, Audit(name, name)
        if job := self._jobs.get(name):
            command = scrubbed(command_line("cropaudit", *job.words))
            audit = Audit(name, job.title, _local(job.created), command, running=job.running, resumable=True)
            audit.message = job.message
        try:
            if (path := folder / "run.json").exists():
                self._describe(audit, _record(folder.resolve(), path.stat().st_mtime_ns))
                if not audit.running and (path := folder / "summary.json").exists():
                    summary = read_json(path, FORMAT)
                    audit.complete = summary["complete"]
                    if audit.complete or _is_current(path):
                        audit.results = list(map(Verdict.model_validate, summary["results"]))
                if not audit.complete:
                    with open_store(folder) as store:
                        audit.done, audit.planned = store.progress()
        except (CropauditError, OSError, KeyError, TypeError, ValueError) as error:
            audit.complete = False
            audit.message = f"This run cannot be read. {error}"
        return audit

    def _describe(self, audit: Audit, record: Record) -> None:
        audit.title = f"{listed([each.name for each in record.croppers])} on {record.faces.info.name}"
        audit.created, audit.protocol = _local(record.created), record.settings.protocol
        if specs := set(map(restored, record.settings.croppers)):
            audit.resumable |= specs <= self._specs
            if "--cropper" not in audit.command:
                audit.command = f"{record.command} {command_line('--out', (ROOT / audit.name).as_posix())}"


def _is_current(summary: Path) -> bool:
    """Whether no trial has been stored since it was written."""
    stores = (each.stat() for each in map(summary.with_name, ("trials.db", "trials.db-wal")) if each.exists())
    return all(each.st_mtime <= summary.stat().st_mtime for each in stores if each.st_size)


@lru_cache(maxsize=256)
def _record(folder: Path, changed: int) -> Record:
    """It is read again only once it has `changed`."""
    return read_record(folder)


def _local(moment: str) -> str:
    with suppress(ValueError):
        return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}"
    return moment
