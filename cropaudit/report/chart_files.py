"""A chart as SVG, PNG and CSV, each of which stands alone."""

import textwrap
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from cropaudit.files import replacing
from cropaudit.report.chart import GREY, INK, Chart, Mark, grouped
from cropaudit.report.terms import explained
from cropaudit.tables import write_csv

_WIDTH, _EDGE, _DPI = 680, 20, 216
"""In points, which are also the drawing's units. The PNG is 2,040 px wide."""
_RIGHT, _RULE = _WIDTH - _EDGE, "#d9dde3"
_STYLE = {"svg.hashsalt": "cropaudit", "svg.fonttype": "none", "text.parse_math": False}


def write_chart(chart: Chart, stem: Path) -> list[Path]:
    paths = [stem.with_name(f"{stem.name}.{kind}") for kind in ("svg", "png", "csv")]
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The SVG keeps its text as text, so a script that the font lacks is still right there.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plot = _drawn(chart)
        about: dict[str, Any] = {"Title": _printable(chart.title), "Description": _printable(chart.alt)}
        for path, metadata in zip(paths, (about | {"Date": None}, about), strict=False):
            with replacing(path) as scratch:
                plot.savefig(scratch, format=path.suffix[1:], dpi=_DPI, metadata=metadata)
    write_csv(paths[2], chart.table)
    return paths


def _printable(text: str) -> str:
    """XML cannot hold a control character, even escaped."""
    return "".join(each if each.isprintable() else " " for each in text)


class _Sheet:
    """Filled from the top down, and cut to length at the end."""

    def __init__(self) -> None:
        self.figure = Figure()
        self.axes = self.figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
        self.y: float = _EDGE

    def text(
        self, x: float, y: float, text: str, size: float = 11, room: float = _WIDTH, **style: Any
    ) -> float:
        """Wrapped into `room`. Returns its height."""
        lines = textwrap.wrap(
            _printable(text), max(4, int(room / size / (0.64 if style.get("weight") else 0.54)))
        )
        self.axes.text(x, y, "\n".join(lines), size=size, **{"color": INK, "va": "top", **style})
        return len(lines) * size * 1.22

    def paragraph(self, text: str, size: float, after: float, **style: Any) -> None:
        if text:
            self.y += self.text(_EDGE, self.y, text, size, _RIGHT - _EDGE, **style) + after

    def line(self, x: Sequence[float], y: Sequence[float], colour: str, width: float, **style: Any) -> None:
        self.axes.plot(x, y, color=colour, linewidth=width, solid_capstyle="butt", **style)

    def box(self, left: float, right: float, top: float, height: float, colour: str) -> None:
        self.axes.add_patch(Rectangle((left, top), right - left, height, color=colour, linewidth=0))


def _drawn(chart: Chart) -> Figure:
    sheet = _Sheet()
    sheet.paragraph(chart.title, 17, 5, weight="bold", family="serif")
    sheet.paragraph(chart.subtitle, 11, 12, color=GREY)
    _KINDS[chart.kind](sheet, chart)
    sheet.y += 12
    sheet.paragraph(explained(f"{chart.alt} {chart.x_label}"), 9, 4, color=GREY)
    sheet.paragraph(chart.source, 9, _EDGE - 4, color=GREY)
    sheet.axes.set(xlim=(0, _WIDTH), ylim=(sheet.y, 0))
    sheet.figure.set_size_inches(_WIDTH / 72, sheet.y / 72)
    return sheet.figure


def _bars(sheet: _Sheet, chart: Chart) -> None:
    start, length = 310, 225
    for block, rows in grouped(chart.marks, "block").items():
        sheet.paragraph(block, 12, 5, weight="bold")
        for row, marks in grouped(rows, "row").items():
            sheet.line([_EDGE, _RIGHT], [sheet.y] * 2, _RULE, 0.7)
            y = below = sheet.y + 8
            below += sheet.text(_EDGE, below, row, room=185, weight="bold" if marks[0].strong else None)
            below += sheet.text(_EDGE, below + 2, marks[0].note, 9, 185, color=GREY)
            for mark in marks:
                end = start + length * chart.axis.at(mark.value or 0)
                tall = sheet.text(start - 6, y + 4, mark.series, 10, 100, color=mark.colour, ha="right")
                sheet.box(start, max(end, start + 0.7), y, 17, mark.colour)
                sheet.text(end + 5, y + 3.5, chart.value(mark), color=mark.colour, weight="bold")
                sheet.text(end + 13 + 8.5 * len(chart.value(mark)), y + 5, mark.detail, 9, color=GREY)
                y += max(20, tall + 6)
            sheet.y = max(y, below) + 6


def _dots(sheet: _Sheet, chart: Chart) -> None:
    axis, start, length = chart.axis, 200, 270

    def x(value: float) -> float:
        return start + length * axis.at(value)

    if axis.ends[0]:
        sheet.y += 3 + max(
            sheet.text(start, sheet.y, f"← {axis.ends[0]}", 9, length / 2 - 5, color=GREY),
            sheet.text(
                start + length, sheet.y, f"{axis.ends[1]} →", 9, length / 2 - 5, color=GREY, ha="right"
            ),
        )
    for tick in axis.ticks:
        sheet.text(x(tick), sheet.y, axis.written(tick), 9, color=GREY, ha="center")
    sheet.y += 14
    for block, marks in grouped(chart.marks, "block").items():
        sheet.y += 6 * bool(block)
        sheet.paragraph(block, 11, 3, weight="bold")
        for mark in marks:
            top, y = sheet.y, sheet.y + 10
            tall = 8 + max(
                sheet.text(
                    _EDGE,
                    top + 5,
                    mark.row + f" ({mark.detail})" * bool(mark.detail),
                    10,
                    172,
                    weight="bold" if mark.strong else None,
                ),
                sheet.text(_RIGHT, top + 6, mark.note, 9, 85, color=mark.colour, ha="right"),
            )
            if axis.even is not None:
                sheet.box(x(axis.even - axis.margin), x(axis.even + axis.margin), top, tall, "#e9eef3")
            for tick in axis.ticks:
                sheet.line([x(tick)] * 2, [top, top + tall], GREY if tick == axis.even else _RULE, 0.7)
            if mark.value is not None:
                sheet.line([x(bound) for bound in mark.ci or ()], [y] * len(mark.ci or ()), mark.colour, 1.6)
                sheet.line([x(mark.value)], [y], mark.colour, 0, marker="o", markersize=7)
            sheet.text(start + length + 9, top + 5, chart.value(mark), 10, weight="bold")
            sheet.text(start + length + 46, top + 6, chart.bounds(mark), 8.5, color=GREY)
            sheet.y += tall


def _lines(sheet: _Sheet, chart: Chart) -> None:
    panels = list(grouped(chart.marks, "block").items())
    columns = 2 if len(panels) == 4 else min(3, len(panels))
    width = (_RIGHT - _EDGE) / columns
    for first in range(0, len(panels), columns):
        row = {_EDGE + width * n: panel for n, panel in enumerate(panels[first : first + columns])}
        sheet.y += 10 + max(sheet.text(x, sheet.y, row[x][0], room=width - 8, weight="bold") for x in row)
        for left, (_, marks) in row.items():
            _panel(sheet, chart, marks, left + 40, width - 40 - (62 if marks[0].series else 24))
        sheet.y += 195


def _panel(sheet: _Sheet, chart: Chart, marks: Sequence[Mark], left: float, width: float) -> None:
    axis, floor, height = chart.axis, sheet.y + 150, 150
    for tick in axis.ticks:
        y = floor - height * axis.at(tick)
        sheet.line([left - 6, left + width], [y, y], GREY if tick == axis.even else _RULE, 0.7)
        sheet.text(left - 9, y, axis.written(tick), 9, color=GREY, ha="right", va="center")
    for at, label in chart.x_ticks(marks):
        sheet.text(left + width * at, floor + 7, label, 9, color=GREY, ha="center")
    sheet.text(left + width / 2, floor + 21, chart.x_label, 9, width + 80, color=GREY, ha="center")
    for line, label_at in chart.lines(marks):
        colour, xs = line[0].colour, [left + width * chart.across(mark, marks) for mark in line]
        ys = [floor - height * axis.at(mark.value or 0) for mark in line]
        sheet.line(xs, ys, colour, 1.7, marker="o", markersize=5)
        for x, bounds in ((x, mark.ci) for x, mark in zip(xs, line, strict=True) if mark.ci):
            sheet.line([x, x], [floor - height * axis.at(bound) for bound in bounds], colour, 1.2, alpha=0.45)
        sheet.text(
            left + width + 6, floor - height * label_at, line[0].series, 9, 56, color=colour, va="center"
        )


_KINDS: dict[str, Callable[[_Sheet, Chart], None]] = {"bars": _bars, "dots": _dots, "lines": _lines}
