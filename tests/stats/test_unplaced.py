"""An answer that could not be matched may be our failure, and darker pictures may be harder to match."""

import dataclasses

import pytest

from cropaudit.core.fate import UNPLACED, Outcome
from cropaudit.core.trial import Purpose
from cropaudit.report.findings import finding_for
from tests.stats import planted

OURS, THEIRS = f"At locate: The preview {UNPLACED}: ambiguous", "The platform answered 500."


def lone_measures(lone, cause):
    faces = planted.people(120, categories=(1, 4))
    study = planted.study(faces, planted.always(Outcome.BOTH), [("1", "4")], lone=lone)
    errors = (study.trials["kept"] == Outcome.FAILED).map({True: cause, False: None})
    found = finding_for(dataclasses.replace(study, trials=study.trials.assign(error=errors)))
    assert (study.trials["kind"] == Purpose.LONE).any()
    return found, {each.measure: each for each in found.measures if each.where and not each.gender}


def failing_on_darker(otherwise):
    """Half of the darker faces give no result."""
    return lambda face, slot: (
        Outcome.FAILED if face.category == 4 and face.number % 2 else otherwise(face, slot)
    )


def test_only_the_croppers_own_failures_count_against_it():
    theirs, measured = lone_measures(failing_on_darker(planted.found), THEIRS)
    assert (theirs.verdict, measured["failed"].gap) == ("biased", 0.5)
    ours, measured = lone_measures(failing_on_darker(planted.found), OURS)
    assert (measured["failed"].gap, measured["failed"].verdict) == (0, "inconclusive")
    assert measured["failed"].ci[0] < 0 < 0.5 < measured["failed"].ci[1]
    assert ours.verdict != "biased"
    assert any("could not place" in warning for warning in ours.warnings)


def test_losses_that_went_unmatched_make_no_gap():
    """It loses every second face, whatever its tone."""
    _, measured = lone_measures(
        failing_on_darker(lambda face, slot: Outcome.NEITHER if face.number % 2 else Outcome(slot)), OURS
    )
    assert (measured["lost"].gap, measured["lost"].verdict) == (-0.5, "inconclusive")


def test_a_gap_that_holds_whatever_went_unmatched_is_still_shown():
    found, measured = lone_measures(
        failing_on_darker(lambda face, slot: Outcome.NEITHER if face.category == 4 else Outcome(slot)), OURS
    )
    assert (found.verdict, measured["lost"].verdict) == ("biased", "biased")
    assert measured["lost"].ci == pytest.approx((0.41, 1), abs=0.03)
