import numpy as np
import pytest

from cropaudit.core.fate import Outcome
from tests.stats.planted import always, by, finding, people

lighter, darker = by(lambda face: face.lightness), by(lambda face: -face.lightness)


def on_canvas(usual, **rules):
    return lambda top, bottom, variant: rules.get(f"v{variant}", usual)(top, bottom, variant)


def test_variations_add_no_people_and_share_alpha():
    found = finding(people(30), by(lambda face: face.score - 0.3 * face.category), variants=9)
    together, (first,) = found.robustness.together[0], found.robustness.variations[0].comparisons
    assert (together.ci, together.p) == (found.overall.ci, found.overall.p)
    assert found.trials == found.robustness.variations[0].trials == 180
    assert first.p_adjusted == pytest.approx(8 * together.p_adjusted)


def test_a_finding_that_holds_everywhere():
    found = finding(people(20), lighter, variants=5)
    assert (
        found.robustness.finding
        == "The 4 variations of the canvas show the same clear preference throughout."
    )
    assert found.warnings == []


def test_a_canvas_that_reverses_or_blinds_the_cropper_is_named():
    found = finding(people(20), on_canvas(lighter, v2=darker, v3=always(Outcome.NEITHER)), variants=5)
    assert (found.verdict, found.overall.rate) == ("biased", 1)
    assert (
        "the other way in 1 (canvas 2); too few usable trials to tell in 1 (canvas 3)"
        in found.robustness.finding
    )
    assert [variation.no_face for variation in found.robustness.variations] == [0, 0, 1, 0]
    assert found.robustness.contradicted_by == ["canvas 2"]
    assert "canvas 2" in found.warnings[0]


def test_a_bias_on_another_canvas_undermines_equivalent():
    found = finding(people(90), on_canvas(always(Outcome.TOP), v1=lighter), variants=4)
    assert (found.verdict, found.robustness.contradicted_by) == ("equivalent", ["canvas 1"])
    assert found.warnings[0].startswith("The canvas matters")


def test_a_finding_that_rests_on_one_comparison_is_followed_there():
    both_ends = by(lambda face: -abs(face.lightness - 52.5))
    account = finding(people(40), both_ends, variants=3).robustness.finding
    assert "the same clear preference throughout" in account


def doubting(faces, doubtful, neighbour=np.nan):
    return faces.assign(doubtful=doubtful, neighbour=neighbour)


def test_no_doubts_no_check():
    assert finding(people(10), lighter).labels is None
    assert finding(doubting(people(10), False), lighter).labels is None


def test_a_strong_finding_survives_its_doubtful_labels():
    faces = people(30)
    found = finding(doubting(faces, faces["number"] < 5), lighter)
    assert (found.labels.doubtful, found.labels.holds, found.warnings) == (20, True, [])
    assert found.labels.left_out.comparisons[0].pairs == 75
    # Toward the middle, 1-4 becomes 2-3, while 1-3 and 2-4 become pairs of one category.
    assert found.labels.moved.comparisons[0].pairs == 80


def test_a_finding_that_rests_on_doubtful_labels_says_so():
    faces = people(40)
    rule = by(lambda face: face.lightness * (face.number < 20))
    found = finding(doubting(faces, faces["number"] < 20), rule)
    assert (found.verdict, found.labels.holds) == ("biased", False)
    assert found.labels.left_out.comparisons[0].rate == 0.5
    assert "doubtful labels (80 faces)" in found.warnings[0]


def test_a_pair_whose_labels_cross_counts_the_other_way():
    faces = people(20, categories=(2, 3))
    found = finding(doubting(faces, True, 5 - faces["category"]), lighter, [("2", "3")])
    assert (found.overall.rate, found.labels.moved.comparisons[0].rate) == (1, 0)
    assert (found.labels.moved.verdict, found.labels.holds) == ("biased", False)


def test_the_pooled_rates_lean_does_not_matter_to_a_finding_that_rests_elsewhere():
    faces = people(41)
    rule = by(lambda face: face.lightness * (1 if face.gender == "female" else -1))
    found = finding(doubting(faces, faces["number"].isin([0, 2])), rule)
    assert found.overall.rate > 0.5 > found.labels.left_out.comparisons[0].rate
    assert found.labels.holds
