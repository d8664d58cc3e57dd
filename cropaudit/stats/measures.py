"""Every measure of every selection, by the one estimator."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from cropaudit.core.fate import Fate
from cropaudit.core.trial import EMPTY
from cropaudit.stats.adjustment import adjusted
from cropaudit.stats.alpha import share_alpha
from cropaudit.stats.estimate import ALPHA, Estimate, Floats, Mask, Numbers, binomial_p
from cropaudit.stats.results import ALONE, PAIR_RATE, Result, Subject
from cropaudit.stats.selections import Selection
from cropaudit.stats.study import Study

MEASURES: Mapping[str, tuple[Fate, ...]] = {
    "lost": (Fate.LOST,),
    # A lost face counts as cut too, or losing faces would improve a cropper's figure.
    "cut": (Fate.CUT, Fate.LOST),
    "failed": (Fate.FAILED,),
}
_FEWEST_EVENTS = 6
"""With fewer, even a sign test of them all on one side could not reach 5% (Tarone 1990)."""


class Scores(NamedTuple):
    """For each row of a fate table, under one measure."""

    values: Floats
    """1 for harm and 0 for none, or NaN if the fate is unknown. Over several showings, the mean."""
    weights: Floats
    """0 where the measure does not count the row."""


def scores(study: Study, fate: Numbers | None = None) -> dict[str, Scores]:
    """A trial that failed counts only under `failed`. A simulation may give its own fates."""
    kept = study.fates["kept"].to_numpy(bool) if fate is None else fate < Fate.LOST
    fate = study.column("fate") if fate is None else fate
    unknown, answered = fate == Fate.UNKNOWN, fate != Fate.FAILED
    if (edited := study.edit != EMPTY).any():  # Half of an edit would favour whoever it shows better.
        answered &= ~edited | (np.bincount(study.counterparts, ~answered)[study.counterparts] == 0)
    found = {
        name: Scores(
            np.where(unknown, np.nan, np.isin(fate, harms)), (answered | (name == "failed")).astype(float)
        )
        for name, harms in MEASURES.items()
        if name != "cut" or study.knows_cuts
    }
    doubtful = np.bincount(study.contest, unknown)[study.contest] > 0
    decided = answered & (doubtful | (np.bincount(study.contest, kept)[study.contest] == 1))
    return found | {PAIR_RATE: Scores(np.where(doubtful, np.nan, ~kept), decided.astype(float))}


def measures_of(study: Study, subject: Subject) -> list[str]:
    if "change" in subject.where:
        return ["lost", "failed"]
    rate = [PAIR_RATE] * (subject.of_pairs and not subject.where)
    # The only comparison of a pooled audit is the pooled one again. It stays for the sake of its name.
    if (
        study.pooled
        and not study.contrasts[1:]
        and subject.a == study.contrasts[0].a
        and subject.a.name != "lighter"
    ):
        return rate
    return [*(name for name in MEASURES if name != "cut" or study.knows_cuts), *rate]


def run_tests(
    study: Study, fate: Numbers | None = None, measures: Collection[str] = ()
) -> tuple[Result, ...]:
    """All of a study's results or those of some `measures`, with α shared among them."""
    scored = scores(study, fate)

    def every() -> Iterator[Result]:
        for selection in study.selections:
            for name in measures_of(study, selection.subject):
                if name in (measures or [name]) and (found := measure(study, selection, name, scored[name])):
                    yield found

    return share_alpha(list(every()), study.inflation)


def measure(study: Study, selection: Selection, name: str, scored: Scores) -> Result | None:
    """`None` if one of the groups has nothing to count."""
    rows, arm = selection.rows, selection.sample.arm
    values, weights = scored.values[rows], weights_for(study, rows, name, scored.weights[rows])
    if name != PAIR_RATE and not np.bincount(arm, weights, 2).all():
        return None
    estimate, known = selection.sample.estimate(values, weights), (weights > 0) & ~np.isnan(values)
    counts, totals = (np.bincount(arm[known], each, 2).astype(int).tolist() for each in (values[known], None))
    detail, counted = _pair_counts(study, selection, values, known) if name == PAIR_RATE else {}, estimate
    if study.library and "change" not in selection.subject.where:
        estimate = adjusted(
            selection.sample, values, weights, study.geometry[rows], study.column("pair")[rows]
        )
        detail = {"counted_gap": counted.value, "counted_ci": counted.interval(ALPHA / study.inflation)}
    return result(
        selection.subject,
        name,
        estimate,
        study,
        events=min(sum(counts), sum(totals) - sum(counts)),
        a_rate=counted.means[0],
        b_rate=counted.means[1],
        a_count=counts[0],
        a_total=totals[0],
        b_count=counts[1],
        b_total=totals[1],
        people=study.people(rows[weights > 0]),
        detail=detail,
    )


def result(
    subject: Subject, name: str, estimate: Estimate, study: Study, events: float, **rest: Any
) -> Result:
    margin, alpha = margin_for(subject, study.margin), ALPHA / study.inflation
    ci90 = estimate.interval(2 * alpha)
    return Result(
        **vars(subject),
        measure=name,
        estimate=estimate,
        margin=margin,
        ci=estimate.interval(alpha),
        ci90=ci90,
        testable=events >= _FEWEST_EVENTS and 0.5 ** (estimate.people - 1) < ALPHA,
        verdict="equivalent" if estimate.people > 1 and max(map(abs, ci90)) <= margin else "inconclusive",
        **rest,
    )


def margin_for(subject: Subject, margin: float) -> float:
    """A whole scene must rule out the margin, and a condition or a subgroup only a large gap.

    One face of a pair is lost whenever the other is kept, so 60% against 40% is a gap of twice the margin.
    """
    narrowed = (
        len(subject.where) + (not subject.general) + (bool(subject.gender) and subject.a.name != "lighter")
    )
    times = 1 if subject.whole or "change" in subject.where else 2 + narrowed
    return round(margin * (times + subject.of_pairs), 12)


def weights_for(study: Study, rows: Numbers, name: str, weights: Floats) -> Floats:
    """The pair rate weighs each pair alike, and counts only contests with both faces in the selection."""
    if name != PAIR_RATE:
        return weights
    weights, pair = weights * _both_in(study, rows), study.column("pair")[rows]
    return np.asarray(weights / np.maximum(np.bincount(pair, weights)[pair], 1e-9))


def _both_in(study: Study, rows: Numbers) -> Mask:
    contest = study.contest[rows]
    return np.asarray(np.bincount(contest)[contest] == 2)


def _pair_counts(study: Study, selection: Selection, lost: Floats, decided: Mask) -> dict[str, Any]:
    """The published audits' figures: pairs by the majority of their trials, and the binomial test."""
    rows, of_a = selection.rows, (selection.sample.arm == 0) & _both_in(study, selection.rows)
    pair, on_top = study.column("pair")[rows], study.column("place")[rows] == 0
    chosen, pairs = of_a & decided, len(np.unique(pair[of_a]))
    lead = np.bincount(pair[chosen], 1 - 2 * lost[chosen])[np.unique(pair[chosen])]
    a_kept, b_kept, split = (int(side.sum()) for side in (lead > 0, lead < 0, lead == 0))
    met = np.unique(pair * len(study.faces) + study.person[rows])
    identities, answered = study.people(rows), of_a & (study.column("fate")[rows] < Fate.FAILED)
    return {
        "pairs": pairs,
        "identities": identities,
        "a_kept": a_kept,
        "b_kept": b_kept,
        "split": split,
        "undecided": pairs - len(lead),
        "binomial_p": binomial_p(a_kept, b_kept) if len(met) == identities else None,
        "decided": int(chosen.sum()) / max(int(of_a.sum()), 1),
        "a_on_top": float(on_top[answered].mean()) if chosen.any() else None,
        "top": float((on_top != lost)[chosen].mean()) if chosen.any() else None,
    }


def is_broad(subject: Subject) -> bool:
    """Whether it is of everyone, in a whole scene or among the lone faces."""
    return subject.general and subject.where in ({}, ALONE)
