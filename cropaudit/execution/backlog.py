"""The trials that no worker has been given yet, and how many to give at once."""

from collections import deque
from collections.abc import Hashable

import numpy as np

from cropaudit.execution.job import Tasks
from cropaudit.runs.trial_result import Result

_MAX_CHUNK = 4096


class Backlog:
    """Gives each worker whole blocks, so that a picture is decoded by one worker only.

    When no block is left, a worker takes half of what another still holds. Without `blocks`, the workers
    share one queue and the trials go out in order.
    """

    def __init__(self, tasks: Tasks, blocks: Tasks | None = None) -> None:
        self._shared, self._left, self._none = blocks is None, len(tasks), tasks[:0]
        self._waiting = deque(
            [tasks] if blocks is None else np.split(tasks, np.flatnonzero(np.diff(blocks)) + 1)
        )
        self._held: dict[Hashable, Tasks] = {}

    def __len__(self) -> int:
        return self._left

    def take(self, worker: Hashable, most: int) -> Tasks:
        worker = None if self._shared else worker
        if not len(own := self._held.get(worker, self._none)):
            own = self._waiting.popleft() if self._waiting else self._steal()
        taken, self._held[worker] = own[:most], own[most:]
        self._left -= len(taken)
        return taken

    def give_back(self, worker: Hashable, tasks: Tasks) -> None:
        """A worker was lost before it ran these. They go out next, with the rest of its block."""
        rest = self._held.pop(None if self._shared else worker, self._none)
        if len(again := np.concatenate([tasks.reshape(-1, rest.shape[1]), rest])):
            self._waiting.appendleft(again)
        self._left += len(tasks)

    def _steal(self) -> Tasks:
        if not self._left:
            return self._none
        busiest = max(self._held, key=lambda worker: len(self._held[worker]))
        held = self._held[busiest]
        self._held[busiest] = held[: len(held) // 2]
        return held[len(held) // 2 :]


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
