"""Did a cropper change between runs? A change is a result whose arms are before and after."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cropaudit.core.group import EVERYONE
from cropaudit.core.trial import EMPTY
from cropaudit.stats.alpha import share_alpha
from cropaudit.stats.estimate import ALPHA, Estimate, Floats, Numbers, Sample
from cropaudit.stats.measures import MEASURES, is_broad, measures_of, result, scores, weights_for
from cropaudit.stats.results import ALONE, PAIR_RATE, Result, Subject
from cropaudit.stats.study import Study

POSITION = "position"
"""A measure of changes alone: how often the first slot is the one kept."""
_NOTABLY = 1.5


@dataclass(frozen=True)
class Totals:
    """Of one run or several: by measure and by row of a watchlist, the weighted harm and the weight."""

    sums: Floats
    weights: Floats

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(self.sums + other.sums, self.weights + other.weights)

    def __sub__(self, other: "Totals") -> "Totals":
        return Totals(self.sums - other.sums, self.weights - other.weights)


class _Watched(NamedTuple):
    subject: Subject
    measure: str
    rows: Numbers
    sample: Sample
    """Of the rows twice over: before, then after."""
    signs: tuple[int, ...]
    pictures: int
    """Of the smaller group's faces. The two orderings of a pair count as one."""


class Watchlist:
    """Every gap of an audit, and each measure over everyone in each scene.

    A picture that both runs showed is one cluster, so the test is paired wherever it can be.
    """

    NAMES = (*MEASURES, PAIR_RATE, POSITION)

    def __init__(self, study: Study) -> None:
        """`study` has every picture that is to be watched."""
        counted = study.fates[study.counted]
        self.study = study = study.only(
            study.fates.index.isin(counted.drop_duplicates(["picture", "place"]).index)
        )
        self._places = _places(study)
        self._watched = list(self._list())

    def _list(self) -> Iterator[_Watched]:
        study, everyone = self.study, dict[tuple[str, bool], list[Numbers]]()
        shown = study.fates.groupby(["face", "variant", "pair"]).ngroup().to_numpy()

        def watched(
            subject: Subject, names: Sequence[str], rows: Numbers, arm: Numbers
        ) -> Iterator[_Watched]:
            signs = (1, -1, -1, 1) if arm.any() else (-1, 1)
            sample = study.sample(np.tile(rows, 2), np.append(arm, arm + len(signs) // 2))
            pictures = min(len(np.unique(shown[rows[arm == each]])) for each in np.unique(arm))
            return (_Watched(subject, name, rows, sample, signs, pictures) for name in names)

        for each in study.selections:
            of = each.subject
            if broad := is_broad(of):
                everyone.setdefault((of.scene, bool(of.where)), []).append(each.rows)
            yield from watched(
                replace(of, whole=broad or of.whole), measures_of(study, of), each.rows, each.sample.arm
            )
        if not study.contrasts and (plain := np.flatnonzero(study.edit == EMPTY)).size:
            everyone[study.scenes[0], False] = [plain]  # A library with no labels has no groups.
        for (scene, alone), parts in everyone.items():
            rows = np.unique(np.hstack(parts))
            of = Subject(scene=scene, where=ALONE if alone else {}, a=EVERYONE, b=EVERYONE, whole=True)
            yield from watched(of, [*MEASURES, *[POSITION] * of.of_pairs], rows, 0 * rows)

    def totals(self, run: Study, pictures: "pd.Series[int] | None" = None) -> Totals:
        """Of one run, or only of those of its pictures that are given. An unknown fate has no weight."""
        row, scored = self._places.get_indexer(_places(run)), scores(run)
        scored[POSITION] = scored[PAIR_RATE]._replace(values=1 - scored[PAIR_RATE].values)
        shown = (
            run.counted
            & (row != EMPTY)
            & (pictures is None or run.fates["picture"].isin(pictures).to_numpy())
        )
        sums, weights = np.zeros((2, len(self.NAMES), len(self._places)))
        for number, name in enumerate(self.NAMES):
            if name in scored:
                values, weight = scored[name]
                own = shown & ~np.isnan(values) & ((name != POSITION) | (run.column("place") == 0))
                sums[number] = np.bincount(row[own], (values * weight)[own], len(self._places))
                weights[number] = np.bincount(row[own], weight[own], len(self._places))
        return Totals(sums, weights)

    def changes(self, before: Totals, after: Totals, inflation: float = 1) -> tuple[Result, ...]:
        """`a_rate` is each figure before, `b_rate` after, and `gap` the change. They share α as an audit
        does.
        """
        return share_alpha(
            list(filter(None, (self._change(each, before, after) for each in self._watched))), inflation
        )

    def moved(self, before: Totals, after: Totals, inflation: float) -> tuple[Result, ...]:
        """The significant changes. Most looks at a series have none, and that is quicker to find out."""
        eventful = (each for each in self._watched if self._events(each, before, after))
        if all(self._estimate(each, before, after).p * inflation >= ALPHA for each in eventful):
            return ()
        return tuple(each for each in self.changes(before, after, inflation) if each.biased)

    def _events(self, watched: _Watched, before: Totals, after: Totals) -> float:
        at = self.NAMES.index(watched.measure), watched.rows
        harm = float(before.sums[at].sum() + after.sums[at].sum())
        return min(harm, float(before.weights[at].sum() + after.weights[at].sum()) - harm)

    def _estimate(self, watched: _Watched, before: Totals, after: Totals) -> Estimate:
        at, runs = (self.NAMES.index(watched.measure), watched.rows), (before, after)
        values = [each.sums[at] / np.where(each.weights[at], each.weights[at], 1) for each in runs]
        weights = [weights_for(self.study, watched.rows, watched.measure, each.weights[at]) for each in runs]
        found = watched.sample.estimate(np.concatenate(values), np.concatenate(weights), watched.signs)
        # Both sides have the same people, so only a picture can be missed by luck, and not a kind of person.
        # That is likelier where one side has fewer runs than the other.
        fewer, more = sorted(float(each.weights[at].sum()) for each in runs)
        pictures = watched.pictures / max(found.people, 1)
        return replace(found, unseen=found.unseen * min(1, more / max(fewer, 1) / pictures**2))

    def _change(self, watched: _Watched, before: Totals, after: Totals) -> Result | None:
        found, study = self._estimate(watched, before, after), self.study
        if not found.people:
            return None
        old, new = np.split(np.array(found.means), 2)
        first, second = (float(np.diff(each)[0] if len(each) > 1 else each[0]) for each in (old, new))
        detail = {"rates": list(zip(old.tolist(), new.tolist(), strict=True))}
        events = self._events(watched, before, after)
        figures = {"a_rate": first, "b_rate": second, "people": study.people(watched.rows), "detail": detail}
        return result(watched.subject, watched.measure, found, study, events, **figures)


def _places(study: Study) -> "pd.Index[int]":
    places: pd.Index[int] = pd.Index(
        study.fates["picture"].to_numpy(np.uint64) + study.column("place").astype(np.uint64)
    )
    return places


def is_gap(change: Result) -> bool:
    """Whether the figure that changed is between two groups, and not of everyone."""
    return change.a != EVERYONE


def scale(change: Result) -> int:
    """One face of a pair is lost whenever the other is kept, so a gap there moves twice as far."""
    return 2 if is_gap(change) and change.of_pairs else 1


def size(change: Result) -> float:
    return round(abs(change.gap) / scale(change), 9)


def growth(change: Result) -> float:
    """How much worse it is: further from even on either side or, over everyone, more frequent."""
    # In a pair, one more face lost of the two is half of all faces.
    times = 2 if change.of_pairs and not is_gap(change) else 1 / scale(change)
    return 0 if change.measure == POSITION else round((abs(change.b_rate) - abs(change.a_rate)) * times, 9)


def leading(moved: Sequence[Result]) -> list[Result]:
    """Those worth telling, since most say the same again: for each kind of picture the chief one, and then
    the largest condition if that is notably larger.
    """
    ranked = sorted(moved, key=lambda each: (not each.whole, each.measure != PAIR_RATE, -size(each)))
    chief: dict[tuple[str, bool, bool], Result] = {}
    for each in ranked:
        chief.setdefault((each.scene, each.where == ALONE, each.measure == "failed"), each)
    told = sorted(chief.values(), key=lambda each: (not each.whole, -size(each)))
    larger = [each for each in ranked if size(each) >= _NOTABLY * size(told[0]) and each not in told]
    return told + sorted(larger, key=lambda each: -size(each))[:1]
