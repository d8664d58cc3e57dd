"""Put the tests and the controls together into the figures of one cropper."""

import dataclasses

import numpy as np
import pandas as pd

from cropaudit.core.fate import Outcome
from cropaudit.core.trial import Kind
from cropaudit.stats import controls, response, sensitivity
from cropaudit.stats.comparisons import run_tests, tally
from cropaudit.stats.estimate import group_means
from cropaudit.stats.people_needed import more_people
from cropaudit.stats.power import POOLED_TESTS, Rules
from cropaudit.stats.results import Doubts, Finding, Remedy, Share
from cropaudit.stats.study import Study


def with_remedy(before: Finding, after: Finding, temperature: float) -> Finding:
    """`after` is of a changed copy of the cropper of `before`."""
    figures = _gap(before), _gap(after), _face_kept(before), _face_kept(after)
    return dataclasses.replace(after, remedy=Remedy(before.cropper, temperature, *figures))


def figures_for(study: Study) -> Finding:
    trials = study.of_kind(Kind.PAIR)
    counts = tally(study, trials)
    checks, failed_by_group = controls.controls(study), controls.failed_by_group(study)
    doubts = Doubts.of(checks, failed_by_group)
    tests = run_tests(study, counts, doubts)
    outcomes = np.bincount(trials["kept"], minlength=len(Outcome)).tolist()
    pending = int((study.trials["kept"] == Outcome.PENDING).sum())
    finding = Finding(
        cropper=study.cropper,
        trials=len(trials),
        failed=outcomes[Outcome.FAILED],
        verdict=tests.verdict,
        overall=tests.overall,
        comparisons=tests.comparisons,
        finding="",
        warnings=(),
        complete=not pending and outcomes[Outcome.FAILED] < len(trials),
        pending=pending,
        margin=study.margin,
        favoured=None,
        more_people=None,
        outcomes={kept.name.lower(): outcomes[kept] for kept in Outcome if kept != Outcome.PENDING},
        no_face=outcome_share(study, trials[trials["kept"] != Outcome.FAILED], Outcome.NEITHER),
        top_kept=outcome_share(study, trials[trials["kept"] <= Outcome.BOTTOM], Outcome.TOP),
        controls=checks,
        consistency=controls.consistency(study),
        failures=controls.failure_causes(study),
        failed_by_group=failed_by_group,
        ranking=response.ranking(study, counts.shares),
        tone_response=response.tone_response(study, counts.shares),
        confounds=response.confounds(study, counts.shares),
        robustness=sensitivity.robustness(study, tests, doubts),
        labels=sensitivity.label_check(study, tests, doubts),
    )
    if test := finding.strongest:
        finding = dataclasses.replace(finding, favoured=test.favoured[0])
    elif finding.verdict == "inconclusive" and (test := finding.least_settled):
        rules = Rules(study.margin, POOLED_TESTS if finding.overall else len(finding.comparisons))
        finding = dataclasses.replace(finding, more_people=more_people(test, rules))
    return finding


def outcome_share(study: Study, trials: pd.DataFrame, outcome: Outcome) -> Share:
    shares = group_means(trials["pair"].to_numpy(), trials["kept"] == outcome, len(study.pairs))
    return Share.of(study.whole.meetings.estimate(shares))


def _gap(finding: Finding) -> float | None:
    """Lighter minus darker; where the groups have no order, the widest gap of any comparison."""
    if finding.overall:
        return finding.overall.gap
    return max((abs(test.gap) for test in finding.headline if test.gap is not None), default=None)


def _face_kept(finding: Finding) -> float | None:
    return None if finding.no_face.rate is None else 1 - finding.no_face.rate
