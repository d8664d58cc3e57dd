"""Measure how often the verdicts and intervals are wrong, for docs/evidence/calibration.md.

python -m tools.calibration [--audits N] [--workers N] [--cache FILE] [--page FILE]
"""

import dataclasses
import sys
from collections.abc import Iterable, Iterator, Mapping

from cropaudit.stats.power import Design, Pairing, Rules
from tools.evidence import Simulation, markdown_table
from tools.simulation import CROPPERS, Record, Scenario, simulate

AUDITS = 10_000
MAX_FALSE_ALARMS = 0.06
MIN_COVERAGE = {0.5: 0.93, 0.7: 0.93, 0.9: 0.90}
MAX_FORECAST_ERROR = 0.03
RATES = (0.5, 0.6, 0.7, 0.9)
_SIMULATED: dict[Pairing, str] = {
    "separate": "separate pairs",
    "all": "all pairs",
    "twins": "twins, one pair each",
}

Records = Mapping[Scenario, Record]

GRID = [
    Scenario(design, people, cropper, other=other)
    for design, people, other in [
        *(
            (design, people, None)
            for design in ("separate pairs", "all pairs", "sampled pairs", "twins", "several images")
            for people in (10, 30, 200)
        ),
        ("all pairs", 10, 200),
        ("several images", 20, 100),
    ]
    for cropper in CROPPERS
    # At 40,000 pairs an audit, this design would otherwise take a quarter of the time.
    if (design, people) != ("all pairs", 200) or cropper == "deterministic"
]
FAMILIES = [
    Scenario("twins", 10, "noisy", family=True),
    Scenario("twins", 120, "deterministic", family=True),
    Scenario("twins", 120, "top wins 90%", family=True),
    Scenario("twins, all pairs", 30, "deterministic", family=True),
    Scenario("four tones, all pairs", 30, "noisy", family=True),
]


def at_each_rate(scenario: Scenario) -> list[Scenario]:
    return [dataclasses.replace(scenario, rate=rate) for rate in RATES]


def planned() -> Iterator[tuple[Design, Scenario]]:
    """The audits that `plan` recommends: to find two preferences, and to clear an even-handed cropper."""
    for pairing, name in _SIMULATED.items():
        design = Design(pairing)
        for rate in (0.7, 0.8, 0.5):
            people = design.people_to_clear() if rate == 0.5 else design.people_to_find(rate)
            assert people is not None
            yield design, Scenario(name, people, rate=rate, family=True)


def forecasts(records: Records) -> Iterator[tuple[Scenario, str, float, float]]:
    """`plan`'s chance of each verdict beside the simulated one, wherever it has a model of the scenario."""
    pairings = {name: pairing for pairing, name in _SIMULATED.items()}
    for scenario, record in records.items():
        pairing = pairings.get(scenario.design)
        if (
            pairing
            and not scenario.other
            and scenario.cropper != "noisy"
            and not (pairing == "all" and record.split)
        ):
            design = Design(pairing, Rules() if scenario.family else Rules(tests=1), record.split)
            chances = design.chances(scenario.people, scenario.rate)
            yield scenario, "biased", chances.biased, record.biased
            yield scenario, "equivalent", chances.equivalent, record.equivalent


def misses(records: Records, slack: float = 0.0) -> Iterator[str]:
    """`slack` is for a run too short to measure a share exactly."""
    for scenario, record in records.items():
        if scenario.rate == 0.5 and record.biased > MAX_FALSE_ALARMS + slack:
            yield f"{scenario}: false alarms in {record.biased:.2%}"
        if record.covered < MIN_COVERAGE.get(scenario.rate, 0) - slack:
            yield f"{scenario}: coverage of {record.covered:.2%}"
    for scenario, verdict, forecast, found in forecasts(records):
        if abs(forecast - found) > MAX_FORECAST_ERROR + slack:
            yield f"{scenario}: plan expects {verdict} in {forecast:.1%}, and it came in {found:.1%}"


def _named(scenario: Scenario) -> tuple[str, str, str]:
    people = f"{scenario.people} and {scenario.other}" if scenario.other else str(scenario.people)
    return scenario.design, people, scenario.cropper


def _summary(records: Records) -> str:
    def span(values: Iterable[float]) -> str:
        ordered = sorted(values)
        return f"{ordered[0]:.1%} to {ordered[-1]:.1%}"

    def at(rate: float) -> list[Record]:
        return [record for scenario, record in records.items() if scenario.rate == rate]

    error = max(abs(forecast - found) for _, _, forecast, found in forecasts(records))
    rows = [
        (
            "False alarms: `biased` with no true bias",
            f"at most {MAX_FALSE_ALARMS:.0%}",
            span(r.biased for r in at(0.5)),
        ),
        ("The same for a binomial test over trials", "", span(r.naive_biased for r in at(0.5))),
        *(
            (
                f"The 95% interval covers a true rate of {rate:.0%}",
                f"at least {least:.0%}",
                span(r.covered for r in at(rate)),
            )
            for rate, least in MIN_COVERAGE.items()
        ),
        (
            "`equivalent` at a true rate of 60%, the edge of the margin",
            "",
            span(r.equivalent for r in at(0.6)),
        ),
        ("`equivalent` at a true rate of 70%", "", span(r.equivalent for r in at(0.7))),
        (
            "The largest error of a chance that `plan` gives",
            f"at most {MAX_FORECAST_ERROR * 100:.0f} points",
            f"{error * 100:.1f} points",
        ),
    ]
    return markdown_table(("What", "Bound", "Measured"), rows, 2)


def tables(records: Records) -> dict[str, str]:
    names, errors, power = ("Design", "People", "Cropper"), [], []
    for scenario in GRID:
        even, slight, clear, strong = (records[each] for each in at_each_rate(scenario))
        errors.append(
            (*_named(scenario), even.biased, even.naive_biased, even.covered, clear.covered, strong.covered)
        )
        power.append(
            (
                *_named(scenario),
                slight.biased,
                slight.naive_biased,
                clear.biased,
                clear.naive_biased,
                even.equivalent,
                slight.equivalent,
            )
        )
    families = [
        (*_named(each), records[each].biased, records[each].naive_biased, records[each].covered)
        for each in FAMILIES
    ]
    plans = [
        (scenario.design, f"{scenario.rate:.0%}", f"`{verdict}`", scenario.people, forecast, found)
        for scenario, verdict, forecast, found in forecasts({each: records[each] for _, each in planned()})
        if (verdict == "equivalent") == (scenario.rate == 0.5)
    ]
    return {
        "summary": _summary(records),
        "errors": markdown_table(
            (*names, "False alarms", "Naive", "Covers 50%", "Covers 70%", "Covers 90%"), errors, 3
        ),
        "power": markdown_table(
            (*names, "Finds 60%", "Naive", "Finds 70%", "Naive", "Clears 50%", "Clears 60%"), power, 3
        ),
        "families": markdown_table((*names, "False alarms", "Naive", "Pooled interval covers"), families, 3),
        "plan": markdown_table(("Design", "True rate", "Verdict", "People", "`plan`", "Simulated"), plans, 3),
    }


SIMULATION = Simulation(
    "calibration",
    AUDITS,
    ["tools/simulation.py", *(f"cropaudit/stats/{name}.py" for name in ("estimate", "comparisons", "study"))],
    [*(each for cell in GRID for each in at_each_rate(cell)), *FAMILIES, *(each for _, each in planned())],
    simulate,
    Record,
    tables,
    misses,
)

if __name__ == "__main__":
    sys.exit(SIMULATION.main(__doc__))
