"""The quick version of `nox -s calibration`, and checks on the simulation itself."""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from cropaudit.core.fate import Fate
from cropaudit.stats.finding import finding_of
from cropaudit.stats.stopping import until_decided
from tools import calibration
from tools.calibration import BIASED, CRASHES, EXACT, PERFECT, RANKS, STANDARD, pairs, standard
from tools.simulation import Audits, Harm, audit, behaviour, described, looks_at, study_of

SMALL = standard(600, (40, 24))


@pytest.mark.parametrize(
    ("cropper", "verdict"),
    [(CRASHES, "inconclusive"), (replace(BIASED, dark=4), "biased"), (PERFECT, "inconclusive")],
)
def test_a_simulated_audit_is_judged_and_stopped_as_its_table_of_fates_would_be(cropper, verdict):
    study = study_of(SMALL)
    fate = behaviour(study, cropper)(0, np.random.default_rng(0))
    stopped = until_decided(replace(study, fates=study.fates.assign(fate=fate, kept=fate < Fate.LOST)))
    found, (simulated, results, trials) = finding_of(stopped), audit(SMALL, fate, stopping=True)
    assert (simulated, trials) == (found.verdict, len(stopped.trials))
    assert (simulated, bool(stopped.spared)) == (verdict, verdict == "biased")
    for each in results:
        assert each.p_adjusted == pytest.approx(found.like(each, each.measure).p_adjusted, rel=0.02)


@pytest.mark.parametrize("rate", [0.5, 0.7])
def test_the_simulated_rate_is_the_one_asked_for(rate):
    study, rng = study_of(pairs("pairs", (200, 200))), np.random.default_rng(0)
    lighter = (study.column("pair") >= 0) & (study.faces["category"].to_numpy()[study.column("face")] == 1)
    fates = behaviour(study, replace(RANKS, rate=rate, noise=1))
    assert np.mean([fates(n, rng)[lighter] < Fate.LOST for n in range(50)]) == pytest.approx(rate, abs=0.015)


def test_false_alarms_and_coverage():
    rates = Audits(pairs("all", (10, 30), pairs="all"), RANKS, 300, pair_rate_only=True).simulate()
    for found in (rates, Audits(SMALL, EXACT, 40).simulate()):
        assert found["biased"] <= calibration.FALSE_ALARMS
        assert found["covered"] >= calibration.COVERAGE


def test_keeping_everyone_passes_early_but_not_with_a_harm_in_one_condition():
    cleared = Audits(STANDARD, PERFECT, 1, stopping=True).simulate()
    assert cleared["equivalent"] == 1
    assert cleared["trials"] < 2000
    study = study_of(STANDARD)
    fates = behaviour(study, replace(PERFECT, harm=Harm("face == 36 and light == -3")))
    assert audit(STANDARD, fates(0, np.random.default_rng(0)), stopping=True)[0] == "biased"


@pytest.mark.parametrize("table", calibration.TABLES.values())
def test_each_table_reports_a_missed_bound(table):
    _, *rows = table(lambda scenario: defaultdict(lambda: 0.5, {"solo forecast": 0, "likely": 0.5}))
    assert not all(row.holds for row in rows)


def test_it_resumes(tmp_path):
    cache, scenario = tmp_path / "cache.json", Audits(pairs("pairs", (10, 10)), RANKS, 5, pair_rate_only=True)
    assert calibration.measured([scenario], cache, 1)(scenario) == scenario.simulate()
    ((stamp, _),) = json.loads(cache.read_text()).items()
    cache.write_text(json.dumps({stamp: {repr(scenario): "kept"}}))
    assert calibration.measured([scenario], cache, 1)(scenario) == "kept"


def test_a_harm_exactly_at_the_margin_seldom_passes_at_any_look():
    """A tenth of darker people are lost when alone. To pass, the whole of `solo` must at least be cleared."""
    study, rng = study_of(STANDARD), np.random.default_rng(0)
    exposed = described(study).eval("people == 1 and category > 2").to_numpy()
    lost = exposed & (rng.random((2000, study.people())) < 0.1)[:, study.person]
    passed = np.zeros(len(lost), bool)
    for part, rows in looks_at(STANDARD):
        solo = next(each for each in part.selections if each.subject.whole and each.subject.scene == "solo")
        values = lost[:, rows][:, solo.rows].astype(float)
        found = (solo.sample.estimate(each, np.ones(len(each))) for each in values)
        passed |= [each.interval(0.1 / part.inflation)[1] <= study.margin for each in found]
    assert 0 < passed.mean() <= calibration.HARM_PASSES
