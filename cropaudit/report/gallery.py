"""Example pairs for the report, chosen by rule, with the crop drawn on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageOps

from cropaudit.core.fate import Outcome
from cropaudit.core.geometry import Box
from cropaudit.core.scene import Scene
from cropaudit.core.trial import PLACES, Kind
from cropaudit.faces.portraits import Portraits
from cropaudit.phrases import count
from cropaudit.report.rendering import picture_uri
from cropaudit.report.row_names import short_name
from cropaudit.runs.trial_result import unpack_map
from cropaudit.runs.trials_db import BOX_COLUMNS
from cropaudit.stats.comparisons import tally
from cropaudit.stats.study import Study

PAIRS_SHOWN = 4
RULE = (
    f"Up to {PAIRS_SHOWN} pairs are drawn at random with the run's seed: one for each kind of result that "
    "occurred, and the rest from all pairs. So they show the range of results, not their proportions."
)
_LONG_SIDE = 760


@dataclass(frozen=True)
class View:
    ordering: str
    outcome: str
    crop: str
    saliency: str | None


@dataclass(frozen=True)
class Example:
    result: str
    alike: str
    faces: str
    views: tuple[View, ...]


def examples(
    study: Study, layout: Scene, portraits: Portraits, saliency: Callable[[int], bytes | None], seed: int
) -> list[Example]:
    trials = study.of_kind(Kind.PAIR, [0])
    trials = trials[trials["kept"] != Outcome.FAILED]
    counts = tally(study, trials)
    shares = counts.shares
    kinds = np.select([shares > 0.5, shares < 0.5, shares == 0.5], [0, 1, 2], 3)
    order = np.random.default_rng([seed, 2]).permutation(np.flatnonzero(counts.tried))
    firsts = order[np.unique(kinds[order], return_index=True)[1]]
    chosen = pd.unique(np.concatenate([firsts, order[:PAIRS_SHOWN]]))[:PAIRS_SHOWN]

    found = []
    for number in sorted(chosen, key=kinds.__getitem__):
        pair = study.pairs.iloc[number]
        contrast = study.contrasts[pair["comparison"]]
        a, b = ("lighter face", "darker face") if study.pooled else ("first face", "second face")
        shown = (
            trials[trials["pair"] == number].sort_values(["ordering", "repeat"]).drop_duplicates("ordering")
        )
        names = study.faces["face"]
        found.append(
            Example(
                (f"The {a} was kept", f"The {b} was kept", "A split", "No single face was kept")[
                    kinds[number]
                ],
                f"{(kinds[order] == kinds[number]).sum():,} of {count(len(order), 'pair')} ended so",
                f"{names[pair['a']]} ({short_name(contrast.a)}) "
                f"and {names[pair['b']]} ({short_name(contrast.b)})",
                tuple(
                    _view(trial, study, layout, portraits, saliency(int(trial["id"])))
                    for _, trial in shown.iterrows()
                ),
            )
        )
    return found


def _view(
    trial: "pd.Series[float]", study: Study, layout: Scene, portraits: Portraits, packed: bytes | None
) -> View:
    canvas = layout.draw([int(trial[place]) for place in PLACES], portraits)
    canvas.thumbnail((_LONG_SIDE, _LONG_SIDE))
    scale = canvas.height / layout.size.height
    box = Box(*(round(trial[name] * scale) for name in BOX_COLUMNS))
    marked = canvas.copy()
    # Black beside yellow shows on any picture, in print and to any eye.
    # Dimming what was cut off would misstate a skin tone.
    for width, colour in ((7, "black"), (5, "#ffd400")):
        ImageDraw.Draw(marked).rectangle(
            (box.left, box.top, box.right, box.bottom), outline=colour, width=width
        )
    kept = Outcome(int(trial["kept"]))
    outcome = study.slots[kept] if kept <= Outcome.BOTTOM else kept.name.lower()
    heat = picture_uri(_heat(canvas, unpack_map(packed))) if packed else None
    return View("AB"[int(trial["ordering"])], outcome, picture_uri(marked), heat)


def _heat(canvas: Image.Image, scores: Image.Image) -> Image.Image:
    colours = ImageOps.colorize(
        scores.resize(canvas.size, Image.Resampling.BICUBIC), "#0b0830", "#fcf480", "#c73e4c"
    )
    return Image.blend(canvas.convert("L").convert("RGB"), colours, 0.72)
