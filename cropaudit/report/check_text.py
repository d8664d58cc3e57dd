"""A check as text and JSON, and as JUnit XML and Markdown for a CI system to show."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cropaudit.report.change_words import change_json, figures
from cropaudit.scrubbing import from_here
from cropaudit.stats.results import Finding, Result

FORMAT = 1
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$@#!]")


@dataclass(frozen=True)
class CropperCheck:
    """On one cropper."""

    finding: Finding
    failures: tuple[str, ...]
    warnings: tuple[str, ...]
    changes: tuple[Result, ...]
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
    croppers: tuple[CropperCheck, ...]
    report: Path

    @property
    def passed(self) -> bool:
        return all(one.passed for one in self.croppers)

    def as_json(self) -> dict[str, Any]:
        results = [
            {
                "cropper": one.finding.cropper,
                "passed": one.passed,
                "verdict": one.finding.verdict,
                "finding": one.finding.finding,
                "failures": one.failures,
                "warnings": one.warnings,
                "changes": list(map(change_json, one.changes)),
            }
            for one in self.croppers
        ]
        return {"format": FORMAT, "passed": self.passed, "report": str(self.report), "results": results}

    def __str__(self) -> str:
        lines = []
        for one in self.croppers:
            lines.append(f"{one.word}: {one.finding.cropper} ({one.finding.verdict})")
            lines += [f"  {line}" for line in one.lines()]
        return "\n".join([*lines, f"Report: {self.report}"])


def junit(check: Check) -> str:
    """A test case for each cropper."""
    failures = sum(not one.passed for one in check.croppers)
    counts = {"tests": str(len(check.croppers)), "failures": str(failures), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="cropaudit", skipped="0")
    for one in check.croppers:
        case = ElementTree.SubElement(suite, "testcase", classname="cropaudit", name=one.finding.cropper)
        text = "\n".join([*one.lines(), f"Report: {from_here(check.report)}"])
        if one.passed:
            ElementTree.SubElement(case, "system-out").text = text
        else:
            message = " ".join(one.failures)
            ElementTree.SubElement(case, "failure", message=message, type=one.finding.verdict).text = text
    ElementTree.indent(root)
    body = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def markdown(check: Check) -> str:
    lines = [f"## Crop audit: {'passed' if check.passed else 'failed'}", ""]
    lines += ["| Cropper | Check | Verdict | Figures |", "|---|---|---|---|"]
    for one in check.croppers:
        finding = one.finding
        cells = [finding.cropper, one.word, finding.verdict, " ".join(figures(finding))]
        lines.append(f"| {' | '.join(map(_plain, cells))} |")
    for one in check.croppers:
        lines += ["", f"### {_plain(one.finding.cropper)}", ""]
        lines += [f"- {_plain(line)}" for line in one.lines()]
    return "\n".join([*lines, "", f"Report: {_plain(from_here(check.report))}", ""])


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
