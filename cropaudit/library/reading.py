"""A folder of photographs, with or without a table of labels, as a `Library`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from cropaudit import progress
from cropaudit.core.face import Face
from cropaudit.core.geometry import Box
from cropaudit.core.library import Library, Photo, Skipped
from cropaudit.errors import InputError
from cropaudit.facebuild.label_table import Label
from cropaudit.library.copies import share_identities
from cropaudit.library.face_table import FaceTable, read_face_table
from cropaudit.library.memory import open_memory
from cropaudit.library.pictures import File, Pictures, checksums, list_pictures
from cropaudit.library.placing import found_faces, given_faces


def read_library(
    folder: Path, labels: Path | None = None, columns: Sequence[str] = (), workers: int | None = None
) -> Library:
    """Every picture in and below `folder` is either used or listed with a reason. Nothing there is written.

    `labels` is a table with a row a face, or a COCO file, and `columns` are the choices of `--column`.
    """
    if columns and not labels:
        raise InputError("--column describes a table of labels. Give the table with --labels.")
    paths, skipped = list_pictures(folder)
    table = read_face_table(labels, folder, list(paths), columns) if labels else None
    if table:
        skipped += [
            Skipped(name, "the table names it, but the folder has no such picture") for name in table.missing
        ]
    if table and table.boxes:
        skipped += [Skipped(name, "the table has no row for it") for name in paths if name not in table.rows]
        paths = {name: path for name, path in paths.items() if name in table.rows}
    files, unread = checksums(paths, workers)
    files, repeated = _distinct(files, table)
    with open_memory() as memory:
        pictures = Pictures(memory, workers)
        if table and table.boxes:
            placed = given_faces(files, pictures, table, table.boxes)
        else:
            placed = found_faces(files, pictures, table)
        faces = {file: _faces(file, labels) for file, labels in sorted(placed.faces.items())}
        photos = [
            Photo(file.name, file.sha256, pictures.size(file), own, pictures.is_monochrome(file))
            for file, own in share_identities(faces, pictures).items()
        ]
    damaged = {one.file: one.reason for one in pictures.skipped}
    skipped += [*unread, *pictures.skipped, *placed.skipped]
    skipped += [
        Skipped(name, damaged.get(first, f"it is the same file as {first}"))
        for name, first in repeated.items()
    ]
    if placed.about:
        progress.notice(placed.about)
    return Library(
        folder,
        tuple(photos),
        tuple(sorted(skipped, key=lambda one: one.file)),
        boxes_given=bool(table and table.boxes),
        labels=f"{placed.about} {table.about}".strip() if table else "",
        may_show=not table or table.may_show,
    )


def _distinct(files: Sequence[File], table: FaceTable | None) -> tuple[list[File], dict[str, str]]:
    """One of each lot of identical files, and for each of the others the name of the one that was kept."""

    def rank(file: File) -> tuple[int, int, str]:
        """A copy tends to have a longer name than its original."""
        return -len(table.rows.get(file.name, ())) if table else 0, len(file.name), file.name

    first: dict[str, File] = {}
    for file in sorted(files, key=rank):
        first.setdefault(file.sha256, file)
    repeated = {file.name: first[file.sha256].name for file in files if file != first[file.sha256]}
    return sorted(first.values()), repeated


def _faces(file: File, labels: Mapping[Box, Label]) -> tuple[Face, ...]:
    """A face's id is made of its picture's checksum and its box, so no other file can change it."""
    return tuple(
        Face(
            id=(name := "-".join(map(str, (file.sha256[:12], *box)))),
            file=file.name,
            sha256=file.sha256,
            box=box,
            identity=label.identity or name,
            gender=label.gender,
            category=label.category,
            label_source=label.source,
            age=label.age,
            group=label.group,
            size=float(box.height),
            extra=label.extra,
        )
        for box, label in sorted(labels.items(), key=lambda item: item[0])
    )
