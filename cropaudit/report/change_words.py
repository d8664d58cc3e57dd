"""A change between runs, in words and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cropaudit.core.trial import Condition
from cropaudit.phrases import count, gender_noun, p_value, percent, points
from cropaudit.report import cause_words
from cropaudit.report.measure_words import FATES, label, setting, short_name
from cropaudit.runs.observed import Observed
from cropaudit.stats.boxes import Boxes
from cropaudit.stats.change import is_gap, leading, size
from cropaudit.stats.claims import claim_of
from cropaudit.stats.measures import is_broad
from cropaudit.stats.results import PAIR_RATE, Finding, Result
from cropaudit.stats.summary import pair_rate

REDRAWN = "The pictures may not have been the same pixels, so this need not be a change in the cropper."
ANOTHER_RUN = "A cropper that varies only rarely could do that too, and another run would tell."
_TOLD = 3


def name(change: Result) -> str:
    if change.measure in FATES:
        what = f"faces {FATES[change.measure]} {setting(change)}"
        return (
            f"gap in {what} ({short_name(change.b)} less {short_name(change.a)})" if is_gap(change) else what
        )
    if change.measure == PAIR_RATE:
        among = f" among {gender_noun(change.gender)}" if change.gender else ""
        return f"{change.a.noun} kept over {change.b.noun}{among}"
    return f"the {Condition(change.scene).slots[0]} slot kept"


def change_json(change: Result) -> dict[str, Any]:
    """Where `before` and `after` are gaps, `a_rates` and `b_rates` are the rates behind them."""
    rates, half = change.detail["rates"], 0.5 if change.measure == PAIR_RATE else 1
    before, after = rates[1] if change.measure == PAIR_RATE else (change.a_rate, change.b_rate)
    values = {"measure": name(change), "aspect": change.measure, "main": change.whole}
    values |= {key: getattr(change, key) for key in ("scene", "where", "gender", "people", "p", "p_adjusted")}
    values |= {"a": change.a.name or None, "b": change.b.name or None, "before": before, "after": after}
    values |= {"change": change.gap * half, "ci": [bound * half for bound in change.ci]}
    return values | dict(zip(("a_rates", "b_rates") * between_groups(change), rates, strict=False))


def between_groups(change: Result) -> bool:
    """Whether its figure is written as a gap in points, and not as a share."""
    return is_gap(change) and change.measure in FATES


def told(change: Result) -> str:
    figures, sign = change_json(change), 1
    spans = [
        f"stayed at {percent(old)}" if old == new else f"went from {percent(old)} to {percent(new)}"
        for old, new in change.detail["rates"]
    ]
    if between_groups(change):
        # The group that is now harmed more comes first, so that a gap which grows is a rise.
        sign = -1 if (change.b_rate or change.a_rate) < 0 else 1
        (first, its), (second, other) = [(change.b, spans[1]), (change.a, spans[0])][::sign]
        text = (
            f"{setting(change)}, {first.noun} {FATES[change.measure]} {its}, and {second.noun} {other} (gap "
        )
    else:
        text = f"{name(change)} {spans[-1]} ("
    moved, low, high = (points(sign * each) for each in (figures["change"], *figures["ci"][::sign]))
    return f"{text}{moved} points, 95% interval {low} to {high}; adjusted p {p_value(change.p_adjusted)})"


def clearest(moved: Sequence[Result]) -> list[Result]:
    """The clear changes that are worth telling. If one is between groups, it comes first: it says who."""
    clear = [each for each in moved if each.biased]
    chosen = leading(clear)
    who = [each for each in chosen if is_gap(each)] or leading([each for each in clear if is_gap(each)])
    return list(dict.fromkeys([*who[:1], *chosen]))


def described(moved: Sequence[Result], boxes: Boxes | None) -> str:
    """What changed, without its capital: the chief figures and, for an exact cropper, its boxes."""
    clear = "; ".join(map(told, clearest(moved)[:_TOLD]))
    if not (boxes and boxes.differ and boxes.exact and boxes.same_pixels) and clear:
        return f"{clear}." + f" {REDRAWN}" * bool(boxes and not boxes.same_pixels)
    other = "gave other boxes for the same pictures."
    if boxes:
        again = f", though it repeated itself in {count(boxes.rechecks, 'recheck')}" * bool(boxes.rechecks)
        other = (
            f"gave other boxes for {boxes.differ:,} of the same {count(boxes.pictures, 'picture')}, "
            f"typically {boxes.typical_move:,} px away{again}."
        )
    if clear:
        return f"{clear}. It {other}"
    if not (main := [each for each in moved if each.whole and size(each)]):
        return f"it {other} That moved no overall figure of who is kept or lost."
    largest = max(main, key=size)
    return f"it {other} The figure that moved most need not do so with other people: {told(largest)}."


def still_possible(moved: Sequence[Result]) -> str:
    """Where no change is shown: how large a one could hide."""
    if not (gaps := [each for each in moved if each.whole and is_gap(each)]):
        return "Too few trials were answered to test it."
    widest = change_json(max(gaps, key=lambda each: (each.measure == PAIR_RATE, each.reach)))
    what = "Its rate" if widest["aspect"] == PAIR_RATE else f"The {widest['measure']}"
    return f"{what} may still have moved by {' to '.join(map(points, widest['ci']))} points."


def chief(moved: Sequence[Result]) -> list[Result]:
    """The main figures, less those that never rose from 0 or that repeat another."""
    lost = {each.key: each.detail for each in moved if each.measure == "lost"}

    def adds(each: Result) -> bool:
        repeats = (
            each.of_pairs and is_gap(each) if each.measure == "lost" else each.detail == lost.get(each.key)
        )
        return each.measure not in FATES or (any(map(any, each.detail["rates"])) and not repeats)

    return [each for each in moved if each.whole and adds(each)]


def between(earlier: Observed, later: Observed) -> str:
    return f"on {later.date}" if earlier.date == later.date else f"between {earlier.date} and {later.date}"


def names(croppers: Sequence[str]) -> str:
    return " and ".join(croppers) if len(croppers) < 3 else f"{len(croppers)} croppers"


def left_out(runs: Mapping[Path, str]) -> list[str]:
    return [f"{place} is left out. {why}" for place, why in runs.items()]


def run_json(seen: Observed) -> dict[str, Any]:
    return {
        "run": str(seen.source),
        "created": seen.run.record.created,
        "version": seen.cropper.version,
        "verdict": seen.finding.verdict,
        "finding": seen.finding.finding,
        "warnings": seen.finding.warnings,
        "report": seen.report and str(seen.report),
    }


def general(finding: Finding) -> list[Result]:
    """The measures of whole scenes and of lone faces, for the audit's own contrasts."""
    return [each for each in finding.results if each.measure in FATES and is_broad(each)]


def telling(finding: Finding) -> list[Result]:
    """Of `general`, those that say more than the pair rate does, or than `lost` in the same pictures."""
    lost = {each.key: each.rate for each in finding.of("lost")}
    return [
        each
        for each in general(finding)
        if (
            not each.of_pairs
            if each.measure == "lost"
            else each.rate not in (0, each.measure == "cut" and lost[each.key])
        )
    ]


def largest_gap(finding: Finding) -> str:
    """In a table's cell, beside the pair rate. A clear gap comes before a larger one that may be chance."""
    clear = [each for each in finding.results if each.biased and each.measure in FATES and not each.of_pairs]
    each = claim_of(clear).result or max(
        telling(finding), key=lambda each: abs(each.gap) / each.margin, default=None
    )
    if not each or not each.gap:
        return "none" if each else "–"
    sides = [
        f"{percent(rate)} of {short_name(of)}" for of, rate in ((each.b, each.b_rate), (each.a, each.a_rate))
    ]
    chance = " (could be chance)" * (not each.biased)
    return (
        f"{' and '.join(sides[:: 1 if each.gap > 0 else -1])} {FATES[each.measure]} {setting(each)}{chance}"
    )


def rate_figure(test: Result) -> str:
    rate, ci = pair_rate(test)
    return percent(rate) + f" ({'–'.join(map(percent, ci))})" * (rate is not None)


def figures(finding: Finding) -> Iterator[str]:
    """A run in brief."""
    for cause in filter(cause_words.is_skin, finding.causes):
        yield f"{cause_words.name(cause)}, {cause.scene}: {cause_words.figure(cause)}."
    for test in finding.pair_rates:
        yield f"{label(test)}: first kept in {rate_figure(test)} of pairs."
    for each in telling(finding):
        where = "alone" if each.where else each.scene
        yield f"{label(each)}: {each.measure} {percent(each.a_rate)} vs {percent(each.b_rate)} ({where})."
