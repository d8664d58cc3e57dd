"""What the measures of a design can show, from simulated audits. Field names are keys of `plan`'s JSON."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy import special

from cropaudit.stats.estimate import ALPHA, group_means
from cropaudit.stats.gap import Gap
from cropaudit.stats.measures import Cell, cells, margin_for
from cropaudit.stats.study import Study

AUDITS = 300
_TESTED = 2
"""`lost` and `cut`. A cropper that never fails spends no α on `failed`."""


@dataclass(frozen=True)
class SceneForecast:
    scene: str
    trials: int
    people: int
    smallest_gap: float | None
    """In the share lost over the whole scene; None where there are too few people to show any."""
    smallest_gap_in_cell: float | None
    """Under one condition: the median over the scene's conditions."""
    chance_equivalent: float
    """That an even-handed cropper's share lost is shown to be within the margin."""


def forecast(study: Study, power: float) -> tuple[SceneForecast, ...]:
    found, audits = list(cells(study)), list(islice(_losses(study), AUDITS))
    whole = [cell for cell in found if cell.whole]

    def gaps(cell: Cell) -> list[Gap]:
        return [cell.sample.gap(lost[cell.rows]) for lost in audits]

    def smallest(cell: Cell) -> float:
        rivals = _TESTED * (len(whole) if cell.whole else len(found) - len(whole))
        return _smallest(gaps(cell), study.measures_alpha / 2 / rivals, power)

    def within(cell: Cell) -> float:
        reach = [max(map(abs, gap.interval(1 - 2 * ALPHA))) for gap in gaps(cell)]
        return float(np.mean(np.array(reach) <= margin_for(cell, study.margin)))

    def of(scene: str) -> SceneForecast:
        own = [cell for cell in whole if cell.scene == scene]
        parts = [smallest(cell) for cell in found if cell.scene == scene and cell.where] or [np.inf]
        sizes = [float(size) if size <= 1 else None for size in (max(map(smallest, own)), np.median(parts))]
        variants = [number for number, each in enumerate(study.conditions) if each.scene == scene]
        trials, people = study.trials["variant"].isin(variants).sum(), min(c.sample.identities for c in own)
        return SceneForecast(scene, int(trials), people, sizes[0], sizes[1], min(map(within, own)))

    return tuple(map(of, dict.fromkeys(cell.scene for cell in whole)))


def _losses(study: Study) -> Iterator[NDArray[np.bool_]]:
    """An even-handed cropper that loses half of all faces, since a gap is hardest to show there.

    Each face draws a score: half of it belongs to the person, a quarter to the face and a quarter to the
    picture. Alone, a face must beat the average face, and in company the average of its picture.
    """
    rng, rows = np.random.default_rng(0), study.appearances.rows
    face, trial = rows["face"].to_numpy(), rows["trial"].to_numpy()
    company = np.bincount(trial)[trial] > 1
    while True:
        person, own = rng.normal(size=(2, len(study.faces)))
        score = (2**0.5 * person[study.people] + own)[face] + rng.normal(size=len(face))
        yield score < np.where(company, group_means(trial, score, len(study.trials))[trial], 0)


def _smallest(gaps: list[Gap], alpha: float, power: float) -> float:
    """What must be added to these chance gaps for a share `power` of them to pass a test at `alpha`."""
    if Gap(0, 1, 1e-12, people := gaps[0].people).p >= alpha:
        return np.inf
    needed = special.stdtrit(people - 1, 1 - alpha / 2)
    return float(np.quantile(np.array([needed * each.error - each.gap for each in gaps], np.float64), power))
