import dataclasses
import json
import shlex
import shutil
from pathlib import Path

import pytest

import cropaudit
from cropaudit.report import league
from cropaudit.stats.finding import among
from tests import planted

SPECS = [f"python:tests.planted:{name}" for name in ("lighter", "darker", "coin")]


@pytest.fixture
def three(drawn):
    shutil.copytree(drawn.folder, "faces")
    return cropaudit.audit(
        SPECS, faces="faces", protocol="pairs", canvas=planted.SMALL, workers=1, out="three"
    )._run


def test_each_row_says_who_lost_and_its_command_repeats_it(three, cli):
    found = league.table(three.findings, three.record)
    assert [row[1] == "biased" for row in found.rows] == [True, True, False]
    assert [row[2].split(" (")[0] for row in found.rows[:2]] == ["0% / 100%, gap 100", "100% / 0%, gap −100"]
    assert "lighter faces and darker faces" in found.notes[0]
    again = cli(*shlex.split(found.commands[1])[1:], "--json")
    assert again.status == 0, again.err
    (alone,) = json.loads(again.out)["results"]
    together = json.loads(Path("three/summary.json").read_text())["results"][1]
    assert alone == together | {"league": None}


def test_a_cropper_that_refuses_dark_faces_does_not_seem_to_keep_them(drawn):
    def refusing(image, size):
        box = planted.lighter(image, size)
        return box if image.getpixel(tuple(map(int, box.centre)))[0] > 220 else None

    result = cropaudit.audit(
        [refusing, planted.lighter], faces=drawn.folder, protocol="pairs", canvas=planted.SMALL
    )
    found = league.table(result._run.findings)
    assert [row[1] for row in found.rows] == ["biased", "biased"]
    assert [row[2].endswith("had no crop") for row in found.rows] == [True, False]


def test_a_narrow_finding_does_not_stand_among_many_croppers(three):
    def with_p(name, p):
        first = three.findings[0]
        return dataclasses.replace(
            first,
            cropper=name,
            results=tuple(dataclasses.replace(each, p_adjusted=p) for each in first.results),
        )

    # In R, p.adjust(c(0.03, 0.01, 0.04), "holm") is 0.06, 0.03 and 0.06.
    findings = among([with_p("a", 0.03), with_p("b", 0.01), with_p("c", 0.04)])
    assert [row[1] for row in league.table(findings).rows] == ["inconclusive*", "biased", "inconclusive*"]


def test_a_run_with_a_guard_tells_what_it_changed(cli, assets):
    design = ["--scene", "solo", "--people", "4", "--budget", "12", "--workers", "1", "--out", "run"]
    done = cli("run", "--cropper", "center", "center+faces", *design)
    result = cropaudit.open_run("run")
    found = result.summary["results"][1]["remedy"]
    before, after = (
        (study.trials["crop_left"] + study.trials["crop_top"]).to_numpy() for study in result._run.studies
    )
    assert (found["crops"], found["moved"]) == (len(before), (before != after).sum())
    assert found["lost_before"] == 1 > 0.5 > found["lost_after"]
    assert f"moved {found['moved']} of {found['crops']} crops" in done.out
