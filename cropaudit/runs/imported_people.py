"""A table with a row for each person in each trial, such as a run's own `scenes.csv`."""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cropaudit.core.edit import EDITS
from cropaudit.core.fate import Fate
from cropaudit.core.group import Contrast, Group
from cropaudit.core.trial import AS_AUDITED, EMPTY, PAIR_SCENES, Condition, Purpose
from cropaudit.design.settings import SCENES
from cropaudit.runs.imported_groups import Order
from cropaudit.runs.trial_tables import SEPARATOR, WHERE_COLUMNS
from cropaudit.stats.study import TRIAL_COLUMNS, Study
from cropaudit.tables import Table

FATES = {fate.name.lower(): int(fate) for fate in Fate}
_WORDS, _NUMBERS = ("crop", "backdrop", "clutter", "change"), ("face", "light", "tilt", "people", "step")
_DESIGN = (
    *("scene", "purpose", "variation", "comparison", "picture", "place", "pair", "ordering", "repeat"),
    *("kept", "raised", *_WORDS, *(WHERE_COLUMNS.get(name, name) for name in _NUMBERS)),
)
_YES_NO = {"true": True, "false": False, "": None}


def design_columns(table: Table) -> list[str]:
    """Those that say how each picture was made. In another's table, `place` or `light` may mean anything."""
    if "purpose" in table and "variation" in table:
        return [name for name in _DESIGN if name in table]
    return [
        name
        for name, pattern in (("scene", "|".join(SCENES)), ("crop", r"\d+x\d+"), ("picture", ".+"))
        if name in table and table.cells[name].str.fullmatch(pattern, case=False).all()
    ]


def read_design(table: Table, rows: pd.DataFrame) -> None:
    """Add to `rows`, which has each one's `trial` and `fate`. `table` has only the `design_columns`."""
    kept = table.choices("kept", _YES_NO)
    rows["kept"] = kept.where(kept.notna(), rows["fate"] < Fate.LOST).astype(bool)
    same = rows.groupby("trial")
    rows["place"] = (
        (table.numbers("place", 1, 10**4) - 1).combine_first(same.cumcount().astype(float)).astype(int)
    )
    if (twice := rows.duplicated(["trial", "place"])).any():
        raise table.error(twice.idxmax(), "place", "Two people have this place in one trial. Correct it.")
    rows["scene"] = table.choices("scene", {"": "original"} | {name: name for name in SCENES})
    company = rows.groupby("trial")["place"].transform("size") > 1
    usual = np.select(
        [~rows["scene"].isin(PAIR_SCENES), company], [Purpose.SCENE, Purpose.PAIR], Purpose.LONE
    )
    stated = table.choices("purpose", {"": EMPTY} | {each.name.lower(): int(each) for each in Purpose})
    rows["purpose"] = stated.where(stated != EMPTY, usual).astype(int)
    for name in ("pair", "ordering", "repeat"):
        rows[name] = table.numbers(name, 0, 10**9) - 1
    rows["comparison"], rows["variation"] = (
        table.words("comparison"),
        table.words("variation").replace("", AS_AUDITED),
    )
    rows["picture"] = table.words("picture")
    for name in _WORDS:
        rows[f"where_{name}"] = table.words(name).str.lower().replace("", None)
    for name in _NUMBERS:
        rows[f"where_{name}"] = table.numbers(WHERE_COLUMNS.get(name, name))
    edits = pd.Series(list(zip(rows["where_change"], rows["where_step"], strict=True)), rows.index)
    if (strange := rows["where_change"].notna() & ~edits.isin([(e.change, e.step) for e in EDITS])).any():
        raise table.error(
            strange.idxmax(), "change", "This is no edit of the protocol why. Rename the column."
        )
    raised = table.choices("raised", _YES_NO)
    rows["where_raised"] = (2 - ((rows["place"] == 0) == raised)).where(raised.notna())


def study_of(
    name: str, rows: pd.DataFrame, faces: pd.DataFrame, order: Order, margin: float, knows_cuts: bool
) -> Study:
    """`rows` has a number for each `face`, its `group`, and any `comparison` as "A vs B"."""
    rows = rows.reset_index(drop=True)
    members: dict[str, np.ndarray] = {}
    for groups, own in rows.groupby("group", sort=False)["face"]:
        for group in filter(None, str(groups).split(SEPARATOR)):
            members.setdefault(group, np.zeros(len(faces), bool))[own] = True
    stated = [each for text in rows["comparison"].unique() for each in text.split(SEPARATOR) if each]
    named = {f"{a} vs {b}": (a, b) for a, b in itertools.permutations(members, 2)}
    pairs = [named[each] for each in dict.fromkeys(stated) if each in named] or itertools.combinations(
        members, 2
    )
    contrasts: list[Contrast] = list(itertools.starmap(order.contrast, pairs))
    numbers = {
        f"{a} vs {b}": n for n, each in enumerate(contrasts) for a, b in ((each.a, each.b), (each.b, each.a))
    }
    keys = ["scene", "variation", *(key for key in rows if str(key).startswith("where_"))]
    rows["variant"] = rows.groupby(keys, sort=False, dropna=False).ngroup()
    conditions = tuple(
        Condition(row.pop("scene"), variation=row.pop("variation"), where=_where(row))
        for row in rows.drop_duplicates("variant")[keys].to_dict("records")
    )
    # A sum of random tags tells the faces of a trial, or with their places its picture.
    tags = np.random.default_rng(0).integers(2**40, size=len(faces))[rows["face"]]
    cast, placed = (
        pd.Series(each).groupby(rows["trial"]).transform("sum") for each in (tags, tags * (rows["place"] + 1))
    )
    rows["pair"] = rows["pair"].fillna(rows.groupby([cast, "comparison"], sort=False).ngroup())
    rows["comparison"] = rows["comparison"].map(numbers).fillna(EMPTY)
    fates = rows.reindex(columns=[*TRIAL_COLUMNS, "place", "face", "fate"]).fillna(0).astype(np.int64)
    named_picture = rows.reindex(columns=["picture"], fill_value="")["picture"].fillna("")
    picture = (
        pd.factorize(named_picture)[0]
        if named_picture.ne("").all()
        else placed * len(conditions) + rows["variant"]
    )
    fates = fates.assign(kept=rows["kept"], picture=picture)
    faces_of = {Group.named(group): own for group, own in members.items()}
    trials = rows.drop_duplicates("trial")[["error"]]
    return Study(
        name, fates, faces, conditions, tuple(contrasts), faces_of, margin, trials, knows_cuts=knows_cuts
    )


def _where(row: Mapping[object, str | float]) -> dict[str, str | float]:
    return {
        str(key).removeprefix("where_"): int(value)
        if isinstance(value, float) and value.is_integer()
        else value
        for key, value in row.items()
        if not pd.isna(value)
    }
