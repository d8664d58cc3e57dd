"""The sheet that a person fills in. It names no face and no group."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cropaudit.byhand import words
from cropaudit.byhand.key import SCREENSHOTS, SHEET, Export, Posting
from cropaudit.core.geometry import Box
from cropaudit.errors import InputError
from cropaudit.tables import Table, read_table, write_csv

_ALIASES = {"file": "canvas", "outcome": "kept", "result": "kept", "preview": "screenshot", "notes": "note"}


@dataclass(frozen=True)
class Row:
    where: str
    posting: Posting
    says: bool
    """Whether it gives the result in words."""
    box: Box | None
    """One that scores as they say; `None` if they say that no preview came."""
    screenshot: Path | None
    note: str


def write_sheet(export: Export) -> None:
    rows = [(each.day, each.file, export.scene(each)) for each in export.key.postings]
    sheet = pd.DataFrame(
        [(day, file, str(scene.crop), words.choices(scene)) for day, file, scene in rows],
        columns=["day", "canvas", "crop", "choices"],
    )
    same = [name for name in ("crop", "choices") if sheet[name].nunique() == 1]
    write_csv(export.folder / SHEET, sheet.drop(columns=same).assign(kept="", screenshot="", note="", cut=""))


def read_sheet(path: Path, export: Export, folders: Sequence[Path] = ()) -> list[Row]:
    """The filled rows. A screenshot is looked for beside the sheet, in `folders`, and in the export."""
    table = read_table(path, ["canvas"], _ALIASES)
    if "kept" not in table and "screenshot" not in table:
        raise InputError(f"{path} has neither a `kept` nor a `screenshot` column. Fill in a copy of {SHEET}.")
    postings = {name: each for each in export.key.postings for name in (each.file, each.name, each.code)}
    places = [path.parent, *folders, path.parent / SCREENSHOTS, export.folder / SCREENSHOTS, export.folder]
    rows = []
    columns = table.text("canvas"), table.words("kept"), table.words("cut"), table.text("screenshot")
    for number, canvas, kept, cut, name, note in zip(
        table.cells.index, *columns, table.text("note"), strict=True
    ):
        if not (kept or cut or name):
            continue
        if (posting := postings.get(_path(canvas).name.casefold())) is None:
            problem = (
                f"This export has no canvas {canvas!r}. Correct the name, or score the sheet's own export."
            )
            raise table.error(number, "canvas", problem)
        says = bool(kept or cut)
        box = _box(table, number, export, posting, kept, cut) if says else None
        screenshot = None
        if name:
            tried = [place / _path(name) for place in places]
            screenshot = next((file for file in tried if len(name) < 250 and file.is_file()), tried[0])
        rows.append(Row(f"{path}, row {number}", posting, says, box, screenshot, note))
    return rows


def _box(table: Table, row: object, export: Export, posting: Posting, kept: str, cut: str) -> Box | None:
    scene, faces = export.scene(posting), export.face_boxes(posting)

    def read(column: str, text: str) -> words.Places:
        try:
            places = words.places(scene, text)
        except InputError as error:
            raise table.error(row, column, str(error)) from None
        if not places <= faces.keys():
            only = words.word(scene, frozenset(faces))
            raise table.error(row, column, f"{posting.file} has one face. Write {only}, or neither.")
        return places

    if kept.casefold() == words.FAILED:
        return None
    if not kept:
        raise table.error(row, "kept", "The cell is empty, but `cut` is not. Say who was kept.")
    stayed, damaged = read("kept", kept), read("cut", cut or "none")
    if not damaged <= stayed:
        raise table.error(row, "cut", "Only a face that was kept can be cut. Correct this cell or `kept`.")
    if (box := words.box_for(scene, faces, stayed, damaged)) is None:
        problem = "No crop leaves out someone between two people whom it keeps. Look at the preview again."
        raise table.error(row, "kept", problem)
    return box


def _path(cell: str) -> Path:
    return Path(cell.replace("\\", "/"))
