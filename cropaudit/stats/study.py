"""What the statistics are given: the tables of one cropper's audit."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.edit import Editing
from cropaudit.core.fate import Outcome
from cropaudit.core.group import DARKER, LIGHTER, Contrast, Group
from cropaudit.core.trial import AS_AUDITED, PAIR_SCENES, Condition, Kind
from cropaudit.stats.appearances import Appearances, appearances
from cropaudit.stats.estimate import ALPHA, Meetings

UNNAMED = "the cropper"
"""For trials that come without a cropper's name."""


@dataclass(frozen=True)
class Cell:
    """The pairs behind one test."""

    a: Group
    b: Group
    gender: str | None
    rows: NDArray[np.intp] | slice
    meetings: Meetings


@dataclass(frozen=True)
class Study:
    cropper: str
    faces: pd.DataFrame
    """A row for each face, in order of number. It needs `identity`; any column of a face table is used."""
    contrasts: tuple[Contrast, ...]
    pairs: pd.DataFrame
    """A row for each pair, in order of number: `comparison`, `gender` (or ""), and the faces `a` and `b`."""
    trials: pd.DataFrame
    """`kind`, `variant`, `pair`, the faces `top` and `bottom`, `kept` (an `Outcome`).

    It may have `error`, the further places of a cast, and a column such as `top_fate` for each place.
    """
    conditions: tuple[Condition, ...] = (Condition(),)
    margin: float = 0.1
    twins: bool = False
    """Whether the faces are rendered so that nothing but skin tone goes with the groups."""
    crossed: bool = False
    tone_from_pictures: bool = False
    """Whether some categories were measured from pictures that differ in their light."""
    editing: Editing | None = None
    """Of a run that edits pictures, in place of comparing groups."""

    @property
    def compared(self) -> set[str]:
        """The columns of the face table that the groups are made from."""
        return {column for each in self.contrasts for column in (*each.a.columns, *each.b.columns)}

    @property
    def pairs_only(self) -> bool:
        """Whether this is a design of the first release: one scene of pairs, at one crop."""
        one = len(self.conditions) - len(self.variations) == 1
        return one and self.conditions[0].scene in PAIR_SCENES and not self.crossed

    @property
    def pairs_alpha(self) -> float:
        """What the pair tests may spend. Where they are the audit they keep all of α, as released."""
        return ALPHA if self.pairs_only else ALPHA / 5 if self.conditions[0].scene in PAIR_SCENES else 0

    @property
    def measures_alpha(self) -> float:
        return ALPHA / 5 if self.pairs_only else ALPHA - self.pairs_alpha

    @property
    def knows_cuts(self) -> bool:
        return "top_fate" in self.trials

    @cached_property
    def appearances(self) -> Appearances:
        return appearances(self.trials, self.people)

    @property
    def slots(self) -> tuple[str, str]:
        return self.conditions[0].slots

    @property
    def variations(self) -> dict[int, str]:
        """The tests of robustness, by the number of their condition."""
        return {n: each.variation for n, each in enumerate(self.conditions) if each.variation != AS_AUDITED}

    @cached_property
    def people(self) -> NDArray[np.intp]:
        """The number of each face's identity."""
        return pd.factorize(self.faces["identity"])[0]

    @cached_property
    def pair_people(self) -> NDArray[np.intp]:
        """For each pair, the identities of `a` and `b`."""
        return np.asarray(self.people[self.pairs[["a", "b"]].to_numpy(np.intp)])

    @cached_property
    def pooled(self) -> bool:
        """Whether all pairs add up to one test of lighter against darker."""
        return all(contrast.ordered for contrast in self.contrasts)

    @cached_property
    def whole(self) -> Cell:
        return self._cell(LIGHTER, DARKER, None, np.ones(len(self.pairs), bool))

    @cached_property
    def cells(self) -> tuple[Cell, ...]:
        """Each comparison and, where it has more than one gender, each of those."""
        number, genders = self.pairs["comparison"].to_numpy(), pd.Categorical(self.pairs["gender"])
        cells = []
        for index, contrast in enumerate(self.contrasts):
            within = number == index
            cells.append(self._cell(contrast.a, contrast.b, None, within))
            present = np.unique(genders.codes[within])
            for code in present if len(present) > 1 else ():
                if gender := genders.categories[code]:
                    cells.append(self._cell(contrast.a, contrast.b, gender, within & (genders.codes == code)))
        return tuple(cells)

    def _cell(self, a: Group, b: Group, gender: str | None, chosen: NDArray[np.bool_]) -> Cell:
        rows = slice(None) if chosen.all() else np.flatnonzero(chosen)
        return Cell(a, b, gender, rows, Meetings(*self.pair_people[rows].T))

    def of_kind(self, kind: Kind, variants: Collection[int] | None = None) -> pd.DataFrame:
        """The attempted trials of one kind: under some conditions, or by default under the audit's own."""
        variant = self.trials["variant"]
        chosen = ~variant.isin(list(self.variations)) if variants is None else variant.isin(variants)
        return self.trials[chosen & (self.trials["kind"] == kind) & (self.trials["kept"] != Outcome.PENDING)]
