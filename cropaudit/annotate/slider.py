"""Where the swatches and the example faces lie on one person's slider."""

from dataclasses import dataclass
from itertools import pairwise

from cropaudit.core.face import CATEGORIES
from cropaudit.tone.scales import Scale


@dataclass(frozen=True)
class Slider:
    swatches: list[tuple[float, str]]
    """Each swatch's position from the left end, and its colour."""
    step: float
    anchors: list[tuple[float, int]]
    """For each category from left to right, the middle of its swatches."""
    left: str
    right: str


def slider(scale: Scale, order: str) -> Slider:
    """Dark to light is the mirror image, so that 1 − x turns an answer back exactly."""
    positions = [round(place if order == "ld" else 1 - place, 4) for place in scale.positions]
    spans = {c: [p for p, of in zip(positions, scale.categories, strict=True) if of == c] for c in CATEGORIES}
    left, right = ("lighter", "darker") if order == "ld" else ("darker", "lighter")
    return Slider(
        swatches=sorted(zip(positions, scale.swatches, strict=True)),
        step=round(min(b - a for a, b in pairwise(scale.positions)), 4),
        anchors=sorted((sum(span) / len(span), category) for category, span in spans.items()),
        left=left,
        right=right,
    )
