"""Which pictures stand for a finding, by a rule that no one can steer, and how often each outcome came."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cropaudit.core.fate import Fate
from cropaudit.core.trial import EMPTY, LADDER
from cropaudit.stats.measures import MEASURES
from cropaudit.stats.results import Result
from cropaudit.stats.selections import Selection
from cropaudit.stats.study import Study

RULE = (
    "Examples are chosen by rule, not by eye, from the pictures that their captions count. If a gap was "
    "shown, the example goes the way of the gap; if not, it is one where the groups fared alike. The "
    "counter-example goes against it. Each has the commonest counts of its kind and, among those, lies "
    "nearest the middle in how hard its picture is and in how often its people met that fate. The run’s seed "
    "breaks ties."
)


@dataclass(frozen=True)
class Case:
    trials: tuple[int, ...]
    """Their ids."""
    worse: int
    """1 if `b` fared worse, −1 if `a` did, and 0 if neither."""
    in_b: frozenset[int]
    """The faces that are of the group `b`."""


@dataclass(frozen=True)
class Choice:
    cases: tuple[Case, ...]
    """The example and then, if there is one, the counter-example."""
    times: dict[int, int]
    """How many cases had each value of `worse`."""
    matched: bool
    """Whether a case is a picture and its counterpart with the groups exchanged, or one picture."""


def choose(study: Study, measured: Result, gap: float, seed: int) -> Choice | None:
    """`gap` is the one that was shown, or 0."""
    cell = next(each for each in study.selections if each.subject.key == measured.key)
    trials = _trials(study, cell, measured.measure)
    if trials.empty:
        return None
    key = trials.groupby(["variant", "pair"])["id"]
    paired = trials[(key.transform("size") == 2) & (trials["pair"] >= 0)]
    matched = not paired.empty
    cases = (paired.groupby(["variant", "pair"]) if matched else trials.groupby("id")).agg(
        first=("id", "min"),
        last=("id", "max"),
        **{name: (name, "sum") for name in ("a", "b", "a_hit", "b_hit")},
        **{name: (name, "mean") for name in ("hard", "prone")},
    )
    worse = np.sign(cases["b_hit"] / cases["b"].clip(1) - cases["a_hit"] / cases["a"].clip(1)).astype(int)
    times = {kind: int((worse == kind).sum()) for kind in (1, -1, 0)}
    way = int(np.sign(gap))
    order = [way, -way, 0] if way and times[way] else [0, *sorted((1, -1), key=lambda kind: -times[kind])]
    rng, found = np.random.default_rng([seed, 3]), []
    for kind in [kind for kind in order if times[kind]][:2]:
        case = _typical(cases[worse == kind], rng)
        ids = sorted({int(case["first"]), int(case["last"])})
        found.append(Case(tuple(ids), kind, _of_b(study, cell, ids)))
    return Choice(tuple(found), times, matched)


def changed_by(study: Study, cause: Result, seed: int) -> tuple[int, list[int], list[int]] | None:
    """By lot, a face whose fate an edit changed as its effect says, and its trials, raised and lowered.

    Then how many faces went that way, the other way, and neither.
    """
    cell = next(each for each in study.selections if each.subject.key == cause.key)
    seen = study.fates.iloc[cell.rows].assign(test=study.counterparts[cell.rows], arm=cell.sample.arm)
    both = (
        seen[seen["fate"] < Fate.FAILED]
        .pivot(index=["test", "face"], columns="arm", values=["trial", "fate"])
        .dropna()
    )
    way = np.diff((both["fate"] == Fate.LOST).to_numpy(int)).ravel() * np.sign(cause.gap)
    if not (way > 0).any():
        return None
    chosen = np.random.default_rng([seed, 4]).choice(np.flatnonzero(way > 0))
    times = [int((way == kind).sum()) for kind in (1, -1, 0)]
    return int(both.index[chosen][1]), both["trial"].to_numpy(int)[chosen].tolist(), times


def _trials(study: Study, cell: Selection, measure: str) -> pd.DataFrame:
    """For each first showing: each group's faces, those that met the fate, and how likely that was."""
    seen = study.fates.iloc[cell.rows]
    seen = seen.assign(b=cell.sample.arm == 1, hit=seen["fate"].isin(MEASURES[measure]))
    seen = seen[(seen["repeat"] == 0) & (seen["fate"] != Fate.UNKNOWN)]
    if measure != "failed":
        seen = seen[seen["fate"] != Fate.FAILED]
    hardness = [str([each.where.get(key) for key in ("crop", *LADDER)]) for each in study.conditions]
    seen = seen.assign(
        id=seen["trial"],
        a=~seen["b"],
        a_hit=seen["hit"] & ~seen["b"],
        b_hit=seen["hit"] & seen["b"],
        hard=seen.groupby(pd.factorize(np.array(hardness))[0][seen["variant"]])["hit"].transform("mean"),
        prone=seen.groupby("face")["hit"].transform("mean"),
    )
    how = dict.fromkeys(("a", "b", "a_hit", "b_hit"), "sum") | dict.fromkeys(("hard", "prone"), "mean")
    return pd.DataFrame(seen.groupby(["id", "variant", "pair"], as_index=False).agg(how))


def _typical(cases: pd.DataFrame, rng: np.random.Generator) -> "pd.Series[float]":
    alike = cases.groupby(["a_hit", "b_hit"])["first"].transform("size")
    cases = cases[alike == alike.max()]
    off = (cases[["hard", "prone"]].rank() - (len(cases) + 1) / 2).abs().sum(axis=1)
    return pd.Series(cases.iloc[int(rng.choice(np.flatnonzero(off == off.min())))])


def _of_b(study: Study, cell: Selection, trials: list[int]) -> frozenset[int]:
    """A face may be the lighter in one comparison and the darker in another."""
    own = study.fates[study.fates["trial"].isin(trials)]
    if (comparison := own["comparison"].iloc[0]) == EMPTY:
        return frozenset(study.column("face")[cell.rows[cell.sample.arm == 1]].tolist())
    return frozenset(np.flatnonzero(study.members[study.contrasts[comparison].b]).tolist())
