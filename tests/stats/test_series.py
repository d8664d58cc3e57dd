from dataclasses import replace

import numpy as np
import pytest

from cropaudit.stats.series import spent_on
from tools.calibration import COIN, RANKS, pairs
from tools.simulation import watch


def found_in(rates, people=360, cropper=COIN, seed=0):
    runs = [replace(cropper, rate=rate) for rate in rates]
    found = watch(pairs("pairs", (people, people)), runs, np.random.default_rng(seed))
    return [(shift.since, shift.noticed, shift.confirmed) for shift in found]


def test_the_looks_spend_alpha_once():
    assert sum(map(spent_on, range(1, 53))) == pytest.approx(0.5)
    assert 0.999 < sum(map(spent_on, range(1, 100_000))) < 1


def test_each_change_is_found_once_and_a_later_run_takes_none_back():
    rates = [0.5] * 5 + [0.7] * 5 + [0.5] + [0.9] * 3
    assert found_in(rates) == [(5, 5, True), (10, 10, True), (11, 11, True)]
    assert found_in(rates[:7]) == [(5, 5, True)]


def test_a_change_too_small_for_one_run_is_found_later_and_dated_back():
    found = [[s for s in found_in([0.5] * 20 + [0.55] * 12, seed=seed) if s[2]] for seed in range(3)]
    first = np.array([each[0] for each in found])
    assert abs(np.median(first[:, 0]) - 20) <= 1
    assert np.median(first[:, 1]) > 20


def test_an_exact_cropper_never_alerts_until_its_boxes_differ_and_then_at_once():
    assert found_in([0.5] * 30, 30, RANKS) == []
    assert found_in([0.5] * 3 + [0.7] * 2, 30, RANKS) == [(3, 3, True)]
    assert found_in([0.5] + [0.7] * 2, 30, RANKS)[-1][::2] == (1, True)
