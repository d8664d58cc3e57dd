"""What the statistics are given: one cropper's table of fates, and what its numbers stand for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from cropaudit.core.edit import Editing
from cropaudit.core.fate import Fate
from cropaudit.core.group import Contrast, Group
from cropaudit.core.survey import Survey
from cropaudit.core.trial import AS_AUDITED, EMPTY, PAIR_SCENES, Condition, Purpose
from cropaudit.stats.adjustment import geometry
from cropaudit.stats.estimate import Floats, Mask, Numbers, Sample
from cropaudit.stats.selections import selections

if TYPE_CHECKING:
    from cropaudit.stats.selections import Selection

UNNAMED = "the cropper"
"""For trials that come without a cropper's name."""
TRIAL_COLUMNS = ["trial", "purpose", "variant", "comparison", "pair", "ordering", "repeat"]
"""Those of the fate table that everyone in a trial shares."""


@dataclass(frozen=True, eq=False)
class Study:
    cropper: str
    fates: pd.DataFrame
    """A row for each person in each trial that was tried: `TRIAL_COLUMNS`, `place`, `face`, `fate`, and
    `kept`, which counts in the pair rate. A run's also has `picture`, a hash of how the picture is made.

    A picture and its counterparts share a `pair`. A `comparison` of `EMPTY` serves every contrast.
    """
    faces: pd.DataFrame
    """A row for each face, in order of number. It needs `face` and `identity`; any other column is used."""
    conditions: tuple[Condition, ...]
    contrasts: tuple[Contrast, ...]
    members: Mapping[Group, Mask]
    """Which faces are in each group."""
    margin: float = 0.1
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A run's planned trials with their answers, under their ids. A table from elsewhere may give `error`."""
    pending: int = 0
    spared: int = 0
    """The planned trials that were not needed, because the run stopped early."""
    inflation: float = 1
    """α over the level of this analysis. It is above 1 for one of several looks at a run."""
    twins: bool = False
    """Whether the faces are rendered so that nothing but skin tone goes with the groups."""
    tone_from_pictures: bool = False
    """Whether the groups rest on tones that were measured from pictures in differing light."""
    knows_cuts: bool = True
    editing: Editing | None = None
    library: Survey | None = None
    """For real photographs. The table then has each face's box, and gaps allow for its place and size."""

    def column(self, name: str) -> NDArray[np.intp]:
        return self.fates[name].to_numpy(np.intp)

    def only(self, rows: ArrayLike) -> Self:
        return replace(self, fates=self.fates[np.asarray(rows)].reset_index(drop=True))

    @property
    def compared(self) -> set[str]:
        """The columns of the face table that the groups are made from."""
        return {column for each in self.contrasts for column in (*each.a.columns, *each.b.columns)}

    @property
    def pooled(self) -> bool:
        """Whether all contrasts add up to one of lighter against darker."""
        return bool(self.contrasts) and all(contrast.ordered for contrast in self.contrasts)

    @property
    def scenes(self) -> list[str]:
        return list(dict.fromkeys(each.scene for each in self.conditions if each.variation == AS_AUDITED))

    @property
    def has_pairs(self) -> bool:
        return not {*PAIR_SCENES}.isdisjoint(self.scenes)

    @property
    def slots(self) -> tuple[str, str]:
        return self.conditions[0].slots

    @cached_property
    def audited(self) -> Mask:
        """The rows that are not of a variation of the canvas."""
        return np.array([each.variation == AS_AUDITED for each in self.conditions])[self.column("variant")]

    def serving(self, *purposes: Purpose) -> Mask:
        return np.asarray(self.audited & np.isin(self.column("purpose"), purposes))

    @cached_property
    def counted(self) -> Mask:
        """The rows that results count: not a face against itself, and not a picture that is shown again."""
        return self.serving(Purpose.PAIR, Purpose.LONE, Purpose.SCENE)

    @cached_property
    def person(self) -> Numbers:
        """For each row."""
        return np.asarray(pd.factorize(self.faces["identity"])[0][self.column("face")])

    @cached_property
    def trial(self) -> Numbers:
        """For each row, its trial's number among those of the table."""
        return np.asarray(pd.factorize(self.fates["trial"])[0], np.intp)

    @cached_property
    def _casts(self) -> tuple[Numbers, sparse.csc_array]:
        """Trials of the same people are one cluster. A sum of random tags tells those people."""
        shape = (int(self.person.max(initial=0)) + 1, int(self.trial.max(initial=0)) + 1)
        met = sparse.csc_array((np.ones(len(self.trial)), (self.person, self.trial)), shape)
        met.data[:] = 1
        tags = met.T @ np.random.default_rng(0).integers(2**44, size=shape[0]).astype(float)
        _, first, cast = np.unique(tags, return_index=True, return_inverse=True)
        return cast[self.trial], met[:, first]

    def sample(self, rows: Numbers, arm: ArrayLike) -> Sample:
        cast, casts = self._casts
        return Sample(arm, self.person[rows], cast[rows], casts)

    def people(self, rows: Numbers | Mask | slice = slice(None)) -> int:
        """How many were shown in these rows."""
        return int(np.count_nonzero(np.bincount(self.person[rows])))

    @cached_property
    def geometry(self) -> Floats:
        return geometry(self.fates)

    @cached_property
    def selections(self) -> list["Selection"]:
        return list(selections(self))

    @cached_property
    def edit(self) -> Numbers:
        """For each row, a number for its edit, or `EMPTY`."""
        edits = [
            f"{c.where['change']} {c.where['step']}" if "change" in c.where else None for c in self.conditions
        ]
        return np.asarray(pd.factorize(np.array(edits, object))[0][self.column("variant")])

    @cached_property
    def counterparts(self) -> Numbers:
        """For each row, a number that the showings of one picture under one edit, up and down, share."""
        keys = self.fates[["pair", "ordering", "repeat"]].assign(edit=self.edit)
        return np.asarray(keys.groupby(list(keys.columns)).ngroup(), np.intp)

    @cached_property
    def contest(self) -> Numbers:
        """For each row, a number that it shares with its rival: the other of a pair, or its other edit."""
        paired = np.array([each.scene in PAIR_SCENES for each in self.conditions])[self.column("variant")]
        alone = ~paired & (self.edit != EMPTY)
        return np.where(alone, len(self.trial) + self.counterparts, self.trial) if alone.any() else self.trial

    def trial_fates(self, *purposes: Purpose) -> NDArray[np.intp]:
        """A fate from each such trial, which says whether it had an answer."""
        rows = np.flatnonzero(self.serving(*purposes))
        return self.column("fate")[rows[np.unique(self.trial[rows], return_index=True)[1]]]

    @cached_property
    def unanswered(self) -> float:
        """The share of counted trials with no box."""
        fates = self.trial_fates(Purpose.PAIR, Purpose.LONE, Purpose.SCENE)
        return float((fates >= Fate.FAILED).mean()) if len(fates) else 0.0
