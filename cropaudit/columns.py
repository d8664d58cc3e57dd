"""Which column of someone's table means what: by `--column`, or else by its usual names."""

import re
from collections.abc import Collection, Mapping, Sequence

from cropaudit.errors import InputError, unknown
from cropaudit.phrases import command_line
from cropaudit.tables import Table, header_key

Spellings = Mapping[str, Sequence[str]]
"""For each meaning, patterns for the headers that usually have it. The surest comes first."""

PERSON = r"(identity|person|subject|individual|participant|sitter)(_?(id|name|no|number|code))?"


def parse_choices(given: Sequence[str], names: Collection[str]) -> dict[str, str]:
    """From `--column NAME=HEADER`. An empty header says that no column has that meaning."""
    chosen: dict[str, str] = {}
    for text in given:
        name, equals, header = map(header_key, text.partition("="))
        if not equals or (name not in names and header in names):
            raise InputError(
                f"--column takes NAME=HEADER, with your table's header second, not {text!r}. "
                f"NAME is one of: {', '.join(names)}."
            )
        if name not in names:
            raise unknown("name in --column", name, names)
        if chosen.setdefault(name, header) != header:
            raise InputError(f"--column gives {name} twice. Keep one.")
    return chosen


def meanings(table: Table, spellings: Spellings, chosen: Mapping[str, str]) -> dict[str, str]:
    """The column for each meaning that the table has."""
    for header in chosen.values():
        if header and header not in table:
            raise unknown(f"column of {table.path}", header, table.cells.columns, "Correct --column.")
    found = {name: header for name, header in chosen.items() if header}
    free = [column for column in table.cells.columns if column not in found.values()]
    for name in (name for name in spellings if name not in chosen):
        patterns = (name, *spellings[name])
        fitting = ([column for column in free if fits(column, pattern)] for pattern in patterns)
        if not (columns := next(filter(None, fitting), None)):
            continue
        columns = [name] if name in columns else columns
        # Two columns that sort the rows alike, as a person's number and name do, are as good as one.
        if len({table.cells[column].factorize()[0].tobytes() for column in columns}) > 1:
            raise which(table, name, columns)
        found[name] = columns[0]
        free.remove(columns[0])
    return found


def fits(column: str, pattern: str) -> bool:
    """A remark in brackets, as in "Monk (1-10)", is no part of a name."""
    return bool(re.fullmatch(pattern, re.sub(r"_?[(\[].*[)\]]$", "", column)))


def which(table: Table, name: str, columns: Sequence[str]) -> InputError:
    flags = " or ".join(flag(name, column) for column in columns)
    return InputError(f"{table.path}: {len(columns)} columns could be the {name}. Say which: {flags}")


def flag(name: str, column: str) -> str:
    return command_line("--column", f"{name}={column}")


def used_text(table: Table, found: Mapping[str, str]) -> str:
    used = (column if column == name else f"{column} as {name}" for name, column in found.items())
    return f"Columns of {table.path.name} used: {', '.join(used)}."
