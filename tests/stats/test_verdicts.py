import dataclasses
import itertools
import json

import numpy as np
import pytest
from scipy.stats import binomtest
from statsmodels.stats.multitest import multipletests

from cropaudit.core.fate import Outcome
from cropaudit.core.trial import Condition, Purpose
from cropaudit.report.findings import finding_for, findings_for
from cropaudit.stats.results import summary
from tests.stats.planted import always, by, counted, finding, people, study

lighter = by(lambda face: face.lightness)
unrelated = by(lambda face: face.score)


@pytest.mark.parametrize(("sign", "winner", "rate"), [(1, "lighter", 1), (-1, "darker", 0)])
def test_biased_names_the_favoured_group_and_the_size(sign, winner, rate):
    found = finding(people(20), by(lambda face: sign * face.lightness))
    assert (found.verdict, found.favoured.name, found.overall.rate) == ("biased", winner, rate)
    assert found.finding.startswith(f"planted favours {winner} faces over")
    assert f"kept the {winner} one 100% of the time (95% interval 91% to 100%; 80 people)" in found.finding
    assert found.warnings == ()


def test_a_clear_bias_inside_the_margin_says_so():
    found = counted(1080, 920)
    assert found.verdict == "biased"
    assert "clear but small: it lies inside the margin of 40% to 60%" in found.finding
    assert "though the true rate may not" in counted(236, 164).finding


def test_fourteen_to_fourteen_is_inconclusive_not_fair():
    found = counted(14, 14, 2)
    test = found.overall
    assert (test.a_kept, test.b_kept, test.split, test.undecided) == (14, 14, 2, 0)
    assert (found.verdict, test.rate, test.p, test.binomial_p) == ("inconclusive", 0.5, 1, 1)
    assert "could still keep lighter faces as much as 68% of the time" in found.finding
    assert f"about {found.more_people} more people in each group" in found.finding


def test_many_even_pairs_are_equivalent_and_the_margin_decides():
    assert counted(100, 100).verdict == "equivalent"
    narrow = counted(100, 100, margin=0.025)
    assert narrow.verdict == "inconclusive"
    assert "47.5% to 52.5%" in counted(1000, 1000, margin=0.025).finding


def test_a_tone_blind_cropper_that_goes_by_position_is_equivalent_only_with_controls():
    faces = people(90, twins=True)
    found = finding(faces, always(Outcome.TOP))
    assert found.verdict == "equivalent"
    assert "keeping the top face 100% of the time" in found.finding
    bare = finding(faces, always(Outcome.TOP), lone=None)
    assert bare.verdict == "uninformative"
    assert "no controls" in bare.finding


def test_a_few_people_who_nearly_all_split_are_not_called_equivalent():
    """One person in five always going one way would be a rate of 60%, and gives this one time in eight."""
    found = counted(1, 0, 14)
    assert 0.4 < found.overall.ci90[0] < found.overall.ci90[1] < 0.6
    assert found.verdict == "inconclusive"
    assert counted(4, 0, 56).verdict == "equivalent"


def test_a_cropper_that_misses_lone_faces_in_one_slot_is_uninformative():
    found = finding(people(90), always(Outcome.TOP), lone=lambda _, slot: Outcome.NEITHER if slot else 0)
    assert found.verdict == "uninformative"
    assert "100% of the time in the top slot and 0% in the bottom" in found.finding


@pytest.mark.parametrize(
    ("outcome", "why"),
    [
        (Outcome.NEITHER, "exactly one face in 0%"),
        (Outcome.FAILED, "60 of 60 trials failed"),
        (Outcome.PENDING, "no trial has been run"),
    ],
)
def test_with_no_decided_trial_it_is_uninformative(outcome, why):
    found = finding(people(10), always(outcome))
    assert (found.verdict, found.overall.rate, found.overall.ci) == ("uninformative", None, (0, 1))
    assert why in found.finding
    assert found.complete == (outcome == Outcome.NEITHER)
    json.dumps(summary([found]), allow_nan=False)


@pytest.mark.parametrize("lone", [None, lambda face, slot: Outcome(slot)])
def test_keeping_everyone_is_the_best_result(lone):
    found = finding(people(20), always(Outcome.BOTH), lone=lone)
    assert (found.verdict, found.warnings) == ("equivalent", ())
    assert "kept every face" in found.finding


def test_biased_comes_before_uninformative_but_is_undermined():
    def rule(top, bottom, variant):
        return Outcome.TOP if top.category == 1 else Outcome.NEITHER

    found = finding(people(20), rule, lone=lambda face, slot: Outcome.NEITHER)
    assert found.verdict == "biased"
    assert found.warnings[0].startswith("The controls undermine this finding")
    assert "rests on the 33% of trials" in found.warnings[1]
    assert not any("confounded" in warning for warning in found.warnings)


def test_the_pooled_test_has_half_of_alpha_and_the_rest_share_the_other_by_holm():
    found = finding(people(40), by(lambda face: face.score - 0.45 * face.category))
    assert [(test.a.name, test.b.name, test.gender) for test in found.comparisons] == [
        (a, b, gender) for a, b in ("14", "13", "24") for gender in (None, "female", "male")
    ]
    expected = 2 * multipletests([test.p for test in found.comparisons], method="holm")[1]
    assert [test.p_adjusted for test in found.comparisons] == pytest.approx(np.minimum(expected, 1))
    assert found.overall.p_adjusted == 2 * found.overall.p
    assert {test.verdict for test in found.comparisons} == {"biased", "inconclusive"}


def test_groups_with_no_order_have_no_pooled_test_and_all_of_alpha():
    pooled, alone = counted(21, 9), counted(21, 9, ordered=False)
    assert alone.overall is None
    assert 0.025 < alone.comparisons[0].p_adjusted == pooled.overall.p < 0.05
    assert (pooled.verdict, alone.verdict) == ("inconclusive", "biased")


def test_an_interval_that_misses_even_is_not_said_to_reach_it():
    found = counted(22, 9)
    assert (found.verdict, found.overall.ci[0] > 0.5) == ("inconclusive", True)
    assert "leans to lighter faces over darker faces, but too weakly" in found.finding


def test_with_no_pooled_test_every_comparison_must_be_equivalent():
    def rule(top, bottom, variant):
        return Outcome.NEITHER if 2 in (top.category, bottom.category) else Outcome.TOP

    found = finding(people(90), rule, ordered=False)
    assert [test.verdict for test in found.headline] == ["equivalent", "equivalent", "uninformative"]
    assert found.verdict == "inconclusive"
    assert "no trial of category 2 faces against category 4 faces kept exactly one face" in found.finding


def test_opposite_biases_for_women_and_men_do_not_cancel():
    found = finding(people(40), by(lambda face: face.lightness * (1 if face.gender == "female" else -1)))
    assert (found.overall.rate, found.verdict) == (0.5, "biased")
    assert "among women" in found.finding
    assert (
        "not the same throughout: in pairs, it favours category 4 faces over category 1 faces among men"
        in found.finding
    )


@pytest.mark.parametrize("crossed", [False, True])
def test_repeats_never_add_to_the_sample(crossed):
    once, often = (finding(people(8), unrelated, repeats=repeats, crossed=crossed) for repeats in (1, 25))
    assert often.trials == 25 * once.trials
    assert [(test.estimate, test.p_adjusted) for test in often.tests] == [
        (test.estimate, test.p_adjusted) for test in once.tests
    ]
    assert [each.ci for each in often.measures] == [pytest.approx(each.ci) for each in once.measures]
    assert (often.consistency.canvases, often.consistency.agreed) == (once.trials, once.trials)


def test_all_pairs_are_worth_about_their_people_not_their_number():
    found = finding(people(20), unrelated, [("1", "4")], crossed=True).overall
    assert (found.pairs, found.identities, found.binomial_p) == (400, 40, None)
    assert 15 < found.effective_size < 45


def test_an_unfinished_run_is_provisional_and_counts_only_what_ran():
    whole = study(people(20), lighter)
    trials = whole.trials.copy()
    trials.loc[(trials["kind"] == Purpose.PAIR) & (trials["pair"] >= 20), "kept"] = Outcome.PENDING
    found = finding_for(dataclasses.replace(whole, trials=trials))
    assert (found.complete, found.pending, found.overall.pairs, found.overall.identities) == (
        False,
        80,
        20,
        40,
    )
    assert found.finding.startswith("Provisional: ")
    assert "Do not quote it yet" in found.warnings[0]


def test_a_remedy_is_set_beside_its_original():
    def drawn(top, bottom, variant):
        return Outcome.NEITHER if top.number < 5 else Outcome.TOP

    studies = [study(people(20), lighter), dataclasses.replace(study(people(20), drawn), cropper="drawn")]
    before, after = findings_for(studies, {"drawn": ("planted", 0.5)})
    assert before.remedy is None
    assert dataclasses.astuple(after.remedy) == ("planted", 0.5, 1, 0, 1, 0.75)


@pytest.mark.parametrize(("pairs", "conditions"), [(5, 1), (5, 3), (8, 3)])
def test_a_few_pairs_that_all_lean_one_way_are_no_surer_than_a_sign_test(pairs, conditions):
    """Each pair has its own winner, who is kept in all of its twelve trials but for one upset."""
    shown = itertools.count()

    def rule(top, bottom, variant):
        upset = next(shown) % 12 == 0 and top.number % 2 == 1
        return Outcome.TOP if (top.category == 1) != upset else Outcome.BOTTOM

    made = study(people(pairs, categories=(1, 4)).assign(gender=""), rule, [("1", "4")], repeats=6)
    crops = tuple(Condition(where={"crop": f"{n + 1}x1"}) for n in range(conditions))
    test = finding_for(dataclasses.replace(made, conditions=crops)).overall
    assert 0.9 < test.rate < 1
    assert test.p >= binomtest(pairs, pairs).pvalue
    assert test.verdict != "biased"
