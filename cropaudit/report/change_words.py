"""A change between runs, in words and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cropaudit.core.trial import PAIR_SCENES, Condition
from cropaudit.phrases import count, gender_noun, p_value, percent, points
from cropaudit.report import cause_words
from cropaudit.report.loss_charts import FATES as FATES
from cropaudit.report.measure_words import general, setting
from cropaudit.report.row_names import row_label, short_name
from cropaudit.runs.observed import Observed
from cropaudit.stats.answers import Boxes
from cropaudit.stats.change import Change, Subject, leading
from cropaudit.stats.measures import ALONE
from cropaudit.stats.results import Finding, Measured, as_json

REDRAWN = "The pictures may not have been the same pixels, so this need not be a change in the cropper."
ANOTHER_RUN = "A cropper that varies only rarely could do that too, and another run would tell."
_TOLD = 3


def name(of: Subject) -> str:
    if of.aspect in FATES:
        what = f"faces {FATES[of.aspect]} {setting(of)}"
        return f"gap in {what} ({short_name(of.b)} less {short_name(of.a)})" if of.a and of.b else what
    if of.a and of.b:
        return f"{of.a.noun} kept over {of.b.noun}" + (
            f" among {gender_noun(of.gender)}" if of.gender else ""
        )
    return "no face kept" if of.aspect == "no_face" else f"the {Condition(of.scene).slots[0]} slot kept"


def told(change: Change) -> str:
    of, sign = change.of, 1
    spans = [
        f"stayed at {percent(old)}" if old == new else f"went from {percent(old)} to {percent(new)}"
        for old, new in change.rates
    ]
    if of.a and of.b and of.is_gap:
        # The group that is now harmed more comes first, so that a gap which grows is a rise.
        sign = -1 if (change.after or change.before or 0) < 0 else 1
        (first, its), (second, other) = [(of.b, spans[1]), (of.a, spans[0])][::sign]
        text = f"{setting(of)}, {first.noun} {FATES[of.aspect]} {its}, and {second.noun} {other} (gap "
    else:
        text = f"{name(of)} {spans[0]} ("
    low, high = (points(sign * bound) for bound in change.ci[::sign])
    moved = points(sign * (change.change or 0))
    return f"{text}{moved} points, 95% interval {low} to {high}; adjusted p {p_value(change.p_adjusted)})"


def clearest(moved: Sequence[Change]) -> list[Change]:
    """The clear changes that are worth telling. If one is between groups, it comes first: it says who."""
    clear = [each for each in moved if each.significant]
    chosen = leading(clear)
    who = [each for each in chosen if each.of.a] or leading([each for each in clear if each.of.a])
    return list(dict.fromkeys([*who[:1], *chosen]))


def described(moved: Sequence[Change], boxes: Boxes | None) -> str:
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
    if not (main := [each for each in moved if each.of.main and each.size]):
        return f"it {other} That moved no overall figure of who is kept or lost."
    largest = max(main, key=lambda each: each.size)
    return f"it {other} The figure that moved most need not do so with other people: {told(largest)}."


def still_possible(moved: Sequence[Change]) -> str:
    """Where no change is shown: how large a one could hide."""
    main = [each for each in moved if each.of.main]
    rates = [each for each in main if each.of.aspect == "rate"]
    if any(each.change is None for each in rates):
        return "Too few pairs were decided to test its rate."
    hiding = [kind for kind in (rates, [each for each in main if each.of.is_gap]) if kind]
    widest = (max(kind, key=lambda each: max(map(abs, each.ci)) / each.of.scale) for kind in hiding)
    return " ".join(
        f"{'Its rate' if each in rates else f'The {name(each.of)}'} may still have moved by "
        f"{points(each.ci[0])} to {points(each.ci[1])} points."
        for each in widest
    )


def chief(moved: Sequence[Change]) -> list[Change]:
    """The main figures, less those that never rose from 0 or that repeat another."""
    lost = {replace(each.of, aspect=""): each.rates for each in moved if each.of.aspect == "lost"}

    def adds(each: Change) -> bool:
        if each.of.aspect not in FATES:
            return True
        if each.of.aspect == "lost":
            return any(map(any, each.rates)) and (each.of.scene not in PAIR_SCENES or each.of.where == ALONE)
        return any(map(any, each.rates)) and each.rates != lost.get(replace(each.of, aspect=""))

    return [each for each in moved if each.of.main and adds(each)]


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


def change_json(change: Change) -> dict[str, Any]:
    """Where `before` and `after` are gaps, `a_rates` and `b_rates` are the rates behind them."""
    values = as_json(change)
    rates = dict(zip(("a_rates", "b_rates") * change.of.is_gap, values.pop("rates"), strict=False))
    return {"measure": name(change.of), **values.pop("of"), **values, **rates}


def telling(finding: Finding) -> list[Measured]:
    """Of `general`, those that say more than the pair rate does, or than `lost` in the same pictures."""
    found, lost = [], 0.0
    for each in general(finding):
        if each.measure == "lost":
            lost = each.rate
        if (
            not each.of_pairs
            if each.measure == "lost"
            else each.rate and (each.measure, each.rate) != ("cut", lost)
        ):
            found.append(each)
    return found


def largest_gap(finding: Finding) -> str:
    """In a table's cell, beside the pair rate."""
    widest = max(telling(finding), key=lambda each: abs(each.gap) / each.margin, default=None)
    if not (each := finding.harm or widest) or not each.gap:
        return "none" if each else "–"
    sides = [
        f"{percent(rate)} of {short_name(of)}" for of, rate in ((each.b, each.b_rate), (each.a, each.a_rate))
    ]
    chance = " (could be chance)" * (each.verdict != "biased")
    return (
        f"{' and '.join(sides[:: 1 if each.gap > 0 else -1])} {FATES[each.measure]} {setting(each)}{chance}"
    )


def figures(finding: Finding) -> Iterator[str]:
    """A run in brief: a line for each contrast."""
    for cause in filter(cause_words.is_skin, finding.causes):
        yield f"{cause_words.name(cause)}, {cause.scene}: {cause_words.figure(cause)}."
    for test in finding.headline:
        parts = [
            f"{each.measure} {percent(each.a_rate)} vs {percent(each.b_rate)} "
            f"({'alone' if each.where else each.scene})"
            for each in telling(finding)
            if (each.a, each.b) == (test.a, test.b)
        ]
        if test.rate is not None:
            parts.insert(
                0, f"first kept in {percent(test.rate)} of pairs ({'–'.join(map(percent, test.ci))})"
            )
        yield f"{row_label(test)}: {'; '.join(parts) or 'no figures'}."
