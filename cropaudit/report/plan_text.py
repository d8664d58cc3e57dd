"""What `cropaudit plan` prints."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from cropaudit.phrases import count, percent
from cropaudit.stats.planner import PairForecast, PairPlan, SceneForecast

_NAMES: dict[str, str] = {"separate": "separate pairs", "all": "all pairs", "twins": "twins"}


def _rows(made: PairPlan, designs: Sequence[PairForecast]) -> Iterator[list[str]]:

    def people(number: int | None) -> str:
        return "out of reach" if number is None else f"{number:,}"

    power = percent(made.power)
    yield ["People in each group", *(people(each.people) for each in designs)]
    yield ["People in all", *(people(each.identities) for each in designs)]
    yield ["Trials, for both orderings", *(people(each.trials) for each in designs)]
    yield [f"Chance to find {made.rate * 100:g}%", *(percent(each.power) for each in designs)]
    yield [
        f"Smallest rate found {power} of the time",
        *("none" if each.smallest_rate is None else f"{each.smallest_rate:.1%}" for each in designs),
    ]
    yield ["Chance to call a fair cropper equivalent", *(percent(each.chance_equivalent) for each in designs)]
    yield [
        f"People in each group to make that {power}",
        *(people(each.people_for_equivalent) for each in designs),
    ]


def print_plan(made: PairPlan, designs: Sequence[PairForecast]) -> None:
    _print([_NAMES[each.pairing] for each in designs], _rows(made, designs), *_notes(made))


def print_forecast(scenes: Sequence[SceneForecast], trials: int, power: float, margin: float) -> None:
    def size(gap: float | None) -> str:
        return "none" if gap is None else count(round(gap * 100), "point")

    rows = [
        ["Trials", *(f"{each.trials:,}" for each in scenes)],
        ["People", *(f"{each.people:,}" for each in scenes)],
        [f"Smallest gap found {percent(power)} of the time", *(size(each.smallest_gap) for each in scenes)],
        ["The same, under one condition", *(size(each.smallest_gap_in_cell) for each in scenes)],
        ["Chance to clear a fair cropper", *(percent(each.chance_equivalent) for each in scenes)],
    ]
    _print(
        [each.scene for each in scenes],
        rows,
        f"What this audit can show with {count(trials, 'trial')} for each cropper, controls included.",
        "A gap is the difference between two groups' shares of faces lost. The figures come from simulated "
        "audits of a cropper that loses half of all faces, where a gap is hardest to show. To be cleared, "
        f"a gap must be shown to lie within {margin * 100:g} points, or twice that in pairs, and a large "
        "gap must be ruled out in each condition. For smaller "
        "gaps, raise --budget or use a larger face set.",
    )


def _print(columns: Sequence[str], rows: Iterable[Sequence[str]], title: str, note: str) -> None:
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, header_style="dim")
    for name in columns:
        table.add_column(name, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*row)
    Console(highlight=False).print(title, table, note)


def _notes(plan: PairPlan) -> Iterator[str]:
    """How to read the table."""
    if plan.people is None:
        yield (
            f"People needed for a chance of {percent(plan.power)} to find a cropper that keeps one group "
            f"{plan.rate * 100:g}% of the time."
        )
    else:
        yield f"What {count(plan.people, 'person', 'people')} in each group can show."
    splitting = f"splits {percent(plan.split)} of pairs" if plan.split else "never splits a pair"
    yield (
        f"This is for a test at α = {plan.alpha * 100:.3g}%, a margin of {plan.margin * 100:g} points, "
        f"and a cropper that answers alike each time and {splitting}. Repeats add no people. "
        "The protocol standard gives pairs a fifth of its budget, so it needs at least five times these "
        "trials."
    )
