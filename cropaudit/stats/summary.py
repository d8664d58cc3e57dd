"""Results and findings as the JSON that the manual describes."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from cropaudit.core.group import LIGHTER, Group
from cropaudit.stats.measures import MEASURES
from cropaudit.stats.results import PAIR_RATE, Claim, Finding, Result

FORMAT = 1
EFFECTS = {"biased": "shown", "equivalent": "small", "inconclusive": "unclear"}
_MEASURE_KEYS = (
    *("measure", "scene", "where", "a", "b", "gender", "people", "a_rate", "b_rate", "gap", "ci", "p"),
    *("p_adjusted", "verdict", "whole", "a_count", "a_total", "b_count", "b_total", "ci90", "margin"),
)


def summary(findings: Sequence[Finding]) -> dict[str, Any]:
    """`summary.json`. It holds no time or path, so equal trials give an equal summary."""
    results = [as_json(_finding(each)) for each in findings]
    return {"format": FORMAT, "complete": all(each.complete for each in findings), "results": results}


def as_json(value: Any) -> Any:
    """Any of these values as plain data, with each group as its name."""
    if isinstance(value, Group):
        return value.name
    if isinstance(value, float):  # The last digits depend on the order of the rows.
        return float(f"{value:.10g}")
    if isinstance(value, Result):
        value = (
            _cause(value)
            if "pair_rate" in value.detail
            else _pairs(value)
            if value.measure == PAIR_RATE
            else _measure(value)
        )
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {key: as_json(each) for key, each in value.items()}
    return [as_json(each) for each in value] if isinstance(value, list | tuple) else value


def pair_rate(result: Result) -> tuple[float | None, tuple[float, float]]:
    """How often `a` was the one kept, and the interval of that."""
    return result.b_rate if result.a_total else None, ((1 + result.ci[0]) / 2, (1 + result.ci[1]) / 2)


def _finding(finding: Finding) -> dict[str, Any]:
    rates, lead = finding.of(PAIR_RATE), finding.claim.result
    pooled = [each for each in rates if each.a == LIGHTER and each.whole]
    named = [each for each in rates if each.a != LIGHTER or not pooled] or rates
    return {
        **{key: getattr(finding, key) for key in ("cropper", "trials", "failed", "verdict")},
        "overall": next(iter(pooled), None),
        "comparisons": named,
        **{key: getattr(finding, key) for key in ("finding", "warnings", "complete", "pending", "margin")},
        "favoured": lead.favoured[0] if lead and finding.claim.kind == "favours" else None,
        "claim": _claim(finding.claim),
        "measures": [
            each for each in finding.results if each.measure in MEASURES and "change" not in each.where
        ],
        "causes": finding.causes,
        "remedy": None,
        **finding.checks,
        "league": finding.verdict_among and {"verdict": finding.verdict_among},
    }


def _claim(claim: Claim) -> dict[str, Any]:
    result = claim.result and _measure(claim.result)
    return {"kind": claim.kind, "result": result, "caveats": [each.kind for each in claim.caveats]}


def _measure(result: Result) -> dict[str, Any]:
    figures = {key: getattr(result, key) for key in _MEASURE_KEYS}
    if "counted_gap" in result.detail:
        figures |= {"gap": result.detail["counted_gap"], "ci": result.detail["counted_ci"]}
        figures |= {"adjusted_gap": result.gap, "adjusted_ci": result.ci}
    return figures


def _pairs(result: Result) -> dict[str, Any]:
    rate, ci = pair_rate(result)
    return {
        **{key: getattr(result, key) for key in ("a", "b", "gender", "p", "p_adjusted", "verdict")},
        **result.detail,
        "rate": rate,
        "ci": ci,
        "ci90": [(1 + bound) / 2 for bound in result.ci90],
        "effective_size": result.estimate.size,
        "people": result.estimate.people,
        "decided_identities": result.people,
        "a_only": result.b_count,
        "b_only": result.a_count,
    }


def _cause(result: Result) -> dict[str, Any]:
    detail = dict(result.detail)
    rate, ci = pair_rate(contests := detail.pop("pair_rate"))
    return {
        **result.where,
        **{key: getattr(result, key) for key in ("scene", "p", "p_adjusted", "people", "gap")},
        "rate": rate,
        "ci": ci,
        "effect": EFFECTS[result.verdict],
        "contests": result.a_total,
        "decided": contests.a_total,
        "raised_kept": result.a_total - result.a_count,
        "lowered_kept": result.b_total - result.b_count,
        "gap_ci": result.ci,
        **detail,
    }
