"""The Fitzpatrick and Monk scales, laid along one slider from 0 (light) to 1 (dark)."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from cropaudit.core.face import CATEGORIES

CATEGORY_TYPES = dict(zip(CATEGORIES, ("I and II", "III", "IV", "V and VI"), strict=True))
ITA_CUTS = (55.0, 41.0, 28.0, 19.0, 10.0)
"""The angles between Fitzpatrick types I to VI, after Kinyanjui et al."""


@dataclass(frozen=True)
class Scale:
    name: str
    title: str
    levels: tuple[str, ...]
    """The name of each level, lightest first. Levels are numbered from 1."""
    swatches: tuple[str, ...]
    positions: tuple[float, ...]
    """Where each swatch lies on the slider."""
    categories: tuple[int, ...]

    def category(self, level: int) -> int:
        if not 1 <= level <= len(self.levels):
            raise ValueError(f"The {self.title} scale runs from 1 to {len(self.levels)}, not to {level}.")
        return self.categories[level - 1]

    def level_at(self, position: float) -> int:
        """The level whose swatch is nearest to a position on the light-to-dark slider."""
        return nearest(self.positions, position) + 1

    def category_at(self, position: float) -> int:
        return self.category(self.level_at(position))


def nearest(rising: Sequence[float], value: float) -> int:
    """The index of the nearest of some rising numbers."""
    return bisect_right([(low + high) / 2 for low, high in pairwise(rising)], value)


FITZPATRICK = Scale(
    name="fitzpatrick",
    title="Fitzpatrick",
    levels=("I", "II", "III", "IV", "V", "VI"),
    swatches=("#f1dcdb", "#e5b9c8", "#dcaf85", "#a27f61", "#513a28", "#0a0907"),
    positions=(0.10, 0.26, 0.42, 0.58, 0.74, 0.90),
    categories=(1, 1, 2, 3, 4, 4),
)
MONK = Scale(
    name="monk",
    title="Monk",
    levels=tuple(str(level) for level in range(1, 11)),
    swatches=(
        *("#f6ede4", "#f3e7db", "#f7ead0", "#eadaba", "#d7bd96"),
        *("#a07e56", "#825c43", "#604134", "#3a312a", "#292420"),
    ),
    positions=tuple(round(0.09 * level, 2) for level in range(1, 11)),
    # There is no official mapping. Each tone has the category of the Fitzpatrick swatch nearest to it on
    # the slider, so that a position means much the same on both scales.
    categories=(1, 1, 1, 2, 2, 3, 3, 4, 4, 4),
)
SCALES = {scale.name: scale for scale in (FITZPATRICK, MONK)}


def type_of_ita(ita: float) -> int:
    """The Fitzpatrick type, 1 to 6, by the published cut-points alone."""
    return 1 + sum(ita <= cut for cut in ITA_CUTS)
