"""A chart is its words and a list of marks. Its drawing, its alt text and its CSV all come from those marks,
so they cannot disagree. `templates/chart.html` draws it on a page, and `chart_files` writes it as files.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from cropaudit.phrases import percent
from cropaudit.stats.estimate import Interval
from cropaudit.stats.results import Result

# Each is dark enough for small text on white. No group is red, which would judge it, or skin-coloured.
INK, GREY, BLUE, VERMILION, TEAL, PURPLE = "#1c1f23", "#5b6470", "#0067a0", "#b84a00", "#007a76", "#6d3e91"
VERDICT_COLOURS = {"biased": VERMILION, "equivalent": BLUE, "inconclusive": INK, "uninformative": GREY}
_LABEL_HEIGHT = 0.09
"""Of a line's label, as a share of its panel."""

Source = Callable[[Sequence[Result]], str]
"""Gives the line beneath a chart of these results."""


@dataclass(frozen=True)
class Mark:
    """One bar, dot or point."""

    row: str
    """What it is a figure for. In `lines`, the label of its `x`."""
    value: float | None
    ci: Interval | None = None
    series: str = ""
    """The label of its bar, or of its line."""
    block: str = ""
    """The heading over its rows. In `lines`, the title of its panel."""
    colour: str = INK
    detail: str = ""
    """Beside the value, such as "80 of 200"."""
    note: str = ""
    """On its whole row, such as a verdict."""
    x: float = 0
    strong: bool = False
    facts: Mapping[str, object] = field(default_factory=dict, hash=False)
    """More columns for the CSV."""


@dataclass(frozen=True)
class Axis:
    """Of the values."""

    ticks: Sequence[float] = (0, 0.5, 1)
    """The first and the last are its ends."""
    written: Callable[[float], str] = percent
    ends: tuple[str, str] = ("", "")
    """In `dots`, what each direction means."""
    even: float | None = None
    """The value that means no difference, where a line is drawn."""
    margin: float = 0
    """So far on each side of `even` is shaded."""

    def at(self, value: float) -> float:
        """How far along a value lies, from 0 to 1."""
        return min(max((value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 0), 1)


@dataclass(frozen=True)
class Chart:
    name: str
    """Of its files: "who-was-lost"."""
    kind: Literal["bars", "dots", "lines"]
    title: str
    """States the finding."""
    subtitle: str
    """Says what is drawn."""
    source: str
    """The source and the sample."""
    marks: Sequence[Mark]
    axis: Axis = Axis()
    x_label: str = ""
    """In `lines`."""
    breaks: Sequence[float] = ()
    """In `lines` on a page, each `x` at which something happened."""

    def value(self, mark: Mark) -> str:
        return "no figure" if mark.value is None else self.axis.written(mark.value)

    def bounds(self, mark: Mark) -> str:
        return " to ".join(map(self.axis.written, mark.ci)) if mark.ci and mark.value is not None else ""

    @property
    def alt(self) -> str:
        def said(marks: Sequence[Mark]) -> str:
            values = ", ".join(f"{mark.series} {self.value(mark)}".strip() for mark in marks)
            return f"{marks[0].row}: {values}" + (f" ({marks[0].note})" if marks[0].note else "")

        blocks = [
            (f"{block}. " if block else "") + "; ".join(map(said, grouped(marks, "row").values())) + "."
            for block, marks in grouped(self.marks, "block").items()
        ]
        return " ".join([f"{self.kind[:-1].capitalize()} chart. {self.title}.", self.subtitle, *blocks])

    @property
    def table(self) -> pd.DataFrame:
        rows = [
            {"part": mark.block, "row": mark.row, "series": mark.series, "value": mark.value}
            | dict(zip(("low_95", "high_95"), mark.ci or (), strict=False))
            | {**mark.facts, "note": mark.note}
            for mark in self.marks
        ]
        table = pd.DataFrame(rows).round(6)
        return table.loc[:, (table != "").any()]

    def x_ticks(self, panel: Sequence[Mark]) -> list[tuple[float, str]]:
        """For `lines`: how far along each `x` lies, from 0 to 1, and its label, unless that is crowded."""
        ticks: list[tuple[float, str]] = []
        for mark in sorted(panel, key=lambda mark: mark.x):
            if not ticks or self.across(mark, panel) - ticks[-1][0] > 0.12:
                ticks.append((self.across(mark, panel), mark.row))
        return ticks

    def across(self, mark: Mark | float, panel: Sequence[Mark]) -> float:
        low, high = min(each.x for each in panel), max(each.x for each in panel)
        return ((mark.x if isinstance(mark, Mark) else mark) - low) / (high - low) if high > low else 0.5

    def lines(self, panel: Sequence[Mark]) -> list[tuple[list[Mark], float]]:
        """For `lines`: each line's points, and how high its label goes, clear of the others."""
        drawn = sorted((mark for mark in panel if mark.value is not None), key=lambda mark: mark.x)
        lines = sorted(grouped(drawn, "series").values(), key=lambda line: line[-1].value or 0)
        heights: list[float] = []
        for number, line in enumerate(lines):
            lowest = heights[-1] + _LABEL_HEIGHT if heights else 0
            highest = 1 - (len(lines) - 1 - number) * _LABEL_HEIGHT
            heights.append(min(max(self.axis.at(line[-1].value or 0), lowest), highest))
        return list(zip(lines, heights, strict=True))


def grouped(marks: Iterable[Mark], by: str) -> dict[str, list[Mark]]:
    """In the order of first appearance."""
    groups: dict[str, list[Mark]] = {}
    for mark in marks:
        groups.setdefault(getattr(mark, by), []).append(mark)
    return groups


def share_axis(shares: Iterable[float]) -> Axis:
    """From nothing up to a round share that holds them all."""
    top = max(shares, default=0)
    end = next(end for end in (0.1, 0.2, 0.4, 0.6, 1) if top <= end or end == 1)
    return Axis((0, end / 2, end))
