"""The user's own croppers: functions, programs and plug-ins."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cropaudit
from cropaudit.core.geometry import Size
from cropaudit.cropper_specs import resolve
from cropaudit.croppers.answers import checked
from cropaudit.croppers.base import TrialFailed, Unplaced
from cropaudit.croppers.command import parse_output, split_words
from cropaudit.errors import InputError
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import load_faces
from tests import planted


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    "answer",
    [
        (1, 2, 30, 40),
        np.array([1.2, 1.8, 29.9, 40.1]),
        {"x": 1, "y": 2, "width": 30, "height": 40},
        {"box": [1, 2, 30, 40], "point": [5, 5]},
    ],
)
def test_the_forms_that_a_box_may_take(answer):
    assert checked(answer, (100, 100)).box == (1, 2, 30, 40)


@pytest.mark.parametrize(
    "answer",
    [
        None,
        "1234",
        (1, 2, 3),
        ("1", "2", "30", "40"),
        (0, 0, 0, 10),
        (50, 50, -10, 10),
        (0, 0, float("nan"), 10),
        (0, 0, float("inf"), 10),
        (0, 60, 100, 90),
        (-20, 0, 50, 50),
        (0.1, 0.1, 0.5, 0.5),
        (0, 0, 10**400, 5),
        {"box": (0, 0, 9, 9), "point": (500, 0)},
    ],
)
def test_nonsense_fails_the_trial(answer):
    with pytest.raises(TrialFailed):
        checked(answer, (100, 100))


@given(st.lists(st.floats(-10, 110) | st.floats(), min_size=4, max_size=4))
def test_an_accepted_box_lies_inside_the_picture(sides):
    try:
        box = checked(sides, (100, 100)).box
    except TrialFailed:
        return
    assert 0 <= box.left < box.right <= 100
    assert 0 <= box.top < box.bottom <= 100


@pytest.mark.parametrize("text", ["1 2 3 4", "loading\n1,2,3,4\n", "(1, 2, 3, 4)", "[\n1,\n2,\n3,\n4\n]"])
def test_what_a_program_may_print(text):
    assert parse_output(text) == [1, 2, 3, 4]


def test_a_program_gets_its_arguments_with_no_shell():
    Path("crop.py").write_text(
        "import sys\n"
        "assert sys.argv[1] == '$(touch made); x' and open(sys.argv[2], 'rb').read(4) == b'\\x89PNG'\n"
        "print(0, 5, *sys.argv[3:])"
    )
    cropper = resolve(f"command:{shlex.quote(sys.executable)} crop.py '$(touch made); x'")
    assert cropper.crop(Image.new("RGB", (50, 50)), Size(30, 20)) == [0, 5, 30, 20]
    assert not Path("made").exists()
    Path("crop.py").write_text("raise SystemExit('no model')")
    with pytest.raises(TrialFailed, match=r"status 1\. no model"):
        cropper.crop(Image.new("RGB", (50, 50)), Size(30, 20))


@pytest.mark.parametrize("ending", ["", ".jpg", ".webp", ".gif"])
def test_a_program_may_write_the_cropped_image(cli, ending):
    Image.open(picture_paths(load_faces("twins"))[0]).save("a.png")
    Path("crop.py").write_text(
        "import sys\nfrom PIL import Image\nassert sys.argv[3:] == ['{kept}', '${HOME}']\n"
        "Image.open(sys.argv[1]).crop((100, 200, 500, 500)).resize((200, 150)).save(sys.argv[2])"
    )
    spec = f"command:{shlex.quote(sys.executable)} crop.py {{image}} {{output}}{ending} " + "{{kept}} ${HOME}"
    box = json.loads(cli("crop", "a.png", "--cropper", spec).out)["box"]
    assert box == pytest.approx([100, 200, 400, 300], abs=2)


def test_an_image_gives_the_fates_that_its_box_does():
    def as_image(image, size):
        cropped = image.crop(planted.lighter(image, size).corners).resize((200, 112))
        image.paste("red", (0, 0, *image.size))
        return cropped

    design = {"protocol": "pairs", "people": 4, "comparisons": ["1-4"], "controls": 4}
    by_box, by_image = (cropaudit.audit(cropper, **design) for cropper in (planted.lighter, as_image))
    assert by_image.trials["kept"].equals(by_box.trials["kept"])
    assert set(by_image.controls["kept"]) == {"top", "bottom"}  # One face shown twice is told apart too.


def test_an_image_of_something_else_fails_the_trial():
    canvas = Image.open(picture_paths(load_faces("twins"))[0])
    with pytest.raises(Unplaced):  # So it is not held against the cropper.
        checked(Image.effect_noise((100, 100), 80), canvas.size, canvas.copy)


def test_a_long_answer_is_never_quoted_in_part():
    with pytest.raises(TrialFailed) as failed:
        checked({"padding": "x" * 150, "token": "abcdefghijklmnopqrstuvwxyz"}, (9, 9))
    assert "abc" not in str(failed.value)
    assert "xyz" not in str(failed.value)


def test_windows_paths_keep_their_backslashes_and_lose_their_quotes():
    words = split_words(r""""C:\Program Files\node.exe" C:\O'Neil\crop.js --to="a b" #1""", windows=True)
    assert words == [r"C:\Program Files\node.exe", r"C:\O'Neil\crop.js", "--to=a b", "#1"]


def test_a_function_that_prints_cannot_spoil_the_json(cli, drawn):
    Path("chatty.py").write_text(
        "import os\nprint('hello')\ndef crop(image, size):\n"
        "    print('one'); os.write(1, b'two')\n    return 0, 20, 64, 36\n"
    )
    done = cli(
        "run",
        "--protocol",
        "pairs",
        "--faces",
        drawn.folder,
        "--cropper",
        "python:chatty:crop",
        "--canvas",
        "64x330",
        "--json",
    )
    assert json.loads(done.out)["results"][0]["outcomes"]["top"] == 72
    assert "hello" in done.err


def test_a_plugin_is_listed_and_runs(cli, tmp_path):
    Path("acme-1.2.dist-info").mkdir()
    Path("acme-1.2.dist-info/METADATA").write_text("Name: acme\nVersion: 1.2\nLicense-Expression: ISC\n")
    Path("acme-1.2.dist-info/entry_points.txt").write_text(
        "[cropaudit.croppers]\nacme = acme_crop:crop\nbroken = acme_gone:crop\n"
    )
    Path("acme_crop.py").write_text("def crop(image, size):\n    return 1, 2, 3, 4\n")
    sys.path.insert(0, str(tmp_path))
    listed = {row["name"]: row for row in json.loads(cli("croppers", "--json").out)}
    assert (listed["acme"]["licence"], listed["twitter"]["licence"]) == ("ISC", "Apache-2.0")
    Image.new("RGB", (9, 9)).save("a.png")
    assert json.loads(cli("crop", "a.png", "--cropper", "acme").out)["box"] == [1, 2, 3, 4]
    with pytest.raises(InputError, match="The plug-in broken"):
        resolve("broken")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("python:own_a", "python:MODULE:FUNCTION"),
        ("python:own_b:crop", "Did you mean 'own_a'"),
        ("python:own_a:corp", "Did you mean 'crop'"),
        ("python:own_a:one", r"takes \(image, \(width, height\)\)"),
        ("python:own_broken:crop", "raised ModuleNotFoundError"),
        ("command:no-such-program", "does not start with a program"),
        ("command:echo 'a", "quotes"),
        ("command:echo {image} {outptu}", r"Did you mean '\{output\}'"),
        ("process:echo {image}", "standard input"),
    ],
)
def test_a_bad_spec(spec, message):
    Path("own_a.py").write_text("def crop(image, size): ...\ndef one(image): ...")
    Path("own_broken.py").write_text("import not_installed")
    with pytest.raises(InputError, match=message):
        resolve(spec)
