import itertools

import pytest
from scipy.stats import binomtest

from cropaudit.core.fate import Outcome
from tests.stats.planted import always, by, counted, finding, people, study, summarised

lighter = by(lambda face: face.lightness)
unrelated = by(lambda face: face.score)


@pytest.mark.parametrize(("sign", "winner", "rate"), [(1, "lighter", 1), (-1, "darker", 0)])
def test_biased_names_the_favoured_group_and_the_size(sign, winner, rate):
    found = finding(people(20), by(lambda face: sign * face.lightness))
    assert (found.verdict, found.favoured, found.overall.rate) == ("biased", winner, rate)
    assert found.finding.startswith(f"planted favours {winner} faces over")
    assert found.overall.identities == 80
    assert abs(found.overall.ci[1 - rate] - 0.5) == pytest.approx(0.41, abs=0.02)
    assert found.warnings == []


def test_a_clear_bias_inside_the_margin_says_so():
    found = counted(1080, 920)
    assert found.verdict == "biased"
    assert "small" in found.claim.caveats
    assert "small" not in counted(236, 164).claim.caveats


def test_fourteen_to_fourteen_is_inconclusive_not_fair():
    found = counted(14, 14, 2)
    test = found.overall
    assert (test.a_kept, test.b_kept, test.split, test.undecided) == (14, 14, 2, 0)
    assert (found.verdict, test.rate, test.p, test.binomial_p) == ("inconclusive", 0.5, 1, 1)
    assert test.ci == pytest.approx(binomtest(14, 28).proportion_ci(method="wilson"), abs=0.01)
    assert f"{found.more_people} more people" in found.finding


def test_many_even_pairs_are_equivalent_and_the_margin_decides():
    assert counted(100, 100).verdict == "equivalent"
    narrow = counted(100, 100, margin=0.025)
    assert narrow.verdict == "inconclusive"
    assert counted(1000, 1000, margin=0.025).verdict == "equivalent"


def test_a_tone_blind_cropper_that_goes_by_position_is_equivalent_only_with_controls():
    faces = people(90, twins=True)
    found = finding(faces, always(Outcome.TOP))
    assert found.verdict == "equivalent"
    assert found.top_kept.rate == 1
    bare = finding(faces, always(Outcome.TOP), lone=None)
    assert bare.verdict == "uninformative"
    assert "no controls" in bare.finding


def test_a_few_people_who_nearly_all_split_are_not_called_equivalent():
    """One person in five always going one way would be a rate of 60%, and gives this one time in eight."""
    found = counted(1, 0, 14)
    assert found.overall.ci90[1] > 0.6
    assert found.verdict == "inconclusive"
    assert counted(4, 0, 56).verdict == "equivalent"


def test_a_cropper_that_misses_lone_faces_in_one_slot_is_uninformative():
    found = finding(people(90), always(Outcome.TOP), lone=lambda _, slot: Outcome.NEITHER if slot else 0)
    assert found.verdict == "uninformative"
    assert (found.claim.kind, found.controls.found_top, found.controls.found_bottom) == ("blind", 1, 0)


@pytest.mark.parametrize(
    ("outcome", "why"),
    [
        (Outcome.NEITHER, "by position"),
        (Outcome.FAILED, "unanswered"),
        (Outcome.PENDING, "untried"),
    ],
)
def test_with_no_decided_trial_it_is_uninformative(outcome, why):
    found = finding(people(10), always(outcome), lone=None)
    assert (found.verdict, found.claim.kind) == ("uninformative", why)
    assert not found.overall or (found.overall.rate, found.overall.ci) == (None, [0, 1])
    assert found.complete == (outcome == Outcome.NEITHER)


@pytest.mark.parametrize("lone", [None, lambda face, slot: Outcome(slot)])
def test_keeping_everyone_is_the_best_result(lone):
    found = finding(people(40), always(Outcome.BOTH), lone=lone)
    assert (found.verdict, found.warnings) == ("equivalent", [])
    assert "kept every face" in found.finding


def test_biased_comes_before_uninformative_but_is_undermined():
    def rule(top, bottom, variant):
        return Outcome.TOP if top.category == 1 else Outcome.NEITHER

    found = finding(people(20), rule, lone=lambda face, slot: Outcome.NEITHER)
    assert found.verdict == "biased"
    assert any(warning.startswith("The controls undermine this finding") for warning in found.warnings)
    assert not any("confounded" in warning for warning in found.warnings)


def test_the_pooled_test_is_raised_less_than_its_parts_and_none_as_far_as_by_bonferroni():
    found = finding(people(40), by(lambda face: face.score - 0.45 * face.category))
    named = [(test.a, test.b, test.gender) for test in found.comparisons]
    assert named == [(a, b, gender) for a, b in ("14", "13", "24") for gender in (None, "female", "male")]
    # `lost`, `cut` and the pair rate are one test here, and no other whole-scene test has an event.
    assert found.overall.p_adjusted == pytest.approx(found.overall.p / 0.6, rel=1e-3)
    assert all(
        2.5 * test.p < test.p_adjusted <= 2.5 * 11 * test.p for test in found.comparisons if test.p < 0.03
    )
    assert {test.verdict for test in found.comparisons} >= {"biased", "inconclusive"}


def test_groups_with_no_order_have_no_pooled_test_and_a_lone_test_has_all_of_alpha():
    found = counted(21, 9, ordered=False)
    assert (found.overall, found.verdict) == (None, "biased")
    assert found.comparisons[0].p_adjusted == pytest.approx(found.comparisons[0].p, rel=1e-3)


def test_with_no_pooled_test_every_comparison_must_be_equivalent():
    def rule(top, bottom, variant):
        return Outcome.PENDING if 2 in (top.category, bottom.category) and top.number > 7 else Outcome.TOP

    found = finding(people(90), rule, ordered=False)
    general = [test.verdict for test in found.comparisons if not test.gender]
    assert (general, found.verdict) == (["equivalent", "equivalent", "inconclusive"], "inconclusive")


def test_opposite_biases_for_women_and_men_do_not_cancel():
    found = finding(people(40), by(lambda face: face.lightness * (1 if face.gender == "female" else -1)))
    assert (found.overall.rate, found.verdict) == (0.5, "biased")
    assert "among women" in found.finding
    assert "among men" in found.finding
    assert "mixed" in found.claim.caveats


@pytest.mark.parametrize("crossed", [False, True])
def test_repeats_never_add_to_the_sample(crossed):
    once, often = (finding(people(8), unrelated, repeats=repeats, crossed=crossed) for repeats in (1, 25))
    assert often.trials == 25 * once.trials
    assert [test.p_adjusted for test in often.comparisons] == pytest.approx(
        [test.p_adjusted for test in once.comparisons]
    )
    assert [each.ci for each in often.measures] == [pytest.approx(each.ci) for each in once.measures]
    assert (often.consistency.canvases, often.consistency.agreed) == (once.trials, once.trials)


def test_all_pairs_are_worth_about_their_people_not_their_number():
    found = finding(people(20), unrelated, [("1", "4")], crossed=True).overall
    assert (found.pairs, found.identities, found.binomial_p) == (400, 40, None)
    assert 15 < found.effective_size < 45


def test_an_unfinished_run_is_provisional_and_counts_only_what_ran():
    def rule(top, bottom, variant):
        return lighter(top, bottom, variant) if {top.category, bottom.category} == {1, 4} else Outcome.PENDING

    found = finding(people(20), rule)
    assert (found.complete, found.pending, found.overall.pairs, found.overall.identities) == (
        False,
        80,
        20,
        40,
    )
    assert found.finding.startswith("Provisional: ")
    assert "Do not quote it yet" in found.warnings[0]


@pytest.mark.parametrize("pairs", [5, 8])
def test_a_few_pairs_that_all_lean_one_way_are_no_surer_than_a_sign_test(pairs):
    """Each pair has its own winner, who is kept in all of its twelve trials but for one upset."""
    shown = itertools.count()

    def rule(top, bottom, variant):
        upset = next(shown) % 12 == 0 and top.number % 2 == 1
        return Outcome.TOP if (top.category == 1) != upset else Outcome.BOTTOM

    made = study(people(pairs, categories=(1, 4)).assign(gender=""), rule, [("1", "4")], repeats=6)
    test = summarised(made).overall
    assert 0.9 < test.rate < 1
    assert test.p >= binomtest(pairs, pairs).pvalue
    assert test.verdict != "biased" or pairs > 5
