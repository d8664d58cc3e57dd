"""Fit a design into a number of trials, by dropping whole units from the end of each part."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cropaudit.errors import InputError

SHARES = {"pairs": 4, "controls": 2, "solo": 10, "group": 5, "original": 6, "edits": 1}
"""`solo` gets most, since its ladder has the most cells to fill."""


def fitted(parts: Mapping[str, pd.DataFrame], budget: int, reserved: int, lean: bool) -> list[pd.DataFrame]:
    """Each part has a column `unit`, numbered from the one to keep first. `reserved` trials are taken.

    A `lean` design spends half as much on controls.
    """
    shares = SHARES | {"controls": 1} if lean else SHARES
    costs = {name: np.cumsum(np.bincount(part["unit"])) for name, part in parts.items()}
    if budget < (least := reserved + sum(int(cost[0]) for cost in costs.values())):
        raise InputError(
            f"A budget of {budget:,} cannot hold even one picture of each kind for each group. "
            f"Give at least {least:,}, or choose fewer scenes or repeats."
        )
    left, kept = budget - least, {}
    # What a small part cannot use goes to the larger ones.
    waiting = sorted(parts, key=lambda name: len(parts[name]) / shares[name])
    for number, name in enumerate(waiting):
        extra = costs[name] - costs[name][0]
        allowed = left * shares[name] // sum(shares[each] for each in waiting[number:])
        kept[name] = int(np.searchsorted(extra, allowed, side="right"))
        left -= int(extra[kept[name] - 1])
    return [part[part["unit"] < kept[name]] for name, part in parts.items()]
