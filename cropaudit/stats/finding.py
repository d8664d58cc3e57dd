"""From studies to findings."""

from collections.abc import Sequence
from dataclasses import replace

from cropaudit.core.edit import OF_SKIN
from cropaudit.core.fate import Fate
from cropaudit.core.trial import Purpose
from cropaudit.stats.alpha import holm
from cropaudit.stats.causes import with_causes
from cropaudit.stats.checks import checks, slot_checks
from cropaudit.stats.claims import VERDICTS, finding_claim, pair_verdict, verdict_claim
from cropaudit.stats.estimate import ALPHA
from cropaudit.stats.library import library_figures
from cropaudit.stats.measures import run_tests
from cropaudit.stats.planner import more_people
from cropaudit.stats.results import ALONE, PAIR_RATE, Caveat, Finding, Verdict
from cropaudit.stats.sensitivity import label_check, robustness
from cropaudit.stats.study import Study


def finding_of(study: Study) -> Finding:
    results = with_causes(study, run_tests(study))
    rates = [each for each in results if each.measure == PAIR_RATE]
    found = checks(study, results) | {"pair_verdict": pair_verdict(rates), "more_people": None}
    found["library"] = library_figures(study)
    found |= {"robustness": robustness(study, rates), "labels": label_check(study, rates)}
    claim, fates = finding_claim(study, results, found), study.trial_fates(Purpose.PAIR, Purpose.SCENE)
    unsettled = claim.kind == "unsettled" and not claim.has("too many unanswered") and not study.pending
    alone = study.people(study.serving(Purpose.LONE))
    if unsettled and claim.result and claim.result.where == ALONE and alone < study.people():
        caveat = Caveat("more controls", claim.result, {"people": alone})
        claim = claim._replace(caveats=(caveat, *claim.caveats))
    elif unsettled and claim.result and (more := more_people(results, claim.result, study.inflation)):
        found["more_people"] = more
        times = 1 + more / claim.result.estimate.people
        facts = {"people": more, "trials": round(len(set(study.trial)) * (times - 1))}
        claim = claim._replace(caveats=(Caveat("more people", claim.result, facts), *claim.caveats))
    failed = int((fates >= Fate.FAILED).sum())
    return Finding(
        study.cropper,
        VERDICTS[claim.kind],
        claim,
        results,
        len(fates),
        failed,
        study.pending,
        study.margin,
        found,
    )


def verdict_of(study: Study) -> Verdict:
    """Quicker than `finding_of`, for a look at a run or a simulated audit."""
    results = run_tests(study)
    return VERDICTS[verdict_claim(study, results, slot_checks(study, results)).kind]


def among(findings: Sequence[Finding]) -> list[Finding]:
    """The more croppers are tested, the likelier it is that a fair one looks biased. Each one's least
    adjusted
    p speaks for all of its tests, and Holm's method shares α among them.
    """
    least = [
        min(
            (each.p_adjusted for each in finding.results if each.where.get("change", OF_SKIN[0]) in OF_SKIN),
            default=1,
        )
        for finding in findings
    ]
    return [
        replace(
            each, verdict_among="inconclusive" if each.verdict == "biased" and p >= ALPHA else each.verdict
        )
        for each, p in zip(findings, holm(least), strict=True)
    ]
