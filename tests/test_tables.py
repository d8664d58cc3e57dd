import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropaudit import tables
from cropaudit.errors import InputError, StopRun
from cropaudit.tables import read_table, write_csv

CLEAN = "top_face,share\nJosé,0.5\nZoë,0.25\n"
ERRORS = ("#REF!", "#DIV/0!", "#NAME?", "#¡VALOR!", "#BEZUG!", "Err:502", "#####", "#N/B")


def read(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(tmp_path / "t.csv", ["top_face", "share"])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        "sep=;\nTop Face;SHARE\nJosé;0,5\nZoë;0,25\n",
        'My audit, 2026\n\n , top-face , share,\n,, ,\n, "José" ,50%,\n\n,Zoe\u0308\xa0,.25\n,,,\n',
        'top_face,share,note\nJosé,0.5,"two, or\nthree ""lines"""\nZoë,0.25,"Big" Jim',
        "top_face,share\nJosé,\uff10\uff0e\uff15\nZoë,0.25",
        "top_face,share\nJosé,0.5\ntop_face,share\nZoë,2.5e-1",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    table = read(tmp_path, content)
    assert (list(table.text("top_face")), list(table.numbers("share"))) == (["José", "Zoë"], [0.5, 0.25])


def test_a_workbook_is_read_whatever_its_name_and_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("data")
    for row in (["Title"], [], ["Top face", "Share"], [4.0, 0.5]):
        sheet.append(row)
    book.save(tmp_path / "t.csv")
    table = read_table(tmp_path / "t.csv", ["top_face", "share"])
    assert table.cells.to_dict("index") == {4: {"top_face": "4", "share": "0.5"}}
    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.csv")
    with pytest.raises(InputError, match="several sheets"):
        read_table(tmp_path / "t.csv", ["top_face", "share"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("top_face,share\n", "no rows"),
        ("top_face,shore\na,1\n", "no column share. Found: top_face, shore"),
        ("top_face,share,Share\na,1,2\n", "columns 2 and 3"),
        ("top_face,share\na,0,5\n", "row 2, column 3"),
        ("top_face;share\n\na;1,234\n", "row 3, column share: .*thousands"),
        ("top_face,share\na,half\n", "row 2, column share: Found 'half'"),
        ("top_face,share\na,inf\n", "row 2, column share"),
        ('top_face,share\n"a,1\nb,2\nc,3\n', "row 2.*quote"),
        ('top_face,share,note\na,1,\nb,2,"blurry\nc,3,\n', "row 3, column 3: a quote"),
        ('top_face,share,note\na,1,"blurry\nb,2,\nc,3,"dark\nd,4,\n', "row 2, column 3: a quote"),
        ('top_face,share,note\na,1,"\nb,2,"\nc,3,\n', "row 2, column 3: a quote"),
        ('top_face,share,note\na,1,"blurry\nb,2,"fine"\n', "row 2, column 3: a quote"),
        ('top_face,share,note\na,1,"blurry\nb,2\nc,3,6"\nd,4\n', "row 2, column 3: a quote"),
        ('top_face,share,"note\na,1,\n', "row 1, column 3: a quote"),
        ('top_face,share\na,"1', "row 2, column 2: a quote"),
        pytest.param('top_face,share\na,"1\n' + "b,2\n" * 40_000, "row 2.*quote", id="long"),
        *(
            (f"top_face,share\na,1\nb,{cell}", "row 3, column share: .* spreadsheet's error")
            for cell in ERRORS
        ),
        (b"\xd0\xcf\x11\xe0old", "Save it as xlsx"),
        (b"top_face,share\na\0,1\n", "damaged, or is not text"),
        (b"PK\x03\x04broken", "not a readable xlsx"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content).numbers("share")


def test_a_failed_lookup_is_no_name_and_a_digit_is_one_in_any_script(tmp_path):
    table = read(tmp_path, "top_face,share\na,\u0664\n#N/A,\uff14\n")
    assert list(table.words("share")) == ["4", "4"]
    with pytest.raises(InputError, match="row 3, column top_face"):
        table.text("top_face", required=True)


def test_choices_suggest_the_nearest(tmp_path):
    with pytest.raises(InputError, match=r"row 3, column top_face: .*Did you mean 'bottom'"):
        read(tmp_path, "top_face,share\nTOP,1\nbotom,1\n").choices("top_face", {"top": 0, "bottom": 1})


def test_a_table_that_is_open_in_excel_is_named_and_left_whole(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    (path := tmp_path / "t.csv").write_text("before")
    monkeypatch.setattr(type(path), "replace", refuse)
    with pytest.raises(StopRun, match=r"t\.csv.*open in Excel"):
        write_csv(path, pd.DataFrame({"a": [1]}))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        read(tmp_path, CLEAN * 100)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", "0" * 50_000)
    with pytest.raises(InputError, match="unpacks to over"):
        read_table(tmp_path / "t.xlsx", ["a"])


@given(
    st.lists(st.text("ab=+-@'\",;|\t \né", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=6)
)
def test_written_text_is_never_a_formula_and_reads_back(tmp_path, names):
    path = tmp_path / "t.csv"
    write_csv(path, pd.DataFrame({"name": names, "kind": pd.Categorical(names), "number": -1.5}))
    raw = pd.read_csv(path, dtype=str, keep_default_na=False)
    assert not any(cell[0] in "=+-@" for cell in [*raw["name"], *raw["kind"]])
    table = read_table(path, ["name", "kind", "number"])
    assert list(table.text("name")) == list(table.text("kind")) == names
    assert set(table.numbers("number")) == {-1.5}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["שרה", "Zoë", "李"])
def test_unicode_is_never_taken_for_a_code_page(encoding, name):
    Path("t.csv").write_text("cropper,kept\n" + f"{name},top\n" * 4, encoding=encoding)
    assert set(read_table(Path("t.csv"), ["cropper"]).text("cropper")) == {name}
