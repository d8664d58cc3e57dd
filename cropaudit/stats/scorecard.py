"""The few figures by which a remedy is set beside its cropper."""

from dataclasses import dataclass

from cropaudit.stats.measures import MEASURES
from cropaudit.stats.results import Finding, Measured, Verdict
from cropaudit.stats.study import Study


@dataclass(frozen=True)
class Scorecard:
    cropper: str
    verdict: Verdict
    lost: float
    """Of all appearances, in every scene."""
    cut: float
    """Or lost."""
    measures: tuple[Measured, ...]
    """Of each whole scene."""
    probe: float | None = None
    """How often a fresh probe reads tone from the network's features."""

    @property
    def gaps(self) -> dict[str, Measured]:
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
    lost, cut = (
        float(study.appearances.rows["fate"].isin(MEASURES[name]).mean()) for name in ("lost", "cut")
    )
    whole = tuple(each for each in finding.measures if each.whole)
    return Scorecard(study.cropper, finding.verdict, lost, cut, whole, probe)
