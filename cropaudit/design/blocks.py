"""Deal people into blocks. Any number of finished blocks is a balanced audit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cropaudit.design.balance import Indices

_USUAL_BLOCKS, _FEWEST_PEOPLE, _MOST_FACES = 15, 8, 96


def dealt(sides: Sequence[Indices], people: Indices, blocks: int, rng: np.random.Generator) -> Indices:
    """The block of each person. `sides` has the faces of each group, and all blocks share each."""
    member = np.zeros((people.max() + 1, len(sides)), bool)
    for number, faces in enumerate(sides):
        member[people[faces], number] = True
    stratum = np.unique(member, axis=0, return_inverse=True)[1].ravel()
    return np.asarray(np.lexsort((rng.random(len(member)), stratum)).argsort() % blocks)


def matched(
    a: Indices, b: Indices, people: Indices, block: Indices, twins: bool, rng: np.random.Generator
) -> Indices:
    """Pairs of faces within each block, with one face of each person on a side.

    A person meets their own twin if they have one. Otherwise the smaller group's people meet several of the
    larger's, so that nobody is left out.
    """
    turn = np.lexsort((rng.random(len(block)), block)).argsort()

    def one_each(faces: Indices) -> Indices:
        faces = rng.permutation(faces)
        return np.asarray(faces[np.unique(turn[people[faces]], return_index=True)[1]])

    a, b = one_each(a), one_each(b)
    if twins and np.isin(people[a], people[b]).any():
        return np.column_stack([a[np.isin(people[a], people[b])], b[np.isin(people[b], people[a])]])
    pairs = [np.empty((0, 2), np.int64)]
    for number in np.unique(block[people[np.append(a, b)]]) if len(a) and len(b) else ():
        own = [rng.permutation(side[block[people[side]] == number]) for side in (a, b)]
        length = max(map(len, own))
        filled = (
            np.resize(side, length) if len(side) else rng.choice(every, length)
            for side, every in zip(own, (a, b), strict=True)
        )
        pairs.append(np.column_stack(list(filled)))
    found = np.concatenate(pairs)
    return np.asarray(found[people[found[:, 0]] != people[found[:, 1]]])


def in_order_of_meeting(pairs: Indices, people: Indices, rng: np.random.Generator) -> Indices:
    """For a design whose people were not dealt: each person's block, with partners kept close together.

    A block is small enough for a worker to keep its pictures decoded.
    """
    order = pd.unique(people[pairs[rng.permutation(len(pairs))].ravel()])
    most = max(2, _MOST_FACES * len(order) // len(people))
    size = min(max(_FEWEST_PEOPLE, len(order) // _USUAL_BLOCKS), most)
    return np.asarray(order.argsort() // size)
