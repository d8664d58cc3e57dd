"""The one estimator: a contrast of means, with a variance that is clustered by person and by picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, special

ALPHA = 0.05
GAP, SHARE = (-1, 1), (1,)
"""Signs for `Sample.estimate`: the second arm less the first, or one arm alone."""
_UNSEEN = 0.83
"""A prior, in people who went the other way, since a kind of person may be missing from a sample by luck.

With it, unanimous people count as one coin toss each, and no loss at all gives about the rule of three.
"""

Floats = NDArray[np.float64]
Numbers = NDArray[np.intp]
Mask = NDArray[np.bool_]
Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float
    people: int
    """In the smallest arm. People who are always shown together count as one."""
    limits: Interval = (-1, 1)
    """The least and the greatest value that is possible."""
    means: tuple[float, ...] = ()
    """Of each arm."""
    influence: Floats | None = field(default=None, repr=False, compare=False)
    """Of each person on the value. The correlation of two estimates is that of their influences."""
    extremes: tuple["Estimate", ...] = ()
    """Where some fates are unknown, the least and the greatest estimate that they allow."""
    unseen: float = _UNSEEN
    """The weight of the prior."""

    @cached_property
    def size(self) -> float:
        """The effective sample size: so many coin tosses would be as precise (Kish 1965)."""
        if not self.people:
            return 0
        return (self._share * (1 - self._share) + self.unseen / self.people) / sum(self._variances)

    @property
    def _variances(self) -> tuple[float, float]:
        """Of `_share`: the measured part, and that of the prior."""
        return self.variance / (self.limits[1] - self.limits[0]) ** 2, self.unseen / self.people**2

    @cached_property
    def _degrees(self) -> int:
        """Of freedom, by Satterthwaite's (1946) rule: only the measured part of the variance is uncertain."""
        measured, prior = self._variances
        return int((self.people - 1) * (1 + prior / max(measured, prior / 100)) ** 2)

    @cached_property
    def _share(self) -> float:
        return min(max((self.value - self.limits[0]) / (self.limits[1] - self.limits[0]), 0), 1)

    def interval(self, alpha: float = ALPHA) -> Interval:
        """Wilson's interval at the effective sample size, with Student's t (Dean and Pagano 2015)."""
        if self.extremes:
            return self.extremes[0].interval(alpha)[0], self.extremes[1].interval(alpha)[1]
        low, high = map(float, self.limits)
        if self.people < 2:
            return low, high
        share, k = self._share, _t_quantile(self._degrees, alpha) ** 2 / self.size
        centre, reach = share + k / 2, math.sqrt(k * share * (1 - share) + k * k / 4)
        first, last = (round(low + (high - low) * (centre + side * reach) / (1 + k), 12) for side in (-1, 1))
        return first, last

    @cached_property
    def p(self) -> float:
        """Of the score test against the middle of `limits`. It is never under that of a sign test."""
        if self.extremes:
            least, most = self.extremes
            return 1.0 if least.value <= 0 <= most.value else max(least.p, most.p)
        if self.people < 2:
            return 1.0
        t = abs(2 * self._share - 1) * math.sqrt(self.size)
        return max(0.5 ** (self.people - 1), 2 * float(special.stdtr(self._degrees, -t)))


@lru_cache(maxsize=4096)
def _t_quantile(degrees: float, alpha: float) -> float:
    return float(special.stdtrit(degrees, 1 - alpha / 2))


class _Leverages(NamedTuple):
    """A cluster pulls the mean toward itself, so its influence is scaled up (Bell and McCaffrey 2002)."""

    shares: Floats
    of_person: Floats
    of_cast: Floats
    people: int


class Sample:
    """Rows of a fate table, each in an arm such as a group: all that is known before their fates are."""

    def __init__(self, arm: ArrayLike, person: Numbers, cast: Numbers, casts: sparse.csc_array) -> None:
        """`casts` has a row for each person and a column for each set of people who shared a picture."""
        self.arm, self._person = np.asarray(arm, np.intp), person
        used, self._cast = np.unique(cast, return_inverse=True)
        self._casts = casts[:, used].tocsr()
        self._overlaps = np.diff(casts.indptr)[used] - 1
        self._leverages: _Leverages | None = None

    def estimate(self, values: Floats, weights: Floats, signs: Sequence[int] = GAP) -> Estimate:
        """The sum of the arms' weighted means, each with its sign. A NaN is an unknown value from 0 to 1."""
        if not (unknown := np.isnan(values)).any():
            return self._estimate(values, weights, signs)
        known = self._estimate(np.where(unknown, 0, values), weights * ~unknown, signs)
        if not weights[unknown].any():
            return known
        raises = np.greater(signs, 0)[self.arm]
        filled = (np.where(unknown, fill, values) for fill in (~raises, raises))
        return replace(known, extremes=tuple(self._estimate(each, weights, signs) for each in filled))

    def _estimate(self, values: Floats, weights: Floats, signs: Sequence[int]) -> Estimate:
        arms, limits = len(signs), (sum(min(s, 0) for s in signs), sum(max(s, 0) for s in signs))
        totals = np.bincount(self.arm, weights, arms)
        means = np.bincount(self.arm, weights * values, arms) / np.where(totals, totals, 1)
        if not totals.all():
            return Estimate(0.0, 0.0, 0, limits, tuple(means.tolist()))
        shares = weights / totals[self.arm]
        signed = np.array(signs, float)
        influences = shares * signed[self.arm] * (values - means[self.arm])
        influence, variance, people = self.spread(influences, shares)
        value = float((means * signed).sum())
        return Estimate(value, variance, people, limits, tuple(means.tolist()), influence)

    def spread(self, influences: Floats, shares: Floats) -> tuple[Floats, float, int]:
        """From each row's influence and its share of its arm: each person's influence, the variance, and the
        people in the smallest arm.

        Each person's pictures are a cluster. A picture of several people is then counted several times, so
        all but one of those are taken off (Cameron, Gelbach and Miller 2011).
        """
        if (known := self._leverages) is None or not np.array_equal(shares, known.shares):
            known = self._leverages = self._leverages_of(shares)
        by_cast = np.bincount(self._cast, influences, self._casts.shape[1])
        influence, squares = self._casts @ by_cast * known.of_person, np.square(by_cast * known.of_cast)
        variance = max(np.square(influence).sum() - (self._overlaps * squares).sum(), squares.sum())
        return influence, float(variance), known.people

    def _leverages_of(self, shares: Floats) -> _Leverages:
        (persons, casts), arms = self._casts.shape, int(self.arm.max()) + 1
        weight = np.bincount(self._cast * arms + self.arm, shares, casts * arms).reshape(casts, arms)
        own = np.bincount(self._person * arms + self.arm, shares, persons * arms).reshape(persons, arms)
        people = int(min(np.count_nonzero(own, axis=0).min(), np.count_nonzero(weight, axis=0).min()))
        of_person, of_cast = (
            np.maximum(1 - each.max(axis=1), 0.01) ** -0.5 for each in (self._casts @ weight, weight)
        )
        return _Leverages(shares, of_person, of_cast, people)


def binomial_p(hits: int, misses: int) -> float:
    """The classic two-sided test against a half."""
    more, fewer = max(hits, misses), min(hits, misses)
    return min(1.0, 2 * float(special.betainc(more, fewer + 1, 0.5))) if more else 1.0


def group_means(groups: NDArray[np.integer], values: ArrayLike, length: int) -> Floats:
    """The mean of `values` for each group number; NaN for a group that has none."""
    counts = np.bincount(groups, minlength=length)
    sums = np.bincount(groups, np.asarray(values, dtype=np.float64), length)
    return np.asarray(sums / np.where(counts, counts, np.nan))
