import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest

from cropaudit.core.geometry import box_around
from cropaudit.watch.history import history_of
from tests.scripted import Scripted, make_run


def series(*croppers, **settings):
    return [
        make_run(f"runs/week #{week}", each, created=f"2026-03-{1 + 7 * week:02}T06:00:00+00:00", **settings)
        for week, each in enumerate(croppers)
    ]


def test_the_table_and_the_page_date_a_change_and_link_each_report(cli):
    runs = series(
        Scripted(0.5),
        Scripted(0.5, luck=1),
        Scripted(1, luck=2, quota=50),
        Scripted(0.7, luck=3, version="2"),
        Scripted(0.7, luck=4, version="2"),
    )
    for run in runs:
        (run / "report.html").touch()
    done = cli("history")
    text = " ".join(done.out.split())
    way = "in stacked pairs, it became less even, at the expense of darker faces"
    headline = f"mine changed between 2026-03-08 and 2026-03-22: {way}"
    assert done.status == 0
    assert f"{headline}. Lighter faces kept" in text
    assert "Its version went from 1 to 2" in text
    assert "1 change of behaviour found in 4 runs" in text
    assert "incomplete not tested" in text
    page = Path("runs/history.html").read_text(encoding="utf-8")
    assert f"<h1>{headline}</h1>" in page
    assert 'class="break"' in page
    assert re.search(
        r"2026-03-15(?:(?!2026-03-08).)*Do not quote it yet", page.partition("Every run")[2], re.DOTALL
    )
    assert "Warning 1: The run is incomplete" in text

    (track,) = json.loads(cli("history", *runs, "--json", "--out", "site/h.html").out)["results"]
    links = re.findall(r'<a href="([^"#]+)"', Path("site/h.html").read_text(encoding="utf-8"))
    assert {(Path("site") / unquote(link)).resolve().parent for link in links} == {r.resolve() for r in runs}
    assert [change["run"] for change in track["changes"]] == ["week #3"]
    assert [bool(run["warnings"]) for run in track["runs"]] == [False, False, True, False, False]
    last = track["runs"][-1]["rates"][0]
    assert last["ci"][0] < 0.7 < last["ci"][1]


class Dim(Scripted):
    """Keeps the first face, except a darker one that stands alone in a picture 3 stops underexposed."""

    def crop_trial(self, trial):
        box, scene = trial.face_boxes()[0], trial.scene
        dark = (
            trial.portraits.files[trial.cast[0]].stem[-1] in "34" and scene.condition.where.get("light") == -3
        )
        far = [side - at for side, at in zip(scene.size, box.centre, strict=True)]
        return box_around(far if dark and self.lost else box.centre, scene.size, scene.crop)


@pytest.mark.parametrize(
    "design", [{"protocol": "standard", "budget": 1500}, {"scenes": "solo", "people": 60}]
)
def test_a_harm_in_one_scene_is_seen_by_history_compare_and_check(cli, design):
    before, after = series(Dim(), Dim(lost=1), crops="200x200", **design)
    (track,) = json.loads(cli("history", "--json").out)["results"]
    compared = json.loads(cli("compare", "runs", "--json").out)["results"][0]
    cli("baseline", before)
    checked = json.loads(cli("check", after, "--baseline", "cropaudit-baseline.json", "--json").out)
    assert not checked["passed"]
    for found in (track["changes"][0], compared, checked["results"][0]):
        clear = [each for each in found["changes"] if each["p_adjusted"] < 0.05]
        assert {each["scene"] for each in clear} == {"solo"}
        assert any(each["where"] == {"light": -3} and each["change"] > 0.5 for each in clear)


def test_a_clear_gap_in_one_condition_is_shown_in_place_of_a_whole_scenes_noise(cli):
    series(Dim(lost=1), scenes="stacked,solo", crops="200x200", people=60, comparisons="1-4")
    (track,) = history_of([Path("runs/week #0")]).tracks
    gap = track.figures(track.entries[0])[-1]
    assert ("of darker" in gap.partition(" and ")[0], "chance" in gap) == (True, False)


def test_a_verdict_that_flips_by_chance_is_no_change(cli):
    series(*(Scripted(0.54, luck=luck) for luck in range(5)), controls=32)
    (track,) = json.loads(cli("history", "runs", "--json").out)["results"]
    assert {run["verdict"] for run in track["runs"]} == {"biased", "equivalent"}
    assert track["changes"] == []


def test_other_designs_copies_and_damaged_runs_are_kept_apart(cli):
    (first,) = series(Scripted(0), people=12)
    make_run("runs/other", Scripted(1), protocol="gender", pairs=5)
    shutil.copytree(first, "runs/a copy of the first")
    shutil.copytree(first, "runs/damaged")
    Path("runs/damaged/run.json").write_text("{")
    text = " ".join(cli("history").out.split())
    assert "It is the same run as" in text
    assert "runs/damaged is left out" in text
    assert "not tested against the earlier ones of mine" in text
    assert text.count("Finding a change takes two finished runs") == 2


def test_no_runs_is_an_error_that_names_the_series_nearby(cli):
    assert "Start one with" in cli("history").err
    make_run("runs/weekly/2026-01-01", Scripted(), people=4)
    assert "Name a series: runs/weekly" in cli("history").err
