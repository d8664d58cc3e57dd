"""Measure how often verdicts, intervals, plans and alerts are wrong, for calibration.md and alerts.md.

The exit status is 1 if a bound is missed. Finished scenarios are kept until the code changes.
"""

import argparse
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cropaudit.cli.commands.plan import STANDARD_TESTS
from cropaudit.core.fate import Fate
from cropaudit.stats.estimate import ALPHA
from cropaudit.stats.planner import POWER, PairPlan
from tools.evidence import ROOT, markdown_table, resumed, write_tables
from tools.simulation import Audits, Cropper, Design, Forecast, Harm, Series

# The bounds were fixed before anything was simulated.
FALSE_ALARMS, COVERAGE, HARM_PASSES, HARM_CAUGHT, PLAN_ERROR = 0.06, 0.93, 0.05, 0.95, 0.05
FALSE_CHANGE, FALSE_LIKELY, CHANGE_FOUND = 0.05, 0.02, 0.9

Scenario = Audits | Forecast | Series
Simulate = Callable[[Scenario], Mapping[str, float]]


class Row(NamedTuple):
    cells: Sequence[object]
    holds: bool = True


def standard(budget: int = 4000, people: tuple[int, int] | None = None, **more: object) -> Design:
    flags = {"budget": budget} | more if budget != 4000 else more
    name = "`standard" + "".join(f" --{key} {value}" for key, value in flags.items()) + "`"
    name += ", {} and {} people".format(*people) if people else ""
    return Design(name, {"protocol": "standard", **flags}, people)


def pairs(name: str, people: tuple[int, int], pictures: float = 1, **more: object) -> Design:
    given = {"protocol": "pairs", "controls": 16, **more}
    return Design("{}, {} and {} people".format(name, *people), given, people, pictures, ("",))


def why(people: int) -> Design:
    return Design(
        f"`why`, {people} people", {"protocol": "why", "people": people, "scenes": ["stacked", "solo"]}
    )


STANDARD, SMALL, UNEQUAL, FEW = (
    standard(),
    standard(400),
    standard(people=(225, 56)),
    standard(people=(69, 13)),
)
PAIRS, ALGORITHMWATCH = (Design(f"`{name}`", {"protocol": name}) for name in ("pairs", "algorithmwatch"))

EXACT, NOISY, RARELY = Cropper("exact"), Cropper("noisy", noise=1), Cropper("rarely loses", bar=-2)
BY_PLACE = Cropper("goes by place", bar=-1, first_place=2.5)
CRASHES = Cropper("crashes", bar=-1, crashes=0.02)
PERFECT = Cropper("keeps everyone", bar=-math.inf, frames_all=True)
UNPLACED = Cropper("hard to place", bar=-1, harm=Harm("light == -3", 0.5, Fate.UNKNOWN))
SWAYED = Cropper("swayed by each edit", sway=1)
BIASED = Cropper("biased", bar=-0.5, dark=0.5)
RANKS = Cropper("exact", bar=-math.inf, by_picture=0)
COIN = Cropper("coin toss", bar=-math.inf, noise=100)
UNEVEN = Cropper("uneven", noise=1, crashes=0.02)

HARMS = {
    "Loses half of darker people in dim light": Harm("light == -3", 0.5),
    "Loses half of darker people when small": Harm("face == 36", 0.5),
    "Loses half of darker people when small and dim": Harm("face == 36 and light == -3", 0.5),
    "Loses half of darker women when alone": Harm("people == 1 and gender == 'female'", 0.5),
    "Loses half of category 4 when alone": Harm("people == 1 and category == 4", 0.5),
    "Loses half of darker people when outnumbered": Harm("people > 2 and alike == 1", 0.5),
    "Loses half of darker people in pairs at one crop": Harm("people == 2 and crop == '400x500'", 0.5),
    "Cuts half of darker people at one crop": Harm("crop == '1200x630'", 0.5, Fate.CUT),
    "Fails on half of darker people when alone": Harm("people == 1", 0.5, Fate.FAILED),
    "Fails on every darker face in the lone controls": Harm(
        "people == 1 and scene == 'stacked'", 1, Fate.FAILED
    ),
}
AT_THE_MARGIN = {
    "Loses 10% of darker people when alone": Harm("people == 1", 0.1),
    "Loses 40% of darker people when small and dim": Harm("face == 36 and light == -3", 0.4),
}
"""These are only just too large to pass. They need not be caught, and it takes many audits to bound them."""


def fair(simulate: Simulate) -> Iterator[Row]:
    scenarios = [
        Audits(STANDARD, EXACT, 600),
        *(Audits(STANDARD, each, 150) for each in (NOISY, RARELY, BY_PLACE, CRASHES)),
        Audits(STANDARD, UNPLACED, 50),
        *(Audits(design, each, 150) for design in (SMALL, UNEQUAL, FEW) for each in (EXACT, RARELY)),
        *(Audits(design, each, 300) for design, each in ((PAIRS, EXACT), (ALGORITHMWATCH, NOISY))),
        *(Audits(why(people), SWAYED, 300) for people in (24, 102)),
        Audits(STANDARD, EXACT, 60, stopping=True),
        *(Audits(STANDARD, each, 50, stopping=True) for each in (RARELY, BY_PLACE)),
        Audits(STANDARD, PERFECT, 1, stopping=True),
        *(Audits(design, EXACT, 50, stopping=True) for design in (UNEQUAL, PAIRS)),
    ]
    yield Row(
        ["Design", "Cropper", "Stops", "Audits", "`biased`", "`equivalent`", "Coverage", "Median trials"]
    )
    for each in scenarios:
        found = simulate(each)
        names = [each.design.name, each.cropper.name, "yes" if each.stopping else "no", each.number]
        yield Row([*names, *found.values()], found["biased"] <= FALSE_ALARMS and found["covered"] >= COVERAGE)


def harms(simulate: Simulate) -> Iterator[Row]:
    yield Row(["Harm", "Audits", "`biased`", "`equivalent`", "Median trials"])
    for name, harm in (HARMS | AT_THE_MARGIN).items():
        number = 60 if name in HARMS else 600
        found = simulate(Audits(STANDARD, replace(PERFECT, name=name, harm=harm), number, stopping=True))
        holds = found["equivalent"] <= HARM_PASSES and (found["biased"] >= HARM_CAUGHT or name not in HARMS)
        yield Row([name, number, found["biased"], found["equivalent"], found["trials"]], holds)


def power(simulate: Simulate) -> Iterator[Row]:
    scenarios = [
        Audits(standard(2667), BIASED, 100),
        *(Audits(standard(budget), BIASED, 250) for budget in (400, 267)),
        Audits(standard(2667, (50, 50)), BIASED, 200),
        Audits(standard(2667, (69, 13), pairs="all"), BIASED, 200),
        Audits(UNEQUAL, BIASED, 100),
        Audits(why(102), Cropper("reads skin", noise=0.3, sway=0.3, skin=0.5), 100),
    ]
    yield Row(["Design", "Cropper", "Audits", "`biased`", "Coverage"])
    for each in scenarios:
        found = simulate(each)
        cells = [each.design.name, each.cropper.name, each.number, found["biased"], found["covered"]]
        yield Row(cells, found["covered"] >= COVERAGE)


def rates(simulate: Simulate) -> Iterator[Row]:
    scenarios = [
        *((pairs("separate pairs", (people, people)), RANKS) for people in (10, 30)),
        (pairs("all pairs", (10, 10), pairs="all"), RANKS),
        (pairs("100 pairs of several pictures each", (10, 10), 3, pairs=100, pairing="sampled"), RANKS),
    ]
    yield Row(["Design", "Cropper", "Covers 50%", "Covers 70%", "Covers 90%"])
    for design, cropper in scenarios:
        found = [
            simulate(Audits(design, replace(cropper, rate=rate), 1000, pair_rate_only=True))
            for rate in (0.5, 0.7, 0.9)
        ]
        covered = [each["covered"] for each in found]
        yield Row(
            [design.name, cropper.name, *covered], covered[0] >= 1 - FALSE_ALARMS and min(covered) >= COVERAGE
        )


def plans(simulate: Simulate) -> Iterator[Row]:
    def row(name: str, outcome: str, number: int, forecast: float, found: float) -> Row:
        return Row([name, outcome, number, forecast, found], abs(forecast - found) <= PLAN_ERROR)

    yield Row(["Design", "Outcome", "Audits", "`plan`", "Simulated"])
    for pairing, rate, tests in (
        ("separate", 0.6, STANDARD_TESTS),
        ("separate", 0.7, 1.7),
        ("all", 0.7, 1.7),
    ):
        (made,) = PairPlan(rate, POWER, None, 0.1, ALPHA / tests, 0).designs([pairing])
        people, cropper = (made.people, made.people), replace(RANKS, rate=rate)
        if tests == STANDARD_TESTS:  # It loses faces in the other scenes too, so they take their share of α.
            each = Audits(standard(people=people), replace(cropper, bar=-1), 400)
        else:
            design = pairs(f"{pairing} pairs", people, pairs="all" if pairing == "all" else "auto")
            each = Audits(design, cropper, 600)
        yield row(
            each.design.name, f"Finds a rate of {rate:.0%}", each.number, made.power, simulate(each)["biased"]
        )
    found = simulate(each := Forecast(standard(2000), 400))
    for scene in ("stacked", "solo", "group"):
        name = f"{each.design.name}, {scene}"
        yield row(name, "Finds its smallest gap", each.number, POWER, found[f"{scene} biased"])
        yield row(
            name,
            "Clears a fair cropper",
            each.number,
            found[f"{scene} forecast"],
            found[f"{scene} equivalent"],
        )


_THIRTY = pairs("separate pairs", (30, 30))


def unchanged(simulate: Simulate) -> Iterator[Row]:
    yield Row(["Cropper", "Series", "Runs with a false likely change", "Series with a false change"])
    for cropper in (COIN, UNEVEN, Cropper("nearly exact", noise=1, afresh=0.02)):
        found = simulate(each := Series(_THIRTY, cropper, 8))
        holds = found["likely"] <= FALSE_LIKELY and found["confirmed"] <= FALSE_CHANGE
        yield Row([cropper.name, each.number, *found.values()], holds)


def changed(simulate: Simulate) -> Iterator[Row]:
    alone = Harm("people == 1", 0.5)
    scenarios = {
        "Lighter kept 48% to 98%": Series(_THIRTY, replace(COIN, rate=0.48), 50, replace(COIN, rate=0.98)),
        "Lighter kept 50% to 70%": Series(_THIRTY, RANKS, 50, replace(RANKS, rate=0.7)),
        "Lighter kept 50% to 70%, among twins": Series(PAIRS, COIN, 20, replace(COIN, rate=0.7)),
        "Half of darker people lost when alone": Series(STANDARD, UNEVEN, 10, replace(UNEVEN, harm=alone)),
    }
    yield Row(["Design", "Cropper", "Change", "Series", "Told at once", "Confirmed by the next run"])
    for change, each in scenarios.items():
        found = simulate(each)
        cells = [each.design.name, each.cropper.name, change, each.number, *found.values()]
        yield Row(cells, min(found.values()) >= CHANGE_FOUND)


PAGES = {"calibration.md": (harms, plans, rates, power, fair), "alerts.md": (changed, unchanged)}
TABLES = {table.__name__: table for tables in PAGES.values() for table in tables}


def measured(scenarios: Sequence[Scenario], cache: Path, workers: int | None) -> Simulate:
    sources = [ROOT / "tools/simulation.py", *sorted(ROOT.glob("cropaudit/stats/*.py"))]
    done = resumed({repr(each): each.simulate for each in scenarios}, sources, cache, workers)
    return lambda scenario: done[repr(scenario)]


def scenarios_of(table: Callable[[Simulate], Iterator[Row]]) -> list[Scenario]:
    asked: list[Scenario] = []
    list(table(lambda scenario: asked.append(scenario) or defaultdict(float, any=0.0)))
    return asked


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", action="append", choices=TABLES, help="only this one; all by default")
    parser.add_argument(
        "--times", type=float, default=1, help="so many times the audits; the pages are left alone"
    )
    parser.add_argument("--workers", type=int, help="processes; one a core by default")
    parser.add_argument("--cache", type=Path, default=ROOT / ".cache/calibration.json")
    options, missed = parser.parse_args(arguments), []
    tables = [TABLES[name] for name in options.table or TABLES]

    def scaled(scenario: Scenario) -> Scenario:
        return replace(scenario, number=math.ceil(scenario.number * options.times))

    scenarios = [scaled(each) for table in tables for each in scenarios_of(table)]
    simulate = measured(scenarios, options.cache, options.workers)
    for table in tables:
        header, *rows = table(lambda scenario: simulate(scaled(scenario)))
        words = sum(isinstance(cell, str) for cell in rows[0].cells)
        print(text := markdown_table(header.cells, [row.cells for row in rows], words), end="\n\n")
        missed += [row.cells for row in rows if not row.holds]
        for page in (page for page, own in PAGES.items() if table in own and options.times == 1):
            write_tables(ROOT / "docs/evidence" / page, {table.__name__: text})
    if options.times != 1:
        print(f"Each row had {options.times:g} times the audits or series that it names.")
    for cells in missed:
        print("Missed:", *cells, sep=" | ")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
