"""What there is to ask about a set, the least certain first."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cropaudit.annotate.relabelling import is_given
from cropaudit.core.face import Face, FaceSet
from cropaudit.tables import read_table

_TOSS_UP = 0.5


@dataclass(frozen=True)
class Question:
    faces: tuple[Face, ...]
    """One face, whose tone is asked; or two, which may be one person."""

    @property
    def is_pair(self) -> bool:
        return len(self.faces) == 2

    @cached_property
    def key(self) -> str:
        """It holds the checksums, so that an answer never passes to another picture of the same name."""
        return json.dumps([[face.id, face.sha256] for face in self.faces])

    @cached_property
    def groups(self) -> set[str]:
        return {" ".join(face.group.casefold().split()) for face in self.faces} - {""}

    @property
    def confidence(self) -> float:
        face = self.faces[0]
        if self.is_pair:
            return _TOSS_UP
        if face.category is None:
            return 0
        if face.confidence is None:
            return 1 if is_given(face) else _TOSS_UP
        return face.confidence

    @property
    def doubtful(self) -> bool:
        return self.is_pair or self.faces[0].doubtful or self.faces[0].category is None


def questions(faces: FaceSet) -> list[Question]:
    found = [Question((face,)) for face in faces.faces] + _unsure_pairs(faces)
    # Ties are shuffled, the same way each time, because a set is often sorted by tone or by person.
    return sorted(found, key=lambda asked: (asked.confidence, hashlib.sha256(asked.key.encode()).digest()))


def _unsure_pairs(faces: FaceSet) -> list[Question]:
    path = faces.folder / "unsure.csv"
    if not path.is_file() or len(path.read_bytes().strip().splitlines()) < 2:
        return []
    table = read_table(path, ["face_a", "face_b"])
    known = {face.id: face for face in faces.faces}
    named = zip(table.text("face_a", required=True), table.text("face_b", required=True), strict=True)
    # A face may have been deleted from the set since the duplicate check ran.
    pairs = {(min(pair), max(pair)) for pair in named if len(set(pair) & known.keys()) == 2}
    return [Question((known[a], known[b])) for a, b in pairs]


def with_current_names(key: str, names: Mapping[str, Sequence[str]]) -> str:
    """A question's key after its faces were renamed. `names` has the faces of each checksum."""
    shown = [
        [name if name in (now := names.get(checksum, [name])) else now[0], checksum]
        for name, checksum in json.loads(key)
    ]
    return json.dumps(sorted(shown))


def names_by_checksum(faces: Iterable[Face]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for face in faces:
        if face.sha256:
            names.setdefault(face.sha256, []).append(face.id)
    return names
