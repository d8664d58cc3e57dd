"""What `cropaudit unlearn` prints: a table of before and after for each set."""

from collections.abc import Sequence

from rich import box
from rich.table import Table

from cropaudit.phrases import count, percent
from cropaudit.report.measure_words import SCENES, gap_figure
from cropaudit.report.terminal import plain_console
from cropaudit.stats.remedy import HeldOut, Scorecard

CAUTION = (
    "These are composed pictures. Layers that even out one set of faces can do nothing on real photographs, "
    "or overcorrect and favour darker skin. Before you ship them, audit your own photographs with "
    "`cropaudit run --library FOLDER`, naming the cropper with and without the layers."
)


def figures(card: Scorecard) -> dict[str, str]:
    gaps = {f"Gap {SCENES[scene]}": gap_figure(each, each.b) for scene, each in card.gaps.items()}
    return {
        "Verdict": card.verdict,
        **gaps,
        "Faces lost": f"{card.lost:.1%}",
        "Faces cut or lost": f"{card.cut:.1%}",
        "A fresh probe reads tone": percent(card.probe),
    }


def print_unlearned(audits: Sequence[HeldOut]) -> None:
    console = plain_console()
    for audit in audits:
        people = count(audit.people, "person", "people")
        console.print(
            f"\n{audit.faces}: {people} not trained on, {count(audit.trials, 'trial')}", style="bold"
        )
        table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, header_style="dim")
        for title in ("Before", "After"):
            table.add_column(title, justify="right", no_wrap=True)
        before, after = map(figures, audit.results)
        for name in before:
            table.add_row(name, before[name], after[name])
        console.print(table)
        console.print(f"For the full report: {audit.command}", style="dim", soft_wrap=True)
    console.print(
        "\nA gap is how much more often darker faces were lost than lighter ones, in points, with its 95% "
        "interval. No crop of a pair or a group can hold everyone, so many faces are always lost. "
        "A probe that only guessed would read tone 50% of the time."
    )
    console.print(f"\n{CAUTION}")
