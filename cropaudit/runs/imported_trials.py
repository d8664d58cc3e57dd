"""Anyone's table of trials, read into the studies that the statistics take."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit import progress
from cropaudit.columns import PERSON, Spellings, meanings, parse_choices, used_text
from cropaudit.core.face import CATEGORIES, stated_gender
from cropaudit.core.fate import Fate, Outcome
from cropaudit.core.group import Group, may_overlap
from cropaudit.core.trial import AS_AUDITED, EMPTY, Purpose
from cropaudit.errors import InputError, unknown
from cropaudit.phrases import count, listed
from cropaudit.runs.imported_groups import Order, group_name
from cropaudit.runs.imported_people import FATES, design_columns, read_design, study_of
from cropaudit.runs.trial_tables import SEPARATOR
from cropaudit.stats.adjustment import FRAME_COLUMNS
from cropaudit.stats.study import UNNAMED, Study
from cropaudit.tables import MISSING, UNSTATED, Table, read_table

OF_PAIRS = ("top_face", "bottom_face", "top_group", "bottom_group", "kept")
OF_PEOPLE = ("trial", "face", "group", "fate")
"""The columns that each form of table needs."""
MAX_GROUPS, MAX_CROPPERS = 40, 200
_SLOTS = ("top", "bottom")
_OF_A_SLOT = {"face": (), "group": (), "identity": (PERSON,), "gender": ("sex",), "fate": ()}
_CROPPER = "cropper|platform|service|site|app|algorithm|tool|system|provider|engine|(model|method)(?!_?id)"
_PAIR_SPELLINGS = {
    **{
        f"{slot}_{field}": [f"{slot}[._]?({usual})|({usual})[._]?{slot}" for usual in others]
        for field, others in _OF_A_SLOT.items()
        for slot in _SLOTS
    },
    "kept": [],
}
_TRIAL_SPELLINGS = {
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
    table, needed = _opened(path, chosen, OF_PAIRS, OF_PEOPLE)
    paired = _read_pairs(table, chosen, needed) if needed == OF_PAIRS else _read_people(table, chosen)
    checks = None
    if controls:
        table, needed = _opened(controls, chosen, tuple(name for name in OF_PAIRS if "group" not in name))
        checks = _read_pairs(table, chosen, needed)
    groups = [each for names in paired.sides["group"].unique() for each in names.split(SEPARATOR) if each]
    _limit(paired.table, "the table names", len(groups := list(dict.fromkeys(groups))), "groups", MAX_GROUPS)
    if groups and all(name in paired.table for name in FRAME_COLUMNS):
        raise InputError(
            f"{path} is of a library, where a plain count of groups accuses even a centre crop. For gaps "
            "that allow for each face's place and size, use: cropaudit report RUN"
        )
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
    chosen = parse_choices(columns, [*_PAIR_SPELLINGS, *_TRIAL_SPELLINGS, *_OF_A_SLOT, "trial"])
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


def _opened(path: Path, chosen: Mapping[str, str], *forms: Sequence[str]) -> tuple[Table, Sequence[str]]:
    """The table, and the form whose columns it has."""

    def missing(form: Sequence[str], header: Collection[str]) -> list[str]:
        return [column for name in form if (column := chosen.get(name) or name) not in header]

    table = read_table(path, (), familiar=lambda row: max(len(f) - len(missing(f, row)) for f in forms))
    header = list(table.cells.columns)
    form = min(forms, key=lambda form: len(missing(form, header)) / len(form))
    if lacking := missing(form, header):
        raise InputError(
            f"{path}: the header has no column {', '.join(lacking)}. Found: {', '.join(header)[:300]}. It "
            f"needs {'; or '.join(map(listed, forms))}. If one has another name, add --column NAME=HEADER."
        )
    return table, form


def _columns(
    table: Table, spellings: Spellings, chosen: Mapping[str, str], more: Sequence[str] = ()
) -> dict[str, str]:
    """The header for each of our names. The user is told which are used, with those in `more`."""
    spellings = {**spellings, **_TRIAL_SPELLINGS}
    columns = meanings(table, spellings, {name: chosen[name] for name in chosen if name in spellings})
    columns |= {name: name for name in more if name not in columns.values()}
    told = [used_text(table, columns)]
    if unused := [column for column in table.cells.columns if column not in columns.values()]:
        told.append(f"Not used: {', '.join(unused)}.")
    if unused and "cropper" not in columns:
        told.append(
            "All rows count as one cropper; if a column tells several apart, add --column cropper=HEADER."
        )
    if flags := [
        f"--column {name}=HEADER" for name in spellings if "identity" in name and name not in columns
    ]:
        told.append(
            f"Each face counts as a different person; if a column names people, add {' '.join(flags)}."
        )
    progress.notice(" ".join(told))
    return columns


def _read_pairs(table: Table, chosen: Mapping[str, str], needed: Sequence[str]) -> _Rows:
    """A table of controls may have an empty slot, and need not have every column of the trials'."""
    lone = needed != OF_PAIRS
    chosen = {name: header for name, header in chosen.items() if header in table or not (lone and header)}
    columns = _columns(table, _PAIR_SPELLINGS, {name: name for name in needed} | chosen)

    def words(name: str, required: bool = False) -> "pd.Series[str]":
        return table.words(columns.get(name, ""), required)

    def both(field: str, required: bool = False) -> "pd.Series[str]":
        slots = [words(f"{slot}_{field}", required).to_numpy(object) for slot in _SLOTS]
        return pd.Series(np.column_stack(slots).ravel(), dtype=object)

    for name in () if lone else ("top_group", "bottom_group"):
        if len(unstated := (values := words(name, required=True))[_among(values, MISSING)]):
            problem = f"{unstated.iloc[0]!r} reads as no value. Fill in the group, or give it another name."
            raise table.error(unstated.index[0], columns[name], problem)
    sides = pd.DataFrame(
        {
            "row": table.cells.index.repeat(2),
            "slot": np.tile([f"{slot}_" for slot in _SLOTS], len(table.cells)),
            "trial": np.arange(len(table.cells)).repeat(2),
            "place": np.tile([0, 1], len(table.cells)),
            "face": both("face", not lone),
            **_labels(both),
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
            f"{rows.table.cells.at[side['row'], rows.columns['kept']]!r} was kept, which this does not fit. "
            "Write whole or cut for a face that was kept, lost for one that was not, or failed; or add "
            "--column fate= to use no fates."
        )
        raise rows.error(side["row"], f"{side['slot']}fate", problem)
    return fates


def _labels(column: Callable[[str], "pd.Series[str]"]) -> dict[str, "pd.Series[str]"]:
    """A word for "not known" is no name, or everyone whose identity is "n/a" would be one person."""
    groups, identities, genders = (
        (values := column(field)).mask(_among(values, unstated), "")
        for field, unstated in (("group", MISSING), ("identity", UNSTATED), ("gender", UNSTATED))
    )
    return {
        "group": _one_spelling(groups.map({name: group_name(name) for name in groups.unique()})),
        "identity": identities,
        "gender": genders.map({name: stated_gender(name) for name in genders.unique()}),
    }


def _read_people(table: Table, chosen: Mapping[str, str]) -> _Rows:
    design, spellings = design_columns(table), {"trial": (), **_OF_A_SLOT}
    columns = _columns(table, spellings, {name: name for name in OF_PEOPLE} | {**chosen}, design)

    def words(name: str, required: bool = False) -> "pd.Series[str]":
        return table.words(columns.get(name, ""), required)

    sides = pd.DataFrame({name: _one_spelling(words(name, True)) for name in ("trial", "face")}).assign(
        row=table.cells.index,
        slot="",
        fate=table.choices(columns["fate"], FATES).astype(np.int8),
        cropper=_one_spelling(words("cropper", required=True)) if (words("cropper") != "").any() else UNNAMED,
        error=table.cells[columns["error"]].replace("", None) if "error" in columns else None,
        **_labels(words),
    )
    sides["trial"] = sides.groupby(["cropper", "trial"], sort=False).ngroup()
    read_design(Table(table.path, table.cells[[name for name in design if name in columns]]), sides)
    if (twice := sides.duplicated(["trial", "face"]) & (sides["purpose"] != Purpose.SELF)).any():
        problem = (
            "This face is in this trial twice. A trial is one crop of one picture: give each its own name."
        )
        raise table.error(twice.idxmax(), columns["face"], problem)
    if (torn := sides["fate"].clip(lower=Fate.LOST).groupby(sides["trial"]).transform("nunique") > 1).any():
        problem = "A trial with no answer is failed, or unknown, for everyone in it. Correct its rows."
        raise table.error(torn.idxmax(), columns["fate"], problem)
    if sides["where_change"].isna().all() and len(set(sides["group"]) - {""}) < 2:
        raise InputError(f"{table.path} names fewer than two groups, so nothing can be compared.")
    return _Rows(table, columns, sides.reset_index(drop=True), True)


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
