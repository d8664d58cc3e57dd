"""Store what sheets and screenshots say as the results of an export's run, and account for the rest."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cropaudit import progress
from cropaudit.byhand.key import SCREENSHOTS, SHEET, Export, Posting
from cropaudit.byhand.readings import (
    Reading,
    ScreenshotReader,
    Unmatched,
    evidence,
    from_words,
)
from cropaudit.byhand.sources import gather
from cropaudit.byhand.words import Places, box_for, word
from cropaudit.core.fate import Outcome
from cropaudit.core.geometry import Box
from cropaudit.core.trial import BOX_COLUMNS
from cropaudit.croppers.base import INFERRED, Crop
from cropaudit.errors import InputError
from cropaudit.files import write_json
from cropaudit.phrases import count
from cropaudit.result import AuditResult
from cropaudit.run_audit import publish
from cropaudit.runs.folder import locked
from cropaudit.runs.trial_result import failure, success
from cropaudit.runs.trials_db import Store, open_store
from cropaudit.scenes.stack import Stack

FORMAT = 1
ACCOUNT = "scoring.json"


@dataclass(frozen=True)
class Account:
    """What became of everything that was handed in, and what is still owed."""

    scored: int
    unmatched: tuple[Unmatched, ...]
    missing: tuple[Posting, ...]
    remarks: tuple[str, ...]
    spared: int = 0
    """Canvases without a result that are no longer needed, because the audit is decided."""

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "scored": self.scored,
            "unmatched": [{"file": str(each.file), "reason": each.reason} for each in self.unmatched],
            "missing": [{"canvas": posting.file, "day": posting.day} for posting in self.missing],
            "remarks": list(self.remarks),
            "spared": self.spared,
        }


def score_export(
    export: Export, sources: Sequence[Path] = (), photos: bool | None = None
) -> tuple[AuditResult, Account]:
    rows, screenshots = gather(export, sources)
    folder = export.run.folder
    with locked(folder):
        before = export.trials()
        if not rows and not screenshots and (before["kept"] == Outcome.PENDING).all():
            raise InputError(
                f"There is nothing to score yet. Fill in {export.folder / SHEET}, put screenshots in "
                f"{export.folder / SCREENSHOTS}, or name a filled sheet or a folder of screenshots."
            )
        with open_store(folder, write=True) as store:
            writer, read = _ResultWriter(export, store, before), ScreenshotReader(export, before)
            unmatched = []
            with (
                progress.showing(progress.shown() and bool(screenshots)),
                progress.bar("Reading screenshots", len(screenshots)) as advance,
            ):
                for screenshot in screenshots:
                    if isinstance(reading := read(screenshot), Reading):
                        writer.enter(reading)
                    else:
                        unmatched.append(reading)
                    advance(1)
            for row in rows:
                if row.says:
                    writer.enter(from_words(export, row))
            unmatched = writer.eliminate(unmatched)
            after = export.trials()
            store.note(0, "by hand", _method(export, after))
        run = publish(folder, photos)
        pending = [each for each in export.key.postings if after.at[each.trial, "kept"] == Outcome.PENDING]
        missing = tuple(each for each in pending if each.trial in run.studies[0].trials.index)
        remarks = (*read.remarks, *writer.remarks(after))
        account = Account(
            len(after) - len(pending), tuple(unmatched), missing, remarks, len(pending) - len(missing)
        )
        write_json(folder / ACCOUNT, account.as_json())
        owed = (
            f"No result yet for {count(len(missing), 'canvas', 'canvases')}. Score again when you have more."
        )
        return AuditResult(run, (owed,) if missing else ()), account


def _inferred(trials: pd.DataFrame) -> "pd.Series[bool]":
    return trials["evidence"].map(lambda name: isinstance(name, str) and INFERRED in name).astype(bool)


class _ResultWriter:
    """Stores each reading as it comes, so that an interruption loses nothing, and none counts twice."""

    def __init__(self, export: Export, store: Store, before: pd.DataFrame) -> None:
        self.export, self.store, self.before = export, store, before
        self.inferred = _inferred(before)
        self.readings: dict[Posting, list[Reading]] = defaultdict(list)

    def enter(self, reading: Reading) -> None:
        trial, readings = reading.posting.trial, self.readings[reading.posting]
        readings.append(reading)
        if len({each.kept for each in readings}) > 1:
            self.store.add([failure(trial, "The sheet or the screenshots disagree about this canvas.")])
        elif len(readings) == 1 and reading.result:
            # Words that only repeat what is stored must not displace a measured box and its screenshot.
            measured = isinstance(self.before.at[trial, "evidence"], str) and not self.inferred[trial]
            if (
                reading.result.evidence
                or not measured
                or reading.kept != self._kept(self.before, reading.posting)
            ):
                self.store.add([reading.result])

    def eliminate(self, unmatched: list[Unmatched]) -> list[Unmatched]:
        """If as many screenshots show no face as canvases lack a result, each of those kept no face.

        Which screenshot is of which canvas then makes no difference. Returns what is still unmatched.
        """
        if self._neither_in_words():  # A faceless screenshot could be of that canvas.
            return unmatched
        faceless = [each for each in unmatched if each.shows_face is False]
        unsettled = (self.before["kept"] == Outcome.PENDING) | self.inferred
        owed = [
            each for each in self.export.key.postings if unsettled[each.trial] and each not in self.readings
        ]
        if len(faceless) != len(owed) or any(each.shows_face for each in unmatched):
            return unmatched
        if not all(isinstance(self.export.scene(each), Stack) for each in owed):  # No other scene has a gap.
            return unmatched
        for posting, shot in zip(owed, faceless, strict=True):
            box = box_for(self.export.scene(posting), self.export.face_boxes(posting), frozenset())
            assert box is not None
            self.store.add([success(posting.trial, Crop(box, evidence=evidence(shot.file, INFERRED)))])
        return [each for each in unmatched if each.shows_face is not False]

    def _neither_in_words(self) -> bool:
        stored = (self.before["kept"] == Outcome.NEITHER) & self.before["evidence"].isna()
        return bool(stored.any()) or any(
            each.kept == frozenset() and not each.is_screenshot
            for readings in self.readings.values()
            for each in readings
        )

    def remarks(self, after: pd.DataFrame) -> list[str]:
        remarks = []
        for posting, readings in sorted(self.readings.items(), key=lambda item: item[0].name):
            scene = self.export.scene(posting)
            was, now = (word(scene, self._kept(trials, posting)) for trials in (self.before, after))
            shots = [each.source for each in readings if each.is_screenshot]
            if len({each.kept for each in readings}) > 1:
                said = "; ".join(f"{each.source} says {word(scene, each.kept)}" for each in readings)
                remarks.append(f"{posting.file} counts as failed until these agree: {said}.")
            elif was != now and self.before.at[posting.trial, "kept"] != Outcome.PENDING:
                remarks.append(f"{posting.file} changed from {was} to {now}.")
            elif len(shots) > 1:
                remarks.append(f"{posting.file} is counted once, though it is in {' and '.join(shots)}.")
        return remarks

    def _kept(self, trials: pd.DataFrame, posting: Posting) -> Places | None:
        box = trials[BOX_COLUMNS].loc[posting.trial]
        return None if box.isna().any() else self.export.kept(posting, Box(*map(int, box.to_numpy())))


def _method(export: Export, trials: pd.DataFrame) -> str:
    """For the report: how the results were got, and which boxes were not measured."""
    scored = trials[trials["kept"] <= Outcome.NEITHER]
    inferred, stated = int(_inferred(scored).sum()), int(scored["evidence"].isna().sum())
    text = f"The canvases were posted by hand. Of {count(len(scored), 'result')}, controls included, "
    parts = [f"{len(scored) - inferred - stated:,} came from locating a screenshot"]
    parts += [f"{stated:,} from words in a sheet"] * bool(stated)
    parts += [f"{inferred:,} by elimination from as many screenshots that show no face"] * bool(inferred)
    text += f"{', '.join(parts)}. Times are those of scoring, not of posting."
    if stated or inferred:
        text += " Without a located screenshot, a box stands only for the outcome, and is not the real crop."
        text += " A face then counts as cut only where the sheet says so."
    text += " Where one face was shown twice, the second copy was mirrored."
    if export.key.mark:
        text += (
            " Each canvas carried a random pattern of ±1 level in 255, the same on both portraits of a pair."
        )
    return text
