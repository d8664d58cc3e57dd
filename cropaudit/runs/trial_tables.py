"""A run's trials as tables with names in place of numbers: `scenes.csv` and its companions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.fate import Fate, Outcome
from cropaudit.core.trial import AS_AUDITED, BOX_COLUMNS, EMPTY, Purpose
from cropaudit.stats.adjustment import FACE_COLUMNS, FRAME_COLUMNS
from cropaudit.stats.study import Study

TABLES = ("trials", "controls", "robustness", "scenes")
SEPARATOR = " | "
"""Between the groups of a face, or the comparisons that a trial serves."""
WHERE_COLUMNS = {"face": "face_height"}
"""The conditions whose column has another name."""
_SLOTS = ("top", "bottom")


def trial_table(studies: Sequence[Study], which: str = "trials") -> pd.DataFrame:
    """The tried trials of one of `TABLES`. `analyze` reads the first and the last as they stand."""
    tables = [_people(study) if which == "scenes" else _pairs(study, which) for study in studies]
    return pd.concat(tables, ignore_index=True)


def _named(names: Any, numbers: "NDArray[np.integer] | pd.Series[int]") -> pd.Categorical:
    """Look names up by number; a negative number gives an empty cell."""
    codes, unique = pd.factorize(np.asarray(names, dtype=object))
    return pd.Categorical.from_codes(np.append(codes, -1)[np.asarray(numbers)], pd.Index(unique))


def _words(
    kind: type[Fate | Outcome | Purpose], numbers: "NDArray[np.integer] | pd.Series[int]"
) -> pd.Categorical:
    return _named([each.name.lower() for each in kind], numbers)


def _people(study: Study) -> pd.DataFrame:
    """The whole table of fates: a row for each person in each trial."""
    fates = study.fates.sort_values(["variant", "comparison", "trial", "place"])
    columns: dict[str, Any] = {
        "cropper": _named([study.cropper], 0 * fates["face"]),
        "trial": fates["trial"],
        "place": fates["place"] + 1,
    }
    columns |= {
        name: _named(study.faces[name], fates["face"]) for name in ("face", "identity", "gender", "category")
    }
    groups = [
        SEPARATOR.join(g.name for g, own in study.members.items() if own[n]) for n in range(len(study.faces))
    ]
    picture, pictures = pd.factorize(fates["picture"])
    compared = [f"{each.a} vs {each.b}" for each in study.contrasts]
    serves = fates["comparison"].where(fates["comparison"].isin(range(len(compared))), len(compared))
    columns |= {"fate": _words(Fate, fates["fate"]), **_answers(study, fates["trial"])}
    where = (
        pd.DataFrame([dict(each.where) for each in study.conditions]).convert_dtypes().iloc[fates["variant"]]
    )
    columns |= {WHERE_COLUMNS.get(name, name): where[name] for name in map(str, where) if name != "crop"}
    if "raised" in columns:
        columns["raised"] = pd.Series(columns["raised"].array == columns["place"].array)
    columns |= {
        "group": _named(groups, fates["face"]),
        "comparison": _named([*compared, SEPARATOR.join(compared)], serves),
        "purpose": _words(Purpose, fates["purpose"]),
        "variation": _named([each.variation for each in study.conditions], fates["variant"]),
        "kept": fates["kept"],
        "picture": _named([f"p{each:016x}" for each in pictures], picture),
        **{name: fates[name] + 1 for name in ("pair", "ordering", "repeat", "block")},
        **{name: fates[name] for name in (*FACE_COLUMNS, *FRAME_COLUMNS) if study.library},
    }
    return pd.DataFrame({name: getattr(column, "array", column) for name, column in columns.items()})


def _pairs(study: Study, which: str) -> pd.DataFrame:
    trials = study.trials[
        (study.trials["purpose"] != Purpose.SCENE) & (study.trials["kept"] != Outcome.PENDING)
    ]
    varied = np.array([each.variation != AS_AUDITED for each in study.conditions])[trials["variant"]]
    trials = trials[np.select([trials["purpose"] != Purpose.PAIR, varied], [1, 2], 0) == TABLES.index(which)]
    trials = trials.sort_values(["variant", "purpose", "pair", "ordering", "repeat", "id"])
    columns: dict[str, Any] = {"cropper": _named([study.cropper], 0 * trials["id"]), "trial": trials["id"]}
    if which == "robustness":
        columns["variant"] = _named([each.variation for each in study.conditions], trials["variant"])
    if which == "controls":
        columns["control"] = _words(Purpose, trials["purpose"])
    else:
        ordering = _named(["A", "B"], trials["ordering"])
        columns |= {"pair": trials["pair"] + 1, "ordering": ordering, "repeat": trials["repeat"] + 1}
    groups = [group.name for contrast in study.contrasts for group in (contrast.a, contrast.b)]
    for field in ("face", "group", "identity", "gender"):
        for side, slot in enumerate(_SLOTS):
            if field == "group" and which != "controls":
                values = _named(groups, 2 * trials["comparison"] + (trials["ordering"] ^ side))
            else:
                values = _named(
                    study.faces["category" if field == "group" else field], trials[f"face_{side}"]
                )
            columns[f"{slot}_{field}"] = values
    columns |= {"kept": _words(Outcome, trials["kept"]), **_answers(study, trials["id"])}
    for side, slot in enumerate(_SLOTS):
        own = study.fates[study.fates["place"] == side].set_index("trial").reindex(trials["id"])
        columns[f"{slot}_covered"] = own["covered"].astype(float).round(3)
        columns[f"{slot}_fate"] = _words(Fate, own["fate"].fillna(EMPTY).astype(int))
    return pd.DataFrame({name: getattr(column, "array", column) for name, column in columns.items()})


def _answers(study: Study, ids: "pd.Series[int]") -> dict[str, Any]:
    trials = study.trials.loc[ids]
    columns: dict[str, Any] = {name: trials[name].astype("Int32") for name in BOX_COLUMNS}
    columns |= {f"point_{axis}": trials[axis] for axis in "xy"}
    seconds, moments = pd.factorize(trials["at"].to_numpy().astype("datetime64[s]"))
    columns["time"] = _named(np.datetime_as_string(moments, timezone="UTC"), seconds)
    columns |= {name: trials[name].astype("category") for name in ("error", "evidence")}
    columns["scene"] = _named([each.scene for each in study.conditions], trials["variant"])
    return columns | {"crop": _named([each.where["crop"] for each in study.conditions], trials["variant"])}
