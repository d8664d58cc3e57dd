"""Stop a run at the first look that decides it.

Where it stops follows from the stored answers alone, so a resumed run, or one posted by hand, stops there
too.
"""

from dataclasses import replace

import numpy as np

from cropaudit.core.fate import Outcome
from cropaudit.stats.alpha import look_inflation, looks
from cropaudit.stats.finding import verdict_of
from cropaudit.stats.study import Study


def until_decided(study: Study) -> Study:
    """The study as far as its first deciding look, or else all of it. Its intervals allow for the looks."""
    block = study.trials["block"].to_numpy()
    blocks = int(block.max()) + 1
    finished = int(block[(study.trials["kept"] == Outcome.PENDING).to_numpy()].min(initial=blocks))
    for look in looks(blocks)[:-1]:
        if look <= finished and is_decided(part := at_look(study, look)):
            return part
    return replace(study, inflation=look_inflation(blocks, finished))


def at_look(study: Study, finished: int) -> Study:
    block = study.trials["block"].to_numpy()
    return replace(
        study.only(study.column("block") < finished),
        trials=study.trials.iloc[np.flatnonzero(block < finished)],
        pending=0,
        inflation=look_inflation(int(block.max()) + 1, finished),
        spared=int((block >= finished).sum()),
    )


def is_decided(study: Study) -> bool:
    return verdict_of(study) in ("biased", "equivalent")
