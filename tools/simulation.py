"""Simulated audits with a known true rate, judged by the product's own tests.

A simulated cropper scores each face and keeps the higher score. A score is the sum of a part for the
person (half of its variance), a part for that person at that tone, a part for the picture, and a bonus
for group `a` that sets the true rate. Every audit draws new people.
"""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, special

from cropaudit.core.group import Contrast, Group
from cropaudit.stats.comparisons import Tally, Tests, run_tests
from cropaudit.stats.estimate import ALPHA, People, binomial_p
from cropaudit.stats.results import Doubts
from cropaudit.stats.study import Study

AUDITS_A_LAYOUT = 100
"""Designs that are drawn at random are drawn again this often."""
_TONES = ((0, 3), (0, 2), (1, 3))
_GENDERS = np.array(["female", "male"])


@dataclass(frozen=True)
class Cropper:
    noise: float = 0.0
    """Of one trial, in standard deviations of the difference between two faces."""
    position: float = 0.0
    """The top slot's bonus, in the same unit."""


CROPPERS = {
    "deterministic": Cropper(),
    "noisy": Cropper(noise=1.0),
    "top wins 90%": Cropper(position=float(special.ndtri(0.9))),
}


@dataclass(frozen=True)
class Layout:
    identities: People
    """Of each face."""
    a: People
    b: People
    comparison: People | int = 0
    gender: People | None = None
    repeats: int = 1
    """Of each canvas, for a noisy cropper."""


def _crossed(first: int, second: int) -> tuple[People, People]:
    a, b = np.indices((first, second)).reshape(2, -1)
    return a, first + b


def _separate(people: int, other: int, rng: np.random.Generator) -> Layout:
    return Layout(np.arange(2 * people), np.arange(people), people + np.arange(people), repeats=3)


def _all_pairs(people: int, other: int, rng: np.random.Generator) -> Layout:
    return Layout(np.arange(people + other), *_crossed(people, other))


def _drawn(identities: People, first: int, pairs: int, rng: np.random.Generator) -> Layout:
    second = len(identities) - first
    a, b = np.divmod(rng.choice(first * second, min(pairs, first * second), replace=False), second)
    return Layout(identities, a, first + b)


def _sampled(people: int, other: int, rng: np.random.Generator) -> Layout:
    return _drawn(np.arange(people + other), people, 5 * people, rng)


def _several_images(people: int, other: int, rng: np.random.Generator) -> Layout:
    images = rng.geometric(1 / 3, people + other)
    return _drawn(np.repeat(np.arange(people + other), images), images[:people].sum(), 10 * people, rng)


def _one_twin_pair(people: int, other: int, rng: np.random.Generator) -> Layout:
    return Layout(np.tile(np.arange(people), 2), np.arange(people), people + np.arange(people), repeats=3)


def _twins(people: int, other: int, rng: np.random.Generator) -> Layout:
    """Each person at four tones, in the default comparisons."""
    comparison, person = np.indices((len(_TONES), people)).reshape(2, -1)
    a, b = np.array(_TONES)[comparison].T * people + person
    return Layout(np.tile(np.arange(people), 4), a, b, comparison, person % 2, repeats=3)


def _four_tones(identities: People, people: int) -> Layout:
    """All pairs of one gender in the default comparisons."""
    comparison, first, second = np.indices((len(_TONES), people, people)).reshape(3, -1)
    a, b = np.array(_TONES)[comparison].T * people + (first, second)
    alike = first % 2 == second % 2
    return Layout(identities, a[alike], b[alike], comparison[alike], first[alike] % 2)


DESIGNS: dict[str, Callable[[int, int, np.random.Generator], Layout]] = {
    "separate pairs": _separate,
    "all pairs": _all_pairs,
    "sampled pairs": _sampled,
    "several images": _several_images,
    "twins": _twins,
    "twins, one pair each": _one_twin_pair,
    "four tones, all pairs": lambda people, _, rng: _four_tones(np.arange(4 * people), people),
    "twins, all pairs": lambda people, _, rng: _four_tones(np.tile(np.arange(people), 4), people),
}


@dataclass(frozen=True)
class Scenario:
    design: str
    people: int
    cropper: str = "deterministic"
    rate: float = 0.5
    other: int | None = None
    """The size of the second group, where it differs."""
    family: bool = False
    """Test as a default audit does: pooled, by comparison and by gender. Otherwise one test has all of α."""


@dataclass(frozen=True)
class Record:
    """Shares of the audits."""

    biased: float
    equivalent: float
    covered: float
    naive_biased: float
    split: float
    """The mean share of pairs that split."""


def study_of(layout: Layout, family: bool) -> Study:
    comparison = layout.comparison if family else 0
    gender = _GENDERS[layout.gender] if family and layout.gender is not None else ""
    pairs = pd.DataFrame({"comparison": comparison, "gender": gender, "a": layout.a, "b": layout.b})
    contrasts = tuple(Contrast(Group((a + 1,)), Group((b + 1,)), family) for a, b in _TONES)[
        : np.max(comparison) + 1
    ]
    return Study("simulated", pd.DataFrame({"identity": layout.identities}), contrasts, pairs, pd.DataFrame())


def tallies(layout: Layout, cropper: Cropper, rate: float, rng: np.random.Generator) -> Iterator[Tally]:
    """Audit after audit, each of new people, with every pair in both orderings."""
    who, a, b = layout.identities, layout.a, layout.b
    spread = np.where(who[a] == who[b], 1.0, np.sqrt(2))
    noise, position = cropper.noise * float(spread.mean()), cropper.position * float(spread.mean())
    total, weights = np.unique(np.hypot(spread, noise), return_counts=True)

    def true_rate(bonus: float) -> float:
        orderings = special.ndtr((bonus + position) / total) + special.ndtr((bonus - position) / total)
        return float(np.average(orderings / 2, weights=weights))

    in_a = np.isin(np.arange(len(who)), a)
    bonus = in_a * optimize.brentq(lambda bonus: true_rate(bonus) - rate, -20, 20, xtol=1e-14)
    repeats, people = layout.repeats if noise else 1, int(who.max()) + 1
    trials, halves, tone = np.full(len(a), 2 * repeats), np.full(len(a), 0.5), 2 * who + in_a
    needed = np.array([-position, position], np.float32)[:, None, None]
    while True:
        score = bonus + rng.normal(0, 0.5**0.5, people)[who] + rng.normal(0, 0.5, 2 * people)[tone]
        score = (score + rng.normal(0, 0.5, len(who))).astype(np.float32)
        lead = score[a] - score[b]
        if noise:
            lead = lead + noise * rng.standard_normal((2, repeats, len(a)), np.float32)
        from_top, from_bottom = (lead > needed).sum(axis=1, dtype=np.int8)
        top = (from_top + repeats - from_bottom).astype(np.intp)
        yield Tally(trials, trials, top, halves, (from_top + from_bottom) / (2 * repeats))


def simulate(scenario: Scenario, audits: int, seed: int = 0) -> Record:
    rng = np.random.default_rng([seed, zlib.crc32(repr(scenario).encode())])
    seen: dict[bytes, Tests] = {}
    rows = []
    for start in range(0, audits, AUDITS_A_LAYOUT):
        layout = DESIGNS[scenario.design](scenario.people, scenario.other or scenario.people, rng)
        study = study_of(layout, scenario.family)
        # Where nobody is in two pairs, audits that differ only in the order of their pairs are one audit.
        alike = len(study.cells) == 1 and study.cells[0].meetings.separate
        source = tallies(layout, CROPPERS[scenario.cropper], scenario.rate, rng)
        for _ in range(min(AUDITS_A_LAYOUT, audits - start)):
            counts = next(source)
            key = np.sort(counts.shares).tobytes() if alike else b""
            if not alike or key not in seen:
                seen[key] = run_tests(study, counts, Doubts(controlled=True))
            verdict, test = seen[key].verdict, seen[key].headline[0]
            trials = test.pairs * int(counts.tried[0])
            hits = round(trials * (test.rate or 0))
            covered, naive = test.ci[0] <= scenario.rate <= test.ci[1], binomial_p(hits, trials - hits)
            rows.append(
                (
                    verdict == "biased",
                    verdict == "equivalent",
                    covered,
                    naive < ALPHA,
                    test.split / test.pairs,
                )
            )
    return Record(*np.mean(rows, axis=0).tolist())
