"""Work on many pictures in threads. Decoding and detection release the GIL."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import cv2

from cropaudit.machine import usable_cores

_MOST_WORKERS = 8
Job = TypeVar("Job")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int | None
) -> Generator[Result, None, None]:
    """Results in order, with only a few pictures in memory. `jobs` is read in the calling thread."""
    workers = workers or min(usable_cores(), _MOST_WORKERS)
    pending: deque[Future[Result]] = deque()
    pool, opencv_threads = ThreadPoolExecutor(workers), cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        for job in jobs:
            pending.append(pool.submit(work, job))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        cv2.setNumThreads(opencv_threads)
