"""Split a run into stages, and look between them whether it is decided."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.runs.record import Record
from cropaudit.runs.stored_run import study_in
from cropaudit.runs.trials_db import Store
from cropaudit.stats.alpha import looks
from cropaudit.stats.stopping import at_look, is_decided


def stages(store: Store, record: Record, number: int, owed: pd.DataFrame) -> Iterator[NDArray[np.bool_]]:
    """Which rows of `owed`, from `Store.unfinished`, to run next. Store them before asking for more.

    No trial beyond a look is started before it, so a run stores the same trials on any number of workers.
    """
    block, left = owed["block"].to_numpy(), np.ones(len(owed), bool)
    # Trials that fail every time must not use up a platform's quota before the untried ones have their turn.
    last = owed["failed"].to_numpy() & record.croppers[number].slow
    for look in looks(store.blocks(number))[:-1] if record.settings.until_decided and len(owed) else ():
        if (due := left & (block < look) & ~last).any():
            left &= ~due
            yield due
        if is_decided(at_look(study_in(store, record, number), look)):
            return
    if left.any():
        yield left
