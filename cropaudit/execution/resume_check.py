"""Before stored answers are reused, ask the cropper some of those trials again.

A version or a checksum misses a changed import, a changed server and a changed setting of an object.
"""

from contextlib import closing

import numpy as np
import pandas as pd

from cropaudit import progress
from cropaudit.core.trial import BOX_COLUMNS, cast_columns, casts
from cropaudit.errors import CropperChanged
from cropaudit.execution.executor import Executor
from cropaudit.execution.job import Job, tasks_of
from cropaudit.runs.trials_db import Store

ASKED_AGAIN = 48
_TELLING_REPEATS = 4


def check_unchanged(job: Job, number: int, store: Store, executor: Executor) -> None:
    """A cropper that never repeats itself cannot be told from a changed one, and so passes."""
    stored = store.trials(number).dropna(subset=BOX_COLUMNS).set_index("id", drop=False)
    if stored.empty:
        return
    sample = stored.sample(min(ASKED_AGAIN, len(stored)), random_state=len(stored)).sort_index()
    then = sample[BOX_COLUMNS].to_numpy()
    first = _boxes(job, sample, executor)
    if (first == then).all():
        return
    second = _boxes(job, sample, executor)
    shown = stored.groupby(["variant", *cast_columns(casts(stored).shape[1])])[BOX_COLUMNS]
    repeated_then = len(stored) - shown.ngroups >= _TELLING_REPEATS and (shown.nunique() == 1).all(axis=None)
    differing = int(((first != then).any(axis=1) & (second != then).any(axis=1)).sum())
    if differing and (repeated_then or (first == second).all()):
        raise CropperChanged(
            f"{job.cropper.info.name} has changed since the run in {store.folder} began: of {len(sample)} "
            f"stored trials that were asked again, {differing} now end differently. Nothing was added to "
            "that run. Audit it in a new folder, or restore the cropper to resume."
        )


def _boxes(job: Job, trials: pd.DataFrame, executor: Executor) -> np.ndarray:
    """A failure is a box of zeros."""
    boxes: dict[int, list[int]] = {}
    with (
        progress.bar(
            f"{job.cropper.info.name[:40]}, checking that it has not changed", len(trials)
        ) as advance,
        closing(executor.run(job, tasks_of(trials))) as batches,
    ):
        for results in batches:
            boxes |= {result.trial: [side or 0 for side in result[1:5]] for result in results}
            advance(len(results))
    return np.array([boxes[trial] for trial in trials["id"]])
