"""`report --figures`, checked against the run's own tables."""

import dataclasses
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from PIL import Image

import cropaudit
from cropaudit.faces.set_files import save_faces
from tests import planted
from tests.scripted import Scripted, make_run

CREDIT = "Photographs: Example Archive."


def index(folder="figures"):
    return {each["name"]: each for each in json.loads(Path(folder, "figures.json").read_bytes())["figures"]}


@pytest.fixture
def of_real_people():
    faces = planted.draw_set("faces")
    info = dataclasses.replace(faces.info, kind="photographs", credit=CREDIT)
    save_faces(dataclasses.replace(faces, info=info))
    return cropaudit.audit(planted.lighter, faces="faces", protocol="pairs", canvas=planted.SMALL, out="run")


def test_a_standard_run(cli, standard):
    shutil.copytree(standard, "run")
    people = pd.read_csv("run/scenes.csv")
    one = people[people["scene"] == "group"].iloc[0]
    assert cli("report", "run", "--figures", "figures", "--trial", one["trial"]).status == 0
    figures, captions = index(), Path("figures/captions.txt").read_text("utf-8")
    assert {"example", "counter-example", "example-solo", "who-was-lost", "ladder", "pairs"} <= set(figures)
    for name, figure in figures.items():
        assert all(figure[key] and figure[key] in captions for key in ("title", "caption", "credit", "alt"))
        assert Image.open(f"figures/{name}.png").width >= 1200
        if not name.startswith(("example", "counter", "trial")):
            words = " ".join(ElementTree.parse(f"figures/{name}.svg").getroot().itertext())
            assert figure["title"] in words
            assert pd.read_csv(f"figures/{name}.csv")["value"].notna().any()

        assert "Source: a cropaudit test of mine, 20" in figure["credit"]
    assert str(one["face"]) not in captions
    assert "Category: apparent skin tone" in Path("figures/pairs.svg").read_text("utf-8")
    solo = people.query("scene == 'solo' and purpose == 'scene'")
    assert (
        f"{solo['trial'].nunique():,} trials of {solo['identity'].nunique()} people"
        in figures["example-solo"]["credit"]
    )

    drawn = pd.read_csv("figures/who-was-lost.csv").query("row == 'In groups'")
    groups = people.query("scene == 'group' and purpose == 'scene'")
    assert (drawn["faces"].sum(), drawn["out_of"].sum()) == ((groups["fate"] == "lost").sum(), len(groups))

    posted, shown = (Image.open(f"figures/trial-{one['trial']}-{kind}.png") for kind in ("posted", "shown"))
    left, top, width, height = (one[f"crop_{side}"] for side in ("left", "top", "width", "height"))
    assert posted.crop((left, top, left + width, top + height)).tobytes() == shown.tobytes()
    assert "“category”" in Path("figures/methods.txt").read_text("utf-8")


def test_real_people_are_credited_and_can_be_kept_out(cli, of_real_people):
    assert cli("report", "run", "--figures", "figures", "--trial", 3).status == 0
    pictures = [Path("figures", name) for key in ("example", "trial-3") for name in index()[key]["files"]]
    for path in pictures:
        assert CREDIT in Image.open(path).text["Description"]
        assert "Edited" in Image.open(path).text["Description"]
    assert Image.open("figures/trial-3-posted.png").height > 330  # The credit is beneath.
    page = of_real_people.report.read_text("utf-8")
    assert page.count(CREDIT) >= page.count('<figure class="example') > 0

    Path("figures/mine.txt").write_text("mine")
    assert cli("report", "run", "--no-photos", "--figures", "figures").status == 0
    assert not any(path.exists() for path in pictures)
    assert "who-was-lost" in index()
    assert Path("figures/mine.txt").read_text() == "mine"

    refused = cli("report", "run", "--figures", "figures", "--trial", 3)  # The run remembers the choice.
    assert (refused.status, "--photos" in refused.err) == (2, True)
    assert "data:image/jpeg" not in of_real_people.report.read_text("utf-8")


def test_what_cannot_be_exported(cli, of_real_people):
    Path("mine").mkdir()
    Path("mine/pairs.csv").write_text("mine")
    for flags, fix in [
        (["--figures", "mine"], "empty folder"),
        (["--figures", "mine/pairs.csv"], "empty folder"),
        (["--trial", 1], "--figures"),
        (["--figures", "new", "--trial", 10**6], "no finished trial"),
    ]:
        done = cli("report", "run", *flags)
        assert (done.status, fix in done.err) == (2, True)
    assert Path("mine/pairs.csv").read_text() == "mine"

    shutil.rmtree("faces")
    assert cli("report", "run").status == 0
    assert "could not be found" in of_real_people.report.read_text("utf-8")


def test_an_unfinished_run_with_a_strange_name(cli):
    make_run("run", Scripted(lighter=1, quota=30, name="a\x08b\x1b"), people=12)
    cli("report", "run", "--figures", "figures")
    assert all("Provisional" in figure["credit"] for figure in index().values())
    assert "example" in index()
    assert all(
        "a b" in " ".join(ElementTree.parse(path).getroot().itertext())
        for path in Path("figures").glob("*.svg")
    )


def test_counts_are_of_those_who_were_shown():
    folder = make_run("run", Scripted(), report=True, protocol="standard", budget=200)
    shown, page = pd.read_csv(folder / "scenes.csv"), (folder / "report.html").read_text("utf-8")
    assert f"They show {shown['identity'].nunique()} people" in page
    assert f"showed {shown['face'].nunique()} of the set" in page
