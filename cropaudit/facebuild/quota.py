"""Keep count of a quota for each category and gender, and choose what to ask a model for next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from cropaudit.facebuild.prompts import SKINS

Stratum = tuple[int, str]
"""A category and a gender."""

_FAITH = (1.2, 0.6, 0.35, 0.25)
"""Imagined hits in two tries, by how many categories a word for skin is meant to lie from the wanted one."""


@dataclass
class Quota:
    each: int
    categories: Sequence[int]
    genders: Sequence[str]
    patience: int
    have: Counter[Stratum] = field(default_factory=Counter)
    asked: Counter[Stratum] = field(default_factory=Counter)
    fruitless: Counter[Stratum] = field(default_factory=Counter)
    """Pictures asked for a cell since it last gained a face."""
    unusable: int = 0
    """Pictures in a row with no face to measure."""
    _tried: Counter[tuple[str, str]] = field(default_factory=Counter)
    _gave: Counter[tuple[str, str, int | None]] = field(default_factory=Counter)

    @property
    def cells(self) -> list[Stratum]:
        return [(category, gender) for category in self.categories for gender in self.genders]

    @property
    def short(self) -> list[Stratum]:
        return [cell for cell in self.cells if self.has_room(cell)]

    def has_room(self, cell: Stratum) -> bool:
        return cell in self.cells and self.have[cell] < self.each

    def next_cell(self) -> Stratum | None:
        """The emptiest cell that is still worth a try, so that a set cut short is as even as it can be."""
        hopeful = [cell for cell in self.short if self.fruitless[cell] < self.patience]
        if not hopeful or self.unusable >= self.patience:
            return None
        return min(hopeful, key=lambda cell: (self.have[cell], self.asked[cell]))

    def skin_for(self, cell: Stratum) -> str:
        """The word that has most often given this category: models paint lighter or darker than told."""
        category, gender = cell

        def promise(skin: str) -> float:
            hits = self._gave[gender, skin, category] + _FAITH[abs(SKINS[skin] - category)]
            return hits / (self._tried[gender, skin] + 2)

        return max(SKINS, key=promise)

    def note(self, asked: Stratum, skin: str, measured: int | None) -> bool:
        """Count one picture. True if it fills a place: in the measured category, whichever was asked for."""
        gender = asked[1]
        self.asked[asked] += 1
        self.fruitless[asked] += 1
        self._tried[gender, skin] += 1
        self._gave[gender, skin, measured] += 1
        self.unusable = 0 if measured else self.unusable + 1
        if not measured or not self.has_room((measured, gender)):
            return False
        self.have[measured, gender] += 1
        self.fruitless[measured, gender] = 0
        return True
