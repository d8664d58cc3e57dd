"""What a run prints fits a terminal."""

import re

from cropaudit.report.scored_run import Run
from cropaudit.report.terminal import print_findings
from tests.scripted import Scripted, make_run


def printed(folder, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    findings = Run(folder).findings
    capsys.readouterr()
    print_findings(findings)
    return findings[0], capsys.readouterr().out


def test_each_measure_has_one_line(standard, capsys, monkeypatch):
    finding, out = printed(standard, capsys, monkeypatch)
    rows = out[out.index("lost, stacked") : out.index("mine favours")].splitlines()
    assert all(re.match(r"(lost|cut), .+%.+% .+ (biased|equivalent|inconclusive)", row) for row in rows)
    for each in finding.measures:
        if each.whole and each.measure == "lost":
            assert re.search(rf"lost, {each.scene} +{each.a_rate:.0%} +{each.b_rate:.0%} ", out)


def test_many_comparisons_are_cut_to_the_clearest(capsys, monkeypatch):
    folder = make_run("run", Scripted(lighter=1, only="female"), by="category+gender", pairs=12)
    finding, out = printed(folder, capsys, monkeypatch)
    assert len(finding.headline) == 28
    assert "The 12 clearest of 28 tests" in out
    assert out.count("lost, stacked") == 3
    assert len(out.splitlines()) < 60
