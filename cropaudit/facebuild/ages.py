"""Ages as tables give them: in years, in bands, or as dates of birth."""

import re
from contextlib import suppress
from datetime import date, datetime

from cropaudit.columns import flag
from cropaudit.core.band import band, without_years
from cropaudit.tables import UNSTATED, Table, read_number

OLDEST = 130
_DATE_FORMS = ("%Y %m %d", "%Y%m%d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")


def _stated(table: Table, column: str) -> dict[str, object]:
    """Each different cell that says something, with its first row."""
    cells = table.words(column).drop_duplicates()
    return {cell: row for row, cell in cells.items() if cell.casefold() not in UNSTATED}


def read_ages(table: Table, column: str) -> dict[str, float | str]:
    """What each cell says: a number of years, or a band. A band stays one, since nobody is its middle."""
    ages: dict[str, float | str] = {}
    for cell, row in _stated(table, column).items():
        if band(text := _as_band(cell)):
            ages[cell] = text
        with suppress(ValueError):
            if 0 <= (years := read_number(without_years(cell))) <= OLDEST:
                ages[cell] = years
        if cell not in ages:
            raise table.error(
                row,
                column,
                f"Found {cell!r}. Write years from 0 to {OLDEST}, or a band such as 20-29 or 70+. For dates "
                f"of birth, use {flag('born', column)} instead; for neither, --column age=",
            )
    return ages


def _as_band(cell: str) -> str:
    """An interval of whole years, such as [18, 30) or [60, inf), is 18-29 or 60+.

    Two round brackets are left alone: published tables use them for bands that hold both ends.
    """
    found = re.fullmatch(
        r"([\[(]) *(\d+)(?:\.0)? *[,;] *(?:(\d+)(?:\.0)?|\+?(?:inf|∞)?) *([\])\[])", cell, re.I
    )
    if not found or (found[3] and found[1] + found[4] == "()"):
        return cell
    first = int(found[2]) + (found[1] == "(")
    return f"{first}-{int(found[3]) - (found[4] != ']')}" if found[3] else f"{first}+"


def ages_on(table: Table, column: str, day: date) -> dict[str, float | str]:
    """The age on `day` for each date of birth. One born in a year is taken to be born in its middle."""
    cells = _stated(table, column)
    readings = {cell: _dates(cell) for cell in cells}
    # 25/03/1990 shows which way round 04/03/1990 is, elsewhere in the column.
    settled = {next(iter(forms)) for forms in readings.values() if len(forms) == 1}
    ages: dict[str, float | str] = {}
    for cell, forms in readings.items():
        dates = {born for form, born in forms.items() if form in settled} or set(forms.values())
        if len(dates) != 1:
            problem = "could have its day or its month first" if dates else "is not a date of birth"
            raise table.error(cells[cell], column, f"{cell!r} {problem}. Write it as YYYY-MM-DD.")
        born = dates.pop()
        ages[cell] = years = float(day.year - born.year - ((day.month, day.day) < (born.month, born.day)))
        if not 0 <= years <= OLDEST:
            problem = f"Born on {born}, this person is {years:.0f} on {day}. Correct the date, or --age-on."
            raise table.error(cells[cell], column, problem)
    return ages


def _dates(cell: str) -> dict[str, date]:
    """The date by each form that fits."""
    text = re.sub(r"[\W_]+", " ", re.sub(r"[T ]\d\d?:\d\d.*", "", cell)).strip()
    if re.fullmatch(r"[1-9]\d{3}( 0)?", text):
        return {"%Y": date(int(text[:4]), 7, 1)}
    dates = {}
    for form in _DATE_FORMS if len(text) >= len("19900304") else ():
        with suppress(ValueError):
            dates[form] = datetime.strptime(text, form).date()
    return dates
