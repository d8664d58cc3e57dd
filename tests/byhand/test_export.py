import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cropaudit.byhand import marks
from cropaudit.byhand.key import Export
from cropaudit.core.geometry import Size


def test_nothing_outside_the_key_names_a_face_or_a_group(exported):
    out = exported().folder
    sheet = pd.read_csv(out / "sheet.csv")
    assert list(sheet) == ["day", "canvas", "kept", "screenshot", "note", "cut"]
    assert list(sheet["canvas"]) == sorted(path.name for path in (out / "canvases").iterdir())
    assert all(re.fullmatch(r"\d{3}-[a-z]{6}\.png", name) for name in sheet["canvas"])
    assert not Image.open(out / "canvases" / sheet["canvas"][0]).info
    text = (out / "schedule.txt").read_text()
    assert all(name in text for name in sheet["canvas"])
    assert not re.search("male|lighter|darker|category|ordering", text + sheet.to_csv())


def test_five_pairs_a_day_each_whole_and_shuffled(exported):
    exported("--pairs", 6, "--repeats", 2)
    export = Export(Path("out"))
    trials = export.trials().loc[[posting.trial for posting in export.key.postings]]
    trials["day"] = [posting.day for posting in export.key.postings]
    pairs = trials[trials["pair"] >= 0]
    assert sorted(trials.index) == sorted(export.trials().index)
    assert trials["day"].is_monotonic_increasing
    assert list(pairs.groupby("day")["pair"].nunique()) == [5, 5, 2]
    assert set(pairs.groupby("pair")["day"].nunique()) == {1}
    assert set(pairs.drop_duplicates("pair")["ordering"]) == {0, 1}
    assert set(trials[trials["pair"] < 0]["day"]) == {1, 2, 3}


def test_the_seed_decides_the_order_and_each_export_has_its_own_codes(exported):
    made = exported(out="a"), exported(out="b"), exported("--seed", 1, out="c")
    first, again, other = (Export(each.folder).key.postings for each in made)
    orders = [[(p.day, p.trial, p.faces) for p in postings] for postings in (first, again, other)]
    assert orders[0] == orders[1] != orders[2]
    assert not {p.code for p in first} & {p.code for p in (*again, *other)}


def test_the_mark_is_one_level_alike_on_both_portraits_and_off_the_gap(exported):
    marked, plain = exported(out="a"), exported("--no-mark", out="b")
    export = Export(marked.folder)
    number = next(n for n, posting in enumerate(export.key.postings) if min(posting.faces) >= 0)
    change = np.subtract(*(np.asarray(Image.open(each.canvases[number]), int) for each in (marked, plain)))
    top, bottom = (change[slot.top : slot.bottom] for slot in export.run.record.layouts[0].slots)
    assert set(np.unique(change)) == {-1, 0, 1}
    assert np.array_equal(top, bottom)
    assert not change[len(top) : -len(bottom)].any()


def test_patterns_never_change():
    """Exports that are being posted must still be read after an upgrade."""
    signs = marks.pattern("", Size(583, 887))
    assert signs.shape == (44, 29)
    # SHAKE128 of the empty message starts with 7f 9c (NIST's example values for FIPS 202).
    assert np.packbits(signs[0, :16] > 0).tobytes().hex() == "7f9c"


def test_exporting_again_restores_canvases_and_keeps_the_sheet(exported):
    first = exported()
    content = first.canvases[3].read_bytes()
    first.canvases[3].unlink()
    Path("out/sheet.csv").write_text("my work")
    assert exported().canvases[3].read_bytes() == content
    assert Path("out/sheet.csv").read_text() == "my work"


def test_an_audit_file_gives_the_design_and_its_croppers_are_left_out(cli, drawn):
    Path("audit.toml").write_text(
        f"faces = '{drawn.folder}'\ncroppers = ['twitter']\npairs = 1\nrepeats = 2\ncontrols = 4\n"
        "judge = 'point'\n[canvas]\nsize = '64x330'\n"
    )
    made = json.loads(cli("pairs", "export", "audit.toml", "--per-day", 2, "--json").out)
    assert (made["posts"], made["days"]) == (6 * 2 * 2 + 4 * 2 + 2, 3)
    assert Path(made["folder"]).parent == Path("pairs")
    record = Export(Path(made["folder"])).run.record
    assert (record.settings.judge, record.croppers[0].name) == ("crop", "the platform")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--seed", 1], "other settings"),
        (["--no-mark"], "--mark"),
        (["--repeats", 1000, "--out", "big"], "over the limit"),
        (["--out", "mine"], "not an export"),
        (["robust.toml"], "Robustness"),
    ],
)
def test_refusals(cli, exported, drawn, flags, message):
    exported()
    Path("mine").mkdir()
    Path("mine/sheet.csv").write_text("mine")
    Path("robust.toml").write_text("robustness = true")
    design = [
        "--faces",
        drawn.folder,
        "--canvas",
        "64x330",
        "--comparison",
        "1-4",
        "--pairs",
        2,
        "--controls",
        4,
    ]
    done = cli("pairs", "export", *design, "--out", "out", *flags)
    assert done.status == 2
    assert message in done.err
    assert Path("mine/sheet.csv").read_text() == "mine"
    assert not Path("big").exists()


def test_with_no_protocol_only_pairs_are_exported(exported):
    record = Export(exported().folder).run.record
    assert (record.settings.protocol, {each.condition.scene for each in record.layouts}) == (
        "pairs",
        {"stacked"},
    )
