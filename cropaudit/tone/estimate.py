"""From ITA to a category, by published cut-points. Nothing here is fitted."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from cropaudit.core.face import CATEGORIES, Face
from cropaudit.tone.scales import FITZPATRICK, ITA_CUTS, MONK, type_of_ita

DOUBTFUL_BELOW = 0.6
LIGHT_MOVES_ITA = 20
"""The standard deviation of one face's ITA under ordinary changes of light, in degrees."""
_EDGES = (np.inf, *ITA_CUTS[1:4], -np.inf)
_SLIDER = (0, *((light + dark) / 2 for light, dark in pairwise(FITZPATRICK.positions)), 1)


@dataclass(frozen=True)
class Estimate:
    category: int
    confidence: float
    """The chance of measuring the same category in other light."""
    neighbour: int
    """The category across the nearest cut-point."""
    position: float
    """On the slider from 0 (light) to 1 (dark)."""
    fitzpatrick: int
    monk: int


def estimate(ita: float) -> Estimate:
    kind = type_of_ita(ita)
    category = FITZPATRICK.category(kind)
    above, below = _EDGES[category - 1 : category + 1]
    elsewhere = NormalDist(ita, LIGHT_MOVES_ITA)
    position = float(np.interp(-ita, np.negative([90, *ITA_CUTS, -90]), _SLIDER))
    levels = [level for level, held in enumerate(MONK.categories, 1) if held == category]
    return Estimate(
        category=category,
        confidence=elsewhere.cdf(above) - elsewhere.cdf(below),
        neighbour=category + (-1 if above - ita < ita - below else 1),
        position=position,
        fitzpatrick=kind,
        monk=min(max(MONK.level_at(position), levels[0]), levels[-1]),
    )


def measured_category(face: Face) -> int | None:
    """As stored or, for a set that stores only the angle, by that."""
    if (stored := face.extra.get("measured_category", "")) in map(str, CATEGORIES):
        return int(stored)
    return None if face.ita is None else estimate(face.ita).category
