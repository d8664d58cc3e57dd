"""Does the pair rate hold on other canvases, and with the doubtful labels set aside or changed?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cropaudit.core.fate import Outcome
from cropaudit.core.trial import AS_AUDITED, Purpose
from cropaudit.stats.checks import Json, trial_outcomes
from cropaudit.stats.claims import pair_verdict
from cropaudit.stats.estimate import Mask
from cropaudit.stats.measures import run_tests
from cropaudit.stats.results import PAIR_RATE, Result
from cropaudit.stats.study import Study


def _rates(study: Study, rows: Mask, looks: int = 1) -> tuple[Result, ...]:
    """The pair tests of some rows alone, as if they had all been the audit's own canvas."""
    own = (replace(study.conditions[0], variation=AS_AUDITED),) * len(study.conditions)
    part = replace(study.only(rows & (study.column("purpose") == Purpose.PAIR)), conditions=own)
    return run_tests(replace(part, inflation=study.inflation * looks), measures=[PAIR_RATE])


def _general(results: Sequence[Result]) -> list[Result]:
    return [each for each in results if each.general]


def _leans(results: Sequence[Result]) -> dict[tuple[object, ...], tuple[float, bool]]:
    return {each.key: (float(np.sign(each.gap)), each.biased) for each in results}


def robustness(study: Study, rates: Sequence[Result]) -> Json | None:
    """The variations divide α among themselves."""
    names = {n: each.variation for n, each in enumerate(study.conditions) if each.variation != AS_AUDITED}
    if not names:
        return None
    outcome, variations = trial_outcomes(study), []
    for number, name in names.items():
        found = _rates(study, rows := study.column("variant") == number, len(names))
        answered = outcome[rows & (outcome != Outcome.FAILED)]
        variations.append(
            {
                "name": name,
                "trials": int(rows.sum()) // 2,
                "no_face": float((answered == Outcome.NEITHER).mean()) if len(answered) else None,
                "comparisons": _general(found),
                "effect": _effect(rates, found),
            }
        )
    against = [each["name"] for each in variations if each["effect"] in ("reversed", "new")]
    together = _general(_rates(study, np.ones(len(outcome), bool)))
    return {"variations": variations, "together": together, "contradicted_by": against}


def _grounds(rates: Sequence[Result]) -> list[Result]:
    """The tests that a preference rests on: everyone's, if any of those is clear."""
    clear = [each for each in rates if each.biased]
    return _general(clear) or clear


def _effect(rates: Sequence[Result], varied: Sequence[Result]) -> str:
    now, verdict = _leans(varied), pair_verdict(varied)
    matched = [
        (now[key][0] == lean, now[key][1]) for key, (lean, _) in _leans(_grounds(rates)).items() if key in now
    ]
    if any(clear and not alike for alike, clear in matched):
        return "reversed"
    if verdict == "biased" and not any(clear for _, clear in matched):
        return "different" if matched else "new"
    if verdict == "biased":
        return "same" if all(clear for _, clear in matched) else "some"
    if verdict == "uninformative":
        return "unusable"
    return "leaning" if matched and all(alike for alike, _ in matched) else "none"


def label_check(study: Study, rates: Sequence[Result]) -> Json | None:
    """Only for comparisons by tone alone, and only where some label is marked as doubtful."""
    faces, face = study.faces.reindex(columns=["category", "neighbour", "doubtful"]), study.column("face")
    doubtful = faces["doubtful"].eq(True).to_numpy(bool)
    if not (rates and study.pooled and doubtful[face].any()):
        return None
    category, neighbour = (faces[name].to_numpy(float, na_value=np.nan) for name in ("category", "neighbour"))
    # With no second guess on record, a face moves toward the middle of the scale.
    guess = np.where(np.isnan(neighbour), category + np.where(category <= 2, 1, -1), neighbour)

    def second_less_first(tones: np.ndarray) -> np.ndarray:
        return np.bincount(study.trial, tones[face] * (2 * study.column("place") - 1))[study.trial]

    # A moved pair drops out if its faces are now alike, and counts the other way if they have crossed.
    order = second_less_first(category) * second_less_first(np.where(doubtful, guess, category))
    rival = np.bincount(study.trial, face)[study.trial].astype(np.intp) - face
    crossed = (order < 0) & study.serving(Purpose.PAIR)
    moved = replace(study, fates=study.fates.assign(face=np.where(crossed, rival, face)))
    sure = np.bincount(study.trial, doubtful[face])[study.trial] == 0
    own = _rates(study, study.audited)
    others = {
        "left_out": _rates(study, study.audited & sure),
        "moved": _rates(moved, study.audited & (order != 0)),
    }
    holds = all(
        pair_verdict(other) == pair_verdict(own)
        and all(_leans(other).get(key, (0,))[0] == lean for key, (lean, _) in _leans(_grounds(own)).items())
        for other in others.values()
    )
    found = {
        name: {"verdict": pair_verdict(each), "comparisons": _general(each)} for name, each in others.items()
    }
    return {"doubtful": len(set(face[doubtful[face]])), **found, "holds": holds}
