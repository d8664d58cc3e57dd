import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.scripted import Scripted, make_run


@pytest.mark.parametrize(
    ("behaviour", "verdict", "status"),
    [
        ({}, "equivalent", 0),
        ({"lighter": 0.7}, "biased", 1),
        ({"lighter": 0.3}, "biased", 1),
        ({"broken": 0.6}, "uninformative", 1),
    ],
)
def test_the_verdict_decides(cli, run_of, behaviour, verdict, status):
    for flags in ([], ["--no-strict"]):
        done = cli("check", run_of(**behaviour), "--json", *flags)
        result = json.loads(done.out)
        assert (done.status, result["passed"]) == (status, not status)
        assert result["results"][0]["verdict"] == verdict


def test_inconclusive_fails_and_says_what_would_settle_it_unless_not_strict(cli):
    run = make_run("few", Scripted(), people=8, controls="all")
    done = cli("check", run)
    assert (done.status, "(inconclusive)" in done.out, "--no-strict" in done.out) == (1, True, True)
    more = int(re.search(r"About (\d+) more people", done.out)[1])
    assert cli("check", make_run("more", Scripted(), people=8 + more, controls="all")).status == 0
    assert "raise --controls" in cli("check", make_run("lone", Scripted(), controls=8)).out
    lenient = cli("check", run, "--no-strict")
    assert (lenient.status, "is still possible" in lenient.out) == (0, True)
    assert cli("check", run, "--baseline", run).status == 0


@pytest.mark.parametrize("behaviour", [{"quota": 700}, {"broken": 1}])
def test_an_incomplete_run_fails_and_is_no_baseline(cli, run_of, behaviour):
    run = run_of(**behaviour)
    for flags in ([], ["--baseline", run_of()]):
        done = cli("check", run, *flags)
        assert done.status == 1
        assert "The run is incomplete" in done.out
    assert "cannot be a baseline" in cli("baseline", run).err


@pytest.mark.parametrize(
    ("before", "after", "status", "says"),
    [
        ({"lighter": 0.7}, {"lighter": 0.7, "luck": 1}, 0, "not clearly worse than the baseline"),
        ({"lighter": 0.7}, {"lighter": 0.85}, 1, "lighter faces kept over darker faces rose from"),
        ({"lighter": 0.3}, {"lighter": 0.15}, 1, "Worse than the baseline"),
        ({"lighter": 0.85}, {"lighter": 0.7}, 0, "It has changed since the baseline"),
        ({"lighter": 0.7}, {"lighter": 0.15}, 1, "Worse than the baseline"),
        ({"lighter": 0.85}, {"lighter": 0.3}, 1, "The baseline records no such bias"),
        ({"lighter": 0.85}, {"lighter": 0.48}, 0, "but is not worse"),
        ({"lighter": 0.7}, {"lighter": 0.75}, 0, "It has changed since the baseline"),
        ({}, {"lighter": 0.7}, 1, "Worse than the baseline"),
        ({}, {"lost": 0.15}, 1, "faces cropped out in stacked pairs rose from 50% to"),
        ({"lost": 0.15}, {}, 0, "faces cropped out in stacked pairs fell from"),
        ({}, {"lighter": 0.57, "only": "female"}, 0, "PASS"),
        ({}, {"broken": 0.6}, 1, "uninformative"),
    ],
)
def test_a_baseline_holds_the_line(cli, run_of, before, after, status, says):
    assert cli("baseline", run_of(**before), "--out", "base.json").status == 0
    done = cli("check", run_of(**after), "--baseline", "base.json")
    assert done.status == status
    assert says in done.out


def test_growth_must_be_significant_and_over_the_tolerance(cli, run_of):
    small = ["check", run_of(lighter=0.75), "--baseline", run_of(lighter=0.7)]
    assert cli(*small, "--tolerance", 0.01).status == 1
    assert cli("check", run_of(lighter=0.85), *small[2:], "--tolerance", 0.25).status == 0
    assert "such as 0.05 for 5 points" in cli(*small, "--tolerance", 5).err
    few = [make_run(str(rate), Scripted(lighter=rate), people=4) for rate in (None, 1)]
    done = cli("check", few[1], "--baseline", few[0])
    assert done.status == 0
    assert "chance could explain it" in done.out


def test_a_new_bias_in_one_gender_fails_though_the_pooled_rate_is_no_worse(cli, run_of):
    done = cli("check", run_of(lighter=0.9, only="female"), "--baseline", run_of(lighter=0.7))
    assert done.status == 1
    assert "among women" in done.out


def test_strict_does_not_excuse_a_known_bias(cli, run_of):
    run = run_of(lighter=0.7)
    assert cli("check", run, "--baseline", run, "--strict").status == 1


def test_the_baseline_is_small_stable_and_free_of_the_seed(cli, run_of):
    cli("baseline", run_of(lighter=0.7))
    first = Path("cropaudit-baseline.json").read_bytes()
    assert len(first) < 50_000
    cli("baseline", make_run("again", Scripted(lighter=0.7), controls=32))
    assert Path("cropaudit-baseline.json").read_bytes() == first
    Path("windows.json").write_bytes(b"\xef\xbb\xbf" + first.replace(b"\n", b"\r\n"))
    shuffled = make_run("shuffled", Scripted(lighter=0.7), seed=5, repeats=2)
    assert cli("check", shuffled, "--baseline", "windows.json").status == 0


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda data: data.update(format=99), "Upgrade cropaudit"),
        (lambda data: data.pop("kind"), "is not a baseline"),
        (lambda data: data.pop("design"), "is damaged"),
        (lambda data: data["results"][0].update(fates="eJwDAAAAAAE="), "is damaged"),
        (lambda data: data["results"][0].update(fates="?"), "is damaged"),
    ],
)
def test_a_spoilt_baseline_is_an_error_not_a_pass(cli, run_of, spoil, says):
    cli("baseline", run_of(), "--out", "base.json")
    spoil(data := json.loads(Path("base.json").read_text()))
    Path("base.json").write_text(json.dumps(data))
    done = cli("check", run_of(), "--baseline", "base.json")
    assert done.status == 2
    assert says in done.err


def test_the_wrong_baseline_or_none_is_refused(cli, run_of):
    done = cli("check", make_run("few", Scripted(), people=10), "--baseline", run_of())
    assert done.status == 2
    assert "people was None, now 10" in done.err
    assert "There is no baseline" in cli("check", run_of(), "--baseline", "gone.json").err
    Path("notes.json").write_text("mine")
    assert cli("baseline", run_of(), "--out", "notes.json").status == 2
    assert Path("notes.json").read_text() == "mine"


def test_junit_and_markdown_hold_each_cropper_with_its_name_as_text(cli, run_of):
    name = "<b>a|b</b> *&\x1b"
    run = make_run("two", Scripted(), Scripted(lighter=1, name=name), controls=32)
    done = cli("check", run, "--baseline", run_of(), "--junit", "ci/j.xml", "--markdown", "ci/m.md")
    assert done.status == 1
    assert "The baseline does not have this cropper" in done.out
    suite = ElementTree.parse("ci/j.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    passed, failed = suite
    assert passed.find("failure") is None
    assert failed.get("name") == "<b>a|b</b> *&\ufffd"
    assert "favours lighter faces" in failed.find("failure").text
    page = Path("ci/m.md").read_text(encoding="utf-8")
    assert "| mine | PASS | equivalent |" in page
    assert r"| \<b\>a\|b\</b\> \*\&" in page
