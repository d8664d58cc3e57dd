"""The few figures by which a remedy is set beside its cropper."""

from dataclasses import dataclass
from typing import Any

from cropaudit.core.fate import Fate
from cropaudit.stats.library import unedited
from cropaudit.stats.measures import MEASURES
from cropaudit.stats.results import Finding, Result, Verdict
from cropaudit.stats.study import Study

_CORNER = ["crop_left", "crop_top"]


@dataclass(frozen=True)
class Scorecard:
    cropper: str
    verdict: Verdict
    lost: float
    """Of all appearances, in every scene."""
    cut: float
    """Or lost."""
    measures: tuple[Result, ...]
    """Of each whole scene."""
    probe: float | None = None
    """How often a fresh probe reads tone from the network's features."""

    @property
    def gaps(self) -> dict[str, Result]:
        """In faces lost, by scene."""
        return {each.scene: each for each in self.measures if each.measure == "lost"}


@dataclass(frozen=True)
class HeldOut:
    """An audit of people whom a remedy was not fitted to."""

    faces: str
    people: int
    trials: int
    command: str
    """It repeats the audit, with a report."""
    results: tuple[Scorecard, ...]
    """The cropper as it was comes first."""


def scorecard(study: Study, finding: Finding, probe: float | None = None) -> Scorecard:
    fates = study.fates["fate"][study.counted & (study.column("fate") < Fate.FAILED)]
    lost, cut = (float(fates.isin(MEASURES[name]).sum() / max(len(fates), 1)) for name in ("lost", "cut"))
    whole = tuple(each for each in finding.results if each.whole and each.measure in MEASURES)
    return Scorecard(study.cropper, finding.verdict, lost, cut, whole, probe)


def remedy(
    own: Study, before: Finding, changed: Study, after: Finding, temperature: float | None
) -> dict[str, Any]:
    """`remedy` in `summary.json`: a cropper before and after, on the same trials."""
    first, second = (study.trials.dropna(subset=_CORNER).set_index("number") for study in (own, changed))
    if own.library:  # As in its other figures: neither an edited photograph nor one that was shown again.
        first = first[first["id"].isin(own.fates["trial"][unedited(own)])]
    first, second = first.align(second, join="inner", axis=0)
    figures: dict[str, Any] = {"of": own.cropper, "temperature": temperature, "crops": len(first)}
    figures["moved"] = int((first[_CORNER] != second[_CORNER]).any(axis=1).sum())
    for when, study, finding, shared in (("before", own, before, first), ("after", changed, after, second)):
        gaps, no_face = (
            [each.gap for each in finding.pair_rates if each.a_total],
            finding.checks["no_face"]["rate"],
        )
        figures[f"gap_{when}"] = gaps[0] if study.pooled and gaps else max(map(abs, gaps), default=None)
        figures[f"face_kept_{when}"] = None if no_face is None else 1 - no_face
        figures[f"lost_{when}"] = scorecard(study.only(study.fates["trial"].isin(shared["id"])), finding).lost
    return figures


def added_seconds(own: Study, changed: Study) -> float | None:
    """To a trial, at the median. A trial that was worked out in one pass has no time of its own."""
    first, second = (study.trials.set_index("number")["seconds"] for study in (own, changed))
    added = (second - first[first > 0]).dropna()
    return max(0.0, float(added.median())) if len(added) else None
