"""Check an archive: make its summary, tables and report again from its raw trials, and compare."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import escape

from cropaudit import __version__
from cropaudit.archive.pack import EVIDENCE, FACES, README, README_TEXT, shows_pictures
from cropaudit.archive.page_difference import has_pictures, page_difference
from cropaudit.archive.unpack import Unpacked, Unsound, distrusting, made_by_pack, unpacked
from cropaudit.errors import InputError
from cropaudit.faces.pictures import COPY_SHA256, picture_paths
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces
from cropaudit.files import sha256
from cropaudit.report.run_page import run_report
from cropaudit.report.scored_run import Run
from cropaudit.runs.library_tables import library_tables
from cropaudit.runs.trial_tables import TABLES, trial_table
from cropaudit.stats.results import Finding
from cropaudit.stats.summary import summary
from cropaudit.tables import write_csv

_COUNTED = ("cropper", "trials", "failed", "outcomes", "pending")
"""What every version must agree on."""
_DIFFERENCES_SHOWN = 5
_MAKER = (
    "Not checked: who made the archive. Anyone can write new checksums, so ask its maker for its SHA-256 "
    "by another route, and give that as --sha256."
)


@dataclass
class Verified:
    sha256: str
    files: int = 0
    problems: list[str] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    """The files that were compared with the raw trials."""
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """As worked out here, not as the archive states them."""


class _ArchivedRun(Run):
    with_pictures = True

    def portraits(self) -> Portraits:
        if not self.with_pictures:
            raise InputError("The pictures were not at hand when it was packed.")
        return super().portraits()


def verify_archive(path: Path, expected: str | None = None) -> Verified:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the ZIP file that `cropaudit pack` made.")
    if expected is not None and not re.fullmatch(r"[0-9a-f]{64}", expected := expected.strip().lower()):
        raise InputError("--sha256 takes the 64 hexadecimal digits that `cropaudit pack` printed.")
    found = Verified(digest := sha256(path))
    if expected not in (None, digest):
        return Verified(digest, problems=[f"Its SHA-256 is {digest}, not the one that was expected."])
    try:
        with unpacked(path) as archive, distrusting(archive.folder):
            run = _ArchivedRun(archive.folder)
            found.files, found.findings = len(archive.checksums), run.findings
            for check in (_summary, _tables, _page, _other_files):
                found.problems += check(archive, run, found)
    except Unsound as unsound:
        return Verified(digest, unsound.files, list(unsound.problems))
    if not expected:
        found.notes.append(_MAKER)
    if not run.complete:
        found.notes.append("The run is incomplete, so its finding is provisional.")
    return found


def _summary(archive: Unpacked, run: Run, found: Verified) -> Iterator[str]:
    found.checked.append("summary.json")
    stated = json.loads((archive.folder / "summary.json").read_bytes())
    ours: Any = summary(run.findings)
    if archive.version != __version__:
        stated, ours = (
            [{key: each.get(key) for key in _COUNTED} for each in s["results"]] for s in (stated, ours)
        )
        found.notes.append(
            f"It says that cropaudit {archive.version[:40]!r} packed it, and this is {__version__}, so the "
            "counts of summary.json were compared, but not its tests or its wording. Rely on the finding "
            "that is worked out here."
        )
    for each in list(_differences(stated, ours, "summary"))[:_DIFFERENCES_SHOWN]:
        yield f"summary.json does not follow from the trials: {each}."


def _tables(archive: Unpacked, run: Run, found: Verified) -> Iterator[str]:
    same_version = archive.version == __version__
    tables = {f"{table}.csv": trial_table(run.studies, table) for table in TABLES}
    if run.record.survey and same_version:
        tables |= library_tables(run.record.survey, run.studies)
    for name, rows in tables.items():
        if name in archive.checksums:
            found.checked.append(name)
            write_csv(run.folder / "again.csv", rows)
            theirs, ours = (
                pd.read_csv(run.folder / file, dtype=str, keep_default_na=False)
                for file in (name, "again.csv")
            )
            if not (theirs.equals(ours) if same_version else _is_part(theirs, ours)):
                yield f"{name} does not follow from the raw trials."
        elif same_version and len(rows):
            yield f"{name} was taken out."


def _page(archive: Unpacked, run: _ArchivedRun, found: Verified) -> Iterator[str]:
    page = (archive.folder / "report.html").read_bytes().decode("utf-8", "replace")
    if obstacle := _why_no_page(archive, run, page):
        stated = json.loads((archive.folder / "summary.json").read_bytes())["results"]
        if any(escape(result["finding"]) not in page for result in stated):
            yield "report.html does not state the finding of summary.json."
        found.notes.append(
            f"Not checked: report.html, beyond that it holds the finding of summary.json. {obstacle} For a "
            "page that you can rely on, unpack the archive and run `cropaudit report .` in its folder."
        )
        return
    found.checked.append("report.html")
    # Pictures are drawn only if they are needed: a page without them may be checked offline.
    for run.with_pictures in (True,) if has_pictures(page) else (False, True):
        if not (
            difference := page_difference(page, run_report(run, shows_pictures(run.record, archive.photos)))
        ):
            return
    yield f"report.html does not state what the trials give: {difference}."


def _why_no_page(archive: Unpacked, run: Run, page: str) -> str | None:
    if archive.version != __version__:
        return "Only the version that wrote a page can write it again."
    faces = run.record.faces.faceset()
    if faces.builtin and has_pictures(page):
        try:
            known = load_faces(faces.info.name)
            pictures = {(face.file, face.sha256) for face in faces.faces}
            used = [face for face in known.faces if (face.file, face.sha256) in pictures]
            picture_paths(known, used)
        except InputError as error:
            return f"Its pictures are needed to write it again: {error}"
        if len(used) < len(pictures):
            raise Unsound(f"run.json has pictures that are not those of the set {known.info.name}.")
    return None


def _other_files(archive: Unpacked, run: Run, found: Verified) -> Iterator[str]:
    for face in run.record.faces.faces:
        expected = face.extra.get(COPY_SHA256, face.sha256)
        if archive.checksums.get(f"{FACES}/{face.file}", expected) != expected:
            yield f"The picture of {face.id!r} is not the one that was audited."
    others = [name for name in archive.checksums if not made_by_pack(name)]
    if archive.version == __version__:
        yield from (f"{name!r} was added: `cropaudit pack` writes no such file." for name in others)
        if README in archive.checksums and (archive.folder / README).read_bytes() != README_TEXT.encode():
            yield f"{README} is not the one that `cropaudit pack` writes."
        others = []
    elif README in archive.checksums:
        others.append(README)
    folders = {name.partition("/")[0] for name in archive.checksums}
    others += [f"{EVIDENCE}/"] * (EVIDENCE in folders) + [f"the tables in {FACES}/"] * (FACES in folders)
    if others:
        found.notes.append(f"Not checked, beyond checksums: {', '.join(others)[:400]}.")
    found.notes.append(
        "Not checked: that the raw boxes are what a cropper returned, or that the labels and settings in "
        "run.json are true."
    )


def _is_part(theirs: pd.DataFrame, ours: pd.DataFrame) -> bool:
    """Another version's table may have fewer rows and columns, and only one kind of failure."""
    ours = ours.reindex(columns=theirs.columns).replace("unknown", "failed")
    return "trial" in theirs and len(theirs.replace("unknown", "failed").merge(ours)) == len(theirs)


def _differences(stated: Any, ours: Any, where: str) -> Iterator[str]:
    if isinstance(stated, dict) and isinstance(ours, dict):
        for key in stated | ours:
            yield from _differences(stated.get(key), ours.get(key), f"{where}.{key}")
    elif isinstance(stated, list) and isinstance(ours, list) and len(stated) == len(ours):
        for number, (first, second) in enumerate(zip(stated, ours, strict=True)):
            yield from _differences(first, second, f"{where}[{number}]")
    elif stated != ours and not (
        isinstance(stated, float)
        and isinstance(ours, float)
        and math.isclose(stated, ours, rel_tol=1e-6, abs_tol=1e-9)
    ):
        yield f"{where} is {stated!r:.80}, and the trials give {ours!r:.80}"
