"""People, their links and their answers, in one SQLite file that only its owner can read."""

import dataclasses
import json
import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cropaudit.core.face import FaceSet
from cropaudit.database import open_database, reading
from cropaudit.errors import InputError, unknown

FILE_NAME = "answers.db"
MAX_PEOPLE = 10_000
_APPLICATION = int.from_bytes(b"tone")
# AUTOINCREMENT keeps the number of a removed person, or of a released task, from being used again.
_MIGRATIONS = (
    f"""CREATE TABLE people (
        id INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT NOT NULL UNIQUE,
        stage TEXT NOT NULL DEFAULT 'consent', sitting INTEGER NOT NULL DEFAULT 1,
        scale TEXT NOT NULL DEFAULT '', "order" TEXT NOT NULL DEFAULT '', image_type TEXT NOT NULL DEFAULT '',
        consented REAL, seen REAL NOT NULL DEFAULT 0,
        self_lower REAL, self_upper REAL, "group" TEXT NOT NULL DEFAULT '',
        confidence INTEGER, comfort INTEGER
    );
    CREATE TABLE tasks (
        id INTEGER PRIMARY KEY AUTOINCREMENT, person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        sitting INTEGER NOT NULL, question TEXT NOT NULL, state TEXT NOT NULL DEFAULT 'open',
        changed REAL NOT NULL, lower REAL, upper REAL, same INTEGER, UNIQUE (person, question)
    );
    PRAGMA application_id = {_APPLICATION}""",
    # Undo used to open a task again, which hid its answer.
    """ALTER TABLE people ADD COLUMN revisiting INTEGER;
    CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT);
    UPDATE tasks SET state = 'answered' WHERE state = 'open' AND coalesce(lower, same) IS NOT NULL""",
)

Stage = Literal["consent", "practice-1", "practice-2", "about", "work", "survey", "done"]
Seat = tuple[str, int, str, float]
"""A task's question, person, state and time of change."""


@dataclass(frozen=True)
class Person:
    id: int
    token: str
    stage: Stage
    sitting: int
    scale: str
    order: str
    image_type: str
    consented: float | None
    seen: float
    self_lower: float | None
    self_upper: float | None
    group: str
    confidence: int | None
    comfort: int | None
    revisiting: int | None = None
    """The finished task that Undo has gone back to."""

    @property
    def name(self) -> str:
        return f"a{self.id:03}"

    @property
    def group_key(self) -> str:
        """Their group, as it is matched."""
        return self.group.casefold()

    def link(self, address: str) -> str:
        return f"{address.rstrip('/')}/{self.token}/"


@dataclass(frozen=True)
class Task:
    """One question put to one person. A range is as entered: from the slider's left end."""

    id: int
    person: int
    sitting: int
    question: str
    state: Literal["open", "answered", "skipped"]
    changed: float
    lower: float | None
    upper: float | None
    same: bool | None


def answers_path(faces: FaceSet) -> Path:
    """A built-in set is part of the installed package, so its answers go to the user's own folder."""
    return Path("pairs", f"{faces.info.name}-{FILE_NAME}") if faces.builtin else faces.folder / FILE_NAME


class Records:
    """The rows, inside one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def people(self) -> list[Person]:
        return [Person(*row) for row in self._run("SELECT * FROM people ORDER BY id")]

    def holder(self, token: str) -> Person | None:
        row = self._run("SELECT * FROM people WHERE token = ?", (token,)).fetchone()
        return Person(*row) if row else None

    def named(self, name: str) -> Person:
        """By the name in exports, or by their link."""
        people = self.people()
        for person in people:
            if name.casefold() == person.name or person.token in name:
                return person
        raise unknown("person", name, [person.name for person in people], "`tone people` lists them.")

    def invite(self, number: int) -> list[Person]:
        before = len(self.people())
        if before + number > MAX_PEOPLE:
            raise InputError(f"A set can have at most {MAX_PEOPLE:,} links, and this one has {before:,}.")
        for _ in range(number):
            self._run("INSERT INTO people (token) VALUES (?)", (secrets.token_hex(16),))
        return self.people()[before:]

    def address(self) -> str | None:
        """What links began with when the page was last served."""
        row = self._run("SELECT value FROM facts WHERE key = 'address'").fetchone()
        return row[0] if row else None

    def serve_at(self, address: str) -> None:
        self._run("REPLACE INTO facts VALUES ('address', ?)", (address,))

    def applied(self) -> dict[str, dict[str, Any]] | None:
        """Each set that holds a consensus of these answers, with the options that it was applied with."""
        row = self._run("SELECT value FROM facts WHERE key = 'applied'").fetchone()
        return json.loads(row[0]) if row else None

    def note_applied(self, sets: Mapping[str, Mapping[str, Any]]) -> None:
        self._run("REPLACE INTO facts VALUES ('applied', ?)", (json.dumps(sets),))

    def rename(self, current: Callable[[str], str]) -> None:
        for (key,) in self._run("SELECT DISTINCT question FROM tasks").fetchall():
            if current(key) != key:
                self._run("UPDATE OR IGNORE tasks SET question = ? WHERE question = ?", (current(key), key))

    def tasks(self, person: Person | None = None) -> list[Task]:
        where, values = ("WHERE person = ?", [person.id]) if person else ("", [])
        return [Task(*row) for row in self._run(f"SELECT * FROM tasks {where} ORDER BY id", values)]

    def seats(self) -> Iterable[Seat]:
        """Every task, cheaply, because the queue reads them all for each page."""
        return self._run("SELECT question, person, state, changed FROM tasks")

    def assign(self, person: Person, question: str, now: float) -> Task:
        values = (person.id, person.sitting, question, now)
        self._run("INSERT INTO tasks (person, sitting, question, changed) VALUES (?, ?, ?, ?)", values)
        return self.tasks(person)[-1]

    def save(self, row: Person | Task) -> None:
        values = dataclasses.asdict(row)
        columns = ", ".join(f'"{name}" = :{name}' for name in values if name != "id")
        self._run(f"UPDATE {_table(row)} SET {columns} WHERE id = :id", values)

    def delete(self, row: Person | Task) -> None:
        """A person goes with all of their tasks."""
        self._run(f"DELETE FROM {_table(row)} WHERE id = ?", (row.id,))


def _table(row: Person | Task) -> str:
    return "people" if isinstance(row, Person) else "tasks"


class Store:
    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path.absolute()
        # SQLite's own waiting is by sleeping and is not fair, so the server's threads take turns here.
        self._turn = threading.Lock()
        if create and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        if not path.is_file() or not (create or path.stat().st_size):
            raise InputError(
                f"There are no answers at {path}. Collect some with: cropaudit tone annotate SET"
            )
        with self._usable(), reading(self.path) as connection:
            if (
                path.stat().st_size
                and connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION
            ):
                raise InputError(f"{path} does not hold answers from `tone annotate`. Check the path.")
        with self.records(write=create):
            pass

    @contextmanager
    def records(self, write: bool = True) -> Iterator[Records]:
        """Everything done in the block is on disk when it ends, or none of it is."""
        with (
            self._usable(),
            self._turn,
            open_database(self.path, _MIGRATIONS, write) as connection,
            connection,
        ):
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield Records(connection)

    @contextmanager
    def _usable(self) -> Iterator[None]:
        try:
            if not self.path.is_file():
                raise sqlite3.OperationalError("the file has gone")
            yield
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"Cannot use {self.path}: {error}. Check the file, its permissions and the disk."
            ) from error
