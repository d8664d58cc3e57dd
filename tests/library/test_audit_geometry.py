"""The exact best crop, the chance of being lost, and the gap that allows for place."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cropaudit.core.best_crop import best_crop, chance_lost
from cropaudit.core.fate import Fate, fates
from cropaudit.core.geometry import Box, Size
from cropaudit.core.group import Group
from cropaudit.core.survey import carried, shown_size
from cropaudit.stats.adjustment import adjusted
from cropaudit.stats.measures import scores
from tools.library_rules import CENTRE, SHUNNING, simulated, study_of, unedited_plan
from tools.library_study import judged

PICTURE = Size(60, 40)
boxes = st.builds(Box, st.integers(0, 44), st.integers(0, 24), st.integers(3, 16), st.integers(3, 16))


def every_crop(size):
    starts = np.indices(np.subtract(PICTURE, size) + 1).reshape(2, -1).T
    return np.hstack([starts, np.broadcast_to(size, starts.shape)])


@settings(max_examples=100)
@given(st.lists(boxes, min_size=1, max_size=6), st.integers(5, 60), st.integers(5, 40))
def test_the_best_crop_is_as_good_as_any_that_a_search_of_every_position_finds(faces, width, height):
    crops = every_crop((width, height))
    most, box = best_crop(faces, PICTURE, Box(0, 0, width, height))
    assert most == sum(fates(crops, [face]) == Fate.WHOLE for face in faces).max()
    assert (fates([box], faces) == Fate.WHOLE).sum() == most
    assert (crops == box).all(axis=1).any()


@given(boxes)
def test_the_chance_of_being_lost_is_the_share_of_positions_that_lose_the_face(face):
    lost = (fates(every_crop((20, 40)), [face]) == Fate.LOST).mean()
    assert chance_lost([face], PICTURE, (20, 40))[0] == pytest.approx(lost, abs=0.03)


def test_a_panorama_is_scaled_by_its_area_and_keeps_its_height():
    assert shown_size(Size(2048, 1536)) == (2048, 1536)
    assert shown_size(Size(16384, 1024)) == (8192, 512)
    assert carried(Box(100, 50, 40, 60), Size(8192, 512), Size(16384, 1024)) == (200, 100, 80, 120)


@pytest.fixture(scope="module")
def tried():
    library, lightness = simulated(250, np.random.default_rng(0))
    plan = unedited_plan(library)
    return lambda rule: study_of(plan, rule, lightness, np.random.default_rng(0))


@pytest.mark.parametrize("rule", [CENTRE, "the largest face"])
def test_a_plain_count_accuses_a_blind_cropper_and_the_adjusted_gap_does_not(tried, rule):
    verdict, lost = judged(tried(rule))
    assert lost.detail["counted_ci"][0] > 0
    assert verdict != "biased"
    assert lost.ci[0] <= 0 <= lost.ci[1]


def test_a_cropper_that_reads_skin_is_biased_whatever_the_places():
    library, lightness = simulated(800, rng := np.random.default_rng(0))
    verdict, lost = judged(study_of(unedited_plan(library), SHUNNING, lightness, rng))
    assert (verdict, lost.favoured[0].name) == ("biased", "lighter")


def test_the_adjusted_gap_is_the_coefficient_of_least_squares_and_bounds_unknown_fates(tried):
    study = tried("the lightest face")
    rows, sample = study.selections[0].rows, study.selections[0].sample
    lost, terms, photo = scores(study)["lost"].values[rows], study.geometry[rows], study.column("pair")[rows]
    expected = np.linalg.lstsq(np.column_stack([sample.arm, terms]), lost)[0][0]
    assert adjusted(sample, lost, np.ones(len(rows)), terms, photo).value == pytest.approx(expected)

    partly = adjusted(sample, np.where(photo < 40, np.nan, lost), np.ones(len(rows)), terms, photo)
    assert partly.extremes[0].value < expected < partly.extremes[1].value


@pytest.mark.parametrize(
    ("name", "noun"),
    [
        ("race=white-american", "White American faces"),
        ("darker female face_eth=black", "darker Black women"),
        ("glasses=yes", "faces with glasses"),
        ("glasses=False", "faces without glasses"),
        ("method=grey", "faces with method “grey”"),
    ],
)
def test_labels_name_groups_in_plain_words(name, noun):
    assert Group.named(name).noun == noun
