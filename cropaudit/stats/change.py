"""Did a cropper change between two looks at the same pictures? Paired tests, clustered by person."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from cropaudit.core.fate import Fate
from cropaudit.core.group import Group
from cropaudit.core.trial import PAIR_SCENES, Where
from cropaudit.stats.answers import PAIR_ASPECTS, Answers, Keys, Table, keys_of
from cropaudit.stats.estimate import ALPHA, Floats, Meetings, People, group_means, holm
from cropaudit.stats.gap import Sample
from cropaudit.stats.measures import ALONE, MEASURES, cells
from cropaudit.stats.results import Interval, Measured
from cropaudit.stats.study import Study

_NOTABLY = 1.5


@dataclass(frozen=True)
class Look:
    """The shares of one run, or of several added up: each pair's aspects, then each appearance's measures."""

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
class Subject:
    """A figure that may change: an aspect of the pairs, a measure's gap, or a measure over everyone."""

    aspect: str
    main: bool = True
    """Whether it is of a whole scene, or its lone faces, and of no subgroup."""
    scene: str = "stacked"
    where: Where = field(default_factory=dict, hash=False)
    a: Group | None = None
    b: Group | None = None
    gender: str | None = None

    @property
    def is_gap(self) -> bool:
        return self.aspect in MEASURES and self.a is not None

    @property
    def scale(self) -> int:
        """One face of a pair is lost whenever the other is kept, so a gap there moves twice as far."""
        return 2 if self.is_gap and self.scene in PAIR_SCENES and self.where != ALONE else 1

    def names(self, measured: Measured) -> bool:
        ours = (self.aspect, self.scene, self.where, self.a, self.b, self.gender)
        return ours == (
            measured.measure,
            measured.scene,
            measured.where,
            measured.a,
            measured.b,
            measured.gender,
        )


@dataclass(frozen=True)
class Measure:
    of: Subject
    sides: tuple[NDArray[np.intp], ...]
    """Positions in a look. The figure is the mean of the last side, less that of the first of two."""
    people: tuple[People, ...]
    """For each side, a row for each position: the person, or the two of a pair."""
    sample: Sample | None = None
    """Of the sides end to end, unless they are pairs."""
    alpha: float = ALPHA
    """What its family may spend. The main measures of a family have half of that, and the rest half."""


@dataclass(frozen=True)
class Change:
    of: Subject
    before: float | None
    after: float | None
    change: float | None
    people: int
    rates: tuple[tuple[float | None, float | None], ...] = ()
    """Of each side, before and after."""
    ci: Interval = (-1.0, 1.0)
    p: float = 1.0
    p_adjusted: float = 1.0

    @property
    def significant(self) -> bool:
        return self.p_adjusted < ALPHA

    @property
    def size(self) -> float:
        return round(abs(self.change or 0) / self.of.scale, 9)

    @property
    def growth(self) -> float:
        """How much worse it is: further from even on either side or, over everyone, more frequent."""
        if self.before is None or self.after is None or self.of.aspect == "position":
            return 0
        even = 0.5 if self.of.aspect == "rate" else 0
        return round(abs(self.after - even) - abs(self.before - even), 9)


class Watchlist:
    """Every figure of an audit, and each measure over everyone in each scene."""

    def __init__(self, study: Study, rows: Table, order: NDArray[np.intp]) -> None:
        """`rows` are the study's `trial_rows`, and `order` is that of the pairs in `Answers.shares`."""
        seen = study.appearances.rows
        slot, keys = pd.factorize(keys_of(rows[seen["trial"]], seen["place"].to_numpy()))
        self._keys = pd.Index(keys)
        self.measures = [*_of_pairs(study, order.argsort()), *_of_fates(study, slot, len(keys))]

    def look(self, answers: Answers, shared: Keys | None = None) -> Look:
        """A face with no answer counts only under `failed`, so that an outage moves nothing else."""
        keys, fates = answers.fates
        slot = self._keys.get_indexer(pd.Index(keys))
        shown = (slot >= 0) & (shared is None or np.isin(keys, shared))
        shares = [answers.shares.ravel()]
        for harms in MEASURES.values():
            known = shown & ((fates != Fate.FAILED) | (Fate.FAILED in harms))
            shares.append(group_means(slot[known], np.isin(fates[known], harms), len(self._keys)))
        return Look.of(np.concatenate(shares))

    def changes(self, before: Answers, after: Answers) -> list[Change]:
        """Over the pictures that both were shown."""
        return changes(self.look(before, after.fates[0]), self.look(after, before.fates[0]), self.measures)


def _of_pairs(study: Study, place: NDArray[np.intp]) -> Iterator[Measure]:
    if not study.pairs_alpha:
        return
    tests = [(study.whole, "rate", True)] * study.pooled
    tests += [(cell, "rate", not study.pooled and not cell.gender) for cell in study.cells]
    for cell, aspect, main in [*tests, (study.whole, "no_face", True), (study.whole, "position", True)]:
        groups = (cell.a, cell.b, cell.gender) if aspect == "rate" else ()
        of = Subject(aspect, main, study.conditions[0].scene, {}, *groups)
        slots = PAIR_ASPECTS.index(aspect) * len(place) + place[cell.rows]
        yield Measure(of, (slots,), (study.pair_people[cell.rows],), alpha=study.pairs_alpha)


def _of_fates(study: Study, slot: NDArray[np.intp], slots: int) -> Iterator[Measure]:
    seen, found = study.appearances, list(cells(study))
    person, cast = study.people[seen.rows["face"]], seen.rows["cast"].to_numpy()

    def each_measure(of: Subject, *sides: NDArray[np.intp]) -> Iterator[Measure]:
        rows, people = np.concatenate(sides), tuple(person[side, None] for side in sides)
        sample = Sample(np.arange(len(rows)) >= len(sides[0]), person[rows], cast[rows], seen.casts)
        for number, name in enumerate(MEASURES):
            start = len(PAIR_ASPECTS) * len(study.pairs) + number * slots
            own = tuple(start + slot[side] for side in sides)
            yield Measure(dataclasses.replace(of, aspect=name), own, people, sample, study.measures_alpha)

    contrasts = {(cell.a, cell.b) for cell in found if cell.whole}
    everyone: dict[tuple[str, bool], list[NDArray[np.intp]]] = {}
    for cell in found:
        if main := (cell.a, cell.b) in contrasts and cell.where in ({}, ALONE) and not cell.gender:
            everyone.setdefault((cell.scene, bool(cell.where)), []).append(cell.rows)
        of = Subject("", main, cell.scene, cell.where, cell.a, cell.b, cell.gender)
        yield from each_measure(of, cell.rows[~cell.sample.in_b], cell.rows[cell.sample.in_b])
    for (scene, alone), parts in everyone.items():
        yield from each_measure(Subject("", True, scene, ALONE if alone else {}), np.unique(np.hstack(parts)))


def families(measures: Sequence[Measure]) -> Iterator[tuple[list[int], float]]:
    """The measures that share a part of α, and that part as a multiple of 5%."""
    members: dict[tuple[bool, bool], list[int]] = {}
    for number, measure in enumerate(measures):
        members.setdefault((measure.sample is None, measure.of.main), []).append(number)
    for (pairs, main), numbers in members.items():
        yield numbers, measures[numbers[0]].alpha / ALPHA / (1 + ((pairs, not main) in members))


def changes(before: Look, after: Look, measures: Sequence[Measure]) -> list[Change]:
    """Test every measure that both looks have, sharing α as an audit does."""
    found = [change_in(measure, before, after) for measure in measures]
    for members, share in families(measures):
        # A fate that befell nobody, or everybody, in both looks could show no change, so it needs no α.
        tested = [
            number
            for number in members
            if not measures[number].sample or set(sum(found[number].rates, ())) not in ({0}, {1})
        ]
        for number, p in zip(tested, holm([found[number].p for number in tested]).tolist(), strict=True):
            found[number] = dataclasses.replace(found[number], p_adjusted=min(1.0, p / share))
    return [each for each in found if each.change is not None or each.of.aspect in PAIR_ASPECTS]


def change_in(measure: Measure, before: Look, after: Look) -> Change:
    """The difference of the two looks' own figures, so a pair that only one of them decided still counts."""
    (old, old_rates, old_pulls), (new, new_rates, new_pulls) = (_figure(measure, x) for x in (before, after))
    people = min(
        int(np.count_nonzero(np.bincount(column)))
        for look in (before, after)
        for side, who in zip(measure.sides, measure.people, strict=True)
        for column in who[look.weights[side] > 0].T
    )
    change = None if old is None or new is None else new - old
    untested = Change(measure.of, old, new, change, people, tuple(zip(old_rates, new_rates, strict=True)))
    # Even if every person moved the same way, so few would do that by chance this often.
    if change is None or 0.5 ** (people - 1) > ALPHA:
        return untested
    # Nor can p be less than the chance of the most telling order of every person's runs.
    floor = 2 * math.exp(-people * math.log(math.comb(before.runs + after.runs, after.runs)))
    pulls = new_pulls - old_pulls
    if measure.sample:
        variance = max(measure.sample.variance(pulls), float(np.square(pulls).sum()))
    else:
        either = (before.weights + after.weights)[measure.sides[0]] > 0
        variance = Meetings(*measure.people[0][either].T).variance(pulls[either] * either.sum())
    # As if one more person had flipped in each run, so that few flips, or none, are never certainty.
    unseen = (1 / before.runs + 1 / after.runs) * (measure.of.scale / people) ** 2
    error = float(np.sqrt(variance + unseen))
    reach, limit = float(special.stdtrit(people - 1, 1 - ALPHA / 2)) * error, float(len(measure.sides))
    return dataclasses.replace(
        untested,
        ci=(max(change - reach, -limit), min(change + reach, limit)),
        p=max(floor, 2 * float(special.stdtr(people - 1, -abs(change) / error))),
    )


def _figure(measure: Measure, look: Look) -> tuple[float | None, list[float | None], Floats]:
    """The figure, each side's rate, and how far each position pulls the figure."""
    figure, rates, pulls = 0.0, list[float | None](), []
    for sign, side in zip((-1, 1)[-len(measure.sides) :], measure.sides, strict=True):
        sums, weights = look.sums[side], look.weights[side]
        total = float(weights.sum())
        figure += sign * (rate := float(sums.sum()) / (total or 1))
        rates.append(rate if total else None)
        pulls.append(sign * (sums - rate * weights) / (total or 1))
    return None if None in rates else figure, rates, np.concatenate(pulls)


class Screen:
    """A lower bound on the p of `change_in`, for all measures at once: it leaves the clustering out."""

    def __init__(self, measures: Sequence[Measure]) -> None:
        sides = [side for measure in measures for side in measure.sides]
        self._slots, self._sizes = np.concatenate(sides), np.array(list(map(len, sides)))
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._owners = np.repeat(np.arange(len(measures)), [len(each.sides) for each in measures])
        self._signs = np.concatenate([(-1, 1)[-len(each.sides) :] for each in measures])

    def least_p(self, before: Look, after: Look) -> Floats:
        rates, pulls = [], []
        for look in (before, after):
            sums, weights = look.sums.take(self._slots), look.weights.take(self._slots)
            totals = np.maximum(np.add.reduceat(weights, self._starts), 1)
            rates.append(np.add.reduceat(sums, self._starts) / totals)
            pulls.append((sums - rates[-1].repeat(self._sizes) * weights) / totals.repeat(self._sizes))
        variances = np.bincount(self._owners, np.add.reduceat((pulls[1] - pulls[0]) ** 2, self._starts))
        moves = np.bincount(self._owners, self._signs * (rates[1] - rates[0]))
        return np.asarray(2 * special.ndtr(-np.abs(moves) / np.sqrt(variances + 1e-12)))


def leading(moved: Sequence[Change]) -> list[Change]:
    """Those worth telling, since most say the same again: for each kind of picture the chief one, and
    then the largest cell if that is notably larger.
    """
    ranked = sorted(moved, key=lambda each: (not each.of.main, each.of.aspect != "rate", -each.size))
    chief: dict[tuple[str, bool, bool], Change] = {}
    for each in ranked:
        chief.setdefault((each.of.scene, each.of.where == ALONE, each.of.aspect == "failed"), each)
    told = sorted(chief.values(), key=lambda each: (not each.of.main, -each.size))
    larger = [each for each in ranked if each.size >= _NOTABLY * told[0].size and each not in told]
    return told + sorted(larger, key=lambda each: -each.size)[:1]
