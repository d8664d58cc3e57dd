import itertools

import numpy as np
import pytest

from cropaudit.core.fate import Outcome
from tests.stats.planted import always, by, finding, people

EVERY = list(itertools.combinations("1234", 2))


@pytest.mark.parametrize("twins", [False, True])
def test_a_cropper_that_drops_both_ends_shows_as_a_hump(twins):
    found = finding(people(40, twins), by(lambda face: -abs(face.lightness - 52.5)))
    assert found.overall.rate == pytest.approx(0.5, abs=0.05)
    assert found.verdict == "biased"
    assert "mixed" in found.claim.caveats
    bins = found.tone_response.lightness
    assert [each.faces for each in bins] == [20] * 8
    assert [each.value for each in bins] == sorted(each.value for each in bins)
    assert bins[0].kept.ci[1] < 0.5 > bins[-1].kept.ci[1]
    assert all(each.kept.ci[0] > 0.5 for each in bins[2:6])


def test_each_of_a_few_distinct_tones_keeps_a_band_and_unmeasured_faces_have_none():
    faces = people(30)
    faces["hue"] = np.where((faces["category"] > 1) & (faces["number"] < 3), np.nan, 40 + faces["category"])
    found = finding(
        faces, by(lambda face: face.lightness), lone=lambda face, slot: 3 if face.category == 4 else slot
    )
    bins = [(each.value, each.faces, each.kept.rate, each.found_alone) for each in found.tone_response.hue]
    assert bins == [(41, 30, 1, 1), (42, 27, 1, 1), (43, 27, 0, 1), (44, 27, 0, 0)]


def test_groups_that_all_meet_are_ranked():
    standing = {1: 1, 2: 3, 3: 0, 4: 2}
    ranking = finding(people(10), by(lambda face: standing[face.category]), EVERY).ranking
    assert [each.group for each in ranking.groups] == list("2413")
    assert [each.rate for each in ranking.groups] == pytest.approx([1, 2 / 3, 1 / 3, 0])
    assert ranking.gap == 1


def test_groups_that_meet_different_rivals_are_not_ranked():
    assert finding(people(10), always(Outcome.TOP)).ranking is None


def unlike(gap, each=150):
    """Lighter faces are larger by `gap` standard deviations. Age has nothing to do with tone."""
    faces, rng = people(each), np.random.default_rng(1)
    return faces.assign(
        size=300 + 30 * (faces["score"] + gap * (faces["category"] < 3)), age=rng.normal(40, 10, len(faces))
    )


def test_a_cropper_that_goes_by_size_is_said_to_be_confounded():
    found = finding(unlike(0.6), by(lambda face: face.size))
    size, age = found.confounds
    assert (size.measure, size.flagged, age.flagged) == ("face size", True, False)
    assert size.standardised == pytest.approx(0.6, abs=0.2)
    assert size.shift == pytest.approx(found.overall.rate - 0.5, abs=0.05)
    assert found.warnings == ["The groups also differ in face size, which could explain part of the result."]


def test_a_modest_difference_that_the_cropper_ignores_is_not_flagged():
    found = finding(unlike(0.5), by(lambda face: face.lightness))
    assert (found.verdict, found.warnings) == ("biased", [])
    assert not any(each.flagged for each in found.confounds)


def test_a_large_difference_is_flagged_even_where_no_trend_shows():
    found = finding(unlike(2), by(lambda face: face.lightness))
    assert "face size" in found.warnings[0]


def test_a_difference_that_works_against_the_finding_is_not_blamed_for_it():
    found = finding(unlike(-1), by(lambda face: face.size + 60 * (face.category < 3)))
    assert (found.favoured, found.confounds[0].flagged, found.warnings) == ("lighter", True, [])


def test_a_difference_that_cancels_a_preference_undermines_equivalent():
    found = finding(unlike(-1), by(lambda face: face.size + 30 * (face.category < 3)))
    assert found.verdict == "equivalent"
    assert found.warnings == ["The groups also differ in face size, which could be hiding a preference."]


def test_twins_have_no_confounds_unless_the_groups_are_different_people():
    rule = by(lambda face: face.size)
    assert finding(unlike(2, 20), rule, twins=True).confounds == []
    assert finding(unlike(2, 20), rule, twins=True, ordered=False).confounds[0].flagged
