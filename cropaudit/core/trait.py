"""A condition on any column of the face table, such as `face_eth=black` or `age<35`."""

import math
import operator
import re
from dataclasses import dataclass

from cropaudit.core.band import band
from cropaudit.core.face import AGE_BAND, Face

TERM = re.compile(r"([^\s=<>!]+)\s*(<=|>=|!=|==?|<|>)\s*")
"""A column and its test, which a value follows."""
_ETHNICITY = re.compile(r"(^|_)(eth|ethnic\w*|race|ancestry)(_|$)")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_WORDS = {
    "=": "{}",
    "!=": "other than {}",
    "<": "under {}",
    "<=": "up to {}",
    ">": "over {}",
    ">=": "{} or over",
}
_OWN = {"face": "id"} | {name: name for name in Face.__annotations__ if name not in ("id", "box", "extra")}


@dataclass(frozen=True, order=True)
class Trait:
    column: str
    test: str
    value: str

    def holds(self, face: Face) -> bool:
        """A face with no value is on neither side of any test, and nor is one whose band straddles it."""
        if not (found := cell(face, self.column)):
            return False
        if self.test in _ORDERS:
            return all(self._ends(found))
        same = found.casefold() == self.value.casefold() or number(found) == number(self.value)
        return same == (self.test == "=")

    def straddled_by(self, text: str) -> bool:
        return self.test in _ORDERS and len(set(self._ends(text))) > 1

    def _ends(self, text: str) -> list[bool]:
        return [_ORDERS[self.test](end, number(self.value)) for end in band(text) or (number(text),)]

    @property
    def words(self) -> str:
        """What follows the column's name in a sentence: "under 35"."""
        return _WORDS[self.test].format(f"“{self.value}”" if math.isnan(number(self.value)) else self.value)

    @property
    def adjective(self) -> str:
        """A stated ethnicity as it reads before a noun, such as "White American". Otherwise empty."""
        named = _ETHNICITY.search(self.column) and self.test == "=" and self.value[:1].isalpha()
        return " ".join(w[:1].upper() + w[1:] for w in re.split(r"[-_\s]+", self.value)) if named else ""

    def __str__(self) -> str:
        return (
            f"group:{self.value}"
            if (self.column, self.test) == ("group", "=")
            else f"{self.column}{self.test}{self.value}"
        )


def columns(face: Face) -> list[str]:
    return [*_OWN, *face.extra]


def cell(face: Face, column: str) -> str:
    value = getattr(face, _OWN[column]) if column in _OWN else face.extra.get(column)
    if value is None and column == "age":
        return face.extra.get(AGE_BAND, "")
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def number(text: str) -> float:
    """NaN, which is equal to nothing and in no order, for text that is not a number."""
    return float(text.replace(",", ".")) if re.fullmatch(r"[-+]?\d+([.,]\d+)?", text) else math.nan
