"""The one way that SQLite is opened. A database's format is the number of migrations that it has had."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from cropaudit.errors import StopRun
from cropaudit.files import check_format, writable

Connection = sqlite3.Connection
Migrations = Sequence[str]
"""SQL, from the first schema on. A released one never changes: add another."""

_WAIT_SECONDS = 60


@contextmanager
def connect(path: Path | None, immutable: bool = False) -> Iterator[Connection]:
    """A database as it is, or with no path one in memory."""
    where = f"{path.absolute().as_uri()}?immutable=1" if path and immutable else path or ":memory:"
    try:
        with closing(sqlite3.connect(where, timeout=_WAIT_SECONDS, uri=immutable)) as db:
            # What is deleted may be a face or a person's answers, and must not linger in free pages.
            db.executescript("PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF;")
            yield db
    except sqlite3.OperationalError as error:
        if not getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise
        raise StopRun(
            f"Cannot use {path} ({error}). The disk may be full, and even reading needs a little room. What "
            "was stored is safe: free some space, and the same command resumes."
        ) from error


@contextmanager
def reading(path: Path) -> Iterator[Connection]:
    """Even to read, SQLite makes files beside a database, which a read-only folder does not allow."""
    logs = [log for end in ("-wal", "-journal") if (log := path.with_name(path.name + end)).exists()]
    if writable(path) and writable(path.parent):
        with connect(path) as db:
            yield db
    elif not logs:
        with connect(path, immutable=True) as db:
            yield db
    else:  # A writer is at work or was killed, and its latest rows are in the log.
        with tempfile.TemporaryDirectory(prefix="cropaudit-") as scratch:
            for file in (path, *logs):
                shutil.copyfile(file, Path(scratch, file.name))
            with connect(Path(scratch, path.name)) as db:
                yield db


@contextmanager
def open_database(path: Path, migrations: Migrations, write: bool = True) -> Iterator[Connection]:
    """In the current format. Only a writer changes the file; a reader migrates a copy in memory."""
    with (connect if write else reading)(path) as db:
        if _format(db, path, migrations) == len(migrations):
            yield db
        elif write:
            yield _migrated(db, path, migrations)
        else:
            with connect(None) as copy:
                db.backup(copy)
                yield _migrated(copy, path, migrations)


def _format(db: Connection, path: Path, migrations: Migrations) -> int:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    unnumbered = "SELECT 1 FROM sqlite_master, pragma_user_version WHERE user_version = 0"
    if found or db.execute(unnumbered).fetchone():
        check_format(found, len(migrations), path)
    return found


def _migrated(db: Connection, path: Path, migrations: Migrations) -> Connection:
    with db:
        db.execute("BEGIN IMMEDIATE")
        # Asked again, since another process may have got here first.
        for statement in ";".join(migrations[_format(db, path, migrations) :]).split(";"):
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(migrations)}")
    return db
