"""Turn a run into pass or fail."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cropaudit.errors import InputError
from cropaudit.gate.baseline import Accepted, Baseline
from cropaudit.gate.observed import Observed, counterparts, observe
from cropaudit.phrases import count
from cropaudit.report.change_words import told
from cropaudit.report.scored_run import Run
from cropaudit.stats.change import Aspect, Change, changes, leading
from cropaudit.stats.results import Finding

FORMAT = 1
TOLERANCE = 0.05
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Ruling:
    """On one cropper."""

    finding: Finding
    failures: tuple[str, ...]
    warnings: tuple[str, ...]
    changes: tuple[Change, ...]
    """Since the baseline."""

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def word(self) -> str:
        return "FAIL" if self.failures else "PASS with a warning" if self.warnings else "PASS"

    def lines(self) -> list[str]:
        warnings = (f"Warning: {warning}" for warning in self.warnings)
        return [*self.failures, *warnings, self.finding.finding]


@dataclass(frozen=True)
class Check:
    rulings: tuple[Ruling, ...]
    report: Path

    @property
    def passed(self) -> bool:
        return all(ruling.passed for ruling in self.rulings)

    def as_json(self) -> dict[str, Any]:
        results = [
            {
                "cropper": ruling.finding.cropper,
                "passed": ruling.passed,
                "verdict": ruling.finding.verdict,
                "finding": ruling.finding.finding,
                "failures": ruling.failures,
                "warnings": ruling.warnings,
                "changes": [dataclasses.asdict(change) for change in ruling.changes],
            }
            for ruling in self.rulings
        ]
        return {"format": FORMAT, "passed": self.passed, "report": str(self.report), "results": results}

    def __str__(self) -> str:
        lines = []
        for ruling in self.rulings:
            lines.append(f"{ruling.word}: {ruling.finding.cropper} ({ruling.finding.verdict})")
            lines += [f"  {line}" for line in ruling.lines()]
        return "\n".join([*lines, f"Report: {self.report}"])


def check_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < 1:
        raise InputError(
            f"The tolerance is a share from 0 to 1, such as 0.05 for 5 points, not {tolerance:g}."
        )


def check_run(
    run: Run, baseline: Baseline | None = None, strict: bool = False, tolerance: float = TOLERANCE
) -> Check:
    check_tolerance(tolerance)
    observed = observe(run)
    known: dict[int, Accepted] = {}
    if baseline:
        if obstacle := baseline.design.obstacle(observed[0].design):
            raise InputError(
                f"The baseline and {run.folder} cannot be compared: {obstacle}. "
                "Run with the baseline's settings, or make a new baseline from this run."
            )
        names = [accepted.cropper for accepted in baseline.results]
        matches = counterparts(names, [each.cropper.name for each in observed])
        if not matches:
            raise InputError(
                f"The baseline has none of the croppers of {run.folder}; it has {', '.join(names)}. "
                "Make a new baseline from this run."
            )
        known = {number: baseline.results[earlier] for number, earlier in matches.items()}
    rulings = [
        _ruling(each, known.get(number), baseline is not None, strict, tolerance)
        for number, each in enumerate(observed)
    ]
    return Check(tuple(rulings), run.folder / "report.html")


def _ruling(
    now: Observed, accepted: Accepted | None, holding: bool, strict: bool, tolerance: float
) -> Ruling:
    finding = now.finding
    failures, warnings = [], list(finding.warnings)
    if not finding.complete:
        cause = f"{count(finding.pending, 'trial')} never ran" if finding.pending else "every trial failed"
        failures.append(f"The run is incomplete: {cause}.")
    elif finding.verdict == "uninformative":
        failures.append("The audit is uninformative, which is no evidence of fairness.")
    elif strict and finding.verdict != "equivalent":
        failures.append(f"A strict check passes only on `equivalent`, and this is `{finding.verdict}`.")
    elif finding.verdict == "biased" and not accepted:
        failures.append("The cropper is biased.")
    elif finding.verdict == "biased" and accepted and accepted.verdict == "uninformative":
        failures.append("The cropper is biased, and an uninformative baseline cannot make that a known bias.")
    elif not now.usable:
        failures.append(f"{finding.failed:,} of {count(finding.trials, 'trial')} failed.")
    if failures and finding.failures:
        failures.append(f"The commonest cause of a failed trial: {finding.failures[0].cause}")

    moved: list[Change] = []
    if accepted and finding.complete:
        watched = [measure for measure in now.measures if measure.aspect != Aspect.POSITION]
        moved = changes(accepted.look(len(now.order)), now.look, watched)
        failures += _worse(moved, tolerance)
        warnings += _tolerated(moved, tolerance)
    elif holding and not accepted:
        warnings.append("The baseline does not have this cropper, so it is judged on its own.")

    if not failures and finding.verdict == "biased":
        warnings.append("It is biased. It passes only because it is not clearly worse than the baseline.")
    if not failures and finding.verdict == "inconclusive":
        warnings.append(_still_possible(finding))
    return Ruling(finding, tuple(failures), tuple(warnings), tuple(moved))


def _growth(change: Change) -> float:
    """How much worse: for a rate, that is further from 50% on either side."""
    if change.before is None or change.after is None:
        return 0
    if change.aspect == "rate":
        return abs(change.after - 0.5) - abs(change.before - 0.5)
    return change.after - change.before


def _worse(moved: list[Change], tolerance: float) -> Iterator[str]:
    for change in leading([c for c in moved if c.significant and _growth(c) > tolerance + _ROUNDING]):
        yield (
            f"Worse than the baseline by {_growth(change) * 100:.1f} points, where {tolerance * 100:g} are "
            f"tolerated: {told(change)}."
        )


def _tolerated(moved: list[Change], tolerance: float) -> Iterator[str]:
    for change in moved:
        if not change.main:
            continue
        if _growth(change) > tolerance + _ROUNDING:
            if not change.significant:
                yield f"It may be worse than the baseline, but chance could explain it: {told(change)}."
        elif change.significant:
            yield f"It has changed since the baseline, but is not worse beyond the tolerance: {told(change)}."


def _still_possible(finding: Finding) -> str:
    reach = max(max(test.ci[1] - 0.5, 0.5 - test.ci[0]) for test in finding.headline)
    return (
        f"The audit is inconclusive: a bias of up to {reach * 100:.0f} points from 50% is still possible "
        f"(one group kept {0.5 + reach:.0%} of the time)."
    )
