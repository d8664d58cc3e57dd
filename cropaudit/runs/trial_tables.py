"""A run's trials as tables with names in place of numbers: `trials.csv` and its companions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.fate import Fate, Outcome
from cropaudit.core.trial import PLACES, Kind
from cropaudit.runs.trials_db import BOX_COLUMNS
from cropaudit.stats.study import Study

TABLES = ("trials", "controls", "robustness", "scenes")
_FATES = [fate.name.lower() for fate in Fate]


def trial_table(studies: Sequence[Study], which: str = "trials") -> pd.DataFrame:
    """The attempted trials of one of `TABLES`. `analyze` reads the first as it stands."""
    tables = [_people_table(study) if which == "scenes" else _table(study, which) for study in studies]
    return pd.concat(tables, ignore_index=True)


def _named(names: Any, numbers: NDArray[np.integer]) -> pd.Categorical:
    """Look names up by number; a negative number gives an empty cell."""
    codes, unique = pd.factorize(np.asarray(names, dtype=object))
    return pd.Categorical.from_codes(np.append(codes, -1)[numbers], pd.Index(unique))


def _table(study: Study, which: str) -> pd.DataFrame:
    trials = study.trials[study.trials["kind"] != Kind.SCENE]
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
    return pd.DataFrame(columns | _answers(study, trials, PLACES[:2]), index=trials.index)


def _people_table(study: Study) -> pd.DataFrame:
    """A row for each person in each trial of a scene other than a pair."""
    seen = study.appearances.rows
    seen = seen[seen["kind"] == Kind.SCENE].sort_values(["variant", "trial", "place"])
    trials, faces = study.trials.iloc[seen["trial"]], study.faces.iloc[seen["face"]]
    where = (
        pd.DataFrame([dict(each.where) for each in study.conditions]).drop(columns="crop").convert_dtypes()
    )
    columns: dict[str, Any] = {"cropper": study.cropper, "trial": trials["id"], "place": seen["place"] + 1}
    columns |= {name: faces[name] for name in ("face", "identity", "gender", "category")}
    columns["fate"] = _named(_FATES, seen["fate"].to_numpy())
    columns |= _answers(study, trials, ())
    columns |= {
        "face_height" if name == "face" else str(name): where[name].iloc[seen["variant"]] for name in where
    }
    if study.editing:
        columns["raised"] = columns["raised"].to_numpy() == columns["place"].to_numpy()
    return pd.DataFrame({name: getattr(column, "array", column) for name, column in columns.items()})


def _answers(study: Study, trials: pd.DataFrame, places: Sequence[str]) -> dict[str, Any]:
    columns: dict[str, Any] = {name: trials[name].astype("Int32") for name in BOX_COLUMNS}
    columns |= {f"point_{axis}": trials[axis] for axis in "xy"}
    columns |= {f"{place}_covered": trials[f"{place}_covered"].round(3) for place in places}
    seconds, moments = pd.factorize(trials["at"].to_numpy().astype("datetime64[s]"))
    columns["time"] = _named(np.datetime_as_string(moments, timezone="UTC"), seconds)
    columns |= {name: trials[name].astype("category") for name in ("error", "evidence")}
    columns |= {f"{place}_fate": _named(_FATES, trials[f"{place}_fate"].to_numpy()) for place in places}
    variant = trials["variant"].to_numpy()
    columns["scene"] = _named([each.scene for each in study.conditions], variant)
    return columns | {"crop": _named([each.where["crop"] for each in study.conditions], variant)}
