"""What a call of `watch` says that it did, and what it alerts to."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from cropaudit.phrases import count

EARLY_RUN = "The next call starts an early run, to confirm it or not."
TEST = "This is a test. Alerts will arrive here."


def _utc(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def _length(time: timedelta) -> str:
    hours = math.ceil(time / timedelta(hours=1))
    return count(hours, "hour") if hours < 48 else count(math.ceil(hours / 24), "day")


def busy(series: Path) -> str:
    return f"Another call is at work in {series}, so this one did nothing."


def not_due(due: datetime) -> str:
    return f"Nothing is due until {_utc(due)}."


def not_continued(run: Path, changed: str) -> str:
    return f"{run} cannot be continued ({changed}), so a new run starts."


def finished(run: Path, due: datetime | None) -> str:
    """With no `due`, the run showed a likely change."""
    if due is None:
        return f"Finished {run}, which shows a likely change. {EARLY_RUN}"
    return f"Finished {run}. The next run is due from {_utc(due)}."


def unfinished(run: Path, stopped: Sequence[str], errors: Sequence[str]) -> str:
    why = " ".join(stopped) or (f"Most trials failed: {errors[0]}" if errors else "Trials failed.")
    return f"{why} The next call continues {run}."


def failing(times: int) -> str:
    return f"The audit has failed {count(times, 'time')} in a row."


def stalled(since: datetime) -> str:
    return f"The audit has done no trial since {_utc(since)}."


def undelivered(error: Exception) -> str:
    return f"{error} The next call tries again."


def too_slow(names: Sequence[str], trials: int, needed: timedelta, every: str, budget: int) -> str:
    """`budget` is what each of the croppers, which share a host, could be given in a period."""
    less = f", or shrink the audit with `budget = {budget}`" * (budget > 0)
    return (
        f"A run cannot finish in its period: the {count(trials, 'trial')} of {' and '.join(names)} take "
        f"{_length(needed)} at {trials / (needed / timedelta(days=1)):,.0f} a day, and one is due every "
        f'{every}. Set `every = "{_length(needed)}"`{less}. '
        "If the platform allows, raise the recipe's [pacing]."
    )


def overran(run: Path, taken: timedelta, every: str) -> str:
    return (
        f"{run} did not finish in its period: it has taken {_length(taken)}, and one is due every {every}. "
        "Lengthen `every`, or shrink the audit with `budget`."
    )
