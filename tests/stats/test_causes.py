import numpy as np
import pytest
from scipy import stats

from cropaudit.core.edit import RIVALS, SKIN
from cropaudit.core.fate import Fate
from cropaudit.stats.causes import edit_of
from cropaudit.stats.finding import finding_of
from tools.simulation import Audits, Cropper, Design, answered, behaviour, described, study_of

WHY = Design("why", {"protocol": "why", "people": 80})


def causes(fate):
    return {edit_of(each): each for each in finding_of(answered(study_of(WHY), fate)).causes}


@pytest.mark.parametrize(("won", "verdict"), [(0, "equivalent"), (5, "inconclusive"), (16, "biased")])
def test_a_cause_is_never_surer_than_a_sign_test_of_the_couples(won, verdict):
    """The raised face of so many couples is always kept under the skin edit. All else goes by place."""
    study = study_of(WHY)
    rows, place = described(study), study.column("place")
    swayed = rows.eval(f"change == '{SKIN.change}' and step == {SKIN.step}") & (study.column("pair") < won)
    found = causes(Fate.LOST * np.where(swayed, rows["raised"] != place + 1, place))[SKIN]
    assert (found.gap, found.people, found.verdict) == (pytest.approx(won / 40), 80, verdict)
    assert found.p >= (stats.binomtest(won, won).pvalue if won else 1) - 1e-12


def test_skin_is_found_and_ranked_above_idle_rivals():
    fates = behaviour(study_of(WHY), Cropper("reads skin", bar=-np.inf, skin=1))
    found = causes(fates(0, np.random.default_rng(0)))
    assert found[SKIN].biased
    assert {(found[each].gap, found[each].detail["beside_skin"]) for each in RIVALS} == {(0, "less")}


def test_idle_edits_are_seldom_blamed():
    assert Audits(WHY, Cropper("swayed", sway=1), 100).simulate()["biased"] <= 0.06
