"""One word for a cropper, from its pair tests and its measures."""

from collections.abc import Mapping, Sequence

from cropaudit.core.trial import LADDER
from cropaudit.stats.results import Doubts, Measured, Verdict


def verdict(
    of_pairs: Verdict,
    measures: Sequence[Measured],
    outcomes: Mapping[str, int],
    doubts: Doubts,
    pairs_only: bool,
) -> Verdict:
    """`of_pairs` is the verdict of the pair tests alone, and `outcomes` counts the pair trials."""
    if of_pairs == "biased" or any(each.verdict == "biased" for each in measures):
        return "biased"
    whole, pairs = [each for each in measures if each.whole], sum(outcomes.values())
    unanswered = any(each.measure == "failed" and each.rate > 0.5 for each in whole)
    # With no lone faces, a cropper that ignores faces cannot be told from one that breaks ties by position.
    faceless = 2 * outcomes["neither"] > pairs or (not doubts.controlled and 2 * outcomes["both"] <= pairs)
    unproven = pairs_only and of_pairs == "uninformative" and faceless
    easy = rung(measures, easiest=True)
    if not whole or unanswered or unproven or doubts.blind or any(each.rate > 0.5 for each in easy):
        return "uninformative"
    unsettled = pairs_only and (doubts.unequal or of_pairs == "inconclusive")
    return (
        "inconclusive" if unsettled or any(each.verdict != "equivalent" for each in whole) else "equivalent"
    )


def rung(measures: Sequence[Measured], easiest: bool, measure: str = "lost") -> list[Measured]:
    """The top or the bottom of the ladder of face size and light, for each contrast."""
    ladder = [each for each in measures if each.measure == measure and tuple(each.where) == LADDER]
    end = (max if easiest else min)((tuple(each.where.values()) for each in ladder), default=None)
    return [each for each in ladder if tuple(each.where.values()) == end]
