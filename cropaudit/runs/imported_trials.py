"""Anyone's table of trials, read into the studies that the statistics take."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit import progress
from cropaudit.core.face import CATEGORIES, gender_name
from cropaudit.core.fate import Outcome
from cropaudit.core.group import Contrast, Group, may_overlap
from cropaudit.core.trial import EMPTY, Kind
from cropaudit.errors import InputError, unknown
from cropaudit.phrases import count
from cropaudit.runs.imported_groups import Order, group_name
from cropaudit.stats.study import UNNAMED, Study
from cropaudit.tables import MISSING, Table, read_table

COLUMNS = ("top_face", "bottom_face", "top_group", "bottom_group", "kept")
MAX_GROUPS, MAX_CROPPERS = 40, 200
_SLOTS = ("top", "bottom")
_OUTCOMES = {outcome.name.lower(): int(outcome) for outcome in Outcome if outcome != Outcome.PENDING}


@dataclass(frozen=True)
class _Rows:
    table: Table
    trials: pd.DataFrame
    """`cropper`, `kept` and `error`, under the table's row numbers."""
    sides: pd.DataFrame
    """Two rows for each trial, top first: `row`, `slot`, `face`, `group`, `identity` and `gender`."""


def read_studies(
    path: Path, margin: float = 0.1, order: Sequence[str] | None = None, controls: Path | None = None
) -> list[Study]:
    """One study for each cropper. `order` names the groups from the lightest; an empty one means no order."""
    if not 0 < margin < 0.5:
        raise InputError(
            f"The margin must lie between 0 and 0.5, such as 0.1 for 40% to 60%, not {margin:g}."
        )
    paired = _read(path, lone=False)
    checks = _read(controls, lone=True) if controls else None
    groups = paired.sides["group"].unique().tolist()
    _limit(paired.table, "top_group and bottom_group name", len(groups), "groups", MAX_GROUPS)
    croppers = paired.trials["cropper"].unique().tolist()
    _limit(paired.table, "the column cropper names", len(croppers), "croppers", MAX_CROPPERS)
    if checks:
        _match_croppers(checks, croppers)
    faces, ranks = _faces(paired, checks), Order.given(order, groups)
    studies = [_study(name, paired, checks, faces, ranks, margin) for name in croppers]
    if order is None and not all(study.pooled for study in studies):
        progress.notice(
            f"The groups ({', '.join(groups)}) are not all known to differ in tone alone, so there is no "
            "pooled test. If they do, list them from the lightest with --order."
        )
    return studies


def _limit(table: Table, subject: str, found: int, things: str, most: int) -> None:
    if found > most:
        raise InputError(
            f"{table.path}: {subject} {found:,} {things}, over the limit of {most}. "
            "Check that the header matches the columns."
        )


def _one_spelling(names: "pd.Series[str]") -> "pd.Series[str]":
    """Names that differ only in letter case or inner spaces are one name, spelt as it first was."""
    first: dict[str, str] = {}
    spelling = {name: first.setdefault(" ".join(name.casefold().split()), name) for name in names.unique()}
    return names.map(spelling)


def _no_value(values: "pd.Series[str]") -> list[str]:
    return [value for value in values.unique() if value.casefold() in MISSING]


def _read(path: Path, lone: bool) -> _Rows:
    """With `lone`, as for controls, a slot may be empty."""
    table = read_table(path, [name for name in COLUMNS if not (lone and name.endswith("group"))])

    def both(field: str, required: bool = False) -> "pd.Series[str]":
        columns = [table.text(f"{slot}_{field}", required).to_numpy(object) for slot in _SLOTS]
        return pd.Series(np.column_stack(columns).ravel(), dtype=object)

    def stated(field: str) -> "pd.Series[str]":
        """Or else everyone whose identity is "n/a" would be one person."""
        values = both(field)
        return values.mask(values.isin(_no_value(values)), "")

    for column in () if lone else ("top_group", "bottom_group"):
        if len(unstated := (values := table.text(column, required=True))[values.isin(_no_value(values))]):
            problem = f"{unstated.iloc[0]!r} reads as no value. Fill in the group, or give it another name."
            raise table.error(unstated.index[0], column, problem)
    groups, genders = stated("group"), stated("gender")
    sides = pd.DataFrame(
        {
            "row": table.cells.index.repeat(2),
            "slot": np.tile(_SLOTS, len(table.cells)),
            "face": both("face", not lone),
            "group": _one_spelling(groups.map({name: group_name(name) for name in groups.unique()})),
            "identity": stated("identity"),
            "gender": genders.map({name: gender_name(name) for name in genders.unique()}),
        }
    )
    if (nobody := (table.text("top_face") == "") & (table.text("bottom_face") == "")).any():
        raise table.error(
            nobody.idxmax(), "top_face", "Both slots are empty. Name a face, or delete the row."
        )
    kept = table.choices("kept", _OUTCOMES).astype(np.int8)
    named = bool((table.text("cropper") != "").any())
    cropper = _one_spelling(table.text("cropper", required=True)) if named else UNNAMED
    error = table.text("error").where((table.text("error") != "") & (kept == Outcome.FAILED))
    return _Rows(table, pd.DataFrame({"cropper": cropper, "kept": kept, "error": error}), sides)


def _match_croppers(checks: _Rows, croppers: list[str]) -> None:
    known = {name.casefold(): name for name in croppers} | (
        {UNNAMED: croppers[0]} if not croppers[1:] else {}
    )
    names = checks.trials["cropper"].str.casefold().map(known)
    if len(strange := checks.table.text("cropper")[names.isna()]):
        problem = unknown("cropper", strange.iloc[0], croppers)
        raise checks.table.error(strange.index[0], "cropper", str(problem))
    checks.trials["cropper"] = names


def _faces(paired: _Rows, checks: _Rows | None) -> pd.DataFrame:
    """A row for each face. This numbers the faces of both tables' `sides`, in the column `number`."""
    sources = [paired, checks] if checks else [paired]
    sides = pd.concat([each.sides.assign(source=at) for at, each in enumerate(sources)], ignore_index=True)
    sides["face"], sides["identity"] = _one_spelling(sides["face"]), _one_spelling(sides["identity"])
    sides["number"], names = pd.factorize(sides["face"].where(sides["face"] != ""))
    for at, each in enumerate(sources):
        each.sides["number"] = sides["number"][sides["source"] == at].to_numpy()
    sides = sides[sides["number"] != EMPTY]
    faces = pd.DataFrame({"face": names})
    for field in ("group", "identity", "gender"):
        stated = sides[sides[field] != ""].drop_duplicates(["number", field])
        firsts = stated.drop_duplicates("number").set_index("number")
        for again in stated[stated.duplicated("number")].to_dict("records"):
            first = firsts.loc[again["number"]]
            if field != "group" or not may_overlap(Group.named(first[field]), Group.named(again[field])):
                raise sources[again["source"]].table.error(
                    again["row"],
                    f"{again['slot']}_{field}",
                    f"The face {again['face']!r} has {again[field]!r} here, but {first[field]!r} in row "
                    f"{first['row']}. Correct it or, if these are two pictures, give each its own name.",
                )
        faces[field] = firsts[field].reindex(faces.index, fill_value="")
    faces["identity"] = _one_spelling(faces["identity"].where(faces["identity"] != "", faces["face"]))
    categories = sides[sides["group"].isin(list(map(str, CATEGORIES)))].groupby("number")["group"].first()
    return faces.assign(category=categories) if len(categories) == len(faces) else faces


def _study(
    name: str, paired: _Rows, checks: _Rows | None, faces: pd.DataFrame, order: Order, margin: float
) -> Study:
    own = (paired.trials["cropper"] == name).to_numpy()
    numbers, groups = (paired.sides[field].to_numpy().reshape(-1, 2)[own] for field in ("number", "group"))
    trials = _trials(paired.trials[own], numbers)
    mixed = groups[:, 0] != groups[:, 1]
    if (doubled := mixed & (trials["kind"] == Kind.SELF)).any():
        raise paired.table.error(doubled.idxmax(), "bottom_face", "One face is in both slots and two groups.")
    if not mixed.any():
        raise paired.table.error(
            trials.index[0], "bottom_group", f"No trial of {name} has two groups, so nothing can be compared."
        )
    if (alike := ~mixed & (trials["kind"] != Kind.SELF)).any():
        progress.notice(
            f"Left out {count(int(alike.sum()), 'trial')} of {name} with both faces from one group "
            f"(the first is in row {alike.idxmax()})."
        )
    contrasts, pairs, pair = _pairs(numbers[mixed], groups[mixed], faces["gender"].to_numpy(object), order)
    parts = [trials[mixed].assign(kind=Kind.PAIR, pair=pair), trials[trials["kind"] == Kind.SELF]]
    if checks:
        own = (checks.trials["cropper"] == name).to_numpy()
        parts.append(_trials(checks.trials[own], checks.sides["number"].to_numpy().reshape(-1, 2)[own]))
    return Study(name, faces, contrasts, pairs, pd.concat(parts, ignore_index=True), margin=margin)


def _trials(rows: pd.DataFrame, numbers: NDArray[np.intp]) -> pd.DataFrame:
    """As controls, until some are made into pairs."""
    top, bottom = numbers.T
    kind = np.select([(numbers == EMPTY).any(axis=1), top == bottom], [Kind.LONE, Kind.SELF], Kind.RECHECK)
    return rows[["kept", "error"]].assign(kind=kind, variant=0, pair=-1, top=top, bottom=bottom)


def _pairs(
    numbers: NDArray[np.intp], groups: NDArray[np.object_], genders: NDArray[np.object_], order: Order
) -> tuple[tuple[Contrast, ...], pd.DataFrame, NDArray[np.intp]]:
    """The comparisons, their pairs, and each trial's pair. Rows with the same two faces are one pair."""
    shown, meetings = pd.MultiIndex.from_arrays(list(groups.T)).factorize()
    contrasts: dict[frozenset[str], Contrast] = {}
    for top, bottom in meetings:
        contrasts.setdefault(frozenset((top, bottom)), order.contrast(top, bottom))
    places = {key: place for place, key in enumerate(contrasts)}
    comparison = np.array([places[frozenset(each)] for each in meetings])[shown]
    a_on_top = np.array([contrasts[frozenset(each)].a.name == each[0] for each in meetings])[shown]
    a, b = np.where(a_on_top[:, None], numbers, numbers[:, ::-1]).T
    pairs = pd.DataFrame({"comparison": comparison, "a": a, "b": b})
    pair = np.asarray(pairs.groupby(list(pairs.columns), sort=False).ngroup(), np.intp)
    pairs = pairs.drop_duplicates(ignore_index=True)
    first, second = genders[pairs["a"]], genders[pairs["b"]]
    return tuple(contrasts.values()), pairs.assign(gender=np.where(first == second, first, "")), pair
