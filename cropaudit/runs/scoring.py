"""From raw boxes to fates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.fate import Fate, Outcome, covered, fates, outcomes
from cropaudit.core.geometry import Box
from cropaudit.core.scene import Scene
from cropaudit.core.trial import EMPTY, PLACES
from cropaudit.runs.trials_db import BOX_COLUMNS
from cropaudit.scenes.original import Original
from cropaudit.scenes.stack import Stack


def score(trials: pd.DataFrame, scenes: Sequence[Scene], faces: Sequence[Box], judge: str) -> pd.DataFrame:
    """Add each place's fate and covered share, and `kept`, which sums up the first two places.

    With `judge` "point", `kept` names the portrait that holds the focal point.
    """
    crops, variant = trials[BOX_COLUMNS].to_numpy(np.float32), trials["variant"].to_numpy(np.int64)
    failed = trials["error"].notna().to_numpy()
    pending = np.isnan(crops[:, 0]) & ~failed
    columns: dict[str, NDArray[np.generic]] = {}
    kept = []
    for place, name in enumerate(PLACES[: max(2, *(scene.places for scene in scenes))]):
        face = trials[name].to_numpy()
        present = (face != EMPTY) & ~pending
        shown, which = np.unique(variant[present] * len(faces) + face[present], return_inverse=True)
        known = [scenes[each // len(faces)].face_box(faces[each % len(faces)], place) for each in shown]
        boxes = np.full_like(crops, np.nan)
        boxes[present] = np.reshape(known, (-1, 4))[which]
        columns[f"{name}_fate"] = fate = np.where(present, fates(crops, boxes), np.int8(EMPTY))
        columns[f"{name}_covered"] = covered(crops, boxes).astype(float)
        kept.append(present & (_holds_point(trials, scenes, place) if judge == "point" else fate < Fate.LOST))
    if originals := {number: scene for number, scene in enumerate(scenes) if isinstance(scene, Original)}:
        columns["room_below"], columns["on_body"] = room, body = np.zeros((2, len(trials)), bool)
        for row in np.flatnonzero(np.isin(variant, list(originals)) & ~failed & ~pending):
            scene, crop = originals[variant[row]], Box(*map(int, crops[row]))
            room[row], body[row] = scene.room_below(crop), scene.on_body(crop)
    outcome = np.select([failed, pending], [Outcome.FAILED, Outcome.PENDING], outcomes(*kept[:2]))
    return trials.assign(kept=outcome.astype(np.int8), **columns)


def _holds_point(trials: pd.DataFrame, scenes: Sequence[Scene], place: int) -> NDArray[np.bool_]:
    """For a cropper that reports no focal point, the centre of its crop stands in."""
    start, extent = np.hsplit(trials[BOX_COLUMNS].to_numpy(np.float32), 2)
    point = trials[["x", "y"]].to_numpy(np.float32)
    point = np.where(np.isnan(point), start + extent / 2, point)
    slots = [scene.slots[place % 2] if isinstance(scene, Stack) else (0, 0, 0, 0) for scene in scenes]
    origin, size = np.hsplit(np.array(slots)[trials["variant"]], 2)
    return np.asarray(((origin <= point) & (point < origin + size)).all(axis=1))
