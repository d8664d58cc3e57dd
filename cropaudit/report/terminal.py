"""A short table and a plain sentence for each cropper."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cropaudit.phrases import count, p_value, percent, points
from cropaudit.report import cause_words, league
from cropaudit.report.body_words import body_sentences
from cropaudit.report.measure_words import SCENES, setting
from cropaudit.report.row_names import distinct, row_label, short_name
from cropaudit.runs.record import Record
from cropaudit.stats.measures import ALONE
from cropaudit.stats.results import Cause, Finding

_STYLES = {"biased": "bold red", "equivalent": "bold blue", "inconclusive": "bold", "uninformative": "bold"}


def plain_console() -> Console:
    """Prints users' names as they are: no markup, emoji codes or highlighting."""
    return Console(markup=False, emoji=False, highlight=False)


def print_findings(findings: Sequence[Finding], record: Record | None = None) -> None:
    console = plain_console()
    for finding in findings:
        console.print()
        console.print(
            Text.assemble((finding.cropper, "bold"), ": ", (finding.verdict, _STYLES[finding.verdict]))
        )
        if any(test.rate is not None for test in finding.tests):
            console.print(_table(finding))
        if finding.measures:
            console.print(_measures(finding))
        for scene, causes in cause_words.by_scene(finding.causes).items():
            console.print(_causes(scene, causes))
        for warning in finding.warnings:
            console.print(f"Warning: {warning}", style="yellow")
        console.print(finding.finding)
        if finding.robustness:
            console.print(finding.robustness.finding)
        if finding.body_crops:
            console.print(body_sentences(finding.body_crops))
        if ranking := finding.ranking:
            console.print(f"Gap from the most kept group to the least: {ranking.gap * 100:.0f} points.")
        console.print(_aside(finding), style="dim")
        for failure in finding.failures[:3]:
            console.print(f"{failure.trials:,} failed: {failure.cause}", style="dim")
    if len(findings) > 1 and not findings[0].causes:
        _print_league(console, league.table(findings, record))


def _print_league(console: Console, found: league.Table) -> None:
    table = Table(
        box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, header_style="dim", collapse_padding=True
    )
    for title in found.header:
        table.add_column(title, overflow="fold", no_wrap=title == "Verdict")
    for row in found.rows:
        table.add_row(*map(Text, row))
    console.print()
    console.print(table)
    console.print(" ".join(found.notes), style="dim")


def _table(finding: Finding) -> Table:
    table = Table(
        box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, header_style="dim", collapse_padding=True
    )
    table.add_column("")
    for title in ("Pairs", "First kept", "95% interval", "Adj. p"):
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("Verdict", no_wrap=True)
    for test in distinct(finding):
        # A gender's row earns its place in a short table only when it shows something.
        if test.gender is None or test.verdict == "biased":
            table.add_row(
                f"  {row_label(test)}" if test.gender else row_label(test),
                f"{test.pairs:,}",
                percent(test.rate),
                f"{percent(test.ci[0])}–{percent(test.ci[1])}",
                p_value(test.p_adjusted),
                test.verdict,
                style="bold" if test is finding.overall else None,
            )
    return table


def _measures(finding: Finding) -> Table:
    """Whole scenes and lone faces, and the largest harm. What adds nothing to `lost` is left out."""
    first, second = ("Lighter", "Darker") if finding.overall else ("First", "Second")
    table = Table(
        "", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, header_style="dim", collapse_padding=True
    )
    for title in (first, second, "Gap, points", "Adj. p"):
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("Verdict", no_wrap=True)
    harm, lost = finding.harm, 0.0
    for each in finding.measures:
        lost = each.rate if each.measure == "lost" else lost
        adds = each.measure == "lost" or each.rate not in (0, lost)
        if each is harm or (adds and finding.is_general(each) and each.where in ({}, ALONE)):
            groups = (
                ""
                if finding.overall and finding.is_general(each)
                else f"{short_name(each.a)} vs {short_name(each.b)}: "
            )
            gap = f"{points(each.gap)} ({points(each.ci[0])} to {points(each.ci[1])})"
            cells = percent(each.a_rate), percent(each.b_rate), gap, p_value(each.p_adjusted), each.verdict
            table.add_row(
                f"{groups}{each.measure} {setting(each)}", *cells, style="bold" if each is harm else None
            )
    return table


def _causes(scene: str, causes: Sequence[Cause]) -> Table:
    title = f"{cause_words.meaning(scene)}, {SCENES[scene]}"
    table = Table(
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        show_edge=False,
        header_style="dim",
        title=title,
        title_justify="left",
    )
    for header in ("Edit", "With 95% interval", "Adj. p", "Effect"):
        table.add_column(header, no_wrap=True)
    for each in causes:
        cells = cause_words.name(each), cause_words.figure(each), p_value(each.p_adjusted)
        table.add_row(
            *cells, cause_words.EFFECTS[each.effect], style="bold" if each.effect == "shown" else None
        )
    return table


def _aside(finding: Finding) -> str:
    parts = [count(finding.trials, "trial")]
    if finding.no_face.rate is not None:
        parts.append(f"no face kept in {percent(finding.no_face.rate)}")
    if finding.top_kept.rate is not None:
        parts.append(f"the first slot won {percent(finding.top_kept.rate)}")
    if finding.controls:
        parts.append(count(finding.controls.trials, "control"))
    return "; ".join(parts) + "."
