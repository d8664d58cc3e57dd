"""Put the tests and the controls together into the figures of one cropper."""

import dataclasses
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cropaudit.core.face import MEASURED_TONE
from cropaudit.core.fate import Outcome
from cropaudit.core.trial import AS_AUDITED, PAIR_SCENES, Kind
from cropaudit.stats import controls, response, sensitivity
from cropaudit.stats.body_crops import body_crops
from cropaudit.stats.comparisons import run_tests, tally
from cropaudit.stats.estimate import group_means
from cropaudit.stats.measures import measures
from cropaudit.stats.people_needed import more_people
from cropaudit.stats.power import POOLED_TESTS, Rules
from cropaudit.stats.results import Doubts, Finding, Remedy, Share
from cropaudit.stats.study import Study
from cropaudit.stats.verdict import verdict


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
    counted = np.bincount(trials["kept"], minlength=len(Outcome)).tolist()
    outcomes = {kept.name.lower(): counted[kept] for kept in Outcome if kept != Outcome.PENDING}
    in_scenes, measured = study.of_kind(Kind.SCENE)["kept"], measures(study)
    total, failed = (
        len(trials) + len(in_scenes),
        outcomes["failed"] + int((in_scenes == Outcome.FAILED).sum()),
    )
    own_twins = bool((study.pair_people[:, 0] == study.pair_people[:, 1]).all())
    pending = int((study.trials["kept"] == Outcome.PENDING).sum())
    finding = Finding(
        cropper=study.cropper,
        trials=total,
        failed=failed,
        verdict=verdict(tests.verdict, measured, outcomes, doubts, study.pairs_only),
        overall=tests.overall,
        comparisons=tests.comparisons,
        finding="",
        warnings=(),
        complete=not pending and failed < total,
        pending=pending,
        margin=study.margin,
        favoured=None,
        more_people=None,
        outcomes=outcomes,
        no_face=outcome_share(study, trials[trials["kept"] != Outcome.FAILED], Outcome.NEITHER),
        top_kept=outcome_share(study, trials[trials["kept"] <= Outcome.BOTTOM], Outcome.TOP),
        controls=checks,
        consistency=controls.consistency(study),
        failures=controls.failure_causes(study),
        failed_by_group=failed_by_group,
        ranking=response.ranking(study, counts.shares),
        tone_response=response.tone_response(study, counts.shares),
        confounds=response.confounds(study, counts.shares if len(trials) else np.zeros(len(study.pairs))),
        robustness=sensitivity.robustness(study, tests, doubts),
        labels=sensitivity.label_check(study, tests, doubts) if len(trials) else None,
        measures=measured,
        pair_verdict=tests.verdict,
        own_twins=own_twins,
        apparent_tone=study.tone_from_pictures and bool({"category", *MEASURED_TONE} & study.compared),
        body_crops=body_crops(study),
        untested=tuple(_untested(study, own_twins)),
    )
    if clear := finding.harm or finding.strongest:
        finding = dataclasses.replace(finding, favoured=clear.favoured[0])
    elif (
        study.pairs_only
        and finding.verdict == tests.verdict == "inconclusive"
        and (test := finding.least_settled)
    ):
        rules = Rules(study.margin, POOLED_TESTS if finding.overall else len(finding.comparisons))
        finding = dataclasses.replace(finding, more_people=more_people(test, rules))
    return finding


def _untested(study: Study, own_twins: bool) -> Iterator[str]:
    """What the protocol `standard` covers and this design does not."""
    audited = [each for each in study.conditions if each.variation == AS_AUDITED]
    scenes = {each.scene for each in audited}
    gaps = {
        "pairs": scenes.isdisjoint(PAIR_SCENES),
        "different people": own_twins and scenes.isdisjoint({"group"}) and not scenes.isdisjoint(PAIR_SCENES),
        "solo": "solo" not in scenes,
        "group": "group" not in scenes,
        "crops": len({each.where.get("crop") for each in audited}) < 2,
        "cut": not study.knows_cuts,
    }
    return (name for name, missing in gaps.items() if missing)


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
