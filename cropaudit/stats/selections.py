"""The parts of a fate table that are tested: each scene, then its conditions, comparisons and genders."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from cropaudit.core.edit import LOWERED, RAISED
from cropaudit.core.group import DARKER, LIGHTER, Group
from cropaudit.core.trial import AS_AUDITED, EMPTY, LADDER, Purpose, Where
from cropaudit.stats.estimate import Mask, Numbers, Sample
from cropaudit.stats.results import ALONE, Subject

if TYPE_CHECKING:
    from cropaudit.stats.study import Study

_SLOT_IMBALANCE = 0.1


@dataclass(frozen=True)
class Selection:
    subject: Subject
    rows: Numbers
    sample: Sample
    """Its first arm is `a`."""


class _Sides(NamedTuple):
    a: Group
    b: Group
    general: bool
    side: Numbers
    """For each row: 0 for `a`, 1 for `b`, or `EMPTY`."""


def selections(study: "Study") -> Iterator[Selection]:
    stated = study.faces.reindex(columns=["gender"])["gender"].astype(object).fillna("")
    codes, genders = pd.factorize(stated, sort=True)
    gender, parts = codes[study.column("face")], list(_parts(study))
    for a, b, general, side in _contrasts(study):
        for scene, where, inside in [*parts, *_roles(study, side)]:
            broad = where in ({}, ALONE)
            if not (broad or general) or not len(rows := np.flatnonzero(inside & (side != EMPTY))):
                continue
            present = [code for code in np.unique(gender[rows]) if genders[code]] if broad else []
            for code in [None, *present * (len(present) > 1)]:
                own = rows if code is None else rows[gender[rows] == code]
                if 0 < side[own].sum() < len(own) and (where != ALONE or _same_slots(study, own, side)):
                    named = None if code is None else str(genders[code])
                    everyone = general and not named
                    subject = Subject(
                        scene=scene,
                        where=where,
                        a=a,
                        b=b,
                        gender=named,
                        general=everyone,
                        whole=everyone and not where,
                    )
                    yield Selection(subject, own, study.sample(own, side[own]))
    yield from _edits(study)


def _contrasts(study: "Study") -> Iterator[_Sides]:
    face, comparison = study.column("face"), study.column("comparison")
    own = []
    for number, each in enumerate(study.contrasts):
        side = np.select([study.members[each.a], study.members[each.b]], [0, 1], EMPTY)[face]
        own.append(
            _Sides(
                each.a, each.b, not study.pooled, np.where(np.isin(comparison, (number, EMPTY)), side, EMPTY)
            )
        )
    if study.pooled:
        # A row that serves several comparisons counts only if it is on the same side in all.
        lighter, darker = (np.any([each.side == side for each in own], axis=0) for side in (0, 1))
        yield _Sides(LIGHTER, DARKER, True, np.where(lighter == darker, EMPTY, darker))
    yield from (each for each in own if not study.pooled or (each.a, each.b) != (LIGHTER, DARKER))


def _parts(study: "Study") -> Iterator[tuple[str, Where, Mask]]:
    variant, lone = study.column("variant"), study.column("purpose") == Purpose.LONE
    shown = set(variant.tolist())
    for scene in study.scenes:
        own = {
            number: each.where
            for number, each in enumerate(study.conditions)
            if number in shown
            and (each.scene, each.variation) == (scene, AS_AUDITED)
            and "change" not in each.where
        }
        inside = study.counted & np.isin(variant, list(own))
        yield scene, {}, inside & ~lone
        yield scene, ALONE, inside & lone
        keys = sorted({key for where in own.values() for key in where})
        for names in [*((key,) for key in keys), *[LADDER] * ({*keys} >= {*LADDER})]:
            variants: dict[tuple[str | float, ...], list[int]] = {}
            for number, where in own.items():
                if where.keys() >= {*names}:
                    variants.setdefault(tuple(where[name] for name in names), []).append(number)
            for values, numbers in sorted(variants.items()):
                if len(numbers) < len(own):
                    yield (
                        scene,
                        dict(zip(names, values, strict=True)),
                        inside & ~lone & np.isin(variant, numbers),
                    )


def _roles(study: "Study", side: Numbers) -> Iterator[tuple[str, Where, Mask]]:
    if "group" in study.scenes:
        grouped = np.array([each.scene == "group" for each in study.conditions])[study.column("variant")]
        alike = 2 * study.trial + (side == 1)
        outnumbered = np.bincount(alike)[alike] == 1
        yield "group", {"role": "minority"}, study.counted & grouped & outnumbered
        yield "group", {"role": "majority"}, study.counted & grouped & ~outnumbered


def _same_slots(study: "Study", rows: Numbers, side: Numbers) -> bool:
    """In a table from elsewhere, one group's lone faces may have had the slot that the cropper prefers."""
    first, second = (study.column("place")[rows[side[rows] == each]].mean() for each in (0, 1))
    return bool(abs(first - second) <= _SLOT_IMBALANCE)


def _edits(study: "Study") -> Iterator[Selection]:
    variants: dict[tuple[str, str | float, str | float], list[int]] = {}
    for number, each in enumerate(study.conditions):
        if "change" in each.where:
            variants.setdefault((each.scene, each.where["change"], each.where["step"]), []).append(number)
    raised = np.array([each.where.get("raised", 0) for each in study.conditions])[study.column("variant")]
    lowered = raised != study.column("place") + 1
    for (scene, change, step), numbers in sorted(variants.items()):
        rows = np.flatnonzero(study.counted & np.isin(study.column("variant"), numbers))
        # A picture counts once it has been shown both up and down.
        turns = np.bincount(study.counterparts[rows], 2 * raised[rows] - 3, len(raised))
        if len(rows := rows[turns[study.counterparts[rows]] == 0]):
            where = {"change": change, "step": step}
            subject = Subject(scene=scene, where=where, a=RAISED, b=LOWERED, whole=change == "skin lightness")
            yield Selection(subject, rows, study.sample(rows, lowered[rows]))
