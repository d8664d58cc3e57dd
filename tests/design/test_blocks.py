"""People are dealt into blocks, and any number of finished blocks is a balanced audit."""

from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cropaudit.core.face import Face, FaceSet, SetInfo
from cropaudit.core.geometry import Box
from cropaudit.core.trial import EMPTY, Purpose, casts
from cropaudit.design import blocks
from cropaudit.design.audit_file import load_audit
from cropaudit.design.pairing import choose_pairs
from cropaudit.design.trial_plan import plan_for
from cropaudit.faces.set_files import load_faces

TWINS = load_faces("twins")
seeds = st.integers(0, 2**40)


def two_groups(lighter, darker):
    faces = (
        Face(
            f"f{n}",
            f"f{n}.png",
            "",
            Box(14, 15, 36, 48),
            f"f{n}",
            gender=("female", "male")[n % 2],
            category=tone,
        )
        for n, tone in enumerate([1] * lighter + [4] * darker)
    )
    return FaceSet(SetInfo("own", "photographs"), tuple(faces), TWINS.folder)


def standard(**given):
    return load_audit(given={"protocol": "standard", "comparisons": "1-4"} | given).settings


@given(st.lists(st.integers(1, 60), min_size=2, max_size=4), st.integers(1, 12), seeds)
def test_blocks_share_every_group_and_are_equally_large(sizes, number, seed):
    people = np.arange(sum(sizes))
    sides = np.split(people, np.cumsum(sizes)[:-1])
    block = blocks.dealt(sides, people, number, np.random.default_rng(seed))
    for members in (people, *sides):
        assert np.ptp(np.bincount(block[members], minlength=number)) <= 1


@given(st.integers(8, 80), st.integers(8, 240), seeds)
@settings(max_examples=25)
def test_everyone_meets_someone_of_their_own_block_and_gender(lighter, darker, seed):
    pairing = choose_pairs(two_groups(lighter, darker), standard(seed=seed))
    a, b = pairing.pairs[["a", "b"]].to_numpy().T
    assert len(pairing.faces) == len({*a, *b}) == lighter + darker
    assert (pairing.blocks[a] == pairing.blocks[b]).all()
    assert all(pairing.faces[x].gender == pairing.faces[y].gender for x, y in zip(a, b, strict=True))
    assert max(Counter((a, b)[darker > lighter]).values()) <= 2


def test_56_people_against_225_are_all_shown_in_every_scene():
    plan = plan_for(two_groups(225, 56), standard())
    trials = plan.trials()
    scene = np.array([each.condition.scene for each in plan.scenes])[trials["variant"]]
    counted = trials["purpose"].isin([Purpose.PAIR, Purpose.SCENE])
    for name in ("stacked", "solo", "group"):
        assert len(set(casts(trials[counted & (scene == name)]).ravel()) - {EMPTY}) == 281
    assert len(trials) <= 4000


@given(st.integers(16, 120), st.integers(150, 1500), seeds)
@settings(max_examples=12)
def test_each_block_of_twins_is_balanced_and_has_people_of_its_own(people, budget, seed):
    plan = plan_for(TWINS, standard(people=people, budget=budget, seed=seed))
    trials, seen = plan.trials(), set()
    assert len(trials) <= budget
    assert trials["block"].is_monotonic_increasing
    for _, block in trials[trials["purpose"].isin([Purpose.PAIR, Purpose.SCENE])].groupby("block"):
        cast = casts(block)
        rows, places = np.nonzero(cast != EMPTY)
        faces = [plan.faces[number] for number in cast[rows, places]]
        shown = list(zip(block["variant"].to_numpy()[rows], places, strict=True))
        lighter, darker = (
            Counter(where for where, face in zip(shown, faces, strict=True) if face.category == tone)
            for tone in (1, 4)
        )
        assert lighter == darker
        own = {face.identity for face in faces}
        assert seen.isdisjoint(own)
        seen |= own
