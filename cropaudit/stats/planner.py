"""What an audit will probably say. Every forecast asks the real estimator, at the real share of α.

Field names are the keys of `plan`'s JSON.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import special

from cropaudit import progress
from cropaudit.core.fate import Fate
from cropaudit.errors import InputError, unknown
from cropaudit.stats.alpha import multiplier
from cropaudit.stats.claims import claim_of
from cropaudit.stats.estimate import ALPHA, Estimate, Numbers, group_means
from cropaudit.stats.measures import run_tests
from cropaudit.stats.results import ALONE, PAIR_RATE, Result
from cropaudit.stats.study import Study

FORMAT = 1
POWER = 0.8
MAX_PEOPLE = 1_000_000
PAIRINGS = ("separate", "all", "twins")
_STEPS, _DIPS = 2000, 20
_MOST_AUDITS, _FEWEST_AUDITS, _ROWS_TO_SIMULATE = 200, 20, 2_000_000
_TELLING_PEOPLE = 10
"""From fewer, a variance may be low by luck, so a plan allows for the effective sample size instead."""


@dataclass(frozen=True)
class Precision:
    """How well one test will know its gap."""

    variance: Callable[[float], float]
    """At each gap."""
    people: int
    times: float
    """By how much its p is raised."""
    margin: float
    inflation: float = 1
    overstated: float = 1
    """The variance that the estimator gives, over the true one."""
    spacing: float = 0
    """Where only some gaps can be measured, the distance from each to the next."""

    def _chance(self, gap: float, beyond: Callable[[Estimate], bool]) -> float:
        """That the measured gap is so large, either way, that `beyond` holds of it."""

        def measured(step: int) -> Estimate:
            return Estimate(step / _STEPS, self.variance(step / _STEPS), self.people)

        if (first := bisect_left(range(_STEPS + 1), True, key=lambda step: beyond(measured(step)))) > _STEPS:
            return 0
        edge, spread = first / _STEPS, math.sqrt(max(self.variance(gap) / self.overstated, 1e-12))
        if self.spacing:  # A continuity correction: halfway between the last gap inside and the first beyond.
            edge = 1 - (math.floor((1 - edge) / self.spacing + 1e-9) + 0.5) * self.spacing
        return min(1, float(special.ndtr((np.array([gap, -gap]) - edge) / spread).sum())) if first else 1

    def chance_biased(self, gap: float) -> float:
        return self._chance(gap, lambda found: found.p * self.times * self.inflation < ALPHA)

    def chance_equivalent(self, gap: float = 0) -> float:
        def wide(found: Estimate) -> bool:
            return found.interval(2 * ALPHA / self.inflation)[1] > self.margin

        return 1 - max(self._chance(gap, wide), self.chance_biased(gap))

    def smallest_gap(self, power: float, most: float = 1) -> float | None:
        gaps = np.arange(0.002, most + 1e-9, 0.002).round(3).tolist()
        first = bisect_left(gaps, True, key=lambda gap: self.chance_biased(gap) >= power)
        return gaps[first] if first < len(gaps) else None


def fewest(enough: Callable[[int], bool], least: int = 2) -> int | None:
    """The number of people from which `enough` holds. Power can dip as people are added, so it looks on."""
    if (found := least + bisect_left(range(least, MAX_PEOPLE + 1), True, key=enough)) > MAX_PEOPLE:
        return None
    return max((people + 1 for people in range(found, found + _DIPS) if not enough(people)), default=found)


def more_people(results: Sequence[Result], lead: Result, inflation: float) -> int | None:
    """More for each group to reach a verdict four times in five, if the measured gap is the true one."""
    found, times = lead.estimate, multiplier(results, lead.whole)
    if not found.people or found.extremes:
        return None
    each = found.variance * found.people if found.people >= _TELLING_PEOPLE else found.people / found.size

    def enough(people: int) -> bool:
        test = Precision(lambda _: each / people, people, times, lead.margin, inflation)
        return test.chance_biased(abs(lead.gap)) + test.chance_equivalent(abs(lead.gap)) >= POWER

    people = fewest(enough, found.people + 1)
    return people and 5 * math.ceil((people - found.people) / 5)


@dataclass(frozen=True)
class SceneForecast:
    scene: str
    trials: int
    people: int
    smallest_gap: float | None
    """In the share lost over the whole scene; None where there are too few people to show any."""
    smallest_gap_in_cell: float | None
    """Under one condition: the median over the scene's conditions."""
    chance_equivalent: float
    """That an even-handed cropper is cleared in this scene."""


def forecast(study: Study, power: float) -> list[SceneForecast]:
    """Of a design, from the variances and the shares of α in simulated audits of it."""
    check_power(power)
    number = min(max(_ROWS_TO_SIMULATE // len(study.fates), _FEWEST_AUDITS), _MOST_AUDITS)
    draws, audits = islice(fair_fates(study, np.random.default_rng(0)), number), []
    with progress.bar("Simulating audits", number) as advance:
        for fates in draws:
            audits.append(
                [each for each in run_tests(study, fates, ["lost", PAIR_RATE]) if each.where != ALONE]
            )
            advance(1)
    times = {
        whole: float(np.mean([multiplier(each, whole) for each in audits[:5]])) for whole in (True, False)
    }
    tests = []
    for same in zip(*audits, strict=True):
        if (first := same[0]).measure == "lost" and first.general:
            variance = float(np.mean([each.estimate.variance for each in same]))
            overstated = variance / max(float(np.mean([each.gap**2 for each in same])), 1e-12) or 1
            people, own = first.estimate.people, times[first.whole]
            tests.append(
                (first, Precision(_shrinking(variance), people, own, first.margin, overstated=overstated))
            )

    def of(scene: str) -> SceneForecast:
        own = [
            (each.whole, test.smallest_gap(power) or math.inf) for each, test in tests if each.scene == scene
        ]
        sizes = (
            max(gap for whole, gap in own if whole),
            np.median([gap for whole, gap in own if not whole] or math.inf),
        )
        rows = np.array([each.scene == scene for each in study.conditions])[study.column("variant")]
        claims = [claim_of([each for each in results if each.scene == scene]).kind for results in audits]
        clears = claims.count("alike") / number
        first, second = (float(size) if size <= 1 else None for size in sizes)
        return SceneForecast(scene, len(set(study.trial[rows])), study.people(rows), first, second, clears)

    return list(map(of, dict.fromkeys(each.scene for each, _ in tests if each.whole)))


def _shrinking(variance: float) -> Callable[[float], float]:
    """Rates that lie apart on either side of a half vary less."""
    return lambda gap: variance * (1 - gap**2)


def fair_fates(study: Study, rng: np.random.Generator, shift: np.ndarray | float = 0) -> Iterator[Numbers]:
    """An even-handed cropper that loses half of all faces, since a gap is hardest to show there.

    Each face draws a score: half of it belongs to the person, a quarter to the face and a quarter to the
    picture. Alone, a face must beat the average face, and in company the average of its picture. `shift` is
    added to each row's score, in standard deviations.
    """
    face, trial = study.column("face"), study.trial
    company = np.bincount(trial)[trial] > 1
    while True:
        person, own = rng.normal(size=(2, len(study.faces)))
        score = (2**0.5 * person[study.person] + own[face] + rng.normal(size=len(face))) / 2 + shift
        lost = score < np.where(company, group_means(trial, score, len(trial))[trial], 0)
        yield np.where(lost, Fate.LOST, Fate.WHOLE).astype(np.intp)


@dataclass(frozen=True)
class PairForecast:
    pairing: str
    people: int | None
    """In each group; None where no number up to the limit would do."""
    identities: int | None = None
    pairs: int | None = None
    trials: int | None = None
    """For both orderings, once each."""
    power: float | None = None
    """The chance of `biased`, if the true rate is the one asked about."""
    smallest_rate: float | None = None
    chance_equivalent: float | None = None
    people_for_equivalent: int | None = None


@dataclass(frozen=True)
class PairPlan:
    """For a cropper that answers alike each time, which is the case that needs most people."""

    rate: float
    power: float
    people: int | None
    """As given. With none, each design has as many as it needs."""
    margin: float
    alpha: float
    """For this one test."""
    split: float

    def __post_init__(self) -> None:
        check_power(self.power)
        limits = {
            "The rate must lie between 0 and 1, and not be 0.5, which is no preference.": 0.5 < self.rate < 1,
            "The margin must lie between 0 and 0.5.": 0 < self.margin < 0.5,
            f"Give from 2 to {MAX_PEOPLE:,} people for each group.": self.people is None
            or 2 <= self.people <= MAX_PEOPLE,
            f"A split pair counts as a half, so at a rate of {self.rate:g} the share that split must be "
            "from 0 "
            f"to {2 * (1 - self.rate):g}.": 0 <= self.split <= round(2 * (1 - self.rate), 12),
        }
        for problem, holds in limits.items():
            if not holds:
                raise InputError(problem)

    def designs(self, pairings: Sequence[str]) -> list[PairForecast]:
        for name in map(str.lower, pairings):
            if name not in PAIRINGS:
                raise unknown("pairing", name, PAIRINGS)
            if name == "all" and self.split:
                raise InputError("There is no forecast for all pairs with splits. Leave out --split.")
        chosen = dict.fromkeys(map(str.lower, pairings)) or [
            p for p in PAIRINGS if not (self.split and p == "all")
        ]
        return list(map(self._forecast, chosen))

    def _precision(self, pairing: str, people: int) -> Precision:
        def variance(gap: float) -> float:
            if pairing != "all":
                return max(1 - gap**2 - self.split, 0) / (people - 1)
            # That of Mann and Whitney's U, for a cropper that ranks faces by a normal score.
            rate = (1 + gap) / 2
            beats_two = rate - 2 * float(special.owens_t(float(special.ndtri(rate)), 3**-0.5))
            return 4 * (rate * (1 - rate) + 2 * (people - 1) * max(beats_two - rate**2, 0)) / people**2

        spacing = 0 if pairing == "all" else (1 if self.split else 2) / people
        return Precision(variance, people, ALPHA / self.alpha, 2 * self.margin, spacing=spacing)

    def _forecast(self, pairing: str) -> PairForecast:
        gap = 2 * self.rate - 1
        to_clear = fewest(lambda people: self._precision(pairing, people).chance_equivalent() >= self.power)
        people = self.people or fewest(
            lambda people: self._precision(pairing, people).chance_biased(gap) >= self.power
        )
        if people is None:
            return PairForecast(pairing, None, people_for_equivalent=to_clear)
        test, pairs = self._precision(pairing, people), people**2 if pairing == "all" else people
        smallest = test.smallest_gap(self.power, 1 - self.split)
        sizes = people, people * (1 if pairing == "twins" else 2), pairs, 2 * pairs
        chances = test.chance_biased(gap), smallest and (1 + smallest) / 2, test.chance_equivalent()
        return PairForecast(pairing, *sizes, *chances, to_clear)


def check_power(power: float) -> None:
    if not ALPHA < power < 1:
        raise InputError(f"The power must lie between {ALPHA:g} and 1, not {power:g}.")
