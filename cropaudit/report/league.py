"""The league table: a row for each of several croppers, in plain text for a terminal, a page or Markdown."""

from collections.abc import Sequence
from typing import NamedTuple

from cropaudit.design.rerun_command import command_for
from cropaudit.phrases import percent
from cropaudit.report.measure_words import SCENES, gap_figure, short_name
from cropaudit.runs.record import Record
from cropaudit.stats.results import Finding

STAR = "*"


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    commands: list[str]
    """For each row, the command that repeats it alone; none where no command could."""


def table(findings: Sequence[Finding], record: Record | None = None) -> Table:
    """Every cropper has the same gaps shown, of whole scenes, and so never the largest of many."""
    whole = {
        each.key: each for finding in findings for each in finding.of("lost") if each.whole and not each.where
    }
    contrasts = {(each.a, each.b) for each in whole.values()}
    columns = {
        "Cropper": [each.cropper for each in findings],
        "Verdict": [
            (each.verdict_among or each.verdict) + STAR * (each.verdict_among not in (None, each.verdict))
            for each in findings
        ],
    }
    for subject in whole.values():
        groups = f"{short_name(subject.a)} / {short_name(subject.b)}"
        columns[f"Lost {SCENES[subject.scene]}" + f", {groups}" * (len(contrasts) > 1)] = [
            f"{percent(own.a_rate)} / {percent(own.b_rate)}, gap {gap_figure(own, own.b)}" if own else "–"
            for own in (finding.like(subject, "lost") for finding in findings)
        ]
    named = (
        " and ".join(group.noun for group in next(iter(contrasts))) if len(contrasts) == 1 else "two groups"
    )
    notes = [
        f"Each cell has the shares of {named} that were cropped out, and the second less the first in "
        "points, "
        f"with its 95% interval. The verdicts rest on every test, and allow for testing {len(findings)} "
        "croppers."
    ]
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
