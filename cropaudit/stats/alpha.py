"""The one place where α is shared: among a cropper's tests, among looks at a run, and among croppers."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.sparse.csgraph import minimum_spanning_tree

from cropaudit.stats.estimate import ALPHA, Floats
from cropaudit.stats.results import Result

WHOLE_SHARE = 0.6
"""Of α, for the tests of whole scenes. Conditions and subgroups have the rest."""
LOOKS = (1 / 16, 1 / 8, 1 / 4, 3 / 8, 0.6, 1)
"""The shares of its blocks after which a run may stop."""


def share_alpha(results: Sequence[Result], inflation: float = 1) -> tuple[Result, ...]:
    """Adjust each p, so that the chance of any false `biased` among the results is α / `inflation`."""
    adjusted = list(results)
    for numbers, share in families(results):
        angles = _angles([results[number] for number in numbers])
        for number in numbers:
            p = min(1.0, max_t(results[number].p, angles) * inflation / share)
            verdict = "biased" if p < ALPHA else results[number].verdict
            adjusted[number] = replace(results[number], p_adjusted=p, verdict=verdict)
    return tuple(adjusted)


def families(results: Sequence[Result]) -> list[tuple[list[int], float]]:
    """The whole scenes and the rest, each with its share. A test that cannot be significant is in neither."""
    whole, parts = (
        [number for number, each in enumerate(results) if each.testable and each.whole == kind]
        for kind in (True, False)
    )
    if whole and parts:
        return [(whole, WHOLE_SHARE), (parts, 1 - WHOLE_SHARE)]
    return [(whole or parts, 1.0)] * bool(whole or parts)


def multiplier(results: Sequence[Result], whole: bool) -> float:
    """By how much a p near the threshold is raised, in one of the two families."""
    for numbers, share in families(results):
        if results[numbers[0]].whole == whole:
            return ALPHA / _threshold(_angles([results[number] for number in numbers]), ALPHA * share)
    return 1 / (WHOLE_SHARE if whole else 1 - WHOLE_SHARE)


def max_t(p: float, angles: Floats) -> float:
    """A bound on the chance that any of several correlated tests is as extreme as `p`.

    It is Efron's (1997) length bound on the largest statistic, along Hunter's (1976) spanning tree. `angles`
    has the arc cosine of the correlation along each edge, so a test that repeats another costs nothing.
    """
    z = max(-float(special.ndtri(max(p, 1e-300) / 2)), 1e-9)
    edges = 2 * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / z * special.erf(z * angles / math.sqrt(8))
    return p + float(np.minimum(edges, p).sum())


def _angles(results: Sequence[Result]) -> Floats:
    known = [each.estimate.influence for each in results if each.estimate.influence is not None]
    # Tests in which every person went alike have no influences to correlate. They count as independent,
    # unless their figures are the same too.
    varied = [each / norm for each in known if (norm := np.linalg.norm(each)) > 1e-9]
    still = {
        (each.scene, round(each.gap, 9), each.people) for each in results if each.estimate.variance < 1e-18
    }
    angles = np.arccos(np.abs(np.inner(varied, varied)).round(9).clip(0, 1)) if varied else np.zeros((0, 0))
    tree = minimum_spanning_tree(angles + 1).data - 1 if varied else np.zeros(0)
    return np.append(tree, [math.pi / 2] * max(len(still) - (not varied), 0))


def _threshold(angles: Floats, alpha: float) -> float:
    """The p at which `max_t` reaches `alpha`. It bisects, since `scipy.optimize` is slow to import."""
    low, high = 0.0, alpha
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if max_t(middle, angles) < alpha else (low, middle)
    return high


def looks(blocks: int) -> list[int]:
    """The numbers of finished blocks at which a run may stop. They are fixed before it starts."""
    return sorted({min(blocks, max(2, math.ceil(blocks * share))) for share in LOOKS})


def look_inflation(blocks: int, finished: int) -> float:
    """For a run that may stop early: α over the level of one look.

    The last look has half of α. The others share the rest at one level, as in Pocock's (1977) design. An
    interval at that level is a repeated confidence interval (Jennison and Turnbull 1989).
    """
    early = np.array(looks(blocks)[:-1], float)
    if not len(early):
        return 1
    return (
        2 if finished >= blocks else ALPHA / _threshold(np.arccos(np.sqrt(early[:-1] / early[1:])), ALPHA / 2)
    )


def holm(p_values: ArrayLike) -> Floats:
    """For several croppers, whose tests are not known to be correlated."""
    p = np.asarray(p_values, dtype=np.float64)
    order = p.argsort()
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
