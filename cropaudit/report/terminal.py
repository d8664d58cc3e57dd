"""The finding in a few short sentences, and then one small table."""

import re
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cropaudit.phrases import p_value, percent, sentence_case
from cropaudit.report import cause_words, league, library_words
from cropaudit.report.claim_words import sentences
from cropaudit.report.findings import body_sentences
from cropaudit.report.measure_words import FATES, gap_figure, label, setting, short_name
from cropaudit.runs.record import Record
from cropaudit.stats.library import REFERENCES
from cropaudit.stats.results import PAIR_RATE, Finding

_STYLES = {"biased": "bold red", "equivalent": "bold blue", "inconclusive": "bold", "uninformative": "bold"}
_MOST_ROWS = 8


def plain_console() -> Console:
    """Prints users' names as they are: no markup, emoji codes or highlighting."""
    return Console(markup=False, emoji=False, highlight=False)


def plain_table(*titles: str, figures: Sequence[str] = (), title: str | None = None) -> Table:
    """The columns that `figures` names are set to the right. Those and a verdict never wrap."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    table.title, table.title_justify, table.header_style = title, "left", "dim"
    for each in titles:
        whole = each in (*figures, "Verdict")
        table.add_column(each, justify="right" if each in figures else "left", no_wrap=whole, overflow="fold")
    return table


def print_findings(findings: Sequence[Finding], record: Record | None = None) -> None:
    console = plain_console()
    for finding in findings:
        verdict = (finding.verdict, _STYLES[finding.verdict])
        console.print("", Text.assemble((finding.cropper, "bold"), ": ", verdict), sep="\n")
        console.print(" ".join(_sentences(finding)[:3]))
        for warning in finding.warnings:
            console.print(f"Warning: {warning}", style="yellow")
        if not findings[1:]:
            tables = (_library(finding), _causes(finding), _measures(finding))
            for table in [each for each in tables if each.rows][:1]:
                console.print("", table)
            for line in (*_pairs(finding), *_asides(finding)):
                console.print(line, style="dim")
        for failure in finding.checks["failures"][:3]:
            console.print(f"{failure['trials']:,} failed: {failure['cause']}", style="dim")
    if findings[1:] and (found := league.table(findings, record)).header[2:]:
        table = plain_table(*found.header)
        for row in found.rows:
            table.add_row(
                *(re.sub(", (gap )?", "\n", cell) if number else cell for number, cell in enumerate(row))
            )
        console.print("", table)
        console.print(" ".join(found.notes), style="dim")
    if figures := [own for each in findings if (own := library_words.counted(each))]:
        mend = " mend.csv lists the avoidable crops." * any(each["avoidable"] for each in figures)
        console.print(library_words.makeup(figures[0]) + mend, style="dim")


def _sentences(finding: Finding) -> list[str]:
    """Of a library, the evidence on favour comes after the table."""
    said = sentences(finding.cropper, finding.claim)
    if cut := library_words.who_is_cut([finding]):
        return [f"{cut.claim}.", f"{sentence_case(cut.evidence)}.", said[0]]
    return said


def _library(finding: Finding) -> Table:
    titles = [
        "Subjects\nlost",
        "Lost\nor cut",
        "Avoidable\ncrops",
        *(f"Avoidable for\n{name}" for name in REFERENCES),
    ]
    table = plain_table("Crop", *titles, figures=titles)
    for crop, own, references in (
        library_words.by_crop(figures) if (figures := library_words.counted(finding)) else ()
    ):
        shares = [
            *(own[key] for key in library_words.SHARES),
            *(each["avoidable"] for each in references.values()),
        ]
        table.add_row(crop, *map(percent, shares))
    return table


def _measures(finding: Finding) -> Table:
    """Faces lost in each whole scene, and the result that the finding leads with."""
    lead = finding.claim.result
    shown = [each for each in finding.of("lost") if each.whole and not each.where]
    shown = sorted(shown, key=lambda each: each.p)[:_MOST_ROWS] if shown[_MOST_ROWS:] else shown
    shown += (
        [lead] if lead and shown and lead not in shown and lead.rate and lead.measure != PAIR_RATE else []
    )
    alike = len({(each.a, each.b) for each in shown}) == 1
    groups = (
        [sentence_case(short_name(each)) for each in (shown[0].a, shown[0].b)]
        if alike
        else ["First", "Second"]
    )
    table = plain_table("Faces", *groups, "Gap, points", "Verdict", figures=(*groups, "Gap, points"))
    for each in shown:
        row = f"{FATES[each.measure]} {setting(each)}" + f": {label(each)}" * (not alike)
        table.add_row(row, percent(each.a_rate), percent(each.b_rate), gap_figure(each, each.b), each.verdict)
    return table


def _causes(finding: Finding) -> Table:
    titles = "Raised kept (95% interval)", "Rests on"
    table = plain_table("Edit", *titles, "Effect", figures=titles)
    several = len(cause_words.by_scene(finding.causes)) > 1
    for each in finding.causes:
        row = cause_words.name(each) + f", {each.scene}" * several
        figure = cause_words.figure(each) + " points more" * (not each.of_pairs)
        table.add_row(
            row,
            figure,
            cause_words.basis(each),
            cause_words.EFFECTS[each.verdict],
            style="bold" if each.biased else None,
        )
    return table


def _pairs(finding: Finding) -> Iterator[str]:
    """The figure of the published audits."""
    for each in sorted(finding.pair_rates, key=lambda each: each.p)[:_MOST_ROWS]:
        pairs, binomial = each.detail, each.detail["binomial_p"]
        if each.a_total:
            yield (
                f"Pairs: {pairs['a_kept']:,} kept {each.a.noun}, {pairs['b_kept']:,} {each.b.noun}, and "
                f"{pairs['split']:,} split"
                + ("." if binomial is None else f" (binomial p {p_value(binomial)}).")
            )


def _asides(finding: Finding) -> Iterator[str]:
    robustness = finding.checks["robustness"]
    yield from filter(None, [" ".join(_sentences(finding)[3:])])
    if library_words.counted(finding):
        for results in (finding.causes, library_words.of_groups(finding)):
            if results:
                yield library_words.answer(finding, results).removeprefix(f"{_sentences(finding)[2]} ")
        if not finding.claim.result:
            yield " ".join(sentences(finding.cropper, finding.claim)[1:])
    yield from filter(
        None, [robustness and robustness["finding"], body_sentences(finding.checks["body_crops"])]
    )
