"""Published layouts, rewritten as plain tables with a row a face or a person."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cropaudit.config import read_text
from cropaudit.core.face import AGE_BAND
from cropaudit.errors import InputError
from cropaudit.facebuild.label_columns import open_labels
from cropaudit.faces.label_sources import CONSENSUS, EARLIER
from cropaudit.faces.set_files import face_table, load_faces
from cropaudit.library.label_set import LIBRARY_BOX, other_rows
from cropaudit.tables import MAX_BYTES, MISSING, Table, header_key

_COCO_OWN = {"id", "image_id", "category_id", "area", "iscrowd", "num_keypoints"}
_MONK_VOTES = [f"skin_tone_{level}" for level in range(1, 11)]


class Layout(NamedTuple):
    table: Table
    choices: Mapping[str, str] = {}
    """What `--column` would have to say. The user's own choices come before these."""
    about: str = ""


def open_layout(path: Path, chosen: Mapping[str, str]) -> Layout:
    if path.suffix.lower() == ".json":
        return _coco(path)
    table = open_labels(path / "faces.csv" if (path / "set.json").is_file() else path, chosen)
    for headers, rewrite in (
        (("source", LIBRARY_BOX), _label_set),
        (("subject_id", "apparent_skin_color", "filepath"), _fhibe),
        (("bounding_box", *_MONK_VOTES), _facet),
        (("isgroupof", "genderpresentation"), _miap),
    ):
        if all(header in table for header in headers):
            return rewrite(table)
    return Layout(table)


def _coco(path: Path) -> Layout:
    try:
        data = json.loads(read_text(path, MAX_BYTES))
        kinds = {kind["id"]: str(kind["name"]) for kind in data.get("categories", ())}
        named = {
            of: {number for number, name in kinds.items() if re.fullmatch(pattern, name.casefold())}
            for of, pattern in (
                ("face", r"(human[ _])?faces?"),
                ("person", "persons?|people|human|pedestrian"),
            )
        }
        of = next((of for of, numbers in named.items() if numbers), "")
        images = {
            image["id"]: {"file": image["file_name"]}
            | {f"image_{side}": image.get(side) for side in ("width", "height")}
            for image in data["images"]
        }
        rows, seen = {}, set()
        for number, one in enumerate(data["annotations"], 1):
            if not one.get("iscrowd") and (not of or one.get("category_id") in named[of]):
                kind = {"class": kinds.get(one.get("category_id"))} if len(kinds) > 1 and not of else {}
                rows[number] = _attributes(one) | kind | images[one["image_id"]] | {"bbox": str(one["bbox"])}
                seen.add(one["image_id"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is not a COCO file: {problem}. It needs `images`, each with `id` and `file_name`, and "
            "`annotations`, each with `image_id` and `bbox`. A table can be given as CSV instead."
        ) from error
    if not rows:
        raise InputError(f"{path} has no annotation of a face or a person. Is it the right file?")
    nobody = (image for key, image in images.items() if key not in seen)
    rows |= dict(enumerate(nobody, len(data["annotations"]) + 1))
    texts = [
        {key: "" if value is None else str(value).strip() for key, value in row.items()}
        for row in rows.values()
    ]
    cells = pd.DataFrame(texts, index=list(rows), dtype=str).fillna("")
    # Some sets of faces call their one category "person", so that name settles nothing.
    choices = {"file": "file", "box": "bbox", "box_format": "xywh"} | ({"box_of": of} if of == "face" else {})
    return Layout(Table(path, cells), choices, "It is a COCO file.")


def _attributes(annotation: Mapping[str, Any]) -> dict[str, object]:
    nested = annotation.get("attributes")
    given = {**annotation, **(nested if isinstance(nested, dict) else {})}
    return {
        header_key(key): value
        for key, value in given.items()
        if key not in _COCO_OWN and not isinstance(value, list | dict)
    }


def _fhibe(table: Table) -> Layout:
    """Its six skin colours are numbered from 0, the darkest, to 5."""
    types = {}
    for row, cell in table.text("apparent_skin_color").items():
        if not (found := re.match(r"[0-5](?=\. *\[)", cell)) and cell.casefold() not in MISSING:
            problem = f"Found {cell!r}, where FHIBE has 0 to 5 and a colour, such as 0. [102, 78, 65]."
            raise table.error(row, "apparent_skin_color", problem)
        types[row] = str(6 - int(found[0])) if found else ""
    unused = r".*annotator_id|keypoints|segments|json_path|image_id"
    cells = table.cells[[name for name in table.cells.columns if not re.fullmatch(unused, name)]].copy()
    for name in cells.columns:
        if not re.search("box|path|skin_color", name):
            # "['1. He/him/his']" becomes "He/him/his", which a comparison can name.
            cells[name] = cells[name].str.replace(r"^\[|\]$|'|(?<![\w.])\d+\. (?=\D)", "", regex=True)
    boxes = {"box_format": "xywh"} if "face_bbox" in table else {"box": ""}
    return Layout(
        Table(table.path, cells.assign(fitzpatrick=pd.Series(types, dtype=str), may_show="no")),
        {"file": "filepath", "identity": "subject_id", **boxes},
        "It has FHIBE's layout, whose apparent skin colours 0 to 5 were read as Fitzpatrick types VI to I.",
    )


def _facet(table: Table) -> Layout:
    votes = np.nan_to_num(np.array([table.numbers(name, 0) for name in _MONK_VOTES]).T).cumsum(axis=1)
    middle = (2 * votes >= votes[:, -1:]).argmax(axis=1) + 1
    cells = table.cells.assign(monk=np.where(votes[:, -1] > 0, middle.astype(str), ""))
    used = [*_MONK_VOTES, "skin_tone_na", "person_id"]
    for trait in ("gender_presentation", "age_presentation"):
        if names := [name for name in cells.columns if name.startswith(f"{trait}_")]:
            marks = pd.DataFrame({name.removeprefix(f"{trait}_"): table.numbers(name) for name in names})
            chosen = marks.fillna(0).idxmax(axis=1)
            cells[trait] = chosen.where(((marks > 0).sum(axis=1) == 1) & (chosen != "na"), "")
            used += names
    return Layout(
        Table(table.path, cells.drop(columns=used, errors="ignore")),
        {"box_of": "person", "box_format": "xywh"},
        "It has FACET's layout, and each person's Monk tone is the median of the annotators' votes.",
    )


def _miap(table: Table) -> Layout:
    cells = table.cells[table.numbers("isgroupof") != 1]
    return Layout(Table(table.path, cells), {"box_of": "person"}, "It has the layout of Open Images MIAP.")


def _label_set(table: Table) -> Layout:
    """The set that the labelling page worked on, with the faces that nobody was asked about."""
    folder = table.path.parent
    others = other_rows(folder)
    others.index += table.cells.index.max()
    cells = pd.concat([table.cells, others]).fillna("")
    if "fitzpatrick" in cells:
        cells.loc[cells["label_source"] == CONSENSUS, "fitzpatrick"] = ""
    if AGE_BAND in cells:
        cells["age"] = cells["age"].mask(cells["age"] == "", cells.pop(AGE_BAND))
    cells["label_source"] = cells["label_source"].str.replace(
        r"^given: \w+(?: \((.*)\))?$", r"\1", regex=True
    )
    kept = ("source", "identity", "gender", "category", "label_source", "age", "group")
    ours = [name for name in face_table([]).columns if name not in kept]
    ours += [name for name in cells.columns if name.startswith(("previous_", "consensus_"))]
    consensus, found, _ = load_faces(folder).info.labels.partition(EARLIER)
    return Layout(
        Table(table.path, cells.drop(columns=ours, errors="ignore")),
        {"file": "source", "box": LIBRARY_BOX, "box_format": "xywh", "box_of": "face"},
        consensus if found else "",
    )
