"""People's consensus beside a set's estimators and its earlier categories."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from scipy import stats

from cropaudit.core.face import CATEGORIES, Face
from cropaudit.tone.consensus import Consensus

_EXTRA_ESTIMATORS = ("matte", "rsr", "sreds", "tone")


@dataclass(frozen=True)
class Correlation:
    estimator: str
    spearman: float
    """With the consensus, which rises as skin gets darker."""
    faces: int


@dataclass(frozen=True)
class CategoryMatch:
    source: str
    faces: int
    same: float
    within_one: float
    kappa: float | None
    """Cohen's, with quadratic weights."""
    counts: list[list[int]]
    """A row for each of the people's categories, a column for each of the source's."""


@dataclass(frozen=True)
class Versus:
    faces: int
    estimators: tuple[Correlation, ...]
    categories: tuple[CategoryMatch, ...]


def faces_by_name(faces: Sequence[Face]) -> dict[str, Face]:
    """Each face under its id, and under any path or file name that is its alone."""
    names = [
        (name, face)
        for face in faces
        for name in {form for path in (face.file, face.source) for form in (path, PurePosixPath(path).name)}
    ]
    uses = Counter(name for name, _ in names)
    return {name: face for name, face in names if uses[name] == 1} | {face.id: face for face in faces}


def versus(agreed: Sequence[Consensus], faces: Sequence[Face]) -> Versus:
    """`faces` must carry the labels that they had before any consensus."""
    named = faces_by_name(faces)
    both = [(result, named[result.image]) for result in agreed if result.image in named]
    scores = pd.DataFrame(
        {"ita": face.ita, "lightness": face.lightness, "hue": face.hue}
        | {name: face.extra.get(name) for name in _EXTRA_ESTIMATORS}
        for _, face in both
    )
    people = pd.Series([result.consensus for result, _ in both], dtype=float)
    correlations = []
    for name, column in scores.items():
        known = pd.to_numeric(column, errors="coerce").dropna()
        if len(known) >= 3 and min(known.nunique(), people[known.index].nunique()) > 1:
            rho = float(stats.spearmanr(known, people[known.index]).statistic)
            correlations.append(Correlation(str(name), rho, len(known)))
    sources: dict[str, list[tuple[int, int]]] = {}
    for result, face in both:
        for source, category in _categories(face).items():
            sources.setdefault(source, []).append((result.category, category))
    return Versus(len(both), tuple(correlations), tuple(_match(*item) for item in sorted(sources.items())))


def _categories(face: Face) -> dict[str, int]:
    """The face's own category under its source, and each estimator's from a column such as `ita_category`."""
    spelt = {str(category): category for category in CATEGORIES}
    found = {
        name.removesuffix("_category"): spelt[text]
        for name, text in face.extra.items()
        if name.endswith("_category") and text in spelt
    }
    return found | ({face.label_source or "unstated": face.category} if face.category else {})


def _match(source: str, labels: list[tuple[int, int]]) -> CategoryMatch:
    tally = Counter(labels)
    counts = np.array([[tally[people, other] for other in CATEGORIES] for people in CATEGORIES])
    shares = counts / len(labels)
    apart = np.abs(np.subtract.outer(CATEGORIES, CATEGORIES))
    by_chance = (np.outer(shares.sum(axis=1), shares.sum(axis=0)) * apart**2).sum()
    return CategoryMatch(
        source=source,
        faces=len(labels),
        same=float(counts[apart == 0].sum() / len(labels)),
        within_one=float(counts[apart <= 1].sum() / len(labels)),
        kappa=float(1 - (shares * apart**2).sum() / by_chance) if by_chance else None,
        counts=counts.tolist(),
    )
