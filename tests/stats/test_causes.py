import numpy as np
import pytest
from scipy import stats

from cropaudit.core.edit import EDITS, SKIN, Achieved
from cropaudit.stats.causes import Tally, causes
from tools import calibration_causes


def skin_result(won, couples=20):
    """The raised face of so many couples is always kept under the skin edit. All else goes by person."""
    casts, cast = np.arange(2 * couples).reshape(-1, 2), np.repeat(np.arange(couples), 4)
    ties = np.tile([True, False], 2 * couples)
    kept = [ties | (cast < won * (edit == SKIN)) for edit in EDITS]
    done = [Achieved("stacked", edit, edit.step, None, 0) for edit in EDITS]
    return causes(done, [Tally.of(casts, cast, each, ~each) for each in kept], 0.1)[EDITS.index(SKIN)]


@pytest.mark.parametrize(("won", "effect"), [(0, "small"), (8, "unclear"), (16, "shown")])
def test_a_cause_is_never_surer_than_a_sign_test_of_the_couples(won, effect):
    found = skin_result(won)
    assert (found.rate, found.swayed, found.people, found.effect) == (0.5 + won / 40, won, 40, effect)
    assert found.p >= (stats.binomtest(won, won).pvalue if won else 1) - 1e-12


def test_idle_edits_are_seldom_blamed_and_skin_is_found():
    scenario = calibration_causes.Scenario("reads skin", "stacked", 102)
    record = calibration_causes.simulate(scenario, 100)
    assert not list(calibration_causes.misses({scenario: record}))
    assert record.found > 90
