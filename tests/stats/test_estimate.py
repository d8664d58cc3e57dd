import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from cropaudit.stats.estimate import SHARE, Estimate, Sample, binomial_p


def sample(arm, person, picture):
    """Pictures of the same people are one cast."""
    person, picture = np.asarray(person), np.asarray(picture)
    people = {each: frozenset(person[picture == each]) for each in set(picture.tolist())}
    casts = {cast: number for number, cast in enumerate(dict.fromkeys(people.values()))}
    who, cast = zip(*((each, number) for cast, number in casts.items() for each in cast), strict=True)
    matrix = sparse.csc_array((np.ones(len(who)), (who, cast)))
    return Sample(arm, person, np.array([casts[people[each]] for each in picture.tolist()]), matrix)


def of_pairs(a_kept, a, b):
    """The gap in `lost`, which is twice the distance of the pair rate from a half."""
    made = sample(np.repeat([0, 1], len(a)), np.append(a, b), np.tile(np.arange(len(a)), 2))
    return made.estimate(np.append(1 - a_kept, a_kept).astype(float), np.ones(2 * len(a)))


def alone(values, arm, person):
    return sample(arm, person, np.arange(len(arm))).estimate(np.asarray(values, float), np.ones(len(arm)))


def drawn(rng, first, second, pairs):
    a, b = np.divmod(rng.choice(first * second, pairs, replace=False), second)
    score = rng.normal(size=first + second)
    return (
        ((score[a] - score[first + b])[:, None] + rng.normal(size=(pairs, 2)) > 0).mean(axis=1),
        a,
        first + b,
    )


@pytest.mark.parametrize(("hits", "size"), [(0, 10), (10, 10), (14, 28), (2, 9), (130, 200), (1, 1)])
def test_the_binomial_test_is_scipys(hits, size):
    assert binomial_p(hits, size - hits) == pytest.approx(stats.binomtest(hits, size).pvalue)


@pytest.mark.parametrize(("hits", "size"), [(0, 200), (200, 200), (130, 200), (3, 200), (500, 1000)])
def test_a_share_of_independent_people_has_wilsons_interval(hits, size):
    people = np.arange(size)
    found = sample(0 * people, people, people).estimate((people < hits) * 1.0, np.ones(size), SHARE)
    assert found.interval() == pytest.approx(
        stats.binomtest(hits, size).proportion_ci(method="wilson"), abs=1e-3
    )


def test_with_many_people_it_is_the_two_way_clustered_variance_of_statsmodels():
    shares, a, b = drawn(np.random.default_rng(2), 300, 300, 3000)
    fit = sm.OLS(shares, np.ones(3000)).fit(cov_type="cluster", cov_kwds={"groups": np.column_stack([a, b])})
    assert of_pairs(shares, a, b).variance / 4 == pytest.approx(fit.bse[0] ** 2, rel=0.01)


def test_between_different_people_the_variance_is_welchs():
    values, arm = np.random.default_rng(5).random(53), np.arange(53) >= 13
    assert alone(values, arm, np.arange(53)).variance == pytest.approx(
        stats.sem(values[arm]) ** 2 + stats.sem(values[~arm]) ** 2
    )


def test_a_pair_counts_once_whether_it_is_of_twins_or_of_two_people():
    shares, person = np.random.default_rng(4).integers(0, 2, 40), np.arange(40)
    twins, separate = of_pairs(shares, person, person), of_pairs(shares, person, 40 + person)
    assert twins.variance == pytest.approx(separate.variance) == (2 * stats.sem(shares)) ** 2
    assert twins.people == separate.people == 40


@pytest.mark.parametrize("share", [0, 1])
def test_unanimous_pairs_are_worth_the_people_of_the_smaller_group(share):
    a, b = np.indices((7, 30)).reshape(2, -1)
    found = of_pairs(np.full(210, share), a, 7 + b)
    assert found.size == pytest.approx(7)
    assert found.p >= stats.binomtest(7, 7).pvalue


@pytest.mark.parametrize("people", [10, 48, 120, 1000])
def test_no_loss_at_all_leaves_about_the_exact_bound_on_a_gap(people):
    found = alone(np.zeros(2 * people), np.repeat([0, 1], people), np.tile(np.arange(people), 2))
    exact = stats.binomtest(0, people, alternative="less").proportion_ci().high
    assert found.interval(0.1)[1] == pytest.approx(exact, rel=0.08)


def test_one_person_or_none_shows_nothing():
    one = of_pairs(np.ones(50), np.zeros(50, int), 1 + np.arange(50))
    for found in (one, Estimate(0, 0, 0)):
        assert (found.p, found.interval()) == (1, (-1, 1))


def test_a_small_group_that_lost_nobody_by_luck_is_no_gap():
    lost = np.concatenate([np.zeros(15), np.arange(400) % 20 == 0])
    assert stats.fisher_exact([[15, 0], [380, 20]]).pvalue > 0.3
    assert alone(lost, np.arange(415) >= 15, np.arange(415)).p > 0.3


def test_more_pictures_of_the_same_people_do_not_sharpen_a_gap():
    columns = np.arange(20) % 7 < 3, np.arange(20) < 10, np.arange(20)
    many = alone(*(np.repeat(column, 9) for column in columns))
    assert many.interval() == pytest.approx(alone(*columns).interval())


pairs = st.lists(
    st.tuples(st.sampled_from([0, 0.25, 0.5, 1, 1, 1, np.nan]), st.integers(0, 14), st.integers(0, 25)),
    min_size=1,
    max_size=60,
)


@given(pairs)
def test_the_interval_holds_the_estimate_and_agrees_with_p(rows):
    found = of_pairs(*map(np.array, zip(*rows, strict=True)))
    low, high = found.interval()
    assert -1 <= low <= round(found.value, 12) <= high <= 1
    assert found.p >= 0.05 or not low <= 0 <= high
    assert found.p < 0.05 or low <= 0 <= high or found.people < 6 or found.extremes


@given(pairs, st.randoms())
def test_neither_the_order_of_pairs_nor_of_groups_matters(rows, random):
    shares, a, b = map(np.array, zip(*rows, strict=True))
    order = random.sample(range(len(rows)), len(rows))
    found, mirrored = of_pairs(shares, a, b), of_pairs(1 - shares[order], 30 - b[order], 30 - a[order])
    assert mirrored.p == pytest.approx(found.p)
    assert [-bound for bound in mirrored.interval()] == pytest.approx(found.interval()[::-1], abs=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_an_interval_holds_whatever_the_unknown_fates_were(seed):
    rng, arm, person = np.random.default_rng(seed), np.repeat([0, 1], 30), np.arange(60) % 40
    lost, unknown = (rng.random(60) < rng.random(2)[arm]) * 1.0, rng.choice(60, 4, replace=False)
    lost[unknown] = np.nan
    found = alone(lost, arm, person)
    for fates in itertools.product([0, 1], repeat=4):
        lost[unknown] = fates
        known = alone(lost, arm, person)
        assert found.interval()[0] <= known.interval()[0] < known.interval()[1] <= found.interval()[1]
        assert found.p >= known.p
