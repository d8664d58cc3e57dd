import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from cropaudit.stats.alpha import holm, look_inflation, looks, max_t


def test_holm_on_ties_and_steps():
    p_values = [0.04, 0.001, 0.03, 0.03, 0.7, 0.012, 0.2]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9, 0.99, 1])
def test_max_t_is_a_close_upper_bound_on_the_chance_of_any_extreme_test(correlation):
    steps = np.abs(np.subtract.outer(np.arange(8), np.arange(8)))
    drawn = np.random.default_rng(0).multivariate_normal(np.zeros(8), correlation**steps, 200_000)
    chance = (np.abs(drawn).max(axis=1) > stats.norm.isf(0.005)).mean()
    bound = max_t(0.01, np.full(7, np.arccos(correlation)))
    assert 0.95 * chance <= bound <= min(1.35 * chance, 0.08 + 1e-12)


@pytest.mark.parametrize("blocks", [1, 2, 3, 7, 15, 200])
def test_the_looks_at_a_run_spend_alpha_once(blocks):
    at = np.array(looks(blocks))
    assert at[-1] == blocks
    steps = np.random.default_rng(0).normal(size=(200_000, len(at))) * np.sqrt(np.diff(at, prepend=0))
    levels = np.array([0.05 / look_inflation(blocks, finished) for finished in at])
    chance = (np.abs(steps.cumsum(axis=1)) / np.sqrt(at) > stats.norm.isf(levels / 2)).any(axis=1).mean()
    assert 0.035 < chance <= 0.051
