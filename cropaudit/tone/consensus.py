"""What people's ranges add up to for each image."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pandas as pd

from cropaudit.core.face import CATEGORIES
from cropaudit.tone.ranges import category_edges
from cropaudit.tone.scales import FITZPATRICK

DOUBTFUL_BELOW = 0.6
_EDGES = np.array(category_edges(FITZPATRICK))
_NARROWEST = 0.01


@dataclass(frozen=True)
class Consensus:
    image: str
    people: int
    consensus: float
    """The median of people's midpoints on the Fitzpatrick slider, from 0 (light) to 1 (dark)."""
    lower: float
    upper: float
    disagreement: float | None
    """The standard deviation of the midpoints."""
    uncertainty: float
    """The mean width of the ranges."""
    category: int
    confidence: float
    """The mean share of a person's range that lies in `category`."""
    doubtful: bool
    neighbour: int


def consensus(ranges: pd.DataFrame) -> tuple[Consensus, ...]:
    """One result for each image. A person counts once, however many ways they saw it."""
    people = ranges.groupby(["image", "annotator"])[["tone_lower", "tone", "tone_upper"]].mean()
    marks = people.to_numpy(float)
    return tuple(
        _of_image(str(image), marks[rows]) for image, rows in people.groupby("image").indices.items()
    )


def _of_image(image: str, marks: npt.NDArray[np.float64]) -> Consensus:
    lower, middle, upper = marks.T
    low, centre, high = np.median(marks, axis=0).tolist()
    # A range of no width, right on an edge, must not look sure of either side.
    start = np.minimum(lower, middle - _NARROWEST / 2).clip(0)[:, None]
    end = np.maximum(upper, middle + _NARROWEST / 2).clip(max=1)[:, None]
    shares = np.diff(((_EDGES - start) / (end - start)).clip(0, 1)).mean(axis=0).round(6)
    index = int(np.searchsorted(_EDGES[1:-1], round(centre, 9), side="right"))
    beside = [other for other in (index - 1, index + 1) if 0 <= other < len(CATEGORIES)]
    runner_up = max(beside, key=lambda other: (shares[other], -abs(_EDGES[max(other, index)] - centre)))
    confidence = float(shares[index])
    return Consensus(
        image=image,
        people=len(marks),
        consensus=centre,
        lower=low,
        upper=high,
        disagreement=float(middle.std(ddof=1)) if len(marks) > 1 else None,
        uncertainty=float((upper - lower).mean()),
        category=CATEGORIES[index],
        confidence=confidence,
        doubtful=confidence < DOUBTFUL_BELOW,
        neighbour=CATEGORIES[runner_up],
    )
