"""Programs written against a release, and the files that it stored, still work. Never regenerate these."""

import contextlib
import json
import shutil
import sqlite3
import sys
import time
from pathlib import Path

import pytest

import cropaudit
from tests.stored import release


@pytest.fixture(params=sorted(release.STORED.glob("release-*")), ids=lambda path: path.name)
def folder(request, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield request.param
    sys.modules.pop("mycrop", None)


@pytest.fixture
def frozen(folder):
    return json.loads((folder / "interface.json").read_text())


@pytest.fixture
def stored(folder):
    shutil.copytree(folder, ".", dirs_exist_ok=True)


def gone(then, now):
    return {name: lost for name in then if (lost := set(then[name]) - set(now.get(name, ())))}


def test_every_command_and_flag(frozen):
    now = release.flags()
    assert frozen["flags"].keys() <= now.keys()
    assert not gone(frozen["flags"], now)


def test_every_documented_import(frozen):
    assert not gone(frozen["imports"], {path: release.members(path) for path in frozen["imports"]})


def test_every_json_key_and_column(folder, frozen, assets):
    assert not gone(frozen["keys"], release.printed_keys(folder))


def test_every_route(frozen):
    assert release.routes() == frozen["routes"]


@pytest.mark.parametrize("name", release.DESIGNS)
def test_the_same_seed_gives_the_same_canvases_boxes_and_figures(folder, frozen, name):
    assert release.outcome(folder, name) == frozen["designs"][name]


def test_a_half_done_run_resumes(stored, cli):
    assert not cropaudit.open_run("half-done").complete
    done = cli("run", "--out", "half-done", "--json")
    assert done.status == 0
    assert "50 trials already stored" in done.err
    whole = json.loads(min(Path("series").glob("*/summary.json")).read_text())
    now, then = (summary["results"][0] for summary in (json.loads(done.out), whole))
    assert (now["outcomes"], now["overall"]["rate"]) == (then["outcomes"], then["overall"]["rate"])


def test_reading_leaves_a_run_as_it_is(stored):
    before = Path("half-done/trials.db").read_bytes()
    assert len(cropaudit.open_run("half-done").trials)
    assert Path("half-done/trials.db").read_bytes() == before


def test_the_baseline_holds_a_new_run(stored, cli):
    assert cli("run", "weekly.toml", "--out", "today").status == 0
    checked = json.loads(cli("check", "today", "--baseline", "baseline.json", "--json").out)
    assert checked["passed"]
    assert {change["change"] for change in checked["results"][0]["changes"]} == {0}


def test_the_series_carries_on(stored, cli):
    assert json.loads(cli("watch", "weekly.toml", "--now", "--json").out)["outcome"] == "finished"
    (track,) = json.loads(cli("history", "series", "--json").out)["results"]
    first, second, third = (run["rates"] for run in track["runs"])
    assert first == third != second


def test_the_archive_verifies(stored, cli):
    found = json.loads(cli("verify", "archive.zip", "--json").out)
    assert (found["verified"], found["problems"]) == (True, [])


def test_the_export_takes_the_rest_of_its_sheet(stored, cli):
    sheet = Path("export/sheet.csv")
    sheet.write_text(sheet.read_text().replace(".png,,", ".png,neither,"))
    done = cli("pairs", "score", "export", "--json")
    assert done.status == 0
    assert json.loads(done.out)["results"][0]["outcomes"]["neither"] == 4


def test_the_ledger_still_counts_its_uploads(stored, cli, monkeypatch):
    with contextlib.closing(sqlite3.connect("ledger.db")) as db, db:
        db.execute("UPDATE sends SET at = ?", (time.time(),))
    with release.service() as site:
        monkeypatch.setenv("SITE", site)
        (state := Path(".state/platforms", site.removeprefix("http://").replace(":", "_"))).mkdir(
            parents=True
        )
        shutil.copy("ledger.db", state)
        done = cli("run", "--cropper", "site.toml", *release.SMALL, "--out", "today")
    assert done.status == 3
    assert "quota of 3 uploads" in done.err
    assert cropaudit.open_run("today").trials.empty
