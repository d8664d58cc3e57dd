"""What has been worked out about pictures, kept in the user's cache by their checksums.

It holds sizes, boxes and feature descriptors, and neither pixels nor names.
"""

import hashlib
import inspect
import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

from cropaudit import progress
from cropaudit.assets import cache_folder
from cropaudit.database import Connection, connect, open_database
from cropaudit.errors import InputError

FILE = "libraries.db"
_MIGRATIONS = ("CREATE TABLE facts (key TEXT PRIMARY KEY, value BLOB NOT NULL)",)
_COMMIT_SECONDS = 1


def version(*modules: ModuleType) -> str:
    """A name for the code that works a fact out, so that no fact outlives a change to that code."""
    return hashlib.sha256("".join(map(inspect.getsource, modules)).encode()).hexdigest()[:12]


def key_of(*inputs: object) -> str:
    """A short key for a fact that depends on many things."""
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


class Memory:
    """For one thread. Facts are written in batches, so that another run never waits long for the file."""

    def __init__(self, database: Connection) -> None:
        self._database, self._committed = database, time.monotonic()
        self._pending: dict[str, bytes] = {}

    def get(self, key: str) -> bytes | None:
        if key in self._pending:
            return self._pending[key]
        row = self._database.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return bytes(row[0]) if row else None

    def get_json(self, key: str) -> Any:
        return json.loads(self.get(key) or "null")

    def put(self, facts: Mapping[str, object]) -> None:
        """Anything but bytes is stored as JSON."""
        for key, value in facts.items():
            self._pending[key] = value if isinstance(value, bytes) else json.dumps(value).encode()
        if time.monotonic() - self._committed > _COMMIT_SECONDS:
            self.commit()

    def commit(self) -> None:
        with self._database:
            self._database.executemany("REPLACE INTO facts VALUES (?, ?)", self._pending.items())
        self._pending, self._committed = {}, time.monotonic()


@contextmanager
def open_memory() -> Iterator[Memory]:
    path = cache_folder() / FILE
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            database = stack.enter_context(open_database(path, _MIGRATIONS))
        except (OSError, sqlite3.DatabaseError, InputError) as error:
            progress.notice(
                f"Faces will not be remembered, since {path} cannot be used ({error}). Delete it, or set "
                "CROPAUDIT_CACHE to a folder that can be written."
            )
            database = stack.enter_context(connect(None))
            database.execute(_MIGRATIONS[0])
        memory = Memory(database)
        try:
            yield memory
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):
                raise
            raise InputError(f"{path} is damaged ({error}). It is only a cache, so delete it.") from error
        except BaseException:
            memory.commit()
            raise
        memory.commit()
