"""The one reader for tables as people save them, and the one writer of CSV."""

import csv
import io
import itertools
import math
import re
import statistics
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cropaudit import progress
from cropaudit.config import read_text
from cropaudit.errors import InputError, unknown
from cropaudit.files import replacing

MAX_BYTES = 500_000_000
"""The limit for a text table, and for a workbook once unpacked."""
csv.field_size_limit(MAX_BYTES)  # A published table may hold a polygon of many points in one cell.
_HEADER_WITHIN = 50
_DELIMITERS = ",;\t|"
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a"))
MISSING = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "-"}
UNSTATED = MISSING | {
    *("–", "—", "?", ".", "-1", "-1.0", "n.a.", "unk", "unknown", "unstated", "unspecified", "undisclosed"),
    *("missing", "declined", "not known", "not stated", "not specified", "not available", "not given"),
    *("not reported", "not disclosed", "not recorded", "no answer", "don't know", "do not know", "refused"),
    *("none selected", "not selected"),
    *(
        f"{rather} to {say}"
        for rather in ("prefer not", "decline", "declined")
        for say in ("say", "answer", "state", "disclose")
    ),
}
UNSTATED |= {words.replace(" ", "_") for words in UNSTATED}
"""How a table of people says that something about one of them is not known."""
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}
"""From the full-width digits, letters and signs of East Asian keyboards."""
FAILED_FORMULA = re.compile(
    r"#[¡¿]?[A-ZÀ-ÞА-Я][A-ZÀ-ÞА-Я/0_.]+[!?]|#(NV|YOK|(?!N/A|n/a)[^\W\d]/[^\W\d]|GETTING_DATA)|#{3,}|Err:\d{3}"
)
"""What a spreadsheet leaves in such a cell, in any language: #REF!, #DIV/0!, #¿NOMBRE?, #N/B."""
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)('*\s*[=+\-@]|'*[\t\r])")

Rows = list[list[str]]


class _Unclosed(list[str]):
    """A row that a stray quote has run together with those after it."""


@dataclass(frozen=True)
class Table:
    path: Path
    cells: pd.DataFrame
    """Trimmed text under lower-case column names. The index is each row's number in the file."""

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def error(self, row: object, column: str, problem: str) -> InputError:
        return InputError(f"{self.path}, row {row}, column {column}: {problem}")

    def text(self, column: str, required: bool = False) -> "pd.Series[str]":
        """A column's text; all empty where the table lacks an optional column."""
        values = self.cells[column] if column in self else pd.Series("", index=self.cells.index, dtype=str)
        if required and (empty := values == "").any():
            raise self.error(empty.idxmax(), column, "The cell is empty. Fill it in, or delete the row.")
        for value in values.unique():
            if FAILED_FORMULA.fullmatch(value) or (required and value == "#N/A"):
                problem = (
                    f"{value} is a spreadsheet's error, not a value. Mend the formula, or clear the cell."
                )
                raise self.error((values == value).idxmax(), column, problem)
        return values

    def words(self, column: str, required: bool = False) -> "pd.Series[str]":
        """For text that sorts rows into kinds, where a digit of any script is the same as a plain one."""
        values = self.text(column, required)
        return values.map({value: _plain(value) for value in values.unique()}).astype(str)

    def loose_words(self, column: str) -> "pd.Series[str]":
        """For a column that may never be used: a spreadsheet's error is told of, and counts as empty."""
        try:
            return self.words(column)
        except InputError as error:
            progress.notice(f"{error} Until then, such cells count as empty.")
            cells = self.cells[[column]].map(lambda cell: "" if FAILED_FORMULA.fullmatch(str(cell)) else cell)
            return Table(self.path, cells).words(column)

    def choices(self, column: str, meanings: Mapping[str, Any]) -> "pd.Series[Any]":
        """Translate a column through lower-case `meanings`; a key of "" allows empty cells."""
        values = self.words(column, required="" not in meanings)
        folded = values.str.casefold()
        if (strange := ~folded.isin(list(meanings))).any():
            problem = unknown("value", values[strange].iloc[0], filter(None, meanings))
            raise self.error(strange.idxmax(), column, str(problem))
        return pd.Series([meanings[value] for value in folded], index=values.index, dtype=object)

    def numbers(
        self, column: str, low: float = -math.inf, high: float = math.inf, required: bool = False
    ) -> "pd.Series[float]":
        """A column as numbers, with a decimal point or comma; NaN for an empty cell."""
        values = self.words(column, required)
        parsed = {}
        for value in values.unique():
            try:
                parsed[value] = number = read_number(value)
                if not low <= number <= high and (required or not math.isnan(number)):
                    raise ValueError(f"It must be a number from {low:g} to {high:g}.")
            except ValueError as error:
                raise self.error((values == value).idxmax(), column, f"Found {value!r}. {error}") from None
        return values.map(parsed).astype(float)


def _plain(text: str) -> str:
    return (
        text if text.isascii() else re.sub(r"\d", lambda digit: str(int(digit[0])), text.translate(_NARROW))
    )


def read_number(text: str) -> float:
    if text.casefold() in MISSING:
        return math.nan
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError("The comma could mark thousands or decimals; use a decimal point and no comma.")
    plain = text.replace("−", "-").replace(",", ".").removeprefix("'")
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?\s*%?", plain):
        raise ValueError("Write a plain number, such as 0.25.")
    return float(plain.removesuffix("%")) / (100 if plain.endswith("%") else 1)


def header_key(header: str) -> str:
    return re.sub(r"[\s_-]+", "_", _clean(header).translate(_NARROW).casefold())


def read_table(
    path: Path,
    required: Sequence[str],
    aliases: Mapping[str, str] | None = None,
    familiar: Callable[[list[str]], int] = lambda names: 0,
    fix: str = "Rename or add the column.",
) -> Table:
    """Read CSV, TSV or xlsx.

    The header is the first row that names every `required` column. With none required, it is the first of
    the rows that are most `familiar` and as wide as the table, which a title is not.
    """

    def names(row: Iterable[str]) -> list[str]:
        return [(aliases or {}).get(key, key) for key in map(header_key, row)]

    readings = _readings(path)
    starts = [list(itertools.islice(rows, _HEADER_WITHIN)) for rows in readings.values()]
    usual = [statistics.median_high([*filter(None, map(_width, start))] or [0]) for start in starts]
    headers = [
        (
            len(set(required) & set(names(row))) + familiar(names(row)),
            sum(map(bool, row)) > 1 and _width(row) >= usual[reading] > 1,
            -number,
            -reading,
        )
        for reading, start in enumerate(starts)
        for number, row in enumerate(start)
        if any(row)
    ]
    if not headers:
        raise InputError(
            f"{path} is empty. It needs a header row{' with: ' * bool(required)}{', '.join(required)}."
        )
    known, wide, number, reading = max(headers)
    start, number = starts[-reading], -number
    for above, row in enumerate(start[: number + 1], 1):
        _check_quotes(path, above, row)
    header = names(start[number])
    if missing := [name for name in required if name not in header]:
        raise InputError(
            f"{path}, row {number + 1}: the header has no column {', '.join(missing)}. "
            f"Found: {', '.join(filter(None, header))[:300]}. {fix}"
        )
    sheets = {list(readings)[-head[3]] for head in headers if head[0] == known and (known or head[1] == wide)}
    if len(sheets) > 1 and not sheets <= set(_DELIMITERS):
        raise InputError(
            f"{path} has such a table on several sheets ({', '.join(sorted(sheets))}). Keep one."
        )
    rest = itertools.chain(start[number + 1 :], list(readings.values())[-reading])
    return Table(path, _cells(path, header, start[number], enumerate(rest, number + 2)))


def _width(row: list[str]) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)


def _check_quotes(path: Path, number: int, row: list[str]) -> None:
    if isinstance(row, _Unclosed):
        column = next(place for place, cell in enumerate(row, 1) if "\n" in cell)
        raise InputError(
            f"{path}, row {number}, column {column}: a quote is never closed, so the rows after it would be "
            "read as part of this cell. Close the quote, or delete it."
        )


def _cells(
    path: Path, header: list[str], spelt: list[str], rows: Iterable[tuple[int, list[str]]]
) -> pd.DataFrame:
    named = [index for index, name in enumerate(header) if name]
    for index in named:
        if header.index(header[index]) != index:
            raise InputError(
                f"{path}: columns {header.index(header[index]) + 1} and {index + 1} are both "
                f"{header[index]!r}. Delete or rename one."
            )
    cleaned: dict[str, str] = {}
    kept: dict[int, list[str]] = {}
    for number, row in rows:
        cells = [cleaned[cell] if cell in cleaned else cleaned.setdefault(cell, _clean(cell)) for cell in row]
        _check_quotes(path, number, row)
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, row {number}, column {len(header) + 1}: the row has more cells than the header. "
                "Put quotes around a value that holds the separator."
            )
        cells += [""] * (len(header) - len(cells))
        if row != spelt and any(cells[index] for index in named):
            kept[number] = cells[: len(header)]
    if not kept:
        raise InputError(f"{path} has a header but no rows. Is it the right file?")
    frame = pd.DataFrame(list(kept.values()), index=list(kept), dtype=str)
    # pandas and R write their index under an empty header, and it is often the pictures' names.
    names = {at: name or f"unnamed_{at + 1}" for at, name in enumerate(header) if name or any(frame[at])}
    return frame[list(names)].rename(columns=names)


def _clean(cell: str) -> str:
    text = unicodedata.normalize("NFC", cell).translate(_INVISIBLE).replace("\xa0", " ").strip()
    return text[1:].strip() if text.startswith("'") and _FORMULA.match(text) else text


def _readings(path: Path) -> dict[str, Iterable[list[str]]]:
    """The file's rows in each way that it could be meant: by sheet, or by delimiter."""
    try:
        with path.open("rb") as file:
            magic = file.read(4)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Is it the right file?")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if magic == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{path} is an old or password-protected Excel file. Save it as xlsx or CSV.")
    if magic == b"PK\x03\x04":
        return {f"sheet {name!r}": iter(rows) for name, rows in _sheets(path).items()}
    lines = io.StringIO(read_text(path, MAX_BYTES) + "\n", newline=None).readlines()
    return {delimiter: _split(path, lines, delimiter) for delimiter in _DELIMITERS}


def _split(path: Path, lines: list[str], delimiter: str) -> Iterable[list[str]]:
    if not any(delimiter in line for line in lines[:_HEADER_WITHIN]) and delimiter != _DELIMITERS[0]:
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    first = 0
    try:
        for row in reader:
            spans = reader.line_num > first + 1 or (row and row[-1].endswith("\n"))
            yield (
                _Unclosed(row) if spans and _runs_on(lines[first : reader.line_num], row, delimiter) else row
            )
            first = reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, row {first + 1}: {error}. Look for an unclosed quote.") from error


def _runs_on(lines: list[str], row: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines is an accident: its quote is closed by a stray one, or never."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # Typed by hand, the rows between the two quotes may leave off their last, empty cells.
    counts = [line.count(delimiter) for line in lines if line.strip()]
    return min(counts[-1], 2 * min(counts)) >= len(row) - 1 > 0 and sum(counts[1:]) > 1


def _sheets(path: Path) -> dict[str, Rows]:
    import openpyxl

    def text(value: object) -> str:
        whole = isinstance(value, float) and value.is_integer()
        return "" if value is None else f"{value:.0f}" if whole else str(value)

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked <= MAX_BYTES:
            with path.open("rb") as file:
                sheets: Any = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
                for sheet in sheets:
                    sheet.reset_dimensions()
                return {sheet.title: [list(map(text, row)) for row in sheet.values] for sheet in sheets}
    except (OSError, KeyError, ValueError, SyntaxError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a readable xlsx workbook ({error}). Save it as CSV.") from error
    raise InputError(f"{path} unpacks to over the limit of {MAX_BYTES // 10**6} MB. Is it the right file?")


def as_text(value: object) -> object:
    """Keep a spreadsheet from running a cell as a formula. `read_table` takes the mark off again."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def csv_text(frame: pd.DataFrame) -> str:
    return _guarded(frame).to_csv(index=False, lineterminator="\n")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    with replacing(path) as scratch:
        _guarded(frame).to_csv(scratch, index=False, lineterminator="\n", encoding="utf-8")


def _guarded(frame: pd.DataFrame) -> pd.DataFrame:
    def guard(column: "pd.Series[Any]") -> "pd.Series[Any]":
        if isinstance(column.dtype, pd.CategoricalDtype):
            return column.cat.rename_categories(as_text)
        return column if pd.api.types.is_numeric_dtype(column) else column.map(as_text)

    return pd.DataFrame({as_text(name): guard(column) for name, column in frame.items()})
