import numpy as np
import pytest
from scipy import stats

from cropaudit.core.fate import Outcome
from cropaudit.stats.change import Watchlist, is_gap
from tests.stats import planted


def run(people, a_kept, **options):
    """`a_kept(a, b)` takes the numbers of the two people, and is `None` where neither is kept."""

    def rule(top, bottom, variant):
        kept = a_kept(*(face.number for face in sorted((top, bottom), key=lambda face: face.category)))
        return Outcome.NEITHER if kept is None else Outcome(int(kept != (top.category == 1)))

    faces = planted.people(people, categories=(1, 4)).assign(gender="")
    return planted.study(faces, rule, [("1", "4")], lone=None, **options)


def change(before, after, measure="rate"):
    watched = Watchlist(before)
    found = watched.changes(watched.totals(before), watched.totals(after))
    return next(each for each in found if each.measure == measure and is_gap(each))


def test_for_many_separate_pairs_it_is_the_paired_t_test():
    before, after = np.random.default_rng(0).integers(2, size=(2, 2000))
    found = change(run(2000, lambda a, b: before[a]), run(2000, lambda a, b: after[a]))
    reference = stats.ttest_rel(2 * after, 2 * before)
    assert found.p == pytest.approx(reference.pvalue, rel=0.02)
    assert found.ci == pytest.approx(tuple(reference.confidence_interval()), abs=2e-4)


def test_p_is_never_less_than_that_of_a_sign_test():
    assert change(run(8, lambda a, b: 0), run(8, lambda a, b: 1)).p >= stats.binomtest(8, 8).pvalue


@pytest.mark.parametrize("flips", [0, 1, 3, 5, 7, 10])
def test_a_few_flips_are_judged_as_mcnemars_exact_test_judges_them(flips):
    found = change(run(30, lambda a, b: 0), run(30, lambda a, b: a < flips))
    assert (found.p < 0.05) == (flips > 0 and stats.binomtest(flips, flips).pvalue < 0.05)


def test_more_showings_of_the_same_people_are_no_more_evidence():
    once, often = (
        change(run(30, lambda a, b: 0, repeats=n), run(30, lambda a, b: a < 4, repeats=n)) for n in (1, 9)
    )
    assert often.p == pytest.approx(once.p)


def test_pairs_that_only_one_run_decided_still_count():
    found = change(run(80, lambda a, b: a % 2 if a < 40 else None), run(80, lambda a, b: a % 2 or a >= 40))
    assert (found.a_rate, found.b_rate) == pytest.approx((0, 0.5))
    assert found.p < 0.001


def test_the_test_is_symmetric_and_rarely_alarmed_when_people_move_but_the_rate_does_not():
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(21, 2, 12))
    runs = [run(12, lambda a, b, own=own: own[0, a] > own[1, b], crossed=True) for own in scores]
    found = [change(runs[0 + n], runs[1 + n]) for n in range(20)]
    assert sum(each.p < 0.05 for each in found) <= 2
    back = change(runs[1], runs[0])
    assert (back.gap, back.p) == pytest.approx((-found[0].gap, found[0].p))


def test_a_few_pictures_that_flip_for_many_people_are_a_change():
    """One pair of each person changes hands, of the twelve that they are in."""
    before = run(12, lambda a, b: (a + b) % 2, crossed=True)
    found = change(before, run(12, lambda a, b: (a + b) % 2 or a == b, crossed=True))
    assert (found.gap, found.verdict) == (pytest.approx(2 / 12), "biased")
