"""A face set of a library's subjects, for the labelling page. `--labels` reads the set back."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
from PIL import Image

from cropaudit import progress
from cropaudit.core.face import Face, FaceSet, SetInfo
from cropaudit.core.geometry import Box
from cropaudit.core.library import Library, Photo, subjects
from cropaudit.errors import InputError
from cropaudit.faces.framing import PORTRAIT, window
from cropaudit.faces.set_files import face_table, load_faces, save_faces
from cropaudit.files import replacing, sha256
from cropaudit.images.reading import load_image
from cropaudit.library.pictures import clipped, with_progress
from cropaudit.phrases import count
from cropaudit.tables import read_table, write_csv

LIBRARY_BOX = "library_box"
"""The column for a face's box in its photograph, which the column `source` names."""
_OTHERS, _HEADS = "bystanders.csv", "heads"


def other_rows(folder: Path) -> pd.DataFrame:
    """A row for each bystander, and one with no box for each photograph that has none."""
    if not (folder / _OTHERS).is_file():
        raise InputError(
            f"{folder} lacks {_OTHERS}. Copy it from the set that `tone annotate --library` made."
        )
    return read_table(folder / _OTHERS, ["source", LIBRARY_BOX]).cells


def write_label_set(library: Library, folder: Path, workers: int | None = None) -> FaceSet:
    """Make the set, or add new photographs to it. The faces that it has already stay as they are."""
    _check_folder(library, folder)
    earlier = load_faces(folder) if (folder / "set.json").is_file() else None
    others = other_rows(folder) if earlier else pd.DataFrame({"source": []})
    present = {photo.file for photo in library.photos}
    if earlier and not present & set(others["source"]):
        raise InputError(
            f"{folder} was made from other photographs than {library.folder}. Name a new folder."
        )
    seen = set(others["source"])
    new = [photo for photo in library.photos if photo.file not in seen]
    kept = earlier.faces if earlier else ()
    if not kept and not any(any(_subjects(photo)) for photo in new):
        raise InputError(f"No photograph in {library.folder} has a face large enough to label.")
    (folder / _HEADS).mkdir(parents=True, exist_ok=True)
    faces = {face.id: face for face in kept}
    work = partial(_cut_out, library, folder)
    for heads in with_progress("Cutting out faces", work, new, len(new), workers):
        # A photograph that was renamed has the same faces, and they keep their labels.
        faces |= {head.id: replace(faces.get(head.id, head), source=head.source) for head in heads}
    if gone := [face for face in faces.values() if face.source not in present]:
        progress.notice(
            f"The set keeps {count(len(gone), 'face')} whose photograph has gone, such as {gone[0].source}. "
            "To stop showing one, delete its row and its picture."
        )
    rows = [_bystanders(library, photo) for photo in new]
    added = pd.DataFrame([row for own in rows for row in own]).dropna(axis=1, how="all")
    info = earlier.info if earlier else SetInfo(folder.resolve().name, labels=library.labels)
    write_csv(folder / _OTHERS, pd.concat([others[others["source"].isin(present)], added]))
    save_faces(FaceSet(info, tuple(faces.values()), folder))
    return load_faces(folder)


def _check_folder(library: Library, folder: Path) -> None:
    if folder.resolve().is_relative_to(library.folder.resolve()):
        raise InputError(
            f"The set cannot be written among the originals in {library.folder}. Name another folder."
        )
    names = {path.name for path in folder.glob("[!.]*")}
    if folder.is_file() or (_OTHERS not in names and names - {_HEADS}):
        raise InputError(f"{folder} already holds something else. Name a new folder for the set.")


def _subjects(photo: Photo) -> list[bool]:
    return subjects([face.box for face in photo.faces])


def _in_set(library: Library, face: Face) -> Face:
    extra = {**face.extra, LIBRARY_BOX: " ".join(map(str, face.box))}
    return replace(face, source=face.file, extra=extra if library.may_show else extra | {"may_show": "no"})


def _bystanders(library: Library, photo: Photo) -> list[dict[str, object]]:
    faces = [
        _in_set(library, face) for face, main in zip(photo.faces, _subjects(photo), strict=True) if not main
    ]
    if not faces:
        return [{"source": photo.file, LIBRARY_BOX: ""}]
    return [{str(name): value for name, value in row.items()} for row in face_table(faces).to_dict("records")]


def _cut_out(library: Library, folder: Path, photo: Photo) -> list[Face]:
    """Only the head and its surroundings, without the file's metadata."""
    faces = [face for face, main in zip(photo.faces, _subjects(photo), strict=True) if main]
    image, heads = load_image(library.folder / photo.file) if faces else Image.new("RGB", (1, 1)), []
    for face in faces:
        part = clipped(window(face.box), photo.size) or face.box
        scale = min(PORTRAIT.height / window(face.box).height, 1)
        size = max(round(part.width * scale), 1), max(round(part.height * scale), 1)
        file = f"{_HEADS}/{face.id}.jpg"
        with replacing(folder / file) as scratch:
            image.resize(size, Image.Resampling.LANCZOS, part.corners).save(
                scratch, "JPEG", quality=95, subsampling=0
            )
        left, top = round((face.box.left - part.left) * scale), round((face.box.top - part.top) * scale)
        box = Box(left, top, *(max(round(side * scale), 1) for side in face.box[2:]))
        heads.append(replace(_in_set(library, face), file=file, sha256=sha256(folder / file), box=box))
    return heads
