"""A Dask worker's side of a run.

The cropper runs in a child process, as it does locally: its crash or hang costs one trial and not
the worker, and a user's module never stays imported there. A worker may lose what it was sent at any
time, since it then asks again.
"""

import asyncio
import sys
import tempfile
import threading
import time
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import cropaudit
from cropaudit.errors import CropauditError, InputError
from cropaudit.execution.executor import Pool, Terms
from cropaudit.execution.job import Tasks
from cropaudit.execution.worker import ProcessWorker
from cropaudit.files import replacing
from cropaudit.runs.trial_result import Result

_IDLE_SECONDS = 300
"""After this long with no work, the coordinator is taken to be gone and its files are deleted."""


def software() -> str:
    """What must be alike on every machine: a job is pickled, and Pillow and OpenCV draw the scenes."""
    from cv2 import __version__ as opencv
    from PIL import __version__ as pillow

    python = ".".join(map(str, sys.version_info[:2]))
    drawing = f"Pillow {pillow.partition('.')[0]} and OpenCV {opencv.partition('.')[0]}"
    return f"cropaudit {cropaudit.__version__}, Python {python}, {drawing}"


@dataclass(frozen=True)
class Order:
    session: str
    software: str
    job: str
    terms: Terms
    tasks: Tasks
    needed: tuple[str, ...]
    files: dict[str, bytes]


@dataclass(frozen=True)
class Reply:
    worker: str
    missing: tuple[str, ...] = ()
    """Files to send first; no trial was run."""
    results: list[Result] = field(default_factory=list)
    halted: CropauditError | None = None


class _Site:
    """One coordinator's files and idle processes on this worker."""

    def __init__(self, session: str, scratch: str) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="cropaudit-", dir=scratch)
        self.folder = Path(self._folder.name)
        self.idle: list[tuple[str, Pool]] = []
        self.busy, self.used = 0, time.monotonic()
        self.left = threading.Event()
        self.caretaker = threading.Thread(target=self._tidy, args=(session,), daemon=True)
        self.caretaker.start()

    def _tidy(self, session: str) -> None:
        while True:
            time.sleep(0.2)
            with _lock:
                if not self.busy and (self.left.is_set() or time.monotonic() - self.used > _IDLE_SECONDS):
                    del _sites[session]
                    break
        for _, pool in self.idle:
            pool.close()
        self._folder.cleanup()

    def pool(self, order: Order) -> Pool:
        while True:
            with _lock:
                job, pool = self.idle.pop() if self.idle else (None, None)
            if pool is None:
                packed = (self.folder / order.job).read_bytes()
                return Pool(partial(ProcessWorker, packed, alone=False, folder=self.folder), 1, order.terms)
            if job == order.job:
                return pool
            pool.close()


_sites: dict[str, _Site] = {}
_lock = threading.Lock()


def carry_out(order: Order) -> Reply:
    from distributed import get_worker

    worker = get_worker()
    if order.software != software():
        problem = f"The Dask worker {worker.address} has {software()}, but this machine has {order.software}."
        return Reply(worker.address, halted=InputError(f"{problem} Install the same versions on both."))
    with _lock:
        if order.session not in _sites:
            _sites[order.session] = _Site(order.session, worker.local_directory)
        site = _sites[order.session]
        site.busy += 1
    try:
        for name, content in order.files.items():
            (site.folder / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(site.folder / name) as scratch:
                scratch.write_bytes(content)
                scratch.chmod(0o700)  # It may be the program of a `command:` cropper.
        if missing := tuple(name for name in order.needed if not (site.folder / name).exists()):
            return Reply(worker.address, missing)
        return _run(order, site, worker.address)
    finally:
        with _lock:
            site.busy, site.used = site.busy - 1, time.monotonic()


def _run(order: Order, site: _Site, worker: str) -> Reply:
    pool, results = site.pool(order), []
    try:
        with closing(pool.run(order.tasks)) as batches:
            for batch in batches:
                results += batch
                if site.left.is_set():
                    break
    except BaseException as error:
        pool.close()
        if not isinstance(error, CropauditError):
            raise
        return Reply(worker, results=results, halted=error)
    with _lock:
        site.idle.append((order.job, pool))
    return Reply(worker, results=results)


async def leave(session: str) -> None:
    """Stop a coordinator's processes here, and delete its pictures."""
    if site := _sites.get(session):
        site.left.set()
        await asyncio.to_thread(site.caretaker.join)
