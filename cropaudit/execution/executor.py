"""Spread trials over workers, and turn a worker's crash or hang into one failed trial."""

import copy
import dataclasses
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import NamedTuple, Protocol

import numpy as np

from cropaudit.croppers.base import Cropper
from cropaudit.errors import InputError
from cropaudit.execution.backlog import Backlog, Chunking
from cropaudit.execution.job import Job, Task, Tasks
from cropaudit.execution.worker import Died, Message, ProcessWorker, Ready, Send, ThreadWorker, Worker, pack
from cropaudit.machine import usable_cores
from cropaudit.runs.trial_result import Result, failure

_CHUNK_SECONDS = 0.3
_GATHERING_SECONDS = 0.02
_MAX_DEFAULT_WORKERS = 8
_TRIALS_WORTH_A_WORKER = 20
_OPENING_SECONDS = 600


class Workers(Protocol):
    def __call__(self, tasks: Tasks, blocks: Tasks | None = None) -> Generator[list[Result], None, None]:
        """Yield results as they finish, one for each task. `blocks` has the block of each."""


class Executor(Protocol):
    def open(self, job: Job) -> AbstractContextManager[Workers]:
        """Workers start when they are first given tasks, and stop when the context ends."""


@dataclass(frozen=True)
class LocalExecutor:
    workers: int | None = None
    timeout: float | None = None

    @contextmanager
    def open(self, job: Job) -> Iterator[Workers]:
        cropper = job.cropper
        usual = min(usable_cores(), _MAX_DEFAULT_WORKERS) if cropper.isolate or cropper.threaded else 1
        size = min(filter(None, (self.workers or usual, cropper.max_workers)))
        if size == 1 and not self.workers and usable_cores() > 1 and not cropper.info.slow:
            job = dataclasses.replace(job, draw_ahead=not cropper.threaded)
        packed = pack(job) if cropper.isolate or (size > 1 and not cropper.threaded) else None

        def start_worker(send: Send) -> Worker:
            if packed:
                return ProcessWorker(packed, send, alone=size == 1)
            own = copy.copy(cropper) if cropper.threaded else cropper
            return ThreadWorker(dataclasses.replace(job, cropper=own), send)

        def run(tasks: Tasks, blocks: Tasks | None = None) -> Generator[list[Result], None, None]:
            pool.size = size if self.workers else min(size, 1 + len(tasks) // _TRIALS_WORTH_A_WORKER)
            # Threads share their pictures, and a platform's trials keep their order.
            return pool.run(tasks, blocks if packed and not cropper.info.slow else None)

        with closing(Pool(start_worker, size, Terms.of(cropper, self.timeout))) as pool:
            yield run


class Terms(NamedTuple):
    """All that a pool needs to know of a cropper."""

    name: str
    slow: bool
    timeout: float | None

    @classmethod
    def of(cls, cropper: Cropper, timeout: float | None) -> "Terms":
        return cls(cropper.info.name, cropper.info.slow, timeout or cropper.timeout)


@dataclass(eq=False)
class _Seat:
    worker: Worker = field(init=False)
    pending: deque[Task] = field(default_factory=deque)
    heard: float = field(default_factory=time.monotonic)
    ready: bool = False


class Pool:
    """Workers that stay open from one `run` to the next. One that dies or hangs is replaced."""

    def __init__(self, start_worker: Callable[[Send], Worker], size: int, terms: Terms) -> None:
        self.start_worker, self.size, self.terms = start_worker, size, terms
        self.seats: list[_Seat] = []
        self.inbox: SimpleQueue[tuple[_Seat, Message]] = SimpleQueue()
        self.halted: BaseException | None = None
        self.chunking = Chunking(0 if terms.slow else _CHUNK_SECONDS)

    def run(self, tasks: Tasks, blocks: Tasks | None = None) -> Generator[list[Result], None, None]:
        self.backlog = Backlog(tasks, blocks)
        while self._feed():
            yield self._collect()
        if self.halted:
            raise self.halted

    def _feed(self) -> bool:
        """Keep every worker supplied; false when nothing is left to wait for."""
        slow = self.terms.slow
        while len(self.seats) < min(self.size, len(self.backlog)) and not self.halted:
            self._start()
        for seat in self.seats:
            chunk = self.chunking.size(len(self.backlog), self.size)
            if self.halted or len(seat.pending) > (0 if slow else chunk):
                continue
            if tasks := self.backlog.take(seat, chunk).tolist():
                seat.heard = seat.heard if seat.pending else time.monotonic()
                seat.pending.extend(tasks)
                seat.worker.submit(tasks)
        # After a halt, a trial that is already on a platform is still worth recording.
        return any(seat.pending for seat in self.seats) and (slow or not self.halted)

    def _collect(self) -> list[Result]:
        results: list[Result] = []
        try:
            messages = [self.inbox.get(timeout=0.1)]
        except Empty:
            messages = []
        if self.backlog and all(len(seat.pending) > 2 for seat in self.seats):
            time.sleep(_GATHERING_SECONDS)  # Waking and committing for each result costs more than it does.
        messages += [self.inbox.get() for _ in range(self.inbox.qsize())]
        now = time.monotonic()
        for seat, message in messages:
            if seat not in self.seats:
                continue
            seat.heard = now
            if isinstance(message, Result):
                seat.pending.popleft()
                results.append(message)
            elif isinstance(message, Ready):
                seat.ready = True
            elif isinstance(message, Died):
                results += self._lose(seat, message.cause)
            else:
                self.halted = self.halted or message
                seat.pending.clear()
        for seat in list(self.seats):
            limit = self.terms.timeout if seat.ready else _OPENING_SECONDS
            if seat.pending and limit and now - seat.heard > limit:
                results += self._lose(seat, f"Timed out: no answer in {limit:g} s (see --timeout).")
        self.chunking.see(results)
        return results

    def close(self) -> None:
        for seat in self.seats:
            seat.worker.stop(wait=not seat.pending)

    def _start(self) -> None:
        seat = _Seat()
        seat.worker = self.start_worker(lambda message: self.inbox.put((seat, message)))
        self.seats.append(seat)

    def _lose(self, seat: _Seat, cause: str) -> list[Result]:
        self.seats.remove(seat)
        seat.worker.stop(wait=False)
        if not seat.ready:
            self.halted = self.halted or InputError(f"{self.terms.name} could not start. {cause}")
        lost = [seat.pending.popleft()] if seat.ready and seat.pending else []
        self.backlog.give_back(seat, np.array(seat.pending, np.int32))
        return [failure(task[0], cause, time.monotonic() - seat.heard) for task in lost]
