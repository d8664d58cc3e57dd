"""From measurements to a category, with a confidence: ordinal regressions fitted on labelled faces."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from cropaudit.core.face import CATEGORIES
from cropaudit.files import read_json, write_json
from cropaudit.tone.reading import Reading
from cropaudit.tone.relative import RelativeModel
from cropaudit.tone.scales import FITZPATRICK, MONK, Scale
from cropaudit.tone.skin import Floats

FORMAT = 1
SHIPPED = Path(__file__).with_name("calibration.json")
COMBINED = "combined"
ESTIMATORS = ("ita", "lightness", "matte", "rsr", "sreds")
"""Hue is measured but has no vote: it is a second axis, and it follows the camera's white balance."""
DOUBTFUL_BELOW = 0.5
_RIDGE = 1.0
_RIDGES = {COMBINED: tuple(_RIDGE * (1 if name == "matte" else 10) for name in ESTIMATORS)}
"""The other estimators take in sheen, and a few hundred faces leave their weights to chance."""
_DARKEST_FOUND = 0.9
"""Sheen and exposure make dark skin read light, so the last boundary is set to take in this share of it."""
_SLIDER_CUTS = (0.34, 0.50, 0.66)
"""Where the categories meet on the Fitzpatrick slider."""
_SCORE_LIMIT = 3.0
"""SREDS is a cubic, so without a limit one odd patch could outvote everything else."""


@dataclass(frozen=True)
class Estimate:
    category: int
    confidence: float
    """The fitted probability of that category."""
    neighbour: int
    position: float
    """On the slider from 0 (light) to 1 (dark)."""

    def level(self, scale: Scale) -> int:
        """The nearest level of a scale among those of the category."""
        levels = [level for level, category in enumerate(scale.categories, 1) if category == self.category]
        return min(max(scale.level_at(self.position), levels[0]), levels[-1])

    @property
    def fitzpatrick(self) -> int:
        return self.level(FITZPATRICK)

    @property
    def monk(self) -> int:
        return self.level(MONK)


@dataclass(frozen=True)
class Tone:
    combined: Estimate
    estimates: dict[str, Estimate]
    """By each estimator alone."""
    doubts: tuple[str, ...]
    """Why a person should look at this face; empty if there is no reason."""


@dataclass(frozen=True)
class Ordinal:
    """A proportional-odds model: a weighted sum of measurements, and the cuts between categories along it."""

    weights: tuple[float, ...]
    cuts: tuple[float, ...]
    """As fitted. They give the probabilities."""
    boundaries: tuple[float, ...]
    """Where one category ends and the next begins."""

    @classmethod
    def fit(cls, values: Floats, categories: Sequence[int], ridge: float | Sequence[float] = _RIDGE) -> Self:
        from scipy.optimize import minimize

        labels = np.subtract(categories, 1)
        # The next set will not have this one's make-up, so every category counts the same.
        importance = len(labels) / len(CATEGORIES) / np.bincount(labels)[labels]
        mean, spread = values.mean(axis=0), values.std(axis=0)
        scaled, width = (values - mean) / spread, values.shape[1]

        def cuts(free: Floats) -> Floats:
            return np.cumsum([free[width], *np.exp(free[width + 1 :])])

        def loss(free: Floats) -> float:
            likely = _probabilities(scaled @ free[:width], cuts(free))[np.arange(len(labels)), labels]
            penalty = np.sum(np.multiply(ridge, free[:width] ** 2))
            return float(penalty / 2 - importance @ np.log(likely + 1e-12))

        # The estimators are near copies of each other. Left free, one would be set against the rest.
        bounds = [(None, 0)] * width + [(None, None)] * len(_SLIDER_CUTS)
        best = minimize(loss, np.zeros(len(bounds)), method="L-BFGS-B", bounds=bounds).x
        weights = best[:width] / spread
        first, second, third = (cuts(best) + mean @ weights).tolist()
        taking_in = float(np.quantile(values[labels == labels.max()] @ weights, 1 - _DARKEST_FOUND))
        last = min(max(taking_in, second + (third - second) / 3), third)
        return cls(tuple(weights.tolist()), (first, second, third), (first, second, last))

    def estimate(self, values: Floats) -> list[Estimate]:
        darkness, cuts = values @ self.weights, np.array(self.boundaries)
        reach = (cuts[-1] - cuts[0]) * _SLIDER_CUTS[0] / (_SLIDER_CUTS[-1] - _SLIDER_CUTS[0])
        positions = np.interp(darkness, [cuts[0] - reach, *cuts, cuts[-1] + reach], [0, *_SLIDER_CUTS, 1])
        estimates = []
        indices, chances = np.searchsorted(cuts, darkness), _probabilities(darkness, np.array(self.cuts))
        for index, odds, position in zip(indices.tolist(), chances, positions, strict=True):
            beside = max((i for i in (index - 1, index + 1) if 0 <= i < len(odds)), key=odds.item)
            estimates.append(Estimate(index + 1, float(odds[index]), beside + 1, float(position)))
        return estimates


def _probabilities(darkness: Floats, cuts: Floats) -> Floats:
    at_most = (1 + np.tanh((cuts - darkness[:, None]) / 2)) / 2
    return np.asarray(np.diff(at_most, prepend=0, append=1))


@dataclass(frozen=True)
class Calibration:
    relative: RelativeModel
    """Fixed with the rest, so that a face's category does not depend on which others came with it."""
    ordinals: dict[str, Ordinal]

    @classmethod
    def fit(cls, readings: Sequence[Reading], categories: Sequence[int], name: str) -> Self:
        relative = RelativeModel.fit(readings, name)
        values = _values(readings, relative)
        ordinals = {key: Ordinal.fit(values[key], categories, _RIDGES.get(key, _RIDGE)) for key in values}
        return cls(relative, ordinals)

    def judge(self, readings: Sequence[Reading]) -> list[Tone]:
        values = _values(readings, self.relative)
        estimates = {key: ordinal.estimate(values[key]) for key, ordinal in self.ordinals.items()}
        tones = []
        for index, (reading, combined) in enumerate(zip(readings, estimates[COMBINED], strict=True)):
            alone = {key: estimates[key][index] for key in ESTIMATORS}
            doubts = list(reading.cautions)
            if combined.confidence < DOUBTFUL_BELOW:
                doubts.append("it lies between categories")
            if sum(abs(estimate.category - combined.category) > 1 for estimate in alone.values()) > 1:
                doubts.append("the estimators disagree")
            tones.append(Tone(combined, alone, tuple(doubts)))
        return tones

    def save(self, path: Path) -> None:
        write_json(path, {"format": FORMAT, **dataclasses.asdict(self)})


def _values(readings: Sequence[Reading], relative: RelativeModel) -> dict[str, Floats]:
    columns = {
        "ita": np.array([reading.ita for reading in readings]),
        "lightness": np.array([reading.lightness for reading in readings]),
        "matte": np.array([reading.matte for reading in readings]),
        "rsr": relative.rsr(readings),
        "sreds": np.clip(relative.sreds(readings), -_SCORE_LIMIT, _SCORE_LIMIT),
    }
    table = np.column_stack([columns[name] for name in ESTIMATORS])
    return {COMBINED: table, **{name: table[:, [index]] for index, name in enumerate(ESTIMATORS)}}


@cache
def shipped_calibration() -> Calibration:
    """Fitted on `starter` by `python -m tools.tone_study --write`."""
    return TypeAdapter(Calibration).validate_python(read_json(SHIPPED, FORMAT))
