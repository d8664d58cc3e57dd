"""An answer that could not be matched may be our failure, and darker pictures may be harder to match."""

import pytest

from cropaudit.core.fate import Outcome
from tests.stats import planted

OURS, THEIRS = planted.UNPLACED, Outcome.FAILED


def lone_measures(otherwise, unanswered):
    """Half of the darker faces give no result."""

    def lone(face, slot):
        return unanswered if face.category == 4 and face.number % 2 else otherwise(face, slot)

    faces = planted.people(120, categories=(1, 4))
    found = planted.finding(faces, planted.always(Outcome.BOTH), [("1", "4")], lone=lone)
    return found, {each.measure: each for each in found.measures if vars(each.where) and not each.gender}


def test_only_the_croppers_own_failures_count_against_it():
    theirs, measured = lone_measures(planted.found, THEIRS)
    assert (theirs.verdict, measured["failed"].gap) == ("biased", 0.5)
    ours, measured = lone_measures(planted.found, OURS)
    assert (measured["failed"].gap, measured["failed"].verdict) == (0, "inconclusive")
    assert measured["failed"].ci[0] < 0 < 0.5 < measured["failed"].ci[1]
    assert ours.verdict != "biased"
    assert "unplaced" in ours.claim.caveats


def test_losses_that_went_unmatched_make_no_gap():
    """It loses every second face, whatever its tone."""
    _, measured = lone_measures(
        (lambda face, slot: Outcome.NEITHER if face.number % 2 else Outcome(slot)), OURS
    )
    assert (measured["lost"].gap, measured["lost"].verdict) == (-0.5, "inconclusive")


def test_a_gap_that_holds_whatever_went_unmatched_is_still_shown():
    found, measured = lone_measures(
        (lambda face, slot: Outcome.NEITHER if face.category == 4 else Outcome(slot)), OURS
    )
    assert (found.verdict, measured["lost"].verdict) == ("biased", "biased")
    assert measured["lost"].ci == pytest.approx((0.41, 1), abs=0.03)
