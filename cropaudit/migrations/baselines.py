"""Baselines of formats 1 and 2. They hold a design's settings and its fates, but not its pictures, so the
design is planned again and the fates are put back into it.
"""

import base64
import hashlib
import itertools
import json
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.face import FaceSet
from cropaudit.core.fate import Fate
from cropaudit.core.trial import AS_AUDITED, EMPTY, Purpose, casts
from cropaudit.design.pairing import Pairing, choose_pairs
from cropaudit.design.settings import Canvas, Settings
from cropaudit.design.trial_plan import plan_for
from cropaudit.errors import InputError
from cropaudit.faces.pictures import with_checksums
from cropaudit.scoring import planned_study
from cropaudit.stats.study import Study

_PLACES, _MOST_BYTES = 5, 500_000_000


def stored_settings(data: dict[str, Any]) -> dict[str, Any]:
    """In the form of format 3. A setting that was not used was left out."""
    usual = Settings().model_dump(mode="json", exclude={"canvas", "library", "labels", "columns"})
    stored = {
        key: value
        for key, value in data["design"]["settings"].items()
        if key in usual or key in Canvas.model_fields
    }
    standard = stored.get("pairing") == "crossed" and stored.get("scenes")
    return usual | stored | {"faces": None, "protocol": "standard" if standard else "pairs"}


def stored_studies(data: dict[str, Any], faces: FaceSet, given: Settings) -> list[Study]:
    """`faces` and `given` are of the run that is to be checked, since a baseline names no files."""
    values = stored_settings(data) | {"faces": given.faces, "backdrops": given.backdrops}
    canvas = {key: values.pop(key) for key in Canvas.model_fields if key in values}
    settings = Settings.parse(values | {"canvas": canvas}, "The baseline")
    plan, pairing = plan_for(faces, settings), choose_pairs(faces, settings)
    used = with_checksums(faces, plan.faces)
    ranks, order, checksum = _lined_up(
        pairing, [(face.id, face.sha256, *face.box) for face in used], settings
    )
    if checksum != data["design"]["pairs"]:
        raise InputError(
            "The baseline was made from other faces or labels than this run's. Use that set, or make a new "
            "baseline."
        )
    trials = pd.concat([plan.trials(slow) for slow in (False, True)], ignore_index=True)
    audited = np.array([scene.condition.variation == AS_AUDITED for scene in plan.scenes])
    trials = trials[audited[trials["variant"]] & ~trials["purpose"].isin([Purpose.SELF, Purpose.RECHECK])]
    cast = np.pad(np.append(ranks, EMPTY)[casts(trials)], [(0, 0), (0, _PLACES)], constant_values=EMPTY)
    pictures = pd.DataFrame(np.column_stack([(audited.cumsum() - 1)[trials["variant"]], cast[:, :_PLACES]]))
    trials, pictures = trials[~pictures.duplicated().to_numpy()], pictures.drop_duplicates()
    studies = []
    for result in data["results"]:
        if data["format"] > 1:
            rows = _unpacked(result["fates"], "<i4").reshape(1 + 2 * _PLACES, -1).T
            at = pd.MultiIndex.from_frame(pictures).get_indexer(
                pd.MultiIndex.from_arrays(list(rows[:, : 1 + _PLACES].T))
            )
            shown, fates = trials.iloc[at[at != EMPTY]], rows[at != EMPTY, 1 + _PLACES :]
        else:
            shares = _unpacked(result["shares"], "<f8").reshape(3, len(order))[:, order.argsort()]
            shown, fates = _from_shares(
                trials[trials["purpose"] == Purpose.PAIR], shares.T, min(settings.repeats, 3)
            )
        study = planned_study(plan, shown, used, result["cropper"], knows_cuts=data["format"] > 1)
        fate = fates[study.column("trial"), study.column("place")]
        if not np.isin(fate, [EMPTY, *Fate]).all():
            raise ValueError("an unknown fate")
        study.fates["fate"], study.fates["kept"] = (
            np.where(fate == EMPTY, Fate.UNKNOWN, fate),
            fate < Fate.LOST,
        )
        studies.append(study)
    return studies


def _unpacked(text: str, kind: str) -> NDArray[Any]:
    return np.frombuffer(zlib.decompressobj().decompress(base64.b64decode(text), _MOST_BYTES), kind)


def _lined_up(
    pairing: Pairing, faces: list[tuple[Any, ...]], settings: Settings
) -> tuple[NDArray[np.intp], NDArray[np.intp], str]:
    """How those formats numbered the faces and ordered the pairs, and their checksum of both."""

    def ranks(items: list[tuple[Any, ...]]) -> NDArray[np.intp]:
        return np.argsort(sorted(range(len(items)), key=items.__getitem__))

    groups, pairs = [(each.a.name, each.b.name) for each in pairing.contrasts], pairing.pairs
    keys = np.stack([ranks(faces)[pairs["b"]], ranks(faces)[pairs["a"]], ranks(groups)[pairs["comparison"]]])
    met = hashlib.sha256(keys[:, order := np.lexsort(keys)].astype("<i4").tobytes()).hexdigest()
    scenes = settings.shown if {*settings.shown} - {"stacked", "side-by-side"} else ()
    whole = json.dumps([sorted(faces), sorted(groups), met, *scenes])
    return ranks(faces), order, hashlib.sha256(whole.encode()).hexdigest()[:16]


def _from_shares(
    trials: pd.DataFrame, shares: NDArray[np.float64], repeats: int
) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    """Format 1 has, for each pair, the shares of trials that kept the first group, no face and the first
    slot.

    Those are turned into the outcomes that give them, or with over three repeats the nearest ones.
    """
    outcomes = [
        (Fate.WHOLE, Fate.LOST),
        (Fate.LOST, Fate.WHOLE),
        (Fate.WHOLE,) * 2,
        (Fate.LOST,) * 2,
        (Fate.FAILED,) * 2,
    ]
    showings = list(itertools.combinations_with_replacement(range(len(outcomes)), repeats))
    ways = np.array(sorted(itertools.product(showings, showings), key=lambda way: sum(way, ()).count(4)))
    decided, answered = (ways < 2).sum(axis=(1, 2)), (ways < 4).sum(axis=(1, 2))
    counts = [
        (ways == [[0], [1]]).sum(axis=(1, 2)),
        (ways == 3).sum(axis=(1, 2)),
        (ways == 0).sum(axis=(1, 2)),
    ]
    given = np.column_stack(
        [
            np.where(of, n / np.maximum(of, 1), -9)
            for n, of in zip(counts, (decided, answered, decided), strict=True)
        ]
    )
    distinct, which = np.unique(np.nan_to_num(shares, nan=-9), axis=0, return_inverse=True)
    way = np.abs(distinct[:, None] - given).sum(axis=2).round(9).argmin(axis=1)[which.ravel()]
    chosen = ways[way[trials["pair"]], trials["ordering"]].ravel()
    return trials.iloc[np.arange(len(trials)).repeat(repeats)], np.array(outcomes, np.intp)[chosen]
