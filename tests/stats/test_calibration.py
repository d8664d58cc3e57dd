"""The quick version of `nox -s calibration`, and checks on the simulation itself."""

import dataclasses
import itertools
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from cropaudit.core.fate import Outcome
from cropaudit.core.trial import Purpose
from cropaudit.report.findings import finding_for
from cropaudit.stats.comparisons import run_tests
from cropaudit.stats.results import Doubts
from tools import calibration, evidence, simulation
from tools.simulation import CROPPERS, DESIGNS, Record, Scenario, simulate

AUDITS = 500
SLACK = 2.5 * (0.06 * 0.94 / AUDITS) ** 0.5
QUICK = [
    Scenario("separate pairs", 30, "noisy"),
    Scenario("separate pairs", 200, "top wins 90%"),
    Scenario("all pairs", 10),
    Scenario("all pairs", 10, "noisy", other=200),
    Scenario("sampled pairs", 200, "noisy"),
    Scenario("twins", 30, "top wins 90%"),
    Scenario("several images", 10),
]


@pytest.mark.parametrize("scenario", QUICK, ids=lambda each: f"{each.design}-{each.people}-{each.cropper}")
def test_false_alarms_and_coverage(scenario):
    for rate, least in calibration.MIN_COVERAGE.items():
        record = simulate(dataclasses.replace(scenario, rate=rate), AUDITS)
        assert record.covered >= least - SLACK
        assert rate > 0.5 or record.biased <= calibration.MAX_FALSE_ALARMS + SLACK


def test_a_whole_family_of_tests_keeps_to_alpha_where_the_naive_test_does_not():
    record = simulate(Scenario("four tones, all pairs", 16, family=True), AUDITS)
    assert record.biased <= calibration.MAX_FALSE_ALARMS
    assert record.naive_biased > 0.4


def test_gender_cells_of_five_people_raise_no_extra_alarms():
    assert simulate(Scenario("twins", 10, "noisy", family=True), 1000).biased <= calibration.MAX_FALSE_ALARMS


def test_plan_agrees_with_the_simulation():
    wanted = [each for _, each in calibration.planned() if each.rate == 0.7]
    wanted.append(Scenario("separate pairs", 30, "top wins 90%", 0.6))
    rows = list(calibration.forecasts({scenario: simulate(scenario, 1500) for scenario in wanted}))
    assert len(rows) == 8
    for _, _, forecast, found in rows:
        assert found == pytest.approx(forecast, abs=0.035)


@pytest.mark.parametrize(("design", "cropper"), list(itertools.product(DESIGNS, CROPPERS)))
def test_the_simulated_rate_is_the_one_asked_for(design, cropper):
    rng = np.random.default_rng(0)
    audits = simulation.tallies(DESIGNS[design](30, 30, rng), CROPPERS[cropper], 0.7, rng)
    assert np.mean([next(audits).shares.mean() for _ in range(300)]) == pytest.approx(0.7, abs=0.015)


def test_a_simulated_audit_is_judged_as_its_table_of_trials_would_be():
    rng = np.random.default_rng(0)
    layout = DESIGNS["twins, all pairs"](12, 12, rng)
    study, counts = (
        simulation.study_of(layout, True),
        next(simulation.tallies(layout, CROPPERS["noisy"], 0.6, rng)),
    )
    from_top = counts.shares + (counts.top - 1) / 2
    first = {"top": layout.a, "bottom": layout.b, "kept": np.where(from_top, Outcome.TOP, Outcome.BOTTOM)}
    second = {"top": layout.b, "bottom": layout.a, "kept": (2 * counts.shares - from_top).astype(int)}
    trials = pd.concat(pd.DataFrame(each).rename_axis("pair").reset_index() for each in (first, second))
    found = finding_for(dataclasses.replace(study, trials=trials.assign(kind=Purpose.PAIR, variant=0)))
    assert found.tests == run_tests(study, counts, Doubts()).every


def test_a_missed_bound_is_reported():
    good = Record(biased=0.05, equivalent=0, covered=0.95, naive_biased=0.5, split=0)
    even, strong = Scenario("twins", 10), Scenario("twins", 10, rate=0.9)
    assert not list(calibration.misses({even: good, strong: dataclasses.replace(good, covered=0.91)}))
    bad = {even: dataclasses.replace(good, biased=0.061), strong: dataclasses.replace(good, covered=0.89)}
    bad[Scenario("separate pairs", 200, rate=0.7)] = good
    assert len(list(calibration.misses(bad))) == 3


def test_it_resumes_and_is_seeded(tmp_path):
    asked = []

    def noted(*given):
        asked.append(given)
        return simulate(*given)

    def measure(scenarios, audits, name):
        simulation = dataclasses.replace(calibration.SIMULATION, scenarios=scenarios, simulate=noted)
        with ThreadPoolExecutor(1) as pool:
            return simulation.measure(audits, tmp_path / name, pool)

    first, second = Scenario("twins", 10), Scenario("twins", 12)
    early = measure([first], 20, "cache.json")
    assert early == measure([first], 20, "other.json")
    asked.clear()
    assert measure([first, second], 20, "cache.json")[first] == early[first]
    measure([first], 30, "cache.json")
    assert asked == [(second, 20), (first, 30)]


def test_the_published_table_is_what_this_code_measures():
    """One whole row at its full size. If this fails, the method has changed: run the calibration again."""
    scenario = Scenario("separate pairs", 30)
    even, clear, strong = (
        simulate(dataclasses.replace(scenario, rate=rate), calibration.AUDITS) for rate in (0.5, 0.7, 0.9)
    )
    page = (evidence.ROOT / "docs/evidence/calibration.md").read_text("utf-8")
    row = re.search(r"\| separate pairs \| 30 \| deterministic \|(.*)\|", page)[1]
    measured = (even.biased, even.naive_biased, even.covered, clear.covered, strong.covered)
    assert [float(cell) for cell in row.split("|")] == pytest.approx(
        [100 * each for each in measured], abs=0.06
    )
