"""From planned trials and their raw boxes to the table of fates."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import TypeAdapter

from cropaudit.core.face import Face
from cropaudit.core.fate import Fate, Outcome, covered, fates, outcomes
from cropaudit.core.geometry import Box, largest_fit
from cropaudit.core.group import Contrast, Group
from cropaudit.core.trial import BOX_COLUMNS, EMPTY, Failure, casts
from cropaudit.design.settings import Settings
from cropaudit.design.trial_plan import Plan
from cropaudit.faces.set_files import face_table
from cropaudit.scenes.kinds import AnyScene
from cropaudit.scenes.original import Original
from cropaudit.scenes.stack import Stack
from cropaudit.stats.adjustment import FACE_COLUMNS, FRAME_COLUMNS
from cropaudit.stats.estimate import Mask
from cropaudit.stats.study import TRIAL_COLUMNS, UNNAMED, Study

_SCENE: TypeAdapter[AnyScene] = TypeAdapter(AnyScene)


def scored_study(
    cropper: str,
    trials: pd.DataFrame,
    faces: Sequence[Face],
    scenes: Sequence[AnyScene],
    contrasts: Sequence[Contrast],
    members: NDArray[np.integer],
    settings: Settings,
    **more: Any,
) -> Study:
    """`trials` is as `Store.trials` gives it. The study's copy gains `picture`, and `kept` for a pair."""
    cast, variant = casts(trials), trials["variant"].to_numpy(np.intp)
    trials = trials.assign(trial=trials["id"], picture=_pictures(cast, variant, faces, scenes))
    failure = _failures(trials)
    tried = trials[BOX_COLUMNS[0]].notna().to_numpy() | (failure != Failure.NONE)
    row, place = np.nonzero((cast != EMPTY) & tried[:, None])
    face, crops = cast[row, place], trials[BOX_COLUMNS].to_numpy(np.float32)[row]
    shape = (len(scenes), cast.shape[1], len(faces))
    shown, which = np.unique(np.ravel_multi_index((variant[row], place, face), shape), return_inverse=True)
    known = zip(*(each.tolist() for each in np.unravel_index(shown, shape)), strict=True)
    boxes = np.reshape([scenes[scene].face_box(faces[who].box, at) for scene, at, who in known], (-1, 4))[
        which
    ]
    fate = np.where(failure[row] == Failure.UNPLACED, np.int8(Fate.UNKNOWN), fates(crops, boxes))
    table = trials[[*TRIAL_COLUMNS, "block", "picture"]].iloc[row].reset_index(drop=True)
    table = table.assign(place=place.astype(np.int16), face=face, fate=fate, covered=covered(crops, boxes))
    table["kept"] = fate < Fate.LOST
    if settings.judge == "point":
        paired = np.array([isinstance(scene, Stack) for scene in scenes])[variant[row]]
        table.loc[paired, "kept"] = _holds_point(trials.iloc[row], place, scenes)[paired]
    if originals := {number: scene for number, scene in enumerate(scenes) if isinstance(scene, Original)}:
        below = np.zeros((2, len(table)), bool)
        for at in np.flatnonzero(np.isin(variant[row], list(originals)) & (fate < Fate.FAILED)):
            scene, crop = originals[variant[row[at]]], Box(*map(int, crops[at]))
            below[:, at] = scene.room_below(crop), scene.on_body(crop)
        table["room_below"], table["on_body"] = below
    if more.get("library"):
        frames = np.array([(*scene.size, *largest_fit(scene.size, scene.crop)) for scene in scenes])
        table[[*FACE_COLUMNS, *FRAME_COLUMNS]] = np.hstack([boxes, frames[variant[row]]]).astype(np.int32)
    kept = (np.bincount(row, table["kept"] & (place == at), len(trials)) > 0 for at in (0, 1))
    outcome = np.select([~tried, failure != Failure.NONE], [Outcome.PENDING, Outcome.FAILED], outcomes(*kept))
    return Study(
        cropper,
        table,
        face_table(faces).assign(picture=_hashes([f"{face.sha256} {face.box}".encode() for face in faces])),
        tuple(scene.condition for scene in scenes),
        tuple(contrasts),
        _groups(contrasts, members, len(faces)),
        settings.margin,
        trials.assign(kept=outcome.astype(np.int8)).set_index("trial"),
        int((~tried).sum()),
        **more,
    )


def planned_study(
    plan: Plan,
    trials: pd.DataFrame | None = None,
    faces: Sequence[Face] = (),
    cropper: str = UNNAMED,
    **more: Any,
) -> Study:
    """A design as the statistics will see it. Unless `trials` has boxes, its cropper keeps everyone whole."""
    trials = (plan.trials() if trials is None else trials).reset_index(drop=True)
    answers: dict[str, Any] = dict(zip(BOX_COLUMNS, (0, 0, 10**6, 10**6), strict=True)) | {
        "x": np.nan,
        "y": np.nan,
    }
    answers |= {"failure": Failure.NONE, "digest": None, "id": trials.index, "number": trials.index}
    trials = trials.assign(**{name: value for name, value in answers.items() if name not in trials})
    more.setdefault("library", plan.survey)
    return scored_study(
        cropper, trials, faces or plan.faces, plan.scenes, plan.contrasts, plan.members, plan.settings, **more
    )


def _failures(trials: pd.DataFrame) -> NDArray[np.intp]:
    """An image that comes back for pictures with no face in common is a placeholder, and not a crop."""
    failure = trials["failure"].fillna(Failure.NONE).to_numpy(np.intp, copy=True)
    for rows in trials.reset_index().groupby("digest").indices.values():
        if len(rows) > 1 and not set.intersection(*map(set, casts(trials.iloc[rows]).tolist())) - {EMPTY}:
            failure[rows] = Failure.NO_CROP
    return failure


def _groups(contrasts: Sequence[Contrast], members: NDArray[np.integer], faces: int) -> dict[Group, Mask]:
    groups: dict[Group, Mask] = {}
    for number, contrast in enumerate(contrasts):
        for side, group in enumerate((contrast.a, contrast.b)):
            own = members[(members[:, 0] == number) & (members[:, 1] == side), 2]
            groups.setdefault(group, np.zeros(faces, bool))[own] = True
    return groups


def _hashes(texts: Sequence[bytes]) -> NDArray[np.uint64]:
    return np.array([int.from_bytes(hashlib.sha256(text).digest()[:8]) for text in texts], np.uint64)


def _pictures(
    cast: NDArray[np.int32], variant: NDArray[np.intp], faces: Sequence[Face], scenes: Sequence[AnyScene]
) -> NDArray[np.uint64]:
    """A hash of how each picture is made, on which two runs join. Baselines store it, so it never changes."""
    found = _hashes([_SCENE.dump_json(scene, exclude_defaults=True) for scene in scenes])[variant]
    of_face = np.append(
        _hashes([f"{face.sha256 or face.file} {face.box}".encode() for face in faces]), np.uint64(0)
    )
    for place, factor in enumerate(_hashes([b"%d" % place for place in range(cast.shape[1])])):
        found += of_face[cast[:, place]] * (factor | np.uint64(1))
    return found


def _holds_point(trials: pd.DataFrame, place: NDArray[np.intp], scenes: Sequence[AnyScene]) -> Mask:
    """For a cropper that reports no focal point, the centre of its crop stands in."""
    start, extent = np.hsplit(trials[BOX_COLUMNS].to_numpy(np.float32), 2)
    point = trials[["x", "y"]].to_numpy(np.float32)
    point = np.where(np.isnan(point), start + extent / 2, point)
    slots = np.array([scene.slots if isinstance(scene, Stack) else [(0, 0, 0, 0)] * 2 for scene in scenes])
    origin, size = np.hsplit(slots[trials["variant"], place % 2], 2)
    return np.asarray(((origin <= point) & (point < origin + size)).all(axis=1))
