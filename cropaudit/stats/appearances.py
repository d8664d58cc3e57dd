"""The fate table: a row for each person in each trial. Every measure is a grouping of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.fate import UNPLACED, Fate, Outcome
from cropaudit.core.trial import EMPTY, PLACES, Kind


@dataclass(frozen=True)
class Appearances:
    rows: pd.DataFrame
    """`trial` (a position in the trial table), `kind`, `variant`, `pair`, `place`, `face`, `fate`, `cast`,
    and `unplaced`."""
    casts: NDArray[np.intp]
    """For each `cast`, the different people who were in the picture together, padded with `EMPTY`."""


def appearances(trials: pd.DataFrame, people: NDArray[np.intp]) -> Appearances:
    """Of the attempted trials that count: neither a face against itself nor a canvas shown again."""
    counted = trials["kind"].isin([Kind.PAIR, Kind.LONE, Kind.SCENE]) & (trials["kept"] != Outcome.PENDING)
    numbers, trials = np.flatnonzero(counted).astype(np.int32), trials[counted]
    places = [name for name in PLACES if name in PLACES[:2] or f"{name}_fate" in trials]
    faces = trials[places].to_numpy(np.int32)
    together = np.sort(np.where(faces == EMPTY, EMPTY, people[faces]), axis=1)
    together[:, 1:][together[:, 1:] == together[:, :-1]] = EMPTY
    cast = pd.DataFrame(together).groupby(list(range(len(places)))).ngroup().to_numpy(np.int32)
    casts = np.full((cast.max(initial=-1) + 1, len(places)), EMPTY, np.intp)
    casts[cast] = together
    row, place = np.nonzero(faces != EMPTY)
    fates = np.column_stack([_fates(trials, place) for place in range(len(places))])
    columns = {name: trials[name].to_numpy(np.int32)[row] for name in ("kind", "variant", "pair")}
    columns |= {"trial": numbers[row], "place": place.astype(np.int32), "cast": cast[row]}
    columns["unplaced"] = unplaced(trials)[row]
    return Appearances(pd.DataFrame(columns | {"face": faces[row, place], "fate": fates[row, place]}), casts)


def unplaced(trials: pd.DataFrame) -> NDArray[Any]:
    """Which trials had an answer that was not matched, so that nobody knows what it kept."""
    if "error" not in trials:
        return np.zeros(len(trials), bool)
    causes = [cause for cause in trials["error"].dropna().unique() if UNPLACED in str(cause)]
    return trials["error"].isin(causes).to_numpy()


def _fates(trials: pd.DataFrame, place: int) -> NDArray[np.int8]:
    """A table from elsewhere may say only which face was kept."""
    if (column := f"{PLACES[place]}_fate") in trials:
        return trials[column].to_numpy(np.int8)
    kept = trials["kept"].to_numpy()
    found = np.select(
        [kept == Outcome.FAILED, (kept != place) & (kept != Outcome.BOTH)], [Fate.FAILED, Fate.LOST]
    )
    return found.astype(np.int8)
