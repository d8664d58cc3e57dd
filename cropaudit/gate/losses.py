"""On a library, whether more subjects are lost than in the baseline, and from which photographs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cropaudit.core.fate import Fate
from cropaudit.core.trial import EMPTY
from cropaudit.phrases import count, percent
from cropaudit.runs.observed import Observed
from cropaudit.stats.estimate import ALPHA
from cropaudit.stats.study import Study

NEEDS_BASELINE = "To gate on a library, write a baseline of this run: cropaudit baseline RUN --out FILE"
_NAMED = 20


@dataclass(frozen=True)
class Losses:
    """Over the crops that both runs made. A trial that gave no crop loses all of its subjects."""

    before: float
    after: float
    """As shares of subjects' appearances."""
    certain: bool
    """Whether the cropper never gave one picture two boxes, or else the change is beyond chance."""
    photos: int
    new_photos: int
    worse: tuple[str, ...]
    """The photographs that now lose more subjects, the worst first."""

    def fails(self, tolerance: float) -> bool:
        return self.certain and round(self.after - self.before, 9) > tolerance

    def __str__(self) -> str:
        rest = f" and {len(self.worse) - _NAMED:,} more" * (len(self.worse) > _NAMED)
        return (
            f"More subjects are lost than in the baseline from {count(len(self.worse), 'photograph')}: "
            f"{', '.join(self.worse[:_NAMED])}{rest}. Over the {count(self.photos, 'photograph')} in both "
            f"runs, the share lost went from {percent(self.before)} to {percent(self.after)}."
        )


def losses_since(baseline: Study, now: Observed) -> Losses:
    study = now.study
    both = _lost(study).join(_lost(baseline)["lost"].rename("before"), how="inner")
    rows, files = both["row"].to_numpy(), study.faces["file"].to_numpy()[study.column("face")]
    change = study.sample(np.tile(rows, 2), np.repeat([0, 1], len(rows))).estimate(
        np.append(both["before"], both["lost"]), np.ones(2 * len(rows))
    )
    more = (
        (both["lost"] - both["before"]).groupby(files[rows]).sum().sort_values(ascending=False, kind="stable")
    )
    certain = now.answers.steady or change.p < ALPHA
    new = len(set(files[study.counted])) - len(more)
    return Losses(change.means[0], change.means[1], certain, len(more), new, tuple(more.index[more > 1e-9]))


def _lost(study: Study) -> pd.DataFrame:
    """By picture and place."""
    fate = study.column("fate")
    table = study.fates.assign(lost=np.isin(fate, (Fate.LOST, Fate.FAILED)), row=np.arange(len(fate)))
    shown = table[study.counted & (study.edit == EMPTY) & (fate != Fate.UNKNOWN)]
    return pd.DataFrame(shown.groupby(["picture", "place"]).agg({"lost": "mean", "row": "first"}))
