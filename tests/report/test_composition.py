import dataclasses
import io
import json
import re
from pathlib import Path

import pandas as pd

from cropaudit.core.face import Face, FaceSet, SetInfo
from cropaudit.core.geometry import Box
from cropaudit.facebuild.rejections import Rejection, save_rejections
from cropaudit.faces.set_files import load_faces, save_faces
from cropaudit.report.composition import describe, designs


def invented(each, label_source="given: category"):
    faces = [
        Face(
            name,
            "x.jpg",
            "",
            Box(0, 0, 9, 9),
            name,
            gender=gender,
            category=category,
            label_source=label_source,
        )
        for category in (1, 2, 3, 4)
        for gender in ("female", "male")
        for name in (f"{category}{gender}{number}" for number in range(each))
    ]
    return FaceSet(SetInfo("<i>mine</i>"), tuple(faces), Path("mine"))


def test_misses_are_counted_by_group_and_a_gap_is_named():
    missed = [Rejection(f"{n}.jpg", "no face", "", "female", "4") for n in range(20)]
    makeup = describe(invented(20), [*missed, Rejection("a.jpg", "duplicate", "", "male", "1")])
    rates = {miss.group: (miss.missed, miss.pictures) for miss in makeup.misses}
    assert [rates[name] for name in ("category 4 women", "category 4", "women", "category 1 men")] == [
        (20, 40),
        (20, 60),
        (20, 100),
        (0, 20),
    ]
    assert any("50% of category 4 women but 0%" in warning for warning in makeup.warnings)
    assert describe(invented(20), missed[:1]).warnings == []


def test_spellings_are_one_group_and_an_unlabelled_copy_is_no_other_person():
    few = invented(1)
    faces = [
        dataclasses.replace(face, group=name)
        for face, name in zip(few.faces, ["White", "white", "WHITE"], strict=False)
    ]
    copy = dataclasses.replace(faces[0], id="copy", gender="", group="")
    faces += [copy, dataclasses.replace(copy, id="grey copy", category=None)]
    makeup = describe(
        dataclasses.replace(few, faces=tuple(faces)), [Rejection("a.jpg", "no face", "", group="wHite")]
    )
    assert makeup.groups == {"White": 3}
    assert [(one.missed, one.pictures) for one in makeup.misses if one.group == "White"] == [(1, 4)]
    assert sum(cell.people for cell in makeup.cells) == makeup.people == 3
    assert (sum(cell.faces for cell in makeup.cells), makeup.genders) == (5, ["female", "male"])


def test_a_corrected_measurement_is_no_label_that_was_known_beforehand():
    makeup = describe(invented(2, "given: edited"), [Rejection("a.jpg", "no face", "")])
    assert not any("category" in miss.by for miss in makeup.misses)


def test_measured_categories_say_nothing_about_misses():
    makeup = describe(invented(2, "measured"), [Rejection("a.jpg", "no face", "")])
    assert not any("category" in miss.by for miss in makeup.misses)
    assert "cannot be told" in makeup.warnings[0]


def test_the_data_sheet_shows_where_labels_and_measurements_part_ways(cli):
    measured = invented(4, "measured")
    faces = [
        dataclasses.replace(
            face,
            ita={1: 50, 2: 35, 3: 25, 4: 0}[face.category],
            extra={"race": "Black" if face.id.startswith("4f") else "White"},
        )
        for face in measured.faces
    ]
    faces[0] = dataclasses.replace(faces[0], category=3, label_source="given: category", identity="1male0")
    save_faces(dataclasses.replace(measured, faces=tuple(faces)))
    stated, split = json.loads(cli("faces", "show", "mine", "--json").out)["warnings"]
    assert all(words in stated for words in ("“White”", "4 of the 8 people", "--by race", "protocol why"))
    assert "1 person" in split
    cli("faces", "show", "mine", "--no-photos")
    page = Path("mine/datasheet.html").read_text()
    assert (page.count('number far">1<'), page.count("number far")) == (1, 1)
    assert re.findall(r"\d+", page.partition(">Black<")[2].partition("</tr>")[0]) == ["0", "0", "0", "4"]


def test_designs_follow_the_planner():
    found = {design.name: design for design in designs(invented(10))}
    assert (found["pairs"].pairs, found["all pairs"].pairs) == (60, 600)
    assert (found["algorithmwatch"].pairs, found["algorithmwatch"].people) == (30, 60)
    short = {design.name: design for design in designs(invented(9))}["algorithmwatch"]
    assert (short.pairs, "needs 10, short by 1" in short.problem) == (None, True)


def test_a_design_names_the_genders_that_a_set_lacks():
    faces = invented(10)
    unstated = dataclasses.replace(
        faces, faces=tuple(dataclasses.replace(one, gender="") for one in faces.faces)
    )
    found = {design.name: design.problem for design in designs(unstated)}
    assert found["algorithmwatch"] == "cannot be filled: no faces are labelled as women or men"


def test_show_prints_a_built_in_set_without_downloading(cli):
    table = pd.read_csv(io.StringIO(cli("faces", "show", "starter", "--csv").out))
    assert table[["source", "identity", "gender", "category", "label_source", "ita"]].notna().all(axis=None)
    cells = json.loads(cli("faces", "show", "starter", "--json").out)["cells"]
    assert {(c["category"], c["gender"]): c["people"] for c in cells} == table.value_counts(
        ["category", "gender"]
    ).to_dict()
    assert not Path("pairs").exists()
    done = cli("faces", "show", "starter")
    assert (done.status, "30 pairs of 60 people" in done.out) == (0, True)
    assert "The pictures are not shown" in Path("pairs/starter-datasheet.html").read_text()


def test_the_data_sheet_is_whole_and_can_leave_people_out(cli):
    twins = load_faces("twins")
    faces = [dataclasses.replace(face, doubtful=face.category == 2) for face in twins.faces[:8]]
    save_faces(FaceSet(SetInfo("<i>mine</i>", licence="CC BY 4.0"), tuple(faces), Path("mine")))
    for face in faces:
        Path("mine", face.file).write_bytes((twins.folder / face.file).read_bytes())
    save_rejections(Path("mine"), [Rejection("Jane Doe.jpg", "no face", "no face was found")])
    assert cli("faces", "show", "mine").status == 0
    page = Path("mine/datasheet.html").read_text()
    assert (page.count("data:image/jpeg"), page.count("data:image/svg"), page.count('class="doubtful"')) == (
        8,
        2,
        2,
    )
    assert all(text in page for text in ("&lt;i&gt;mine", "CC BY 4.0", "Jane Doe.jpg", faces[0].label_source))
    cli("faces", "show", "mine", "--no-photos", "--out", "public.html")
    public = Path("public.html").read_text()
    assert not any(text in public for text in ("data:image/jpeg", "Jane", faces[0].id))
    assert cli("faces", "show", "mine", "--out", "mine/faces.csv").status == 2
