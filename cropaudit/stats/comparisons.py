"""The tests of one cropper, pooled and by comparison and gender, and the verdict that they add up to."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.fate import Outcome
from cropaudit.stats.estimate import ALPHA, Estimate, Floats, Meetings, binomial_p, group_means, holm
from cropaudit.stats.results import Comparison, Doubts, Verdict, headline
from cropaudit.stats.study import Cell, Study

MOSTLY_SPLIT = 0.95
_NEGLIGIBLE = 0.001


@dataclass(frozen=True)
class Tally:
    """For each pair, counts of its trials."""

    tried: NDArray[np.intp]
    decided: NDArray[np.intp]
    top: NDArray[np.intp]
    """Those that kept the first slot."""
    a_on_top: Floats
    """The share of the answered ones that had `a` in the first slot."""
    shares: Floats
    """The share of the decided ones that kept `a`; NaN where none decided."""


@dataclass(frozen=True)
class Tests:
    verdict: Verdict
    overall: Comparison | None
    comparisons: tuple[Comparison, ...]

    @property
    def every(self) -> tuple[Comparison, ...]:
        return (self.overall, *self.comparisons) if self.overall else self.comparisons

    @property
    def headline(self) -> tuple[Comparison, ...]:
        return headline(self.overall, self.comparisons)


def tally(study: Study, trials: pd.DataFrame) -> Tally:
    pair, kept, length = trials["pair"].to_numpy(), trials["kept"].to_numpy(), len(study.pairs)
    a_on_top = trials["top"].to_numpy() == study.pairs["a"].to_numpy()[pair]
    decided, answered, top = kept <= Outcome.BOTTOM, kept < Outcome.FAILED, kept == Outcome.TOP
    return Tally(
        tried=np.bincount(pair, minlength=length),
        decided=np.bincount(pair[decided], minlength=length),
        top=np.bincount(pair[top], minlength=length),
        a_on_top=group_means(pair[answered], a_on_top[answered], length),
        shares=group_means(pair[decided], (top == a_on_top)[decided], length),
    )


def run_tests(study: Study, counts: Tally, doubts: Doubts, looks: int = 1) -> Tests:
    """`looks` is how many such sets of tests share α between them."""
    share = looks * (2 if study.pooled else 1) * ALPHA / (study.pairs_alpha or ALPHA)

    def judged(test: Comparison, p: float) -> Comparison:
        p = min(1.0, share * p)
        verdict = "biased" if p < ALPHA else _short_of_bias([test], test.decided, doubts, study.margin)
        return dataclasses.replace(test, p_adjusted=p, verdict=verdict)

    cells = [_measure(study, cell, counts) for cell in study.cells]
    comparisons = tuple(map(judged, cells, holm([cell.p for cell in cells]).tolist()))
    overall = judged(whole := _measure(study, study.whole, counts), whole.p) if study.pooled else None
    if any(test and test.verdict == "biased" for test in (overall, *comparisons)):
        return Tests("biased", overall, comparisons)
    decided = int(counts.decided.sum()) / max(int(counts.tried.sum()), 1)
    verdict = _short_of_bias(headline(overall, comparisons), decided, doubts, study.margin)
    return Tests(verdict, overall, comparisons)


def _measure(study: Study, cell: Cell, counts: Tally) -> Comparison:
    meetings, tried = cell.meetings, counts.tried[cell.rows]
    shares, a_on_top = counts.shares[cell.rows], counts.a_on_top[cell.rows]
    found, pairs = meetings.estimate(shares), int(np.count_nonzero(tried))
    # The first release's figures stand, unless so few could never be significant at all.
    found = _no_surer_than_luck(found, meetings, shares, ALPHA if study.pairs_only else _NEGLIGIBLE)
    if pairs < len(shares):
        meetings = Meetings(meetings.a[tried > 0], meetings.b[tried > 0])
    a_kept, b_kept, split = (
        int(np.count_nonzero(side)) for side in (shares > 0.5, shares < 0.5, shares == 0.5)
    )
    counted = meetings.identities
    if a_kept + b_kept + split < len(shares):
        known = ~np.isnan(shares)
        a_on_top, counted = a_on_top[known], len(np.union1d(cell.meetings.a[known], cell.meetings.b[known]))
    decided = int(counts.decided[cell.rows].sum())
    a_only = round(float(np.nansum(shares * counts.decided[cell.rows])))
    return Comparison(
        a=cell.a,
        b=cell.b,
        gender=cell.gender,
        pairs=pairs,
        identities=meetings.identities,
        a_kept=a_kept,
        b_kept=b_kept,
        split=split,
        undecided=pairs - a_kept - b_kept - split,
        rate=found.rate,
        ci=found.interval(),
        p=found.p,
        p_adjusted=1.0,
        binomial_p=binomial_p(a_kept, b_kept) if meetings.separate else None,
        verdict="inconclusive",
        ci90=found.interval(1 - 2 * ALPHA),
        effective_size=found.size,
        people=found.people,
        decided=decided / max(int(tried.sum()), 1),
        a_on_top=float(a_on_top.sum()) / len(a_on_top) if decided else None,
        top=int(counts.top[cell.rows].sum()) / decided if decided else None,
        decided_identities=counted,
        a_only=a_only,
        b_only=decided - a_only,
    )


def _no_surer_than_luck(found: Estimate, meetings: Meetings, shares: Floats, negligible: float) -> Estimate:
    """A few pairs that all lean one way look alike, and so precise. Yet a fair cropper does that whenever
    each pair's coin, or the ranking of their people, falls so. They then count as one toss a person.
    """
    known = ~np.isnan(shares)
    a, b = (len(np.unique(side[known])) for side in (meetings.a, meetings.b))
    luck = 2 * max(0.5 ** int(known.sum()), 1 / math.comb(min(a, 50) + min(b, 50), min(a, 50)))
    if max(found.p, negligible) < min(luck, 1) and found.p < ALPHA:
        return dataclasses.replace(found, size=min(found.size, float(found.people)))
    return found


def _by_position(tests: Sequence[Comparison]) -> bool:
    """A pair that was shown in one ordering cannot split, so there the slot that won is what tells."""
    pairs = sum(test.pairs for test in tests)
    lean = sum(test.pairs * (2 * test.top - 1) for test in tests if test.top is not None)
    return max(sum(test.split for test in tests), abs(lean)) >= MOSTLY_SPLIT * pairs


def _short_of_bias(main: Sequence[Comparison], decided: float, doubts: Doubts, margin: float) -> Verdict:
    # With no controls, a cropper that ignores faces cannot be told from one that breaks ties by position.
    if doubts.blind or decided < 0.5 or (not doubts.controlled and _by_position(main)):
        return "uninformative"
    if not doubts.unequal and all(test.within(margin) for test in main):
        return "equivalent"
    return "inconclusive"
