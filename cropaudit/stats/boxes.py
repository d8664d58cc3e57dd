"""How the boxes of two runs agree. For a cropper that repeats itself, other boxes prove a change."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from cropaudit.stats.estimate import ALPHA


@dataclass(frozen=True, eq=False)
class Answers:
    boxes: pd.DataFrame
    """A row for each trial, under its picture's hash. The four sides of a failure are NaN."""
    drawn_by: str
    """Equal where two runs' pictures are known to be the same pixels. Empty where the boxes are not real."""
    version: str
    """The cropper's name and version."""

    @cached_property
    def first(self) -> pd.DataFrame:
        """Each picture's first box."""
        return self.boxes.groupby(level=0).first()

    @cached_property
    def rechecks(self) -> int:
        return int((self.boxes.dropna().index.value_counts() > 1).sum())

    @cached_property
    def steady(self) -> bool:
        return bool((self.boxes.groupby(level=0).nunique() <= 1).all(axis=None))


@dataclass(frozen=True)
class Boxes:
    """Field names are JSON keys."""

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
        old, new = before.first.align(after.first, join="inner", axis=0)
        moves = (old - new).dropna().abs().max(axis=1)
        moved, exact = moves[moves > 0], before.steady and after.steady
        alike = len(moves) > 0 and moved.empty and old.isna().equals(new.isna())
        return cls(
            pictures=len(moves),
            differ=len(moved),
            typical_move=int(moved.median()) if len(moved) else 0,
            rechecks=max(before.rechecks, after.rechecks),
            exact=exact,
            same=alike and (exact or before.boxes.equals(after.boxes)),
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
