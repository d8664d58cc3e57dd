"""A worker: a thread or a process that takes chunks of trials and sends back each result."""

import contextlib
import contextvars
import ctypes
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, NamedTuple, Protocol

import numpy as np

from cropaudit import progress
from cropaudit.croppers import leftovers
from cropaudit.errors import CropauditError, InputError
from cropaudit.execution.job import Job, Task, perform
from cropaudit.runs.trial_result import Result
from cropaudit.scrubbing import scrubbed

_CLOSING_SECONDS = 10
_LARGEST_REUSED_BYTES = 33_000_000
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VIPS_CONCURRENCY", "OPENCV_FOR_THREADS_NUM")
_START = f"import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from {__name__} import main; main()"


class Ready(NamedTuple):
    """The cropper is open."""


class Died(NamedTuple):
    cause: str


Message = Result | Ready | Died | BaseException
Send = Callable[[Message], None]
Chunks = SimpleQueue[list[Task] | None]


class Worker(Protocol):
    def submit(self, chunk: list[Task]) -> None: ...

    def stop(self, wait: bool) -> None:
        """With `wait`, let an idle worker close its cropper first."""


def serve(job: Job, chunks: Iterable[list[Task]], send: Send) -> None:
    _reuse_freed_memory()
    try:
        job.cropper.open()
        send(Ready())
        for chunk in chunks:
            for result in perform(job, chunk):
                send(result)
    except KeyboardInterrupt as error:
        send(error)
    except Exception as error:
        send(_halt(error, f"{job.cropper.info.name} could not start", "Fix that and run again."))
    finally:
        job.cropper.close()


def _reuse_freed_memory() -> None:
    """glibc maps each large block afresh, page by page, until it has once freed a larger one."""
    np.empty(_LARGEST_REUSED_BYTES, np.uint8)


def _halt(error: Exception, what: str, remedy: str) -> CropauditError:
    """Scrubbed here, since a cluster's worker may have secrets that the coordinator lacks."""
    halt = error if isinstance(error, CropauditError) else InputError(f"{what}: {error!r}. {remedy}")
    halt.args = (scrubbed(str(halt)),)
    return halt


class ThreadWorker:
    """Shares the caller's memory. A trial that hangs is interrupted if it can be, and left behind."""

    def __init__(self, job: Job, send: Send) -> None:
        self._chunks: Chunks = SimpleQueue()
        self._stopped = False

        def send_or_end(message: Message) -> None:
            if self._stopped:
                raise SystemExit
            send(message)

        def work() -> None:
            with contextlib.suppress(SystemExit):
                serve(job, iter(self._chunks.get, None), send_or_end)

        self._thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
        self._thread.start()

    def submit(self, chunk: list[Task]) -> None:
        self._chunks.put(chunk)

    def stop(self, wait: bool) -> None:
        self._stopped = True
        self._chunks.put(None)
        self._thread.join(_CLOSING_SECONDS if wait else 0.5)
        if self._thread.is_alive():
            thread = ctypes.c_ulong(self._thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))


def pack(job: Job) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(job))
    except Exception as error:
        raise InputError(
            f"{job.cropper.info.name} cannot be copied to a worker process ({error}). "
            "Set it up in `open`, or pass it as a function with no `workers`."
        ) from error


class ProcessWorker:
    """A fresh interpreter. Unlike `multiprocessing`, it does not run the caller's script again."""

    def __init__(self, packed: bytes, send: Send, alone: bool, folder: Path | None = None) -> None:
        """It works in `folder`, and looks there first for modules. Unless `alone`, it keeps to one core."""
        paths = [*([folder] if folder else []), *(Path(entry).absolute() for entry in sys.path)]
        one_thread = dict.fromkeys(_THREADS, "1")
        self._scratch = tempfile.mkdtemp(prefix="cropaudit-")
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, paths)],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**({} if alone else one_thread), **os.environ, leftovers.SCRATCH: self._scratch},
            start_new_session=True,
        )
        self._watcher = subprocess.Popen(
            [sys.executable, "-P", leftovers.__file__, str(self._process.pid), self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._outbox: SimpleQueue[object] = SimpleQueue()
        self._outbox.put((progress.shown(), packed))
        threading.Thread(target=self._write, args=(self._process.stdin,), daemon=True).start()
        threading.Thread(target=self._read, args=(self._process.stdout, send), daemon=True).start()

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            for item in iter(self._outbox.get, ...):
                pickle.dump(item, pipe)
                pipe.flush()

    def _read(self, pipe: IO[bytes], send: Send) -> None:
        with contextlib.suppress(Exception), pipe:
            while True:
                send(pickle.load(pipe))
        status = self._process.wait()
        how = f"signal {-status}" if status < 0 else f"status {status}"
        send(Died(f"The cropper's process ended with {how}."))

    def submit(self, chunk: list[Task]) -> None:
        self._outbox.put(chunk)

    def stop(self, wait: bool) -> None:
        self._outbox.put(None)
        if wait:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_CLOSING_SECONDS)
        leftovers.clear_up(self._process.pid, self._scratch)
        self._watcher.kill()
        self._watcher.communicate()
        self._process.wait()
        self._outbox.put(...)


def main() -> None:
    """The process's side. The pipes move to new descriptors, so a cropper's prints cannot reach them."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    show, packed = pickle.load(incoming)
    chunks: Chunks = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                chunks.put(pickle.load(incoming))
        finally:  # The coordinator is gone, and this process may be stuck in a trial.
            leftovers.kill_with_children(os.getpid())

    def send(message: Any) -> None:
        pickle.dump(message, outgoing)
        outgoing.flush()

    threading.Thread(target=listen, daemon=True).start()
    with progress.showing(show):
        try:
            job = pickle.loads(packed)
        except Exception as error:
            send(_halt(error, "A worker could not load the cropper", "Install what it needs there."))
        else:
            serve(job, iter(chunks.get, None), send)
    sys.stdout.flush()
    os._exit(0)
