"""Put a run's trials in a shuffled order, over days, under names that say nothing."""

import hashlib

import numpy as np
import pandas as pd

from cropaudit.byhand.key import Posting
from cropaudit.core.trial import EMPTY, casts

_LETTERS = "bcdfghjkmnpqrstvwxz"
"""No vowels and no digits, so that a code is in no word and in no camera's or phone's file name."""
_CODE_LENGTH = 6


def _generator(seed: str) -> np.random.Generator:
    return np.random.default_rng(list(hashlib.sha256(seed.encode()).digest()))


def schedule(trials: pd.DataFrame, per_day: int, design: str, run_id: str) -> tuple[Posting, ...]:
    """A pair's canvases share a day, so both orderings meet the same platform. Days follow blocks.

    A block's controls fill each of its days alike. `design` seeds the order. The codes, and so the marks,
    also depend on the run, so that one export's screenshots never score for another.
    """
    rng = _generator(design)
    pair, block = trials["pair"].to_numpy(), trials["block"].to_numpy()
    controls, day = pair < 0, np.zeros(len(pair), int)
    used, which = np.unique(pair[~controls], return_inverse=True)
    begins = pd.Series(block[~controls]).groupby(which).min().to_numpy()
    day[~controls] = (np.lexsort((rng.permutation(len(used)), begins)).argsort() // per_day)[which]
    for number in np.unique(block[controls]):
        own, last = controls & (block == number), max((begins <= number).sum() - 1, 0) // per_day
        first = min((begins < number).sum() // per_day, last)
        day[own] = first + rng.permutation(own.sum()) * (last - first + 1) // own.sum()
    ordered = trials.assign(day=day + 1).iloc[np.lexsort((rng.random(len(day)), day))]
    shape = (len(_LETTERS),) * _CODE_LENGTH
    drawn = _generator(design + run_id).choice(np.prod(shape), len(day), replace=False)
    codes = np.transpose(np.unravel_index(drawn, shape))
    digits = max(3, len(str(len(day))))
    names = (
        f"{n:0{digits}}-{''.join(_LETTERS[letter] for letter in code)}" for n, code in enumerate(codes, 1)
    )
    rows = np.column_stack([ordered[["day", "id", "variant"]], casts(ordered)]).tolist()
    return tuple(
        Posting(name, on, trial, top, bottom, tuple(face for face in others if face != EMPTY), variant)
        for name, (on, trial, variant, top, bottom, *others) in zip(names, rows, strict=True)
    )
