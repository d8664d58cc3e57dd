"""A table with a row a face: read as `--labels`, and written for the faces that were found."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cropaudit import progress
from cropaudit.columns import parse_choices
from cropaudit.core.face import AGE_BAND, Face
from cropaudit.core.geometry import Box
from cropaudit.core.library import Library
from cropaudit.core.trait import cell
from cropaudit.facebuild import label_columns
from cropaudit.facebuild.label_table import Label, name_pictures, row_labels
from cropaudit.faces.set_files import YES_NO, face_table
from cropaudit.library import box_columns
from cropaudit.library.box_columns import BoxColumns
from cropaudit.library.published import open_layout
from cropaudit.tables import Table, write_csv

_MAY_SHOW = "may_show"
_LABELS = ("identity", "category", "fitzpatrick", "gender")
"""Written even when empty, to be filled in."""


@dataclass(frozen=True)
class FaceTable:
    table: Table
    rows: Mapping[str, Sequence[object]]
    """For each picture that it names, by the picture's path within the library."""
    missing: Sequence[str]
    """What it calls the pictures that are not there."""
    labels: Mapping[object, Label]
    boxes: BoxColumns | None
    about: str
    may_show: bool


def read_face_table(path: Path, folder: Path, files: Sequence[str], choices: Sequence[str]) -> FaceTable:
    chosen = parse_choices(choices, (*label_columns.NAMES, *box_columns.NAMES))
    table, implied, about = open_layout(path, chosen)
    chosen = {**implied, **chosen}
    boxes = box_columns.box_columns(table, chosen)
    may_show = all(table.choices(_MAY_SHOW, YES_NO | {"": True}))
    ours = [_MAY_SHOW, *(boxes.columns if boxes else ())]
    table = Table(table.path, table.cells.drop(columns=ours, errors="ignore"))
    chosen = {name: header for name, header in chosen.items() if name in label_columns.NAMES}
    naming = name_pictures(table, chosen, [folder], files)
    rows, missing = defaultdict(list), {}
    for row, name in table.text(naming.column, required=True).items():
        matches = naming.pictures.get(name, [])
        if len(matches) > 1 and (boxes or name not in naming.people):
            problem = f"{name!r} could be {' or '.join(matches[:3])}. Give more of its path."
            raise table.error(row, naming.column, problem)
        for file in matches:
            rows[file].append(row)
        if not matches:
            missing[name] = True
    if boxes:
        naming.people.clear()  # A cell that names one picture of several faces is no person's name.
    labels, told, _ = row_labels(table, naming, chosen, None, set(face_table([]).columns), "face")
    progress.notice(f"{about} {told}".strip())
    return FaceTable(table, dict(rows), list(missing), labels, boxes, about, may_show)


def write_found(library: Library, path: Path) -> None:
    """Write the faces in the form that `--labels` reads. A picture of nobody has a row with no box."""
    rows = [
        {"file": photo.file, **row}
        for photo in library.photos
        for row in [_row(face) for face in photo.faces] or [{}]
    ]
    filled = (name for row in rows for name, value in row.items() if value)
    frame = pd.DataFrame(rows, columns=list(dict.fromkeys(("file", *Box._fields, *_LABELS, *filled))))
    write_csv(path, frame if library.may_show else frame.assign(**{_MAY_SHOW: "no"}))


def _row(face: Face) -> dict[str, str]:
    row = {name: value for name, value in face.extra.items() if name != AGE_BAND}
    row |= dict(zip(Box._fields, map(str, face.box), strict=True))
    row |= {name: cell(face, name) for name in ("identity", "category", "gender", "age", "group")}
    if source := re.fullmatch(r"given: (category|fitzpatrick|monk)(?: \((.*)\))?", face.label_source, re.S):
        # A category that follows from a finer scale is left out, so that only one cell needs correcting.
        return row | {"label_source": source[2] or ""} | ({} if source[1] == "category" else {"category": ""})
    return row | {"label_source": face.label_source}
