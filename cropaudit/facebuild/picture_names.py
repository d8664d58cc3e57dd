"""Which column of a table names the pictures, and which pictures each of its cells means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from cropaudit.columns import which
from cropaudit.tables import Table

_EXTENSION = re.compile(r"(?<=[^/])\.[a-z][a-z0-9]{1,3}$")
_END_OF_ID = re.compile(r"(?<=[^\W_])(?=[\W_])|(?<=\d)(?=[^\W\d])")
_RIVAL = 0.9
"""A column that names this share as many pictures as the best one could be the right one."""


class Way(IntEnum):
    """How a cell was matched. Where two cells claim a picture, the surer way has it."""

    NAME = 0
    STEM = 1
    """With another extension, or without the zeros that a spreadsheet takes off 001."""
    PERSON = 2
    """The name of a folder, or an id that begins the names of files."""


@dataclass(frozen=True)
class Naming:
    column: str
    pictures: dict[str, list[str]]
    """For each cell that names any."""
    people: set[str]
    """The cells that name a person, and so all of that person's pictures."""
    shortened: bool
    """Whether the cells fit only once their leading folders are dropped."""


class Finder:
    def __init__(self, folders: Iterable[str], sources: Sequence[str]) -> None:
        """`sources` are the pictures' paths, and `folders` the names of the folders that they lie in."""
        self._folders = set(map(_folded, folders))
        self._exact = {unicodedata.normalize("NFC", source): source for source in sources}
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._index: dict[Way, dict[str, list[str]]] = {way: defaultdict(list) for way in Way}
        for source in sources:
            self._whole[path := _folded(source)].append(source)
            stems = _endings(_EXTENSION.sub("", path))
            above = (path[:at] for at, letter in enumerate(path) if letter == "/")
            people = [ending for folder in above for ending in _endings(folder)]
            people += [stems[-1][: end.start()] for end in _END_OF_ID.finditer(stems[-1])]
            keys = ([*_endings(path), *stems], map(_unpadded, stems), map(_unpadded, people))
            for way, names in zip(Way, keys, strict=True):
                for name in set(names):
                    self._index[way][name].append(source)

    def find(self, cell: str, shorten: bool = False) -> tuple[Way, list[str]] | None:
        plain = re.sub(r"^(\./)+|/$", "", re.sub(r"[\\/]+", "/", cell))
        if plain in self._exact:
            return Way.NAME, [self._exact[plain]]
        endings = _endings(_folded(plain))
        # Folders are dropped only up to one named like ours, or a/1.jpg would take the place of 1.jpg.
        within = [rest for path, rest in pairwise(endings) if path.partition("/")[0] in self._folders]
        for name in endings if shorten else (endings[0], *within):
            for way, found in (
                (Way.NAME, self._whole.get(name) or self._index[Way.NAME].get(name)),
                (Way.STEM, self._index[Way.STEM].get(_unpadded(_EXTENSION.sub("", name)))),
                (Way.PERSON, self._index[Way.PERSON].get(_unpadded(name))),
            ):
                if found:
                    return way, found
        return None

    def naming(self, table: Table, column: str) -> Naming:
        cells = [cell for cell in table.cells[column].unique() if cell]
        for shorten in (False, True):
            if found := {cell: match for cell in cells if (match := self.find(cell, shorten))}:
                break
        # Of two ids that begin a name, the longer is meant.
        ranks = {cell: (way, -len(cell) * (way == Way.PERSON)) for cell, (way, _) in found.items()}
        surest: dict[str, tuple[Way, int]] = {}
        for cell in sorted(found, key=ranks.__getitem__):
            for source in found[cell][1]:
                surest.setdefault(source, ranks[cell])
        pictures = {
            cell: own
            for cell, (_, sources) in found.items()
            if (own := [source for source in sources if surest[source] == ranks[cell]])
        }
        return Naming(column, pictures, {cell for cell in pictures if found[cell][0] == Way.PERSON}, shorten)

    def best(self, table: Table, columns: Iterable[str]) -> Naming | None:
        """The column that tells the most pictures apart, unless another nearly does and disagrees."""
        namings = sorted(
            (self.naming(table, column) for column in columns), key=lambda one: -len(one.pictures)
        )
        if not namings or not (best := namings[0]).pictures:
            return None
        rivals = [
            other.column
            for other in namings[1:]
            if len(other.pictures) >= _RIVAL * len(best.pictures) and _disagree(table, best, other)
        ]
        if rivals:
            raise which(table, "file", [best.column, *rivals])
        return best


def _disagree(table: Table, first: Naming, second: Naming) -> bool:
    """Whether some picture would get its labels from other rows by one than by the other."""

    def rows(naming: Naming) -> dict[str, set[object]]:
        found = defaultdict(set)
        for row, cell in table.cells[naming.column].items():
            for source in naming.pictures.get(cell, ()):
                found[source].add(row)
        return found

    ours, theirs = rows(first), rows(second)
    shared = ours.keys() & theirs.keys()
    return not shared or any(not ours[source] & theirs[source] for source in shared)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _unpadded(name: str) -> str:
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", name)
