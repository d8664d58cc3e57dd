"""Everything that `tone agreement` reports, from one table of ranges."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cropaudit.core.face import Face
from cropaudit.tone.consensus import Consensus, consensus
from cropaudit.tone.effects import Effect, Pull, ScaleFit, Shift, effects, pulls, scale_fits, shifts
from cropaudit.tone.ranges import CELL, FACTORS
from cropaudit.tone.reliability import Alpha, Reversal, alpha, reversals
from cropaudit.tone.totals import Totals, own_tone_totals
from cropaudit.tone.versus import Versus, versus

FORMAT = 1


@dataclass(frozen=True)
class Condition:
    scale: str
    order: str
    image_type: str
    people: int
    answers: int


@dataclass(frozen=True)
class ScaleAlpha(Alpha):
    scale: str
    image_type: str


@dataclass(frozen=True)
class Agreement:
    people: int
    answers: int
    images: int
    cells: int
    conditions: tuple[Condition, ...]
    alpha: tuple[ScaleAlpha, ...]
    overall: Alpha
    """Both scales on one slider, from the people whom the consensus counts."""
    scale_fit: tuple[ScaleFit, ...]
    effects: tuple[Effect, ...]
    shifts: tuple[Shift, ...]
    own_tone: tuple[Pull, ...]
    reversed: tuple[Reversal, ...]
    left_out: tuple[str, ...]
    """The people whom `faces` and `overall` do not count. Every other measure is of everyone."""
    faces: tuple[Consensus, ...]
    versus: Versus | None
    totals: Totals

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **dataclasses.asdict(self)}


def conditions(ranges: pd.DataFrame) -> tuple[Condition, ...]:
    return tuple(
        Condition(str(scale), str(order), str(image_type), part["annotator"].nunique(), len(part))
        for (scale, order, image_type), part in ranges.groupby(FACTORS)
    )


def agreement(
    ranges: pd.DataFrame,
    faces: Sequence[Face] | None = None,
    totals: Totals | None = None,
    *,
    keep_reversed: bool = False,
) -> Agreement:
    against = reversals(ranges)
    left_out = tuple(person.annotator for person in against if person.clear and not keep_reversed)
    counted = ranges[~ranges["annotator"].isin(left_out)]
    agreed = consensus(counted)
    return Agreement(
        people=ranges["annotator"].nunique(),
        answers=len(ranges),
        images=ranges["image"].nunique(),
        cells=ranges.groupby(CELL).ngroups,
        conditions=conditions(ranges),
        alpha=tuple(
            ScaleAlpha(**vars(alpha(part, "middle")), scale=str(scale), image_type=str(image_type))
            for (scale, image_type), part in ranges.groupby(["scale", "image_type"])
        ),
        overall=alpha(counted, "tone"),
        scale_fit=scale_fits(ranges),
        effects=effects(ranges),
        shifts=shifts(ranges),
        own_tone=pulls(ranges),
        reversed=against,
        left_out=left_out,
        faces=agreed,
        versus=None if faces is None else versus(agreed, faces),
        totals=dataclasses.replace(totals or Totals(), own_tone=own_tone_totals(ranges)),
    )
