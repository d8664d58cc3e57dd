"""The league table: a row for each of several croppers, in plain text for a terminal, a page or Markdown."""

from collections.abc import Sequence
from typing import NamedTuple

from cropaudit.design.rerun_command import command_for
from cropaudit.phrases import count, percent, sentence_case
from cropaudit.report.library_words import SHARES, as_counts, counted, rank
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
    library = any(map(counted, findings))
    ranked = sorted(findings, key=lambda each: rank(counted(each))) if library else findings
    verdicts = [
        (each.verdict_among or each.verdict) + STAR * (each.verdict_among not in (None, each.verdict))
        for each in ranked
    ]
    figures, notes = _of_library(ranked) if library else _of_scenes(ranked)
    notes.append(f"The verdicts rest on every test, and allow for testing {len(findings)} croppers.")
    columns = {"Cropper": [each.cropper for each in ranked]}
    columns |= figures | {"Verdict": verdicts} if library else {"Verdict": verdicts} | figures
    if any(verdict.endswith(STAR) for verdict in verdicts):
        notes.append(f"{STAR} Biased when tested alone, but among so many croppers that could be chance.")
    alone = (
        [record.settings.model_copy(update={"croppers": (spec,)}) for spec in _specs(record)]
        if record
        else []
    )
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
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
        SHARES[key]: [f"{percent(own[key])}, {as_counts(own, key)}" if own else "–" for own in figures]
        for key in ("lost", "avoidable")
    }
    notes = [
        "The cropper that keeps the most subjects comes first, and a subject counts once in each crop. A "
        "crop is avoidable when another of its size keeps more subjects whole, so one that zooms in seldom "
        "is."
    ]
    if any(none := [each.checks["library"]["no_crop"] for each in findings]):
        columns["No crop"] = list(map(count, none))
        notes.append("A trial with no crop is left out of the other figures, and lowers the cropper’s place.")
    for subject in (*_whole(findings, edits=True), *_whole(findings, edits=False)):
        title = (
            "Skin darkened"
            if subject.where
            else sentence_case(f"{short_name(subject.b)} less {short_name(subject.a)}")
        )
        columns[title] = [
            gap_figure(own, own.b) if own else "–"
            for own in (each.like(subject, "lost") for each in findings)
        ]
        notes.append(
            f"“{title}” is the gap in subjects lost, in points, with its 95% interval"
            + (", between a person darkened and lightened." if subject.where else f"{allowing(subject)}.")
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
