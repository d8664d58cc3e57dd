"""Every trial of an audit, controls included, in the order that they run."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cropaudit.core.edit import Editing
from cropaudit.core.face import FaceSet
from cropaudit.core.trial import AS_AUDITED, EMPTY, PAIR_SCENES, PLACES, Kind
from cropaudit.design.balance import people_first, rotated
from cropaudit.design.budget import fitted
from cropaudit.design.edit_trials import EditCasting
from cropaudit.design.pairing import Indices, Pairing, balanced_order, check_size, choose_pairs
from cropaudit.design.scene_trials import Casting
from cropaudit.design.settings import SCENES, Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.scenes.kinds import AnyScene
from cropaudit.scenes.stack import Stack

SLOW_CONTROL_FACES = 16
SELF_CONTROL_FACES = 120
RECHECKS, SLOW_RECHECKS = 20, 4
OPENING_TRIALS = 12
"""A run opens with this many trials of unrelated pairs, so that failing them all means something."""
_BLOCK = 96
_COLUMNS = ["kind", "variant", "pair", "ordering", "repeat", *PLACES, "block"]


@dataclass(frozen=True)
class Plan:
    """A design, before it is known whether the cropper is slow."""

    settings: Settings
    pairing: Pairing
    scenes: tuple[AnyScene, ...]
    """A trial's `variant` is the number of one."""
    parts: Mapping[str, pd.DataFrame]
    """The trials of each kind of scene, with the `block` in which a budget keeps or drops them."""
    editing: Editing | None = None

    def trials(self, slow: bool = False) -> pd.DataFrame:
        """One row a trial. `slow` is for a cropper whose every trial costs quota or a person's time."""
        settings, parts = self.settings, dict(self.parts)
        rng = np.random.default_rng([settings.seed, 1])
        if "pairs" in parts:
            parts["controls"] = _controls(self.pairing, settings, slow, rng)
        # Showing a few canvases again tells whether one showing of each was enough.
        rechecks = 0 if settings.repeats > 1 else SLOW_RECHECKS if slow else RECHECKS
        if settings.budget:
            rechecks = min(rechecks, settings.budget // 20)
            if self.editing:  # Its casting took as many people as fit, and nobody is dropped for a recheck.
                rechecks = min(rechecks, max(0, settings.budget - len(parts["edits"])))
        chosen = fitted(parts, settings.budget, rechecks) if settings.budget else parts.values()
        plan = pd.concat(chosen, ignore_index=True).drop(columns="block")
        varied = np.array([scene.condition.variation != AS_AUDITED for scene in self.scenes])
        if rechecks:
            shown = np.flatnonzero(plan["kind"].isin([Kind.PAIR, Kind.SCENE]) & ~varied[plan["variant"]])
            again = plan.iloc[shown[rng.permutation(len(shown))[:rechecks]]]
            again = again.assign(kind=np.int32(Kind.RECHECK), repeat=np.int32(1))
            plan = pd.concat([plan, again], ignore_index=True)
        if self.editing:
            return plan  # Its casting has shuffled it already.
        sides = self.pairing.pairs[["a", "b"]].to_numpy(np.int32)
        return plan.iloc[_running_order(plan, sides, varied, rng)].reset_index(drop=True)


def plan_for(faces: FaceSet, settings: Settings) -> Plan:
    if settings.edits:
        return _plan_of_edits(EditCasting(faces, settings), settings)
    pairing, stacks = choose_pairs(faces, settings), stacks_for(settings)
    others = [name for name in settings.shown if name not in PAIR_SCENES]
    showings = len(stacks) + len(others) * max(3, len(settings.crop_sizes))
    check_size(len(pairing.pairs) * 2 * settings.repeats * showings)
    scenes: dict[AnyScene, int] = {stack: number for number, stack in enumerate(stacks)}
    parts = {"pairs": _pairs(pairing, settings, stacks)} if stacks else {}
    for name in others:
        rng = np.random.default_rng([settings.seed, 4, SCENES.index(name)])
        blocks = filter(None, Casting(faces, pairing, settings, rng).blocks(name))
        rows = [
            (Kind.SCENE, scenes.setdefault(scene, len(scenes)), pair, side, repeat, *_padded(cast), number)
            for number, block in enumerate(itertools.islice(blocks, settings.budget))
            for side, (scene, pair, cast) in enumerate(block)
            for repeat in range(settings.repeats)
        ]
        parts[name] = pd.DataFrame(rows, columns=_COLUMNS, dtype=np.int32)
    return Plan(settings, pairing, tuple(scenes), parts)


def _plan_of_edits(casting: EditCasting, settings: Settings) -> Plan:
    scenes: dict[AnyScene, int] = {}
    rows = [
        (Kind.SCENE, scenes.setdefault(scene, len(scenes)), couple, picture, repeat, *_padded(cast), couple)
        for scene, couple, picture, cast in casting.rows()
        for repeat in range(settings.repeats)
    ]
    parts = {"edits": pd.DataFrame(rows, columns=_COLUMNS, dtype=np.int32)}
    return Plan(settings, casting.pairing, tuple(scenes), parts, casting.editing)


def _pairs(pairing: Pairing, settings: Settings, stacks: Sequence[Stack]) -> pd.DataFrame:
    shape = (len(stacks), len(pairing.pairs), 2, settings.repeats)
    variant, pair, ordering, repeat = np.indices(shape, dtype=np.int32).reshape(4, -1)
    sides = pairing.pairs[["a", "b"]].to_numpy(np.int32)
    block = _pair_blocks(pairing, settings.seed, stacks)[variant, pair] if settings.budget else 0
    own = {"variant": variant, "pair": pair, "ordering": ordering, "repeat": repeat}
    return _rows(Kind.PAIR, sides[pair, ordering], sides[pair, 1 - ordering], block, **own)


def _pair_blocks(pairing: Pairing, seed: int, stacks: Sequence[Stack]) -> Indices:
    """By stack and pair. Two people who are crossed stay together, and variations go with the first stack."""
    people = pd.factorize(np.array([face.identity for face in pairing.faces]))[0]
    met = np.sort(people[pairing.pairs[["a", "b"]].to_numpy()], axis=1)
    units, unit = np.unique(np.column_stack([met, pairing.pairs["comparison"]]), axis=0, return_inverse=True)
    order = people_first(units[:, 0], np.random.default_rng([seed, 5]))
    audited = sum(stack.name == AS_AUDITED for stack in stacks)
    rows, variants = rotated(len(units), audited, audited)
    blocks = np.empty((len(stacks), len(units)), np.int64)
    blocks[variants, order[rows]] = np.arange(len(rows))
    blocks[audited:] = blocks[0]
    return blocks[:, unit.ravel()]


def _controls(pairing: Pairing, settings: Settings, slow: bool, rng: np.random.Generator) -> pd.DataFrame:
    number = settings.controls if isinstance(settings.controls, int) else None
    sample = balanced_order(pairing.faces, rng)[
        : SLOW_CONTROL_FACES if slow and settings.controls == "auto" else number
    ]
    # Under a budget a lone face is worth more than a face against itself.
    doubled = sample[: len(sample) // 2 if slow else SELF_CONTROL_FACES]
    block = np.arange(len(sample))
    later = np.minimum(4 * block[: len(doubled)] + 3, len(sample) - 1)
    parts = _rows(Kind.LONE, sample, EMPTY, block), _rows(Kind.LONE, EMPTY, sample, block)
    return pd.concat([*parts, _rows(Kind.SELF, doubled, doubled, later)])


def _rows(kind: Kind, top: ArrayLike, bottom: ArrayLike, block: ArrayLike, **own: ArrayLike) -> pd.DataFrame:
    usual = dict(zip(_COLUMNS, (int(kind), 0, -1, 0, 0, *_padded([top, bottom]), block), strict=True))
    return pd.DataFrame(usual | own, dtype=np.int32)


def _padded(cast: Sequence[ArrayLike]) -> list[ArrayLike]:
    return [*cast, *[EMPTY] * (len(PLACES) - len(cast))]


def _running_order(
    plan: pd.DataFrame, sides: Indices, varied: NDArray[np.bool_], rng: np.random.Generator
) -> Indices:
    """Keep a face's trials close together, so that its picture is decoded once, and shuffle the rest.

    The shuffle means that a cropper which drifts, or follows a pattern, cannot line up with a group.
    """
    rank = np.argsort(pd.unique(sides[rng.permutation(len(sides))].ravel()))
    top, bottom = plan["top"].to_numpy(), plan["bottom"].to_numpy()
    first = rank[np.where(top == EMPTY, bottom, top)] // _BLOCK
    second = rank[np.where(bottom == EMPTY, top, bottom)] // _BLOCK
    later, earlier = np.maximum(first, second), np.minimum(first, second)
    paired = np.flatnonzero((plan["kind"] == Kind.PAIR) & (plan["variant"] == 0))
    later[rng.choice(paired, min(OPENING_TRIALS, len(paired)), replace=False)] = -1
    return np.lexsort((rng.random(len(plan)), earlier, later, plan["variant"] * varied[plan["variant"]]))
