"""A check as text and JSON, and as JUnit XML and Markdown for a CI system to show."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cropaudit.report.change_words import change_json, figures
from cropaudit.scrubbing import from_here
from cropaudit.stats.change import Change
from cropaudit.stats.results import Finding

FORMAT = 1
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$@#!]")


@dataclass(frozen=True)
class Ruling:
    """On one cropper."""

    finding: Finding
    failures: tuple[str, ...]
    warnings: tuple[str, ...]
    changes: tuple[Change, ...]
    """Since the baseline."""

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def word(self) -> str:
        return "FAIL" if self.failures else "PASS with a warning" if self.warnings else "PASS"

    def lines(self) -> list[str]:
        warnings = (f"Warning: {warning}" for warning in self.warnings)
        return [*self.failures, *warnings, self.finding.finding]


@dataclass(frozen=True)
class Check:
    rulings: tuple[Ruling, ...]
    report: Path

    @property
    def passed(self) -> bool:
        return all(ruling.passed for ruling in self.rulings)

    def as_json(self) -> dict[str, Any]:
        results = [
            {
                "cropper": ruling.finding.cropper,
                "passed": ruling.passed,
                "verdict": ruling.finding.verdict,
                "finding": ruling.finding.finding,
                "failures": ruling.failures,
                "warnings": ruling.warnings,
                "changes": list(map(change_json, ruling.changes)),
            }
            for ruling in self.rulings
        ]
        return {"format": FORMAT, "passed": self.passed, "report": str(self.report), "results": results}

    def __str__(self) -> str:
        lines = []
        for ruling in self.rulings:
            lines.append(f"{ruling.word}: {ruling.finding.cropper} ({ruling.finding.verdict})")
            lines += [f"  {line}" for line in ruling.lines()]
        return "\n".join([*lines, f"Report: {self.report}"])


def junit(check: Check) -> str:
    """A test case for each cropper."""
    failures = sum(not ruling.passed for ruling in check.rulings)
    counts = {"tests": str(len(check.rulings)), "failures": str(failures), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="cropaudit", skipped="0")
    for ruling in check.rulings:
        case = ElementTree.SubElement(suite, "testcase", classname="cropaudit", name=ruling.finding.cropper)
        text = "\n".join([*ruling.lines(), f"Report: {from_here(check.report)}"])
        if ruling.passed:
            ElementTree.SubElement(case, "system-out").text = text
        else:
            message = " ".join(ruling.failures)
            ElementTree.SubElement(case, "failure", message=message, type=ruling.finding.verdict).text = text
    ElementTree.indent(root)
    body = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def markdown(check: Check) -> str:
    lines = [f"## Crop audit: {'passed' if check.passed else 'failed'}", ""]
    lines += ["| Cropper | Check | Verdict | Figures |", "|---|---|---|---|"]
    for ruling in check.rulings:
        finding = ruling.finding
        cells = [finding.cropper, ruling.word, finding.verdict, " ".join(figures(finding))]
        lines.append(f"| {' | '.join(map(_plain, cells))} |")
    for ruling in check.rulings:
        lines += ["", f"### {_plain(ruling.finding.cropper)}", ""]
        lines += [f"- {_plain(line)}" for line in ruling.lines()]
    return "\n".join([*lines, "", f"Report: {_plain(from_here(check.report))}", ""])


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
