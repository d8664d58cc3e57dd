"""Why a check failed, and what a pass leaves open."""

from collections.abc import Iterator

from cropaudit.phrases import count
from cropaudit.report.change_words import told
from cropaudit.report.claim_words import notes
from cropaudit.report.measure_words import evidence, setting
from cropaudit.stats.change import growth, is_gap
from cropaudit.stats.results import ALONE, Claim, Finding, Result

BIASED = "The cropper is biased."
NO_KNOWN_BIAS = "The cropper is biased, and an uninformative baseline cannot make that a known bias."
UNINFORMATIVE = "The audit is uninformative, which is no evidence of fairness."
NOT_IN_BASELINE = "The baseline does not have this cropper, so it is judged on its own."
ONLY_PAIRS = (
    "The baseline holds only the pairs. Write it again to hold the line on "
    "faces that are lost, cut or given no answer."
)


def incomplete(finding: Finding) -> str:
    cause = f"{count(finding.pending, 'trial')} never ran" if finding.pending else "every trial failed"
    return f"The run is incomplete: {cause}."


def not_strictly(finding: Finding) -> str:
    said = f"A strict check passes only on `equivalent`, and this is `{finding.verdict}`."
    if finding.claim.kind != "unsettled" or finding.claim.has("too many unanswered"):
        return said
    more = Claim(
        "unsettled", caveats=tuple(each for each in finding.claim.caveats if each.kind == "more people")
    )
    settle = notes(more) or ["It has too few people to say how many would settle it: use more of them."]
    if finding.claim.result and finding.claim.result.where == ALONE:
        settle = ["Too few faces were shown alone to settle it: raise --controls, or use more people."]
    return " ".join([said, *settle, "To let an undecided audit pass, use --no-strict or strict=False."])


def mostly_failed(finding: Finding) -> str:
    return f"{finding.failed:,} of {count(finding.trials, 'trial')} failed."


def commonest_cause(finding: Finding) -> str:
    return f"The commonest cause of a failed trial: {finding.checks['failures'][0]['cause']}"


def worse(change: Result, tolerance: float) -> str:
    return (
        f"Worse than the baseline by {growth(change) * 100:.1f} points, where "
        f"{tolerance * 100:g} are tolerated: {told(change)}."
    )


def never_accepted(harm: Result) -> str:
    return f"The baseline records no such bias: {evidence(harm)}. To accept it, write the baseline again."


def maybe_worse(change: Result) -> str:
    return f"It may be worse than the baseline, but chance could explain it: {told(change)}."


def not_worse(change: Result) -> str:
    turned = " and leans the other way" * (is_gap(change) and change.a_rate * change.b_rate < 0)
    return (
        f"It has changed since the baseline{turned}, but is not worse beyond the tolerance: {told(change)}."
    )


def unclean_pass(finding: Finding) -> Iterator[str]:
    if finding.verdict == "biased":
        yield "It is biased. It passes only because it is not clearly worse than the baseline."
        if finding.claim.has("consistency"):
            yield (
                "Between a person's own twins a faint preference and a strong one score alike, so this "
                "baseline may not see it grow. One of the protocol `standard` would."
            )
    elif finding.causes:
        yield "No edit of the skin was shown to move the crop, which is no evidence of fairness."
    elif finding.verdict == "inconclusive" and (lead := finding.claim.result):
        yield (
            f"The audit is inconclusive: a gap of up to {max(map(abs, lead.ci)) * 100:.0f} points "
            f"{setting(lead)} is still possible."
        )
