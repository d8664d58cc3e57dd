"""Several croppers side by side. The more are tested, the likelier it is that a fair one looks biased."""

import dataclasses
from collections.abc import Sequence

from cropaudit.core.edit import OF_SKIN
from cropaudit.stats.estimate import ALPHA, holm
from cropaudit.stats.measures import ALONE
from cropaudit.stats.results import Finding, Measured, Placing
from cropaudit.stats.verdict import rung


def placed(findings: Sequence[Finding]) -> list[Finding]:
    """A cropper's least adjusted p speaks for all of its tests, and Holm's method shares α among them."""
    least = [
        min(
            [1, *(test.p_adjusted for test in each.tests), *(test.p_adjusted for test in each.measures)]
            + [cause.p_adjusted for cause in each.causes if cause.change in OF_SKIN]
        )
        for each in findings
    ]
    return [
        dataclasses.replace(finding, league=_placing(finding, p, len(findings)))
        for finding, p in zip(findings, holm(least).tolist(), strict=True)
    ]


def _placing(finding: Finding, p: float, croppers: int) -> Placing:
    general = [each for each in finding.measures if finding.is_general(each)]
    alone = [each for each in general if each.measure == "lost" and each.where == ALONE]
    return Placing(
        croppers=croppers,
        p_adjusted=p,
        verdict="inconclusive" if finding.verdict == "biased" and p >= ALPHA else finding.verdict,
        easy=_widest(rung(general, easiest=True) or alone),
        hard=_widest(rung(general, easiest=False)),
        largest=finding.harm or _largest(finding),
    )


def _largest(finding: Finding) -> Measured | None:
    """Of the gaps that were shown or, if none was, of the whole scenes: a cell's would be mostly chance."""
    shown = [each for each in finding.measures if each.verdict == "biased"]
    largest = max(shown, key=lambda each: (finding.is_general(each), each.least_gap), default=None)
    return largest or _widest([each for each in finding.measures if each.whole])


def _widest(measures: Sequence[Measured]) -> Measured | None:
    return max(measures, key=lambda each: abs(each.gap), default=None)
