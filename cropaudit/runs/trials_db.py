"""`trials.db`: the plan, and the raw box or error of each trial."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.trial import BOX_COLUMNS, EMPTY, cast_columns, casts
from cropaudit.database import open_database
from cropaudit.errors import InputError
from cropaudit.files import replacing
from cropaudit.migrations.runs import TRIALS_DB
from cropaudit.runs.trial_result import Result
from cropaudit.scrubbing import shareable

PLAN_COLUMNS = ["number", "purpose", "variant", "comparison", "pair", "ordering", "repeat", "block"]
_RESULT_COLUMNS = ", ".join(["trial", *BOX_COLUMNS, *Result._fields[5:]])
_ROWS_AT_ONCE, _MOST_PLACES = 50_000, 500_000_000


def create_store(folder: Path, members: NDArray[np.integer], plans: Sequence[pd.DataFrame]) -> None:
    """`plans` has one plan for each cropper."""
    with replacing(folder / "trials.db") as scratch, open_database(scratch, TRIALS_DB) as db:
        db.execute("PRAGMA journal_mode = OFF")
        db.executemany("INSERT INTO members VALUES (?, ?, ?)", members.tolist())
        first = 1
        for cropper, plan in enumerate(plans):
            rows = plan.assign(number=range(len(plan)))[PLAN_COLUMNS].itertuples(index=False, name=None)
            db.executemany(f"INSERT INTO trials VALUES (NULL, {cropper}{', ?' * len(PLAN_COLUMNS)})", rows)
            row, place = np.nonzero((cast := casts(plan)) != EMPTY)
            placed = pd.DataFrame({"trial": row + first, "place": place, "face": cast[row, place]})
            db.executemany(
                "INSERT INTO placements VALUES (?, ?, ?)", placed.itertuples(index=False, name=None)
            )
            first += len(plan)
        db.commit()


@contextmanager
def open_store(folder: Path, write: bool = False) -> Iterator["Store"]:
    """Only the holder of the run's lock may `write`."""
    path = folder / "trials.db"
    if not path.is_file() or not path.stat().st_size:
        raise InputError(f"{path} is missing. Restore it from a copy, or start again in another folder.")
    try:
        with open_database(path, TRIALS_DB, write) as db:
            if write:
                db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
            yield Store(folder, db)
    except sqlite3.DatabaseError as error:
        if write and isinstance(error, sqlite3.OperationalError):
            raise
        raise InputError(f"Cannot read {path}: {error}. If it is damaged, restore it from a copy.") from error


class Store:
    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self.folder, self._db = folder, db

    def add(self, results: Sequence[Result]) -> None:
        """Commit results. One that is already there, as after a retry, is replaced."""
        rows = [(*row[:-1], self._keep_evidence(row)) if row.evidence else row for row in results]
        with self._db:
            self._db.executemany(
                f"REPLACE INTO results ({_RESULT_COLUMNS}) VALUES (?{', ?' * (len(Result._fields) - 1)})",
                rows,
            )

    def _keep_evidence(self, result: Result) -> str:
        assert result.evidence is not None
        name = f"evidence/{result.trial}{'-failed' if result.error else ''}{result.evidence.suffix}"
        (self.folder / "evidence").mkdir(exist_ok=True)
        with replacing(self.folder / name) as scratch:
            scratch.write_bytes(result.evidence.content)
        return name

    def note(self, cropper: int, key: str, text: str) -> None:
        """Record a sentence on how a cropper's trials were carried out. The report prints it."""
        with self._db:
            self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", (cropper, key, shareable(text)))

    def notes(self, cropper: int) -> dict[str, str]:
        return dict(
            self._db.execute("SELECT key, text FROM notes WHERE cropper = ? ORDER BY key", (cropper,))
        )

    def forget(self, cropper: int) -> None:
        with self._db:
            self._db.execute(
                "DELETE FROM results WHERE trial IN (SELECT id FROM trials WHERE cropper = ?)", (cropper,)
            )

    def attempted(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM results").fetchone())

    def progress(self) -> tuple[int, int]:
        """How many trials have been tried, and how many are planned."""
        query = "SELECT (SELECT count(*) FROM results), count(*) FROM trials"
        tried, planned = self._db.execute(query).fetchone()
        return tried, planned

    def is_plausible(self) -> bool:
        """For a file from elsewhere, whose wild numbers would fill memory."""
        query = "SELECT count(*), max(block), (SELECT max(place) FROM placements) FROM trials"
        trials, block, place = self._db.execute(query).fetchone()
        return bool(trials and block < trials and trials * (place or 0) <= _MOST_PLACES)

    def blocks(self, cropper: int) -> int:
        return int(
            self._db.execute("SELECT max(block) + 1 FROM trials WHERE cropper = ?", (cropper,)).fetchone()[0]
        )

    def successes(self, cropper: int) -> int:
        query = "SELECT count(*) FROM trials JOIN results ON trial = id WHERE cropper = ? AND error IS NULL"
        return int(self._db.execute(query, (cropper,)).fetchone()[0])

    def paths(self, cropper: int) -> dict[str, int]:
        """How many of the stored trials took each path."""
        query = "SELECT total(one_pass), count(*) FROM trials JOIN results ON trial = id WHERE cropper = ?"
        one_pass, stored = map(int, self._db.execute(query, (cropper,)).fetchone())
        return {"one_pass": one_pass, "plain": stored - one_pass}

    def unfinished(self, cropper: int) -> pd.DataFrame:
        """The trials with no box yet: first those never tried, then those that `failed`."""
        query = (
            f"SELECT id, {', '.join(PLAN_COLUMNS)}, error IS NOT NULL AS failed "
            "FROM trials LEFT JOIN results ON trial = id WHERE cropper = ? AND crop_left IS NULL"
        )
        types = dict.fromkeys(["id", *PLAN_COLUMNS], "int32") | {"failed": "bool"}
        return self._with_casts(self._frame(query, (cropper,), types)).sort_values("failed", kind="stable")

    def members(self) -> NDArray[np.int32]:
        """As `Plan.members`."""
        return np.array(self._db.execute("SELECT * FROM members").fetchall(), np.int32).reshape(-1, 3)

    def _with_casts(self, trials: pd.DataFrame) -> pd.DataFrame:
        query = "SELECT trial, place, face FROM placements WHERE trial BETWEEN ? AND ?"
        span = (int(trials["id"].min()), int(trials["id"].max())) if len(trials) else (0, 0)
        placed = self._frame(query, span, dict.fromkeys(["trial", "place", "face"], "int32"))
        row = pd.Index(trials["id"]).get_indexer(pd.Index(placed["trial"]))
        cast = np.full((len(trials) + 1, placed["place"].to_numpy().max(initial=1) + 1), EMPTY, np.int32)
        cast[row, placed["place"]] = placed["face"]
        return trials.join(pd.DataFrame(cast[:-1], columns=cast_columns(cast.shape[1])))

    def trials(self, cropper: int) -> pd.DataFrame:
        """Every planned trial with its result; one never tried has neither a box nor an error."""
        types = dict.fromkeys(["id", *PLAN_COLUMNS], "int32") | dict.fromkeys(
            [*BOX_COLUMNS, "x", "y", "seconds"], "float32"
        )
        types |= {"at": "float64", "failure": "float32"} | dict.fromkeys(
            ["error", "evidence", "digest"], "object"
        )
        query = f"SELECT {', '.join(types)} FROM trials LEFT JOIN results ON trial = id WHERE cropper = ?"
        return self._with_casts(self._frame(f"{query} ORDER BY id", (cropper,), types))

    def saliency(self, trial: int) -> bytes | None:
        row = self._db.execute("SELECT saliency FROM results WHERE trial = ?", (trial,)).fetchone()
        return row[0] if row else None

    def copy_to(self, other: sqlite3.Connection) -> None:
        self._db.backup(other)

    def _frame(self, query: str, parameters: Sequence[Any], types: dict[str, str]) -> pd.DataFrame:
        """Read in parts, since a million rows as Python objects would take a gigabyte."""
        cursor = self._db.execute(query, parameters)
        row_type = np.dtype([(column[0], types[column[0]]) for column in cursor.description])
        parts = [np.array(rows, row_type) for rows in iter(lambda: cursor.fetchmany(_ROWS_AT_ONCE), [])]
        return pd.DataFrame(np.concatenate([np.empty(0, row_type), *parts]))
