"""The pictures that did not make it into a set, and whether they fall on some groups more than others."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import pandas as pd

from cropaudit.tables import read_table, write_csv

FILE = "rejected.csv"


class Reason(StrEnum):
    NO_FACE = "no face"
    SEVERAL_FACES = "several faces"
    TOO_SMALL = "too small"
    TOO_LARGE = "too large"
    UNREADABLE = "unreadable"
    DUPLICATE = "duplicate"
    MISSING = "missing"
    REMOVED = "removed"
    NO_TONE = "no tone"
    SURPLUS = "surplus"


MISSES = (Reason.NO_FACE, Reason.SEVERAL_FACES, Reason.TOO_SMALL)
"""The reasons that rest on the detector."""
EXAMINED = (*MISSES, Reason.NO_TONE, Reason.SURPLUS, Reason.REMOVED)
"""The reasons of pictures that the detector saw, each once."""


@dataclass(frozen=True)
class Refusal:
    reason: Reason
    detail: str


@dataclass(frozen=True)
class Rejection:
    source: str
    reason: str
    detail: str
    gender: str = ""
    category: str = ""
    """As labelled, or as asked of a model. Never measured."""
    group: str = ""


_COLUMNS = [field.name for field in dataclasses.fields(Rejection)]


def save_rejections(folder: Path, rejections: Sequence[Rejection]) -> None:
    write_csv(folder / FILE, pd.DataFrame(map(dataclasses.astuple, rejections), columns=_COLUMNS))


def load_rejections(folder: Path) -> list[Rejection]:
    path = folder / FILE
    if not path.is_file() or len(path.read_bytes().strip().splitlines()) < 2:
        return []
    table = read_table(path, _COLUMNS[:2])
    return [Rejection(*row) for row in zip(*map(table.text, _COLUMNS), strict=True)]
