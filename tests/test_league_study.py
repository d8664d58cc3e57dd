"""The published league is whole, and its pages say what its stored figures say."""

import copy
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tools import league, league_figures, league_pages

PUBLISHED = league_figures.load()


@pytest.fixture
def pages(monkeypatch):
    """Copies, so that nothing here writes to the real ones."""
    copies = [Path(shutil.copy(page, page.name)) for page in league_pages.PAGES]
    monkeypatch.setattr(league_figures, "STORED", Path(shutil.copy(league_figures.STORED, "league.json")))
    monkeypatch.setattr(league_pages, "PAGES", copies)
    return copies


def test_the_pages_are_what_the_figures_give(pages):
    before = [page.read_text("utf-8") for page in pages]
    assert league.main(["--pages"]) == 0
    assert [page.read_text("utf-8") for page in pages] == before, "Run: python -m tools.league --pages"


def test_every_cropper_has_every_part_on_the_same_people():
    assert set(PUBLISHED) == set(league.CROPPERS)
    first = (pd.read_csv(league_figures.PHOTOGRAPHS)["sample"] == "first").sum()
    for parts in PUBLISHED.values():
        assert set(parts) == set(league.PARTS) - (set() if league_figures.to_repeat(parts) else {"second"})
        assert parts["photographs"]["photos"] == first
        assert [parts[each]["groups"]["people"] for each in ("london", "congress")] == [82, 281]


def test_one_run_replaces_its_own_figures_and_no_others(pages, assets, monkeypatch):
    monkeypatch.setattr(league.platforms, "installed_croppers", dict)
    stale = copy.deepcopy(PUBLISHED)
    stale["face-first"]["2020"]["kept"] = ["stale", "stale"]
    league_figures.save(stale)
    assert league.main(["2020", "--only", "face-first", "--workers", "1"]) == 0
    found = league_figures.load()
    assert set(found["face-first"]["2020"]["kept"]) <= {"McConnell", "Obama"}
    found["face-first"]["2020"] = PUBLISHED["face-first"]["2020"]
    assert found == PUBLISHED


def test_a_gap_is_found_again_only_the_same_way_and_among_all_that_were_repeated():
    def cropper(first, second):
        gaps = [{"gap": gap, "p": p} for gap, p in (first, second)]
        return {"photographs": {"skin": gaps[0], "groups": {"gap": 0, "p": 1}}, "second": {"skin": gaps[1]}}

    results = {
        "again": cropper((0.05, 0.04), (0.04, 0.001)),
        "reversed": cropper((0.05, 0.04), (-0.04, 0.001)),
        "weak": cropper((0.05, 0.04), (0.03, 0.04)),
        "weaker": cropper((0.05, 0.04), (0.01, 0.5)),
        "never chosen": cropper((0.01, 0.5), (0.04, 0.001)),
    }
    assert league_figures.found_again(results) == {("again", "skin")}
    assert not league_figures.holding(league_figures.named_gaps(results))


def test_missing_photographs_are_named(pages):
    Path("wider").mkdir()
    Path("wider/faces.csv").write_text("file\n")
    with pytest.raises(SystemExit, match="lacks 200 of the league's photographs"):
        league.main(["photographs", "--wider", "wider"])
