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
from cropaudit.core.group import Group, may_overlap
from cropaudit.core.trial import AS_AUDITED, EMPTY, Purpose
from cropaudit.errors import InputError, unknown
from cropaudit.phrases import count
from cropaudit.runs.imported_groups import Order, group_name
from cropaudit.runs.imported_people import FATES, read_people, study_of
from cropaudit.runs.trial_tables import SEPARATOR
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
_FATE_COLUMNS = [f"{slot}_fate" for slot in _SLOTS]


@dataclass(frozen=True)
class _Rows:
    table: Table
    columns: Mapping[str, str]
    """The table's own header for each of our names."""
    sides: pd.DataFrame
    """A row for each place of each trial. `row` is its row in the table."""
    knows_cuts: bool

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
    try:
        paired = _read(path, chosen, lone=False)
    except InputError as error:
        paired = _read_people(path, chosen, error)
    checks = _read(controls, chosen, lone=True) if controls else None
    groups = [each for names in paired.sides["group"].unique() for each in names.split(SEPARATOR) if each]
    _limit(paired.table, "the table names", len(groups := list(dict.fromkeys(groups))), "groups", MAX_GROUPS)
    croppers = paired.sides["cropper"].unique().tolist()
    _limit(paired.table, "the column cropper names", len(croppers), "croppers", MAX_CROPPERS)
    if checks:
        _match_croppers(checks, croppers)
        if paired.knows_cuts != checks.knows_cuts:
            progress.notice("Only one of the tables has top_fate and bottom_fate, so `cut` is not measured.")
    faces, ranks = _faces(paired, checks), Order.given(order, groups)
    studies = [_study(name, paired, checks, faces, ranks, margin) for name in croppers]
    if order is None and not all(study.pooled or not study.contrasts for study in studies):
        progress.notice(
            f"The groups ({', '.join(groups)}) are not all known to differ in tone alone, so there is no "
            "pooled test. If they do, list them from the lightest with --order."
        )
    return studies


def _chosen(columns: Sequence[str]) -> dict[str, str]:
    """`identity=who` is short for `top_identity=top_who` and `bottom_identity=bottom_who`."""
    chosen = parse_choices(columns, [*_SPELLINGS, *_OF_A_SLOT, "trial"])
    for field in _OF_A_SLOT.keys() & chosen.keys():
        header = chosen[field]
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
    chosen = {name: header for name, header in chosen.items() if name in _SPELLINGS}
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
            "slot": np.tile([f"{slot}_" for slot in _SLOTS], len(table.cells)),
            "trial": np.arange(len(table.cells)).repeat(2),
            "place": np.tile([0, 1], len(table.cells)),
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
    of_trial = pd.DataFrame(
        {"cropper": cropper, "error": error.where((error != "") & (kept == Outcome.FAILED))}
    )
    outcome = kept.to_numpy().repeat(2)
    held = (outcome == sides["place"]) | (outcome == Outcome.BOTH)
    fate = np.select([outcome == Outcome.FAILED, held], [Fate.FAILED, Fate.WHOLE], Fate.LOST)
    sides = sides.join(of_trial, on="row").assign(
        kept=held, fate=fate, scene="stacked", variation=AS_AUDITED, pair=np.nan
    )
    rows = _Rows(table, columns, sides, any((words(name) != "").any() for name in _FATE_COLUMNS))
    if rows.knows_cuts:
        sides["fate"] = _fates(rows)
    return rows


def _fates(rows: _Rows) -> NDArray[np.intp]:
    """They must tell the same story as `kept`."""
    given = [rows.table.choices(rows.columns.get(name, ""), {"": EMPTY} | FATES) for name in _FATE_COLUMNS]
    fates, implied = np.column_stack(given).astype(np.intp).ravel(), rows.sides["fate"].to_numpy()
    fates = np.where((implied == Fate.FAILED) & (fates == EMPTY), Fate.FAILED, fates)
    alike = np.array([Fate.WHOLE, Fate.WHOLE, Fate.LOST, Fate.FAILED, Fate.FAILED, EMPTY])[fates]
    for side in rows.sides[(rows.sides["face"] != "") & (alike != implied)].head(1).to_dict("records"):
        problem = (
            f"{rows.table.cells.at[side['row'], rows.columns['kept']]!r} was kept, which this does not "
            "fit. Write "
            "whole or cut for a face that was kept, lost for one that was not, or failed; or add --column "
            "fate= "
            "to use no fates."
        )
        raise rows.error(side["row"], f"{side['slot']}fate", problem)
    return fates


def _read_people(path: Path, chosen: Mapping[str, str], as_pairs: InputError) -> _Rows:
    """A table that lacks the columns of this form too is told what it lacks as a table of pairs."""
    try:
        table, sides = read_people(path, chosen)
    except InputError as error:
        raise (as_pairs if "the header has no column" in str(error) else error) from None
    identities, genders, groups = (table.words(name) for name in ("identity", "gender", "group"))
    named = (table.words("cropper") != "").any()
    sides = sides.assign(
        row=table.cells.index,
        slot="",
        face=table.words("face", required=True),
        group=_one_spelling(
            groups.map({name: group_name(name) for name in groups.unique()}).mask(_among(groups, MISSING), "")
        ),
        identity=identities.mask(_among(identities, UNSTATED), ""),
        gender=genders.map({name: stated_gender(name) for name in genders.unique()}).mask(
            _among(genders, UNSTATED), ""
        ),
        cropper=_one_spelling(table.words("cropper", required=True)) if named else UNNAMED,
        error=table.cells.get("error", table.words("error")).replace("", None),
    )
    if "identity" not in table:
        progress.notice(
            "Each face counts as a different person; if a column names people, add --column identity=HEADER."
        )
    return _Rows(table, {}, sides.reset_index(drop=True), True)


def _match_croppers(checks: _Rows, croppers: list[str]) -> None:
    known = {name.casefold(): name for name in croppers} | (
        {UNNAMED: croppers[0]} if not croppers[1:] else {}
    )
    names = checks.sides["cropper"].str.casefold().map(known)
    if len(strange := checks.sides.set_index("row")["cropper"][names.isna().to_numpy()]):
        problem = unknown("cropper", strange.iloc[0], croppers)
        raise checks.error(strange.index[0], "cropper", str(problem))
    checks.sides["cropper"] = names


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
                    f"{again['slot']}{field}",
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
    rows = paired.sides[paired.sides["cropper"] == name]
    if "purpose" not in rows:
        rows = _as_pairs(name, paired, rows)
    if checks:
        own = checks.sides[checks.sides["cropper"] == name]
        same = own.groupby("trial")["number"]
        purpose = np.select(
            [same.transform("min") == EMPTY, same.transform("nunique") == 1],
            [Purpose.LONE, Purpose.SELF],
            Purpose.RECHECK,
        )
        trial = own["trial"] + rows["trial"].max() + 1
        rows = pd.concat([rows, own.assign(purpose=purpose, trial=trial, comparison="", group="")])
    rows = rows[rows["number"] != EMPTY]
    knows_cuts = paired.knows_cuts and (not checks or checks.knows_cuts)
    return study_of(name, rows.assign(face=rows["number"]), faces, order, margin, knows_cuts)


def _as_pairs(name: str, paired: _Rows, sides: pd.DataFrame) -> pd.DataFrame:
    (top, bottom), groups = (sides[field].to_numpy().reshape(-1, 2).T for field in ("number", "group"))
    mixed, doubled, rows = groups[0] != groups[1], top == bottom, sides["row"].to_numpy()[::2]
    if (mixed & doubled).any():
        raise paired.error(
            rows[mixed & doubled][0], "bottom_face", "One face is in both slots and two groups."
        )
    if not mixed.any():
        raise paired.error(
            rows[0], "bottom_group", f"No trial of {name} has two groups, so nothing can be compared."
        )
    if len(alike := rows[~mixed & ~doubled]):
        progress.notice(
            f"Left out {count(len(alike), 'trial')} of {name} with both faces from one group "
            f"(the first is in row {alike[0]})."
        )
    shown, meetings = pd.MultiIndex.from_arrays(list(groups)).factorize()
    texts: dict[frozenset[str], str] = {}
    comparison = np.array(
        [texts.setdefault(frozenset(each), " vs ".join(each)) for each in meetings], object
    )[shown]
    purpose = np.where(doubled, Purpose.SELF, Purpose.PAIR)
    sides = sides.assign(purpose=purpose.repeat(2), comparison=comparison.repeat(2))
    return sides.iloc[np.flatnonzero((mixed | doubled).repeat(2))]
