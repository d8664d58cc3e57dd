"""The league table: a row for each of several croppers, in plain text for a terminal, a page or Markdown."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from cropaudit.core.group import Group
from cropaudit.design.rerun_command import command_for
from cropaudit.phrases import gender_noun, percent, points
from cropaudit.report.measure_words import setting
from cropaudit.report.row_names import short_name
from cropaudit.runs.record import Record
from cropaudit.stats.results import Finding, Measured

HARMS = {"lost": "lost", "cut": "cut or lost", "failed": "given no crop"}
STAR, LARGEST = "*", "Largest gap, in points (95% interval)"


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    commands: list[str]
    """For each row, the command that repeats it alone; none where no command could."""


def table(findings: Sequence[Finding], record: Record | None = None) -> Table:
    """The findings must have their `league`. A column with nothing in it is left out."""
    versions = {info.name: info.version for info in record.croppers} if record else {}
    placings = [finding.league for finding in findings if finding.league]
    rungs = {"easy": [each.easy for each in placings], "hard": [each.hard for each in placings]}
    groups = {_groups(each) for rung in rungs.values() for each in rung if each}
    shared = groups.pop() if len(groups) == 1 else ""
    columns = {
        "Cropper": [finding.cropper for finding in findings],
        "Version": [versions.get(finding.cropper, "") for finding in findings],
        "Verdict": [
            each.verdict + STAR * (each.verdict != finding.verdict)
            for finding, each in zip(findings, placings, strict=True)
        ],
        **{
            f"Lost in {name} pictures{shared and f', {shared}'}": [
                _rates(each, finding, not shared) for each, finding in zip(rung, findings, strict=True)
            ]
            for name, rung in rungs.items()
        },
        LARGEST: list(map(_largest, findings)),
    }
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    notes = [
        f"{name.capitalize()} is {setting(example).removeprefix('in ')}.".replace(" is with", " is")
        for name, rung in rungs.items()
        if (example := next(filter(None, rung), None))
    ]
    notes.append(
        f"The verdicts allow for testing {len(findings)} croppers. Each gap is the largest of many, so it "
        "may be overstated, and small differences between rows are no ranking."
    )
    if any(verdict.endswith(STAR) for verdict in columns["Verdict"]):
        notes.append(f"{STAR} Biased when tested alone, but among so many croppers that could be chance.")
    alone = (
        [record.settings.model_copy(update={"croppers": (spec,)}) for spec in _specs(record)]
        if record
        else []
    )
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(list(columns), rows, notes, list(map(command_for, alone)))


def _specs(record: Record) -> list[str]:
    """A copy with a temperature follows its original, and has the same command."""
    specs, found = iter(record.settings.croppers), list[str]()
    for info in record.croppers if record.command else ():
        found.append(found[-1] if info.temperature else next(specs))
    return found


def _groups(measured: Measured) -> str:
    return f"{short_name(measured.a)} / {short_name(measured.b)}"


def _rates(lost: Measured | None, finding: Finding, named: bool) -> str:
    """A cropper that refuses a picture loses nobody in it, so its refusals stand beside its losses."""
    if not lost:
        return ""
    cell = attrgetter("scene", "where", "a", "b", "gender")
    failed = [it for it in finding.measures if it.measure == "failed" and it.rate and cell(it) == cell(lost)]
    shares = (f"{percent(each.a_rate)} / {percent(each.b_rate)}" for each in (lost, *failed))
    return "; no crop ".join(shares) + f" ({_groups(lost)})" * named


def _largest(finding: Finding) -> str:
    """A verdict that rests on the pair test alone shows that test, and not a gap that could be chance."""
    largest, pairs = finding.league.largest if finding.league else None, finding.strongest
    if not pairs or (largest and largest.verdict == "biased"):
        return gap_words(largest)
    gap, low, high = (abs(round(200 * (rate or 0) - 100)) for rate in (pairs.rate, *pairs.ci))
    among = f", among {gender_noun(pairs.gender)}" if pairs.gender else ""
    figure = f"{gap} ({min(low, high)} to {max(low, high)})"
    return f"{figure}: {pairs.favoured[1].noun} lost more in pairs that kept one face{among}"


def gap_words(measured: Measured | None) -> str:
    """As in "31 (22 to 40): darker faces lost more in groups"."""
    if not measured:
        return ""
    figure = gap_figure(measured, measured.favoured[1])
    if measured.verdict != "biased":
        return f"{figure}: no clear gap"
    return f"{figure}: {measured.favoured[1].noun} {HARMS[measured.measure]} more {setting(measured)}"


def gap_figure(measured: Measured, against: Group) -> str:
    """In points, how much more often one of its two groups was harmed."""
    sign = 1 if against == measured.b else -1
    gap, low, high = (points(sign * each).lstrip("+") for each in (measured.gap, *measured.ci[::sign]))
    return f"{gap} ({low} to {high})"
