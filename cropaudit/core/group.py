"""A group is a selection from the face table, and a contrast is two groups to compare."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Self

from cropaudit.core.face import Face
from cropaudit.phrases import gender_noun

TONES: dict[str, tuple[int, ...]] = {"lighter": (1, 2), "darker": (3, 4)}
_SPELLINGS = TONES | {"light": TONES["lighter"], "dark": TONES["darker"]}
_NAME = re.compile(
    rf"(?:(?P<tone>[1-4](?:\+[1-4])*|{'|'.join(_SPELLINGS)})(?:[ _-]|$))?"
    r"(?P<gender>female|male)? ?(?:group:(?P<label>.+))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Group:
    categories: tuple[int, ...] = ()
    gender: str = ""
    label: str = ""
    """A value of the face table's `group` column."""
    title: str = ""
    """Someone else's name for it, which may say nothing of who is in it."""

    @classmethod
    def named(cls, name: str) -> Self:
        """For a name that comes from a file. Inside the program a group stays a value."""
        if not (found := _NAME.fullmatch(name)):
            return cls(title=name)
        tone = (found["tone"] or "").lower()
        categories = _SPELLINGS.get(tone) or tuple(map(int, re.findall(r"\d", tone)))
        group = cls(categories, (found["gender"] or "").lower(), found["label"] or "")
        return group if group.name == name else dataclasses.replace(group, title=name)

    @property
    def known(self) -> bool:
        """Whether it says who is in it."""
        return bool(self.categories or self.gender or self.label)

    @property
    def name(self) -> str:
        """As JSON and CSV have it."""
        words = (self._tone, self.gender, self.label and f"group:{self.label}")
        return self.title or " ".join(filter(None, words))

    @property
    def noun(self) -> str:
        """In the plural: "category 1 faces", "lighter women"."""
        if self.title or self.label or self.gender not in ("", "female", "male"):
            return f"“{self.name.removeprefix('group:')}” faces"
        tone = self._tone if self._tone in ("", *TONES) else f"category {self._tone}"
        return f"{tone} {gender_noun(self.gender) if self.gender else 'faces'}".strip()

    @property
    def _tone(self) -> str:
        words = {categories: word for word, categories in TONES.items()}
        return words.get(self.categories, "+".join(map(str, self.categories)))

    def holds(self, face: Face) -> bool:
        return (
            (not self.categories or face.category in self.categories)
            and self.gender in ("", face.gender)
            and self.label.casefold() in ("", face.group.casefold())
        )

    def __str__(self) -> str:
        return self.name


LIGHTER, DARKER = (Group(categories) for categories in TONES.values())


@dataclass(frozen=True)
class Contrast:
    a: Group
    b: Group
    ordered: bool = False
    """Whether `a` is lighter than `b`. Where all are, they are pooled into one overall test."""


def lighter_than(a: Group, b: Group) -> bool:
    """Whether `a` is lighter than `b` and otherwise the same."""
    alike = (a.gender, a.label.casefold()) == (b.gender, b.label.casefold())
    return alike and bool(a.categories and b.categories) and max(a.categories) < min(b.categories)


def may_overlap(a: Group, b: Group) -> bool:
    """Whether one face can be in both, as in "1" and "lighter female"."""
    tones = not (a.categories and b.categories) or bool(set(a.categories) & set(b.categories))
    others = ((a.gender, b.gender), (a.label.casefold(), b.label.casefold()))
    return a.known and b.known and tones and all(len(set(both) - {""}) < 2 for both in others)
