"""A change between runs, in words and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cropaudit.core.trial import Condition
from cropaudit.phrases import count, gender_noun, p_value, percent, points, sentence_case
from cropaudit.report import cause_words
from cropaudit.report.measure_words import FATES, VERBS, label, setting, short_name
from cropaudit.runs.observed import Observed
from cropaudit.stats.boxes import Boxes
from cropaudit.stats.change import POSITION, is_gap, leading, size
from cropaudit.stats.claims import claim_of
from cropaudit.stats.estimate import Interval
from cropaudit.stats.measures import is_broad
from cropaudit.stats.results import PAIR_RATE, Finding, Result
from cropaudit.stats.summary import pair_rate

REDRAWN = "The pictures may not have been the same pixels, so this need not be a change in the cropper."
ANOTHER_RUN = "A cropper that varies only rarely could do that too, and another run would tell."
_TOLD = 3
_LIBRARY = {"lost": "Subjects cropped out", "cut": "Cut or cropped out", "avoidable": "Avoidable crops"}


def _setting(result: Result) -> str:
    return setting(result) + (f", under {cause_words.name(result)}" if "change" in result.where else "")


def _gap(change: Result) -> str:
    """An audit of photographs allows for where people stand. A change is of the plain counts."""
    return "gap" + " as counted" * (change.scene == "original" and "change" not in change.where)


def name(change: Result) -> str:
    if change.measure in FATES:
        what = f"faces {FATES[change.measure]} {_setting(change)}"
        groups = f"{short_name(change.b)} less {short_name(change.a)}"
        return f"{_gap(change)} in {what} ({groups})" if is_gap(change) else what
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
        f"stayed at {percent(old)}"
        if percent(old) == percent(new)
        else f"{'rose' if new > old else 'fell'} from {percent(old)} to {percent(new)}"
        for old, new in change.detail["rates"]
    ]
    if between_groups(change):
        # The group that is now harmed more comes first, so that a gap which grows is a rise.
        sign = -1 if (change.b_rate or change.a_rate) < 0 else 1
        (first, its), (second, other) = [(change.b, spans[1]), (change.a, spans[0])][::sign]
        text = f"{_setting(change)}, {first.noun} {FATES[change.measure]} {its}, and {second.noun} {other}"
        text += f" ({_gap(change)} "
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


def direction(moved: Sequence[Result]) -> str:
    """Which way the clearest change went, with no figures and no capital. It is empty if none is clear."""
    if not (clear := clearest(moved)):
        return ""
    lead, rose = clear[0], clear[0].gap > 0
    if lead.measure == POSITION:
        return f"it kept the {Condition(lead.scene).slots[0]} slot {'more' if rose else 'less'} often"
    if not is_gap(lead):
        text = f"it {VERBS[lead.measure]} {'more' if rose else 'fewer'} faces"
    else:
        (helped, harmed), sizes = (each.noun for each in lead.favoured), (abs(lead.a_rate), abs(lead.b_rate))
        if lead.a_rate * lead.b_rate < 0 and min(sizes) > lead.margin:
            text = f"it swung from favouring {harmed} to favouring {helped}"
        elif sizes[1] >= sizes[0]:
            text = f"it became less even, at the expense of {harmed}"
        else:
            text = f"it became more even, to the benefit of {helped}"
    alike = (each for each in moved if each.biased and each.a == lead.a and each.measure != POSITION)
    mixed = any((each.gap > 0) != rose for each in alike)
    return f"{_setting(lead)}, {text}" + ", though other figures moved the other way" * mixed


def announced(what: str, moved: Sequence[Result], boxes: Boxes | None) -> str:
    """That something changed, then which way, and then the figures."""
    if way := direction(moved):
        return f"{what}: {way}. {sentence_case(described(moved, boxes))}"
    return f"{what}: {described(moved, boxes)}"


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


def _adds_to_the_pair_rate(finding: Finding, result: Result) -> bool:
    """Whether it says more than the pair rate does, or than `lost` in the same pictures."""
    if result.measure == "lost":
        return not result.of_pairs
    lost = finding.like(result, "lost")
    return result.rate > 0 and not (result.measure == "cut" and lost and lost.rate == result.rate)


def telling(finding: Finding) -> list[Result]:
    return [each for each in general(finding) if _adds_to_the_pair_rate(finding, each)]


def largest_gap(finding: Finding) -> str:
    """In a table's cell, beside the pair rate. A gap that may be chance is shown only if none is clear."""
    repeated = any(each.biased for each in finding.pair_rates)
    clear = [
        each
        for each in finding.results
        if each.biased
        and each.measure in FATES
        and "change" not in each.where
        and (not repeated or _adds_to_the_pair_rate(finding, each))
    ]
    each = claim_of(clear).result or max(
        telling(finding), key=lambda each: abs(each.gap) / each.margin, default=None
    )
    if not each or not each.gap:
        return "none" if each else "–"
    sides = [
        f"{percent(rate)} of {short_name(of)}" for of, rate in ((each.b, each.b_rate), (each.a, each.a_rate))
    ]
    text = f"{' and '.join(sides[:: 1 if each.gap > 0 else -1])} {FATES[each.measure]} {_setting(each)}"
    return text if each.biased else f"None is clear. The widest could be chance: {text}"


def rate_figure(test: Result) -> str:
    rate, ci = pair_rate(test)
    return percent(rate) + f" ({'–'.join(map(percent, ci))})" * (rate is not None)


def library_shares(finding: Finding) -> dict[str, tuple[float | None, Interval]]:
    """Under each title, a share and its interval. It is empty unless the run is of a library."""
    found = finding.checks.get("library")
    return {title: (found[key], found[f"{key}_ci"]) for key, title in _LIBRARY.items() if found}


def figures(finding: Finding) -> Iterator[str]:
    """A run in brief."""
    if shares := library_shares(finding):
        yield " ".join(f"{title}: {percent(share)}." for title, (share, _) in shares.items())
    for cause in filter(cause_words.is_skin, finding.causes):
        yield f"{cause_words.name(cause)}, {cause.scene}: {cause_words.figure(cause)}."
    for test in finding.pair_rates:
        yield f"{label(test)}: first kept in {rate_figure(test)} of pairs."
    for each in telling(finding):
        where = "alone" if each.where else each.scene
        yield f"{label(each)}: {each.measure} {percent(each.a_rate)} vs {percent(each.b_rate)} ({where})."
