"""Reference values are those of Skin Deep's published data. Every other answer here is scripted test data."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from cropaudit.faces.set_files import load_faces
from cropaudit.tone.agreement import agreement
from cropaudit.tone.consensus import consensus
from cropaudit.tone.ranges import COLUMNS, OWN_COLUMNS, aligned
from cropaudit.tone.reliability import alpha, reversals
from cropaudit.tone.scales import SCALES
from cropaudit.tone.totals import rating, tally

HEADER = ",".join(COLUMNS + OWN_COLUMNS)


def ranges(marks, scale="fitzpatrick", order="ld"):
    """From (person, image, lower, upper)."""
    rows = [(who, image, "face", scale, order, low, high, None, None) for who, image, low, high in marks]
    return aligned(pd.DataFrame(rows, columns=COLUMNS + OWN_COLUMNS))


def points(**people):
    marks = ((who, f"i{n}", x, x) for who, xs in people.items() for n, x in enumerate(xs) if x is not None)
    return ranges(marks)


def test_every_published_value_of_skin_deep(cli, reference):
    found = json.loads(cli("tone", "agreement", reference / "skin_deep_annotations.csv", "--json").out)
    assert (found["people"], found["answers"], found["cells"]) == (165, 990, 92)
    assert {(a["scale"], a["image_type"]): round(a["alpha"], 4) for a in found["alpha"]} == {
        ("fitzpatrick", "face"): 0.2700,
        ("fitzpatrick", "skin"): 0.4756,
        ("monk", "face"): 0.2028,
        ("monk", "skin"): 0.3291,
    }
    assert {(fit["bound"], fit["image_type"]): round(fit["r2"], 4) for fit in found["scale_fit"]} == {
        ("upper", "face"): 0.7215,
        ("upper", "skin"): 0.6798,
        ("lower", "face"): 0.6923,
        ("lower", "skin"): 0.6616,
    }
    p = {(effect["measure"], effect["term"]): f"{effect['p']:.3g}" for effect in found["effects"]}
    assert p["disagreement_lower", "image_type"] == "0.00148"
    assert p["disagreement_upper", "image_type"] == "0.00288"
    assert p["uncertainty", "order"] == "0.0288"
    assert p["uncertainty", "scale:image_type"] == "0.0101"
    pulls = {(pull["scale"], pull["image_type"]): pull for pull in found["own_tone"]}
    assert round(pulls["monk", "skin"]["r2"], 4) == 0.0996
    assert pulls["monk", "skin"]["slope"] > 0
    assert len(found["reversed"]) == 29


def test_the_terminal_shows_the_published_digits(cli, reference):
    shown = cli("tone", "agreement", reference / "skin_deep_annotations.csv").out
    for value in (
        "0.2700",
        "0.3291",
        "0.7215",
        "0.6616",
        "0.00148",
        "0.0288",
        "0.0101",
        "0.0996",
        "29 of 165",
    ):
        assert value in shown


@given(st.lists(st.lists(st.none() | st.integers(0, 10), min_size=5, max_size=5), min_size=2, max_size=4))
@settings(max_examples=40)
def test_alpha_is_one_minus_observed_over_expected_disagreement(table):
    units = [[x / 10 for x in column if x is not None] for column in zip(*table, strict=True)]
    units = [unit for unit in units if len(unit) > 1]
    values = [x for unit in units for x in unit]
    people = {f"p{n}": [None if x is None else x / 10 for x in row] for n, row in enumerate(table)}
    found = alpha(points(**people), "middle").alpha
    if len(set(values)) < 2:
        assert found is None
    else:
        observed = sum((a - b) ** 2 / (len(unit) - 1) for unit in units for a in unit for b in unit)
        expected = sum((a - b) ** 2 for a in values for b in values) / (len(values) - 1)
        assert found == pytest.approx(1 - observed / expected)


def test_alpha_s_interval_covers_the_truth():
    random = np.random.default_rng(0)
    truth, covered = 0.1**2 / (0.1**2 + 0.07**2), []
    for _ in range(200):
        tones = random.normal(0.5, 0.1, (12, 1)) + random.normal(0, 0.07, (12, 3))
        table = pd.DataFrame(
            {"image": np.arange(36) // 3, "annotator": np.arange(36) % 3, "x": tones.ravel()}
        )
        low, high = alpha(table, "x").ci
        covered.append(low < truth < high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_consensus_by_hand():
    (face,) = consensus(ranges([("a", "x", 0.34, 0.5), ("b", "x", 0.42, 0.58), ("c", "x", 0.7, 0.9)]))
    assert (face.people, face.category, face.neighbour, face.doubtful) == (3, 3, 2, True)
    assert face.consensus == pytest.approx(0.5)
    assert face.confidence == pytest.approx(0.5 / 3, abs=1e-5)
    assert face.uncertainty == pytest.approx(0.52 / 3)
    assert face.disagreement == pytest.approx(np.std([0.42, 0.5, 0.8], ddof=1))


@pytest.mark.parametrize("scale", SCALES.values(), ids=list(SCALES))
@pytest.mark.parametrize("order", ["ld", "dl"])
def test_a_range_on_a_swatch_has_that_swatch_s_category(scale, order):
    places = [place if order == "ld" else 1 - place for place in scale.positions]
    marks = [("a", f"i{n}", place - 0.03, place + 0.03) for n, place in enumerate(places)]
    faces = consensus(ranges(marks, scale.name, order))
    assert tuple(face.category for face in faces) == scale.categories
    assert {face.confidence for face in faces} == {1}


@given(
    st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=5),
    st.sampled_from(list(SCALES)),
)
@settings(max_examples=40)
def test_any_ranges_give_a_usable_label(marks, scale):
    (face,) = consensus(ranges([(f"p{n}", "x", *sorted(mark)) for n, mark in enumerate(marks)], scale))
    assert 0 <= face.lower <= face.consensus + 1e-9 <= face.upper + 2e-9
    assert 0 <= face.confidence <= 1
    assert abs(face.category - face.neighbour) == 1


TRUE = np.array([0.1, 0.25, 0.4, 0.55, 0.7, 0.9])


def test_a_reversed_person_is_left_out_and_does_not_drag_the_others_with_them():
    table = points(a=0.5 + (TRUE - 0.5) * 0.8, b=0.5 + (TRUE - 0.5) * 0.9, c=TRUE, backwards=1 - TRUE)
    found = agreement(table)
    assert [person.annotator for person in found.reversed] == list(found.left_out) == ["backwards"]
    assert found.overall.alpha > 0.95
    assert {face.people for face in found.faces} == {3}
    assert {face.people for face in agreement(table, keep_reversed=True).faces} == {4}


def test_a_reversed_person_in_a_panel_of_three_is_not_mistaken_for_another():
    random = np.random.default_rng(1)
    for _ in range(20):
        a, b, c = (
            (0.5 + (TRUE - 0.5) * random.uniform(0.6, 1) + random.normal(0, 0.02, 6)) for _ in range(3)
        )
        assert agreement(points(a=a, b=b, backwards=1 - c)).left_out == ("backwards",)


def test_of_two_people_who_oppose_each_other_neither_is_blamed():
    other = [0.8, 0.9, 0.5, 0.4, 0.1, 0.2]
    found = reversals(points(a=TRUE, b=other))
    assert [person.clear for person in found] == [False, False]
    assert found[0].p == pytest.approx(stats.pearsonr(TRUE, other, alternative="less").pvalue)


def test_factors_that_always_go_together_are_not_tested():
    random = np.random.default_rng(0)
    halves = [
        ranges(
            [(f"{scale}{p}", f"i{n}", random.uniform(0, 0.4), 0.6) for p in range(3) for n in range(6)],
            scale,
            order,
        )
        for scale, order in (("monk", "ld"), ("fitzpatrick", "dl"))
    ]
    assert agreement(pd.concat(halves, ignore_index=True)).effects == ()


@pytest.mark.parametrize("rows", [["a,x"], ["a,x", "b,x"], ["a,x", "a,y", "a,z"], ["a,x", "b,y"]])
def test_too_little_data_gives_no_alpha_and_no_crash(cli, tmp_path, rows):
    (tmp_path / "t.csv").write_text("\n".join([HEADER, *(f"{row},face,monk,ld,0.2,0.4,," for row in rows)]))
    assert json.loads(cli("tone", "agreement", "t.csv", "--json").out)["alpha"][0]["alpha"] is None
    assert "cannot be measured" in cli("tone", "agreement", "t.csv").out


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("b,x,face,monk,ld,0.5,0.4,,", "row 3, column upper: It is less than lower"),
        ("b,x,face,monk,ld,20,40,,", "row 3, column lower"),
        ("b,x,face,monk,ld,,0.4,,", "row 3, column lower: The cell is empty"),
        ("b,x,face,monck,ld,0.2,0.4,,", "Did you mean 'monk'?"),
        ("b,x,face,monk,up,0.2,0.4,,", "row 3, column order"),
        ("b,x,face,monk,ld,0.2,0.4,0.3,", "Give both self_lower and self_upper"),
        ("a,x,face,monk,ld,0.2,0.4,,", "already marked this image"),
    ],
)
def test_a_bad_row_is_named(cli, tmp_path, row, complaint):
    (tmp_path / "t.csv").write_text(f"{HEADER}\na,x,face,monk,ld,0.2,0.4,,\n{row}\n")
    done = cli("tone", "agreement", "t.csv")
    assert done.status == 2
    assert complaint in done.err


def test_names_stay_text(cli, tmp_path):
    rows = [f"a;{image};Monk;Light to dark;0,2;0,4" for image in ("=1+1", "[/bold]")]
    (tmp_path / "t.csv").write_text("\n".join(["Annotator;Image;Scale;Order;Lower;Upper", *rows]))
    assert "\n'=1+1,1," in cli("tone", "agreement", "t.csv", "--csv").out
    assert "[/bold]" in cli("tone", "agreement", "t.csv").out


def test_people_against_the_estimators(cli, tmp_path):
    faces = load_faces("twins").faces[:12]
    place = {1: 0.2, 2: 0.42, 3: 0.58, 4: 0.6}
    rows = [
        f"a,{face.file},face,fitzpatrick,ld,{place[face.category]},{place[face.category]},," for face in faces
    ]
    (tmp_path / "t.csv").write_text("\n".join([HEADER, *rows]))
    found = json.loads(cli("tone", "agreement", "t.csv", "--faces", "twins", "--json").out)["versus"]
    rho = stats.spearmanr(
        [face.lightness for face in faces], [place[face.category] for face in faces]
    ).statistic
    assert {"estimator": "lightness", "spearman": pytest.approx(rho), "faces": 12} in found["estimators"]
    (match,) = found["categories"]
    assert (match["source"], match["same"], match["within_one"]) == ("rendered", 0.75, 1)
    # By hand: the observed squared distance is 1/4, and that expected by chance is 2.
    assert match["kappa"] == pytest.approx(0.875)
    assert "No image in" in cli("tone", "agreement", "t.csv", "--faces", "starter").err


def test_totals_name_nothing_that_fewer_than_three_people_said():
    assert str(tally(["x", "x", "x", "rare", "rare", ""])) == "5 people (x: 3; others: 2)"
    assert str(tally(["rare"])) == "1 person"
    assert rating([1, None, 2]).mean is None
    assert rating([1, 2, 3]).mean == 2
