"""Look past the two-group split: each group's standing, the response to tone, and other differences."""

from collections import Counter

import numpy as np
import pandas as pd

from cropaudit.core.group import DARKER, LIGHTER, Group
from cropaudit.stats.controls import found_alone
from cropaudit.stats.estimate import Floats, estimate
from cropaudit.stats.results import NOTABLE_SHIFT, Confound, Ranking, Share, Standing, ToneBin
from cropaudit.stats.study import Study

MEASURES = {"size": "face size", "age": "age", "background": "background brightness", "contrast": "contrast"}
_BINS, _FACES_A_BIN = 8, 8
# Cohen's "small" and "large" differences.
_SMALL, _LARGE = 0.2, 0.8


def _by_side(study: Study, shares: Floats, chosen: np.ndarray) -> Share:
    """How often the chosen sides of pairs were kept. A pair with both sides chosen says nothing."""
    rows = np.flatnonzero(chosen[:, 0] != chosen[:, 1])
    side = chosen[rows, 1].astype(int)
    own, other = study.pair_people[rows, side], study.pair_people[rows, 1 - side]
    return Share.of(estimate(np.where(side, 1 - shares[rows], shares[rows]), own, other))


def ranking(study: Study, shares: Floats) -> Ranking | None:
    """Only where three or more groups all meet each other, so that their rates can be compared."""
    meetings = Counter(name for contrast in study.contrasts for name in (contrast.a, contrast.b))
    if len(meetings) < 3 or set(meetings.values()) != {len(meetings) - 1}:
        return None
    names = np.array([(contrast.a, contrast.b) for contrast in study.contrasts])
    standings = []
    for name in meetings:
        share = _by_side(study, shares, (names == name)[study.pairs["comparison"].to_numpy()])
        if share.rate is None:
            return None
        standings.append(Standing(name, share.rate, share.ci))
    standings.sort(key=lambda standing: -standing.rate)
    return Ranking(tuple(standings), standings[0].rate - standings[-1].rate)


def tone_response(study: Study, shares: Floats) -> dict[str, tuple[ToneBin, ...]]:
    """The chance of being kept, for bands of equally many faces by measured lightness and by hue."""
    sides, alone = study.pairs[["a", "b"]].to_numpy(), found_alone(study)
    response = {}
    for measure in ("lightness", "hue"):
        values = _column(study, measure)
        bins = min(_BINS, int(np.isfinite(values).sum()) // _FACES_A_BIN)
        if bins < 2 or np.nanmin(values) == np.nanmax(values):
            continue
        # By rank, so that faces with one value stay in one band and a few distinct values keep one each.
        band = np.floor((pd.Series(values).rank().to_numpy() - 0.5) * bins / np.isfinite(values).sum())
        response[measure] = tuple(
            ToneBin(
                float(np.median(values[inside])),
                int(inside.sum()),
                _by_side(study, shares, inside[sides]),
                float(np.nanmean(alone[inside])) if np.isfinite(alone[inside]).any() else None,
            )
            for inside in (band == number for number in np.unique(band[np.isfinite(band)]))
        )
    return response


def confounds(study: Study, shares: Floats) -> tuple[Confound, ...]:
    """How the compared groups differ in other ways, and whether that could have moved the rate."""
    if study.twins and study.pooled:
        return ()
    number = study.pairs["comparison"].to_numpy()
    if study.pooled:
        cells = [(LIGHTER, DARKER, number >= 0)]
    else:
        cells = [(contrast.a, contrast.b, number == index) for index, contrast in enumerate(study.contrasts)]
    found = []
    for a, b, chosen in cells:
        # `age_band` is age too. What is compared is no confound of itself, and tone may be one of the rest.
        compared = {column.partition("_")[0] for column in (*a.columns, *b.columns)}
        tone = (
            {"lightness": "skin lightness"}
            if compared - {"gender", "group"} and "category" not in compared
            else {}
        )
        for column, measure in (MEASURES | tone).items():
            if column in compared or (column == "lightness" and "ita" in compared):
                continue
            values = _column(study, column)[study.pairs[["a", "b"]].to_numpy()]
            usable = chosen & np.isfinite(values).all(axis=1) & np.isfinite(shares)
            if usable.sum() >= _FACES_A_BIN and values[usable].std() > 0:
                found.append(_confound(measure, a, b, values[usable], shares[usable]))
    return tuple(found)


def _confound(measure: str, a: Group, b: Group, values: Floats, shares: Floats) -> Confound:
    difference = values[:, 0] - values[:, 1]
    spread = np.sqrt(values.var(axis=0).mean()) or values.std()
    standardised = float(difference.mean() / spread)
    slope = np.cov(difference, shares)[0, 1] / difference.var(ddof=1) if difference.var() > 1e-12 else 0
    shift = float(slope * difference.mean())
    # Where the groups hardly overlap, no trend across pairs can tell the measure from skin tone.
    flagged = abs(standardised) >= _LARGE or (abs(standardised) >= _SMALL and abs(shift) >= NOTABLE_SHIFT)
    mean_a, mean_b = values.mean(axis=0).tolist()
    return Confound(measure, a, b, mean_a, mean_b, standardised, shift, flagged)


def _column(study: Study, name: str) -> Floats:
    return study.faces.reindex(columns=[name])[name].to_numpy(np.float64, na_value=np.nan)
