"""Open an archive from anyone, as a run in a temporary folder. Its checksums must hold."""

import dataclasses
import hashlib
import json
import os
import re
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from cropaudit import progress
from cropaudit.archive.pack import (
    BACKDROPS,
    CHECKSUMS,
    EVIDENCE,
    FACES,
    FORMAT,
    MANIFEST,
    MAX_BYTES,
    README,
    with_backdrops_at,
)
from cropaudit.database import connect
from cropaudit.design.pairing import MAX_TRIALS
from cropaudit.design.settings import MAX_CANVAS_PIXELS
from cropaudit.errors import InputError
from cropaudit.files import check_format
from cropaudit.runs.library_tables import MEND, SKIPPED
from cropaudit.runs.record import read_record, write_record
from cropaudit.runs.trial_tables import TABLES
from cropaudit.runs.trials_db import open_store

MAX_FILES = 200_000
MAX_TEXT_BYTES = 200 * 10**6
_TEXTS = (MANIFEST, CHECKSUMS, "run.json", "summary.json", "report.html")
_NEEDED = (*_TEXTS, "trials.db", "trials.csv")
_KNOWN = {*_NEEDED, README, MEND, SKIPPED, *(f"{table}.csv" for table in TABLES)}


@dataclasses.dataclass(frozen=True)
class Unpacked:
    folder: Path
    checksums: dict[str, str]
    """Of every member, by name."""
    version: str
    """Of the cropaudit that packed it, as it claims."""
    photos: bool


class Unsound(InputError):
    """The archive is damaged, or is not as it was packed."""

    def __init__(self, *problems: str, files: int = 0) -> None:
        super().__init__(" ".join(problems[:3]))
        self.problems, self.files = problems, files


@contextmanager
def unpacked(path: Path) -> Iterator[Unpacked]:
    with tempfile.TemporaryDirectory(prefix="cropaudit-") as scratch:
        found = _unpack(path, folder := Path(scratch))
        version, photos = _manifest(folder, path)
        if problems := tuple(_against_checksums(folder, found)):
            raise Unsound(*problems, files=len(found))
        with distrusting(folder):
            _check_database(folder / "trials.db")
            _confine(folder)
        yield Unpacked(folder, found, version, photos)


@contextmanager
def distrusting(folder: Path) -> Iterator[None]:
    """The files may hold anything at all, so any error in reading them is the archive's."""
    try:
        yield
    except Unsound:
        raise
    except Exception as error:
        cause = str(error).replace(f"{folder}{os.sep}", "")[:300]
        raise Unsound(f"Its trials cannot be scored ({type(error).__name__}: {cause}).") from error


def made_by_pack(name: str) -> bool:
    return name in _KNOWN or name.startswith((f"{FACES}/", f"{EVIDENCE}/", f"{BACKDROPS}/"))


def _confine(folder: Path) -> None:
    """Drawing its trials must neither reach other files of this machine nor fill its memory."""
    record = read_record(folder)
    files = [name for face in record.faces.faces for name in (face.file, face.extra.get("whole_file", ""))]
    if any(map(_leads_outside, files)):
        raise Unsound("run.json names a picture outside its face set.")
    if any(scene.size.width * scene.size.height > 4 * MAX_CANVAS_PIXELS for scene in record.layouts):
        raise Unsound("run.json has a scene that is too large to draw.")
    if record.faces.folder is not None:
        faces = dataclasses.replace(record.faces, folder=str(folder / FACES))
        record = dataclasses.replace(record, faces=faces)
    if record.own_pictures:
        write_record(folder, with_backdrops_at(record, str(folder / BACKDROPS)))


def _leads_outside(name: str) -> bool:
    return bool(re.search(r"^/|^\w:|\\", name)) or ".." in PurePosixPath(name).parts


def _unpack(path: Path, folder: Path) -> dict[str, str]:
    """The checksum of every member."""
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
    except Unsound:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise Unsound(f"It cannot be read as a ZIP file ({error}).") from error


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_BYTES:
        raise Unsound(f"It unpacks to over the limit of {MAX_FILES:,} files or {MAX_BYTES // 10**9} GB.")
    names = Counter(member.filename for member in members)
    for member in members:
        name = member.filename
        if _leads_outside(name) or (member.external_attr >> 16) & 0o170000 == 0o120000:
            raise Unsound(f"{name!r} is a link or leads outside the archive. Do not unpack it.")
        if names[name] > 1:
            raise Unsound(f"{name!r} is in it twice.")
        # Python puts no bound on what one block of the other methods expands to.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Unsound(f"{name!r} is compressed in a way that `cropaudit pack` does not use.")
        if name in (*_TEXTS, README) and member.file_size > MAX_TEXT_BYTES:
            raise Unsound(f"{name} is over the limit of {MAX_TEXT_BYTES // 10**6} MB.")
    if missing := [name for name in _NEEDED if name not in names]:
        raise Unsound(f"It has no {', '.join(missing)}, so it is not as `cropaudit pack` made it.")


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> str:
    digest, path = hashlib.sha256(), Path(os.devnull)
    if made_by_pack(member.filename):
        (path := folder / member.filename).parent.mkdir(parents=True, exist_ok=True)
    with archive.open(member) as source, path.open("wb") as target:
        while block := source.read(1 << 20):
            digest.update(block)
            target.write(block)
    return digest.hexdigest()


def _manifest(folder: Path, path: Path) -> tuple[str, bool]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        number, version = int(manifest["format"]), str(manifest.get("cropaudit"))
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise Unsound(f"{MANIFEST} is damaged.") from error
    check_format(number, FORMAT, path)
    return version, bool(manifest.get("photos"))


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


def _check_database(path: Path) -> None:
    """Reading a view or a computed column would run the maker's SQL, and a wild number would fill memory."""
    with connect(path) as db:
        for kind, sql in db.execute("SELECT type, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall():
            if kind not in ("table", "index") or re.search(r"\b(AS|VIRTUAL)\b", sql, re.IGNORECASE):
                raise Unsound("trials.db holds more than plain tables.")
        if db.execute("SELECT 1 FROM trials WHERE pair > ?", (MAX_TRIALS,)).fetchone():
            raise Unsound("trials.db has trials of pairs that no design could have.")
    with open_store(path.parent) as store:
        if not store.is_plausible():
            raise Unsound("trials.db has places or blocks that no design could have.")
