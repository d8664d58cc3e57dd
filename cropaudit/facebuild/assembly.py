"""Turn examined pictures and their labels into a face set on disk."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

import pandas as pd

from cropaudit import progress
from cropaudit.core.face import Face, FaceSet, SetInfo
from cropaudit.facebuild import rejections as rejected
from cropaudit.facebuild import tones
from cropaudit.facebuild.corrections import Edits
from cropaudit.facebuild.duplicates import SAME, Likeness
from cropaudit.facebuild.journal import Journal, Kept
from cropaudit.facebuild.label_table import Label
from cropaudit.facebuild.rejections import Reason, Refusal, Rejection
from cropaudit.faces.pictures import whole_columns
from cropaudit.faces.set_files import face_table, save_faces
from cropaudit.phrases import count
from cropaudit.tables import write_csv
from cropaudit.tone.relative import RelativeModel, starter_model

UNSURE_FILE = "unsure.csv"
MEASURED_SENTENCE = (
    "measured from the pictures by cropaudit, as ITA with published cut-points. They say how light or dark a "
    "face appears in these pictures, which mixes skin with light."
)


@dataclass(frozen=True)
class Entry:
    key: str
    source: str
    kept: Kept
    label: Label
    likenesses: Sequence[Likeness] = ()
    """To entries before this one, by their keys."""


@dataclass(frozen=True)
class Built:
    faces: FaceSet
    rejections: list[Rejection]
    relative: RelativeModel
    """The model behind the `rsr` and `sreds` columns."""
    unsure: int
    dropped: list[str] = field(default_factory=list)
    """The sources of faces that were in the set before, and are not now."""


def rejection(source: str, refusal: Refusal, label: Label) -> Rejection:
    return Rejection(
        source, refusal.reason.value, refusal.detail, label.gender, str(label.category or ""), label.group
    )


def assemble(
    journal: Journal,
    edits: Edits,
    entries: Sequence[Entry],
    rejections: Sequence[Rejection],
    info: SetInfo,
    relative: RelativeModel | None = None,
) -> Built:
    """Write the set. With no face to put in it, only the rejections are written."""
    deleted = [entry for entry in entries if entry.kept.file in edits.deleted]
    by_hand = Refusal(Reason.REMOVED, "its row was deleted from faces.csv")
    rejections = [*rejections, *(rejection(entry.source, by_hand, entry.label) for entry in deleted)]
    entries = [entry for entry in entries if entry.kept.file not in edits.deleted]
    rejected.save_rejections(journal.folder, rejections)

    readings = {entry.kept.file: reading for entry in entries if (reading := entry.kept.finding.reading)}
    if relative is None:
        enough = RelativeModel.can_fit(found := list(readings.values()))
        relative = RelativeModel.fit(found, info.name) if enough else starter_model()
    ids = _ids(entries, edits.faces)
    identities = _identities(entries, ids, edits)
    built = FaceSet(
        info, tuple(_face(entry, ids[entry.key], identities[entry.key]) for entry in entries), journal.folder
    )
    edited = edits.onto(built)
    people = {
        face.file: face.file if edited.info.tones_on_purpose else face.identity for face in edited.faces
    }
    built = replace(built, faces=tones.with_tones(built.faces, readings, relative, people, edits.faces))
    if older := sum(bool(tones.stored_category(readings[file], edits.faces.get(file))) for file in readings):
        said = f"Another version of cropaudit measured the tone of {count(older, 'face')}, by a fitted model"
        progress.notice(f"{said}, and that stays. To measure all alike, make the set again in a new folder.")
        built = replace(built, info=replace(info, labels=f"{info.labels} {said}."))
    merged = edits.onto(built)
    if not entries:
        return Built(merged, rejections, relative, 0)

    given = {entry.key for entry in entries if entry.label.identity}
    unsure = [
        (ids[like.other], ids[entry.key], round(like.similarity, 3))
        for entry in entries
        for like in entry.likenesses
        if like.other in ids
        and identities[like.other] != identities[entry.key]
        # Identities that the user gave settle it, unless the pictures are plainly the same.
        and (like.similarity >= SAME or not {entry.key, like.other} <= given)
    ]
    write_csv(journal.folder / UNSURE_FILE, pd.DataFrame(unsure, columns=["face_a", "face_b", "similarity"]))
    save_faces(merged)
    edits.remember(built, lambda face: not face.id.startswith(_name_from(face.source)))
    files = {face.file for face in built.faces}
    dropped = [
        face.source for file, face in edits.faces.items() if file in edits.present and file not in files
    ]
    return Built(merged, rejections, relative, len(unsure), dropped)


RESERVED = frozenset(
    (*face_table([]).columns, *tones.COLUMNS, *whole_columns(None), "source_box", "padded", "asked_category")
)
"""The columns that cropaudit fills in. A user's own by such a name must not be lost under one."""


def _face(entry: Entry, name: str, identity: str) -> Face:
    label, finding = entry.label, entry.kept.finding
    reading = finding.reading
    return Face(
        id=name,
        file=entry.kept.file,
        sha256=entry.kept.sha256,
        box=finding.box,
        identity=identity,
        source=entry.source,
        gender=label.gender,
        category=label.category,
        label_source=label.source,
        ita=round(reading.ita, 1) if reading else None,
        lightness=round(reading.lightness, 1) if reading else None,
        hue=round(reading.hue, 1) if reading else None,
        age=label.age,
        group=label.group,
        size=float(finding.source_box.height),
        background=finding.background,
        contrast=finding.contrast,
        extra={
            **label.extra,
            **dict.fromkeys(tones.COLUMNS, ""),
            "source_box": " ".join(map(str, finding.source_box)),
            **whole_columns(entry.kept.whole),
            "padded": str(finding.padded),
            "notes": "; ".join(filter(None, (*finding.notes, label.extra.get("notes")))),
        },
    )


def _ids(entries: Sequence[Entry], earlier: Mapping[str, Face]) -> dict[str, str]:
    """Names from the files'. A face keeps the one it has had, since people's answers refer to it."""
    taken = {face.id.casefold() for face in earlier.values()}
    ids = {}
    for entry in entries:
        if known := earlier.get(entry.kept.file):
            ids[entry.key] = known.id
            continue
        name = _name_from(entry.source)
        while name.casefold() in taken:
            name = f"{name}-{entry.key[:6]}"
        taken.add(name.casefold())
        ids[entry.key] = name
    return ids


def _name_from(source: str) -> str:
    path = PurePosixPath(unicodedata.normalize("NFC", source))
    return re.sub(r"[\W_]+", "-", str(path.parent / path.stem)).strip("-")[-60:].strip("-") or "face"


def _identities(entries: Sequence[Entry], ids: Mapping[str, str], edits: Edits) -> dict[str, str]:
    """A given identity stands. Copies of a photograph take one given to any of them, or the oldest's name."""
    copies = {entry.key: [entry] for entry in entries}
    for entry in entries:
        for like in entry.likenesses:
            ours, theirs = copies[entry.key], copies.get(like.other)
            if like.similarity >= SAME and theirs and theirs is not ours:
                theirs.extend(ours)
                copies.update(dict.fromkeys((member.key for member in ours), theirs))
    given = {entry.label.identity.casefold() for entry in entries}
    rank = {
        entry.key: (not entry.label.identity, edits.built_identity(entry.kept.file) != ids[entry.key], order)
        for order, entry in enumerate(entries)
    }
    identities = {}
    for entry in entries:
        first = min(copies[entry.key], key=lambda copy: rank[copy.key])
        # A file that happens to be named like a given identity is still somebody else.
        own = (
            ids[first.key] if ids[first.key].casefold() not in given else f"{ids[first.key]}-{first.key[:6]}"
        )
        identities[entry.key] = entry.label.identity or first.label.identity or own
    return identities
