"""A series of runs, as one page and as a table for the terminal."""

import os
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import quote

from rich.table import Table

from cropaudit.files import write_text
from cropaudit.gate.compare_page import plain_table
from cropaudit.phrases import percent
from cropaudit.report.rendering import BLUE, GREY, VERMILION, figure, figure_uri, render
from cropaudit.report.row_names import row_label
from cropaudit.report.terminal import plain_console
from cropaudit.stats.results import Comparison
from cropaudit.watch.history import Entry, History, Track

_Point = tuple[datetime, float, float, float]


def write_history(path: Path, history: History) -> None:
    def link(entry: Entry) -> str:
        report = entry.folder.resolve() / "report.html"
        relative = Path(os.path.relpath(report, path.parent.resolve())).as_posix()
        return quote(relative) if report.exists() else ""

    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(
        path, render("history.html", history=history, link=link, plots=_plots, when=_when, label=_caption)
    )


def _when(track: Track, entry: Entry) -> str:
    """With the time of day, where the date alone would not tell the runs apart."""
    daily = len({each.date for each in track.entries}) == len(track.entries)
    return entry.date if daily else entry.created[:16].replace("T", " ")


def _caption(test: Comparison) -> str:
    return f"How often {test.a.noun} are kept over {test.b.noun}"


def _plots(track: Track) -> list[tuple[str, str]]:
    """The caption and picture of each rate over time, then of the share of crops that kept no face."""
    findings = [(_moment(entry), entry.seen.finding) for entry in track.entries if entry.seen.usable]
    if len(findings) < 2:
        return []
    plots = []
    for test in findings[0][1].headline:
        points = [
            (moment, each.rate, *each.ci)
            for moment, finding in findings
            for each in finding.headline
            if (each.a, each.b) == (test.a, test.b) and each.rate is not None
        ]
        plots.append((_caption(test), _plot(track, points, findings[-1][1].margin)))
    lost = [(moment, f.no_face.rate, *f.no_face.ci) for moment, f in findings if f.no_face.rate is not None]
    return [*plots, ("Crops that kept no face", _plot(track, lost, None))]


def _moment(entry: Entry) -> datetime:
    return datetime.fromisoformat(entry.created)


def _plot(track: Track, points: Sequence[_Point], margin: float | None) -> str:
    from matplotlib import dates

    def at(moment: datetime) -> float:
        return float(dates.date2num(moment))  # type: ignore[no-untyped-call]

    first, last = _moment(track.entries[0]), _moment(track.entries[-1])
    pad = max((last - first) / 20, timedelta(minutes=2))
    with figure(4.2, 2.6) as plot:
        axes = plot.add_subplot()
        if margin is not None:
            axes.axhspan(0.5 - margin, 0.5 + margin, color="#e9eef3", linewidth=0)
            axes.axhline(0.5, color=GREY, linewidth=0.6)
        for turn in track.turns:
            between = (at(_moment(turn.last)) + at(_moment(turn.first))) / 2
            axes.axvline(between, color=VERMILION, linewidth=1.2, linestyle="--")
        if points:
            moments, rates, low, high = zip(*points, strict=True)
            days = list(map(at, moments))
            axes.vlines(days, low, high, color=BLUE, linewidth=1)
            axes.plot(days, rates, "o", color=BLUE, markersize=4 if len(points) < 30 else 2.5)
        ticks = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
        axes.set(xlim=(at(first - pad), at(last + pad)), ylim=(-0.04, 1.04))
        axes.set_yticks(shares := [0, 0.25, 0.5, 0.75, 1], map(percent, shares))
        return figure_uri(plot)


def print_history(history: History) -> None:
    console = plain_console()
    for warning in history.warnings:
        console.print(f"Warning: {warning}", style="yellow")
    for track in history.tracks:
        console.print(f"\n{track.cropper}", style="bold")
        if track.apart:
            console.print(track.apart, style="yellow")
        console.print(_table(track))
        console.print(track.sentence)
        for turn in track.turns:
            console.print(turn.sentence)


def _table(track: Track) -> Table:
    tests = track.entries[0].seen.finding.headline
    groups = ["Groups"] if len(tests) > 1 else []
    kept = "First kept" if groups else f"{tests[0].a.noun.capitalize()} kept"
    table = plain_table("Date (UTC)", *groups, kept, "No face", "Verdict", "")
    for entry in track.entries:
        finding, notes = entry.seen.finding, ", ".join(track.notes(entry))
        for number, test in enumerate(finding.headline):
            rate = f"{percent(test.rate)} ({percent(test.ci[0])}–{percent(test.ci[1])})"
            cells = [*([row_label(test)] if groups else []), "–" if test.rate is None else rate]
            rest = [percent(finding.no_face.rate), finding.verdict, notes]
            table.add_row(*(["", *cells] if number else [_when(track, entry), *cells, *rest]))
    return table
