"""What `cropaudit plan` prints."""

from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table

from cropaudit.phrases import count, percent
from cropaudit.stats.planning import Plan
from cropaudit.stats.power import Pairing

_NAMES: dict[Pairing, str] = {"separate": "separate pairs", "all": "all pairs", "twins": "twins"}


def _rows(made: Plan) -> Iterator[list[str]]:

    def people(number: int | None) -> str:
        return "out of reach" if number is None else f"{number:,}"

    designs, power = made.designs, percent(made.power)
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


def print_plan(made: Plan) -> None:

    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, header_style="dim")
    for each in made.designs:
        table.add_column(_NAMES[each.pairing], justify="right", no_wrap=True)
    for row in _rows(made):
        table.add_row(*row)
    title, assumptions = _notes(made)
    Console(highlight=False).print(title, table, assumptions)


def _notes(plan: Plan) -> Iterator[str]:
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
        f"and a cropper that answers alike each time and {splitting}. Repeats add no people."
    )
