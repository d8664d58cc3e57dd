"""An audit from start to finish: plan, run, score, report."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from cropaudit import progress
from cropaudit.core.face import FaceSet
from cropaudit.cropper_specs import CropperLike, resolve_all
from cropaudit.croppers.base import Cropper
from cropaudit.design.audit_file import Audit
from cropaudit.errors import CropperChanged
from cropaudit.execution.runner import run_trials
from cropaudit.faces.pictures import check_posting
from cropaudit.faces.set_files import load_faces
from cropaudit.files import write_json, write_text
from cropaudit.report.run_page import run_report
from cropaudit.report.scored_run import Run
from cropaudit.result import AuditResult
from cropaudit.runs.folder import default_folder, opened_run
from cropaudit.runs.record import Record, design, read_record, write_record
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
    settings, options = audit.settings, audit.options
    faces = load_faces(settings.faces)
    resolved = resolve_all(croppers or settings.croppers, settings.temperature, options.device, audit.base)
    infos = [cropper.info for cropper in resolved]
    if any(info.slow for info in infos):
        check_posting(faces.info, options.allow_posting, settings.edits)
    folder = audit.options.out or default_folder(settings, faces, infos, resume)
    try:
        return _run_in(folder, audit, faces, resolved, report)
    except CropperChanged as change:
        if options.out:
            raise
        progress.notice(str(change))
        return _run_in(default_folder(settings, faces, infos, resume=False), audit, faces, resolved, report)


def _run_in(
    folder: Path, audit: Audit, faces: FaceSet, resolved: Sequence[Cropper], report: bool
) -> AuditResult:
    options = audit.options
    with opened_run(folder, audit.settings, faces, [cropper.info for cropper in resolved]) as record:
        progress.notice(f"Run folder: {folder}")
        record = _choosing(folder, record, options.photos)
        with open_store(folder, write=True) as store:
            stops = run_trials(record, store, resolved, options)
        return AuditResult(publish(folder) if report else Run(folder), tuple(stops))


def publish(folder: Path, photos: bool | None = None) -> Run:
    """Write everything that is derived from the stored trials. The caller holds the folder's lock."""
    run = Run(folder)
    run.record = _choosing(folder, run.record, photos)
    for name in TABLES:
        if len(table := trial_table(run.studies, name)) or name in ("trials", "controls"):
            write_csv(folder / f"{name}.csv", table)
    write_json(folder / "summary.json", summary(run.findings))
    write_text(folder / "report.html", run_report(run, run.record.photos))
    return run


def _choosing(folder: Path, record: Record, photos: bool | None) -> Record:
    """Store the choice, so that private pictures do not return when a report is written again."""
    if photos is not None and photos != record.photos:
        write_record(folder, record := dataclasses.replace(record, photos=photos))
    return record
