"""What has been examined for a set so far, so that an import or a generation resumes where it stopped."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import filelock
from pydantic import TypeAdapter

from cropaudit.core.geometry import Box
from cropaudit.database import open_database
from cropaudit.errors import InputError, StopRun
from cropaudit.facebuild.examination import Accepted, Measurements, Whole
from cropaudit.facebuild.rejections import Refusal
from cropaudit.files import replacing, sha256

FILE = "progress.db"
_LOCK = ".progress.lock"
_FOLDERS = ("pictures", "whole")
"""For the surroundings of each face, and for each picture as it was taken."""
_COMMIT_SECONDS = 1
_MIGRATIONS = (
    """
    CREATE TABLE outcomes (key TEXT PRIMARY KEY, outcome TEXT NOT NULL, thumbnail BLOB);
    CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL)
    """,
)


@dataclass(frozen=True)
class Kept:
    file: str
    sha256: str
    finding: Measurements
    whole: tuple[str, str, Box] | None = None
    """The whole picture's file and checksum, and the face's box in it. The first release kept none."""


_OUTCOME: TypeAdapter[Kept | Refusal] = TypeAdapter(Kept | Refusal)


def _pictures(key: str) -> list[str]:
    return [f"{folder}/{Path(key).name}.jpg" for folder in _FOLDERS]


class Journal:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database
        self._committed = time.monotonic()

    def outcomes(self) -> Iterator[tuple[str, Kept | Refusal]]:
        for key, text in self._database.execute("SELECT key, outcome FROM outcomes ORDER BY rowid"):
            yield key, _OUTCOME.validate_json(text)

    def is_sound(self, outcome: Kept | Refusal) -> bool:
        """False once a picture has been lost or changed, so that it must be made again."""
        if isinstance(outcome, Refusal):
            return True
        files = {(outcome.file, outcome.sha256), *([outcome.whole[:2]] if outcome.whole else [])}
        return all((path := self.folder / file).is_file() and sha256(path) == sound for file, sound in files)

    def record(self, key: str, result: Accepted | Refusal) -> Kept | Refusal:
        if isinstance(result, Refusal):
            self._put(key, result, None)
            return result
        kept = Kept(*self._write(_pictures(key)[0], result.jpeg), result.finding)
        return self.add_whole(key, kept, result.whole, result.thumbnail)

    def add_whole(self, key: str, kept: Kept, whole: Whole, thumbnail: bytes) -> Kept:
        file = self._write(_pictures(key)[1], whole.jpeg) if whole.jpeg else (kept.file, kept.sha256)
        self._put(key, kept := replace(kept, whole=(*file, whole.box)), thumbnail)
        return kept

    def _write(self, file: str, jpeg: bytes) -> tuple[str, str]:
        (self.folder / file).parent.mkdir(exist_ok=True)
        with replacing(self.folder / file) as scratch:
            scratch.write_bytes(jpeg)
        return file, hashlib.sha256(jpeg).hexdigest()

    def _put(self, key: str, outcome: Kept | Refusal, thumbnail: bytes | None) -> None:
        row = (key, _OUTCOME.dump_json(outcome).decode(), thumbnail)
        self._database.execute("REPLACE INTO outcomes VALUES (?, ?, ?)", row)
        if time.monotonic() - self._committed > _COMMIT_SECONDS:
            self.commit()

    def thumbnail(self, key: str) -> bytes:
        return bytes(
            self._database.execute("SELECT thumbnail FROM outcomes WHERE key = ?", (key,)).fetchone()[0]
        )

    def keep_only(self, keys: Collection[str]) -> None:
        """Leave no trace of a picture that is no longer wanted: its subject may have withdrawn."""
        for key, kept in [(key, isinstance(outcome, Kept)) for key, outcome in self.outcomes()]:
            if key not in keys:
                self._database.execute("DELETE FROM outcomes WHERE key = ?", (key,))
            if key not in keys or not kept:
                for file in _pictures(key):
                    (self.folder / file).unlink(missing_ok=True)
        for folder in _FOLDERS:
            for half_written in (self.folder / folder).glob(".*.part"):
                half_written.unlink()

    def recall(self, name: str) -> Any:
        row = self._database.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return row and json.loads(row[0])

    def remember(self, name: str, value: object) -> None:
        self._database.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))

    def commit(self) -> None:
        self._database.commit()
        self._committed = time.monotonic()


@contextmanager
def open_journal(folder: Path, command: str) -> Iterator[Journal]:
    """Take a new or empty folder, or one that the same command has been filling."""
    path = folder / FILE
    if folder.exists() and not path.is_file():
        if not folder.is_dir():
            raise InputError(f"{folder} is a file. Give --out a folder.")
        if any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise InputError(
                f"{folder} already holds files, and has no {FILE} to resume from. Give --out a new folder."
            )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(folder / _LOCK, blocking=False), open_database(path, _MIGRATIONS) as database:
            journal = Journal(folder, database)
            if (maker := journal.recall("command") or command) != command:
                raise InputError(
                    f"{folder} was made by `cropaudit faces {maker}`. Give --out another folder."
                )
            journal.remember("command", command)
            try:
                yield journal
            finally:
                journal.commit()
    except filelock.Timeout:
        raise InputError(f"Another cropaudit is writing {folder}. Wait for it to end.") from None
    except sqlite3.OperationalError as error:
        raise StopRun(f"Cannot write {path}: {error}. Check the disk, then run the command again.") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged: {error}. Restore it, or give --out a new folder.") from error
