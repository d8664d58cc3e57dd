"""Every trial of an audit, controls included, in the order that they run."""

import numpy as np
import pandas as pd

from cropaudit.core.trial import EMPTY, PLACES, Kind
from cropaudit.design.pairing import Indices, Pairing, balanced_order, check_size
from cropaudit.design.settings import Settings

SLOW_CONTROL_FACES = 16
SELF_CONTROL_FACES = 120
RECHECKS, SLOW_RECHECKS = 20, 4
OPENING_TRIALS = 12
"""A run opens with this many trials of unrelated pairs, so that failing them all means something."""
_BLOCK = 96


def plan_trials(pairing: Pairing, settings: Settings, variants: int, slow: bool = False) -> pd.DataFrame:
    """One row a trial. `slow` is for a cropper whose every trial costs quota or a person's time."""
    check_size(len(pairing.pairs) * 2 * settings.repeats * variants)
    rng = np.random.default_rng([settings.seed, 1])
    shape = (variants, len(pairing.pairs), 2, settings.repeats)
    variant, pair, ordering, repeat = np.indices(shape, dtype=np.int32).reshape(4, -1)
    sides = pairing.pairs[["a", "b"]].to_numpy(np.int32)
    trials = _rows(Kind.PAIR, sides[pair, ordering], sides[pair, 1 - ordering]).assign(
        variant=variant, pair=pair, ordering=ordering, repeat=repeat
    )

    number = settings.controls if isinstance(settings.controls, int) else None
    sample = balanced_order(pairing.faces, rng)[
        : SLOW_CONTROL_FACES if slow and settings.controls == "auto" else number
    ]
    nobody, doubled = np.full(len(sample), EMPTY), sample[: len(sample) // 2 if slow else SELF_CONTROL_FACES]
    parts = [trials, _rows(Kind.LONE, sample, nobody), _rows(Kind.LONE, nobody, sample)]
    parts.append(_rows(Kind.SELF, doubled, doubled))
    if settings.repeats == 1:
        # Showing a few canvases again tells whether one showing of each was enough.
        again = rng.permutation(2 * len(sides))[: SLOW_RECHECKS if slow else RECHECKS]
        parts.append(trials.iloc[again].assign(kind=np.int32(Kind.RECHECK), repeat=np.int32(1)))
    plan = pd.concat(parts, ignore_index=True)
    return plan.iloc[_running_order(plan, sides, rng)].reset_index(drop=True)


def _rows(kind: Kind, top: Indices, bottom: Indices) -> pd.DataFrame:
    columns = {"kind": int(kind), "variant": 0, "pair": -1, "ordering": 0, "repeat": 0}
    return pd.DataFrame(
        {**columns, **dict.fromkeys(PLACES, EMPTY), "top": top, "bottom": bottom}, dtype=np.int32
    )


def _running_order(plan: pd.DataFrame, sides: Indices, rng: np.random.Generator) -> Indices:
    """Keep a face's trials close together, so that its picture is decoded once, and shuffle the rest.

    The shuffle means that a cropper which drifts, or follows a pattern, cannot line up with a group.
    """
    rank = np.argsort(pd.unique(sides[rng.permutation(len(sides))].ravel()))
    top, bottom = plan["top"].to_numpy(), plan["bottom"].to_numpy()
    first = rank[np.where(top == EMPTY, bottom, top)] // _BLOCK
    second = rank[np.where(bottom == EMPTY, top, bottom)] // _BLOCK
    later, earlier = np.maximum(first, second), np.minimum(first, second)
    paired = np.flatnonzero((plan["kind"] == Kind.PAIR) & (plan["variant"] == 0))
    later[rng.choice(paired, min(OPENING_TRIALS, len(paired)), replace=False)] = -1
    return np.lexsort((rng.random(len(plan)), earlier, later, plan["variant"]))
