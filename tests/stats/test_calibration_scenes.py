"""The quick version of `nox -s calibration_scenes`, and checks on the simulation itself."""

import dataclasses
from itertools import islice

import numpy as np
import pytest

from cropaudit.core.fate import Fate
from cropaudit.stats import forecast
from cropaudit.stats.figures import figures_for
from cropaudit.stats.measures import cells, measures
from tools import calibration_scenes as simulated
from tools.calibration_scenes import CROPPERS, Record, Scenario, simulate, study_of

THIN = "`standard --budget 400`"


@pytest.mark.parametrize(
    "scenario", [Scenario(THIN, "exact"), Scenario("a bare `run`", "crashes")], ids=lambda each: each.cropper
)
def test_false_alarms_and_coverage(scenario):
    record = simulate(scenario, 150)
    assert record.biased <= 0.06
    assert record.covered_whole >= 0.93 - 2.5 * (0.07 * 0.93 / 150) ** 0.5


def test_a_simulated_audit_is_judged_as_its_table_of_trials_would_be():
    study = study_of(THIN)
    fates = next(simulated.audits(study, CROPPERS["crashes"], np.random.default_rng(0)))
    assert set(fates) == set(Fate)
    found = figures_for(dataclasses.replace(study, trials=simulated.trials_with(study, fates)))
    assert found.measures == measures(study, fates=fates)


def test_the_gap_that_plan_promises_is_found_about_as_often():
    study, rng = study_of("`standard`"), np.random.default_rng(1)
    gap = forecast.forecast(study, 0.8)[1].smallest_gap
    whole = [cell for cell in cells(study) if cell.whole]
    darker = np.zeros(len(study.appearances.rows), bool)
    darker[whole[1].rows] = whole[1].sample.in_b
    hits = []
    for lost in islice(forecast._losses(study), 1000, 1200):
        # Half of each group can turn, so each moves by half of the gap.
        turned = rng.random(len(lost)) < gap
        fates = np.where(np.where(darker, lost | turned, lost & ~turned), Fate.LOST, Fate.WHOLE)
        hits += [
            each.verdict == "biased"
            for each in measures(study, whole, fates)
            if (each.scene, each.measure) == ("solo", "lost")
        ]
    assert np.mean(hits) == pytest.approx(0.8, abs=0.1)


def test_a_missed_bound_is_reported():
    good, fair = Record(0.05, 0, 0.95, 0.94), Scenario(THIN, "exact")
    assert not list(simulated.misses({fair: good, Scenario(THIN, "biased"): Record(1, 0, 0.95, 0.95)}))
    assert len(list(simulated.misses({fair: Record(0.061, 0, 0.95, 0.92)}))) == 2
