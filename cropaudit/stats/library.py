"""Who is cut out of a library's photographs, by a cropper and by two references. None of this is a test."""

from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cropaudit.core.best_crop import best_crop
from cropaudit.core.fate import Fate, fates
from cropaudit.core.geometry import Box, Size, box_around
from cropaudit.core.survey import carried, shown_size
from cropaudit.core.trial import BOX_COLUMNS, EMPTY
from cropaudit.stats.adjustment import FACE_COLUMNS
from cropaudit.stats.checks import Json, share
from cropaudit.stats.estimate import Mask
from cropaudit.stats.study import Study

REFERENCES = ("center", "face-first")
BETTER_COLUMNS = [f"better_{side}" for side in Box._fields]
_COLUMNS = [
    *("trial", "photo", "file", "crop", "subjects", "lost", "whole", "could_keep", "avoidable"),
    *BOX_COLUMNS,
    *BETTER_COLUMNS,
]


def unedited(study: Study) -> Mask:
    """The rows of photographs as they are, for which the cropper's box is known."""
    return np.asarray(study.counted & (study.edit == EMPTY) & (study.column("fate") < Fate.FAILED))


def crop_table(study: Study) -> pd.DataFrame:
    """A row for each crop of an unedited photograph, with a better crop of its size where there is one.

    Boxes are in the photograph's own pixels, upright and at full size.
    """
    return _judged(study, None)[0].copy()


def mend_table(study: Study) -> pd.DataFrame:
    """The avoidable crops, with those that cut the most subjects needlessly first."""
    table = crop_table(study).query("avoidable").drop(columns="avoidable")
    return table.iloc[np.lexsort((table["file"], -table["lost"], table["whole"] - table["could_keep"]))]


def library_figures(study: Study) -> Json | None:
    """`library` in `summary.json`."""
    if not (survey := study.library):
        return None
    rows = study.counted & (study.edit == EMPTY)
    photos, subjects = (np.unique(study.column(name)[rows]) for name in ("pair", "face"))
    bystanders = sum(len(survey.photos[photo].bystanders) for photo in photos)
    edits = survey.editing and {
        "photos": len(np.unique(study.column("pair")[study.edit != EMPTY])),
        "skipped": dict(Counter(each.fault for each in survey.editing.left_out)),
    }
    return {
        "photos": len(photos),
        "faces": len(subjects) + bystanders,
        "subjects": len(subjects),
        **_shares(study, None),
        "no_crop": int((rows & (study.column("place") == 0) & (study.column("fate") == Fate.FAILED)).sum()),
        "references": {name: _shares(study, name) for name in REFERENCES},
        "bystanders": bystanders,
        "available": survey.available,
        "skipped": len(survey.skipped),
        "unmatched": len(survey.unmatched),
        "boxes_given": survey.boxes_given,
        "edits": edits,
    }


def _shares(study: Study, reference: str | None) -> Json:
    (crops, fate), rows = _judged(study, reference), unedited(study)
    avoidable = study.fates["trial"].isin(crops["trial"][crops["avoidable"]]).to_numpy()
    first = study.column("place") == 0
    size = np.array([each.where["crop"] for each in study.conditions], object)[study.column("variant")]

    def of(inside: Mask) -> Json:
        figures: Json = {"crops": int((inside & first).sum()), "appearances": int(inside.sum())}
        for name, chosen, values in (
            ("lost", inside, fate == Fate.LOST),
            ("cut", inside, fate != Fate.WHOLE),
            ("avoidable", inside & first, avoidable),
        ):
            figures[name], figures[f"{name}_ci"] = share(study, chosen, values).values()
        return figures

    return of(rows) | {
        "by_crop": [{"crop": name, **of(rows & (size == name))} for name in pd.unique(size[rows])]
    }


@lru_cache(maxsize=1 + len(REFERENCES))
def _judged(study: Study, reference: str | None) -> tuple[pd.DataFrame, Any]:
    """The table of crops, and each row's fate. A reference is judged where the cropper answered."""
    assert study.library
    rows, fate = np.flatnonzero(unedited(study)), study.column("fate").copy()
    faces, files = study.fates[FACE_COLUMNS].to_numpy(), study.faces["file"].to_numpy()[study.column("face")]
    trial, photo, variant = (study.column(name) for name in ("trial", "pair", "variant"))
    answers, found = study.trials[BOX_COLUMNS].reindex(trial).to_numpy(), []
    for own in np.split(rows, np.flatnonzero(np.diff(trial[rows])) + 1) if len(rows) else ():
        row, taken = own[0], study.library.photos[photo[own[0]]]
        size, crop = shown_size(taken.size), str(study.conditions[variant[row]].where["crop"])
        if reference == "center":
            box = box_around((size.width / 2, size.height / 2), size, Size.parse(crop))
        else:
            box = (
                carried(taken.face_first[crop], taken.size, size)
                if reference
                else Box(*map(int, answers[row]))
            )
        fate[own] = fates([box], faces[own])
        whole, lost = (int((fate[own] == each).sum()) for each in (Fate.WHOLE, Fate.LOST))
        most, better = best_crop(faces[own], size, box) if whole < len(own) else (whole, box)
        boxes = (
            side
            for each in (box, better if most > whole else box)
            for side in carried(each, size, taken.size)
        )
        found.append(
            (trial[row], photo[row], files[row], crop, len(own), lost, whole, most, most > whole, *boxes)
        )
    return pd.DataFrame(found, columns=_COLUMNS).astype({"avoidable": bool}), fate
