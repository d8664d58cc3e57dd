from datetime import date
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropaudit import progress
from cropaudit.errors import InputError
from cropaudit.facebuild.label_table import read_labels

SOURCES = ["a.jpg", "b.jpg", "men/1.jpg", "women/1.jpg", "Zoe\u0308 B.JPG"]


def read(text, *choices, sources=SOURCES, **options):
    Path("labels.csv").write_text(text, encoding="utf-8")
    return read_labels(Path("labels.csv"), [Path("photos")], sources, choices, **options)


@pytest.mark.parametrize(
    ("column", "value", "category", "source"),
    [
        ("category", "4", 4, "given: category"),
        ("fitzpatrick", "4", 3, "given: fitzpatrick"),
        ("monk", "4", 2, "given: monk"),
        ("Fitzpatrick type", "vi", 4, "given: fitzpatrick"),
        ("FST", "Type II", 1, "given: fitzpatrick"),
        ("Fitzpatrick (1-6)", "3.0", 2, "given: fitzpatrick"),
        ("fitzpatrick", "\u2163", 3, "given: fitzpatrick"),
        ("Monk Skin Tone", "MST-10", 4, "given: monk"),
        ("monk", "scale 8", 4, "given: monk"),
        ("self-reported Fitzpatrick", "skin type V", 4, "given: fitzpatrick"),
        *(
            ("fitzpatrick", cell, None, "")
            for cell in ("n/a", "-1", "not_stated", "<NA>", "Decline to state")
        ),
    ],
)
def test_the_columns_name_decides_the_scale(column, value, category, source):
    label = read(f"file,{column}\na.jpg,{value}\n").found["a.jpg"]
    assert (label.category, label.source) == (category, source)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,tone\na.jpg,4", "does not say which scale"),
        ("file,Skin type\na.jpg,4", "does not say which scale"),
        ("file,fitzpatric\na.jpg,4", "If it is 'fitzpatrick'"),
        ("file,gendre\na.jpg,f", "If it is 'gender'"),
        ("file,category\na.jpg,2\nb.jpg,5", r"row 3, column category: Found '5'.*fitzpatrick"),
        ("file,category\na.jpg,IV", "Found 'IV'"),
        ("file,category\na.jpg,type 4", "Found 'type 4'"),
        ("file,fitzpatrick\na.jpg,3.5", "Found '3.5'"),
        ("file,fitzpatrick\na.jpg,0", "Found '0'"),
        ("file,fitzpatrick,category\na.jpg,4,4", "Type IV is category 3, not 4"),
        ("file,category\na.jpg,1\nA.JPG,2", "other labels in row 2"),
        ("file,category\n1.jpg,1", "could be men/1.jpg or women/1.jpg"),
        ("file,category\nc.jpg,1", "No row of labels.csv names a picture"),
        ("a.jpg,1\nb.jpg,2", "has no header"),
        ("men/1,f\nwomen/1,m", "has no header"),
        ("left,right\na,b\nb,a", "--column file=left or --column file=right"),
        ("file,monk_a,monk_b\na,1,2\nb,1,3", "--column monk=monk_a or --column monk=monk_b"),
        ("file,group\na,x\nb,#REF!", "row 3, column group"),
        ("file,age\na,Oct-19", "row 2, column age"),
        ("file,age\na,1990-03-04", "--column born=age"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("./a.jpg", "a.jpg"),
        ("a", "a.jpg"),
        ("men\\1.jpg", "men/1.jpg"),
        ("C:\\Users\\me\\Photos\\women\\1.jpg", "women/1.jpg"),
        ("zoë b.jpg", "Zoe\u0308 B.JPG"),
    ],
)
def test_a_file_is_found_as_tables_name_it(name, source):
    assert list(read(f"file,gender\n{name},F").found) == [source]


def test_a_row_for_another_folders_file_labels_nothing():
    labels = read("file,category\nelsewhere/a.jpg,1\nb.jpg,2")
    assert (list(labels.found), list(labels.missing)) == (["b.jpg"], ["elsewhere/a.jpg"])


def test_a_workbook_with_every_column():
    book = openpyxl.Workbook()
    book.active.append(["Portraits, spring"])
    book.active.append(
        ["Filename", "Sex", "Fitzpatrick", "Monk", "Person", "Group", "Age", "Label source", "Camera"]
    )
    book.active.append(["a.jpg", "Woman.", 5, 7, 12, "staff", 41, "self-reported", "X100"])
    book.save("labels.xlsx")
    label = read_labels(Path("labels.xlsx"), [Path("photos")], SOURCES).found["a.jpg"]
    assert (label.gender, label.category, label.identity, label.group, label.age) == (
        "female",
        4,
        "12",
        "staff",
        41,
    )
    assert label.source == "given: fitzpatrick (self-reported)"
    assert label.extra == {"camera": "X100", "fitzpatrick": "5", "monk": "7"}


@given(st.sampled_from(["category", "fitzpatrick", "monk"]), st.text("0123456789.-IVx type٤²", max_size=6))
def test_any_cell_gives_a_category_or_a_clear_error(column, cell):
    try:
        outcome = read(f"file,{column}\na.jpg,{cell}").found["a.jpg"].category
    except InputError as error:
        outcome = f"row 2, column {column}" in str(error) and "refused"
    assert outcome in (None, 1, 2, 3, 4, "refused")


@pytest.mark.parametrize(
    ("written", "meant"),
    [("Nan Na", ["Nan", "Na"]), ("NaN NA nan", ["", "", ""]), ("Bo bo BO", ["Bo", "Bo", "Bo"])],
)
def test_identities_are_names_in_any_case(written, meant):
    rows = "".join(f"{file},{name}\n" for file, name in zip(SOURCES, written.split(), strict=False))
    assert [label.identity for label in read(f"file,identity\n{rows}").found.values()] == meant


@pytest.mark.parametrize(
    ("sources", "cells", "people"),
    [
        (["001_03.jpg", "0010_03.jpg"], ["001", "0010"], ["001", "0010"]),
        (["001_03.jpg", "010_03.jpg"], ["1", "10"], ["1", "10"]),
        (["Ann_Lee/1.jpg", "Bo/1.jpg"], ["Ann_Lee", "bo"], ["Ann_Lee", "bo"]),
        (["1.jpg", "2.jpg"], ["val/1.jpg", "val/2.jpg"], ["", ""]),
        (["x/a.png", "y/b.png"], ["a.jpg", "b.jpg"], ["", ""]),
    ],
)
@pytest.mark.parametrize("header", ["code", ""])
def test_the_pictures_column_is_found_by_its_values(sources, cells, people, header):
    found = read(f"age,{header},sex\n2,{cells[0]},f\n1,{cells[1]},m", sources=sources).found
    assert [(found[source].gender, found[source].identity) for source in sources] == [
        *zip(("female", "male"), people, strict=True)
    ]


def test_a_persons_row_labels_all_their_pictures():
    found = read("subject,eth\ns1,x\ns10,y", sources=["s1_a.jpg", "s1_b.jpg", "s10_a.jpg"]).found
    assert [(one.identity, one.extra["eth"]) for one in found.values()] == [("s1", "x")] * 2 + [("s10", "y")]


def test_londons_own_table_reads_unedited(assets_folder):
    folder = assets_folder / "london/neutral_front"
    sources = sorted(path.name for path in folder.iterdir())
    labels = read_labels(assets_folder / "london/london_info.csv", [folder], sources)
    assert (len(labels.found), labels.missing) == (102, {})
    first = labels.found["001_03.jpg"]
    assert (first.identity, first.age, first.gender, first.extra["face_eth"]) == (
        "001",
        24,
        "female",
        "white",
    )
    assert sum(label.age is None for label in labels.found.values()) == 2


def test_every_column_is_accounted_for(capsys):
    text = "img,subject_name,gender,size,glasses,region,who\na,s1,cis man,L,-1,NA,p\n"
    text += "b,s1,prefer not to say,#REF!,1,\uff11,q"
    with progress.showing():
        a, b = read(text, reserved={"size"}).found.values()
    told = capsys.readouterr().err
    assert all(said in told for said in ("img as file", "subject_name as identity", "size as given_size"))
    assert all(said in told for said in ("glasses", "who", "'NA' in region", "#REF!", "3 pictures"))
    assert (a.identity, b.identity, a.gender, b.gender) == ("s1", "s1", "male", "")
    assert [(one.extra["given_size"], one.extra["glasses"], one.extra["region"]) for one in (a, b)] == [
        ("L", "-1", ""),
        ("", "1", "1"),
    ]
    assert read(text, "identity=Who").found["b.jpg"].identity == "q"


def test_column_settles_what_a_name_does_not():
    text = "left,right,skin type,category\na,b,4,senator\nb,a,1,judge"
    label = read(text, "file=right", "fitzpatrick=Skin type", "category=").found["b.jpg"]
    assert (label.category, label.extra["given_category"]) == (3, "senator")
    with pytest.raises(InputError, match="Did you mean 'right'"):
        read(text, "file=rigt")


def test_a_name_is_an_identity_only_where_it_joins_pictures():
    assert [read(f"file,name\na,Ann\nb,{name}").found["a.jpg"].identity for name in ("Ann", "Bo")] == [
        "Ann",
        "",
    ]


@pytest.mark.parametrize(
    ("column", "cells", "ages"),
    [
        ("age", ("41 years", "more than 70"), [41, "more than 70"]),
        ("Age group", ("20\u201329", "unknown"), ["20\u201329", ""]),
        ("birthday", ("1990-06-15", "1990-06-16 00:00:00"), [30, 29]),
        ("DOB", ("04/07/1990", "25/03/1990"), [29, 30]),
        ("DOB", ("04/07/1990", "03/25/1990"), [30, 30]),
        ("birth_year", ("1990", "-1"), [29, ""]),
        ("age_group", ("young", "old"), ["", ""]),
    ],
)
def test_ages_in_years_bands_and_dates_of_birth(column, cells, ages):
    day = None if "age" in column.lower() else date(2020, 6, 15)
    labels = read(f"file,{column}\na,{cells[0]}\nb,{cells[1]}", age_on=day)
    assert [one.age or one.extra.get("age_band", "") for one in labels.found.values()] == ages
    assert ("2020-06-15" in labels.origin) == bool(day)


def test_the_codes_of_age_bands_are_not_years():
    label = read("file,age_group\na,2").found["a.jpg"]
    assert (label.age, label.extra) == (None, {"age_group": "2"})
    assert read("file,age_group\na,2", "age=age_group").found["a.jpg"].age == 2


def test_a_date_that_could_be_read_two_ways_is_refused():
    with pytest.raises(InputError, match=r"row 2.*day or its month"):
        read("file,born\na,04/07/1990", "born=born")


def test_a_column_of_yes_and_no_gives_both_genders():
    found = read("file,Male\na.jpg,1\nb.jpg,-1\n", "gender=Male").found
    assert [label.gender for label in found.values()] == ["male", "female"]
    with pytest.raises(InputError, match="which gender is which"):
        read("file,gender\na.jpg,1\nb.jpg,-1\n")


@pytest.mark.parametrize(
    ("cell", "band"),
    [("[18, 30)", "18-29"), ("(18, 30]", "19-30"), ("[60, +)", "60+"), ("[60.0, inf)", "60+")],
)
def test_an_interval_is_a_band_of_whole_years(cell, band):
    assert read(f'file,age\na.jpg,"{cell}"\n').found["a.jpg"].extra["age_band"] == band


def test_none_selected_is_no_skin_type():
    found = read("file,fitzpatrick\na.jpg,FST5\nb.jpg,NONE_SELECTED\n").found
    assert [label.category for label in found.values()] == [4, None]
