"""A short table and a plain sentence for each cropper."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cropaudit.phrases import count, p_value, percent, points
from cropaudit.report import cause_words, league
from cropaudit.report.body_words import body_sentences
from cropaudit.report.measure_words import SCENES, general
from cropaudit.report.row_names import distinct, full_label, row_label
from cropaudit.runs.record import Record
from cropaudit.stats.results import Cause, Comparison, Finding

_STYLES = {"biased": "bold red", "equivalent": "bold blue", "inconclusive": "bold", "uninformative": "bold"}
_MOST_TESTS, _MOST_CONTRASTS = 12, 3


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
        console.print()
        console.print(
            Text.assemble((finding.cropper, "bold"), ": ", (finding.verdict, _STYLES[finding.verdict]))
        )
        if any(test.rate is not None for test in finding.tests):
            console.print(_pairs(finding))
        for table in _measures(finding):
            console.print(table)
        if finding.measures and len(finding.headline) > _MOST_CONTRASTS:
            console.print(f"These are the clearest of {len(finding.headline)} comparisons.", style="dim")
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
            gap = f"{ranking.gap * 100:.0f} points"
            console.print(f"Gap from the most kept group to the least: {gap}. It is not tested.")
        console.print(_aside(finding), style="dim")
        for failure in finding.failures[:3]:
            console.print(f"{failure.trials:,} failed: {failure.cause}", style="dim")
    if len(findings) > 1 and not findings[0].causes:
        _print_league(console, league.table(findings, record))


def _print_league(console: Console, found: league.Table) -> None:
    """The largest gaps are sentences, so they go beneath."""
    beside = [title for title in found.header if title != league.LARGEST]
    table = plain_table(*beside)
    for row in found.rows:
        table.add_row(*row[: len(beside)])
    console.print("", table)
    if league.LARGEST in found.header:
        console.print(league.LARGEST, style="dim")
        for row in found.rows:
            console.print(f"{row[0]}: {row[-1] or 'none'}")
    console.print(" ".join(found.notes), style="dim")


def _pairs(finding: Finding) -> Table:
    # A gender's row earns its place in a short table only when it shows something.
    tests = [test for test in distinct(finding) if test.gender is None or test.verdict == "biased"]
    clearest = sorted(tests, key=lambda test: (test is not finding.overall, test.p))[:_MOST_TESTS]
    figures = ("Pairs", "First kept", "95% interval", "Adj. p")
    title = f"The {_MOST_TESTS} clearest of {len(tests)} tests" if len(tests) > _MOST_TESTS else None
    table = plain_table("", *figures, "Verdict", figures=figures, title=title)
    for test in filter(clearest.__contains__, tests):
        # Without its comparison's row above it, a gender's row must name the groups itself.
        headed = any((each.a, each.b, each.gender) == (test.a, test.b, None) for each in clearest)
        table.add_row(
            f"  {row_label(test)}" if test.gender and headed else full_label(test),
            f"{test.pairs:,}",
            percent(test.rate),
            f"{percent(test.ci[0])}–{percent(test.ci[1])}",
            p_value(test.p_adjusted),
            test.verdict,
            style="bold" if test is finding.overall else None,
        )
    return table


def _measures(finding: Finding) -> Iterator[Table]:
    """For each contrast, the whole scenes and lone faces. What adds nothing to `lost` is left out."""

    def clarity(test: Comparison) -> tuple[float, float]:
        own = [each for each in finding.measures if (each.a, each.b) == (test.a, test.b)]
        return min([(test.p_adjusted, test.p), *((each.p_adjusted, each.p) for each in own)])

    clearest = sorted(finding.headline, key=clarity)[:_MOST_CONTRASTS]
    for test in filter(clearest.__contains__, finding.headline):
        groups = ("Lighter", "Darker") if finding.overall else ("First", "Second")
        figures, title = (*groups, "Gap, points", "Adj. p"), None if finding.overall else row_label(test)
        table, lost = plain_table("", *figures, "Verdict", figures=figures, title=title), 0.0
        for each in general(finding):
            lost = each.rate if each.measure == "lost" else lost
            if (each.a, each.b) == (test.a, test.b) and (
                each.measure == "lost" or each.rate not in (0, lost)
            ):
                table.add_row(
                    f"{each.measure}, {'lone face' if each.where else each.scene}",
                    percent(each.a_rate),
                    percent(each.b_rate),
                    f"{points(each.gap)} ({points(each.ci[0])} to {points(each.ci[1])})",
                    p_value(each.p_adjusted),
                    each.verdict,
                )
        if table.rows:
            yield table


def _causes(scene: str, causes: Sequence[Cause]) -> Table:
    figures, title = ("With 95% interval", "Adj. p"), f"{cause_words.meaning(scene)}, {SCENES[scene]}"
    table = plain_table("Edit", *figures, "Effect", figures=figures, title=title)
    for each in causes:
        cells = cause_words.name(each), cause_words.figure(each), p_value(each.p_adjusted)
        table.add_row(
            *cells, cause_words.EFFECTS[each.effect], style="bold" if each.effect == "shown" else None
        )
    return table


def _aside(finding: Finding) -> str:
    parts = [count(finding.trials, "trial")]
    if finding.no_face.rate is not None:
        parts.append(f"no face kept in {percent(finding.no_face.rate)} of pairs")
    if finding.top_kept.rate is not None:
        parts.append(f"the first slot won {percent(finding.top_kept.rate)}")
    if finding.controls:
        parts.append(count(finding.controls.trials, "control"))
    return "; ".join(parts) + "."
