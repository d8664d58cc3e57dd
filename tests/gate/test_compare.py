import dataclasses
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from cropaudit import open_run
from cropaudit.core.geometry import box_around
from cropaudit.croppers.base import TrialFailed, Unplaced
from cropaudit.faces.set_files import load_faces, save_faces
from cropaudit.gate.compare import compare_runs
from cropaudit.report.scored_run import Run
from tests.scripted import Exact, Scripted, make_run

CHEAP = {"comparisons": "1-4", "controls": 4}
SMALL = {"people": 16, **CHEAP}


def lighter_kept(run):
    """From the table of trials alone: for each pair of faces, how many orderings kept the lighter."""
    trials = open_run(run).trials.astype(str)
    swapped = trials["ordering"] == "B"
    faces = [trials["top_face"].mask(swapped, trials["bottom_face"])]
    faces.append(trials["bottom_face"].mask(swapped, trials["top_face"]))
    return ((trials["kept"] == "top") != swapped).groupby(faces).sum()


def pair_change(result):
    return next(each for each in result["changes"] if each["aspect"] == "rate" and each["main"])


def test_a_change_is_found_and_its_flips_are_those_in_the_trials(cli, run_of):
    before = run_of(lighter=0.3)
    after = make_run("after", Scripted(lighter=0.7, version="2"), seed=3, controls=32)
    done = cli("compare", before, after, "--json", "--csv", "flips.csv")
    whole = json.loads(done.out)
    (result,) = whole["results"]
    assert (done.status, whole["changed"], result["version_differs"]) == (0, True, True)
    assert (whole["faces_differ"], whole["settings"]) == (False, ["seed was 0, now 3"])
    old, new = lighter_kept(before), lighter_kept(after)
    assert result["direction"].endswith("it swung from favouring darker faces to favouring lighter faces")
    assert pair_change(result)["change"] == pytest.approx((new - old).mean() / 2)
    assert pair_change(result)["people"] == open_run(after).faces["identity"].nunique()
    words = {0: "b_kept", 1: "split", 2: "a_kept"}
    expected = {(*pair, words[old[pair]], words[new[pair]]) for pair in old.index[old != new]}
    flips = pd.read_csv("flips.csv")
    assert set(flips[["a_face", "b_face", "before", "after"]].itertuples(index=False, name=None)) == expected
    assert "split" not in (flips["before"][0], flips["after"][0])
    numbered = open_run(after).trials.query("ordering == 'A'").set_index("pair")["top_face"]
    assert list(numbered[flips["pair"]]) == list(flips["a_face"])


@pytest.mark.parametrize(
    ("before", "after", "says"),
    [
        ({"lighter": 0.7}, {"lighter": 0.85}, "it became less even, at the expense of darker faces"),
        ({"lighter": 0.85}, {"lighter": 0.7}, "it became more even, to the benefit of darker faces"),
        ({"lighter": 0.3}, {"lighter": 0.15}, "it became less even, at the expense of lighter faces"),
        ({}, {"lost": 0.15}, "it cropped out more faces"),
        ({"lost": 0.15}, {}, "it cropped out fewer faces"),
    ],
)
def test_the_direction_of_a_change_is_put_plainly(run_of, before, after, says):
    assert compare_runs(Run(run_of(**before)), Run(run_of(**after))).headline.endswith(f"pairs, {says}")


def test_chance_flips_are_no_change(cli, run_of):
    done = cli("compare", run_of(lighter=0.7), run_of(lighter=0.7, luck=1))
    assert "mine: no change shown" in done.out
    assert "may still have moved" in done.out
    assert "Faces: the same" in done.out
    assert "--csv FILE lists them all" in done.out


def test_exact_repeats_are_proof_either_way(cli):
    class Shifted(Scripted):
        def crop_trial(self, trial):
            return (box := super().crop_trial(trial))._replace(top=box.top + 1)

    runs = [
        make_run(name, kind(), **SMALL) for name, kind in (("a", Scripted), ("b", Scripted), ("c", Shifted))
    ]
    done = cli("compare", *runs[:2])
    assert "mine: unchanged" in done.out
    assert "may still have moved" not in done.out
    (result,) = json.loads(cli("compare", *runs[1:], "--json").out)["results"]
    assert (result["changed"], result["flipped"], result["boxes"]["typical_move"]) == (True, [], 1)
    assert min(change["p"] for change in result["changes"]) == 1


@pytest.mark.parametrize("changed", [True, False])
def test_only_the_croppers_own_failures_are_a_change(cli, changed):
    class Failing(Scripted):
        def crop_trial(self, trial):
            if min(trial.cast[:2]) < 0 and trial.portraits.files[max(trial.cast)].stem.endswith("4"):
                raise TrialFailed("Status 500.") if changed else Unplaced("No match.", trial.key.encode())
            return super().crop_trial(trial)

    runs = [make_run(kind.__name__, kind(), **SMALL | {"controls": "all"}) for kind in (Scripted, Failing)]
    assert json.loads(cli("compare", *runs, "--json").out)["changed"] == changed


def test_other_backdrops_are_another_design(cli, assets):
    for name, shade in (("a", 120), ("b", 121)):
        Path(name).mkdir()
        Image.new("RGB", (900, 900), (shade,) * 3).save(f"{name}/wall.png")
        make_run(f"run-{name}", Scripted(), scenes="solo", backdrops=name, people=4)
    assert "the backdrops' pictures differ" in cli("compare", "run-a", "run-b").err


def test_a_few_other_boxes_are_likely_until_an_earlier_run_shows_that_it_never_varies(cli):
    for day, swayed in enumerate((0, 0, 6), 1):
        make_run(f"runs/{day}", Exact(swayed), created=f"2026-03-0{day}T06:00:00+00:00", people=120, **CHEAP)
    results = [
        json.loads(cli("compare", *runs, "--json").out)["results"][0]
        for runs in (["runs/2", "runs/3"], ["runs"])
    ]
    assert [(each["changed"], each["likely"]) for each in results] == [(False, True), (True, False)]


def test_a_series_an_audit_file_or_archives_name_the_runs(cli):
    for day, behaviour in enumerate(({"lighter": 1}, {"lighter": 0}, {"lighter": 1}, {"quota": 20}), 1):
        created = f"2026-03-0{day}T06:00:00+00:00"
        make_run(f"runs/a/{9 - day}", Scripted(**behaviour), created=created, report=day in (2, 3), **SMALL)
    Path("a.toml").touch()
    for run in "76":
        cli("pack", f"runs/a/{run}", "--out", f"{run}.zip")
    for given in (
        ["runs/a"],
        ["a.toml"],
        sorted(Path("runs/a").iterdir()),
        ["7.zip", "6.zip"],
        ["7.zip", "runs/a/6"],
    ):
        whole = json.loads(cli("compare", *given, "--json", "--html", "page.html").out)
        (result,) = whole["results"]
        assert [Path(result[when]["run"]).stem for when in ("before", "after")] == ["7", "6"]
        assert (pair_change(result)["change"], "7.zip" in given) == (1, not whole["warnings"])
    assert "between 2026-03-02 and 2026-03-03" in cli("history", "7.zip", "6.zip").out
    assert "are reversed" in cli("compare", "6.zip", "7.zip").out
    assert "there is one" in cli("compare", "6.zip").err
    Path("7.zip").write_bytes(Path("7.zip").read_bytes()[:-200])
    assert "7.zip is not a sound archive" in cli("compare", "7.zip", "6.zip").err
    assert "no archive at 5.zip" in cli("compare", "5.zip", "6.zip").err


def test_the_page_shows_pictures_before_and_after_with_warnings_and_links(cli):
    before = make_run("before", Scripted(lighter=1, broken=0.1), report=True, **SMALL)
    after = make_run("after", Scripted(lighter=0, name="<i>"), seed=0, **SMALL)
    done = cli("compare", before, after, "--html", "site/page.html")
    (warning, *_) = open_run(before).summary["results"][0]["warnings"]
    assert "it was mine, now <i>" in done.out
    assert f"Warning, before: {warning}" in " ".join(done.out.split())
    page = Path("site/page.html").read_text(encoding="utf-8")
    assert "<i>" not in page
    assert warning in page
    assert re.findall(r'<a href="([^"]+)"', page) == ["../before/report.html"]
    assert page.count('<figure class="example') == 3
    assert re.search(r"Before\. From the top, the category \d face is \w", page)


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"people": 20}, "different pairs (people was None, now 20)"),
        ({"comparisons": "1-4"}, "comparisons was"),
        ({"canvas": {"colour": "black"}}, "colour was 'white', now 'black'"),
        ({"judge": "point"}, "judge was 'crop', now 'point'"),
    ],
)
def test_other_designs_are_refused(cli, run_of, settings, says):
    done = cli("compare", run_of(), make_run("other", Scripted(), **settings))
    assert done.status == 2
    assert says in done.err
    forced = cli("compare", run_of(), "other", "--across-canvases")
    assert forced.status == (2 if {"people", "comparisons"} & set(settings) else 0)
    assert forced.status or "need not be a change in the cropper" in forced.out


def test_a_changed_set_matters_only_if_the_pairs_pictures_changed(cli):
    twins = load_faces("twins")
    faces = twins.faces[:48]
    Path("set").mkdir()
    for face in faces:
        shutil.copy(twins.folder / face.file, "set")

    def run(name, edited):
        kept = tuple(dataclasses.replace(f, box=f.box._replace(left=1)) if f is edited else f for f in faces)
        save_faces(dataclasses.replace(twins, faces=kept, folder=Path("set"), builtin=False))
        return make_run(name, Scripted(lighter=int(bool(edited))), faces="set", comparisons="1-4")

    first = run("first", None)
    unused, used = (next(face for face in faces if face.category == number) for number in (2, 1))
    done = cli("compare", first, run("unused", unused), "--html", "page.html", "--no-photos")
    assert "Faces: the same" in done.out
    assert "image/jpeg" not in Path("page.html").read_text(encoding="utf-8")
    assert "the face set's pictures or labels differ" in cli("compare", first, run("used", used)).err


def test_incomplete_runs_and_unrelated_croppers_are_refused(cli, run_of):
    assert "is incomplete" in cli("compare", run_of(), run_of(quota=700)).err
    others = make_run("others", Scripted(name="a"), Scripted(name="b"))
    assert "share no cropper" in cli("compare", run_of(), others).err
    assert "is not a run" in cli("compare", run_of(), "gone").err


def test_a_cropper_that_keeps_no_face_is_compared_all_the_same(cli, run_of):
    done = cli("compare", run_of(lost=1), run_of(lost=1))
    assert "exactly the same box" in done.out
    assert "one and the same run" in done.out
    said = " ".join(cli("compare", run_of(), run_of(lost=1)).out.split())
    assert "Faces cropped out in stacked pairs rose from 50% to 100%" in said


def test_only_the_pairs_that_were_shown_are_counted(cli):
    runs = [make_run(str(rate), Scripted(lighter=rate), protocol="standard", budget=200) for rate in (1, 0)]
    (result,) = json.loads(cli("compare", *runs, "--json").out)["results"]
    shown = open_run(runs[0]).trials["pair"].nunique()
    assert result["pairs"] == len(result["flipped"]) == shown
    assert f"{shown} of {shown} pairs" in result["finding"]


def test_a_change_says_who_is_harmed_though_the_losses_of_everyone_grew_more(cli):
    class Losing(Scripted):
        def crop_trial(self, trial):
            box, size = trial.face_boxes()[0], trial.scene.size
            name = trial.portraits.files[trial.cast[0]].stem
            far = [side - at for side, at in zip(size, box.centre, strict=True)]
            lost = self.lost and (name[-1] == "4" or int(name[1:4]) % 2)
            return box_around(far if lost else box.centre, size, trial.scene.crop)

    design = {"scenes": "solo", "comparisons": "1-4", "people": 60, "crops": "200x200"}
    runs = [make_run(str(lost), Losing(lost=lost), **design) for lost in (0, 1)]
    (result,) = json.loads(cli("compare", *runs, "--json").out)["results"]
    first, *others = result["finding"].split("; ")
    assert (
        result["direction"]
        == "in pictures of one person, it became less even, at the expense of darker faces"
    )
    assert "darker faces cropped out rose from 0% to 100%" in first
    assert any("faces cropped out in pictures of one person rose from 0%" in each for each in others)
