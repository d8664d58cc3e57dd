"""What a cropper answered in one run, in a form that lines up with another run's, and how the boxes agree."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cropaudit.core.fate import Outcome
from cropaudit.core.trial import EMPTY, PLACES, Kind
from cropaudit.stats.comparisons import tally
from cropaudit.stats.estimate import ALPHA, Floats, group_means
from cropaudit.stats.study import Study

PAIR_ASPECTS = ("rate", "no_face", "position")
"""The rows of `pair_shares`. Baseline files store them in this order."""
PICTURE = slice(0, 1 + len(PLACES))
FATES = slice(PICTURE.stop, PICTURE.stop + len(PLACES))
BOX = slice(FATES.stop, FATES.stop + 4)
_MIX = np.random.default_rng(0).integers(2**63, size=PICTURE.stop, dtype=np.uint64)

Table = NDArray[np.int32]
Keys = NDArray[np.uint64]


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


def trial_rows(study: Study, ranks: NDArray[np.intp], boxes: Floats) -> Table:
    """For each trial: its picture (a scene's number and a cast), each place's fate, and its box or zeros.

    Faces are numbered by `ranks`, which no seed shuffles. What is no trial of the audit has the scene -1.
    """
    trials = study.trials
    audited = np.array([number not in study.variations for number in range(len(study.conditions))])
    scene = np.where(audited, audited.cumsum() - 1, EMPTY)[trials["variant"]]
    scene[trials["kept"] == Outcome.PENDING] = EMPTY
    cast = np.append(ranks, EMPTY)[trials[list(PLACES)].to_numpy()]
    seen, fates = study.appearances.rows, np.full_like(cast, EMPTY)
    # An answer that was not matched may be our own failure, so it is no fate.
    fates[seen["trial"], seen["place"]] = np.where(seen["unplaced"], EMPTY, seen["fate"])
    return np.column_stack([scene, cast, fates, np.nan_to_num(boxes)]).astype(np.int32)


def keys_of(rows: Table, place: NDArray[np.integer] | int = 0) -> Keys:
    """One number for each picture, or for a place in it."""
    return np.asarray(rows[:, PICTURE].astype(np.uint64) @ _MIX + np.asarray(place, np.uint64))


class _Answered(NamedTuple):
    keys: Keys
    boxes: Table
    rechecks: int
    steady: bool
    failed: Keys


@dataclass(frozen=True, eq=False)
class Answers:
    shares: Floats
    """`pair_shares`, in an order that is free of the seed."""
    rows: Table
    """`trial_rows`, sorted. A baseline keeps no boxes."""
    drawn_by: str = ""
    """Equal where two runs' pictures are known to be the same pixels. Empty where the boxes are not real."""
    version: str = ""
    """The cropper's name and version."""

    @cached_property
    def fates(self) -> tuple[Keys, NDArray[np.int32]]:
        """Of each person in each picture."""
        row, place = np.nonzero(self.rows[:, FATES] != EMPTY)
        return keys_of(self.rows[row], place), self.rows[:, FATES][row, place]

    @cached_property
    def answered(self) -> _Answered:
        has_box, every = self.rows[:, BOX].any(axis=1), keys_of(self.rows)
        keys, first, which = np.unique(every[has_box], return_index=True, return_inverse=True)
        boxes = self.rows[has_box, BOX]
        rechecks, steady = int((np.bincount(which) > 1).sum()), bool((boxes == boxes[first][which]).all())
        return _Answered(keys, boxes[first], rechecks, steady, np.setdiff1d(every, keys))


@dataclass(frozen=True)
class Boxes:
    """How two runs' boxes agree. Field names are JSON keys."""

    pictures: int
    """Those that got a box in both."""
    differ: int
    typical_move: int
    """In pixels, of the side that moved most: the median among those that differ."""
    rechecks: int
    """Pictures that were shown more than once within a run."""
    exact: bool
    """Whether each of those got the same box every time."""
    same: bool
    """Whether nothing differs at all, failures included."""
    same_pixels: bool
    new_version: bool

    @classmethod
    def between(cls, before: Answers, after: Answers) -> Self | None:
        if not (before.drawn_by and after.drawn_by):
            return None
        old, new = before.answered, after.answered
        _, first, second = np.intersect1d(old.keys, new.keys, assume_unique=True, return_indices=True)
        moves = np.abs(old.boxes[first] - new.boxes[second]).max(axis=1)
        moves, exact = moves[moves > 0], old.steady and new.steady
        mended = np.isin(old.failed, new.keys).any() or np.isin(new.failed, old.keys).any()
        return cls(
            pictures=len(first),
            differ=len(moves),
            typical_move=int(np.median(moves)) if len(moves) else 0,
            rechecks=max(old.rechecks, new.rechecks),
            exact=exact,
            same=bool(len(first) and not len(moves) and not mended)
            and (exact or np.array_equal(before.rows, after.rows)),
            same_pixels=before.drawn_by == after.drawn_by,
            new_version=before.version != after.version,
        )

    @property
    def suspect(self) -> bool:
        """Whether a cropper that seems exact gave other boxes for the same pictures."""
        return bool(self.differ and self.rechecks) and self.exact and self.same_pixels

    @property
    def p(self) -> float:
        """A few rechecks can make a noisy cropper look exact. This is the chance that one which differs so
        often between runs would pass them all, by Fisher's exact test. A new version needs no such test.
        """
        if not self.suspect or self.new_version:
            return float(not self.suspect)
        more = np.arange(1, self.rechecks + 1)
        return math.exp(np.log1p(-self.differ / (self.pictures + more)).sum())

    @property
    def proven(self) -> bool:
        return self.p < ALPHA
