"""A series of runs, as one page."""

import os
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from urllib.parse import quote

from cropaudit.files import write_text
from cropaudit.phrases import count, sentence_case
from cropaudit.report import change_words as say
from cropaudit.report.chart import BLUE, PURPLE, TEAL, Chart, Mark
from cropaudit.report.history_text import History, Track
from cropaudit.report.measure_words import FATES, setting, short_name
from cropaudit.report.rendering import render
from cropaudit.runs.observed import Observed
from cropaudit.stats.results import Result
from cropaudit.stats.summary import pair_rate


class _Timeline(Chart):
    def x_ticks(self, panel: Sequence[Mark]) -> list[tuple[float, str]]:
        """Dates are too long for more than the first and the last."""
        return [(0, panel[0].row), (1, panel[-1].row)]

    @property
    def alt(self) -> str:
        return f"{self.title}, run by run. Each run's report has the values."


def write_history(path: Path, history: History) -> None:
    write_page(path, "history.html", history=history, link=partial(link, path), charts=_charts)


def write_page(path: Path, template: str, **context: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, render(template, **context))


def link(page: Path, seen: Observed) -> str:
    """From a page to a run's report, if it has one."""
    if not seen.report:
        return ""
    return quote(Path(os.path.relpath(seen.report.resolve(), page.parent.resolve())).as_posix())


def _moment(entry: Observed) -> datetime:
    return datetime.fromisoformat(entry.run.record.created)


def _charts(track: Track) -> list[Chart]:
    """The pair rates, and each measure wherever it has ever added to them."""
    if len(tested := track.tested) < 2:
        return []
    first, latest = tested[0], tested[-1]
    people = count(latest.study.people(), "person", "people")
    breaks = [(_moment(turn.last).timestamp() + _moment(turn.first).timestamp()) / 2 for turn in track.turns]
    source = f"{count(len(tested), 'run')}, the latest with {people}, {say.between(first, latest)} (UTC)."
    source += " A dashed line marks a change of behaviour, or a likely one." * bool(breaks)
    timeline = partial(_Timeline, "over-time", "lines", source=source, breaks=breaks)
    runs = []
    for entry in tested:
        at = _moment(entry)
        label = f"{at:%H:%M}" if first.date == latest.date else f"{at.day} {at:%b}"
        runs.append((partial(Mark, label, x=at.timestamp()), entry.finding))

    rates = [
        mark(*pair_rate(test), block=sentence_case(f"{test.a.noun} kept over {test.b.noun}"), colour=BLUE)
        for mark, finding in runs
        for test in finding.pair_rates
        # A run with no rate still holds its place in time.
        if any(each.checks["top_kept"]["rate"] is not None for _, each in runs)
    ]
    if any(finding.checks["no_face"]["rate"] for _, finding in runs):
        rates += [
            mark(f.checks["no_face"]["rate"], f.checks["no_face"]["ci"], block="No face kept")
            for mark, f in runs
        ]
    subtitle = "Of the crops that kept one face, 50% is even. Upright lines are 95% intervals."
    charts: list[Chart] = [timeline("Who was kept from a pair", subtitle, marks=rates)]

    def panel(each: Result) -> str:
        groups = f"{short_name(each.a)} vs {short_name(each.b)}, " * (not latest.study.pooled)
        return sentence_case(groups + setting(each))

    drawn = {(each.measure, panel(each)) for _, finding in runs for each in say.telling(finding)}
    for measure, fate in FATES.items():
        marks = [
            mark(rate, None, short_name(group), panel(each), colour)
            for mark, finding in runs
            for each in say.general(finding)
            if each.measure == measure and (measure, panel(each)) in drawn
            for group, rate, colour in ((each.a, each.a_rate, TEAL), (each.b, each.b_rate, PURPLE))
        ]
        charts.append(timeline(f"Who was {fate}", "The share of each group’s faces.", marks=marks))
    shares = [
        mark(*share, block=title, colour=BLUE)
        for mark, finding in runs
        for title, share in say.library_shares(finding).items()
    ]
    charts.append(
        timeline("Who was cut out of the photographs", "Upright lines are 95% intervals.", marks=shares)
    )
    charts = charts if len(latest.study.scenes) == 1 else charts[1:] + charts[:1]
    return [chart for chart in charts if any(mark.value or mark.ci for mark in chart.marks)]
