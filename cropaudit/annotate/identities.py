"""Turn answers to "is this the same person?" into identities."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

from cropaudit.annotate.collected import Votes
from cropaudit.annotate.relabelling import has_edited_identity
from cropaudit.core.face import Face

Pair = tuple[str, str]


@dataclass(frozen=True)
class Identities:
    of_face: dict[str, str]
    same: tuple[Pair, ...]
    different: tuple[Pair, ...]
    conflicts: tuple[Pair, ...]
    """Judged to be two people, but joined through other faces. One identity is the cautious reading."""


def settle(faces: Sequence[Face], votes: Votes, min_people: int) -> Identities:
    """A majority decides. A tie, or too few answers, changes nothing. The user's correction stands."""
    edited = {face.id for face in faces if has_edited_identity(face)}
    leads = {
        pair: 2 * sum(said.values()) - len(said)
        for pair, said in votes.items()
        if len(said) >= min_people and edited.isdisjoint(pair)
    }
    same = tuple(sorted(pair for pair, lead in leads.items() if lead > 0))
    different = tuple(sorted(pair for pair, lead in leads.items() if lead < 0))
    identity = {face.id: face.identity for face in faces}
    sizes = Counter(identity.values())
    for a, b in different:
        if identity[a] == identity[b] and sizes[identity[a]] == 2:
            identity[b] = b if b.casefold() not in map(str.casefold, sizes) else f"{b} (not {a})"
    people = DisjointSet(identity.values())
    for a, b in same:
        people.merge(identity[a], identity[b])
    joined = {face: min(people.subset(name)) for face, name in identity.items()}
    return Identities(joined, same, different, tuple((a, b) for a, b in different if joined[a] == joined[b]))
