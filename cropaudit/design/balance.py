"""Orders whose every beginning is balanced, so that a budget can cut them anywhere."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Indices = NDArray[np.int64]


def cycled(length: int, choices: int, rng: np.random.Generator) -> Indices:
    """Each choice once, in a random order, before any comes again."""
    return rng.random((-(-length // choices), choices)).argsort().ravel()[:length]


def people_first(people: Indices, rng: np.random.Generator) -> Indices:
    """A shuffle of rows, given the person in each, where all have a turn before anyone has two."""
    order = rng.permutation(len(people))
    turn = pd.Series(people[order]).groupby(people[order]).cumcount().to_numpy()
    return order[turn.argsort(kind="stable")]


def rotated(rows: int, choices: int, rounds: int) -> tuple[Indices, Indices]:
    """Rows and choices side by side. In `choices` rounds every row gets each, and each round has them all."""
    turn, row = np.divmod(np.arange(rows * rounds), rows)
    return row, (row + turn) % choices
