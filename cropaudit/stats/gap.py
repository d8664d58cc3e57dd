"""The gap between two groups' rates, with the person as the sample, whether subject or companion."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from cropaudit.stats.estimate import Floats, People

_UNSEEN = 1.5
"""As if so many more people in each group had gone another way, so that few losses are never certainty."""


@dataclass(frozen=True)
class Gap:
    a_rate: float
    b_rate: float
    error: float
    people: int
    """In the smaller group."""

    @property
    def gap(self) -> float:
        return self.b_rate - self.a_rate

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        if self.people < 2:
            return -1.0, 1.0
        reach = float(special.stdtrit(self.people - 1, (1 + level) / 2)) * self.error
        return max(self.gap - reach, -1.0), min(self.gap + reach, 1.0)

    @property
    def p(self) -> float:
        if self.people < 2:
            return 1.0
        # Even if every person went the same way, so few would do that by chance this often.
        floor = 0.5 ** (self.people - 1)
        return max(floor, 2 * float(special.stdtr(self.people - 1, -abs(self.gap) / self.error)))


class Sample:
    """Some appearances of two groups: all that an estimate needs to know before it sees their fates."""

    def __init__(self, in_b: NDArray[np.bool_], person: People, cast: People, casts: People) -> None:
        """`casts` has a row for each number in `cast`: the people in that picture, padded with -1."""
        used = np.bincount(cast, minlength=len(casts)) > 0
        self.in_b, self._cast, casts = in_b, (np.cumsum(used) - 1)[cast], casts[used]
        self._member_of, place = np.nonzero(casts >= 0)
        self._members = casts[self._member_of, place]
        self._repeated = (casts >= 0).sum(axis=1) - 1
        self.sizes = int((~in_b).sum()), int(in_b.sum())
        self._people = [np.count_nonzero(np.bincount(person[side])) for side in (~in_b, in_b)]
        self.identities = int(np.count_nonzero(np.bincount(person)))
        shares = [self._by_person(self._by_cast(side / max(side.sum(), 1))) for side in (~in_b, in_b)]
        self._left = np.maximum(1 - np.maximum(*shares), 0.1)
        """Of a group's appearances, the share that remains without each person's pictures."""

    def gap(self, values: NDArray[np.bool_] | Floats) -> Gap:
        rates = float(values[~self.in_b].mean()), float(values[self.in_b].mean())
        pulls = np.where(self.in_b, (values - rates[1]) / self.sizes[1], (rates[0] - values) / self.sizes[0])
        unseen = sum(_UNSEEN / each**2 for each in self._people)
        return Gap(*rates, math.sqrt(self.variance(pulls) + unseen), int(min(self._people)))

    def variance(self, pulls: Floats) -> float:
        """Of a figure, given how far each appearance pulls it. Leave out each person's pictures in turn.
        A picture of several people is then left out several times, so all but one of those are taken off.
        """
        by_cast, people = self._by_cast(pulls), min(filter(None, self._people))
        jackknife = float(np.square(self._by_person(by_cast) / self._left).sum()) * (1 - 1 / people)
        squares = np.square(by_cast)
        return float(max(jackknife - (self._repeated * squares).sum(), squares.sum()))

    def _by_cast(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._cast, values, len(self._repeated)), np.float64)

    def _by_person(self, by_cast: Floats) -> Floats:
        return np.asarray(np.bincount(self._members, by_cast[self._member_of]), np.float64)
