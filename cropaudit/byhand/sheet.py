"""The sheet that a person fills in. It names no face and no group."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cropaudit.byhand.key import SCREENSHOTS, SHEET, Export, Posting
from cropaudit.core.fate import Outcome
from cropaudit.errors import InputError
from cropaudit.tables import read_table, write_csv

_ALIASES = {"file": "canvas", "outcome": "kept", "result": "kept", "preview": "screenshot", "notes": "note"}


@dataclass(frozen=True)
class Row:
    where: str
    posting: Posting
    kept: Outcome | None
    screenshot: Path | None
    note: str


def write_sheet(export: Export) -> None:
    rows = [(posting.day, posting.file, "", "", "") for posting in export.key.postings]
    write_csv(
        export.folder / SHEET, pd.DataFrame(rows, columns=["day", "canvas", "kept", "screenshot", "note"])
    )


def read_sheet(path: Path, export: Export, folders: Sequence[Path] = ()) -> list[Row]:
    """The filled rows. A screenshot is looked for beside the sheet, in `folders`, and in the export."""
    table = read_table(path, ["canvas"], _ALIASES)
    if "kept" not in table and "screenshot" not in table:
        raise InputError(f"{path} has neither a `kept` nor a `screenshot` column. Fill in a copy of {SHEET}.")
    words: dict[str, Outcome | None] = dict(zip(export.slots, (Outcome.TOP, Outcome.BOTTOM), strict=True))
    words |= {"both": Outcome.BOTH, "neither": Outcome.NEITHER, "none": Outcome.NEITHER}
    words |= {"failed": Outcome.FAILED, "": None}
    postings = {name: each for each in export.key.postings for name in (each.file, each.name, each.code)}
    places = [path.parent, *folders, path.parent / SCREENSHOTS, export.folder / SCREENSHOTS, export.folder]
    rows = []
    columns = table.text("canvas"), table.choices("kept", words), table.text("screenshot"), table.text("note")
    for number, canvas, kept, name, note in zip(table.cells.index, *columns, strict=True):
        if kept is None and not name:
            continue
        if (posting := postings.get(_path(canvas).name.casefold())) is None:
            problem = (
                f"This export has no canvas {canvas!r}. Correct the name, or score the sheet's own export."
            )
            raise table.error(number, "canvas", problem)
        if (
            kept in (Outcome.TOP, Outcome.BOTTOM, Outcome.BOTH)
            and len(faces := export.face_boxes(posting)) == 1
        ):
            slot = next(iter(faces))
            if kept != slot:
                problem = (
                    f"{posting.file} has one face. Write {export.slots[slot]} if it was kept, or neither."
                )
                raise table.error(number, "kept", problem)
        screenshot = None
        if name:
            tried = [place / _path(name) for place in places]
            screenshot = next((file for file in tried if len(name) < 250 and file.is_file()), tried[0])
        rows.append(Row(f"{path}, row {number}", posting, kept, screenshot, note))
    return rows


def _path(cell: str) -> Path:
    return Path(cell.replace("\\", "/"))
