"""Programs written against a release, and the files that it stored, still work. Never regenerate these."""

import contextlib
import json
import shlex
import shutil
import sqlite3
import sys
import time
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import cropaudit
from cropaudit.runs.record import read_record
from cropaudit.testing import assert_unbiased
from tests.stored import release

EMPTY_NOW = {"pairs score": ".results.controls.found_by_group."}
"""Lists that are empty in these examples. The stored export has too few lone faces to compare groups."""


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
    lost = gone(frozen["keys"], release.printed_keys(folder))
    assert not [
        (name, key) for name in lost for key in lost[name] if not key.startswith(EMPTY_NOW.get(name, ()))
    ]


def test_every_route(frozen):
    assert release.routes() == frozen["routes"]


@pytest.mark.parametrize("folder", [release.STORED / "release-2"], indirect=True)
@pytest.mark.parametrize("name", release.DESIGNS)
def test_a_published_protocol_keeps_its_trials(folder, frozen, name):
    assert release.published(folder, name) == frozen["designs"][name]


def assert_same_fates(run, frozen):
    """Of a group that was shown again, those releases listed only the first two people."""
    again = set(pd.read_csv(f"{run}/scenes.csv").query("purpose == 'recheck' and place > 2")["trial"])
    now = set(release.fates(run))
    assert now >= set(frozen)
    assert {int(each.split()[0]) for each in now - set(frozen)} <= again


def test_every_run_opens_with_the_same_fates(stored, cli):
    for run, fates in json.loads(Path("fates.json").read_text()).items():
        assert cli("report", run, "--no-photos").status == (3 if run in ("half-done", "export/run") else 0)
        assert_same_fates(run, fates)


@pytest.mark.parametrize("arguments", [[], ["weekly.toml"]], ids=["by its folder", "by its command"])
def test_a_half_done_run_resumes(stored, cli, arguments):
    assert not cropaudit.open_run("half-done").complete
    done = cli("run", *arguments, "--out", "half-done", "--json")
    assert (done.status, "50 trials already stored" in done.err) == (0, True)
    whole = min(Path("series").glob("2*")).as_posix()
    assert_same_fates("half-done", json.loads(Path("fates.json").read_text())[whole])


def test_reading_leaves_a_run_as_it_is(stored):
    before = Path("half-done/trials.db").read_bytes()
    assert len(cropaudit.open_run("half-done").trials)
    assert Path("half-done/trials.db").read_bytes() == before


def test_the_baseline_holds_the_line_against_runs_as_they_are_planned_today(stored, cli):
    # An audit file of the first release names no protocol, and meant pairs.
    protocol = tomllib.loads(Path("weekly.toml").read_text()).get("protocol", "pairs")

    def checked(out, *flags):
        assert cli("run", "weekly.toml", "--protocol", protocol, "--out", out, *flags).status == 0
        return json.loads(cli("check", out, "--baseline", "baseline.json", "--json").out)["results"][0]

    same = checked("same")
    assert (same["failures"], bool(same["changes"])) == ([], True)
    assert "Worse than the baseline" in " ".join(checked("worse", "--cropper", "center")["failures"])


def test_a_runs_stored_command_shows_the_same_pictures_as_its_baseline(stored, cli):
    first = min(Path("series").glob("2*"))
    assert cli(*shlex.split(read_record(first).command)[1:], "--workers", 1, "--out", "again").status == 0
    assert json.loads(cli("compare", first, "again", "--json").out)["results"][0]["boxes"]["same"]
    checked = json.loads(cli("check", "again", "--baseline", "baseline.json", "--json").out)
    assert {round(change["change"], 9) for change in checked["results"][0]["changes"]} == {0}
    assert checked["passed"]


@pytest.mark.filterwarnings("ignore::cropaudit.testing.CropauditWarning")
def test_the_baseline_gives_its_design_to_assert_unbiased(stored):
    same = assert_unbiased(release.CROPPER, baseline="baseline.json", workers=1)
    first = cropaudit.open_run(min(Path("series").glob("2*")))
    assert same.summary["results"][0]["outcomes"] == first.summary["results"][0]["outcomes"]
    with pytest.raises(AssertionError, match="Worse than the baseline"):
        assert_unbiased("center", baseline="baseline.json", workers=1)


@pytest.mark.parametrize("folder", [release.STORED / "release-2"], indirect=True)
def test_the_unlearned_file_crops(stored, cli, assets):
    pytest.importorskip("timm")
    done = cli("crop", min(Path("export/canvases").iterdir()), "--cropper", "unlearned:unlearned.safetensors")
    assert (done.status, len(json.loads(done.out)["box"])) == (0, 4)


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("baseline.json", "check half-done --baseline baseline.json"),
        ("half-done/run.json", "run --out half-done"),
        ("series/series.json", "watch weekly.toml"),
        ("export/run/key.json", "pairs score export"),
    ],
)
def test_a_newer_format_is_refused(stored, cli, file, command):
    Path(file).write_text(json.dumps(json.loads(Path(file).read_text()) | {"format": 99}))
    done = cli(*command.split())
    assert (done.status, "Upgrade cropaudit" in done.err) == (2, True)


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
