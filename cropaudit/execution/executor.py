"""Spread trials over workers, and turn a worker's crash or hang into one failed trial."""

import copy
import dataclasses
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cropaudit.croppers.base import Cropper
from cropaudit.errors import InputError
from cropaudit.execution.job import Job, Task
from cropaudit.execution.worker import Died, Message, ProcessWorker, Ready, Send, ThreadWorker, Worker, pack
from cropaudit.machine import usable_cores
from cropaudit.runs.trial_result import Result, failure

Tasks = NDArray[np.int32]
"""A row for each trial, as `tasks_of` gives it."""
_MAX_CHUNK = 4096
_CHUNK_SECONDS = 0.3
_GATHERING_SECONDS = 0.02
_MAX_DEFAULT_WORKERS = 8
_TRIALS_WORTH_A_WORKER = 20
_OPENING_SECONDS = 600


class Executor(Protocol):
    def run(self, job: Job, tasks: Tasks) -> Generator[list[Result], None, None]:
        """Yield results as they finish, one for each task. Closing the generator stops the work."""


@dataclass(frozen=True)
class LocalExecutor:
    workers: int | None = None
    timeout: float | None = None

    def run(self, job: Job, tasks: Tasks) -> Generator[list[Result], None, None]:
        cropper = job.cropper
        usual = min(usable_cores(), _MAX_DEFAULT_WORKERS, 1 + len(tasks) // _TRIALS_WORTH_A_WORKER)
        wanted = self.workers or (usual if cropper.isolate or cropper.threaded else 1)
        size = min(wanted, cropper.max_workers or wanted)
        packed = pack(job) if cropper.isolate or (size > 1 and not cropper.threaded) else None

        def start_worker(send: Send) -> Worker:
            if packed:
                return ProcessWorker(packed, send, alone=size == 1)
            own = copy.copy(cropper) if cropper.threaded else cropper
            return ThreadWorker(dataclasses.replace(job, cropper=own), send)

        with closing(Pool(start_worker, size, Terms.of(cropper, self.timeout))) as pool:
            yield from pool.run(tasks)


class Terms(NamedTuple):
    """All that a pool needs to know of a cropper."""

    name: str
    slow: bool
    timeout: float | None

    @classmethod
    def of(cls, cropper: Cropper, timeout: float | None) -> "Terms":
        return cls(cropper.info.name, cropper.info.slow, timeout or cropper.timeout)


class Chunking:
    """Sizes chunks by time: long enough to hide what sending one costs, short enough to end together."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._done, self._spent = seconds, 0, 1e-9

    def see(self, results: list[Result]) -> None:
        self._done += len(results)
        self._spent += sum(result.seconds for result in results)

    def size(self, left: int, workers: int) -> int:
        by_time = int(self._seconds * self._done / self._spent)
        return max(1, min(by_time, 4 * self._done, left // (2 * workers), _MAX_CHUNK))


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
        self.returned: list[Task] = []
        self.seats: list[_Seat] = []
        self.inbox: SimpleQueue[tuple[_Seat, Message]] = SimpleQueue()
        self.halted: BaseException | None = None
        self.chunking = Chunking(0 if terms.slow else _CHUNK_SECONDS)

    def run(self, tasks: Tasks) -> Generator[list[Result], None, None]:
        self.tasks = tasks
        while self._feed():
            yield self._collect()
        if self.halted:
            raise self.halted

    def _feed(self) -> bool:
        """Keep every worker supplied; false when nothing is left to wait for."""
        slow = self.terms.slow
        while len(self.seats) < min(self.size, len(self.tasks) + len(self.returned)) and not self.halted:
            self._start()
        for seat in self.seats:
            chunk = self.chunking.size(len(self.tasks) + len(self.returned), self.size)
            if self.halted or len(seat.pending) > (0 if slow else chunk):
                continue
            if self.returned:
                tasks, self.returned = self.returned[:chunk], self.returned[chunk:]
            else:
                tasks, self.tasks = self.tasks[:chunk].tolist(), self.tasks[chunk:]
            if tasks:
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
        if len(self.tasks) and all(len(seat.pending) > 2 for seat in self.seats):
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
        if not (seat.ready and seat.pending):
            return []
        lost = seat.pending.popleft()
        self.returned += seat.pending
        return [failure(lost[0], cause, time.monotonic() - seat.heard)]
