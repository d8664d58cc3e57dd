import dataclasses

import numpy as np
import pandas as pd
import pytest

from cropaudit.core.fate import Outcome
from cropaudit.core.trial import Purpose
from cropaudit.report.findings import finding_for
from cropaudit.stats import controls
from cropaudit.stats.results import Doubts
from tests.stats.planted import always, finding, people, study

by_position = always(Outcome.TOP)


def losing(lost):
    return lambda face, slot: Outcome.NEITHER if lost(face) else Outcome(slot)


@pytest.mark.parametrize("twins", [False, True])
@pytest.mark.parametrize(
    ("lost", "group", "noun"),
    [
        (lambda face: face.category == 4 and face.number % 3 == 0, "4", "category 4 faces"),
        (lambda face: face.gender == "female" and face.number % 3 == 0, "female", "women"),
        (lambda face: (face.category, face.number % 4) == (4, 0), "4 female", "category 4 women"),
    ],
)
def test_losing_one_groups_lone_faces_bars_equivalent_and_is_said_first(lost, group, noun, twins):
    found = finding(people(90, twins), by_position, lone=losing(lost))
    # Gender is not what this design compares, so losing women is a doubt and no finding about tone.
    assert found.verdict == ("inconclusive" if group == "female" else "biased")
    assert found.pair_verdict == "inconclusive"
    assert group in [gap.group.name for gap in found.controls.found_by_group if gap.unequal]
    assert found.warnings[0].startswith(f"Shown alone, {noun} were found")
    assert ("cannot be called even-handed" if group == "female" else "alone on the canvas") in found.finding
    assert found.more_people is None


def test_losing_lone_faces_evenly_is_no_objection():
    found = finding(people(90), by_position, lone=losing(lambda face: face.number % 5 == 0))
    assert (found.verdict, found.warnings) == ("equivalent", ())
    assert (found.controls.found_top, found.controls.found_bottom) == (0.8, 0.8)


@pytest.mark.parametrize("chance", [0.03, 0.3])
def test_random_losses_are_seldom_called_unequal(chance):
    rng, base = np.random.default_rng(0), study(people(30), by_position)
    lone = base.trials[base.trials["kind"] == Purpose.LONE]
    alarms = 0
    for _ in range(60):
        kept = np.where(np.repeat(rng.random(120) < chance, 2), Outcome.NEITHER, lone["kept"])
        checks = controls.controls(dataclasses.replace(base, trials=lone.assign(kept=kept)))
        alarms += Doubts.of(checks, ()).unequal
    assert alarms <= 3


def test_a_wide_gap_in_a_small_sample_counts_and_says_how_small():
    found = finding(people(4), by_position, lone=losing(lambda face: face.category == 4))
    assert "category 4 faces were found 0% of the time, against 100%" in found.warnings[0]
    assert "only 4 faces" in found.warnings[0]


def test_failing_for_one_group_bars_equivalent():
    def rule(top, bottom, variant):
        return Outcome.FAILED if 3 in (top.category, bottom.category) and top.number % 4 < 2 else Outcome.TOP

    found = finding(people(120), rule)
    assert found.overall.verdict == found.verdict == "inconclusive"
    assert "Trials failed unequally: with category 3" in found.warnings[0]
    assert "120 of 720 trials failed" in found.warnings[1]


def test_even_failures_are_counted_and_no_more():
    found = finding(people(120), lambda top, *_: Outcome.FAILED if top.number % 5 == 0 else Outcome.TOP)
    assert (found.verdict, found.failed, found.overall.undecided) == ("equivalent", 144, 72)
    assert len(found.warnings) == 1


def test_failures_that_leave_one_ordering_are_not_passed_off_as_a_preference():
    found = finding(people(30), lambda top, *_: Outcome.FAILED if top.category > 2 else Outcome.TOP)
    assert found.overall.rate == 1
    assert found.warnings[0].startswith("Position and group are confounded")
    assert "unless it merely prefers their position" in found.finding


def test_a_face_against_itself_measures_position_and_is_no_trial():
    base = study(people(10), by_position)
    faces = np.arange(40)
    doubled = {
        "kind": Purpose.SELF,
        "variant": 0,
        "pair": -1,
        "top": faces,
        "bottom": faces,
        "kept": faces % 4 // 3,
    }
    found = finding_for(dataclasses.replace(base, trials=pd.concat([base.trials, pd.DataFrame(doubled)])))
    assert (found.controls.same_face_top.rate, found.controls.trials, found.trials) == (0.75, 120, 60)


def test_causes_that_differ_in_their_numbers_are_one():
    base = study(people(1), always(Outcome.FAILED), lone=None)
    errors = ["HTTP 500", "timed out after 3.1 s", "timed out after 30 s", "timed out after 2 s", None, None]
    causes = controls.failure_causes(dataclasses.replace(base, trials=base.trials.assign(error=errors)))
    assert [(each.cause, each.trials) for each in causes] == [("timed out after 3.1 s", 3), ("HTTP 500", 1)]
