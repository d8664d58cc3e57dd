"""Find changes in a series of runs that is looked at after every run, for as long as it lasts.

The series has one allowance for a false alarm, which the looks spend between them. What a look
finds depends only on the runs up to it, so a later run never takes an alert back.
"""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cropaudit.stats.change import Change, Look, Measure, Screen, allowances, change_in
from cropaudit.stats.estimate import ALPHA, Floats

HALF_SPENT = 52
"""Half of α is spent by this look: a year of weekly runs."""
WINDOWS = (1, 2, 4, 8)
"""So many of the latest runs are set against those before them. A small change needs the longer ones."""


@dataclass(frozen=True)
class Shift:
    since: int
    """The first run that behaves in the new way, as far as could be told when it was noticed."""
    noticed: int
    changes: tuple[Change, ...]
    """The measures that moved. Their `p_adjusted` allows for every look that the series may ever take."""


def spent_on(look: int) -> float:
    """The share of α for the first, second, ... look. The shares add up to 1."""
    return HALF_SPENT / ((look + HALF_SPENT - 1) * (look + HALF_SPENT))


def shifts(runs: Iterable[Look], measures: Sequence[Measure], croppers: int = 1) -> Iterator[Shift]:
    """Each change of behaviour, after which the runs before it are set aside. `croppers` share α."""
    shares, screen = allowances(measures), Screen(measures)
    totals: list[Look] = []

    def moved(window: int, allowed: Floats) -> list[Change]:
        before = totals[-window - 1]
        after = totals[-1] - before
        found = []
        for index in np.flatnonzero(screen.least_p(before, after) < ALPHA * allowed).tolist():
            change = change_in(measures[index], before, after)
            found.append(dataclasses.replace(change, p_adjusted=float(change.p / allowed[index])))
        return [change for change in found if change.significant]

    for number, run in enumerate(runs):
        totals.append(totals[-1] + run if totals else run)
        if not (windows := [window for window in WINDOWS if window < len(totals)]):
            continue
        allowed = shares * spent_on(number) / len(windows) / croppers
        if not any(moved(window, allowed) for window in windows):
            continue
        splits = {window: moved(window, allowed) for window in range(1, len(totals))}
        window = min((each for each in splits if splits[each]), key=lambda each: _clearest(splits[each]))
        yield Shift(number - window + 1, number, tuple(splits[window]))
        earlier = totals[-window - 1]
        totals[:] = [total - earlier for total in totals[-window:]]


def _clearest(changes: Sequence[Change]) -> tuple[float, float]:
    # With few people many splits reach the least p that there is, and the size of the change decides.
    return min((change.p_adjusted, -abs(change.change or 0)) for change in changes)
