from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropaudit.errors import InputError
from cropaudit.facebuild.label_table import read_labels

SOURCES = ["a.jpg", "b.jpg", "men/1.jpg", "women/1.jpg", "Zoe\u0308 B.JPG"]


def read(text):
    Path("labels.csv").write_text(text, encoding="utf-8")
    return read_labels(Path("labels.csv"), Path("photos"), SOURCES)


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
        ("monk", "n/a", None, ""),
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
        ("name,category\na.jpg,1", "no column file"),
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
    label = read_labels(Path("labels.xlsx"), Path("photos"), SOURCES).found["a.jpg"]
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
