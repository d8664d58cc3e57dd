"""Anyone's table of trials, read into the studies that the statistics take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit import progress
from cropaudit.columns import PERSON, meanings, parse_choices, used_text
from cropaudit.core.face import CATEGORIES, stated_gender
from cropaudit.core.fate import Fate, Outcome
from cropaudit.core.group import Contrast, Group, may_overlap
from cropaudit.core.trial import EMPTY, Kind
from cropaudit.errors import InputError, unknown
from cropaudit.phrases import count
from cropaudit.runs.imported_groups import Order, group_name
from cropaudit.stats.study import UNNAMED, Study
from cropaudit.tables import MISSING, UNSTATED, Table, read_table

COLUMNS = ("top_face", "bottom_face", "top_group", "bottom_group", "kept")
MAX_GROUPS, MAX_CROPPERS = 40, 200
_SLOTS = ("top", "bottom")
_OF_A_SLOT = {"face": (), "group": (), "identity": (PERSON,), "gender": ("sex",), "fate": ()}
_CROPPER = "cropper|platform|service|site|app|algorithm|tool|system|provider|engine|(model|method)(?!_?id)"
_SPELLINGS = {
    **{
        f"{slot}_{field}": [f"{slot}[._]?({usual})|({usual})[._]?{slot}" for usual in others]
        for field, others in _OF_A_SLOT.items()
        for slot in _SLOTS
    },
    "kept": [],
    "cropper": [
        f"(crop(ping)?_?)?({names})(_?(id|name))?"
        for names in (_CROPPER, "website|vendor|library|api|(social_?)?network")
    ],
    "error": [],
}
_OUTCOMES = {outcome.name.lower(): int(outcome) for outcome in Outcome if outcome != Outcome.PENDING}
_FATES = {"": EMPTY} | {fate.name.lower(): int(fate) for fate in Fate}
_FATE_COLUMNS = [f"{slot}_fate" for slot in _SLOTS]


@dataclass(frozen=True)
class _Rows:
    table: Table
    columns: Mapping[str, str]
    """The table's own header for each of our names."""
    trials: pd.DataFrame
    """`cropper`, `kept`, `error` and perhaps each slot's fate, under the table's row numbers."""
    sides: pd.DataFrame
    """Two rows for each trial, top first: `row`, `slot`, `face`, `group`, `identity` and `gender`."""

    def error(self, row: object, name: str, problem: str) -> InputError:
        return self.table.error(row, self.columns.get(name, name), problem)


def read_studies(
    path: Path,
    margin: float = 0.1,
    order: Sequence[str] | None = None,
    controls: Path | None = None,
    columns: Sequence[str] = (),
) -> list[Study]:
    """One study for each cropper. `order` names the groups from the lightest; an empty one means no order."""
    if not 0 < margin < 0.5:
        raise InputError(
            f"The margin must lie between 0 and 0.5, such as 0.1 for 40% to 60%, not {margin:g}."
        )
    chosen = _chosen(columns)
    paired = _read(path, chosen, lone=False)
    checks = _read(controls, chosen, lone=True) if controls else None
    groups = paired.sides["group"].unique().tolist()
    _limit(paired.table, "top_group and bottom_group name", len(groups), "groups", MAX_GROUPS)
    croppers = paired.trials["cropper"].unique().tolist()
    _limit(paired.table, "the column cropper names", len(croppers), "croppers", MAX_CROPPERS)
    if checks:
        _match_croppers(checks, croppers)
        if ("top_fate" in paired.trials) != ("top_fate" in checks.trials):
            progress.notice("Only one of the tables has top_fate and bottom_fate, so `cut` is not measured.")
            for rows in (paired, checks):
                rows.trials.drop(columns=_FATE_COLUMNS, errors="ignore", inplace=True)
    faces, ranks = _faces(paired, checks), Order.given(order, groups)
    studies = [_study(name, paired, checks, faces, ranks, margin) for name in croppers]
    if order is None and not all(study.pooled for study in studies):
        progress.notice(
            f"The groups ({', '.join(groups)}) are not all known to differ in tone alone, so there is no "
            "pooled test. If they do, list them from the lightest with --order."
        )
    return studies


def _chosen(columns: Sequence[str]) -> dict[str, str]:
    """`identity=who` is short for `top_identity=top_who` and `bottom_identity=bottom_who`."""
    chosen = parse_choices(columns, [*_SPELLINGS, *_OF_A_SLOT])
    for field in _OF_A_SLOT.keys() & chosen.keys():
        header = chosen.pop(field)
        chosen = {f"{slot}_{field}": header and f"{slot}_{header}" for slot in _SLOTS} | chosen
    return chosen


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


def _among(values: "pd.Series[str]", words: set[str]) -> "pd.Series[bool]":
    return values.isin([value for value in values.unique() if value.casefold() in words])


def _columns(path: Path, chosen: Mapping[str, str], lone: bool) -> tuple[Table, dict[str, str]]:
    needed = [chosen.get(name) or name for name in COLUMNS if not (lone and name.endswith("group"))]
    table = read_table(path, needed, fix="If it has another name, add --column NAME=HEADER.")
    # A table of controls need not have every column of the trials'.
    chosen = {name: header for name, header in chosen.items() if header in table or not (lone and header)}
    columns = meanings(table, _SPELLINGS, {name: name for name in COLUMNS if name in needed} | chosen)
    told = [used_text(table, columns)]
    if unused := [column for column in table.cells.columns if column not in columns.values()]:
        told.append(f"Not used: {', '.join(unused)}.")
    if unused and "cropper" not in columns:
        told.append(
            "All rows count as one cropper; if a column tells several apart, add --column cropper=HEADER."
        )
    if flags := [f"--column {slot}_identity=HEADER" for slot in _SLOTS if f"{slot}_identity" not in columns]:
        told.append(
            f"Each face counts as a different person; if a column names people, add {' '.join(flags)}."
        )
    progress.notice(" ".join(told))
    return table, columns


def _read(path: Path, chosen: Mapping[str, str], lone: bool) -> _Rows:
    """With `lone`, as for controls, a slot may be empty."""
    table, columns = _columns(path, chosen, lone)

    def words(name: str, required: bool = False) -> "pd.Series[str]":
        return table.words(columns.get(name, ""), required)

    def both(field: str, required: bool = False) -> "pd.Series[str]":
        slots = [words(f"{slot}_{field}", required).to_numpy(object) for slot in _SLOTS]
        return pd.Series(np.column_stack(slots).ravel(), dtype=object)

    def stated(field: str, unstated: set[str]) -> "pd.Series[str]":
        """Or else everyone whose identity is "n/a" would be one person."""
        return (values := both(field)).mask(_among(values, unstated), "")

    for name in () if lone else ("top_group", "bottom_group"):
        if len(unstated := (values := words(name, required=True))[_among(values, MISSING)]):
            problem = f"{unstated.iloc[0]!r} reads as no value. Fill in the group, or give it another name."
            raise table.error(unstated.index[0], columns[name], problem)
    groups, genders = stated("group", MISSING), stated("gender", UNSTATED)
    sides = pd.DataFrame(
        {
            "row": table.cells.index.repeat(2),
            "slot": np.tile(_SLOTS, len(table.cells)),
            "face": both("face", not lone),
            "group": _one_spelling(groups.map({name: group_name(name) for name in groups.unique()})),
            "identity": stated("identity", UNSTATED),
            "gender": genders.map({name: stated_gender(name) for name in genders.unique()}),
        }
    )
    if (nobody := (words("top_face") == "") & (words("bottom_face") == "")).any():
        problem = "Both slots are empty. Name a face, or delete the row."
        raise table.error(nobody.idxmax(), columns["top_face"], problem)
    kept = table.choices(columns["kept"], _OUTCOMES).astype(np.int8)
    cropper = _one_spelling(words("cropper", required=True)) if (words("cropper") != "").any() else UNNAMED
    # A cropper's message is free text, which may look like a spreadsheet's error.
    error = table.cells[columns["error"]] if "error" in columns else words("error")
    trials = {
        "cropper": cropper,
        "kept": kept,
        "error": error.where((error != "") & (kept == Outcome.FAILED)),
    }
    rows = _Rows(table, columns, pd.DataFrame(trials), sides)
    if any((words(name) != "").any() for name in _FATE_COLUMNS):
        rows.trials[_FATE_COLUMNS] = _fates(rows)
    return rows


def _fates(rows: _Rows) -> NDArray[np.int8]:
    """A row for each trial. They must tell the same story as `kept`."""
    given = [rows.table.choices(rows.columns.get(name, ""), _FATES) for name in _FATE_COLUMNS]
    fates, kept = np.column_stack(given).astype(np.int8), rows.trials["kept"].to_numpy()
    present, failed = (rows.sides["face"] != "").to_numpy().reshape(-1, 2), (kept == Outcome.FAILED)[:, None]
    fates = np.where(present, np.where(failed & (fates == EMPTY), Fate.FAILED, fates), EMPTY).astype(np.int8)
    held = np.isin(fates, (Fate.WHOLE, Fate.CUT))
    wrong = present & ((fates == EMPTY) | ((fates == Fate.FAILED) != failed))
    wrong |= present & ~failed & (held != np.column_stack([np.isin(kept, (s, Outcome.BOTH)) for s in (0, 1)]))
    for at, slot in np.argwhere(wrong)[:1]:
        problem = (
            f"{Outcome(kept[at]).name.lower()!r} was kept, which this does not fit. Write whole or cut for a "
            "face that was kept, lost for one that was not, or failed; or add --column fate= to use no fates."
        )
        raise rows.error(rows.trials.index[at], _FATE_COLUMNS[slot], problem)
    return fates


def _match_croppers(checks: _Rows, croppers: list[str]) -> None:
    known = {name.casefold(): name for name in croppers} | (
        {UNNAMED: croppers[0]} if not croppers[1:] else {}
    )
    names = checks.trials["cropper"].str.casefold().map(known)
    if len(strange := checks.table.text(checks.columns.get("cropper", ""))[names.isna()]):
        problem = unknown("cropper", strange.iloc[0], croppers)
        raise checks.error(strange.index[0], "cropper", str(problem))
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
                raise sources[again["source"]].error(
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
        raise paired.error(doubled.idxmax(), "bottom_face", "One face is in both slots and two groups.")
    if not mixed.any():
        raise paired.error(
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
    return rows.drop(columns="cropper").assign(kind=kind, variant=0, pair=-1, top=top, bottom=bottom)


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
