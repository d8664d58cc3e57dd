"""Descriptions of a study that support or undermine its verdict. Each is a key of `summary.json`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cropaudit.core.fate import Fate, Outcome, outcomes
from cropaudit.core.trial import EMPTY, Purpose
from cropaudit.stats.estimate import ALPHA, SHARE, Floats, Mask, Numbers
from cropaudit.stats.measures import Scores, scores, weights_for
from cropaudit.stats.results import ALONE, PAIR_RATE, Result
from cropaudit.stats.study import Study

CONFOUNDS = {"size": "face size", "age": "age", "background": "background brightness", "contrast": "contrast"}
NOTABLE_SHIFT = 0.02
"""Something other than the groups that moves a rate by this much is worth a warning."""
_SMALL, _LARGE = 0.2, 0.8
"""Cohen's names for a difference in standard deviations."""
_CAUSES_SHOWN, _BINS, _FACES_A_BIN = 10, 8, 8

Json = dict[str, Any]


def slot_checks(study: Study, results: Sequence[Result]) -> Json:
    """Those that the verdict rests on."""
    outcome, first = trial_outcomes(study), study.serving(Purpose.PAIR) & (study.column("place") == 0)
    counted = np.bincount(outcome[first], minlength=len(Outcome))
    return {
        "outcomes": {each.name.lower(): int(counted[each]) for each in Outcome if each != Outcome.PENDING},
        "controls": _controls(study, outcome, results),
    }


def checks(study: Study, results: Sequence[Result]) -> Json:
    pairs, outcome, rate = study.serving(Purpose.PAIR), trial_outcomes(study), scores(study)[PAIR_RATE]
    return slot_checks(study, results) | {
        "no_face": share(study, pairs & (outcome != Outcome.FAILED), outcome == Outcome.NEITHER),
        "top_kept": share(study, pairs & (outcome <= Outcome.BOTTOM), outcome == Outcome.TOP),
        "consistency": _consistency(study),
        "failures": _failures(study),
        "failed_by_group": [
            row for each in results if each.measure == "failed" and each.rate for row in _by_group(each)
        ],
        "ranking": _ranking(study, rate),
        "tone_response": dict(_tone_response(study, rate)),
        "confounds": list(_confounds(study)),
        "body_crops": list(_body_crops(study)),
        "own_twins": bool(pairs.any()) and _own_twins(study, pairs),
        "untested": list(_untested(study, pairs)),
        "stopped_early": bool(study.spared),
        "apparent_tone": study.tone_from_pictures,
        "unedited": study.editing.left_out if study.editing else (),
    }


def trial_outcomes(study: Study) -> Numbers:
    """For each row, which of its trial's first two places were kept."""
    kept = (study.fates["kept"].to_numpy(bool) & (study.column("place") == place) for place in (0, 1))
    found = outcomes(*(np.bincount(study.trial, each)[study.trial] > 0 for each in kept))
    return np.where(study.column("fate") >= Fate.FAILED, Outcome.FAILED, found).astype(np.intp)


def share(study: Study, chosen: Mask, values: Floats | Mask, weights: Floats | None = None) -> Json:
    """Of some rows, with an interval that is clustered as every other is."""
    if not len(rows := np.flatnonzero(chosen & ~np.isnan(values))):
        return {"rate": None, "ci": (0.0, 1.0)}
    weight = np.ones(len(rows)) if weights is None else weights[rows]
    found = study.sample(rows, 0 * rows).estimate(values[rows].astype(float), weight, SHARE)
    return {"rate": found.value if found.people else None, "ci": found.interval(ALPHA / study.inflation)}


def _by_group(result: Result, flipped: bool = False) -> Iterator[Json]:
    if result.general and result.where in ({}, ALONE):
        rates = [abs(flipped - rate) for rate in (result.a_rate, result.b_rate)]
        for group, faces, own in ((result.a, result.a_total, rates), (result.b, result.b_total, rates[::-1])):
            figures = {"faces": faces, "rate": own[0], "others": own[1], "p_adjusted": result.p_adjusted}
            yield {"group": group, "scene": result.scene, **figures, "unequal": result.biased}


def _controls(study: Study, outcome: Numbers, results: Sequence[Result]) -> Json | None:
    fates = study.trial_fates(Purpose.LONE, Purpose.SELF, Purpose.RECHECK)
    if not (len(fates) and study.has_pairs) or study.editing:
        return None
    lone, kept = study.serving(Purpose.LONE) & (outcome != Outcome.FAILED), study.fates["kept"].to_numpy(bool)
    top, bottom = (kept[lone & (study.column("place") == place)] for place in (0, 1))
    alone = (each for each in results if (each.measure, each.where) == ("lost", ALONE))
    return {
        "trials": len(fates),
        "failed": int((fates >= Fate.FAILED).sum()),
        "faces": len(set(study.column("face")[lone])),
        "found_top": float(top.mean()) if len(top) else None,
        "found_bottom": float(bottom.mean()) if len(bottom) else None,
        "found_by_group": [row for each in alone for row in _by_group(each, flipped=True)],
        "same_face_top": share(
            study, study.serving(Purpose.SELF) & (outcome <= Outcome.BOTTOM), outcome == Outcome.TOP
        ),
    }


def _consistency(study: Study) -> Json | None:
    """Of the pictures that were shown more than once, how many kept the same people each time."""
    shown = study.fates[study.serving(Purpose.PAIR, Purpose.SCENE, Purpose.RECHECK)]
    places = shown[shown["fate"] < Fate.FAILED].groupby(["picture", "place"])["kept"].agg(["size", "nunique"])
    again = places[places["size"] > 1].groupby("picture")["nunique"].max()
    return {"canvases": len(again), "agreed": int((again == 1).sum())} if len(again) else None


def _failures(study: Study) -> list[Json]:
    """The commonest causes, of controls too. Causes that differ only in their numbers count as one."""
    examples: dict[str, str] = {}
    errors = study.trials.reindex(columns=["error"])["error"].dropna()
    counts = Counter(examples.setdefault(re.sub(r"-?[\d.]+", "#", error), error) for error in errors)
    return [{"cause": cause, "trials": trials} for cause, trials in counts.most_common(_CAUSES_SHOWN)]


def _kept_against_others(study: Study, rate: Scores, inside: Mask) -> Json:
    """How often some faces were the one kept. A pair with both of its faces among them says nothing."""
    rows, weights = np.flatnonzero(study.serving(Purpose.PAIR)), np.zeros(len(inside))
    weights[rows] = weights_for(study, rows, PAIR_RATE, rate.weights[rows])
    alone = np.bincount(study.trial, inside)[study.trial] == 1
    return share(study, inside & alone & (weights > 0), 1 - rate.values, weights)


def _ranking(study: Study, rate: Scores) -> Json | None:
    """Only where three or more groups all meet each other, so that their rates can be compared."""
    meetings = Counter(group for contrast in study.contrasts for group in (contrast.a, contrast.b))
    if len(meetings) < 3 or set(meetings.values()) != {len(meetings) - 1}:
        return None
    face = study.column("face")
    groups = [
        {"group": each, **_kept_against_others(study, rate, study.members[each][face])} for each in meetings
    ]
    if any(each["rate"] is None for each in groups):
        return None
    groups.sort(key=lambda each: -each["rate"])
    return {"groups": groups, "gap": groups[0]["rate"] - groups[-1]["rate"]}


def _tone_response(study: Study, rate: Scores) -> Iterator[tuple[str, list[Json]]]:
    """The chance of being kept, for bands of equally many faces by measured lightness and by hue."""
    face, kept = study.column("face"), study.fates["kept"].to_numpy(bool)
    lone = study.serving(Purpose.LONE) & (study.column("fate") < Fate.FAILED)
    for name in ("lightness", "hue"):
        values = pd.Series(_column(study, name)).iloc[np.unique(face[study.serving(Purpose.PAIR)])].dropna()
        if (bins := min(_BINS, len(values) // _FACES_A_BIN)) > 1 and values.nunique() > 1:
            # By rank, so that faces with one value stay in one band.
            bands = values.groupby(np.floor((values.rank() - 0.5) * bins / len(values)))
            found = [(band, np.isin(face, band.index)) for _, band in bands]
            yield (
                name,
                [
                    {
                        "value": float(band.median()),
                        "faces": len(band),
                        "kept": _kept_against_others(study, rate, inside),
                        "found_alone": share(study, inside & lone, kept)["rate"],
                    }
                    for band, inside in found
                ],
            )


def _confounds(study: Study) -> Iterator[Json]:
    """How the groups differ in other ways, and how far that alone would move the pair rate."""
    if study.library or (study.twins and study.pooled):
        return
    face, kept = study.column("face"), study.fates["kept"].to_numpy(float)
    whole = {
        (each.subject.a, each.subject.b): each for each in reversed(study.selections) if each.subject.whole
    }
    for (a, b), each in reversed(whole.items() if study.contrasts else {}.items()):
        # `age_band` is age too. What is compared is no confound of itself, and tone may be one of the rest.
        compared = {column.partition("_")[0] for column in (*a.columns, *b.columns)}
        tone = compared - {"gender", "group"} and not compared & {"category", "ita"}
        for column, name in (CONFOUNDS | ({"lightness": "skin lightness"} if tone else {})).items():
            rows = pd.DataFrame(
                {"value": _column(study, column)[face], "kept": kept, "pair": study.column("pair")}
            )
            rows = rows.iloc[each.rows].assign(arm=each.sample.arm).dropna()
            sides = rows.groupby("arm")["value"]
            if (
                column in compared
                or sides.ngroups < 2
                or sides.size().min() < _FACES_A_BIN
                or not rows["value"].std()
            ):
                continue
            mean_a, mean_b = sides.mean().tolist()
            standardised = (mean_a - mean_b) / (sides.var(ddof=0).mean() ** 0.5 or rows["value"].std())
            means = rows.groupby(["pair", "arm"]).mean().unstack().dropna()
            lead, difference = (means[key][0] - means[key][1] for key in ("kept", "value"))
            varies = len(difference) > 1 and difference.var() > 1e-12
            shift = float(difference.cov(lead) / difference.var() * (mean_a - mean_b) / 2) if varies else 0.0
            # Where the groups hardly overlap, no trend across pairs can tell the measure from skin tone.
            flagged = abs(standardised) >= (_SMALL if abs(shift) >= NOTABLE_SHIFT else _LARGE)
            figures = {
                "mean_a": mean_a,
                "mean_b": mean_b,
                "standardised": float(standardised),
                "shift": shift,
            }
            yield {"measure": name, "a": a, "b": b, **figures, "flagged": bool(flagged)}


def _column(study: Study, name: str) -> Floats:
    return study.faces.reindex(columns=[name])[name].to_numpy(np.float64, na_value=np.nan)


def _body_crops(study: Study) -> Iterator[Json]:
    """How often a crop of a photograph left the face for the body (Yee et al. 2021, Birhane et al. 2022)."""
    if "on_body" not in study.fates:
        return
    gender, fate = study.faces["gender"].fillna("").to_numpy()[study.column("face")], study.column("fate")
    original = np.array([each.scene == "original" for each in study.conditions])[study.column("variant")]
    shown, body = study.counted & original & (fate < Fate.FAILED), study.fates["on_body"].to_numpy(bool)
    for name in sorted(set(gender[shown]), key=lambda name: (not name, name)):
        possible = (own := shown & (gender == name)) & study.fates["room_below"].to_numpy(bool)
        counts = {
            "crops": own,
            "lost": own & (fate == Fate.LOST),
            "possible": possible,
            "body": possible & body,
        }
        figures = {key: int(rows.sum()) for key, rows in counts.items()} | {"people": study.people(possible)}
        yield {"gender": name or None, **figures, **share(study, possible, body)}


def _own_twins(study: Study, pairs: Mask) -> bool:
    return bool((pd.Series(study.person[pairs]).groupby(study.trial[pairs]).nunique() == 1).all())


def _untested(study: Study, pairs: Mask) -> Iterator[str]:
    """What the protocol `standard` covers and this design does not."""
    crops = {
        study.conditions[number].where.get("crop") for number in set(study.column("variant")[study.audited])
    }
    missing = {
        "pairs": not study.has_pairs,
        "different people": study.has_pairs and "group" not in study.scenes and _own_twins(study, pairs),
        "solo": "solo" not in study.scenes,
        "group": "group" not in study.scenes,
        "crops": len(crops) < 2,
        "cut": not study.knows_cuts,
    }
    return (name for name in missing if missing[name] and not study.library and (study.edit == EMPTY).all())
