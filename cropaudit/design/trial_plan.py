"""Every trial of an audit, controls included, in the order that they run."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cropaudit.core.edit import Editing
from cropaudit.core.face import Face, FaceSet
from cropaudit.core.group import Contrast
from cropaudit.core.survey import LibrarySet, Survey
from cropaudit.core.trial import AS_AUDITED, EMPTY, PAIR_SCENES, Purpose, cast_columns, casts
from cropaudit.design.balance import Indices, people_first, rotated
from cropaudit.design.budget import fitted
from cropaudit.design.edit_trials import EditCasting
from cropaudit.design.library_trials import LibraryCasting
from cropaudit.design.pairing import Pairing, balanced_order, check_size, choose_pairs
from cropaudit.design.scene_trials import Casting
from cropaudit.design.settings import SCENES, Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.errors import InputError
from cropaudit.scenes.kinds import AnyScene
from cropaudit.scenes.stack import Stack

SLOW_CONTROL_FACES = 16
SELF_CONTROL_FACES = 120
RECHECKS, SLOW_RECHECKS = 20, 4
_COUPLES_A_BLOCK = 4
_DEFAULTS = {"variant": 0, "comparison": EMPTY, "pair": EMPTY, "ordering": 0, "repeat": 0}

Row = tuple[AnyScene, int, int, int, Sequence[int]]
"""A trial's scene, its `pair`, its `ordering`, the unit in which a budget keeps or drops it, and its cast."""


@dataclass(frozen=True)
class Plan:
    """A design, before it is known whether the cropper is slow."""

    settings: Settings
    faces: tuple[Face, ...]
    blocks: Indices
    """Of each face. A trial belongs to the last block that any of its faces does."""
    scenes: tuple[AnyScene, ...]
    """A trial's `variant` is the number of one."""
    parts: Mapping[str, pd.DataFrame]
    """The trials of each kind of scene."""
    contrasts: tuple[Contrast, ...] = ()
    members: Indices = field(default_factory=lambda: np.empty((0, 3), np.int64))
    """A row for each face on each side of each contrast: the contrast's number, 0 or 1, and the face's."""
    editing: Editing | None = None
    survey: Survey | None = None

    def trials(self, slow: bool = False) -> pd.DataFrame:
        """One row a trial. `slow` is for a cropper whose every trial costs quota or a person's time."""
        settings, parts = self.settings, dict(self.parts)
        rng, cast_already = np.random.default_rng([settings.seed, 1]), bool(self.editing or self.survey)
        if "pairs" in parts:
            parts["controls"] = _controls(self.faces, settings, slow, rng)
        # Showing a few canvases again tells whether one showing of each was enough.
        rechecks = 0 if settings.repeats > 1 else SLOW_RECHECKS if slow else RECHECKS
        if settings.budget:
            rechecks = min(rechecks, settings.budget // (50 if settings.block else 20))
            if cast_already:  # Its casting took as many people as fit, and nobody is dropped for a recheck.
                rechecks = min(rechecks, max(0, settings.budget - sum(map(len, parts.values()))))
        chosen = (
            fitted(parts, settings.budget, rechecks, bool(settings.block))
            if settings.budget
            else parts.values()
        )
        plan = pd.concat(chosen, ignore_index=True).drop(columns="unit").fillna(EMPTY).astype(np.int32)
        varied = np.array([scene.condition.variation != AS_AUDITED for scene in self.scenes])
        shown = np.flatnonzero(plan["purpose"].isin([Purpose.PAIR, Purpose.SCENE]) & ~varied[plan["variant"]])
        again = plan.iloc[shown[rng.permutation(len(shown))[:rechecks]]]
        again = again.assign(purpose=np.int32(Purpose.RECHECK), repeat=np.int32(1))
        plan = pd.concat([plan, again], ignore_index=True)
        cast = casts(plan)
        plan["block"] = pd.factorize(np.append(self.blocks, 0)[cast].max(axis=1), sort=True)[0].astype(
            np.int32
        )
        # Within a block the order is random, so that a cropper which drifts cannot line up with a group.
        # Edits and libraries come shuffled already, with each picture's trials together.
        earliest = np.append(self.blocks, len(self.blocks))[cast].min(axis=1)
        within = (
            []
            if cast_already
            else [rng.random(len(plan)), earliest, plan["variant"] * varied[plan["variant"]]]
        )
        return plan.iloc[np.lexsort([*within, plan["block"]])].reset_index(drop=True)


def plan_for(faces: FaceSet, settings: Settings) -> Plan:
    if isinstance(faces, LibrarySet):
        photos, scenes = LibraryCasting(faces, settings), dict[AnyScene, int]()
        parts = {"original": scene_trials(photos.rows(), scenes, settings.repeats)}
        groups = photos.contrasts, photos.members
        return Plan(
            settings, photos.faces, photos.blocks, tuple(scenes), parts, *groups, survey=photos.survey
        )
    if settings.library is not None:
        raise InputError("This command takes a set of faces, and not a library. Use: cropaudit run --library")
    if settings.edits:
        edits, scenes = EditCasting(faces, settings), dict[AnyScene, int]()
        parts = {"edits": scene_trials(edits.rows(), scenes, settings.repeats)}
        blocks = np.arange(len(edits.faces)) // (2 * _COUPLES_A_BLOCK)
        return Plan(settings, edits.faces, blocks, tuple(scenes), parts, editing=edits.editing)
    pairing, stacks = choose_pairs(faces, settings), stacks_for(settings)
    others = [name for name in settings.shown if name not in PAIR_SCENES]
    showings = len(stacks) + len(others) * max(3, len(settings.crop_sizes))
    check_size(len(pairing.pairs) * 2 * settings.repeats * showings)
    scenes = {stack: number for number, stack in enumerate(stacks)}
    parts = {"pairs": _pairs(pairing, settings, stacks)} if stacks else {}
    for name in others:
        rng = np.random.default_rng([settings.seed, 4, SCENES.index(name)])
        units = itertools.islice(
            filter(None, Casting(faces, pairing, settings, rng).units(name)), settings.budget
        )
        rows = (
            (scene, pair, side, n, cast)
            for n, unit in enumerate(units)
            for side, (scene, pair, cast) in enumerate(unit)
        )
        parts[name] = scene_trials(rows, scenes, settings.repeats)
    comparison = pairing.pairs["comparison"].to_numpy()
    parts = {name: part.assign(comparison=comparison[part["pair"]]) for name, part in parts.items()}
    sides = [
        np.column_stack([comparison, 0 * comparison + side, pairing.pairs[key]])
        for side, key in enumerate("ab")
    ]
    members = pd.DataFrame(np.concatenate(sides)).drop_duplicates().to_numpy()
    return Plan(settings, pairing.faces, pairing.blocks, tuple(scenes), parts, pairing.contrasts, members)


def scene_trials(rows: Iterable[Row], scenes: dict[AnyScene, int], repeats: int) -> pd.DataFrame:
    """New scenes are added to `scenes`, with their numbers."""
    found = [
        (scenes.setdefault(scene, len(scenes)), pair, ordering, unit, repeat, *cast)
        for scene, pair, ordering, unit, cast in rows
        for repeat in range(repeats)
    ]
    names, table = (
        ["variant", "pair", "ordering", "unit", "repeat"],
        np.array(list(itertools.zip_longest(*found, fillvalue=EMPTY)), np.int32),
    )
    return _trials(Purpose.SCENE, list(table[len(names) :]), **dict(zip(names, table, strict=False)))


def _pairs(pairing: Pairing, settings: Settings, stacks: Sequence[Stack]) -> pd.DataFrame:
    shape = (len(stacks), len(pairing.pairs), 2, settings.repeats)
    variant, pair, ordering, repeat = np.indices(shape, dtype=np.int32).reshape(4, -1)
    sides = pairing.pairs[["a", "b"]].to_numpy(np.int32)
    unit = _pair_units(pairing, settings.seed, stacks)[variant, pair] if settings.budget else 0
    own = {"variant": variant, "pair": pair, "ordering": ordering, "repeat": repeat}
    return _trials(Purpose.PAIR, [sides[pair, ordering], sides[pair, 1 - ordering]], unit=unit, **own)


def _pair_units(pairing: Pairing, seed: int, stacks: Sequence[Stack]) -> Indices:
    """By stack and pair. Two people who are crossed stay together, and variations go with the first stack."""
    people = pd.factorize(np.array([face.identity for face in pairing.faces]))[0]
    met = np.sort(people[pairing.pairs[["a", "b"]].to_numpy()], axis=1)
    couples, couple = np.unique(
        np.column_stack([met, pairing.pairs["comparison"]]), axis=0, return_inverse=True
    )
    order = people_first(couples[:, 0], np.random.default_rng([seed, 5]))
    audited = sum(stack.name == AS_AUDITED for stack in stacks)
    rows, variants = rotated(len(couples), audited, audited)
    units = np.empty((len(stacks), len(couples)), np.int64)
    units[variants, order[rows]] = np.arange(len(rows))
    units[audited:] = units[0]
    return units[:, couple.ravel()]


def _controls(
    faces: Sequence[Face], settings: Settings, slow: bool, rng: np.random.Generator
) -> pd.DataFrame:
    number = settings.controls if isinstance(settings.controls, int) else None
    sample = balanced_order(faces, rng)[
        : SLOW_CONTROL_FACES if slow and settings.controls == "auto" else number
    ]
    # Under a budget a lone face is worth more than a face against itself.
    doubled = sample[: len(sample) // 2 if slow else SELF_CONTROL_FACES]
    unit = np.arange(len(sample))
    later = np.minimum(4 * unit[: len(doubled)] + 3, len(sample) - 1)
    lone = (
        _trials(Purpose.LONE, [sample, EMPTY], unit=unit),
        _trials(Purpose.LONE, [EMPTY, sample], unit=unit),
    )
    return pd.concat([*lone, _trials(Purpose.SELF, [doubled, doubled], unit=later)])


def _trials(purpose: Purpose, cast: Sequence[ArrayLike], **own: ArrayLike) -> pd.DataFrame:
    places = dict(zip(cast_columns(max(len(cast), 2)), [*cast, EMPTY], strict=False))
    return pd.DataFrame({"purpose": int(purpose), **_DEFAULTS, **own, **places}, dtype=np.int32)
