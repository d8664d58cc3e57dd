"""A face set on disk: `set.json`, `faces.csv` and the pictures."""

import dataclasses
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from cropaudit.core.face import CATEGORIES, Face, FaceSet, SetInfo, gender_name, one_spelling
from cropaudit.core.geometry import Box
from cropaudit.errors import InputError, invalid, unknown
from cropaudit.faces.downloads import with_sitters
from cropaudit.faces.label_sources import CONSENSUS, MEASURED, as_edited
from cropaudit.files import read_json, write_json
from cropaudit.tables import Table, read_table, write_csv

FORMAT = 1
BUILTIN = {name: Path(__file__).parent / "data" / name for name in ("congress", "london", "starter", "twins")}
_BOX = [f"box_{side}" for side in Box._fields]
_TEXT = ("sha256", "source", "label_source")
_NUMBERS = ("ita", "lightness", "hue", "age", "confidence", "size", "background", "contrast")
_FIELDS = [field.name for field in dataclasses.fields(Face) if field.name not in ("id", "box", "extra")]
_COLUMNS = ["face", "file", "sha256", "source", *(name for name in _FIELDS[2:] if name != "source"), *_BOX]
_CATEGORY = {"": None} | {spelling: n for n in CATEGORIES for spelling in (f"{n}", f"{n}.0", f"{n},0")}
YES_NO = dict.fromkeys(("yes", "true", "1"), True) | dict.fromkeys(("no", "false", "0", ""), False)


def load_faces(name: str | Path) -> FaceSet:
    """A built-in set by name, or a set's folder (looked for under `pairs/` too)."""
    builtin = isinstance(name, str) and name in BUILTIN
    # Users had sets of their own by these names before they were built in.
    builtin &= name not in ("london", "congress") or not _own_folder(Path(name))
    folder = BUILTIN[str(name)] if builtin else _find(Path(name).expanduser())
    described = read_json(folder / "set.json", FORMAT)
    try:
        info = TypeAdapter(SetInfo).validate_python(described)
    except ValidationError as error:
        raise invalid(error, str(folder / "set.json")) from None
    table = read_table(folder / "faces.csv", ["face", "file", *_BOX])
    return FaceSet(
        info, _faces(with_sitters(table) if folder == BUILTIN["london"] else table), folder, builtin
    )


def _own_folder(path: Path) -> Path | None:
    return next((folder for folder in (path, "pairs" / path) if (folder / "set.json").is_file()), None)


def _find(path: Path) -> Path:
    if folder := _own_folder(path):
        return folder.resolve()
    if path.is_dir():
        raise InputError(
            f"{path} is a folder but not a face set: it has no set.json. "
            f"Make a set from its pictures with: cropaudit faces import {path} --out SET"
        )
    own = sorted(found.parent.name for found in Path("pairs").glob("*/set.json"))
    raise unknown("face set", str(path), [*BUILTIN, *own], "Or give the folder of a set of your own.")


def _faces(table: Table) -> tuple[Face, ...]:
    ids = table.text("face", required=True)
    if (again := ids.duplicated()).any():
        raise table.error(again.idxmax(), "face", "This name is used twice. Give each face its own.")
    columns: dict[str, Iterable[Any]] = {
        "id": ids,
        "file": table.text("file", required=True),
        "identity": one_spelling(table.words("identity").mask(table.text("identity") == "", ids)),
        "gender": table.words("gender").map(gender_name),
        "group": table.words("group"),
        "category": table.choices("category", _CATEGORY),
        "neighbour": table.choices("neighbour", _CATEGORY),
        "doubtful": table.choices("doubtful", YES_NO),
        **{name: table.text(name) for name in _TEXT},
        **{name: [None if math.isnan(x) else x for x in table.numbers(name)] for name in _NUMBERS},
    }
    sides = [
        table.numbers(name, low, 100_000, required=True).round().astype(int).tolist()
        for name, low in zip(_BOX, (-100_000, -100_000, 1, 1), strict=True)
    ]
    columns["box"] = map(Box._make, zip(*sides, strict=True))
    others = {name: table.loose_words(name) for name in table.cells.columns if name not in _COLUMNS}
    columns["extra"] = pd.DataFrame(others).to_dict("records") if others else [{} for _ in ids]
    rows = zip(*columns.values(), strict=True)
    return tuple(_with_true_source(Face(**dict(zip(columns, row, strict=True)))) for row in rows)


def _with_true_source(face: Face) -> Face:
    """A category that is no longer the one that its source gave was corrected by hand."""
    if face.label_source not in (MEASURED, CONSENSUS):
        return face
    original = _CATEGORY.get(face.extra.get(f"{face.label_source}_category", ""))
    return as_edited(face) if original and original != face.category else face


def face_table(faces: Iterable[Face]) -> pd.DataFrame:
    """Faces as the rows of `faces.csv`."""
    rows = [
        {
            **face.extra,
            "face": face.id,
            **{name: getattr(face, name) for name in _FIELDS},
            **dict(zip(_BOX, face.box, strict=True)),
        }
        for face in faces
    ]
    others = dict.fromkeys(name for row in rows for name in row if name not in _COLUMNS)
    types = {"category": "Int64", "neighbour": "Int64", "doubtful": "bool"} | dict.fromkeys(_NUMBERS, "float")
    return pd.DataFrame(rows, columns=[*_COLUMNS, *others]).astype(types)


def save_faces(faces: FaceSet) -> None:
    """Write a set's table and description beside its pictures."""
    faces.folder.mkdir(parents=True, exist_ok=True)
    write_csv(faces.folder / "faces.csv", face_table(faces.faces))
    write_json(faces.folder / "set.json", {"format": FORMAT, **dataclasses.asdict(faces.info)})
