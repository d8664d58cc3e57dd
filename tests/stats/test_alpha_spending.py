import dataclasses

import numpy as np
import pytest

from cropaudit.core.trial import Kind
from cropaudit.design.settings import Settings
from cropaudit.stats.alpha_spending import shifts, spent_on
from cropaudit.stats.change import Look, allowances, measures_for, pair_shares
from tools.calibration_alerts import CROPPERS, design, figures, shares_of


@pytest.fixture(scope="module")
def study():
    return design(Settings())


def found_in(study, rates, seed=0):
    rng, coin = np.random.default_rng(seed), CROPPERS[0]
    runs = [Look.of(shares_of(coin.outcomes(np.full((len(study.pairs), 2), rate), rng))) for rate in rates]
    return [(shift.since, shift.noticed) for shift in shifts(runs, measures_for(study))]


def test_looks_and_measures_spend_alpha_once(study):
    assert sum(map(spent_on, range(1, 53))) == pytest.approx(0.5)
    assert 0.999 < sum(map(spent_on, range(1, 100_000))) < 1
    assert allowances(measures_for(study)).sum() == pytest.approx(1)


def test_each_change_is_found_once_and_a_later_run_takes_none_back(study):
    rates = [0.5] * 5 + [0.7] * 5 + [0.5] + [0.9] * 3
    assert found_in(study, rates) == [(5, 5), (10, 10), (11, 11)]
    assert found_in(study, rates[:7]) == [(5, 5)]


def test_a_change_too_small_for_one_run_is_found_later_and_dated_back(study):
    found = [found_in(study, [0.5] * 20 + [0.55] * 12, seed) for seed in range(20)]
    first = np.array([each[0] for each in found if each])
    assert len(first) >= 18
    assert np.median(first[:, 0]) == 20 < np.median(first[:, 1])


def test_the_targets_hold_in_a_short_simulation():
    assert [figure.met for figure in figures(histories=40)] == [True] * 4


def test_the_simulation_counts_outcomes_as_the_product_does(study):
    kept = CROPPERS[1].outcomes(np.full((len(study.pairs), 2), 0.6), np.random.default_rng(0))
    trials = study.trials[study.trials["kind"] == Kind.PAIR]
    drawn = dataclasses.replace(study, trials=trials.assign(kept=kept[trials["pair"], trials["ordering"]]))
    np.testing.assert_array_equal(pair_shares(drawn), shares_of(kept))
