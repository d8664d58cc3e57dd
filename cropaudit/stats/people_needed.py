"""How many more people an inconclusive audit needs."""

import math

from cropaudit.stats.estimate import Estimate
from cropaudit.stats.power import POWER, Rules, fewest, spread_around
from cropaudit.stats.results import Comparison


def more_people(test: Comparison, rules: Rules) -> int | None:
    """More for each group, in the same design, to reach a verdict four times in five.

    It takes the measured rate for the true one, and each new person to tell as much as those so far.
    """
    rate = 0.5 if test.rate is None else test.rate
    worth = test.effective_size / test.people if test.effective_size else 1.0
    all_split = test.people > 1 and not test.a_kept and not test.b_kept

    def enough(people: int) -> bool:
        size = people * worth
        variance = 0 if all_split else rate * (1 - rate) / size
        chances = rules.chances(spread_around(rate, variance), lambda found: Estimate(found, size, people))
        return chances.biased + chances.equivalent >= POWER

    people = fewest(enough, max(test.people + 1, 2))
    return None if people is None else 5 * math.ceil((people - test.people) / 5)
