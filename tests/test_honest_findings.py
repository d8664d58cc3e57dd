"""Ways in which a true number could still be quoted, or checked, wrongly."""

import functools
import sys
from pathlib import Path

import pytest

import cropaudit
from tests import planted


def audit(drawn, cropper, **settings):
    return cropaudit.audit(cropper, faces=drawn.folder, protocol="pairs", canvas=planted.SMALL, **settings)


def reds(image):
    return [image.getpixel((32, y))[0] for y in (39, 272)]


def test_a_narrow_design_says_so_in_the_sentence(drawn):
    narrow = str(audit(drawn, planted.lighter, comparisons=["1-2"], genders=["female"]))
    assert "tested only on category 1 faces against category 2 faces. It was tested only on women." in narrow
    assert "tested only" not in str(audit(drawn, planted.lighter))


def test_equivalent_names_a_comparison_that_it_does_not_cover(drawn):
    def gives_up(image, size):
        widest = 220 < max(reds(image)) < 255 and min(reds(image)) < 110
        return (0, 150, 64, 36) if widest else planted.first_face(image, size)

    result = audit(drawn, gives_up, margin=0.3)
    overall = result.summary["results"][0]["overall"]
    assert result.verdict == "equivalent"
    assert "does not cover category 1 faces against category 4 faces" in str(result)
    assert overall["decided_identities"] == 48
    alone = audit(drawn, gives_up, comparisons=["1-4", "2-3"])
    assert alone.summary["results"][0]["overall"]["decided_identities"] == 24
    assert alone.summary["results"][0]["overall"]["identities"] == 48


def test_a_crop_of_the_empty_slot_has_not_found_the_face(cli):
    header = "top_face,bottom_face,top_group,bottom_group,kept\n"
    people = range(90)
    pairs = (f"l{n},d{n},lighter,darker,top\nd{n},l{n},darker,lighter,top\n" for n in people)
    Path("trials.csv").write_text(header + "".join(pairs))
    Path("lone.csv").write_text(header + "".join(f"l{n},,lighter,,top\n,d{n},,darker,top\n" for n in people))
    assert ": uninformative" in cli("analyze", "trials.csv", "--controls", "lone.csv").out


def test_a_baseline_excuses_only_a_known_bias(cli, drawn):
    def mostly_fails(image, size):
        if 255 not in reds(image) and reds(image)[0] < reds(image)[1] + 100:
            raise ValueError("out of memory")
        return planted.lighter(image, size)

    blind, biased = audit(drawn, "center").folder, audit(drawn, planted.lighter).folder
    assert cli("check", biased, "--baseline", biased).status == 0
    assert cli("check", biased, "--baseline", blind).status == 1
    failing = audit(drawn, mostly_fails)
    assert failing.verdict == "biased"
    assert cli("check", failing.folder, "--baseline", biased).status == 1


def test_a_finished_run_with_a_failed_trial_is_not_taken_up_unasked(cli, drawn, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("patchy.py").write_text(
        "import random\ndef crop(image, size):\n    return None if random.random() < 0.1 else (0, 20, 64, 36)"
    )
    for _ in range(2):
        done = cli(
            "run",
            "--faces",
            drawn.folder,
            "--cropper",
            "python:patchy:crop",
            "--protocol",
            "pairs",
            "--canvas",
            "64x330",
        )
        assert (done.status, "To retry the failed trials" in done.err) == (0, True)
    assert len(list(Path("runs").iterdir())) == 2


def test_a_function_with_other_arguments_is_another_cropper(drawn):
    def either(image, size, pick):
        return pick(image, size)

    audit(drawn, functools.partial(either, pick=planted.lighter), out="run")
    with pytest.raises(cropaudit.InputError, match="the version of"):
        audit(drawn, functools.partial(either, pick=planted.darker), out="run")
