import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from cropaudit.faces import reach


@settings(max_examples=25)
@given(st.integers(0, 2**32 - 1))
def test_distances_to_a_linear_table_are_those_of_bounded_least_squares(seed):
    random = np.random.default_rng(seed)
    mixing = random.integers(-1, 2, (4, 3)) + 5 * np.eye(4, 3, dtype=int)
    # Between the levels, off the table's surface, and for some beyond what any colour gives.
    inks = np.rint(random.uniform(-20, 275, (20, 1, 3)) @ mixing.T + random.normal(0, 2, (20, 1, 4)))
    guesses = random.integers(0, 256, (20, 2, 3), np.int16)
    found = reach.distances(lambda colours: colours @ mixing.T, inks.astype(np.int16), guesses)
    least = [np.linalg.norm(lsq_linear(mixing, ink, (0, 255), "bvls").fun) for ink in inks[:, 0]]
    assert found == pytest.approx(least, abs=0.01)


def test_one_good_guess_is_enough():
    def crushing(colours):
        return np.maximum(colours[..., [0, 1, 2, 2]], 100)

    inks, guesses = np.full((1, 1, 4), 200, np.int16), np.array([[[0, 0, 0], [150, 150, 150]]], np.int16)
    assert reach.distances(crushing, inks, guesses[:, :1]) == pytest.approx(200)
    assert reach.distances(crushing, inks, guesses) == pytest.approx(0, abs=0.01)
