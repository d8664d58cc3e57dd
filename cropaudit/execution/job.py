"""What a worker does with its trials, wherever it runs. It writes nothing."""

import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from cropaudit.core.scene import Scene
from cropaudit.core.trial import casts
from cropaudit.croppers.answers import checked
from cropaudit.croppers.base import Cropper, Trial, TrialFailed, Unplaced
from cropaudit.errors import StopRun
from cropaudit.execution.drawing_ahead import drawn_ahead
from cropaudit.faces.portraits import Portraits
from cropaudit.runs.trial_result import Result, failure, success

if TYPE_CHECKING:
    import pandas as pd

OPENING_TRIALS = 12
"""A cropper that fails so many at the start is stopped."""
Task = Sequence[int]
Tasks = NDArray[np.int32]


def tasks_of(trials: "pd.DataFrame") -> Tasks:
    """A row for each trial: its id, number and variant, and then its cast."""
    return np.column_stack([trials[["id", "number", "variant"]].to_numpy(np.int32), casts(trials)])


@dataclass(frozen=True)
class Job:
    """Everything that a worker needs, apart from which trials to run."""

    run_id: str
    seed: int
    cropper: Cropper
    portraits: Portraits
    scenes: tuple[Scene, ...]
    whole_maps: bool = False
    """Send each saliency map back as float32, in place of the byte a cell that is stored."""
    draw_ahead: bool = False
    """For a lone worker, beside which a core is idle."""

    def trial_seed(self, number: int) -> int:
        return self.seed * 100_000_007 + number

    def trial(self, task: Task) -> Trial:
        trial, number, variant, *cast = task
        seed = self.trial_seed(number)
        return Trial(f"{self.run_id}-{trial}", seed, self.scenes[variant], tuple(cast), self.portraits)


def perform(job: Job, tasks: Sequence[Task]) -> Iterator[Result]:
    """One result a task, in order. Only `StopRun` and an interrupt get past this."""
    with (drawn_ahead if job.draw_ahead else nullcontext)([job.trial(task) for task in tasks]) as trials:
        yield from _results(job, tasks, trials)


def _results(job: Job, tasks: Sequence[Task], trials: Sequence[Trial]) -> Iterator[Result]:
    answers = None
    for index, (task, trial) in enumerate(zip(tasks, trials, strict=True)):
        started = time.perf_counter()
        try:
            answers = answers or job.cropper.crop_many(trials[index:])
            crop = checked(next(answers), trial.scene.size, trial.canvas)
            result = success(task[0], crop, time.perf_counter() - started, job.whole_maps)
        except (StopRun, KeyboardInterrupt):
            raise
        except BaseException as error:  # A cropper's sys.exit() fails its trial like any other error.
            answers = None
            expected = isinstance(error, TrialFailed)
            cause = str(error) if expected else f"{type(error).__name__}: {error}"
            evidence = error.evidence if isinstance(error, TrialFailed) else None
            result = failure(
                task[0],
                cause,
                time.perf_counter() - started,
                evidence,
                error.digest if isinstance(error, Unplaced) else None,
            )
        yield result
