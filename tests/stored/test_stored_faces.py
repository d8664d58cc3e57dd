"""A face set, its answers and an audit file as each release wrote them. Never regenerate these.

The pictures are from `twins`. The answers were scripted, and are nobody's judgement.
"""

import json
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from cropaudit.facebuild import importing
from cropaudit.faces.set_files import load_faces


@pytest.fixture(params=sorted(Path(__file__).parent.glob("faces-*")), ids=lambda path: path.name)
def stored(request):
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    return request.param


def test_the_set_opens_whole(cli, stored):
    assert cli("faces", "show", "set").status == 0
    Path("now.csv").write_text(cli("faces", "show", "set", "--csv").out)
    then = pd.read_csv(stored / "set/faces.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv")[then.columns], then)


def test_its_import_resumes_with_its_saved_model(cli, stored, assets, monkeypatch):
    monkeypatch.setattr(importing, "examine", lambda *_, **__: pytest.fail("A picture was examined again."))
    options = ("--labels", "photos/labels.csv", "--sreds-model", "sreds.json")
    done = cli("faces", "import", "photos", "--out", "set", *options)
    assert done.status == 0
    assert "Another version of cropaudit measured the tone of 4 faces" in done.err
    now, then = (pd.read_csv(folder / "set/faces.csv") for folder in (Path(), stored))
    pd.testing.assert_frame_equal(now[then.columns], then)
    assert "4 faces, by a fitted model" in load_faces("set").info.labels


def test_its_answers_open_whole_and_can_be_applied(cli, stored):
    assert cli("tone", "export", "set", "--out", "now.csv").status == 0
    then = pd.read_csv("ranges.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv")[then.columns], then)
    assert cli("tone", "apply", "set").status == 0
    assert {face.id: face.category for face in load_faces("set").faces} == {"a": 1, "b": 4, "c": 2, "d": 4}


def test_the_audit_file_gives_the_same_design(cli, stored):
    done = cli("run", "audit.toml", "--protocol", "pairs", "--out", "run", "--json")
    (result,) = json.loads(done.out)["results"]
    assert result["trials"] == 16
    written = tomllib.loads(Path("audit.toml").read_text())
    del written["format"]
    used = json.loads(Path("run/run.json").read_text())["settings"]
    assert written.pop("canvas").items() <= used["canvas"].items()
    assert written == {key: used[key] for key in written}
