"""What people said about themselves, as totals that single nobody out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import pandas as pd

from cropaudit.phrases import count
from cropaudit.tone.scales import SCALES

FEWEST_NAMED = 3


@dataclass(frozen=True)
class Tally:
    people: int = 0
    counts: tuple[tuple[str, int], ...] = ()
    """Only the descriptions that at least `FEWEST_NAMED` people share."""

    def __str__(self) -> str:
        parts = [f"{name}: {number}" for name, number in self.counts]
        if parts and (rest := self.people - sum(number for _, number in self.counts)):
            parts.append(f"others: {rest}")
        return count(self.people, "person", "people") + (f" ({'; '.join(parts)})" if parts else "")


@dataclass(frozen=True)
class Rating:
    people: int = 0
    mean: float | None = None
    """From 1 to 5. None when so few answered that it would tell on them."""


@dataclass(frozen=True)
class Totals:
    own_tone: Tally = Tally()
    groups: Tally = Tally()
    confidence: Rating = Rating()
    comfort: Rating = Rating()

    def sentences(self) -> list[str]:
        said = [
            f"{what} by {tally}."
            for what, tally in (("Own tone was marked", self.own_tone), ("A group was given", self.groups))
            if tally.people
        ]
        return said + [
            f"{rating.people} people rated their {what} at {rating.mean:.1f} of 5 on average."
            for what, rating in (("confidence", self.confidence), ("comfort", self.comfort))
            if rating.mean is not None
        ]


def tally(descriptions: Iterable[str]) -> Tally:
    counts = Counter(filter(None, descriptions))
    return Tally(counts.total(), tuple(sorted(item for item in counts.items() if item[1] >= FEWEST_NAMED)))


def rating(marks: Sequence[int | None]) -> Rating:
    given = [mark for mark in marks if mark is not None]
    return Rating(len(given), fmean(given) if len(given) >= FEWEST_NAMED else None)


def own_tone_totals(ranges: pd.DataFrame) -> Tally:
    people = ranges.dropna(subset=["own"]).drop_duplicates("annotator")
    marks = zip(people["scale"], people["own"], strict=True)
    return tally(f"category {SCALES[scale].category_at(own)}" for scale, own in marks)
