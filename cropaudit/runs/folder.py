"""Make a run's folder, or resume the one that is there. One process at a time, one design a folder."""

import dataclasses
import errno
import hashlib
import json
import re
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import filelock
import pandas as pd

from cropaudit import progress
from cropaudit.core.face import Face, FaceSet
from cropaudit.core.survey import LibrarySet
from cropaudit.croppers.base import CropperInfo
from cropaudit.design.balance import Indices
from cropaudit.design.rerun_command import command_for
from cropaudit.design.settings import Settings
from cropaudit.design.trial_plan import plan_for
from cropaudit.errors import InputError, StopRun
from cropaudit.faces.label_sources import labels_now
from cropaudit.faces.measures import measured
from cropaudit.faces.pictures import picture_paths, with_checksums
from cropaudit.faces.portraits import Portraits
from cropaudit.runs import record as records
from cropaudit.runs.library_tables import MEND, SKIPPED
from cropaudit.runs.record import Record, RecordedSet
from cropaudit.runs.sources import with_face_first
from cropaudit.runs.stored_run import StoredRun
from cropaudit.runs.trial_tables import TABLES
from cropaudit.runs.trials_db import create_store, open_store
from cropaudit.scrubbing import scrubbed

_DERIVED = (*(f"{table}.csv" for table in TABLES), "summary.json", "report.html", "evidence", MEND, SKIPPED)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a run's folder for writing. The system lets go of the lock if this process dies."""
    with stopping_on_full_disk(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"Another cropaudit process is working in {folder}. Wait for it, or use another --out."
            ) from None
        with lock:
            for left_over in folder.glob(".*.part"):
                left_over.unlink()
            yield


@contextmanager
def stopping_on_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        if isinstance(error, OSError) and error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise StopRun(
            f"Cannot write to {folder} ({error}). The disk may be full. Stored trials are safe: "
            "free some space, and the same command resumes."
        ) from error


@contextmanager
def opened_run(
    folder: Path, settings: Settings, faces: FaceSet, croppers: Sequence[CropperInfo]
) -> Iterator[Record]:
    """Lock `folder` and yield its record, after planning the run if it is new."""
    new = None if (folder / "run.json").exists() else _planned(settings, faces, croppers)
    with locked(folder):
        if new is None or (folder / "run.json").exists():
            yield _resumed(folder, settings, faces, croppers)
            return
        if lost := _in_the_way(folder):
            raise InputError(
                f"{folder} has no run.json, and its {lost} would be lost. Use another --out, or, if it "
                "was a run, restore its run.json from a copy."
            )
        record, members, plans = new
        create_store(folder, members, plans)
        records.write_record(folder, record)  # Last: a folder with run.json is whole.
        del new, members, plans
        yield record


def _in_the_way(folder: Path) -> str | None:
    """What a new run would overwrite. A plan with no result, as a kill at the start leaves, is no loss."""
    if (folder / "trials.db").exists():
        try:
            with open_store(folder) as store:
                if store.attempted():
                    return "trials.db"
        except InputError:
            return "trials.db"
    return next((name for name in ("trials.db-wal", *_DERIVED) if (folder / name).exists()), None)


def _planned(
    settings: Settings, faces: FaceSet, croppers: Sequence[CropperInfo]
) -> tuple[Record, Indices, list[pd.DataFrame]]:
    plan = plan_for(faces, settings)
    plans = {slow: plan.trials(slow) for slow in {c.slow for c in croppers}}
    record = Record(
        secrets.token_hex(6),
        datetime.now(UTC).isoformat(timespec="seconds"),
        settings.model_copy(
            update={"croppers": tuple(map(scrubbed, settings.croppers)), **_places(settings)}
        ),
        command_for(settings) if settings.croppers else "",
        tuple(croppers),
        plan.contrasts,
        plan.scenes,
        records.library_versions(),
        RecordedSet(
            dataclasses.replace(faces.info, labels=labels_now(faces)),
            None if faces.builtin else str(faces.folder),
            len(faces.faces),
            plan.faces if plan.survey else _described(faces, plan.faces),
        ),
        editing=plan.editing,
        survey=with_face_first(plan, faces) if isinstance(faces, LibrarySet) else None,
    )
    return record, plan.members, [plans[cropper.slow] for cropper in croppers]


def _places(settings: Settings) -> dict[str, str]:
    """A library's paths in full, so that `--out` alone resumes the run from any folder."""
    given = {"library": settings.library, "labels": settings.labels}
    return {key: str(Path(path).expanduser().resolve()) for key, path in given.items() if path is not None}


def _described(faceset: FaceSet, used: Sequence[Face]) -> tuple[Face, ...]:
    """Fill in what a hand-made table may lack: checksums, and the measures of possible confounds."""
    faces = with_checksums(faceset, used)
    if unmeasured := [n for n, face in enumerate(faces) if face.contrast is None and not faceset.info.twins]:
        portraits = Portraits(picture_paths(faceset, used), [face.box for face in faces])
        with progress.bar("Measuring portraits", len(unmeasured)) as advance:
            for number in unmeasured:
                faces[number] = measured(faces[number], portraits.get(number))
                advance(1)
    return tuple(faces)


def _resumed(folder: Path, settings: Settings, faces: FaceSet, croppers: Sequence[CropperInfo]) -> Record:
    record = records.read_record(folder)
    changes = records.changes_since(record, settings, faces, croppers)
    with open_store(folder, write=True) as store:
        # A cropper that never worked may be mended: none of its old answers would be mixed in.
        mended = {
            key: number
            for number, info in enumerate(record.croppers)
            if (key := f"the version of {info.name}") in changes and not store.successes(number)
        }
        if refused := [phrase for key, phrase in changes.items() if key not in mended]:
            raise InputError(
                f"{folder} holds a run with other settings: {'; '.join(refused)}. "
                "Use another --out, or repeat that run's own settings to resume it."
            )
        for number in mended.values():
            store.forget(number)
    files = {face.id: face.file for face in faces.faces}
    moved = dataclasses.replace(
        record.faces,
        folder=None if faces.builtin else str(faces.folder),
        faces=tuple(dataclasses.replace(face, file=files[face.id]) for face in record.faces.faces),
    )
    current = dataclasses.replace(
        record,
        faces=moved,
        settings=record.settings.model_copy(update={"backdrops": settings.backdrops, **_places(settings)}),
        croppers=tuple(croppers) if mended else record.croppers,
    )
    if current != record:
        records.write_record(folder, current)
    return current


def default_folder(settings: Settings, faces: FaceSet, croppers: Sequence[CropperInfo], resume: bool) -> Path:
    """Named after the design. A finished run is never reused: the cropper may have changed unseen."""
    design = (
        records.design(settings) | {"faces": [face.key for face in faces.faces]} | records.versions(croppers)
    )
    digest = hashlib.sha256(json.dumps(design | {"protocol": None}).encode())
    words = re.sub(r"[^a-z0-9]+", "-", " ".join([faces.info.name, *(c.name for c in croppers)]).lower())
    stem = f"{words[:48].strip('-')}-{digest.hexdigest()[:6]}"
    folders = (Path("runs") / (stem if number == 1 else f"{stem}-{number}") for number in count(1))
    return next(
        folder
        for folder in folders
        if (resume and has_work(folder) if (folder / "run.json").exists() else not _in_the_way(folder))
    )


def has_work(folder: Path) -> bool:
    """Whether a run is incomplete or lacks its report. Failed trials alone do not keep it open."""
    if not (folder / "report.html").exists():
        return True
    return any(study.pending or study.unanswered == 1 for study in StoredRun(folder).studies)
