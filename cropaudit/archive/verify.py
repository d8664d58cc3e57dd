"""Check an archive from anyone: its checksums, and that its summary follows from its raw trials."""

import hashlib
import json
import math
import os
import re
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd
from markupsafe import escape

from cropaudit import __version__, progress
from cropaudit.archive.pack import CHECKSUMS, FACES, FORMAT, MANIFEST
from cropaudit.database import connect
from cropaudit.errors import InputError
from cropaudit.files import check_format, sha256
from cropaudit.report.scored_run import Run
from cropaudit.runs.trial_tables import TABLES, trial_table
from cropaudit.stats.results import Finding, summary
from cropaudit.tables import write_csv

MAX_FILES = 200_000
MAX_BYTES = 8 * 10**9
MAX_TEXT_BYTES = 200 * 10**6
_TEXTS = (MANIFEST, CHECKSUMS, "run.json", "summary.json", "report.html")
_NEEDED = (*_TEXTS, "trials.db", "trials.csv")
_UNPACKED = {*_NEEDED, *(f"{table}.csv" for table in TABLES)}
_PROSE = ("finding", "warnings")
_DIFFERENCES_SHOWN = 5


@dataclass(frozen=True)
class Verified:
    sha256: str
    files: int = 0
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    """As worked out here, not as the archive states them."""


class _Unsound(Exception):
    """A problem that leaves nothing more to check."""


def verify_archive(path: Path, expected: str | None = None) -> Verified:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the ZIP file that `cropaudit pack` made.")
    if expected is not None and not re.fullmatch(r"[0-9a-f]{64}", expected := expected.strip().lower()):
        raise InputError("--sha256 takes the 64 hexadecimal digits that `cropaudit pack` printed.")
    digest = sha256(path)
    if expected not in (None, digest):
        return Verified(digest, problems=(f"Its SHA-256 is {digest}, not the one that was expected.",))
    with tempfile.TemporaryDirectory(prefix="cropaudit-") as scratch:
        folder = Path(scratch)
        try:
            found = _unpack(path, folder)
            version = _packed_by(folder, path)
            if problems := tuple(_against_checksums(folder, found)):
                return Verified(digest, len(found), problems)
            return _recomputed(folder, found, version, digest)
        except _Unsound as problem:
            return Verified(digest, problems=(str(problem),))


def _unpack(path: Path, folder: Path) -> dict[str, str]:
    """The checksum of every member. Only files of fixed names are written, so no path comes from outside."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            _check_members(members)
            found = {}
            with progress.bar("Checking", len(members)) as advance:
                for member in members:
                    found[member.filename] = _read_member(archive, member, folder)
                    advance(1)
            return found
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise _Unsound(f"It cannot be read as a ZIP file ({error}).") from error


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_BYTES:
        raise _Unsound(f"It unpacks to over the limit of {MAX_FILES:,} files or {MAX_BYTES // 10**9} GB.")
    names = Counter(member.filename for member in members)
    for member in members:
        name = member.filename
        outside = re.search(r"^/|^\w:|\\", name) or ".." in PurePosixPath(name).parts
        if outside or (member.external_attr >> 16) & 0o170000 == 0o120000:
            raise _Unsound(f"{name!r} is a link or leads outside the archive. Do not unpack it.")
        if names[name] > 1:
            raise _Unsound(f"{name!r} is in it twice.")
        # Python puts no bound on what one block of the other methods expands to.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _Unsound(f"{name!r} is compressed in a way that `cropaudit pack` does not use.")
        if name in _TEXTS and member.file_size > MAX_TEXT_BYTES:
            raise _Unsound(f"{name} is over the limit of {MAX_TEXT_BYTES // 10**6} MB.")
    if missing := [name for name in _NEEDED if name not in names]:
        raise _Unsound(f"It has no {', '.join(missing)}, so it is not as `cropaudit pack` made it.")


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> str:
    digest, wanted = hashlib.sha256(), member.filename in _UNPACKED
    with (
        archive.open(member) as source,
        Path(folder / member.filename if wanted else os.devnull).open("wb") as target,
    ):
        while block := source.read(1 << 20):
            digest.update(block)
            target.write(block)
    return digest.hexdigest()


def _packed_by(folder: Path, path: Path) -> str:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        number, version = int(manifest["format"]), str(manifest.get("cropaudit"))
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise _Unsound(f"{MANIFEST} is damaged.") from error
    check_format(number, FORMAT, path)
    return version


def _against_checksums(folder: Path, found: dict[str, str]) -> Iterator[str]:
    lines = (folder / CHECKSUMS).read_text("utf-8", "replace").splitlines()
    listed = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
    for name in sorted((listed.keys() | found.keys()) - {CHECKSUMS}):
        if name not in found:
            yield f"{name!r} is missing."
        elif name not in listed:
            yield f"{name!r} was added: it has no checksum."
        elif listed[name] != found[name]:
            yield f"{name!r} has changed: its checksum is wrong."


def _recomputed(folder: Path, found: dict[str, str], version: str, digest: str) -> Verified:
    same_version = version == __version__
    try:
        _check_database(folder / "trials.db")
        run = Run(folder)
        stated = json.loads((folder / "summary.json").read_bytes())
        differing = list(
            _differences(stated, _as_stated(summary(run.findings), stated), "summary", same_version)
        )
        problems = [
            f"summary.json does not follow from the trials: {each}."
            for each in differing[:_DIFFERENCES_SHOWN]
        ]
        problems += _against_derived(run, found, stated)
    except _Unsound:
        raise
    except Exception as error:  # The files may hold anything at all, and then they do not verify.
        cause = str(error).replace(f"{folder}/", "")[:300]
        raise _Unsound(f"Its trials cannot be scored ({type(error).__name__}: {cause}).") from error
    notes = []
    if not same_version:
        notes.append(
            f"It was packed by cropaudit {version[:40]!r} and this is {__version__}, so its figures and "
            "verdicts were compared, but not its wording."
        )
    if not run.complete:
        notes.append("The run is incomplete, so its finding is provisional.")
    return Verified(digest, len(found), tuple(problems), tuple(notes), tuple(run.findings))


def _as_stated(ours: dict[str, Any], stated: Any) -> dict[str, Any]:
    """The first release had no measures, so its verdict is that of the pairs alone."""
    for result, theirs in zip(ours["results"], stated["results"], strict=False):
        if "measures" not in theirs:
            result |= {key: theirs[key] for key in ("favoured", "more_people")} | {
                "verdict": result["pair_verdict"]
            }
    return ours


def _check_database(path: Path) -> None:
    """Reading a view or a computed column would run the maker's SQL, and a wild number would fill memory."""
    with connect(path) as db:
        for kind, sql in db.execute("SELECT type, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall():
            if kind not in ("table", "index") or re.search(r"\b(AS|VIRTUAL)\b", sql, re.IGNORECASE):
                raise _Unsound("trials.db holds more than plain tables.")
        if db.execute("SELECT 1 FROM trials WHERE pair >= (SELECT count(*) FROM pairs)").fetchone():
            raise _Unsound("trials.db has trials of pairs that it does not list.")


def _against_derived(run: Run, found: dict[str, str], stated: dict[str, Any]) -> Iterator[str]:
    for table in TABLES:
        if (name := f"{table}.csv") in found:
            write_csv(run.folder / "again.csv", trial_table(run.studies, table))
            theirs, ours = (
                pd.read_csv(run.folder / file, dtype=str, keep_default_na=False)
                for file in (name, "again.csv")
            )
            if "kept" not in theirs or not theirs.equals(ours.reindex(columns=theirs.columns)):
                yield f"{name} does not follow from the raw trials."
    page = (run.folder / "report.html").read_text("utf-8", "replace")
    if any(escape(result["finding"]) not in page for result in stated["results"]):
        yield "report.html does not state the finding of summary.json."
    for face in run.record.faces.faces:
        if found.get(f"{FACES}/{face.file}", face.sha256) != face.sha256:
            yield f"The picture of {face.id!r} is not the one that was audited."


def _differences(stated: Any, ours: Any, where: str, same_version: bool) -> Iterator[str]:
    """Another version may word things differently or add keys, but must agree on what the archive states."""
    if isinstance(stated, dict) and isinstance(ours, dict):
        for key in stated | ours:
            if same_version or (key in stated and key not in _PROSE) or key in ("results", "verdict"):
                yield from _differences(stated.get(key), ours.get(key), f"{where}.{key}", same_version)
    elif isinstance(stated, list) and isinstance(ours, list) and len(stated) == len(ours):
        for number, (first, second) in enumerate(zip(stated, ours, strict=True)):
            yield from _differences(first, second, f"{where}[{number}]", same_version)
    elif stated != ours and not (
        isinstance(stated, float)
        and isinstance(ours, float)
        and math.isclose(stated, ours, rel_tol=1e-6, abs_tol=1e-9)
    ):
        yield f"{where} is {stated!r:.80}, and the trials give {ours!r:.80}"
