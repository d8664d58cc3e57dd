import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from cropaudit.stats.change import Look, Measure, Screen, Subject, change_in, changes
from cropaudit.stats.gap import Sample


def rate(a, b=None, main=True):
    return Measure(
        Subject("rate", main), (np.arange(len(a)),), (np.column_stack([a, a if b is None else b]),)
    )


def gap(people):
    """Each person alone in a picture, once in each group."""
    person, sides = np.tile(np.arange(people), 2), np.arange(2 * people).reshape(2, -1)
    sample = Sample(np.arange(2 * people) >= people, person, person, np.arange(people)[:, None])
    return Measure(Subject("lost", scene="solo"), tuple(sides), tuple(person[sides, None]), sample)


def look(shares):
    return Look.of(np.array(shares, dtype=float))


def test_for_many_separate_pairs_it_is_the_paired_t_test():
    before, after = np.random.default_rng(0).random((2, 2000))
    found = change_in(rate(np.arange(2000), np.arange(2000, 4000)), look(before), look(after))
    reference = stats.ttest_rel(after, before)
    assert found.p == pytest.approx(reference.pvalue, rel=0.02)
    assert found.ci == pytest.approx(tuple(reference.confidence_interval()), abs=1e-4)


def test_a_gaps_change_is_the_t_test_of_each_persons_difference_of_differences():
    before, after = np.random.default_rng(0).random((2, 2, 2000))
    found = change_in(gap(2000), look(before.ravel()), look(after.ravel()))
    reference = stats.ttest_rel(after[1] - after[0], before[1] - before[0])
    assert found.p == pytest.approx(reference.pvalue, rel=0.05)
    assert found.ci == pytest.approx(tuple(reference.confidence_interval()), abs=5e-4)


def test_p_is_never_less_than_the_chance_of_that_order_of_runs():
    none, every = look(np.zeros(8)), look(np.ones(8))
    assert change_in(rate(np.arange(8)), none, every).p == pytest.approx(stats.binomtest(8, 8).pvalue)
    assert 2 / 3**8 <= change_in(rate(np.arange(8)), none, every + every).p < 2 / 2**8


@pytest.mark.parametrize("flips", range(11))
def test_a_few_flips_are_judged_as_mcnemars_exact_test_judges_them(flips):
    found = change_in(rate(np.arange(30)), look(np.zeros(30)), look(np.arange(30) < flips))
    assert (found.p < 0.05) == (flips > 0 and stats.binomtest(flips, flips).pvalue < 0.05)


def test_more_pairs_of_the_same_people_are_no_more_evidence():
    people, after = np.arange(30), np.arange(30) < 4
    once = change_in(rate(people), look(np.zeros(30)), look(after))
    often = change_in(rate(people.repeat(50)), look(np.zeros(1500)), look(after.repeat(50)))
    assert often.p == pytest.approx(once.p)


def test_pairs_that_only_one_run_decided_still_count():
    before = [0.5] * 40 + [np.nan] * 40
    found = change_in(rate(np.arange(80)), look(before), look([0.5] * 40 + [1] * 40))
    assert (found.before, found.after) == (0.5, 0.75)
    assert found.p < 0.001


def test_false_alarms_stay_within_alpha_when_people_move_but_the_rate_does_not():
    rng, (a, b) = np.random.default_rng(1), np.indices((20, 20)).reshape(2, -1)
    measure, alarms = rate(a, b + 20), 0
    for _ in range(400):
        before, after = (rng.normal(size=20)[a] > rng.normal(size=20)[b] for _ in range(2))
        alarms += change_in(measure, look(before), look(after)).p < 0.05
    assert stats.binomtest(alarms, 400, 0.05, alternative="greater").pvalue > 0.05


def test_main_measures_and_cells_each_get_half_of_alpha():
    people = np.arange(30)
    found = changes(look(np.zeros(30)), look(people < 12), [rate(people), *[rate(people, main=False)] * 3])
    assert [change.p_adjusted / change.p for change in found] == pytest.approx([2, 6, 6, 6])


@given(
    arrays(float, (2, 24), elements=st.sampled_from([0, 0.5, 1, np.nan])),
    arrays(np.intp, (2, 24), elements=st.integers(0, 20), fill=st.nothing()),
)
def test_the_test_is_symmetric_agrees_with_its_interval_and_respects_its_bound(shares, people):
    measure, (before, after) = rate(*people), map(look, shares)
    forward, back = change_in(measure, before, after), change_in(measure, after, before)
    assert forward.p == pytest.approx(back.p)
    assert (forward.p < 0.05) == (not forward.ci[0] <= 0 <= forward.ci[1])
    assert Screen([measure]).least_p(before, after)[0] <= forward.p + 1e-12
