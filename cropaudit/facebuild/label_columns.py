"""Which column of a table of labels means what, and the account of it that the user is given."""

import difflib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from cropaudit.columns import PERSON, fits, flag, meanings
from cropaudit.errors import InputError
from cropaudit.tables import UNSTATED, Table, read_table

SCALES = {"category": "1 to 4", "fitzpatrick": "1 to 6, or I to VI", "monk": "1 to 10"}
_WHOSE = (
    r"((face|person|subject|participant|sitter|model|bio|(self_?)?reported|stated|perceived|apparent)[._]?)?"
)
BANDS = "age_?(range|group|band|bracket|bin)"
_USUAL = {
    "file": ["file_?(name|path)|path|image(_(file|name|path))?|photo|picture"],
    "identity": ["(person|subject)(_id)?|identity_id", PERSON, "(model|user|actor|speaker)_?(id|name)"],
    "gender": ["sex", rf"{_WHOSE}(gender|sex)(_?(identity|presentation|label|self))?"],
    "age": ["age", rf"{_WHOSE}age(_?(in_)?years|_?self)?", _WHOSE + BANDS],
    "born": [rf"{_WHOSE}(born|dob|birth_?(day|date)|date_?of_?birth)", "yob|birth_?year|year_?of_?birth"],
    "fitzpatrick": ["fitzpatrick_(type|skin_type|scale|skin_tone)|fitz|fst", ".*fitzpatrick.*"],
    "monk": ["monk_(tone|skin_tone|scale|level)|mst", r"(.*[\W_])?(monk|mst)([\W_].*)?"],
    "category": ["(tone|skin|skin_tone)_category"],
    "group": ["group"],
    "label_source": ["label_source"],
}
"""The first pattern of each is beyond doubt. A column that only a later one fits is also kept as it is."""
NAMES = tuple(_USUAL)
_A_NAME = "(full_?)?name"
_NO_SCALE = r"(skin_?)?(tone|type|colou?r)|skin|label|phototype|complexion"


def open_labels(path: Path, chosen: Mapping[str, str]) -> Table:
    def familiar(headers: list[str]) -> int:
        return sum(header in chosen.values() or bool(_usual_meaning(header)) for header in headers if header)

    return read_table(path, [], familiar=familiar)


def _usual_meaning(column: str) -> str | None:
    return next((name for name in _USUAL if any(fits(column, one) for one in (name, *_USUAL[name]))), None)


def is_plain(name: str, column: str) -> bool:
    return name == "born" or column == name or fits(column, _USUAL[name][0])


def file_candidates(table: Table, chosen: Mapping[str, str]) -> list[list[str]]:
    """The columns that could name the pictures, the likeliest lot first. Ages and genders never do."""
    if "file" in chosen:
        return [list(meanings(table, {}, {"file": chosen["file"]}).values())]
    taken = {header for name, header in chosen.items() if name != "identity"}
    free = {column: _usual_meaning(column) for column in table.cells.columns if column not in taken}
    lots = (("file",), ("identity", None))
    return [[column for column, meaning in free.items() if meaning in lot] for lot in lots]


def label_columns(table: Table, chosen: Mapping[str, str], file: str) -> dict[str, str]:
    """The column for each meaning. One column may name both the pictures and the people."""
    usual = {name: patterns for name, patterns in _USUAL.items() if name != "file"}
    found = {"file": file} | meanings(table, usual, {k: v for k, v in chosen.items() if k != "file"})
    others = [column for column in table.cells.columns if column not in found.values()]
    for column in others:
        # Names go into published tables as identities, so they are taken only where they join pictures.
        if "identity" not in {*found, *chosen} and fits(column, _A_NAME) and _repeats(table, column):
            found["identity"] = column
        _check_not_lost(table, column, [name for name in NAMES if name not in {*found, *chosen}])
    return found


def _stated(table: Table, column: str) -> list[str]:
    return [cell.casefold() for cell in table.cells[column] if cell.casefold() not in UNSTATED]


def _repeats(table: Table, column: str) -> bool:
    return len(set(cells := _stated(table, column))) < len(cells)


def _check_not_lost(table: Table, column: str, absent: Sequence[str]) -> None:
    """Stop at a column that looks like labels, which a measurement would otherwise stand in for."""
    unscaled = set(SCALES) <= set(absent) and fits(column, _NO_SCALE)
    if unscaled and any(re.search(r"\d|\b[iv]+\b", cell) for cell in _stated(table, column)):
        flags = ", ".join(f"{flag(scale, column)} ({levels})" for scale, levels in SCALES.items())
        raise InputError(
            f"{table.path}: the column {column!r} does not say which scale it is on, and a 4 differs on "
            f"each. Add one of {flags}; or --column category= if it is on none."
        )
    long_names = [name for name in absent if name not in ("age", "born")]
    for near in difflib.get_close_matches(column, long_names, 1, 0.8):
        raise InputError(
            f"{table.path}: the column {column!r} is not known. If it is {near!r}, add {flag(near, column)}; "
            f"if not, add --column {near}="
        )
