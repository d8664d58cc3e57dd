"""The league table: a row for each of several croppers, in plain text for a terminal, a page or Markdown."""

from collections.abc import Sequence
from typing import NamedTuple

from cropaudit.design.rerun_command import command_for
from cropaudit.phrases import percent, sentence_case
from cropaudit.report.library_words import avoidable, counted
from cropaudit.report.measure_words import SCENES, allowing, gap_figure, short_name
from cropaudit.runs.record import Record
from cropaudit.stats.results import Finding, Result

STAR = "*"


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    commands: list[str]
    """For each cropper, the command that repeats it alone; none where no command could."""


def table(findings: Sequence[Finding], record: Record | None = None) -> Table:
    """Every cropper has the same gaps shown, of whole scenes, and so never the largest of many."""
    verdicts = [
        (each.verdict_among or each.verdict) + STAR * (each.verdict_among not in (None, each.verdict))
        for each in findings
    ]
    library = any(map(counted, findings))
    columns, notes = _of_library(findings) if library else _of_scenes(findings)
    notes.append(f"The verdicts rest on every test, and allow for testing {len(findings)} croppers.")
    columns = {"Cropper": [each.cropper for each in findings], "Verdict": verdicts, **columns}
    if any(verdict.endswith(STAR) for verdict in columns["Verdict"]):
        notes.append(f"{STAR} Biased when tested alone, but among so many croppers that could be chance.")
    alone = (
        [record.settings.model_copy(update={"croppers": (spec,)}) for spec in _specs(record)]
        if record
        else []
    )
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    if library:
        shares = [(counted(each) or {}).get("avoidable", 2) for each in findings]
        rows = [
            [name, *cells, verdict] for _, (name, verdict, *cells) in sorted(zip(shares, rows, strict=True))
        ]
        columns["Verdict"] = columns.pop("Verdict")
    return Table(list(columns), rows, notes, list(map(command_for, alone)))


def _of_scenes(findings: Sequence[Finding]) -> tuple[dict[str, list[str]], list[str]]:
    whole, columns = _whole(findings, edits=False), {}
    contrasts = {(each.a, each.b) for each in whole}
    for subject in whole:
        groups = f"{short_name(subject.a)} / {short_name(subject.b)}"
        columns[f"Lost {SCENES[subject.scene]}" + f", {groups}" * (len(contrasts) > 1)] = [
            _cell(finding.like(subject, "lost"), finding.like(subject, "failed")) for finding in findings
        ]
    named = " and ".join(group.noun for group in contrasts.pop()) if len(contrasts) == 1 else "two groups"
    return columns, [
        f"Each cell has the shares of {named} that were cropped out, and the second less the first in "
        "points, with its 95% interval."
    ]


def _cell(lost: Result | None, failed: Result | None) -> str:
    """A cropper that gives no crop of some faces must not seem to keep them."""
    parts = (
        [f"{percent(lost.a_rate)} / {percent(lost.b_rate)}, gap {gap_figure(lost, lost.b)}"] if lost else []
    )
    parts += (
        [f"{percent(failed.a_rate)} / {percent(failed.b_rate)} had no crop"] if failed and failed.rate else []
    )
    return ", ".join(parts) or "–"


def _of_library(findings: Sequence[Finding]) -> tuple[dict[str, list[str]], list[str]]:
    figures = list(map(counted, findings))
    columns = {
        "Avoidable crops": [
            f"{percent(own['avoidable'])}, {avoidable(own)}" if own else "–" for own in figures
        ],
        "Subjects lost": [percent(own["lost"] if own else None) for own in figures],
    }
    notes = ["The cropper with the fewest avoidable crops comes first."]
    for subject in (*_whole(findings, edits=True), *_whole(findings, edits=False)):
        title = (
            "Darkened less lightened"
            if subject.where
            else sentence_case(f"{short_name(subject.b)} less {short_name(subject.a)}")
        )
        columns[title] = [
            gap_figure(own, own.b) if own else "–"
            for own in (each.like(subject, "lost") for each in findings)
        ]
        notes.append(
            f"“{title}” is the gap in subjects lost, in points, with its 95% interval"
            + (", when the same person’s skin is edited." if subject.where else f"{allowing(subject)}.")
        )
    return columns, notes


def _whole(findings: Sequence[Finding], edits: bool) -> list[Result]:
    found = (each for finding in findings for each in finding.of("lost") if each.whole)
    return list({each.key: each for each in found if bool(each.where) == edits}.values())


def _specs(record: Record) -> list[str]:
    """A copy with a temperature follows its original, and has the same command."""
    specs, found = iter(record.settings.croppers), list[str]()
    for info in record.croppers if record.command else ():
        found.append(found[-1] if info.temperature else next(specs))
    return found
