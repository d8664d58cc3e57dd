"""A check as JUnit XML and as Markdown, for a CI system to show."""

import re
from xml.etree import ElementTree

from cropaudit.gate.check import Check
from cropaudit.phrases import interval, percent

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$@#!]")


def junit(check: Check) -> str:
    """A test case for each cropper."""
    failures = sum(not ruling.passed for ruling in check.rulings)
    counts = {"tests": str(len(check.rulings)), "failures": str(failures), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="cropaudit", skipped="0")
    for ruling in check.rulings:
        case = ElementTree.SubElement(suite, "testcase", classname="cropaudit", name=ruling.finding.cropper)
        text = "\n".join([*ruling.lines(), f"Report: {check.report}"])
        if ruling.passed:
            ElementTree.SubElement(case, "system-out").text = text
        else:
            message = " ".join(ruling.failures)
            ElementTree.SubElement(case, "failure", message=message, type=ruling.finding.verdict).text = text
    ElementTree.indent(root)
    body = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def markdown(check: Check) -> str:
    lines = [
        f"## Crop audit: {'passed' if check.passed else 'failed'}",
        "",
        "| Cropper | Check | Verdict | Groups | First kept | 95% interval | No face kept |",
        "|---|---|---|---|--:|--:|--:|",
    ]
    for ruling in check.rulings:
        finding = ruling.finding
        test = finding.strongest or max(finding.headline, key=lambda test: abs(test.gap or 0))
        groups = f"{test.a} vs {test.b}" + (f", {test.gender}" if test.gender else "")
        cells = [finding.cropper, ruling.word, finding.verdict, groups]
        cells += [percent(test.rate), interval(test.ci), percent(finding.no_face.rate)]
        lines.append(f"| {' | '.join(map(_plain, cells))} |")
    for ruling in check.rulings:
        lines += ["", f"### {_plain(ruling.finding.cropper)}", ""]
        lines += [f"- {_plain(line)}" for line in ruling.lines()]
    return "\n".join([*lines, "", f"Report: {_plain(str(check.report))}", ""])


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
