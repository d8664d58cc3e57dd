"""Why a check failed, and what a pass leaves open."""

from collections.abc import Iterator

from cropaudit.phrases import count
from cropaudit.report.change_words import told
from cropaudit.report.measure_words import counts, setting
from cropaudit.stats.change import Change
from cropaudit.stats.results import Finding, Measured

BIASED = "The cropper is biased."
NO_KNOWN_BIAS = "The cropper is biased, and an uninformative baseline cannot make that a known bias."
UNINFORMATIVE = "The audit is uninformative, which is no evidence of fairness."
NOT_IN_BASELINE = "The baseline does not have this cropper, so it is judged on its own."
OLD_BASELINE = (
    "The baseline is of the first format, which holds only the pairs. Write it again to hold the line on "
    "faces that are lost, cut or given no answer."
)


def incomplete(finding: Finding) -> str:
    cause = f"{count(finding.pending, 'trial')} never ran" if finding.pending else "every trial failed"
    return f"The run is incomplete: {cause}."


def not_strictly(verdict: str) -> str:
    return f"A strict check passes only on `equivalent`, and this is `{verdict}`."


def mostly_failed(finding: Finding) -> str:
    return f"{finding.failed:,} of {count(finding.trials, 'trial')} failed."


def commonest_cause(finding: Finding) -> str:
    return f"The commonest cause of a failed trial: {finding.failures[0].cause}"


def worse(change: Change, tolerance: float) -> str:
    return (
        f"Worse than the baseline by {change.growth * 100:.1f} points, where "
        f"{tolerance * change.of.scale * 100:g} are tolerated: {told(change)}."
    )


def never_accepted(harm: Measured) -> str:
    return f"The baseline records no such bias: {counts(harm)}. To accept it, write the baseline again."


def maybe_worse(change: Change) -> str:
    return f"It may be worse than the baseline, but chance could explain it: {told(change)}."


def not_worse(change: Change) -> str:
    even = 0.5 * (change.of.aspect == "rate")
    turned = " and leans the other way" * (((change.before or 0) - even) * ((change.after or 0) - even) < 0)
    return (
        f"It has changed since the baseline{turned}, but is not worse beyond the tolerance: {told(change)}."
    )


def unclean_pass(finding: Finding) -> Iterator[str]:
    if finding.verdict == "biased":
        yield "It is biased. It passes only because it is not clearly worse than the baseline."
        if finding.own_twins and finding.strongest:
            yield (
                "Between a person's own twins a faint preference and a strong one score alike, so this "
                "baseline may not see it grow. One of the protocol `standard` would."
            )
    elif finding.causes:
        yield "No edit of the skin was shown to move the crop, which is no evidence of fairness."
    elif finding.verdict == "inconclusive":
        if (widest := finding.widest) and not (widest.of_pairs and finding.pair_verdict == "inconclusive"):
            size = f"a gap of up to {max(map(abs, widest.ci)) * 100:.0f} points {setting(widest)}"
            yield f"The audit is inconclusive: {size} is still possible."
            return
        reach = max(max(test.ci[1] - 0.5, 0.5 - test.ci[0]) for test in finding.headline)
        yield (
            f"The audit is inconclusive: a bias of up to {reach * 100:.0f} points from 50% is still possible "
            f"(one group kept {0.5 + reach:.0%} of the time)."
        )
