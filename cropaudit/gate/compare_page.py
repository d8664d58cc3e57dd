"""Two runs side by side: a page that shows the pairs that flipped, and tables for the terminal."""

import dataclasses
from collections.abc import Iterator

from rich import box
from rich.table import Table

from cropaudit.errors import InputError
from cropaudit.gate.compare import Compared, RunComparison
from cropaudit.phrases import p_value, percent, points
from cropaudit.report import gallery
from cropaudit.report.rendering import render
from cropaudit.report.scored_run import Run
from cropaudit.report.terminal import plain_console
from cropaudit.stats.change import leading

_LISTED_IN_TERMINAL, _LISTED_ON_PAGE = 10, 500
_CHANGE_TITLES = ("", "Before", "After", "Points", "95% interval", "Adj. p")
_FLIP_TITLES = ("Pair", "Faces", "Before", "After")


def _change_rows(compared: Compared, every: bool) -> Iterator[tuple[bool, list[str]]]:
    clear = leading([change for change in compared.changes if change.significant])
    for change in sorted(compared.changes, key=lambda change: not change.main):
        if every or change.main or change in clear:
            bounds = f"{points(change.ci[0])} to {points(change.ci[1])}"
            figures = [percent(change.before), percent(change.after), points(change.change), bounds]
            yield change.significant, [change.measure, *figures, p_value(change.p_adjusted)]


def _flip_rows(compared: Compared, limit: int) -> Iterator[list[str]]:
    for row in compared.flipped.head(limit).to_dict("records"):
        words = {"a_kept": f"{row['a_face']} kept", "b_kept": f"{row['b_face']} kept"}
        results = (words.get(row[when], row[when]) for when in ("before", "after"))
        yield [str(row["pair"]), f"{row['a_face']} and {row['b_face']}", *results]


def plain_table(*titles: str) -> Table:
    return Table(*titles, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)


def print_comparison(comparison: RunComparison) -> None:
    console = plain_console()
    for name, fact in comparison.facts.items():
        console.print(f"{name}: {fact}", soft_wrap=True)
    for warning in comparison.warnings:
        console.print(f"Warning: {warning}", style="yellow")
    for each in comparison.croppers:
        console.print(
            f"\n{each.after.cropper.name}: {'changed' if each.changed else 'no change shown'}", style="bold"
        )
        console.print(f"Version: {each.version}")
        console.print(f"Verdict: {each.before.finding.verdict}, then {each.after.finding.verdict}")
        changes, flips = plain_table(*_CHANGE_TITLES), plain_table(*_FLIP_TITLES)
        for column in changes.columns[1:]:
            column.justify, column.no_wrap = "right", True
        for significant, cells in _change_rows(each, every=False):
            changes.add_row(*cells, style="bold" if significant else None)
        console.print(changes)
        console.print(each.sentence)
        for cells in _flip_rows(each, _LISTED_IN_TERMINAL):
            flips.add_row(*cells)
        if flips.rows:
            console.print("", flips)
        if (more := len(each.flipped) - _LISTED_IN_TERMINAL) > 0:
            console.print(f"And {more:,} more: --csv FILE lists them all, and --html FILE shows some.")


def comparison_page(comparison: RunComparison, photos: bool = True) -> str:
    def shown(compared: Compared) -> list[tuple[gallery.Example, gallery.Example]]:
        faces = comparison.after.record.faces
        if not photos and (faces.folder is not None or faces.info.real_people):
            return []
        later = compared.flipped["pair"].head(gallery.PAIRS_SHOWN).to_numpy() - 1
        earlier = compared.before.order[compared.after.order.argsort()[later]]
        try:
            before = _examples(comparison.before, compared.before.cropper.name, earlier.tolist())
            after = _examples(comparison.after, compared.after.cropper.name, later.tolist())
        except InputError:
            return []  # The pictures have gone, and the tables stand without them.
        return [
            (first[0], second[0]) for first, second in zip(before, after, strict=True) if first and second
        ]

    return render(
        "comparison.html",
        comparison=comparison,
        shown=shown,
        change_titles=_CHANGE_TITLES,
        change_rows=_change_rows,
        flip_titles=_FLIP_TITLES,
        flip_rows=_flip_rows,
        listed=_LISTED_ON_PAGE,
    )


def _examples(run: Run, cropper: str, pairs: list[int]) -> list[list[gallery.Example]]:
    """For each pair, its picture, or nothing if all its trials failed."""
    study, portraits = next(study for study in run.studies if study.cropper == cropper), run.portraits()
    alone = (dataclasses.replace(study, trials=study.trials[study.trials["pair"] == pair]) for pair in pairs)
    return [gallery.examples(each, run.record.layouts[0], portraits, lambda _: None, 0) for each in alone]
