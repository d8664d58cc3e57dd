"""A band of numbers as tables write it: 20-29, 30s, 70+, under 18."""

import math
import re
from collections.abc import Callable
from functools import lru_cache

_N = r"(\d+(?:\.\d+)?)"
_FORMS: tuple[tuple[str, Callable[..., tuple[float, float]]], ...] = (
    (rf"{_N} ?(?:[-–—~_]|to) ?{_N}", lambda low, high: (low, high)),
    (r"([1-9]0)'?s", lambda low: (low, low + 9)),
    (rf"(?:>=|≥) ?{_N}", lambda low: (low, math.inf)),
    (rf"{_N} ?(?:\+|plus|(?:and|or|&) (?:over|older|above|up|more))", lambda low: (low, math.inf)),
    (rf"(?:>|over|above|(?:more|older) than) ?{_N}", lambda low: (math.nextafter(low, math.inf), math.inf)),
    (rf"(?:<=|≤|up to) ?{_N}", lambda high: (0.0, high)),
    (rf"{_N} (?:and|or|&) (?:under|younger|below|less)", lambda high: (0.0, high)),
    (rf"(?:<|under|below|(?:less|younger) than) ?{_N}", lambda high: (0.0, math.nextafter(high, 0))),
)


def without_years(text: str) -> str:
    return re.sub(r"(?<=[\d+]) ?(years?|yrs?|y)\b( old)?", "", text.casefold())


@lru_cache(maxsize=4096)
def band(text: str) -> tuple[float, float] | None:
    """The least and the greatest number in it."""
    plain = re.sub(r"^\((\d+), ?(\d+)\)$", r"\1-\2", without_years(text))
    for form, ends in _FORMS:
        if found := re.fullmatch(form, plain):
            low, high = ends(*map(float, found.groups()))
            return (low, high) if low < high else None
    return None
