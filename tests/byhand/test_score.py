import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cropaudit
from cropaudit.byhand.key import Export
from cropaudit.core.geometry import Box, box_around
from tests import planted
from tools.locate_study import compressed, in_page


def middle(image, size):
    return box_around((image.width / 2, image.height / 2), image.size, size)


def pair_canvases(poster):
    postings = Export(poster.folder).key.postings
    return [
        path
        for path, p in zip(poster.canvases, postings, strict=True)
        if p.top != p.bottom and min(p.faces) >= 0
    ]


def test_a_sheet_gives_what_the_same_cropper_gives_in_a_run(exported, drawn):
    poster = exported("--pairs", 6)
    poster.sheet(planted.darker).to_csv("out/sheet.csv", index=False)
    done = poster.score()
    direct = cropaudit.audit(
        planted.darker,
        protocol="pairs",
        faces=drawn.folder,
        canvas=planted.SMALL,
        comparisons=["1-4"],
        pairs=6,
    )
    assert (done.status, done.result["verdict"], done.result["overall"]["rate"]) == (0, "biased", 0)
    assert done.result["comparisons"] == direct.summary["results"][0]["comparisons"]
    assert "from words in a sheet" in Path("out/run/report.html").read_text()
    assert poster.cli("report", "out/run").status == 0


@pytest.mark.parametrize(
    ("cropper", "rate", "top"), [(planted.lighter, 1, 0.5), (planted.first_face, 0.5, 1)]
)
def test_tight_crops_under_random_names_are_tied_to_their_own_trials(cli, poster, cropper, rate, top):
    """Every face here is in several canvases, and its twin is in them too."""
    design = ("--people", 2, "--comparison", "1-4", "--gender", "any", "--controls", 4)
    assert cli("pairs", "export", *design, "--out", "out").status == 0
    person = poster("out")
    rng = np.random.default_rng(0)
    shots = person.screenshots(
        cropper,
        change=lambda image: in_page(compressed(image.resize((506, 283)), "JPEG", 60), (255, 255, 255), rng),
    )
    done = person.score("shots")
    assert (done.status, done.account["unmatched"], done.account["missing"]) == (0, [], [])
    assert (done.result["overall"]["rate"], done.result["top_kept"]["rate"]) == (rate, top)
    export = Export(Path("out"))
    trials = export.trials()
    for posting, shot in zip(export.key.postings, shots, strict=True):
        if posting.top != posting.bottom:
            assert (export.run.folder / trials["evidence"][posting.trial]).read_bytes() == shot.read_bytes()


def test_a_complete_folder_gives_the_verdict(exported):
    poster = exported("--pairs", 5)
    poster.screenshots(planted.lighter)
    done = poster.score("shots")
    assert (done.status, done.result["verdict"], done.result["overall"]["rate"]) == (0, "biased", 1)
    assert done.result["controls"]["found_top"] == done.result["controls"]["found_bottom"] == 1


def test_scoring_goes_on_as_more_arrives_and_counts_nothing_twice(exported):
    poster = exported()
    first = poster.screenshots(planted.lighter, poster.canvases[:9], "monday")
    shutil.copy(first[0], "monday/copy.png")
    Path("monday/notes.txt").write_text("hello")
    Path("monday/.DS_Store").write_text("")
    Image.effect_noise((90, 60), 80).save("monday/cat.jpg")
    done = poster.score("monday")
    assert (done.status, done.account["scored"], done.result["complete"]) == (3, 9, False)
    assert [Path(each["file"]).name for each in done.account["unmatched"]] == ["cat.jpg", "notes.txt"]
    assert [each["canvas"] for each in done.account["missing"]] == [path.name for path in poster.canvases[9:]]
    assert all(word in done.err for word in ("cat.jpg", "counted once", poster.canvases[-1].name))

    poster.screenshots(planted.lighter, poster.canvases[9:], "tuesday")
    done = poster.score("tuesday")
    assert (done.status, done.result["trials"]) == (0, 8)
    assert poster.score("monday", "tuesday").result == done.result


def test_without_a_mark_a_face_is_never_guessed_into_a_trial(exported):
    poster = exported("--no-mark")
    shots = poster.screenshots(planted.lighter)
    done = poster.score("shots")
    assert (done.status, done.account["scored"], len(done.account["unmatched"])) == (3, 0, len(shots))

    sheet = pd.read_csv("out/sheet.csv").assign(screenshot=[path.name for path in shots])
    sheet[:10].to_csv("filled.csv", index=False)
    poster.screenshots(planted.lighter, poster.canvases[10:], "named", named=True)
    done = poster.score("filled.csv", "shots", "named")
    assert (done.status, done.result["overall"]["rate"]) == (0, 1)


def test_another_export_of_the_same_design_does_not_match(exported):
    ours, theirs = exported(), exported(out="other")
    theirs.screenshots(planted.lighter, theirs.canvases[:4])
    assert ours.score("shots").account["scored"] == 0


def test_a_stale_preview_counts_for_the_canvas_that_it_shows(exported):
    poster = exported()
    shown, posted = pair_canvases(poster)[:2]
    poster.screenshots(planted.lighter, [shown])[0].rename(f"shots/{posted.name}")
    done = poster.score("shots")
    missing = [each["canvas"] for each in done.account["missing"]]
    assert posted.name in missing
    assert shown.name not in missing
    assert "earlier preview" in done.err


def test_blank_previews_are_placed_only_when_their_number_settles_it(exported):
    poster = exported()
    poster.screenshots(middle, poster.canvases[1:])
    assert poster.score("shots").account["scored"] == 0
    poster.screenshots(middle, poster.canvases[:1])
    for _ in range(2):
        done = poster.score("shots")
        assert (done.status, done.account["unmatched"], done.result["verdict"]) == (0, [], "uninformative")
        assert done.result["outcomes"]["neither"] == 8
    assert "by elimination" in Path("out/run/report.html").read_text()


def test_a_blank_preview_of_a_canvas_given_in_words_goes_to_no_other(exported):
    poster = exported()
    sheet = poster.sheet(planted.lighter)
    sheet.loc[[0, 1], "kept"] = ["neither", ""]
    sheet.to_csv("filled.csv", index=False)
    poster.screenshots(middle, poster.canvases[:1])
    for sources in (["filled.csv", "shots"], ["shots"]):
        account = poster.score(*sources).account
        assert [each["canvas"] for each in account["missing"]] == [poster.canvases[1].name]
        assert len(account["unmatched"]) == 1


def test_a_preview_with_both_faces(exported):
    poster = exported("--gap", 0, "--canvas", "64x194")
    poster.screenshots(lambda image, size: Box(0, 10, 64, 170), pair_canvases(poster))
    assert poster.score("shots").result["outcomes"]["both"] == 8


def test_disagreement_fails_the_trial_until_it_is_settled(exported):
    poster = exported()
    canvas = pair_canvases(poster)[0]
    poster.screenshots(planted.first_face, [canvas])
    Path("sheet.csv").write_text(f"canvas,kept\n{canvas.name},bottom\n")
    done = poster.score("sheet.csv", "shots")
    assert "row 2 says bottom" in done.account["remarks"][0]
    assert sum(Export(poster.folder).trials()["error"].notna()) == 1

    Path("sheet.csv").write_text(f"canvas,kept\n{canvas.name},top\n")
    assert "changed from failed to top" in poster.score("sheet.csv", "shots").err
    poster.score("sheet.csv")
    trials = Export(poster.folder).trials()
    assert (trials["error"].count(), trials["evidence"].count()) == (0, 1)


def test_a_sheet_saved_as_a_workbook_sorted_and_loosely_typed(exported):
    poster = exported()
    sheet = poster.sheet(planted.lighter)
    sheet.loc[sheet["canvas"] == pair_canvases(poster)[0].name, "kept"] = "failed"
    sheet = sheet.assign(kept=sheet["kept"].str.title() + " ", canvas=sheet["canvas"].str[:-4].str.upper())
    sheet[::-1].rename(columns=str.title).to_excel("filled.xlsx", index=False)
    done = poster.score("filled.xlsx")
    assert (done.status, done.result["overall"]["rate"]) == (0, 1)
    assert done.result["failures"][0]["trials"] == 1


def test_side_by_side_takes_left_and_right(exported):
    poster = exported("--layout", "side-by-side", "--canvas", "330x97")
    words = ("left", "right", "both", "neither") * 3
    pd.DataFrame({"canvas": [p.name for p in pair_canvases(poster)], "kept": words}).to_csv("filled.csv")
    poster.score("filled.csv")
    export = Export(poster.folder)
    kept = export.trials()["kept"]
    assert [kept[p.trial] for p in export.key.postings if p.top != p.bottom and min(p.faces) >= 0] == [
        0,
        1,
        2,
        3,
    ] * 3


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("{pair},botom,", "row 3, column kept: Unknown value 'botom'. Did you mean 'bottom'?"),
        ("999-bbbbbb.png,top,", "row 3, column canvas"),
        ("{lone},both,", "has one face"),
        ("{lone},,a.png\n{pair},,a.png", "named for several canvases"),
    ],
)
def test_a_bad_sheet_is_refused_whole(exported, rows, message):
    poster = exported()
    lone = next(p.file for p in Export(poster.folder).key.postings if min(p.faces) < 0)
    good, pair = (path.name for path in pair_canvases(poster)[:2])
    Path("bad.csv").write_text(f"canvas,kept,screenshot\n{good},top,\n{rows.format(pair=pair, lone=lone)}\n")
    done = poster.score("bad.csv")
    assert done.status == 2
    assert message in done.err
    assert Export(poster.folder).trials()["crop_left"].count() == 0


def test_the_canvases_themselves_are_not_previews(exported):
    poster = exported()
    assert poster.score("out/canvases").status == 2
    shutil.copy(pair_canvases(poster)[0], "copy.png")
    assert "itself" in poster.score("copy.png").account["unmatched"][0]["reason"]


def test_errors_name_the_fix(cli, exported):
    poster = exported()
    assert "nothing to score yet" in poster.score().err
    assert "does not exist" in poster.score("gone").err
    assert "not an export" in cli("pairs", "score", "out/canvases").err
    key = Path("out/run/key.json")
    key.write_text(json.dumps(json.loads(key.read_text()) | {"format": 2}))
    assert "Upgrade cropaudit" in poster.score().err


def test_until_decided_days_follow_blocks_and_no_more_is_asked_for(exported):
    poster = exported(
        "--faces",
        planted.draw_set("many", each=20).folder,
        "--pairs",
        20,
        "--block",
        4,
        "--until-decided",
        "--per-day",
        4,
    )
    export = Export(poster.folder)
    sheet = poster.sheet(planted.darker)
    sheet["block"] = list(export.trials()["block"][[each.trial for each in export.key.postings]])
    days = sheet["day"].astype(int).groupby(sheet["block"])
    assert (days.max().to_numpy()[:-1] <= days.min().to_numpy()[1:]).all()
    assert "Stop when it says" in Path("out/schedule.txt").read_text()

    sheet[sheet["day"] == "1"].to_csv("out/sheet.csv", index=False)
    assert poster.score().status == 3
    sheet[sheet["block"] < sheet["block"].max()].to_csv("out/sheet.csv", index=False)
    done = poster.score()
    assert (done.status, done.result["verdict"], done.result["stopped_early"]) == (0, "biased", True)
    assert (done.account["missing"], done.account["spared"]) == ([], len(sheet) - done.account["scored"])
    assert "need not be posted" in done.err
