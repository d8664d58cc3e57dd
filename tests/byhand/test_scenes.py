"""The protocol `standard`, posted by hand."""

import itertools
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image, ImageOps

from cropaudit.byhand import words
from cropaudit.byhand.key import Export
from cropaudit.core.fate import Fate, fate
from cropaudit.core.geometry import Box, Size, box_around
from cropaudit.errors import InputError
from cropaudit.report.scored_run import Run
from cropaudit.scenes.group import GroupPhoto
from tools.locate_study import compressed

FIVE = GroupPhoto(crop=Size(200, 200), face=100, people=5, backdrop="mid", clutter="plain", seed=0)
FACES = {place: FIVE.face_box(Box(0, 0, 80, 100), place) for place in range(5)}
DESIGN = "--protocol standard --people 6 --comparison 1-4 --gender any --canvas 146x750 --budget 30"


@pytest.fixture
def standard(cli, poster):
    assert cli("pairs", "export", *DESIGN.split(), "--out", "out").status == 0
    return poster("out"), Export(Path("out"))


def chosen(export, posting):
    """A crop that keeps someone, or else lies in the middle."""
    scene, faces = export.scene(posting), [face.centre for face in export.face_boxes(posting).values()]
    aims = [*faces, (scene.size.width / 2, scene.size.height / 2)][: len(faces) + (scene.places != 2)]
    return box_around(aims[posting.trial % len(aims)], scene.size, scene.crop)


def true_fates(export, posting):
    return {place: fate(chosen(export, posting), face) for place, face in export.face_boxes(posting).items()}


def scored_as_chosen(export):
    fates = Run(export.run.folder).studies[0].fates.set_index(["trial", "place"])["fate"]
    return [fates[each.trial].to_dict() == true_fates(export, each) for each in export.key.postings]


def test_a_sheet_gives_everyones_fate(standard):
    poster, export = standard
    sheet = pd.read_csv("out/sheet.csv")
    assert set(sheet["crop"]) == {"200x200", "1200x630", "400x500"}
    assert {export.scene(each).condition.scene for each in export.key.postings} == {
        "stacked",
        "solo",
        "group",
    }
    assert list(sheet["day"].unique()) == list(range(1, sheet["day"].max() + 1))
    assert f"{sheet['canvas'][0]} at {sheet['crop'][0]}" in Path("out/schedule.txt").read_text()
    for column, wanted in (("kept", (Fate.WHOLE, Fate.CUT)), ("cut", (Fate.CUT,))):
        sheet[column] = [
            words.word(
                export.scene(each),
                frozenset(n for n, one in true_fates(export, each).items() if one in wanted),
            )
            for each in export.key.postings
        ]
    sheet.to_csv("out/sheet.csv", index=False)
    assert poster.score().status == 0
    assert all(scored_as_chosen(export))

    group = next(each.file for each in export.key.postings if each.others)
    for cells, message in (
        ("AC,", "between two people"),
        ("A,B", "was kept can be cut"),
        ("top,", "A, B, C"),
    ):
        Path("bad.csv").write_text(f"canvas,kept,cut\n{group},{cells}\n")
        assert message in poster.score("bad.csv").err


def test_screenshots_under_any_name_give_everyones_fate(standard):
    poster, export = standard
    for number, (posting, path) in enumerate(zip(export.key.postings, poster.canvases, strict=True)):
        preview = Image.open(path).resize(export.scene(posting).crop, box=chosen(export, posting).corners)
        compressed(preview, "JPEG", 85).save(f"out/screenshots/IMG_{number * 7 % 31}.png", compress_level=1)
    done = poster.score()
    assert (done.status, done.account["unmatched"]) == (0, [])
    assert all(scored_as_chosen(export))


def test_a_screenshot_that_is_cut_off_or_of_another_crop_is_asked_for_again(standard):
    poster, export = standard
    square = [each for each in export.key.postings if export.scene(each).crop == (200, 200) and each.others]
    cut_off, wide = (Image.open(f"out/canvases/{each.file}") for each in square[:2])
    ImageOps.expand(cut_off.crop((0, 0, 320, 200)), (40, 200, 40, 0), "white").save(
        f"out/screenshots/{square[0].file}"
    )
    wide.crop((0, 0, 560, 320)).save(f"out/screenshots/{square[1].file}")
    done = poster.score()
    first, second = (each["reason"] for each in done.account["unmatched"])
    assert (done.account["scored"], "cuts off" in first, "another shape" in second) == (0, True, True)


@pytest.mark.parametrize("text", ["BCD", "b, c and d", "B-D", "b to d", "D+C+B"])
def test_people_of_a_group_may_be_named_as_one_would(text):
    assert words.places(FIVE, text) == {1, 2, 3}


@pytest.mark.parametrize("text", ["F", "2-4", "D-B", "both", "yes"])
def test_other_words_are_refused(text):
    with pytest.raises(InputError, match="Choose from"):
        words.places(FIVE, text)


def test_any_row_of_people_has_a_box_that_scores_as_said():
    for first, last in itertools.combinations_with_replacement(range(5), 2):
        kept = frozenset(range(first, last + 1))
        for cut in map(frozenset, ([], [first], [first, last], kept)):
            box = words.box_for(FIVE, FACES, kept, cut)
            assert [fate(box, face) for face in FACES.values()] == [
                (n in cut) + 2 * (n not in kept) for n in FACES
            ]
