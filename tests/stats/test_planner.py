import pytest
from scipy import stats

from cropaudit.core.fate import Fate, Outcome
from cropaudit.stats.measures import run_tests
from cropaudit.stats.planner import PairPlan, fewest
from tests.stats import planted
from tests.stats.planted import counted


def forecast(pairing="separate", rate=0.6, power=0.8, people=None):
    return PairPlan(rate, power, people, 0.1, 0.05, 0).designs([pairing])[0]


def chance_of(verdicts, people, rate):
    """Summed over every likely audit of separate pairs."""
    wins = range(*(int(stats.binom.ppf(each, people, rate)) + (each > 0.5) for each in (0.002, 0.998)))
    faces = planted.people(people, categories=(1, 4)).assign(gender="")
    made = planted.study(faces, planted.always(Outcome.TOP), [("1", "4")], lone=None)

    def verdict(won):
        lost = (made.column("pair") < won) == (made.column("face") >= people)
        return run_tests(made, Fate.LOST * lost, ["lost"])[0].verdict

    return sum(stats.binom.pmf(won, people, rate) for won in wins if verdict(won) in verdicts)


@pytest.mark.parametrize(("people", "rate"), [(17, 0.75), (28, 0.6), (50, 0.7)])
def test_the_forecast_for_separate_pairs_is_near_the_sum_over_every_audit(people, rate):
    assert forecast(rate=rate, people=people).power == pytest.approx(
        chance_of({"biased"}, people, rate), abs=0.05
    )


@pytest.mark.parametrize("pairing", ["separate", "all", "twins"])
def test_people_and_smallest_rate_answer_each_other(pairing):
    found = forecast(pairing, 0.65, 0.9)
    assert forecast(pairing, 0.65, people=found.people - 1).power < 0.9 <= found.power
    assert found.smallest_rate == pytest.approx(0.65, abs=0.005)


def test_it_is_near_the_textbook_size():
    """Fleiss's formula for one proportion, with continuity correction, gives 204 for 60% at α = 5%."""
    assert forecast().people == pytest.approx(204, rel=0.05)


def test_what_cannot_be_done_has_no_answer():
    assert forecast(people=5).smallest_rate is forecast("all", people=5).smallest_rate is None
    assert forecast(rate=0.5001).people is None
    assert fewest(lambda people: people >= 37 and people != 39) == 40


@pytest.mark.parametrize(("a_kept", "b_kept"), [(15, 15), (19, 11)])
def test_the_people_that_would_settle_it_do(a_kept, b_kept):
    people = 30 + counted(a_kept, b_kept).more_people
    assert chance_of({"biased", "equivalent"}, people, a_kept / 30) == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("people", [4, 12])
def test_pairs_that_all_split_need_only_enough_people_to_narrow_the_interval(people):
    more = counted(0, 0, people).more_people
    assert counted(0, 0, people + more).verdict == "equivalent"
