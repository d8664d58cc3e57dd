"""What a run prints fits a terminal."""

import re

from cropaudit.report.measure_words import SCENES
from cropaudit.report.scored_run import Run
from cropaudit.report.terminal import print_findings
from tests.scripted import Scripted, make_run


def printed(folder, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    findings = Run(folder).findings
    capsys.readouterr()
    print_findings(findings)
    return findings[0], capsys.readouterr().out


def test_the_finding_comes_first_in_three_short_sentences_and_then_one_table(standard, capsys, monkeypatch):
    finding, out = printed(standard, capsys, monkeypatch)
    verdict, opening = out.strip().split("\n\n")[0].split("\n", 1)
    said = " ".join(opening.split("Warning")[0].split()).split(". ")
    assert (verdict, len(said)) == ("mine: biased", 3)
    assert max(len(sentence.split()) for sentence in said) < 30
    assert len(re.findall("─+", out)) == 1
    for each in finding.of("lost"):
        if each.whole:
            assert re.search(rf"{SCENES[each.scene][:10]}.* {each.a_rate:.0%} +{each.b_rate:.0%} ", out)


def test_many_comparisons_still_fit_a_screen(capsys, monkeypatch):
    folder = make_run("run", Scripted(lighter=1, only="female"), by="category+gender", pairs=12)
    finding, out = printed(folder, capsys, monkeypatch)
    assert len(finding.pair_rates) == 28
    assert len(out.splitlines()) < 50
