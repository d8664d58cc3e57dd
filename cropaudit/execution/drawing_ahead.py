"""Draw the next few canvases in a second thread, while a lone worker's cropper works on this one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from PIL import Image

from cropaudit.croppers.base import Trial

_AHEAD = 4


class _Early(Trial):
    drawn: Callable[[], Image.Image] | None = None

    def canvas(self, mirror_copy: bool = False) -> Image.Image:
        if mirror_copy or not self.drawn:
            return super().canvas(mirror_copy)
        drawn, self.drawn = self.drawn, None  # The cropper may draw on it, so it is given out once.
        return drawn()


@contextmanager
def drawn_ahead(trials: Sequence[Trial]) -> Iterator[list[Trial]]:
    """The same trials. Nothing is drawn for a cropper that asks for no canvas."""
    pool, started = ThreadPoolExecutor(1), dict[int, Future[Image.Image]]()

    def canvas(index: int) -> Image.Image:
        for each in range(index, min(index + 1 + _AHEAD, len(trials))):
            if each not in started:
                started[each] = pool.submit(trials[each].canvas)
        for skipped in [each for each in started if each < index]:
            del started[skipped]
        return started.pop(index).result()

    early = [_Early(*trial) for trial in trials]
    for index, trial in enumerate(early):
        trial.drawn = partial(canvas, index)
    try:
        yield list(early)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
