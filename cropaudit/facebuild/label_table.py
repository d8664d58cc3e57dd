"""A user's table of labels. A column's name says which scale it is on; the values never do."""

import difflib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from cropaudit.core.face import CATEGORIES, gender_name, one_spelling
from cropaudit.errors import InputError
from cropaudit.faces.label_sources import GIVEN
from cropaudit.tables import Table, read_table
from cropaudit.tone.scales import FITZPATRICK, MONK

_SPELLINGS = {
    "file": "filename file_name file_path filepath path image image_file image_name image_path photo picture",
    "gender": "sex",
    "fitzpatrick": "fitzpatrick_type fitzpatrick_skin_type fitzpatrick_scale fitzpatrick_skin_tone fitz fst",
    "monk": "monk_tone monk_skin_tone monk_scale monk_level mst",
    "category": "tone_category skin_category skin_tone_category",
    "identity": "person person_id identity_id subject subject_id",
    "group": "",
    "age": "",
    "label_source": "",
}
_ALIASES = {other: name for name, others in _SPELLINGS.items() for other in others.split()}
_NO_SCALE = re.compile(r"(skin_?)?(tone|type|colou?r)|skin|label|phototype|complexion")
_UNSTATED = ("", "-", "–", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "unstated")
_NAMES = ("Na", "Nan")
"""People are called this. A program writes a missing value as NA, NaN or nan."""
_TOP_LEVEL = {"category": len(CATEGORIES), "fitzpatrick": len(FITZPATRICK.levels), "monk": len(MONK.levels)}
_RANGES = {"category": "1 to 4", "fitzpatrick": "1 to 6, or I to VI", "monk": "1 to 10"}
_LEVEL = re.compile(
    r"(?:(?P<word>[a-z]+)[ _-]+|(?P<joined>[a-z]+)(?=\d))?(?P<level>\d{1,2}|[iv]+)(?:[.,]0+)?"
)
_WORDS = {
    "category": ("category",),
    "fitzpatrick": ("type", "fst", "fitzpatrick"),
    "monk": ("monk", "mst", "tone"),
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


def read_labels(path: Path, folder: Path, sources: Sequence[str]) -> Labels:
    """Read the table, and match its rows to `sources`, the paths of the pictures within `folder`."""
    table = read_table(path, ["file"], _ALIASES)
    table = _with_plain_names(table)
    finder, labels, first_rows = _Finder(folder, sources), Labels(), dict[str, int]()
    for (row, name), label in zip(table.text("file", required=True).items(), _labels(table), strict=True):
        matches = finder.find(name)
        if len(matches) > 1:
            problem = f"{name!r} could be {' or '.join(matches[:3])}. Give its path within {folder}."
            raise table.error(row, "file", problem)
        into, key = (labels.found, matches[0]) if matches else (labels.missing, name)
        first = first_rows.setdefault(key, int(str(row)))
        if replace(into.setdefault(key, label), extra=label.extra) != label:
            raise table.error(row, "file", f"{name!r} has other labels in row {first}. Keep one row.")
    if not labels.found:
        raise InputError(
            f"No row of {path} names a picture in {folder}: the table starts with "
            f"{next(iter(labels.missing))!r}, the folder with {sources[0]!r}. Check the `file` column."
        )
    return labels


def _with_plain_names(table: Table) -> Table:
    """Read "Monk (1-10)" as `monk`, and stop at a column whose labels would be lost in silence."""
    renamed: dict[str, str] = {}
    for column in table.cells.columns:
        plain = re.sub(r"_?[(\[].*[)\]]$", "", column)
        plain = _ALIASES.get(plain, plain)
        if plain in _SPELLINGS and plain not in table and plain not in renamed.values():
            renamed[column] = plain
    table = Table(table.path, table.cells.rename(columns=renamed))
    has_scale = any(scale in table for scale in _TOP_LEVEL)
    absent = [name for name in _SPELLINGS if name not in table]
    for column in table.cells.columns:
        if column in _SPELLINGS:
            continue
        if not has_scale and _NO_SCALE.fullmatch(re.sub(r"_?[(\[].*", "", column)):
            raise InputError(
                f"{table.path}: the column {column!r} does not say which scale it is on, and a 4 differs on "
                "each. Rename it to fitzpatrick (1 to 6), monk (1 to 10) or category (1 to 4)."
            )
        near = difflib.get_close_matches(column, [name for name in absent if name != "age"], 1, 0.8)
        if near := near or [name for name in ("fitzpatrick", "monk") if name in column and not has_scale]:
            raise InputError(
                f"{table.path}: the column {column!r} is not known. If it is {near[0]!r}, rename it to that; "
                "if not, give it a name less like it."
            )
    return table


def _labels(table: Table) -> list[Label]:
    levels = {scale: _levels(table, scale) for scale in _TOP_LEVEL}
    others = [column for column in table.cells.columns if column not in _SPELLINGS]
    ages = table.numbers("age", 0, 130).to_dict()
    people = table.text("identity")
    identities = one_spelling(
        name if name in _NAMES or name.casefold() not in _UNSTATED else "" for name in people
    )
    labels = []
    for (row, cells), identity in zip(table.cells.to_dict("index").items(), identities, strict=True):
        stated = {str(name): text for name, text in cells.items() if text.casefold() not in _UNSTATED}
        given = {scale: level for scale in levels if (level := levels[scale][row])}
        category, scale = _category(table, row, given)
        whose = f" ({stated['label_source']})" if "label_source" in stated else ""
        labels.append(
            Label(
                gender=gender_name(unicodedata.normalize("NFKC", stated.get("gender", "")).rstrip(".")),
                category=category,
                source=f"{GIVEN}: {scale}{whose}" if category else "",
                identity=identity,
                group=stated.get("group", ""),
                age=None if math.isnan(ages[row]) else ages[row],
                extra={name: cells[name] for name in others}
                | {scale: str(level) for scale, level in given.items() if scale != "category"},
            )
        )
    return labels


def _levels(table: Table, scale: str) -> dict[object, int | None]:
    levels: dict[object, int | None] = {}
    for row, text in table.text(scale).items():
        plain = unicodedata.normalize("NFKC", text).casefold().removeprefix("'")
        levels[row] = None
        if plain in _UNSTATED:
            continue
        match = _LEVEL.fullmatch(plain)
        if match and (match["word"] or match["joined"] or _WORDS[scale][0]) in _WORDS[scale]:
            roman = FITZPATRICK.levels if scale == "fitzpatrick" else ()
            numbers = {name.lower(): level for level, name in enumerate(roman, 1)}
            levels[row] = int(match["level"]) if match["level"].isdecimal() else numbers.get(match["level"])
        if not 1 <= (levels[row] or 0) <= _TOP_LEVEL[scale]:
            others = " or ".join(f"{name} ({_RANGES[name]})" for name in _RANGES if name != scale)
            problem = f"Found {text!r}, but {scale} runs from {_RANGES[scale]}."
            raise table.error(row, scale, f"{problem} Correct it, or rename the column to {others}.")
    return levels


def _category(table: Table, row: object, given: Mapping[str, int]) -> tuple[int | None, str]:
    """Categories are defined by Fitzpatrick types, so those two must agree. Monk only fills in for them."""
    of_type = FITZPATRICK.category(given["fitzpatrick"]) if "fitzpatrick" in given else None
    if of_type and given.get("category", of_type) != of_type:
        kind = FITZPATRICK.levels[given["fitzpatrick"] - 1]
        problem = f"Type {kind} is category {of_type}, not {given['category']}. Correct one, or clear it."
        raise table.error(row, "category", problem)
    if "category" in given:
        return given["category"], "category"
    if of_type:
        return of_type, "fitzpatrick"
    return (MONK.category(given["monk"]), "monk") if "monk" in given else (None, "")


class _Finder:
    """Match a name as a table has it: with another case, other slashes, a longer path or no extension."""

    def __init__(self, folder: Path, sources: Sequence[str]) -> None:
        self._folder = _folded(folder.resolve().name)
        self._exact: dict[str, list[str]] = defaultdict(list)
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._endings: dict[str, list[str]] = defaultdict(list)
        for source in sources:
            self._exact[unicodedata.normalize("NFC", source)].append(source)
            path = PurePosixPath(_folded(source))
            self._whole[str(path)].append(source)
            for start in range(len(path.parts)):
                ending = PurePosixPath(*path.parts[start:])
                for key in {str(ending), str(ending.with_name(ending.stem))}:
                    self._endings[key].append(source)

    def find(self, name: str) -> list[str]:
        path = PurePosixPath(name.replace("\\", "/"))
        folded = PurePosixPath(_folded(str(path)))
        if (
            found := self._exact.get(str(path))
            or self._whole.get(str(folded))
            or self._endings.get(str(folded))
        ):
            return found
        # Leading folders are dropped only up to one named like ours: a/1.jpg must not take 1.jpg's place.
        starts = [index + 1 for index, part in enumerate(folded.parts) if part == self._folder]
        return next(filter(None, (self._whole.get("/".join(folded.parts[at:])) for at in starts)), [])


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
