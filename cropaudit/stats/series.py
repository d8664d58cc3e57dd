"""Find changes in a series of runs that is looked at after every run, for as long as it lasts.

The series has one allowance for a false alarm, which the looks spend between them. What a look
finds depends only on the runs up to it, so a later run never takes a confirmed change back.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cropaudit.stats.boxes import Answers, Boxes
from cropaudit.stats.change import Totals, Watchlist, is_gap, size
from cropaudit.stats.estimate import ALPHA
from cropaudit.stats.results import Result
from cropaudit.stats.study import Study

HALF_SPENT = 52
"""Half of the measures' α is spent by this look: a year of weekly runs."""
WINDOWS = (1, 2, 4, 8)
"""So many of the latest runs are set against those before them. A small change needs the longer ones."""
FOR_BOXES = 0.2
"""The share of α for other boxes. Half goes on the first look, since later ones have whole runs to go by."""
LIKELY = 0.1
"""A main figure that moves so far, and would be significant in a single comparison, is a likely change."""
OUTAGE = 0.1
"""Failures that move less than this, for everyone alike, are put down to the network."""


@dataclass(frozen=True)
class Shift:
    since: int
    """The first run that behaves in the new way, as far as could be told when it was noticed."""
    noticed: int
    changes: tuple[Result, ...]
    """The measures that moved. Where they alone confirm it, `p_adjusted` allows for every possible look."""
    confirmed: bool = True


def spent_on(look: int, half_spent: int = HALF_SPENT) -> float:
    """The share of α for the first, second, ... look. The shares add up to 1."""
    return half_spent / ((look + half_spent - 1) * (look + half_spent))


class _Stretches:
    """The latest two stretches of runs in which every box stayed the same."""

    def __init__(self) -> None:
        self.old, self.new, self.still = 1, 0, 1
        self.edge: Boxes | None = None
        self.flaky = self.trusted = False

    def see(self, boxes: Boxes | None, first_look: bool) -> None:
        self.still = self.still + 1 if boxes and boxes.same else 1
        if not boxes or not boxes.exact or (boxes.differ and not boxes.same_pixels):
            self.old, self.new = 1, 0
            self.flaky |= bool(boxes and not boxes.exact)
        elif boxes.differ:
            self.flaky |= self.new == 1 and not boxes.new_version
            self.old, self.new, self.edge = self.new or self.old, 1, boxes
            # Rechecks say nothing of a cropper that holds still within a run and differs in each.
            rechecked = bool(boxes.rechecks) and (first_look or boxes.new_version)
            self.trusted = not self.flaky and (self.old > 1 or rechecked)
        elif self.new:
            self.new += 1
        else:
            self.old += 1

    @property
    def p(self) -> float:
        """By chance, a picture's odd boxes could have fallen in any of the runs, or in a recheck."""
        if not (self.new and self.edge):
            return 1.0
        ways = math.comb(self.old + self.new, self.new) // (1 + (self.old == self.new))
        return math.exp(-self.edge.differ * math.log(ways)) * (self.edge.p if self.trusted else 1)


def shifts(runs: Iterable[tuple[Study, Answers]], watched: Watchlist, croppers: int = 1) -> Iterator[Shift]:
    """Each confirmed change, after which the runs before it are set aside, and each look at which one is
    likely. `croppers` share α.
    """
    boxes, totals = _Stretches(), list[Totals]()
    last, doubted = None, 0

    def moved(window: int, inflation: float, after: Totals | None = None) -> tuple[Result, ...]:
        before = totals[-window - 1]
        found = watched.moved(before, after or totals[-1] - before, inflation * croppers)
        return tuple(e for e in found if e.measure != "failed" or is_gap(e) or size(e) >= OUTAGE)

    def every_move(window: int) -> tuple[Result, ...]:
        """Other boxes are evidence enough, so the main figures are told however little they moved."""
        found = watched.changes(totals[-window - 1], totals[-1] - totals[-window - 1])
        return tuple(each for each in found if each.biased or (each.whole and size(each)))

    for number, (study, run) in enumerate(runs):
        look = watched.totals(study)
        totals.append(totals[-1] + look if totals else look)
        if last:
            boxes.see(Boxes.between(last, run), number == 1)
        last = run
        if boxes.still >= len(totals):
            continue
        windows = [window for window in WINDOWS if window < len(totals)]
        inflation = len(windows) / (1 - FOR_BOXES) / spent_on(number)
        if boxes.p < ALPHA * FOR_BOXES * spent_on(number, 1) / croppers:
            window = boxes.new
            yield Shift(number - window + 1, number, every_move(window))
        elif any(moved(window, inflation) for window in windows):
            splits = {
                window: found for window in range(1, len(totals)) if (found := moved(window, inflation))
            }
            window = min(splits, key=lambda each: _clearest(splits[each]))
            yield Shift(number - window + 1, number, splits[window])
        else:
            by_boxes = boxes.trusted and 0 < boxes.new <= WINDOWS[-1]
            window = boxes.new if by_boxes else doubted + 1
            large = tuple(each for each in moved(window, 1, look) if each.whole and size(each) >= LIKELY)
            if doubted := window * bool(large or by_boxes):
                yield Shift(number - window + 1, number, every_move(window) if by_boxes else large, False)
            continue
        earlier, doubted = totals[-window - 1], 0
        totals[:] = [total - earlier for total in totals[-window:]]
        boxes.old, boxes.new = boxes.new or boxes.old, 0


def _clearest(moved: Sequence[Result]) -> tuple[float, float]:
    # With few people many splits reach the least p that there is, and the size of the change decides.
    return min((change.p_adjusted, -size(change)) for change in moved)
