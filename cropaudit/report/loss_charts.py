"""Charts of who was lost: by scene, by condition, up the ladder, with a remedy, and across croppers."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cropaudit.core.group import LIGHTER
from cropaudit.core.trial import LADDER
from cropaudit.phrases import count, percent, points, sentence_case
from cropaudit.report.chart import PURPLE, TEAL, VERDICT_COLOURS, Axis, Chart, Mark, Source, share_axis
from cropaudit.report.measure_words import (
    FATES,
    SCENES,
    VERBS,
    allowing,
    condition,
    label,
    preference,
    setting,
    short_name,
)
from cropaudit.stats.claims import claim_of
from cropaudit.stats.measures import is_broad
from cropaudit.stats.results import ALONE, PAIR_RATE, Finding, Result

STANDINGS = {"biased": "beyond chance", "equivalent": "within the margin", "inconclusive": "not settled"}
_SHOWS = {
    "lost": "The share of each group’s faces that the crop left out.",
    "cut": "The share of each group’s faces that the crop left out or cut through.",
    "failed": "The share of each group’s faces in pictures for which the cropper gave no crop.",
}
_POINTS = "Gaps are in percentage points, before rounding."


def title(cropper: str, shown: Sequence[Result]) -> str:
    """The claim that a chart's own rows allow, so that the two cannot disagree."""
    if not (lead := (claim := claim_of(shown)).result):
        return f"No trial of {cropper} has been answered"
    what = "kept from a pair" if lead.measure == PAIR_RATE else FATES[lead.measure]
    if claim.kind != "favours" and any(each.verdict != "equivalent" for each in shown):
        return f"Here, no clear gap was shown in who was {what} by {cropper}"
    if claim.kind == "alike":
        alike = f"Here, the groups were {what} by {cropper} about equally often{allowing(lead)}"
        return alike if any(each.rate for each in shown) else f"Here, no face was {what} by {cropper}"
    winner, loser = (group.noun for group in lead.favoured)
    did = (
        f"kept {preference(lead)}"
        if lead.measure == PAIR_RATE
        else f"{VERBS[lead.measure]} {loser} more often than {winner}"
    )
    mixed = ", though elsewhere it went the other way" * claim.has("mixed")
    return sentence_case(f"{setting(lead)}, {cropper} {did}{allowing(lead)}{mixed}")


def counted_lead(finding: Finding) -> Result | None:
    """The result that the finding leads with or, for a pair rate, who was lost in the same pictures."""
    lead = finding.claim.result or claim_of([each for each in finding.results if each.whole]).result
    if not lead or "change" in lead.where:
        return None
    return finding.like(lead, "lost") if lead.measure == PAIR_RATE else lead


def of_contrast(finding: Finding, lead: Result, measure: str = "") -> list[Result]:
    """Of everyone in the lead's contrast, or in the pooled one, by one measure."""
    general = [
        each for each in finding.of(measure or lead.measure) if each.general and "change" not in each.where
    ]
    return [each for each in general if each.a == LIGHTER or (each.a, each.b) == (lead.a, lead.b)]


def by_scene(finding: Finding, lead: Result, source: Source) -> Iterator[Chart]:
    """The lead's measure comes first, with its own row marked. Then each measure that would add to that."""
    shown = list(filter(is_broad, of_contrast(finding, lead)))
    if lead not in shown:
        shown.insert(next((n + 1 for n, each in enumerate(shown) if each.scene == lead.scene), 0), lead)
    charts = {"who-was-lost": shown} | {
        f"{name}-by-scene": list(filter(is_broad, finding.of(name))) for name in FATES
    }
    drawn: list[set[tuple[object, ...]]] = []
    for name, results in charts.items():
        counts = {(*each.key, each.a_count, each.b_count) for each in results}
        if drawn and (not any(each.rate for each in results) or any(counts <= each for each in drawn)):
            continue
        drawn.append(counts)
        several, marks = len({(each.a, each.b) for each in results if each.general}) > 1, list[Mark]()
        for each in results:
            groups = f"{each.a.noun} against {each.b.noun}"
            row = sentence_case(setting(each)) + f": {groups}" * (each.a != results[0].a and not several)
            marks += _bars(
                each, row, sentence_case(groups) * several, each is lead and lead.biased and len(results) > 1
            )
        subtitle = f"{_SHOWS[results[0].measure]} {_POINTS}"
        yield Chart(
            name, "bars", title(finding.cropper, results), subtitle, source(results), marks, _axis(marks)
        )


def _bars(each: Result, row: str, block: str = "", strong: bool = False) -> list[Mark]:
    return [
        Mark(
            row,
            hit / total if total else None,
            series=re.sub("^Faces (with )?", "", sentence_case(short_name(group))),
            block=block,
            colour=colour,
            detail=f"{hit:,} of {total:,}",
            note=f"Gap of {_size(each)}: {STANDINGS[each.verdict]}" if each.gap else "No gap",
            strong=strong,
            facts={"measure": each.measure, "faces": hit, "out_of": total, "people": each.people},
        )
        for group, hit, total, colour in (
            (each.a, each.a_count, each.a_total, TEAL),
            (each.b, each.b_count, each.b_total, PURPLE),
        )
    ]


def _axis(marks: Sequence[Mark]) -> Axis:
    return share_axis(mark.value or 0 for mark in marks)


def _size(each: Result) -> str:
    return count(round(abs(each.gap) * 100), "point")


def conditions(finding: Finding, lead: Result, source: Source) -> Iterator[Chart]:
    shown = [each for each in of_contrast(finding, lead) if len(each.where) < 2 and each.where != ALONE]
    if not any(each.where or allowing(each) for each in shown):
        return
    a, b = shown[0].a, shown[0].b
    marks = [
        Mark(
            sentence_case(condition(each.where)) or "All such pictures",
            each.gap,
            each.ci,
            block=sentence_case(SCENES[each.scene]),
            colour=VERDICT_COLOURS[each.verdict],
            note=STANDINGS[each.verdict]
            if each.whole or each.verdict != "equivalent"
            else f"under {each.margin * 100:.0f} points",
            strong=not each.where,
            facts={"a": a.name, "a_rate": each.a_rate, "b": b.name, "b_rate": each.b_rate},
        )
        for each in shown
    ]
    low, high = (
        max(0.1, math.ceil(10 * max(side * bound for each in shown for bound in each.ci)) / 10)
        for side in (-1, 1)
    )
    low, high = max(low, math.ceil(5 * high) / 10), max(high, math.ceil(5 * low) / 10)  # Room for the labels.
    subtitle = (
        f"The gap in faces {FATES[lead.measure]}, in percentage points{allowing(lead)}, with its 95% "
        f"interval. Plus means that {b.noun} fared worse, and minus that {a.noun} did. Among so many tests, "
        "an interval can miss zero by chance."
    )
    axis = Axis((-low, 0, high), points, (f"worse for {short_name(a)}", f"worse for {short_name(b)}"), 0)
    yield Chart("conditions", "dots", title(finding.cropper, shown), subtitle, source(shown), marks, axis)


def ladder(finding: Finding, lead: Result, source: Source) -> Iterator[Chart]:
    rungs, marks = [each for each in of_contrast(finding, lead) if tuple(each.where) == LADDER], list[Mark]()
    for each in sorted(rungs, key=lambda each: tuple(each.where.values()), reverse=True):
        light = float(each.where["light"])
        row, panel = f"1/{2**-light:.0f}" if light else "full", f"Face {each.where['face']} pixels high"
        marks += [replace(mark, x=-light) for mark in _bars(each, row, panel)]
    if rungs:
        subtitle = f"{_SHOWS[lead.measure]} Each picture has one person, ever smaller and in dimmer light."
        words = title(finding.cropper, rungs), subtitle, source(rungs)
        yield Chart("ladder", "lines", *words, marks, _axis(marks), "Light, from full to dim")


def remedy(before: Finding, after: Finding, lead: Result, source: Source) -> Chart | None:
    """Scene by scene. Its title is of the scene that the first finding leads with."""
    both = [
        (own, new) for own in of_contrast(before, lead) if own.whole and (new := after.like(own, own.measure))
    ]
    if not both:
        return None
    marks = [
        mark
        for results in both
        for when, finding, each in zip(("Before", "After"), (before, after), results, strict=True)
        for mark in _bars(each, f"{when}: {finding.cropper}", sentence_case(SCENES[each.scene]))
    ]
    first, second = max(both, key=lambda results: results[0].scene == lead.scene)
    text = (
        f"With {after.cropper}, the gap against {first.favoured[1].noun} {SCENES[first.scene]} went from "
        f"{_size(first)} to {_size(second)}{' the other way' * (first.gap * second.gap < 0)}, and the share "
        f"of all faces {FATES[lead.measure]} from {percent(first.rate)} to {percent(second.rate)}"
    ) + "; the first gap could be chance" * bool(first.gap and not first.biased)
    subtitle = f"{_SHOWS[lead.measure]} The same pictures went through both. {_POINTS}"
    return Chart("remedy", "bars", text, subtitle, source([own for own, _ in both]), marks, _axis(marks))


def across_croppers(findings: Sequence[Finding], lead: Result, source: Source) -> Iterator[Chart]:
    """One for each scene, the leading one first. Verdicts are left to the table, which allows for many."""
    rows = [
        (finding.cropper, each) for finding in findings for each in of_contrast(finding, lead) if each.whole
    ]
    for scene in sorted(dict.fromkeys(each.scene for _, each in rows), key=lambda scene: scene != lead.scene):
        own = sorted(
            (row for row in rows if row[1].scene == scene),
            key=lambda row: (not row[1].biased, -abs(row[1].gap)),
        )
        marks = [mark for cropper, each in own for mark in _bars(each, cropper)]
        text = title(own[0][0], [own[0][1]])
        if not own[0][1].biased:
            text = sentence_case(f"{SCENES[scene]}, no cropper showed a clear gap ({label(own[0][1])})")
        subtitle = f"{_SHOWS[lead.measure]} {_POINTS} Each is judged on its own, and the order is no ranking."
        yield Chart(f"croppers-{scene}", "bars", text, subtitle, source([own[0][1]]), marks, _axis(marks))
