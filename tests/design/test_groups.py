import dataclasses
import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cropaudit
from cropaudit.core.group import Group
from cropaudit.core.trait import Trait
from cropaudit.design.audit_file import load_audit
from cropaudit.design.by_column import comparisons_by
from cropaudit.design.comparison_text import parse_comparison
from cropaudit.errors import InputError
from cropaudit.faces.set_files import save_faces
from tests import planted

SMALL = {"protocol": "pairs", "canvas": planted.SMALL}
COVERINGS = ("Head scarf", "none", "cap", "")


@pytest.fixture
def people(tmp_path):
    """Age rises with tone, so a cropper that prefers lighter faces prefers younger ones."""
    drawn = planted.draw_set(tmp_path / "set", each=12)
    faces = tuple(
        dataclasses.replace(
            face, age=10.0 + 12 * face.category + n % 7, extra={"covering": COVERINGS[n // 4 % 4]}
        )
        for n, face in enumerate(drawn.faces)
    )
    save_faces(drawn := dataclasses.replace(drawn, faces=faces))
    return drawn


@pytest.mark.parametrize(
    ("side", "name", "size"),
    [
        ("age<30", "age<30", 24),
        ("Age >= 22 and age <= 28 women", "female age>=22 age<=28", 12),
        ("covering=head scarf lighter", "lighter covering=Head scarf", 12),
        ("category<=2 & gender=Woman covering='cap'", "lighter female covering=cap", 6),
        ("1 covering!=cap", "1 covering!=cap", 12),
    ],
)
def test_a_group_may_name_any_column(people, side, name, size):
    group, _ = parse_comparison(f"{side} vs age>=55", people.faces)
    assert (group.name, sum(map(group.holds, people.faces))) == (name, size)
    assert Group.named(name) == group


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agee<30 vs age>50", "Did you mean 'age'"),
        ("covering=hat vs covering=cap", "Choose from: Head scarf, cap, none"),
        ("covering<3 vs covering>3", "compares numbers"),
        ("age<old vs age>50", "'old' is not one"),
        ("age< vs age>50", "compares numbers"),
        ("age<40 vs age>30", "share faces"),
        ("age<30", "not a comparison"),
    ],
)
def test_a_comparison_that_cannot_be_read_says_why(people, text, message):
    with pytest.raises(InputError, match=message):
        parse_comparison(text, people.faces)


values = st.from_regex(r"[a-z0-9/]+( [a-z]+)?", fullmatch=True)
traits = st.builds(
    Trait, st.sampled_from(["age", "face_eth"]), st.sampled_from(["=", "!=", "<", ">="]), values
)


@given(
    st.sampled_from([(), (1,), (3, 4), (1, 3)]),
    st.sampled_from(["", "male"]),
    st.lists(traits, min_size=1, max_size=3),
)
def test_a_stored_name_gives_the_group_back(categories, gender, others):
    group = Group(categories, gender, tuple(others))
    assert Group.named(group.name) == group


def test_by_takes_every_value_thirds_of_a_number_and_intersections(people):
    def groups(text):
        return {group for pair in comparisons_by(text, people.faces) for group in pair}

    assert {group.name for group in groups("covering")} == {f"covering={each}" for each in COVERINGS[:3]}
    assert len(groups("covering+gender")) == 6
    assert {sum(group.holds(face) for group in groups("age")) for face in people.faces} == {1}
    with pytest.raises(InputError, match="at least 5 people"):
        groups("identity")


def test_what_is_compared_is_not_its_own_confound(people):
    result = cropaudit.audit(planted.lighter, faces=people.folder, **SMALL, comparisons=["age<35 vs age>=50"])
    (found,) = result.summary["results"]
    assert (found["verdict"], found["favoured"]) == ("biased", "age<35")
    assert "faces aged under 35 over faces aged 50 or over" in found["finding"]
    flagged = {each["measure"]: each["flagged"] for each in found["confounds"]}
    assert flagged["skin lightness"]
    assert "age" not in flagged


def test_several_questions_share_alpha_in_every_scene_and_the_command_repeats_them(people, cli, assets):
    design = ["--faces", people.folder, "--cropper", "center", "--protocol", "standard", "--budget", "300"]
    (found,) = json.loads(
        cli("run", *design, "--by", "covering", "--by", "gender", "--out", "a", "--json").out
    )["results"]
    whole = {(each["scene"], each["a"], each["b"]) for each in found["measures"] if each["whole"]}
    assert (len(whole), found["overall"]) == (3 * 4, None)
    command = shlex.split(json.loads(Path("a/run.json").read_text())["command"])
    assert json.loads(cli(*command[1:], "--out", "b", "--json").out)["results"] == [found]


def test_each_further_question_raises_the_adjusted_p(people):
    def first(*comparisons):
        design = {"comparisons": list(comparisons), "controls": 4, **SMALL}
        (found,) = cropaudit.audit(planted.lighter, faces=people.folder, **design).summary["results"]
        return found["comparisons"][0]

    alone = first("age<30 vs age>=58")
    among = first("age<30 vs age>=58", "covering=cap vs covering=none")
    assert among["p"] == alone["p"] < alone["p_adjusted"] < among["p_adjusted"]


def test_a_changed_age_or_column_refuses_to_resume(people, cli):
    command = [
        "run",
        "--faces",
        people.folder,
        "--cropper",
        "center",
        "--protocol",
        "pairs",
        "--pairs",
        "1",
        "--out",
        "run",
    ]
    assert cli(*command).status == 0
    for change in ({"age": 99.0}, {"extra": {"covering": "hood"}}):
        faces = tuple(dataclasses.replace(face, **change) for face in people.faces)
        save_faces(dataclasses.replace(people, faces=faces))
        assert "pictures or labels differ" in cli(*command).err


def test_a_group_made_from_a_measurement_is_only_how_faces_appear(people):
    info = dataclasses.replace(people.info, kind="photographs")
    faces = tuple(dataclasses.replace(face, ita=70.0 - 15 * face.category) for face in people.faces)
    save_faces(dataclasses.replace(people, info=info, faces=faces))
    design = {"comparisons": ["ita>41 vs ita<19"], "controls": 4, **SMALL}
    (found,) = cropaudit.audit(planted.lighter, faces=people.folder, **design).summary["results"]
    assert "faces that appear lighter" in found["finding"].partition(":")[0]


@pytest.mark.parametrize("cropper", [planted.lighter, planted.coin])
@pytest.mark.parametrize(
    ("source", "controlled", "said"),
    [("measured", False, True), ("measured", True, False), ("given", False, False)],
)
def test_measured_tone_is_only_how_faces_appear(people, cropper, source, controlled, said):
    info = dataclasses.replace(people.info, kind="photographs", controlled_light=controlled)
    faces = tuple(dataclasses.replace(face, label_source=source) for face in people.faces)
    save_faces(dataclasses.replace(people, info=info, faces=faces))
    (found,) = cropaudit.audit(cropper, faces=people.folder, controls=4, **SMALL).summary["results"]
    assert ("faces that appear lighter" in found["finding"].partition(":")[0]) == said
    assert ("protocol why" in found["finding"]) == said


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("eth=Black, not Hispanic vs eth=White", 1),
        ("eth=White vs eth=Black, non-Hispanic", 1),
        ("1-4,eth=a vs eth=b, age<35 vs age>=50", 3),
        ("1-4, lighter-darker", 2),
    ],
)
def test_a_comma_in_a_value_does_not_split_a_comparison(text, number):
    assert len(load_audit(given={"comparisons": [text]}).settings.comparisons) == number
