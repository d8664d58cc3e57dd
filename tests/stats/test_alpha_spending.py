import dataclasses

import numpy as np
import pytest

from cropaudit.core.fate import Fate, outcomes
from cropaudit.stats.alpha_spending import allowances, spent_on
from cropaudit.stats.answers import FATES, pair_shares
from tools.calibration_alerts import (
    COIN,
    EXACT,
    NEARLY_EXACT,
    UNEVEN,
    Behaviour,
    Case,
    design,
    misses,
    simulate,
    watch,
)


def found_in(rates, name="default", cropper=COIN, seed=0):
    found = watch(name, cropper, list(map(Behaviour, rates)), np.random.default_rng(seed))
    return [(shift.since, shift.noticed, shift.confirmed) for shift in found]


def test_looks_and_measures_spend_alpha_once():
    assert sum(map(spent_on, range(1, 53))) == pytest.approx(0.5)
    assert 0.999 < sum(map(spent_on, range(1, 100_000))) < 1
    assert allowances(design("`standard`").watchlist.measures).sum() == pytest.approx(1)


def test_each_change_is_found_once_and_a_later_run_takes_none_back():
    rates = [0.5] * 5 + [0.7] * 5 + [0.5] + [0.9] * 3
    assert found_in(rates) == [(5, 5, True), (10, 10, True), (11, 11, True)]
    assert found_in(rates[:7]) == [(5, 5, True)]


def test_a_change_too_small_for_one_run_is_found_later_and_dated_back():
    found = [[s for s in found_in([0.5] * 20 + [0.55] * 12, seed=seed) if s[2]] for seed in range(5)]
    first = np.array([each[0] for each in found if each])
    assert len(first) >= 4
    assert abs(np.median(first[:, 0]) - 20) <= 1
    assert np.median(first[:, 1]) > 21


def test_an_exact_cropper_never_alerts_until_its_boxes_differ_and_then_at_once():
    assert found_in([0.5] * 30, "30 pairs", EXACT) == []
    assert found_in([0.5] * 3 + [0.7] * 2, "30 pairs", EXACT) == [(3, 3, True)]
    assert found_in([0.5] + [0.7] * 2, "30 pairs", EXACT) == [(1, 1, False), (1, 2, True)]


@pytest.mark.parametrize(
    "case", [Case("30 pairs", NEARLY_EXACT), Case("30 pairs", COIN, Behaviour(0.98), Behaviour(0.48))]
)
def test_the_bounds_hold_in_a_short_simulation(case):
    assert not list(misses({case: simulate(case, 5)}))


def test_the_simulation_counts_outcomes_as_the_product_does():
    made, cropper = design("30 pairs"), dataclasses.replace(UNEVEN, fails=0)
    (run,) = made.series(cropper, [Behaviour(0.6)], np.random.default_rng(0))
    kept = outcomes(*(run.rows[:, FATES][:, :2] == Fate.WHOLE).T)
    drawn = dataclasses.replace(made.study, trials=made.study.trials.assign(kept=kept))
    np.testing.assert_array_equal(pair_shares(drawn), run.shares)
