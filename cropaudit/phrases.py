"""How numbers and commands are written in a sentence."""

import os
import re
import shlex
from collections.abc import Sequence

_PEOPLE = {"female": "women", "male": "men"}


def percent(share: float | None) -> str:
    """A whole percentage that never rounds "almost all" to all, or "a few" to none."""
    if share is None:
        return "–"
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"


def interval(bounds: tuple[float, float]) -> str:
    return f"{percent(bounds[0])} to {percent(bounds[1])}"


def span(shares: Sequence[float]) -> str:
    """From the least to the greatest, or one figure where they are written alike."""
    return " to ".join(dict.fromkeys(map(percent, (min(shares), max(shares)))))


def p_value(p: float | None) -> str:
    if p is None:
        return "–"
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def count(number: int, one: str = "", many: str = "") -> str:
    return f"{number:,} {one if number == 1 or not one else many or one + 's'}".strip()


def gender_noun(gender: str) -> str:
    return _PEOPLE.get(gender, f"people of gender “{gender}”" if gender else "people of unstated gender")


def points(change: float | None) -> str:
    return "–" if change is None else f"{round(change * 100):+d}".replace("-", "−").replace("+0", "0")


def points_within(gap: float, low: float, high: float) -> str:
    return "{} ({} to {})".format(*(points(each).lstrip("+") for each in (gap, low, high)))


def listed(items: Sequence[str], joiner: str = "and") -> str:
    return f"{', '.join(items[:-1])} {joiner} {items[-1]}" if items[1:] else "".join(items)


def sentence_case(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the rest, such as a user's own names, as it is."""
    return text[:1].upper() + text[1:]


def command_line(*words: object, windows: bool = os.name == "nt") -> str:
    """As this machine's shell takes it. On Windows, double quotes suit both cmd and PowerShell."""
    if not windows:
        return shlex.join(map(str, words))
    texts = (str(word).replace('"', '""') for word in words)
    return " ".join(text if re.fullmatch(r"[\w.:/\\+-]+", text) else f'"{text}"' for text in texts)
