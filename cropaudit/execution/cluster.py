"""Run trials on a Dask cluster. Only results come back, and only this machine writes them."""

import contextlib
import secrets
import time
import warnings
from collections import Counter
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from cropaudit import progress
from cropaudit.errors import InputError, StopRun, require
from cropaudit.execution import cluster_worker as remote
from cropaudit.execution.backlog import Backlog, Chunking
from cropaudit.execution.executor import Terms, Workers
from cropaudit.execution.job import Job, Tasks
from cropaudit.execution.worker_files import Bundle
from cropaudit.runs.trial_result import Result

_CONNECTING_SECONDS = 10
_WAIT_FOR_WORKERS_SECONDS = 600
_CHUNK_SECONDS = 1
_ATTEMPTS = 3


class _Chunk(NamedTuple):
    tasks: Tasks
    worker: str
    """The one that holds its block. Another runs it if that one is gone."""
    attempt: int = 1


class DaskExecutor:
    """Connects when it is first used. `workers` limits how many of the cluster's threads it takes."""

    def __init__(self, address: str, workers: int | None = None, timeout: float | None = None) -> None:
        self.address, self.workers, self.timeout = address, workers, timeout
        self._dask = require("distributed", "cluster", "--scheduler")
        self._client: Any = None
        self._session = secrets.token_hex(8)

    @contextlib.contextmanager
    def open(self, job: Job) -> Iterator[Workers]:
        yield partial(self._run, job, Bundle(job), Chunking(0 if job.cropper.info.slow else _CHUNK_SECONDS))

    def _run(
        self, job: Job, bundle: Bundle, chunking: Chunking, tasks: Tasks, blocks: Tasks | None = None
    ) -> Generator[list[Result], None, None]:
        if not len(tasks):
            return
        self._connect()
        terms = Terms.of(job.cropper, self.timeout)
        backlog = Backlog(tasks, None if terms.slow else blocks)
        limit = min(filter(None, (self.workers, job.cropper.max_workers, len(tasks))))
        flying: dict[Any, _Chunk] = {}
        landed: SimpleQueue[Any] = SimpleQueue()
        halted = None

        def send(chunk: _Chunk, asking: remote.Reply | None = None) -> None:
            needed, files = bundle.needed(chunk.tasks), bundle.contents(asking.missing if asking else ())
            order = remote.Order(
                self._session, remote.software(), bundle.job, terms, chunk.tasks, needed, files
            )
            future = self._submit(order, asking.worker if asking else chunk.worker)
            flying[future] = chunk
            future.add_done_callback(landed.put)

        try:
            for threads in self._threads():
                # A second chunk for each thread hides the trip to the worker and back.
                room = sum(threads.values())
                while backlog and not halted and len(flying) < min(limit, room * (2 - terms.slow)):
                    busy = Counter(chunk.worker for chunk in flying.values())
                    _, worker = min((busy[each] / number, each) for each, number in threads.items())
                    send(_Chunk(backlog.take(worker, chunking.size(len(backlog), min(room, limit))), worker))
                # After a halt, a trial that is already on a platform is still worth recording.
                if (halted and not (terms.slow and flying)) or not (flying or backlog):
                    break
                try:
                    future = landed.get(timeout=0.2)
                except Empty:
                    continue
                chunk = flying.pop(future)
                if (reply := self._reply(future, chunk)) is None:
                    send(chunk._replace(attempt=chunk.attempt + 1))
                elif reply.missing:
                    send(chunk, reply)
                else:
                    halted = halted or reply.halted
                    chunking.see(reply.results)
                    yield reply.results
        finally:
            for future in flying:
                future.release()
        if halted:
            raise halted

    def close(self) -> None:
        if self._client is None:
            return
        with contextlib.suppress(Exception):  # Workers that cannot be reached tidy up by themselves later.
            self._client.run(
                remote.leave, self._session, on_error="ignore", callback_timeout=_CONNECTING_SECONDS
            )
        with contextlib.suppress(Exception):
            self._client.close(timeout=_CONNECTING_SECONDS)

    def _connect(self) -> None:
        try:
            self._client = self._client or self._dask.Client(
                self.address, timeout=_CONNECTING_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {self.address!r} ({error}). "
                "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
            ) from error

    def _threads(self) -> Iterator[dict[str, int]]:
        """The threads of each worker, again and again, since workers come and go."""
        seen, told = time.monotonic(), False
        while True:
            with self._connected():
                threads = self._client.nthreads()
            asked = time.monotonic()
            if threads:
                seen, told = asked, False
            elif asked - seen > _WAIT_FOR_WORKERS_SECONDS:
                raise StopRun(f"{self.address} has no workers. Start some, and the same command resumes.")
            elif not told:
                progress.notice(f"Waiting for workers at {self.address}. Start one with: dask worker ADDRESS")
                told = True
            while time.monotonic() - asked < 1:
                yield threads

    def _submit(self, order: remote.Order, worker: str) -> Any:
        # Dask advises scattering large data, but what is scattered dies with its worker.
        with self._connected(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(
                partial(remote.carry_out, order),
                key=f"cropaudit-{secrets.token_hex(16)}",
                workers=worker,
                allow_other_workers=True,
            )

    def _reply(self, future: Any, chunk: _Chunk) -> remote.Reply | None:
        """`None` if the chunk was lost with its workers, and is worth sending again."""
        try:
            reply: remote.Reply = future.result(timeout=_CONNECTING_SECONDS)
        except (self._dask.KilledWorker, CancelledError, TimeoutError) as error:
            if chunk.attempt < _ATTEMPTS:
                return None
            raise StopRun(
                f"The cluster keeps losing trials ({error!r}). See its logs; the same command resumes."
            ) from error
        except Exception as error:
            raise StopRun(
                f"The cluster at {self.address} could not run trials: {error!r}. Its scheduler and workers "
                f"each need {remote.software()}, and some free disk. Then the same command resumes."
            ) from error
        finally:
            future.release()
        return reply

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # What Dask raises depends on how far its reconnecting has got.
            raise StopRun(
                f"Lost the Dask scheduler at {self.address} ({type(error).__name__}). "
                "Stored trials are safe, and the same command resumes."
            ) from error
