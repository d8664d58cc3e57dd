"""A cropper before and after its guard, on the same trials."""

from dataclasses import dataclass

from cropaudit.core.fate import Fate
from cropaudit.stats.results import Finding, Measured
from cropaudit.stats.study import Study

_CORNER = ["crop_left", "crop_top"]


@dataclass(frozen=True)
class Guarding:
    of: str
    crops: int
    """The trials that both answered."""
    moved: int
    added_seconds: float | None
    """To a trial, at the median."""
    lost: tuple[float, float]
    """Of all appearances, before and after."""
    gaps: tuple[Measured, Measured] | None
    """The largest gap before, and the same measure after."""


def guarding(own: Study, before: Finding, guarded: Study, after: Finding) -> Guarding | None:
    first, second = (study.trials.dropna(subset=_CORNER).set_index("number") for study in (own, guarded))
    first, second = first.align(second, join="inner", axis=0)
    if first.empty:
        return None
    # A trial that was worked out in one pass has no time of its own.
    added = (second["seconds"] - first["seconds"])[first["seconds"] > 0]
    largest = before.league and before.league.largest
    same = [each for each in after.measures if largest and _subject(each) == _subject(largest)]
    return Guarding(
        of=own.cropper,
        crops=len(first),
        moved=int((first[_CORNER] != second[_CORNER]).any(axis=1).sum()),
        added_seconds=max(0.0, float(added.median())) if len(added) else None,
        lost=(_lost(own), _lost(guarded)),
        gaps=(largest, same[0]) if largest and same else None,
    )


def _subject(each: Measured) -> tuple[object, ...]:
    return each.measure, each.scene, each.where, each.a, each.b, each.gender


def _lost(study: Study) -> float:
    return float((study.appearances.rows["fate"] == Fate.LOST).mean())
