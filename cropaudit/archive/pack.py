"""Pack a run as evidence: a ZIP file with checksums, and nothing private unless it is asked for."""

import dataclasses
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from cropaudit import __version__, progress
from cropaudit.core.geometry import Size
from cropaudit.core.survey import shown_size
from cropaudit.database import connect
from cropaudit.design.rerun_command import command_for
from cropaudit.errors import InputError
from cropaudit.faces.pictures import COPY_SHA256, picture_paths
from cropaudit.faces.set_files import save_faces
from cropaudit.files import replacing, sha256, writable, write_json, write_text
from cropaudit.images.reading import load_image
from cropaudit.run_audit import publish
from cropaudit.runs.record import Record, read_record, write_record
from cropaudit.runs.trials_db import open_store
from cropaudit.scenes.photograph import resized
from cropaudit.scrubbing import shareable

FORMAT = 1
MAX_BYTES = 8 * 10**9
MANIFEST, CHECKSUMS, README = "archive.json", "SHA256SUMS", "README.txt"
FACES, EVIDENCE, BACKDROPS = "faces", "evidence", "backdrops"
README_TEXT = """\
A run of cropaudit: an audit of whether an automatic image cropper favours some faces over others.

report.html   The finding and the method. Open it in a browser.
summary.json  The finding as data.
trials.csv    Every trial of a pair. The other tables have the controls and the other scenes.
trials.db     The raw crop boxes (SQLite), from which all of the above are worked out.
run.json      The settings, the seed, and the checksums of the pictures.

To check the files, and work out the summary and the report again from the raw trials:

    cropaudit verify ARCHIVE.zip

Without cropaudit, `sha256sum -c SHA256SUMS` checks the files. Anyone can write new checksums, so
compare the archive's own SHA-256 with one that its maker gave you by another route.
"""


@dataclasses.dataclass(frozen=True)
class Packed:
    sha256: str
    files: int
    complete: bool
    own_photos: bool | None
    """Whether a user's own pictures went in; `None` for a built-in set."""


def pack_run(folder: Path, archive: Path, photos: bool = False) -> Packed:
    """Everything derived is made anew from the trials, so the archive agrees with itself."""
    record = read_record(folder)
    if photos and record.survey and not record.survey.may_show:
        raise InputError("The licence of this library's photographs forbids passing them on. Drop --photos.")
    if archive.exists():
        raise InputError(f"{archive} is there already. Move it away, or choose another --out.")
    archive.parent.mkdir(parents=True, exist_ok=True)
    if not writable(archive.parent):
        raise InputError(f"{archive.parent} is read-only. Say where the archive goes with --out.")
    with tempfile.TemporaryDirectory(prefix=".cropaudit-", dir=archive.parent) as scratch:
        complete = _stage(folder, record, Path(scratch), photos)
        files = _seal(Path(scratch), archive, photos)
    return Packed(sha256(archive), files, complete, photos if record.own_pictures else None)


def _stage(folder: Path, record: Record, stage: Path, photos: bool) -> bool:
    own, public = record.faces.folder is not None, not record.own_pictures
    shared = record.as_shared().without_file_names(FACES)
    both = zip(record.faces.faces, shared.faces.faces, strict=True)
    renamed = {Path(old.file).name: new.file for old, new in both if old.file != new.file}
    _copy_trials(folder, stage, renamed, maps=photos or public)
    for path in (folder / EVIDENCE).glob("[!.]*") if photos or public else ():
        # What a failed trial leaves is a screenshot of the whole page, with whoever was signed in.
        if path.is_file() and not path.is_symlink() and (photos or not path.stem.endswith("-failed")):
            _copy(path, stage / EVIDENCE / path.name)
    shared = with_backdrops_at(_without_private(shared) if own else shared, BACKDROPS)
    backdrops = record.settings.backdrops
    for number, path in enumerate(backdrops.paths() if photos and backdrops else ()):
        _copy(path, stage / BACKDROPS / f"{number}{path.suffix}")
    if own and photos:
        files = (face.file for face in shared.faces.faces)
        originals = dict(zip(files, picture_paths(record.faces.faceset()), strict=True))
        if record.survey:
            shared = _with_plain_copies(shared, originals, stage / FACES)
        else:
            for file, path in originals.items():
                _copy(path, stage / FACES / file)
            save_faces(dataclasses.replace(shared.faces.faceset(), folder=stage / FACES))
    # The report finds the pictures by their full path, which the archive's own record must not hold.
    located = dataclasses.replace(shared.faces, folder=str(stage / FACES) if own else None)
    write_record(stage, with_backdrops_at(dataclasses.replace(shared, faces=located), str(stage / BACKDROPS)))
    complete = publish(stage, shows_pictures(record, photos)).complete
    write_record(stage, shared)
    write_text(stage / README, README_TEXT)
    return complete


def _with_plain_copies(record: Record, originals: Mapping[str, Path], folder: Path) -> Record:
    """Write each photograph as the cropper saw it. Its own file may tell where and when it was taken."""
    folder.mkdir()
    checksums, written = {}, 0
    with progress.bar("Copying photographs", len(originals)) as advance:
        for file, path in originals.items():
            picture = load_image(path)
            resized(picture, shown_size(Size(*picture.size))).save(folder / file, compress_level=3)
            checksums[file] = sha256(folder / file)
            if (written := written + (folder / file).stat().st_size) > MAX_BYTES:
                raise InputError(
                    f"The photographs come to over the limit of {MAX_BYTES // 10**9} GB for an archive. Drop "
                    "--photos, or audit fewer with --budget."
                )
            advance(1)
    faces = tuple(
        dataclasses.replace(face, extra={**face.extra, COPY_SHA256: checksums[face.file]})
        for face in record.faces.faces
    )
    return dataclasses.replace(record, faces=dataclasses.replace(record.faces, faces=faces))


def shows_pictures(record: Record, photos: bool) -> bool:
    """In an archive's report. A built-in set of nobody real is no one's to keep private."""
    return photos or not (record.own_pictures or record.faces.info.real_people)


def with_backdrops_at(record: Record, folder: str) -> Record:
    """Nothing else of it then tells where the user keeps them."""
    if not (own := record.settings.backdrops):
        return record
    moved = own.model_copy(update={"given": BACKDROPS, "folder": folder})
    settings = record.settings.model_copy(update={"backdrops": moved})
    return dataclasses.replace(record, settings=settings, command=record.command and command_for(settings))


def _without_private(record: Record) -> Record:
    """With no path of the set, no names of the original files, and only the columns that define groups."""
    used = {name for each in record.contrasts for group in (each.a, each.b) for name in group.columns}
    settings, info = record.settings.model_copy(update={"faces": FACES}), record.faces.info
    if record.survey:  # A library is named after its folder.
        settings, info = record.settings, dataclasses.replace(info, name="library")
    faces = tuple(
        dataclasses.replace(face, source="", extra={k: v for k, v in face.extra.items() if k in used})
        for face in record.faces.faces
    )
    return dataclasses.replace(
        record,
        settings=settings,
        command=record.command and command_for(settings),
        faces=dataclasses.replace(record.faces, info=info, folder=FACES, faces=faces),
    )


def _copy_trials(folder: Path, stage: Path, renamed: Mapping[str, str], maps: bool) -> None:
    @cache
    def cleaned(text: str) -> str:
        for name in sorted((name for name in renamed if name in text), key=len, reverse=True):
            text = text.replace(name, renamed[name])
        return shareable(text)

    with open_store(folder) as store, connect(stage / "trials.db") as copy:
        store.copy_to(copy)
        copy.create_function("shareable", 1, cleaned)
        with copy:
            # Earlier releases left more in them.
            copy.execute("UPDATE notes SET text = shareable(text)")
            copy.execute("UPDATE results SET error = shareable(error) WHERE error IS NOT NULL")
            if not maps:  # A saliency map is a small picture of the photograph.
                copy.execute("UPDATE results SET saliency = NULL")
        # Free pages would still hold what was just removed.
        copy.executescript("PRAGMA journal_mode = DELETE; VACUUM;")


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _seal(stage: Path, archive: Path, photos: bool) -> int:
    packed = datetime.now(UTC).isoformat(timespec="seconds")
    write_json(
        stage / MANIFEST, {"format": FORMAT, "cropaudit": __version__, "packed": packed, "photos": photos}
    )
    names = sorted(path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file())
    write_text(stage / CHECKSUMS, "".join(f"{sha256(stage / name)}  {name}\n" for name in names))
    with (
        replacing(archive) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as target,
        progress.bar("Packing", len(names) + 1) as advance,
    ):
        for name in (*names, CHECKSUMS):
            target.write(stage / name, name)
            advance(1)
    return len(names) + 1
