"""A run's trials as tables with names in place of numbers: `trials.csv` and its two companions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.fate import Outcome
from cropaudit.core.trial import Kind
from cropaudit.runs.trials_db import BOX_COLUMNS
from cropaudit.stats.study import Study

TABLES = ("trials", "controls", "robustness")


def trial_table(studies: Sequence[Study], which: str = "trials") -> pd.DataFrame:
    """The attempted trials of one of `TABLES`. `analyze` reads the first as it stands."""
    return pd.concat([_table(study, which) for study in studies], ignore_index=True)


def _named(names: Any, numbers: NDArray[np.integer]) -> pd.Categorical:
    """Look names up by number; a negative number gives an empty cell."""
    codes, unique = pd.factorize(np.asarray(names, dtype=object))
    return pd.Categorical.from_codes(np.append(codes, -1)[numbers], pd.Index(unique))


def _table(study: Study, which: str) -> pd.DataFrame:
    trials = study.trials
    table = np.select(
        [trials["kind"] != Kind.PAIR, trials["variant"].isin(list(study.variations))], [1, 2], 0
    )
    trials = trials[(table == TABLES.index(which)) & (trials["kept"] != Outcome.PENDING)]
    trials = trials.sort_values(["variant", "kind", "pair", "ordering", "repeat", "id"])
    pair, ordering = trials["pair"].to_numpy(), trials["ordering"].to_numpy()
    columns: dict[str, Any] = {"cropper": _named([study.cropper], np.zeros_like(pair)), "trial": trials["id"]}
    if which == "controls":
        columns["control"] = _named([kind.name.lower() for kind in Kind], trials["kind"].to_numpy())
    else:
        if which == "robustness":
            columns["variant"] = _named(
                [each.variation for each in study.conditions], trials["variant"].to_numpy()
            )
        columns |= {
            "pair": pair + 1,
            "ordering": _named(["A", "B"], ordering),
            "repeat": trials["repeat"] + 1,
        }
    for field in ("face", "group", "identity", "gender"):
        for side, slot in enumerate(("top", "bottom")):
            if field != "group":
                values = _named(study.faces[field], trials[slot].to_numpy())
            elif which == "controls":
                values = _named(study.faces["category"], trials[slot].to_numpy())
            else:
                groups = [group.name for contrast in study.contrasts for group in (contrast.a, contrast.b)]
                values = _named(groups, 2 * study.pairs["comparison"].to_numpy()[pair] + (ordering ^ side))
            columns[f"{slot}_{field}"] = values
    columns["kept"] = _named([outcome.name.lower() for outcome in Outcome], trials["kept"].to_numpy())
    columns |= {name: trials[name].astype("Int32") for name in BOX_COLUMNS}
    columns |= {f"point_{axis}": trials[axis] for axis in "xy"}
    columns |= {name: trials[name].round(3) for name in ("top_covered", "bottom_covered")}
    seconds, moments = pd.factorize(trials["at"].to_numpy().astype("datetime64[s]"))
    columns["time"] = _named(np.datetime_as_string(moments, timezone="UTC"), seconds)
    columns |= {name: trials[name].astype("category") for name in ("error", "evidence")}
    return pd.DataFrame(columns, index=trials.index)
