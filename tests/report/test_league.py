import dataclasses
import json
import shlex
from pathlib import Path

import pytest

import cropaudit
from cropaudit.report import league
from cropaudit.report.guard_words import guardings
from cropaudit.stats.league import placed
from tests import planted

SPECS = [f"python:tests.planted:{name}" for name in ("lighter", "darker", "coin")]


@pytest.fixture
def three(drawn):
    return cropaudit.audit(SPECS, faces=drawn.folder, canvas=planted.SMALL, workers=1, out="three")._run


def test_each_row_says_who_lost_and_its_command_repeats_it(three, cli):
    found = league.table(three.findings, three.record)
    rows = [dict(zip(found.header, row, strict=True)) for row in found.rows]
    assert [row["Verdict"] == "biased" for row in rows] == [True, True, False]
    assert [row["Version"] for row in rows] == [info.version for info in three.record.croppers]
    assert "darker faces" in found.rows[0][-1]
    assert "lighter faces" in found.rows[1][-1]
    assert "faces" not in found.rows[2][-1]
    (alone,) = json.loads(cli(*shlex.split(found.commands[1])[1:], "--json").out)["results"]
    together = json.loads(Path("three/summary.json").read_text())["results"][1]
    assert alone == together | {"league": None}
    assert together["league"]["largest"]["gap"] == -1


def test_a_cropper_that_refuses_dark_faces_does_not_seem_to_keep_them(drawn):
    def refusing(image, size):
        box = planted.lighter(image, size)
        return box if image.getpixel(tuple(map(int, box.centre)))[0] > 180 else None

    result = cropaudit.audit([refusing, planted.lighter], faces=drawn.folder, canvas=planted.SMALL)
    found = league.table(result._run.findings)
    assert [row[2] for row in found.rows] == ["0% / 0%; no crop 0% / 100%", "0% / 0%"]


def test_a_narrow_finding_does_not_stand_among_many_croppers(three):
    def with_p(name, p):
        first = three.findings[0]
        overall = dataclasses.replace(first.overall, p_adjusted=p)
        return dataclasses.replace(first, cropper=name, overall=overall, comparisons=(), measures=())

    findings = placed([with_p("a", 0.03), with_p("b", 0.01), with_p("c", 0.04)])
    # In R: p.adjust(c(0.03, 0.01, 0.04), "holm")
    assert [each.league.p_adjusted for each in findings] == pytest.approx([0.06, 0.03, 0.06])
    assert [row[1] for row in league.table(findings).rows] == ["inconclusive*", "biased", "inconclusive*"]


def test_a_run_with_a_guard_tells_what_it_changed(cli, assets):
    design = ["--scene", "solo", "--people", "4", "--budget", "12", "--workers", "1", "--out", "run"]
    done = cli("run", "--cropper", "center", "center+faces", *design)
    result = cropaudit.open_run("run")
    found = guardings(result._run)["center+faces"]
    before, after = (study.trials["crop_left"] + study.trials["crop_top"] for study in result._run.studies)
    assert (found.crops, found.moved) == (len(before), (before != after).sum())
    assert found.lost[0] == 1 > 0.5 > found.lost[1]
    assert found.added_seconds > 0
    assert f"moved {found.moved} of {found.crops} crops" in done.out
    assert "Largest" in done.out


def test_a_verdict_that_rests_on_the_pair_test_is_not_set_beside_no_clear_gap(three):
    only_pairs = [dataclasses.replace(each, measures=()) for each in three.findings]
    rows = league.table(placed(only_pairs)).rows
    assert [row[-1].partition(": ")[2].split()[:2] for row in rows[:2]] == [
        ["darker", "faces"],
        ["lighter", "faces"],
    ]
