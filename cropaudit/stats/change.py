"""Did a cropper change between two looks at the same pairs? A paired test, clustered by identity."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from cropaudit.core.fate import Outcome
from cropaudit.core.trial import Kind
from cropaudit.phrases import gender_noun
from cropaudit.stats.comparisons import tally
from cropaudit.stats.estimate import ALPHA, Floats, Meetings, People, group_means, holm
from cropaudit.stats.results import Interval
from cropaudit.stats.study import Cell, Study


class Aspect(IntEnum):
    """The rows of `pair_shares`. Baseline files store them in this order."""

    RATE = 0
    NO_FACE = 1
    POSITION = 2


def pair_shares(study: Study) -> Floats:
    """A row for each aspect and a column for each pair; NaN where no trial of the pair says."""
    trials = study.of_kind(Kind.PAIR)
    pair, kept, length = trials["pair"].to_numpy(), trials["kept"].to_numpy(), len(study.pairs)
    answered, decided = kept != Outcome.FAILED, kept <= Outcome.BOTTOM
    return np.stack(
        [
            tally(study, trials).shares,
            group_means(pair[answered], kept[answered] == Outcome.NEITHER, length),
            group_means(pair[decided], kept[decided] == Outcome.TOP, length),
        ]
    )


@dataclass(frozen=True)
class Look:
    """The shares of one run, or of several added up. Each run counts as it does in its own report."""

    sums: Floats
    weights: Floats
    runs: int = 1

    @classmethod
    def of(cls, shares: Floats) -> Self:
        return cls(np.nan_to_num(shares), (~np.isnan(shares)).astype(np.float64))

    def __add__(self, other: "Look") -> "Look":
        return Look(self.sums + other.sums, self.weights + other.weights, self.runs + other.runs)

    def __sub__(self, other: "Look") -> "Look":
        return Look(self.sums - other.sums, self.weights - other.weights, self.runs - other.runs)


@dataclass(frozen=True)
class Measure:
    """One share that may change: an aspect, over some of the pairs."""

    name: str
    aspect: Aspect
    main: bool
    """The main measures share half of α, and the comparisons and gender cells the other half."""
    pairs: NDArray[np.intp]
    people: People
    """The two identities of each of those pairs."""


def measures_for(study: Study) -> list[Measure]:
    """The rate of each of an audit's tests, crops that keep no face, and the preference for a slot."""

    def over(cell: Cell, name: str, aspect: Aspect, main: bool) -> Measure:
        return Measure(
            name, aspect, main, np.arange(len(study.pairs))[cell.rows], study.pair_people[cell.rows]
        )

    def rate(cell: Cell, main: bool) -> Measure:
        among = f" among {gender_noun(cell.gender)}" if cell.gender else ""
        return over(cell, f"{cell.a.noun} kept over {cell.b.noun}{among}", Aspect.RATE, main)

    return [
        *([rate(study.whole, True)] if study.pooled else []),
        *(rate(cell, not study.pooled and not cell.gender) for cell in study.cells),
        over(study.whole, "no face kept", Aspect.NO_FACE, True),
        over(study.whole, f"the {study.slots[0]} slot kept", Aspect.POSITION, True),
    ]


@dataclass(frozen=True)
class Change:
    """Field names are the keys of the JSON that `compare`, `check` and `history` print."""

    measure: str
    aspect: str
    main: bool
    before: float | None
    after: float | None
    change: float | None
    ci: Interval
    people: int
    p: float
    p_adjusted: float = 1.0

    @property
    def significant(self) -> bool:
        return self.p_adjusted < ALPHA


def leading(moved: Sequence[Change]) -> list[Change]:
    """Those worth telling: where a main rate has moved, its cells only say the same again."""
    whole = any(change.main and change.aspect == "rate" for change in moved)
    return [change for change in moved if change.main or not whole]


def allowances(measures: Sequence[Measure]) -> Floats:
    """Each measure's share of α."""
    main = np.array([measure.main for measure in measures])
    return np.asarray(1 / np.where(main, main.sum(), (~main).sum()) / len(set(main)))


def changes(before: Look, after: Look, measures: Sequence[Measure]) -> list[Change]:
    """Test every measure. Together they raise a false alarm at most 5% of the time."""
    found = [change_in(measure, before, after) for measure in measures]
    families = {measure.main for measure in measures}
    for main in families:
        members = [number for number, measure in enumerate(measures) if measure.main == main]
        for number, p in zip(members, holm([found[number].p for number in members]).tolist(), strict=True):
            found[number] = dataclasses.replace(found[number], p_adjusted=min(1.0, len(families) * p))
    return found


def change_in(measure: Measure, before: Look, after: Look) -> Change:
    """The difference of the two runs' own rates, so a pair that only one of them decided still counts."""
    (old, old_part), (new, new_part) = _centred(measure, before), _centred(measure, after)
    known = [look.weights[measure.aspect, measure.pairs] > 0 for look in (before, after)]
    people = min(np.count_nonzero(np.bincount(side)) for each in known for side in measure.people[each].T)
    change = None if old is None or new is None else new - old
    untested = Change(
        measure.name,
        measure.aspect.name.lower(),
        measure.main,
        old,
        new,
        change,
        (-1.0, 1.0),
        int(people),
        1.0,
    )
    # Even if every person moved the same way, so few would do that by chance this often.
    floor = 0.5 ** (untested.people - 1)
    if change is None or floor > ALPHA:
        return untested
    either = known[0] | known[1]
    variance = Meetings(*measure.people[either].T).variance((new_part - old_part)[either] * either.sum())
    # As if one more person had flipped in each run, so that few flips, or none, are never certainty.
    unseen = (1 / before.runs + 1 / after.runs) / people**2
    error = float(np.sqrt(variance + unseen))
    reach = float(special.stdtrit(people - 1, 1 - ALPHA / 2)) * error
    return dataclasses.replace(
        untested,
        ci=(max(change - reach, -1.0), min(change + reach, 1.0)),
        p=max(floor, 2 * float(special.stdtr(people - 1, -abs(change) / error))),
    )


class Screen:
    """A lower bound on the p of `change_in`, for all measures at once: it leaves the clustering out."""

    def __init__(self, measures: Sequence[Measure]) -> None:
        self._sizes = np.array([len(measure.pairs) for measure in measures])
        self._starts = np.cumsum(self._sizes) - self._sizes
        pairs = max(measure.pairs.max() for measure in measures) + 1
        self._cells = np.concatenate([measure.aspect * pairs + measure.pairs for measure in measures])

    def least_p(self, before: Look, after: Look) -> Floats:
        rates, parts = [], []
        for look in (before, after):
            sums, weights = look.sums.take(self._cells), look.weights.take(self._cells)
            totals = np.maximum(np.add.reduceat(weights, self._starts), 1)
            rates.append(np.add.reduceat(sums, self._starts) / totals)
            parts.append((sums - rates[-1].repeat(self._sizes) * weights) / totals.repeat(self._sizes))
        variances = np.add.reduceat((parts[1] - parts[0]) ** 2, self._starts)
        return np.asarray(2 * special.ndtr(-np.abs(rates[1] - rates[0]) / np.sqrt(variances + 1e-30)))


def _centred(measure: Measure, look: Look) -> tuple[float | None, Floats]:
    """The rate, and how far each pair pulls it."""
    sums, weights = look.sums[measure.aspect, measure.pairs], look.weights[measure.aspect, measure.pairs]
    if not (total := weights.sum()):
        return None, weights
    rate = float(sums.sum() / total)
    return rate, (sums - rate * weights) / total
