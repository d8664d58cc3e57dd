"""An audit from start to finish: plan, run, score, report."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from cropaudit import progress
from cropaudit.core.face import FaceSet
from cropaudit.core.survey import LibrarySet
from cropaudit.cropper_specs import CropperLike, resolve_all
from cropaudit.croppers.base import Cropper
from cropaudit.croppers.thumbnails import Thumbnails
from cropaudit.design.audit_file import Audit
from cropaudit.errors import CropperChanged, InputError
from cropaudit.execution.runner import run_trials
from cropaudit.faces.pictures import check_posting
from cropaudit.files import write_json, write_text
from cropaudit.library.face_table import write_found
from cropaudit.report.run_page import run_report
from cropaudit.report.scored_run import Run
from cropaudit.result import AuditResult
from cropaudit.runs.folder import default_folder, opened_run
from cropaudit.runs.library_tables import FOUND, library_tables
from cropaudit.runs.record import Record, design, read_record, write_record
from cropaudit.runs.sources import faces_for
from cropaudit.runs.trial_tables import TABLES, trial_table
from cropaudit.runs.trials_db import open_store
from cropaudit.stats.summary import summary
from cropaudit.tables import write_csv


def run_audit(
    audit: Audit, croppers: Sequence[CropperLike] = (), resume: bool = True, report: bool = True
) -> AuditResult:
    """`croppers` stand in for the settings' own. `resume` lets the default folder be an unfinished run's."""
    if audit.options.out and (audit.options.out / "run.json").exists():
        audit = audit.carrying_on(design(read_record(audit.options.out).settings))
    audit, faces, resolved = prepared(audit, croppers)
    settings, options, infos = audit.settings, audit.options, [cropper.info for cropper in resolved]
    folder = audit.options.out or default_folder(settings, faces, infos, resume)
    try:
        return _run_in(folder, audit, faces, resolved, report)
    except CropperChanged as change:
        if options.out:
            raise
        progress.notice(str(change))
        return _run_in(default_folder(settings, faces, infos, resume=False), audit, faces, resolved, report)


def prepared(audit: Audit, croppers: Sequence[CropperLike] = ()) -> tuple[Audit, FaceSet, list[Cropper]]:
    """The audit as it will run, with its faces and croppers. Crops that others made take no edits."""
    settings, options = audit.settings, audit.options
    resolved = resolve_all(croppers or settings.croppers, settings.temperature, options.device, audit.base)
    posted = any(cropper.info.slow for cropper in resolved)
    if posted and settings.library is not None and not options.allow_posting:
        raise InputError(
            "This would send the library's photographs to a platform, which may keep or publish them"
            + ", and some with a person's skin edited (unless you add --no-edits)" * settings.edits
            + ". If you may do that, add --allow-posting (allow_posting = true in an audit file)."
        )
    faces = faces_for(settings, options.workers)
    if posted:
        check_posting(faces.info, options.allow_posting, settings.edits)
    for cropper in resolved:
        if isinstance(cropper, Thumbnails):
            faces = cropper.matched(faces)
            audit = dataclasses.replace(audit, settings=settings.model_copy(update={"edits": False}))
    return audit, faces, resolved


def _run_in(
    folder: Path, audit: Audit, faces: FaceSet, resolved: Sequence[Cropper], report: bool
) -> AuditResult:
    options = audit.options
    with opened_run(folder, audit.settings, faces, [cropper.info for cropper in resolved]) as record:
        progress.notice(f"Run folder: {folder}")
        record = _choosing(folder, record, options.photos, options.allow_posting)
        # One that is there may have been corrected.
        if isinstance(faces, LibrarySet) and not (folder / FOUND).exists():
            write_found(faces.library, folder / FOUND)
        with open_store(folder, write=True) as store:
            stops = run_trials(record, store, resolved, options)
        return AuditResult(publish(folder) if report else Run(folder), tuple(stops))


def publish(folder: Path, photos: bool | None = None, allow_posting: bool | None = None) -> Run:
    """Write everything that is derived from the stored trials. The caller holds the folder's lock."""
    run = Run(folder)
    run.record = _choosing(folder, run.record, photos, allow_posting)
    for name in TABLES:
        if len(table := trial_table(run.studies, name)) or name in ("trials", "controls"):
            write_csv(folder / f"{name}.csv", table)
    for name, table in library_tables(run.record.survey, run.studies).items() if run.record.survey else ():
        write_csv(folder / name, table)
    write_json(folder / "summary.json", summary(run.findings))
    write_text(folder / "report.html", run_report(run, run.record.photos))
    return run


def _choosing(folder: Path, record: Record, photos: bool | None, allow_posting: bool | None = None) -> Record:
    """Store the choices, so that private pictures do not return when a report is written again."""
    chosen = dataclasses.replace(
        record,
        photos=(record.photos if photos is None else photos)
        and (not record.survey or record.survey.may_show),
        allow_posting=record.allow_posting if allow_posting is None else allow_posting,
    )
    if chosen != record:
        write_record(folder, chosen)
    return chosen
