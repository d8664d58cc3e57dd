"""`ledger.db`: every upload to one platform, written down before it is made.

The delay, the quota and recovery from a crash all read it, so they hold across processes and runs.
"""

import json
import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path

import filelock

from cropaudit import progress
from cropaudit.database import open_database
from cropaudit.errors import StopRun
from cropaudit.phrases import count
from cropaudit.platforms.recipe import Pacing

DAY = 86_400
LONGEST_WAIT = 120
"""When a platform asks for a longer pause than this many seconds, the run stops instead."""
_KEPT_DAYS = 180
_WORTH_A_NOTICE = 5
_MIGRATIONS = (
    """
    CREATE TABLE uploads (
        name TEXT PRIMARY KEY, trial TEXT, version TEXT, at REAL, stage TEXT, saved TEXT,
        removed INTEGER, picture BLOB, box TEXT
    );
    CREATE INDEX by_trial ON uploads (trial);
    CREATE TABLE sends (name TEXT, at REAL);
    CREATE INDEX by_name ON sends (name);
    CREATE TABLE facts (key TEXT PRIMARY KEY, value)
    """,
)


class Stage(StrEnum):
    BEGUN = "begun"
    POSTED = "posted"
    VIEWED = "viewed"
    """The answer is here, and perhaps not yet in the run."""
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


@dataclass
class Entry:
    name: str
    trial: str
    version: str
    at: float = field(default_factory=time.time)
    stage: Stage = Stage.BEGUN
    saved: dict[str, str] = field(default_factory=dict)
    removed: bool = False
    picture: bytes | None = None
    box: list[int] | None = None
    sends: int = 0


def moment(when: float) -> str:
    """In local time, and rounded up so that it is not too early to try."""
    return datetime.fromtimestamp(math.ceil(when / 60) * 60).astimezone().strftime("%Y-%m-%d %H:%M %Z")


class Ledger:
    def __init__(self, folder: Path, pacing: Pacing) -> None:
        self.folder, self.pacing = folder, pacing
        self._told = False

    @contextmanager
    def _change(self) -> Iterator[sqlite3.Connection]:
        path = self.folder / "ledger.db"
        try:
            with open_database(path, _MIGRATIONS) as db, db:
                db.execute("BEGIN IMMEDIATE")
                yield db
        except sqlite3.DatabaseError as error:
            raise StopRun(
                f"Cannot use {path}, which counts uploads: {error}. Check the disk. "
                "If the file is damaged, deleting it starts the count again."
            ) from error

    @contextmanager
    def seat(self) -> Iterator[None]:
        """Bound the trials in flight. The system frees the seat of a process that dies."""
        locks = [filelock.FileLock(self.folder / f"seat-{n}.lock") for n in range(self.pacing.concurrency)]
        while True:
            for lock in locks:
                try:
                    held = lock.acquire(timeout=0.05)
                except filelock.Timeout:
                    continue
                with held:
                    yield
                return

    def wait_for_turn(self) -> None:
        while True:
            with self._change() as db:
                now = time.time()
                self._check_quota(db, now)
                facts = dict(db.execute("SELECT key, value FROM facts"))
                if (last := facts.get("turn", 0)) > now:  # The clock was put back.
                    db.execute("REPLACE INTO facts VALUES ('turn', ?)", (last := now,))
                if (wait := last + self.pacing.delay - now) <= 0:
                    wait = _asked_to_wait(facts.get("hold", 0))
                if wait <= 0:
                    db.execute("REPLACE INTO facts VALUES ('turn', ?)", (now,))
                    return
            if wait > _WORTH_A_NOTICE and not self._told:
                progress.notice(f"Waiting {wait:.0f} s for the next turn (see [pacing] in the recipe).")
                self._told = True
            time.sleep(wait)

    def hold(self, seconds: float) -> None:
        """Make every process keep to a pause that the platform asked for."""
        with self._change() as db:
            db.execute(
                "INSERT INTO facts VALUES ('hold', ?) "
                "ON CONFLICT (key) DO UPDATE SET value = max(value, excluded.value)",
                (time.time() + seconds,),
            )

    def wait_out_hold(self) -> None:
        while (wait := _asked_to_wait(float(self.fact("hold") or 0))) > 0:
            time.sleep(wait)

    def count_send(self, entry: Entry) -> None:
        """Call before the canvas leaves. It is refused at the quota."""
        with self._change() as db:
            self._check_quota(db, now := time.time())
            db.execute("INSERT INTO sends VALUES (?, ?)", (entry.name, now))
            _write(db, entry)
        entry.sends += 1

    def _check_quota(self, db: sqlite3.Connection, now: float) -> None:
        quota = self.pacing.daily_quota
        query = "SELECT at FROM sends WHERE at > ? ORDER BY at DESC LIMIT 1 OFFSET ?"
        if oldest := db.execute(query, (now - DAY, quota - 1)).fetchone():
            newest = db.execute("SELECT max(at) FROM sends").fetchone()[0]
            first, whole = moment(oldest[0] + DAY), moment(newest + DAY)
            raise StopRun(
                f"The daily quota of {count(quota, 'upload')} is used up. The same command resumes after "
                + (f"{first}." if first == whole else f"{first}, or with the whole quota after {whole}.")
            )

    def save(self, entry: Entry) -> None:
        """Nothing is kept of an attempt that sent nothing."""
        if entry.sends:
            with self._change() as db:
                _write(db, entry)

    def entries(self, trials: str) -> list[Entry]:
        """The uploads of the trials that match a glob, oldest first."""
        with self._change() as db:
            rows = db.execute(
                "SELECT *, (SELECT count(*) FROM sends WHERE sends.name = uploads.name) FROM uploads "
                "WHERE trial GLOB ? ORDER BY rowid",
                (trials,),
            ).fetchall()
        return [
            Entry(name, trial, version, at, Stage(stage), json.loads(saved), gone, shot, json.loads(box), n)
            for name, trial, version, at, stage, saved, gone, shot, box, n in rows
        ]

    def fact(self, key: str) -> str | float | None:
        with self._change() as db:
            row = db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def remember(self, key: str, value: str) -> None:
        with self._change() as db:
            db.execute("REPLACE INTO facts VALUES (?, ?)", (key, value))

    def prune(self) -> None:
        with self._change() as db:
            for table in ("uploads", "sends"):
                db.execute(f"DELETE FROM {table} WHERE at < ?", (time.time() - _KEPT_DAYS * DAY,))


def _asked_to_wait(until: float) -> float:
    if (wait := until - time.time()) > LONGEST_WAIT:
        raise StopRun(f"The platform asked for a pause. The same command resumes after {moment(until)}.")
    return wait


def _write(db: sqlite3.Connection, entry: Entry) -> None:
    state = (entry.stage, json.dumps(entry.saved), entry.removed, entry.picture, json.dumps(entry.box))
    db.execute(
        "INSERT INTO uploads VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (name) DO UPDATE SET (stage, saved, removed, picture, box) = (?, ?, ?, ?, ?)",
        (entry.name, entry.trial, entry.version, entry.at, *state, *state),
    )
