"""A group is a selection from the face table, and a contrast is two groups to compare."""

import dataclasses
import re
from dataclasses import dataclass
from itertools import groupby
from typing import Self

from cropaudit.core.face import Face
from cropaudit.core.trait import TERM, Trait
from cropaudit.phrases import gender_noun

TONES: dict[str, tuple[int, ...]] = {"lighter": (1, 2), "darker": (3, 4)}
_SPELLINGS = TONES | {"light": TONES["lighter"], "dark": TONES["darker"]}
_HAVING = {"yes": "with", "true": "with", "no": "without", "false": "without"}
_NAME = re.compile(
    rf"(?:(?P<tone>[1-4](?:\+[1-4])*|{'|'.join(_SPELLINGS)})(?:[ _-]|$))?"
    r"(?P<gender>female|male)? ?(?:group:(?P<label>.+))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Group:
    categories: tuple[int, ...] = ()
    gender: str = ""
    traits: tuple[Trait, ...] = ()
    """Conditions on any other columns. A face must meet them all."""
    title: str = ""
    """Someone else's name for it, which may say nothing of who is in it."""

    @classmethod
    def named(cls, name: str) -> Self:
        """For a name that comes from a file. Inside the program a group stays a value."""
        start, *terms = TERM.split(name)
        if not (found := _NAME.fullmatch(start.rstrip())):
            return cls(title=name)
        traits = [Trait("group", "=", found["label"])] if found["label"] else []
        traits += map(Trait, terms[::3], terms[1::3], map(str.strip, terms[2::3]))
        tone = (found["tone"] or "").lower()
        categories = _SPELLINGS.get(tone) or tuple(map(int, re.findall(r"\d", tone)))
        group = cls(categories, (found["gender"] or "").lower(), tuple(traits))
        return group if group.name == name else dataclasses.replace(group, title=name)

    @property
    def known(self) -> bool:
        """Whether it says who is in it."""
        return bool(self.categories or self.gender or self.traits)

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of the face table that it reads."""
        own = [name for name, used in (("category", self.categories), ("gender", self.gender)) if used]
        return tuple(dict.fromkeys([*own, *(trait.column for trait in self.traits)]))

    @property
    def name(self) -> str:
        """As JSON and CSV have it."""
        words = (self._tone, self.gender, *map(str, self.traits))
        return self.title or " ".join(filter(None, words))

    @property
    def noun(self) -> str:
        """In the plural: "category 1 faces", "lighter women"."""
        if self.title or self.columns == ("group",) or self.gender not in ("", "female", "male"):
            return f"“{self.name.removeprefix('group:')}” faces"
        tone = self._tone if self._tone in ("", *TONES) else f"category {self._tone}"
        adjectives = [word for trait in self.traits if (word := trait.adjective)]
        others = [trait for trait in self.traits if not trait.adjective]
        parts = [
            _phrase(column, list(traits)) for column, traits in groupby(others, lambda trait: trait.column)
        ]
        words = (tone, *adjectives, gender_noun(self.gender) if self.gender else "faces", ", ".join(parts))
        return " ".join(filter(None, words))

    @property
    def _tone(self) -> str:
        words = {categories: word for word, categories in TONES.items()}
        return words.get(self.categories, "+".join(map(str, self.categories)))

    def holds(self, face: Face) -> bool:
        return (
            (not self.categories or face.category in self.categories)
            and self.gender in ("", face.gender)
            and all(trait.holds(face) for trait in self.traits)
        )

    def __str__(self) -> str:
        return self.name


LIGHTER, DARKER = (Group(categories) for categories in TONES.values())
EVERYONE = Group()


@dataclass(frozen=True)
class Contrast:
    a: Group
    b: Group
    ordered: bool = False
    """Whether `a` is lighter than `b`. Where all are, they are pooled into one overall test."""


def lighter_than(a: Group, b: Group) -> bool:
    """Whether `a` is lighter than `b` and otherwise the same."""
    alike = a.gender == b.gender and _terms(a) == _terms(b)
    return alike and bool(a.categories and b.categories) and max(a.categories) < min(b.categories)


def may_overlap(a: Group, b: Group) -> bool:
    """Whether one face can be in both, as in "1" and "lighter female"."""
    tones = not (a.categories and b.categories) or bool(set(a.categories) & set(b.categories))
    apart = any(
        x.column == y.column and x.test == y.test == "=" and x.value.casefold() != y.value.casefold()
        for x in a.traits
        for y in b.traits
    )
    return a.known and b.known and tones and len({a.gender, b.gender} - {""}) < 2 and not apart


def _phrase(column: str, traits: list[Trait]) -> str:
    if len(traits) == 1 and traits[0].test == "=" and (word := _HAVING.get(traits[0].value.casefold())):
        return f"{word} {column.replace('_', ' ')}"
    return ("aged " if column == "age" else f"with {column} ") + " and ".join(each.words for each in traits)


def _terms(group: Group) -> set[str]:
    return {str(trait).casefold() for trait in group.traits}
