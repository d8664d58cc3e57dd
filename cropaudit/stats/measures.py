"""Who is lost, cut or given no answer: each measure, for each contrast, in each scene and condition."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.fate import Fate
from cropaudit.core.group import DARKER, LIGHTER, Group
from cropaudit.core.trial import AS_AUDITED, LADDER, PAIR_SCENES, Kind, Where
from cropaudit.stats.estimate import ALPHA, holm
from cropaudit.stats.gap import Sample
from cropaudit.stats.results import Measured, Verdict
from cropaudit.stats.study import Study

MEASURES: Mapping[str, tuple[Fate, ...]] = {
    "lost": (Fate.LOST,),
    # A lost face counts as cut too, or losing faces would improve a cropper's figure.
    "cut": (Fate.CUT, Fate.LOST),
    "failed": (Fate.FAILED,),
}
ALONE: Where = {"alone": True}
"""The lone faces of a pair scene."""
_SLOT_IMBALANCE = 0.1

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Cell:
    """The appearances behind one row of measures."""

    scene: str
    where: Where
    a: Group
    b: Group
    gender: str | None
    whole: bool
    rows: NDArray[np.intp]
    """Positions in the fate table."""
    sample: Sample


def measures(
    study: Study, found: Sequence[Cell] | None = None, fates: NDArray[np.int8] | None = None
) -> tuple[Measured, ...]:
    """The whole scenes share half of the measures' α by Holm's method, and the cells the other half.

    A simulation may give the cells, and fates in place of the study's own.
    """
    fates = study.appearances.rows["fate"].to_numpy() if fates is None else fates
    unknown = study.appearances.rows["unplaced"].to_numpy()
    harmed = {
        name: np.isin(fates, harms) & ~unknown
        for name, harms in MEASURES.items()
        if name != "cut" or study.knows_cuts
    }
    tests = [
        _measured(name, cell, values[cell.rows], unknown[cell.rows], margin_for(cell, study.margin))
        for cell in (cells(study) if found is None else found)
        for name, values in harmed.items()
    ]
    share = 2 * ALPHA / study.measures_alpha
    for whole in (True, False):
        # What befell nobody, or everybody, could show no gap however the groups were drawn, so it needs no α.
        family = [
            n for n, test in enumerate(tests) if test.whole == whole and 0 < test.a_rate + test.b_rate < 2
        ]
        for number, p in zip(family, holm([tests[n].p for n in family]).tolist(), strict=True):
            p = min(1.0, p * share)
            verdict: Verdict = "biased" if p < ALPHA else tests[number].verdict
            tests[number] = dataclasses.replace(tests[number], p_adjusted=p, verdict=verdict)
    return tuple(tests)


def margin_for(cell: Cell, margin: float) -> float:
    """One face of a pair is lost whenever the other is kept, so 60% to 40% is a gap of twice the margin."""
    return margin * (2 if cell.scene in PAIR_SCENES and cell.where != ALONE else 1)


def _measured(name: str, cell: Cell, harmed: Mask, unknown: Mask, margin: float) -> Measured:
    """Darker pictures may be harder to match, so what went unmatched must be able neither to make a gap nor
    to hide one. Tests and intervals hold whatever became of those people.
    """
    found, b_count = cell.sample.gap(harmed), int(harmed[cell.sample.in_b].sum())
    least = most = found
    if unknown.any():
        least, most = (cell.sample.gap(harmed | (unknown & (cell.sample.in_b == b))) for b in (False, True))
    ci, ci90 = ((least.interval(level)[0], most.interval(level)[1]) for level in (1 - ALPHA, 1 - 2 * ALPHA))
    return Measured(
        measure=name,
        scene=cell.scene,
        where=cell.where,
        a=cell.a,
        b=cell.b,
        gender=cell.gender,
        people=cell.sample.identities,
        a_rate=found.a_rate,
        b_rate=found.b_rate,
        gap=found.gap,
        ci=ci,
        p=1.0 if least.gap < 0 < most.gap else max(least.p, most.p),
        p_adjusted=1.0,
        verdict="equivalent" if max(map(abs, ci90)) <= margin else "inconclusive",
        whole=cell.whole,
        a_count=int(harmed.sum()) - b_count,
        a_total=cell.sample.sizes[0],
        b_count=b_count,
        b_total=cell.sample.sizes[1],
        ci90=ci90,
        margin=margin,
    )


def cells(study: Study) -> Iterator[Cell]:
    """Each scene as a whole and under each condition; then, as a whole, by comparison and by gender."""
    table, casts = study.appearances.rows, study.appearances.casts
    face, cast = table["face"].to_numpy(), table["cast"].to_numpy()
    genders = pd.Categorical(study.faces.reindex(columns=["gender"], fill_value="")["gender"].fillna(""))
    gender = genders.codes[face]
    for a, b, main, side in _sides(study):
        for scene, where, inside, general in _selections(study, side):
            present = [code for code in np.unique(gender[inside]) if genders.categories[code]]
            for code in [None, *(present if general and len(present) > 1 else ())] if main or general else ():
                rows = np.flatnonzero(inside if code is None else inside & (gender == code))
                if 0 < (in_b := side[rows] == 1).sum() < len(rows):
                    sample = Sample(in_b, study.people[face[rows]], cast[rows], casts)
                    named = None if code is None else str(genders.categories[code])
                    yield Cell(scene, where, a, b, named, main and not where and not named, rows, sample)


def _sides(study: Study) -> Iterator[tuple[Group, Group, bool, NDArray[np.int8]]]:
    """Each contrast, whether it speaks for the audit, and each appearance's side in it: 0, 1, or -1."""
    table, comparison = study.appearances.rows, study.pairs["comparison"].to_numpy()
    face, pair = table["face"].to_numpy(), table["pair"].to_numpy()
    member = np.full((len(study.contrasts), len(study.faces)), -1, np.int8)
    for side, column in enumerate("ab"):
        member[comparison, study.pairs[column].to_numpy()] = side
    if study.pooled:
        # A lone face serves no one comparison, so it counts only if it is on the same side in all.
        on = [(member == side).any(axis=0) for side in (0, 1)]
        alone = np.where(on[0] == on[1], -1, on[1]).astype(np.int8)
        yield LIGHTER, DARKER, True, np.where(pair < 0, alone[face], member[comparison[pair], face])
    for number, contrast in enumerate(study.contrasts if not study.pooled or study.contrasts[1:] else ()):
        serves = (pair < 0) | (comparison[pair] == number)
        yield contrast.a, contrast.b, not study.pooled, np.where(serves, member[number, face], np.int8(-1))


def _selections(study: Study, side: NDArray[np.int8]) -> Iterator[tuple[str, Where, Mask, bool]]:
    """A scene, a condition, its appearances, and whether it is general enough to split further."""
    table = study.appearances.rows
    variant, lone = table["variant"].to_numpy(), (table["kind"] == Kind.LONE).to_numpy()
    audited = {n: each for n, each in enumerate(study.conditions) if each.variation == AS_AUDITED}
    for scene in dict.fromkeys(each.scene for each in audited.values()):
        own = {n: each.where for n, each in audited.items() if each.scene == scene}
        inside = np.isin(variant, list(own)) & (side >= 0)
        yield scene, {}, inside & ~lone, True
        # In a table from elsewhere one group may have had the slot that the cropper prefers.
        slots = [table["place"][inside & lone & (side == each)].mean() for each in (0, 1)]
        if abs(slots[0] - slots[1]) <= _SLOT_IMBALANCE:
            yield scene, ALONE, inside & lone, True
        keys = list(next(iter(own.values())))
        for names in [*((key,) for key in keys), *([LADDER] if set(LADDER) <= set(keys) else ())]:
            numbers: dict[tuple[str | float, ...], list[int]] = {}
            for number, where in own.items():
                numbers.setdefault(tuple(where[name] for name in names), []).append(number)
            for values in sorted(numbers) if len(numbers) > 1 else ():
                chosen = inside & ~lone & np.isin(variant, numbers[values])
                yield scene, dict(zip(names, values, strict=True)), chosen, False
        if "people" in keys:
            alike = 2 * table["trial"].to_numpy(np.intp) + (side == 1)
            outnumbered = np.bincount(alike)[alike] == 1
            yield scene, {"role": "minority"}, inside & outnumbered, False
            yield scene, {"role": "majority"}, inside & ~outnumbered, False
