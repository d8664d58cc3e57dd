"""Choose, from a seed, which faces meet."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.face import Face, FaceSet
from cropaudit.core.group import Contrast, Group, lighter_than
from cropaudit.design import blocks
from cropaudit.design.balance import Indices
from cropaudit.design.by_column import comparisons_by
from cropaudit.design.comparison_text import parse_comparison
from cropaudit.design.settings import Settings
from cropaudit.errors import InputError, unknown
from cropaudit.phrases import count, gender_noun

MAX_TRIALS = 20_000_000


@dataclass(frozen=True)
class Pairing:
    faces: tuple[Face, ...]
    """The faces that are in some pair."""
    contrasts: tuple[Contrast, ...]
    pairs: pd.DataFrame
    """`comparison` numbers a contrast, `a` and `b` number faces, and `gender` is what both share."""
    partners: Indices
    """For each pair, the face that `a` is matched with before any crossing: its own twin, if it has one."""
    blocks: Indices
    """Of each face."""


@dataclass(frozen=True)
class _Stratum:
    """One comparison within one gender."""

    comparison: int
    gender: str | None
    groups: tuple[Group, Group]
    sides: tuple[Indices, Indices]

    def noun(self, side: int) -> str:
        noun = self.groups[side].noun
        return noun if self.gender is None else f"{noun.removesuffix(' faces')} {gender_noun(self.gender)}"


def choose_pairs(faceset: FaceSet, settings: Settings) -> Pairing:
    rng = np.random.default_rng([settings.seed, 0])
    faces = _some_people(faceset, settings.people, rng)
    people = pd.factorize(np.array([face.identity for face in faces]))[0]
    named = [parse_comparison(text, faceset.faces) for text in settings.comparisons]
    every = (each for text in settings.by for each in comparisons_by(text, faces) if each[::-1] not in named)
    groups = list(dict.fromkeys([*named, *every]))
    if twice := [f"{a.name} vs {b.name}" for a, b in groups if (b, a) in groups]:
        raise InputError(f"The comparison {twice[0]} is given in both directions. Keep one.")
    cells = list(_cells(faces, groups, settings.genders))
    wanted = settings.pairs if isinstance(settings.pairs, int) else None
    if settings.pairing == "twins" and not faceset.info.twins:
        raise InputError(f"{faceset.info.name} has no twins. Leave out the pairing, or use --faces twins.")

    free = settings.pairing == "auto" or (settings.pairing == "crossed" and not faceset.info.twins)
    block = None
    if settings.pairing == "sampled" or (settings.pairs == "all" and free):
        if settings.pairs == "auto":
            raise InputError("Sampled pairs need a number. Add --pairs N, or --pairs all.")
        total = sum(wanted or len(cell.sides[0]) * len(cell.sides[1]) for cell in cells)
        check_size(total * 2 * settings.repeats)
        chosen = [_sampled(cell, people, wanted, faceset.info.twins, rng) for cell in cells]
        shortfalls = [
            f"{cell.noun(0)} ({len(cell.sides[0])}) and {cell.noun(1)} ({len(cell.sides[1])}) make "
            f"{count(len(pairs), 'pair')}, short by {(wanted or 1) - len(pairs):,}"
            for cell, pairs in _unfilled(cells, chosen, wanted, settings)
        ]
    else:
        twins = faceset.info.twins and settings.pairing != "separate"
        if settings.block and settings.pairing == "crossed" and not (wanted or settings.unique_people):
            fewest = min(
                len({f.identity for f in faces if each.holds(f)}) for both in groups for each in both
            )
            number = max(1, fewest * (1 if twins else 2) // settings.block)
            block = blocks.dealt([side for cell in cells for side in cell.sides], people, number, rng)
            chosen = [blocks.matched(*cell.sides, people, block, twins, rng) for cell in cells]
        else:
            chosen = _separate(cells, people, wanted, twins, settings.unique_people, rng)
        unfilled = _unfilled(cells, chosen, wanted, settings)
        shortfalls = _short_groups(cells, unfilled, people, wanted or 1, settings.unique_people)
    if shortfalls:
        raise InputError(
            f"{faceset.info.name} cannot fill this design: {'; '.join(shortfalls)}. Ask for "
            + "fewer pairs or " * bool(wanted)
            + "other comparisons, "
            + "let people meet more than once (--pairs all), " * (settings.pairs != "all")
            + "or use a larger set."
        )

    used, numbered = np.unique(np.concatenate(chosen), return_inverse=True)
    a, b = numbered.reshape(-1, 2).T
    sizes = [len(pairs) for pairs in chosen]
    table = {
        "comparison": np.repeat([cell.comparison for cell in cells], sizes),
        "gender": pd.Categorical([cell.gender or "" for cell in cells]).repeat(sizes),
    }
    partners = b
    if settings.pairing == "crossed":
        ends = np.cumsum(sizes)[:-1]
        if block is not None:  # Twins are traded within a block, if it has two people to trade them.
            starts = np.flatnonzero(np.diff(block[people[used[a]]])) + 1
            cuts = np.unique([0, *ends, *starts, len(a)])
            roomy = cuts[1:-1][np.minimum(np.diff(cuts)[:-1], np.diff(cuts)[1:]) > 1]
            ends = np.union1d(ends, roomy).astype(int)
        own = np.split(people[used[a]] == people[used[b]], ends)
        b = np.concatenate(list(map(_crossed, np.split(b, ends), own)))
    if block is None:
        persons = pd.factorize(people[used])[0]
        of_face = blocks.in_order_of_meeting(np.column_stack([a, b]), persons, rng)[persons]
    else:
        of_face = block[people[used]]
    contrasts = tuple(Contrast(a, b, lighter_than(a, b)) for a, b in groups)
    pairs_table = pd.DataFrame({**table, "a": a, "b": b})
    return Pairing(tuple(faces[index] for index in used), contrasts, pairs_table, partners, of_face)


def _crossed(twins: Indices, own: NDArray[np.bool_]) -> Indices:
    """Neighbours trade twins, to meet each other in both tones. An odd one out joins the last two."""
    if not own.any():
        return twins
    if len(twins) < 2:
        raise InputError("Crossed pairs need two people of each gender. Use more people, or more pairs.")
    order = np.minimum(np.arange(len(twins)) ^ 1, len(twins) - 1)
    if len(twins) % 2:
        order[-2:] = order[-2:][::-1]
    return np.asarray(twins[order])


def check_size(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise InputError(
            f"This design has {trials:,} trials for each cropper, over the limit of {MAX_TRIALS:,}. "
            "Ask for fewer pairs or repeats."
        )


def _some_people(faceset: FaceSet, number: int | None, rng: np.random.Generator) -> Sequence[Face]:
    if number is None:
        return faceset.faces
    people = list({face.identity: face for face in faceset.faces}.values())
    if number > len(people):
        raise InputError(f"{faceset.info.name} has {len(people)} people, not {number}. Ask for fewer.")
    chosen = {
        people[index].identity for index in balanced_order(people, rng, not faceset.info.twins)[:number]
    }
    return [face for face in faceset.faces if face.identity in chosen]


def balanced_order(faces: Sequence[Face], rng: np.random.Generator, by_tone: bool = True) -> Indices:
    """A shuffle whose every beginning holds each gender and category about equally often."""
    order = rng.permutation(len(faces))
    strata = pd.Series([f"{faces[index].gender} {by_tone and faces[index].category}" for index in order])
    turn = strata.groupby(strata).cumcount().to_numpy()
    return np.asarray(order[turn.argsort(kind="stable")], dtype=np.int64)


def _cells(
    faces: Sequence[Face], groups: list[tuple[Group, Group]], genders: Sequence[str]
) -> Iterator[_Stratum]:
    present = sorted({face.gender for face in faces})
    for gender in genders:
        if gender not in (*present, "any"):
            raise unknown("gender in this set", gender, [*filter(None, present), "any"])
    for number, (a, b) in enumerate(groups):
        matched = not (a.gender or b.gender or "any" in genders or present == [""])
        for gender_or_any in (genders or present) if matched else [None]:
            first, second = (
                np.flatnonzero([group.holds(face) and gender_or_any in (None, face.gender) for face in faces])
                for group in (a, b)
            )
            yield _Stratum(number, gender_or_any, (a, b), (first, second))


def _sampled(
    cell: _Stratum, people: Indices, wanted: int | None, twins: bool, rng: np.random.Generator
) -> Indices:
    a, b = cell.sides
    total = len(a) * len(b)
    in_b = Counter(people[b].tolist())
    own = 0 if twins else sum(in_b[person] for person in people[a].tolist())
    picks = np.arange(total) if wanted is None else rng.choice(total, min(total, wanted + own), replace=False)
    pairs = np.column_stack([a[picks // max(len(b), 1)], b[picks % max(len(b), 1)]])
    return np.asarray(pairs[twins | (people[pairs[:, 0]] != people[pairs[:, 1]])][:wanted], dtype=np.int64)


def _separate(
    cells: list[_Stratum],
    people: Indices,
    wanted: int | None,
    twins: bool,
    unique: bool,
    rng: np.random.Generator,
) -> list[Indices]:
    """Nobody is in two pairs of a comparison or, if `unique`, of the audit. Cells draw in turn."""

    def draws(a: list[int], b: list[int], taken: set[int]) -> Iterator[tuple[int, int]]:
        twin_of = {people[face]: face for face in b} if twins else {}
        if not any(people[face] in twin_of for face in a):
            twin_of = {}
        others = iter(b)
        for face in a:
            if (person := people[face]) in taken or (twin_of and person not in twin_of):
                continue
            free = (other for other in others if people[other] not in taken and people[other] != person)
            if (other := twin_of[person] if twin_of else next(free, None)) is None:
                return
            taken.update((person, people[other]))
            yield face, other

    taken: dict[int, set[int]] = {}
    drawing = {
        number: draws(
            rng.permutation(cell.sides[0]).tolist(),
            rng.permutation(cell.sides[1]).tolist(),
            taken.setdefault(-1 if unique else cell.comparison, set()),
        )
        for number, cell in enumerate(cells)
    }
    chosen: list[list[tuple[int, int]]] = [[] for _ in cells]
    while drawing:
        for number, source in list(drawing.items()):
            if len(chosen[number]) == wanted or (pair := next(source, None)) is None:
                del drawing[number]
            else:
                chosen[number].append(pair)
    return [np.array(pairs, dtype=np.int64).reshape(-1, 2) for pairs in chosen]


def _unfilled(
    cells: list[_Stratum], chosen: list[Indices], wanted: int | None, settings: Settings
) -> list[tuple[_Stratum, Indices]]:
    """With no number or gender asked for, a gender may drop out, but a whole comparison may not."""
    filled = {cell.comparison for cell, pairs in zip(cells, chosen, strict=True) if len(pairs)}
    return [
        (cell, pairs)
        for cell, pairs in zip(cells, chosen, strict=True)
        if len(pairs) < (wanted or 1) and (wanted or settings.genders or cell.comparison not in filled)
    ]


def _short_groups(
    cells: list[_Stratum],
    unfilled: list[tuple[_Stratum, Indices]],
    people: Indices,
    wanted: int,
    unique: bool,
) -> list[str]:
    uses = Counter(cell.noun(side) for cell in cells for side in (0, 1))
    shortfalls = []
    for cell, pairs in unfilled:
        short = []
        for side in (0, 1):
            have, need = len(set(people[cell.sides[side]])), wanted * (uses[cell.noun(side)] if unique else 1)
            if have < need:
                short.append(f"it has {have} {cell.noun(side)} and needs {need}, short by {need - have}")
        shortfalls += short or [
            f"{cell.noun(0)} and {cell.noun(1)} share people, so they make {count(len(pairs), 'pair')}, "
            f"short by {wanted - len(pairs)}"
        ]
    return list(dict.fromkeys(shortfalls))
