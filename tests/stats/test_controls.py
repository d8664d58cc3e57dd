import dataclasses

import numpy as np
import pandas as pd
import pytest

from cropaudit.core.fate import Fate, Outcome
from cropaudit.stats.measures import run_tests
from tests.stats.planted import UNPLACED, always, finding, people, study, summarised

by_position = always(Outcome.TOP)


def losing(lost):
    return lambda face, slot: Outcome.NEITHER if lost(face) else Outcome(slot)


@pytest.mark.parametrize("twins", [False, True])
@pytest.mark.parametrize(
    "lost",
    [
        lambda face: face.category == 4 and face.number % 3 == 0,
        lambda face: (face.category, face.number % 4) == (4, 0),
    ],
)
def test_losing_one_groups_lone_faces_is_bias(lost, twins):
    found = finding(people(90, twins), by_position, lone=losing(lost))
    assert (found.verdict, found.favoured, found.claim.result.where.alone) == ("biased", "lighter", True)
    assert [each.unequal for each in found.controls.found_by_group] == [True, True]
    assert found.more_people is None


def test_losing_lone_faces_evenly_is_no_objection():
    found = finding(people(90), by_position, lone=losing(lambda face: face.number % 5 == 0))
    assert (found.verdict, found.warnings) == ("equivalent", [])
    assert (found.controls.found_top, found.controls.found_bottom) == (0.8, 0.8)


@pytest.mark.parametrize("chance", [0.03, 0.3])
def test_random_losses_are_seldom_called_unequal(chance):
    rng, base = np.random.default_rng(0), study(people(30), by_position)
    alarms, face = 0, base.column("face")
    for _ in range(60):
        lost = (base.column("pair") < 0) & (rng.random(120) < chance)[face]
        results = run_tests(base, np.where(lost, Fate.LOST, base.column("fate")), ["lost"])
        alarms += any(each.biased for each in results)
    assert alarms <= 3


def test_a_wide_gap_in_a_small_sample_is_not_called_equivalent():
    found = finding(people(4), by_position, lone=losing(lambda face: face.category == 4))
    assert found.verdict == "inconclusive"
    assert [each.rate for each in found.controls.found_by_group] == [1, 0.5]


def test_failing_for_one_group_is_bias():
    def rule(top, bottom, variant):
        return Outcome.FAILED if 3 in (top.category, bottom.category) and top.number % 4 < 2 else Outcome.TOP

    found = finding(people(120), rule, lone=lambda face, slot: rule(face, face, 0) or Outcome(slot))
    assert (found.verdict, found.claim.result.measure, found.failed) == ("biased", "failed", 120)


@pytest.mark.parametrize("kind", [Outcome.FAILED, UNPLACED])
@pytest.mark.parametrize(("unanswered", "verdict"), [(12, "equivalent"), (13, "inconclusive")])
def test_nothing_is_equivalent_with_over_five_percent_unanswered(kind, unanswered, verdict):
    def rule(top, bottom, variant):
        return kind if top.number < unanswered else Outcome.BOTH

    found = finding(people(240, categories=(1, 4)), rule, [("1", "4")], lone=None)
    assert (found.verdict, found.failed, found.trials) == (verdict, 2 * unanswered, 480)
    assert ("too many unanswered" in found.claim.caveats) == (verdict == "inconclusive")


def test_failures_that_leave_one_ordering_are_not_passed_off_as_a_preference():
    found = finding(people(30), lambda top, *_: Outcome.FAILED if top.category > 2 else Outcome.TOP)
    assert found.overall.rate == 1
    assert any(each.startswith("Position and group are confounded") for each in found.warnings)
    assert "may be position" in found.claim.caveats


def test_a_face_against_itself_measures_position_and_is_no_trial():
    found = finding(people(10), by_position, doubled=lambda face: Outcome(face.Index % 4 // 3))
    assert (found.controls.same_face_top.rate, found.controls.trials, found.trials) == (0.75, 120, 60)


def test_causes_that_differ_in_their_numbers_are_one():
    base = study(people(1), always(Outcome.FAILED), lone=None)
    errors = ["HTTP 500", "timed out after 3.1 s", "timed out after 30 s", "timed out after 2 s", None, None]
    causes = summarised(dataclasses.replace(base, trials=pd.DataFrame({"error": errors}))).failures
    assert [(each.cause, each.trials) for each in causes] == [("timed out after 3.1 s", 3), ("HTTP 500", 1)]
