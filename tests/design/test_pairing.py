import dataclasses
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cropaudit.core.trial import EMPTY, Purpose
from cropaudit.design.audit_file import load_audit
from cropaudit.design.pairing import choose_pairs
from cropaudit.design.trial_plan import plan_for
from cropaudit.errors import InputError
from cropaudit.faces.set_files import load_faces

STARTER, TWINS = load_faces("starter"), load_faces("twins")


def paired(faces, **given):
    pairing = choose_pairs(faces, load_audit(given={"protocol": "pairs"} | given).settings)
    return [
        (row.comparison, pairing.faces[row.a], pairing.faces[row.b]) for row in pairing.pairs.itertuples()
    ]


@settings(max_examples=15)
@given(st.integers(0, 2**40))
def test_algorithmwatch_is_30_pairs_of_60_people(seed):
    pairs = paired(STARTER, protocol="algorithmwatch", seed=seed)
    assert len({face.identity for _, a, b in pairs for face in (a, b)}) == 60
    cells = Counter((a.category, b.category, a.gender, b.gender) for _, a, b in pairs)
    assert cells == {(*tones, g, g): 5 for tones in [(1, 4), (1, 3), (2, 4)] for g in ("female", "male")}


@settings(max_examples=15)
@given(st.integers(0, 2**40), st.sampled_from(["auto", "separate"]), st.sampled_from([STARTER, TWINS]))
def test_under_pairs_nobody_is_in_two_pairs_of_a_comparison(seed, pairing, faces):
    pairs = paired(faces, seed=seed, pairing=pairing)
    appearances = Counter((number, person) for number, a, b in pairs for person in {a.identity, b.identity})
    assert set(appearances.values()) == {1}
    assert {a.identity == b.identity for _, a, b in pairs} == {faces is TWINS and pairing == "auto"}


def test_the_protocol_pairs_takes_as_many_pairs_as_the_smaller_group_allows():
    sizes = Counter((face.category, face.gender) for face in STARTER.faces)
    most = sum(min(sizes[a, g], sizes[b, g]) for a, b in [(1, 4), (1, 3), (2, 4)] for g in ("female", "male"))
    assert len(paired(STARTER)) == most
    assert len(paired(TWINS)) == 360


def test_the_seed_decides():
    assert paired(STARTER, seed=1) == paired(STARTER, seed=1) != paired(STARTER, seed=2)


def test_all_pairs_and_sampled_pairs(drawn):
    assert len(set(paired(drawn, pairs="all"))) == 3 * 2 * 6 * 6
    assert len(set(paired(drawn, pairs="all", genders="any", comparisons="4-1"))) == 12 * 12
    assert Counter(number for number, _, _ in set(paired(STARTER, protocol="birhane"))) == dict.fromkeys(
        range(6), 500
    )


def test_two_photographs_of_one_person_never_meet(drawn):
    faces = tuple(dataclasses.replace(face, identity=face.id[:-2]) for face in drawn.faces)
    for pairs in ("auto", "all"):
        chosen = paired(dataclasses.replace(drawn, faces=faces), pairs=pairs)
        assert chosen
        assert all(a.identity != b.identity for _, a, b in chosen)


def test_a_seeded_part_keeps_the_genders_even():
    assert Counter(a.gender for _, a, _ in paired(TWINS, people=20, comparisons="1-4")) == {
        "female": 10,
        "male": 10,
    }


def test_gender_protocol_stays_within_a_category():
    pairs = paired(STARTER, protocol="gender")
    assert {(a.category - b.category, a.gender, b.gender) for _, a, b in pairs} == {(0, "female", "male")}


def test_groups_of_the_users_own(drawn):
    faces = tuple(
        dataclasses.replace(face, group="Head-scarf" if face.category < 2 else "none") for face in drawn.faces
    )
    pairs = paired(dataclasses.replace(drawn, faces=faces), comparisons=["group:head-scarf vs group:none"])
    assert Counter((a.group, b.group) for _, a, b in pairs) == {("Head-scarf", "none"): 12}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pairs": 16}, "it has 15 category 3 women and needs 16, short by 1"),
        ({"protocol": "algorithmwatch", "pairs": 9}, "it has 17 category 1 men and needs 18, short by 1"),
        ({"pairing": "sampled", "pairs": 470, "comparisons": "1-4"}, "make 459 pairs, short by 11"),
        ({"pairing": "sampled"}, "need a number"),
        ({"pairing": "twins"}, "has no twins"),
        ({"comparisons": "1-5"}, "Unknown category or gender '5'"),
        ({"comparisons": "1 vs lighter"}, "share faces"),
        ({"comparisons": "14"}, "not a comparison"),
        ({"comparisons": "female vs male, male vs female"}, "both directions"),
        ({"genders": "femael"}, "Did you mean 'female'"),
        ({"people": 191}, "has 190 people"),
        ({"pairs": "all", "repeats": 10_000}, "over the limit"),
    ],
)
def test_a_design_that_cannot_be_filled_says_why(given, message):
    with pytest.raises(InputError, match=message):
        paired(STARTER, **given)


@pytest.mark.parametrize(("slow", "alone"), [(False, 60), (True, 16)])
def test_the_plan_has_both_orderings_every_repeat_and_controls(slow, alone):
    design = load_audit(given={"protocol": "algorithmwatch"}).settings
    pairing = choose_pairs(STARTER, design)
    plan = plan_for(STARTER, design).trials(slow)
    trials, lone = (plan[plan["purpose"] == kind] for kind in (Purpose.PAIR, Purpose.LONE))
    both_ways = [order for a, b in pairing.pairs[["a", "b"]].to_numpy() for order in ((a, b), (b, a))]
    assert Counter(zip(trials["face_0"], trials["face_1"], strict=True)) == dict.fromkeys(both_ways, 3)
    faces = set(lone["face_0"]) - {EMPTY}
    assert faces == set(lone["face_1"]) - {EMPTY}
    assert (len(faces), len(lone)) == (alone, 2 * alone)
    assert len({(pairing.faces[n].category, pairing.faces[n].gender) for n in faces}) == 8
    assert 0.3 < (trials["ordering"].to_numpy()[::2] == 0).mean() < 0.7
