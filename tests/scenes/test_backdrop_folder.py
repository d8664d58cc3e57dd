import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import cropaudit
from cropaudit.design.audit_file import load_audit
from cropaudit.errors import InputError
from cropaudit.runs.record import read_record

DESIGN = {"scenes": ["solo", "group"], "people": 6, "comparisons": ["1-4"], "genders": ["any"], "budget": 12}
COLOURS = {"dark": (0, 0, 140), "light": (140, 255, 140)}


@pytest.fixture
def walls(assets):
    Path("my-walls").mkdir()
    Path("my-walls/notes.txt").write_text("Not a picture")
    for name, colour in COLOURS.items():
        Image.new("RGB", (90, 60), colour).save(f"my-walls/{name}.png")
    return Path("my-walls")


def test_people_stand_in_them_and_both_groups_alike(walls):
    cropaudit.audit("center", **DESIGN, backdrops=walls, out="run")
    record, table = read_record(Path("run")), pd.read_csv("run/scenes.csv")
    alone = table[table["scene"] == "solo"]
    counts = pd.crosstab(alone["backdrop"], alone["category"])
    assert (list(counts.index), list(counts[1])) == (["dark", "light"], list(counts[4]))
    for scene in (each for each in record.layouts[::4] if not each.light):
        assert scene.draw(range(5), record.portraits()).getpixel((0, 0)) == COLOURS[scene.backdrop]
    assert "--backdrops my-walls" in record.command


def test_a_run_follows_its_backdrops_when_they_move_and_says_when_they_change(walls, cli):
    cropaudit.audit("center", **DESIGN, backdrops=walls, out="run")
    walls.rename("moved")
    assert "no folder of backdrops" in cli("run", "--out", "run").err
    assert cli("report", "run").status == 0
    Path("moved/dark.png").rename("moved/night.png")
    assert cli("run", "--out", "run", "--backdrops", "moved").status == 0
    Image.new("RGB", (90, 60)).save("moved/night.png")
    assert "lacks 1 of" in cli("run", "--out", "run").err
    assert "backdrops' pictures differ" in cli("run", "--out", "run", "--backdrops", "moved").err


@pytest.mark.parametrize("photos", [False, True])
def test_an_archive_holds_them_only_on_request(walls, cli, photos):
    cropaudit.audit("center", **DESIGN, backdrops=walls, out="run")
    assert cli("pack", "run", "--out", "run.zip", *["--photos"] * photos).status == 0
    shutil.rmtree(walls)
    with zipfile.ZipFile("run.zip") as archive:
        assert sum(name.startswith("backdrops/") for name in archive.namelist()) == 2 * photos
        assert not any(b"my-walls" in archive.read(name) for name in archive.namelist())
        assert (b"data:image/jpeg" in archive.read("report.html")) <= photos
    assert json.loads(cli("verify", "run.zip", "--json").out)["problems"] == []


def test_an_audit_file_finds_them_beside_itself(walls, monkeypatch):
    (path := Path("audit.toml").resolve()).write_text('protocol = "standard"\nbackdrops = "my-walls"')
    monkeypatch.chdir(walls)
    assert len(load_audit(path).settings.backdrops.paths()) == 2


def test_refusals(walls):
    Path("empty").mkdir()
    (walls / "cut.png").write_bytes((walls / "dark.png").read_bytes()[:60])
    for settings, message in (
        ({**DESIGN, "backdrops": "empty"}, "holds no backdrops"),
        ({**DESIGN, "backdrops": walls}, "cut.png"),
        ({"backdrops": walls, "protocol": "pairs"}, "--scene solo"),
    ):
        with pytest.raises(InputError, match=message):
            cropaudit.audit("center", **settings)
    assert not Path("runs").exists()
