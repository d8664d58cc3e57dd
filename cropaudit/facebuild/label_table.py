"""A user's table of labels. A column's name says which scale it is on; the values never do."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from cropaudit import progress
from cropaudit.columns import flag, parse_choices, used_text
from cropaudit.core.face import AGE_BAND, CATEGORIES, GENDER_WORDS, one_spelling, stated_gender
from cropaudit.errors import InputError
from cropaudit.facebuild.ages import ages_on, read_ages
from cropaudit.facebuild.label_columns import (
    BANDS,
    NAMES,
    SCALES,
    file_candidates,
    is_plain,
    label_columns,
    open_labels,
)
from cropaudit.facebuild.picture_names import Finder, Naming
from cropaudit.faces.label_sources import GIVEN
from cropaudit.phrases import count
from cropaudit.tables import UNSTATED, Table
from cropaudit.tone.scales import FITZPATRICK, MONK

_NAMES = ("Na", "Nan")
"""People are called this. A program writes a missing value as NA, NaN or nan."""
_ANSWERS = {"none", "-1", "-1.0"}
"""In a column such as `head_covering` or `glasses`, these mean no, and not unknown."""
_YES_NO = dict.fromkeys(("1", "1.0", "true", "yes"), True)
_YES_NO |= dict.fromkeys(("0", "0.0", "-1", "-1.0", "false", "no"), False)
_TOP_LEVEL = {"category": len(CATEGORIES), "fitzpatrick": len(FITZPATRICK.levels), "monk": len(MONK.levels)}
_WORDS = {
    "category": "category",
    "fitzpatrick": "fitzpatrick|fst|skin|(photo)?type|scale",
    "monk": "monk|mst|skin|tone|scale|level",
}


@dataclass(frozen=True)
class Label:
    gender: str = ""
    category: int | None = None
    source: str = ""
    identity: str = ""
    group: str = ""
    age: float | None = None
    extra: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Labels:
    found: dict[str, Label] = field(default_factory=dict)
    """By the picture's path within the folder."""
    missing: dict[str, Label] = field(default_factory=dict)
    """By what the table calls a picture that is not there."""
    origin: str = ""
    """For the set's description: where its other columns are from."""


def read_labels(
    path: Path,
    folders: Sequence[Path],
    sources: Sequence[str],
    choices: Sequence[str] = (),
    age_on: date | None = None,
    reserved: Collection[str] = (),
) -> Labels:
    """Read the table, match its rows to `sources` (the pictures' paths), and say what each column became."""
    chosen = parse_choices(choices, NAMES)
    table = open_labels(path, chosen)
    naming = name_pictures(table, chosen, folders, sources)
    by_row, told, origin = row_labels(table, naming, chosen, age_on, reserved)
    labels = _matched(table, naming, by_row)
    if left := [source for source in sources if source not in labels.found]:
        told += f" No row names {count(len(left), 'picture')}, such as {left[0]!r}."
    progress.notice(told)
    return replace(labels, origin=origin)


def row_labels(
    table: Table,
    naming: Naming,
    chosen: Mapping[str, str],
    age_on: date | None,
    reserved: Collection[str],
    unit: str = "picture",
) -> tuple[dict[object, Label], str, str]:
    """Each row's label, an account of the columns for the user, and a sentence on their origin.

    `chosen` is from `--column`. A column named like one of the `reserved` is kept as `given_NAME`.
    """
    columns = label_columns(table, chosen, naming.column)
    ages, about_ages = _ages(table, columns, chosen, age_on)
    plain = {naming.column, *(column for name, column in columns.items() if is_plain(name, column))}
    others = {
        f"given_{column}" if column in {*reserved, *NAMES, AGE_BAND} else column: column
        for column in table.cells.columns
        if column not in plain
    }
    extras = {name: _stated(table.loose_words(column), _ANSWERS) for name, column in others.items()}
    labels = _labels(table, columns, naming, ages, extras)

    kept = [name for name, column in others.items() if column not in columns.values()]
    told = [used_text(table, columns), about_ages]
    if kept:
        shown = (name if name == others[name] else f"{others[name]} as {name}" for name in kept)
        told.append(f"Only kept, for --by and --comparison: {', '.join(shown)}.")
    if "identity" not in columns and naming.people:
        told.append(f"Each {naming.column} counts as one person.")
    elif "identity" not in columns:
        told.append(
            f"Each {unit} counts as a different person, copies aside; if a column names people, add "
            "--column identity=HEADER."
        )
    answers = dict.fromkeys(others.values(), _ANSWERS)
    answers |= {column: _answers(name) for name, column in columns.items() if name != "file"}
    if "gender" in columns and all(label.gender for label in labels.values()):
        del answers[columns["gender"]]
    if unknown := _unknowns(table, answers):
        told.append(f"Read as not known: {unknown}.")
    if naming.shortened:
        told.append("The table's paths were matched by their endings.")
    stated = [*(["age"] if ages else []), *kept]
    origin = (
        f"From the maker's table, {table.path.name}: {', '.join(stated)}. {about_ages.partition('. ')[0]}"
    )
    return labels, " ".join(filter(None, told)), f"{origin.rstrip('. ')}." if stated else ""


def name_pictures(
    table: Table, chosen: Mapping[str, str], folders: Sequence[Path], sources: Sequence[str]
) -> Naming:
    finder, lots = (
        Finder([folder.resolve().name for folder in folders], sources),
        file_candidates(table, chosen),
    )
    if naming := next(filter(None, (finder.best(table, lot) for lot in lots)), None):
        if re.search(r"[.\d]", naming.column) and finder.find(naming.column):
            raise InputError(f"{table.path} has no header. Add a first row that names its columns.")
        return naming
    starts = [f"{column} {table.cells[column].iloc[0]!r}" for lot in lots for column in lot][:8]
    raise InputError(
        f"No row of {table.path} names a picture in {', '.join(map(str, folders))}. The table starts with "
        f"{', '.join(starts) or 'labels alone'}, and the pictures with {sources[0]!r}. One column must hold "
        "their names, ids that begin their names, or their folders; --column file=HEADER says which."
    )


def _matched(table: Table, naming: Naming, by_row: Mapping[object, Label]) -> Labels:
    labels, first_rows, torn = Labels(), dict[str, object](), set[str]()
    for row, name in table.text(naming.column).items():
        label, matches = by_row[row], naming.pictures.get(name, [])
        if len(matches) > 1 and name not in naming.people:
            problem = f"{name!r} could be {' or '.join(matches[:3])}. Give more of its path."
            raise table.error(row, naming.column, problem)
        if not matches:
            labels.missing.setdefault(name or f"row {row}", label)
        for source in matches:
            first, was = first_rows.setdefault(source, row), labels.found.setdefault(source, label)
            if replace(was, extra=label.extra) != label:
                problem = (
                    f"{name!r} has other labels in row {first}. Keep one row or, if another column names the "
                    "pictures, name that one with --column file=HEADER."
                )
                raise table.error(row, naming.column, problem)
            if differing := {key for key in was.extra if was.extra[key] != label.extra.get(key)}:
                labels.found[source] = replace(was, extra={**was.extra, **dict.fromkeys(differing, "")})
                torn |= differing
    if torn:
        progress.notice(f"Where a picture's rows disagree, it gets no value: {', '.join(sorted(torn))}.")
    return labels


def _answers(name: str) -> set[str]:
    return _ANSWERS - {"none"} if name == "group" else set()


def _stated(cells: Iterable[str], answers: Collection[str] = ()) -> list[str]:
    return [
        "" if cell.casefold() in UNSTATED and cell not in _NAMES and cell.casefold() not in answers else cell
        for cell in cells
    ]


def _unknowns(table: Table, answers: Mapping[str, Collection[str]]) -> str:
    """The spellings of unknown that each column has, since NA could have meant North America."""
    said = []
    for column in answers:
        cells = list(table.cells[column].unique())
        stated = _stated(cells, answers[column])
        if spellings := [cell for cell, kept in zip(cells, stated, strict=True) if cell and not kept]:
            said.append(f"{' and '.join(map(repr, spellings))} in {column}")
    return "; ".join(said)


def _ages(
    table: Table, columns: dict[str, str], chosen: Mapping[str, str], age_on: date | None
) -> tuple[dict[object, float | str], str]:
    """Each row's age, and what to say of it. A column that was not used leaves `columns`."""
    name = "born" if "born" in columns and (chosen.get("born") or age_on or "age" not in columns) else "age"
    columns.pop("age" if name == "born" else "born", None)
    if age_on and name != "born":
        raise InputError(f"--age-on needs dates of birth. Name their column: {flag('born', 'HEADER')}")
    if not (column := columns.get(name)):
        return {}, ""
    day = age_on or date.today()
    try:
        ages = ages_on(table, column, day) if name == "born" else read_ages(table, column)
        if name not in chosen and re.search(BANDS, column) and float in map(type, ages.values()):
            raise InputError(
                f"The numbers in {column} may stand for bands. If not, add {flag(name, column)}."
            )
    except InputError as error:
        if name in chosen or column == "age" or age_on:
            raise
        del columns[name]
        return {}, f"No ages were read. {error}"
    said = f"Ages are as on {day}. " + "If the pictures are older, give their date with --age-on." * (
        not age_on
    )
    by_row: dict[object, float | str] = {
        row: ages[cell] for row, cell in table.words(column).items() if cell in ages
    }
    return by_row, said.strip() if name == "born" else ""


def _labels(
    table: Table,
    columns: Mapping[str, str],
    naming: Naming,
    ages: Mapping[object, float | str],
    extras: Mapping[str, Sequence[str]],
) -> dict[object, Label]:
    genders = _genders(table, columns.get("gender", ""))
    groups, whose, people = (
        _stated(table.words(columns.get(name, "")), _answers(name))
        for name in ("group", "label_source", "identity")
    )
    if "identity" not in columns:
        people = [cell if cell in naming.people else "" for cell in table.cells[naming.column]]
    people = one_spelling(people)
    levels = {scale: _levels(table, scale, columns[scale]) for scale in SCALES if scale in columns}
    banded, labels = any(isinstance(age, str) for age in ages.values()), {}
    for place, row in enumerate(table.cells.index):
        given = {scale: level for scale in levels if (level := levels[scale].get(row))}
        (category, scale), age = _category(table, row, columns, given), ages.get(row)
        labels[row] = Label(
            gender=genders[place],
            category=category,
            source=f"{GIVEN}: {scale}" + f" ({whose[place]})" * bool(whose[place]) if category else "",
            identity=people[place],
            group=groups[place],
            age=None if isinstance(age, str) else age,
            extra={name: cells[place] for name, cells in extras.items()}
            | ({AGE_BAND: age if isinstance(age, str) else ""} if banded else {})
            | {scale: str(level) for scale, level in given.items() if scale != "category"},
        )
    return labels


def _genders(table: Table, column: str) -> list[str]:
    """A column such as `Male` holds yes and no. Any other holds the genders' names."""
    named = GENDER_WORDS.get(re.sub(r"^(is|gender|sex)_", "", column))
    if named and set(table.words(column).str.casefold()) & _YES_NO.keys():
        other = "female" if named == "male" else "male"
        meanings = dict.fromkeys(UNSTATED, "") | {
            word: named if yes else other for word, yes in _YES_NO.items()
        }
        return list(table.choices(column, meanings))
    if {"1", "-1"} == set(table.words(column).str.removesuffix(".0")) - {""}:
        problem = (
            "1 and -1 do not say which gender is which. Rename the column after the gender that 1 means."
        )
        raise table.error(table.cells.index[0], column, problem)
    return list(map(stated_gender, _stated(table.words(column))))


def _levels(table: Table, scale: str, column: str) -> dict[object, int]:
    roman = [name.lower() for name in FITZPATRICK.levels] if scale == "fitzpatrick" else []
    known = {str(level): level for level in range(1, _TOP_LEVEL[scale] + 1)}
    known |= {name: level for level, name in enumerate(roman, 1)}
    levels: dict[object, int] = {}
    for row, text in table.text(column).items():
        plain = unicodedata.normalize("NFKC", text).casefold().removeprefix("'")
        if level := known.get(re.sub(rf"^(({_WORDS[scale]})[ _-]*)*0?|[.,]0+$", "", plain)):
            levels[row] = level
        elif plain not in UNSTATED:
            others = " or ".join(f"{flag(name, column)} ({SCALES[name]})" for name in SCALES if name != scale)
            problem = (
                f"Found {text!r}, but {scale} runs from {SCALES[scale]}. Correct it, or instead use {others}"
            )
            raise table.error(row, column, f"{problem}; or --column {scale}= if the column is not skin tone.")
    return levels


def _category(
    table: Table, row: object, columns: Mapping[str, str], given: Mapping[str, int]
) -> tuple[int | None, str]:
    """Categories are defined by Fitzpatrick types, so those two must agree. Monk only fills in for them."""
    of_type = FITZPATRICK.category(given["fitzpatrick"]) if "fitzpatrick" in given else None
    if of_type and given.get("category", of_type) != of_type:
        kind = FITZPATRICK.levels[given["fitzpatrick"] - 1]
        problem = f"Type {kind} is category {of_type}, not {given['category']}. Correct one, or clear it."
        raise table.error(row, columns["category"], problem)
    if "category" in given:
        return given["category"], "category"
    if of_type:
        return of_type, "fitzpatrick"
    return (MONK.category(given["monk"]), "monk") if "monk" in given else (None, "")
