"""SREDS (Bahmani et al. 2021): skin reflectance from a split into diffuse and specular light."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat

from cropaudit.tone.skin import Floats, Patch

PATCH_PIXELS = 128
"""A basis grows with the number of pixels, so every patch is brought to this many."""
_SWEEPS = 30
# (x·y / 3 + 1)³ is the dot product of these scaled monomials. With them, kernel PCA is plain PCA in 20
# dimensions: it needs no matrix of faces by faces, and a saved model holds nobody's measurements.
_POWERS = np.array([powers for powers in itertools.product(range(4), repeat=3) if sum(powers) <= 3])
_SCALES = np.sqrt([6 / math.prod(map(math.factorial, (*p, 3 - sum(p)))) / 3.0 ** sum(p) for p in _POWERS])


def diffuse_bases(patches: Sequence[Patch]) -> Floats:
    """Of each patch's two non-negative bases, the one with the smaller sum."""
    # The NNDSVDa start depends on the unit. In 8-bit levels, the bases are steadier than from 0 to 1.
    bases = factorise(255 * np.stack([_resampled(patch) for patch in patches]))
    return np.asarray(bases[np.arange(len(bases)), bases.sum(axis=2).argmin(axis=1)])


def _resampled(patch: Patch) -> Floats:
    """Means of runs of the pixels, from dark to bright, that weigh the same."""
    order = np.argsort(patch.pixels.sum(axis=1), kind="stable")
    weighed = (np.column_stack([patch.pixels, np.ones(len(order))]) * patch.weights[:, None])[order]
    *totals, weight = np.pad(weighed.cumsum(axis=0), ((1, 0), (0, 0))).T
    ends = np.linspace(0, weight[-1], PATCH_PIXELS + 1)
    return np.asarray(np.diff([np.interp(ends, weight, total) for total in totals]).T / ends[1])


def factorise(pixels: Floats) -> Floats:
    """The two bases of each N×3 matrix in a stack: rank-2 NMF by coordinate descent from an NNDSVDa start."""
    left, values, right = np.linalg.svd(pixels, full_matrices=False)
    factors = [left[..., :2].swapaxes(1, 2), right[:, :2]]
    positive, negative = ([np.maximum(sign * factor, 0) for factor in factors] for sign in (1, -1))
    sizes = [np.prod([_length(part) for part in parts], axis=0) for parts in (positive, negative)]
    scale = np.sqrt(values[:, :2, None] * np.maximum(*sizes))
    starts = [np.where(sizes[0] > sizes[1], *parts) for parts in zip(positive, negative, strict=True)]
    starts = [scale * start / _length(start) for start in starts]
    amounts, bases = (
        np.where(start < 1e-6, pixels.mean(axis=(1, 2), keepdims=True), start) for start in starts
    )
    for _ in range(_SWEEPS):
        _descend(amounts, bases, pixels.swapaxes(1, 2))
        _descend(bases, amounts, pixels)
    return np.asarray(bases)


def _length(rows: Floats) -> Floats:
    return np.asarray(np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-30)


def _descend(free: Floats, fixed: Floats, target: Floats) -> None:
    gram, wanted = fixed @ fixed.swapaxes(1, 2), fixed @ target
    for k in range(2):
        rest = wanted[:, k] - gram[:, k, 1 - k, None] * free[:, 1 - k]
        free[:, k] = np.maximum(rest / (gram[:, k, k, None] + 1e-30), 0)


@dataclass(frozen=True)
class RegionModel:
    """The first kernel principal component of one region's diffuse bases, standardised."""

    mean: Annotated[tuple[float, ...], Field(min_length=3, max_length=3)]
    spread: Annotated[tuple[PositiveFloat, ...], Field(min_length=3, max_length=3)]
    axis: Annotated[tuple[float, ...], Field(min_length=len(_POWERS), max_length=len(_POWERS))]
    offset: float

    @classmethod
    def fit(cls, bases: Floats, lightness: Floats) -> Self:
        mean, spread = bases.mean(axis=0), np.maximum(bases.std(axis=0), 1e-6)
        features = _monomials((bases - mean) / spread)
        axis, offset = first_component(features, lightness)
        return cls(tuple(mean.tolist()), tuple(spread.tolist()), tuple(axis.tolist()), offset)

    def score(self, bases: Floats) -> Floats:
        return np.asarray(_monomials((bases - self.mean) / self.spread) @ self.axis + self.offset)


def _monomials(points: Floats) -> Floats:
    return np.asarray(np.prod(points[:, None, :] ** _POWERS, axis=2) * _SCALES)


def first_component(points: Floats, lightness: Floats) -> tuple[Floats, float]:
    """The axis and offset of the standardised first principal component, signed so that lighter is higher."""
    centred = points - points.mean(axis=0)
    axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    scores = centred @ axis
    axis *= math.copysign(1, scores @ (lightness - lightness.mean())) / max(scores.std(), 1e-6)
    return axis, -float(points.mean(axis=0) @ axis)
