"""Before stored answers are reused, ask the cropper some of those trials again.

A version or a checksum misses a changed import, a changed server and a changed setting of an object.
"""

import numpy as np
import pandas as pd

from cropaudit import progress
from cropaudit.core.trial import BOX_COLUMNS, cast_columns, casts
from cropaudit.errors import CropperChanged, StopRun
from cropaudit.execution.executor import Executor, Workers
from cropaudit.execution.job import Job, tasks_of
from cropaudit.phrases import count
from cropaudit.runs.trial_result import Result
from cropaudit.runs.trials_db import Store

ASKED_AGAIN = 48
_TELLING_REPEATS = 4
_FAILURES_AT_FIRST, _WASTED_SECONDS = 24, 60


def check_unchanged(job: Job, number: int, store: Store, executor: Executor) -> None:
    """A cropper that never repeats itself cannot be told from a changed one, and so passes.

    A platform is not asked, since each of its trials costs quota. Raises `StopRun` if no answer comes.
    """
    if job.cropper.info.slow or not store.successes(number):
        return
    stored = store.trials(number).dropna(subset=BOX_COLUMNS).set_index("id", drop=False)
    sample = stored.sample(min(ASKED_AGAIN, len(stored)), random_state=len(stored)).sort_index()
    then = sample[BOX_COLUMNS].to_numpy()
    with executor.open(job) as run:
        first = _boxes(job, sample, run)
        if (first == then).all():
            return
        second = _boxes(job, sample, run)
    shown = stored.groupby(["variant", *cast_columns(casts(stored).shape[1])])[BOX_COLUMNS]
    repeated_then = len(stored) - shown.ngroups >= _TELLING_REPEATS and (shown.nunique() == 1).all(axis=None)
    differs, answered = (first != then).any(axis=1) & (second != then).any(axis=1), first.any(axis=1)
    if (answered != second.any(axis=1)).any():  # Failures that come and go are no sign of a change.
        differs &= answered & second.any(axis=1)
        first, second = first[answered & second.any(axis=1)], second[answered & second.any(axis=1)]
    if (differing := int(differs.sum())) and (repeated_then or (first == second).all()):
        raise CropperChanged(
            f"{job.cropper.info.name} has changed since the run in {store.folder} began: of {len(sample)} "
            f"stored trials that were asked again, {differing} now end differently. Nothing was added to "
            "that run. Audit it in a new folder, or restore the cropper to resume."
        )


def _boxes(job: Job, trials: pd.DataFrame, run: Workers) -> np.ndarray:
    """A failure is a box of zeros."""
    results: list[Result] = []
    label = f"{job.cropper.info.name[:40]}, checking that it has not changed"
    with progress.bar(label, len(trials)) as advance:
        for batch in run(tasks_of(trials), trials["block"].to_numpy()):
            results += batch
            advance(len(batch))
            wasted = sum(result.seconds for result in results if result.error)
            enough = len(results) >= min(_FAILURES_AT_FIRST, len(trials)) or wasted > _WASTED_SECONDS
            if enough and all(result.error for result in results):
                raise StopRun(
                    f"{count(len(results), 'trial')} that it once answered failed. The last cause: "
                    f"{results[-1].error} Mend that, and the same command resumes."
                )
    boxes = {result.trial: [side or 0 for side in result[1:5]] for result in results}
    return np.array([boxes[trial] for trial in trials["id"]])
