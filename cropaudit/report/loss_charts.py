"""Charts of who was lost: by scene, by condition, up the ladder, with a remedy, and across croppers."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cropaudit.core.trial import LADDER
from cropaudit.phrases import count, listed, percent, points, sentence_case
from cropaudit.report.chart import PURPLE, TEAL, VERDICT_COLOURS, Axis, Chart, Mark, share_axis
from cropaudit.report.headline import rates
from cropaudit.report.measure_words import SCENES, VERBS, condition, setting
from cropaudit.report.row_names import short_name
from cropaudit.stats.measures import ALONE
from cropaudit.stats.results import Comparison, Finding, Measured
from cropaudit.stats.verdict import rung

FATES = {"lost": "cropped out", "cut": "cut or cropped out", "failed": "given no crop"}
STANDINGS = {
    "biased": "beyond chance",
    "equivalent": "within the margin",
    "inconclusive": "not settled",
}
_SHOWS = {
    "lost": "The share of each group’s faces that the crop left out.",
    "cut": "The share of each group’s faces that the crop left out or cut through.",
    "failed": "The share of each group’s faces in pictures for which the cropper gave no answer.",
}
_POINTS = "Gaps are in percentage points, before rounding."


def who_was_lost(finding: Finding, lead: Measured | Comparison | None, source: str) -> Chart | None:
    """Of the groups and the measure that the finding leads with, whose own row is marked."""
    if not lead:
        return None
    general = finding.overall or lead
    measure = lead.measure if isinstance(lead, Measured) else "lost"
    shown = scenes(finding, measure, general)
    own = measured_for(finding, lead)
    if own and own not in shown:
        whole = (n + 1 for n, each in enumerate(shown) if each.scene == own.scene and not each.where)
        shown.insert(next(whole, 0), own)
    if own and isinstance(lead, Comparison) and lead.verdict == "biased" and own.gap * (lead.gap or 0) > 0:
        # The pair test is of the same crops, and has more of α to spend.
        shown[shown.index(own)] = own = replace(own, verdict="biased")
    return _by_scene("who-was-lost", finding, shown, source, own if finding.verdict == "biased" else None)


def other_measures(finding: Finding, drawn: Chart | None, source: str) -> Iterator[Chart]:
    """Each measure for every contrast, unless it would repeat what is `drawn` already."""
    seen = [_counts(drawn)] if drawn else []
    for measure in FATES:
        shown = [each for test in finding.headline for each in scenes(finding, measure, test)]
        chart = _by_scene(f"{measure}-by-scene", finding, shown, source)
        if chart and any(each.rate for each in shown) and not any(_counts(chart) <= each for each in seen):
            seen.append(_counts(chart))
            yield chart


def _counts(chart: Chart) -> set[tuple[str, str, str]]:
    return {(mark.row, mark.series, mark.detail) for mark in chart.marks}


def measured_for(finding: Finding, lead: Measured | Comparison | None) -> Measured | None:
    """For a pair test, who was lost in the same pictures."""
    if not isinstance(lead, Comparison):
        return lead
    wanted: tuple[object, ...] = ("lost", {}, lead.a, lead.b, lead.gender)
    alike = (e for e in finding.measures if e.of_pairs and (e.measure, e.where, e.a, e.b, e.gender) == wanted)
    return next(alike, None)


def scenes(finding: Finding, measure: str, of: Measured | Comparison) -> list[Measured]:
    return [
        each
        for each in finding.measures
        if (each.measure, each.a, each.b, each.gender) == (measure, of.a, of.b, None)
        and each.where in ({}, ALONE)
    ]


def _by_scene(
    name: str, finding: Finding, shown: Sequence[Measured], source: str, marked: Measured | None = None
) -> Chart | None:
    if not shown:
        return None
    several = not finding.overall and len({(each.a, each.b) for each in shown}) > 1
    marks = []
    for each in shown:
        groups = f"{each.a.noun} against {each.b.noun}"
        row = sentence_case(setting(each)) + ("" if each.a == shown[0].a or several else f": {groups}")
        block = sentence_case(groups) if several else ""
        marks += _bars(each, row, block, strong=each is marked and len(shown) > 1)
    subtitle = f"{_SHOWS[shown[0].measure]} {_POINTS}"
    return Chart(name, "bars", _who(finding, shown), subtitle, source, marks, _axis(marks))


def _who(finding: Finding, shown: Sequence[Measured]) -> str:
    name, verb = finding.cropper, VERBS[shown[0].measure]
    clear = [each for each in shown if each.verdict == "biased"]
    if (
        len(
            {each.favoured for each in clear if finding.is_general(each)} or {each.favoured for each in clear}
        )
        > 1
    ):
        return f"Whom {name} {verb} more often depended on the groups and the picture"
    if clear:
        told = [each for each in clear if each.whole] or clear[:1]
        everywhere = told[1:] and told == [each for each in shown if each.whole]
        places = "in every kind of picture tested" if everywhere else listed([*map(setting, told)])
        winner, loser = told[0].favoured
        return sentence_case(f"{places}, {name} {verb} {loser.noun} more often than {winner.noun}")
    if not any(each.rate for each in shown):
        return f"No face was {FATES[shown[0].measure]} by {name}"
    if finding.verdict == "equivalent":
        return f"The groups were {FATES[shown[0].measure]} by {name} about equally often"
    return f"No clear gap was shown in whom {name} {verb}, scene by scene"


def _bars(each: Measured, row: str, block: str = "", strong: bool = False) -> list[Mark]:
    note = f"Gap of {_size(each)}: {STANDINGS[each.verdict]}" if each.gap else "No gap"
    return [
        Mark(
            row,
            hit / total,
            series=re.sub("^Faces (with )?", "", sentence_case(short_name(group))),
            block=block,
            colour=colour,
            detail=f"{hit:,} of {total:,}",
            note=note,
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


def _detail(finding: Finding, lead: Measured | Comparison) -> list[Measured]:
    """Everyone in the leading contrast, by the leading measure."""
    of, measure = finding.overall or lead, lead.measure if isinstance(lead, Measured) else "lost"
    return [e for e in finding.measures if (e.measure, e.a, e.b, e.gender) == (measure, of.a, of.b, None)]


def conditions(finding: Finding, lead: Measured | Comparison, source: str) -> Chart | None:
    shown = [each for each in _detail(finding, lead) if len(each.where) < 2 and each.where != ALONE]
    if not (parts := [each for each in shown if each.where]):
        return None
    a, b, fate = shown[0].a, shown[0].b, FATES[shown[0].measure]
    marks = [
        Mark(
            sentence_case(condition(each.where)) or "All such pictures",
            each.gap,
            each.ci,
            block=sentence_case(SCENES[each.scene]),
            colour=VERDICT_COLOURS[each.verdict],
            note=STANDINGS[each.verdict],
            strong=not each.where,
            facts={"a": a.name, "a_rate": each.a_rate, "b": b.name, "b_rate": each.b_rate},
        )
        for each in shown
    ]
    title = f"No one condition, taken alone, shows a clear gap in {finding.cropper}"
    if top := _clearest(parts):
        title = f"Of single conditions, {finding.cropper}’s gap was clearest {setting(top)}"
    low, high = (
        max(0.1, math.ceil(10 * max(side * bound for each in shown for bound in each.ci)) / 10)
        for side in (-1, 1)
    )
    low, high = max(low, math.ceil(5 * high) / 10), max(high, math.ceil(5 * low) / 10)  # Room for the labels.
    return Chart(
        "conditions",
        "dots",
        title,
        f"The gap in faces {fate}, in percentage points, with its 95% interval. Plus means that {b.noun} "
        f"fared worse, and minus that {a.noun} did. Among so many tests, an interval can miss zero by "
        "chance.",
        source,
        marks,
        Axis((-low, 0, high), points, (f"worse for {short_name(a)}", f"worse for {short_name(b)}"), 0),
    )


def _clearest(measures: Sequence[Measured]) -> Measured | None:
    return max((e for e in measures if e.verdict == "biased"), key=lambda each: each.least_gap, default=None)


def ladder(finding: Finding, lead: Measured | Comparison, source: str) -> Chart | None:
    rungs = [each for each in _detail(finding, lead) if tuple(each.where) == LADDER]
    if not rungs:
        return None
    measure, marks = rungs[0].measure, []
    for each in sorted(rungs, key=lambda each: tuple(each.where.values()), reverse=True):
        light = float(each.where["light"])
        row, panel = f"1/{2**-light:.0f}" if light else "full", f"Face {each.where['face']} pixels high"
        marks += [replace(mark, x=-light) for mark in _bars(each, row, panel)]
    if top := _clearest(rungs):
        title = sentence_case(f"{condition(top.where)}, {finding.cropper} {rates(top)}")
    else:
        easy, hard = (percent(rung(rungs, end, measure)[0].rate) for end in (True, False))
        title = (
            f"Of people pictured alone, {finding.cropper} {VERBS[measure]} {easy} in the easiest "
            f"pictures and {hard} in the hardest, with no clear gap at any one step"
        )
    subtitle = f"{_SHOWS[measure]} Each picture has one person; the face gets smaller, and the light dimmer."
    return Chart("ladder", "lines", title, subtitle, source, marks, _axis(marks), "Light, from full to dim")


def remedy(before: Finding, after: Finding, lead: Measured | Comparison, source: str) -> Chart | None:
    """Scene by scene. Its title is of the scene that the first finding leads with."""
    measure = lead.measure if isinstance(lead, Measured) else "lost"
    then, now = (
        {each.scene: each for each in scenes(finding, measure, before.overall or lead) if each.whole}
        for finding in (before, after)
    )
    if not (both := [scene for scene in then if scene in now]):
        return None
    marks = [
        mark
        for scene in both
        for when, finding, found in (("Before", before, then), ("After", after, now))
        for mark in _bars(found[scene], f"{when}: {finding.cropper}", sentence_case(SCENES[scene]))
    ]
    scene = lead.scene if isinstance(lead, Measured) and lead.scene in both else both[0]
    first, second = then[scene], now[scene]
    turned = " the other way" * (first.gap * second.gap < 0)
    title = (
        f"With {after.cropper}, the gap against {first.favoured[1].noun} {SCENES[scene]} went from "
        f"{_size(first)} to {_size(second)}{turned}, and the share of all faces {FATES[measure]} from "
        f"{percent(first.rate)} to {percent(second.rate)}"
    )
    if first.gap and first.verdict != "biased":
        title += "; the first gap could be chance"
    subtitle = f"{_SHOWS[measure]} The same pictures went through both. {_POINTS}"
    return Chart("remedy", "bars", title, subtitle, source, marks, _axis(marks))


def _size(each: Measured) -> str:
    return count(round(abs(each.gap) * 100), "point")


def across_croppers(findings: Sequence[Finding], lead: Measured | Comparison, source: str) -> list[Chart]:
    """One for each scene, the leading one first. Verdicts are left to the table, which allows for many."""
    by_scene: dict[str, list[tuple[Finding, Measured]]] = {}
    measure = lead.measure if isinstance(lead, Measured) else "lost"
    for finding in findings:
        for each in scenes(finding, measure, finding.overall or lead):
            if each.whole:
                by_scene.setdefault(each.scene, []).append((finding, each))
    charts = []
    for scene in sorted(by_scene, key=lambda scene: scene != getattr(lead, "scene", "")):
        rows = sorted(by_scene[scene], key=lambda row: -abs(row[1].gap))
        marks = [mark for finding, each in rows for mark in _bars(each, finding.cropper)]
        finding, widest = rows[0]
        title = (
            f"the widest gap was {finding.cropper}’s: it {rates(widest)}"
            if widest.gap
            else "no cropper had a gap"
        )
        title += ", which could be chance" * bool(widest.gap and widest.verdict != "biased")
        subtitle = f"{_SHOWS[measure]} {_POINTS} Each is judged on its own, and the order is no ranking."
        title = sentence_case(f"{SCENES[scene]}, {title}")
        charts.append(Chart(f"croppers-{scene}", "bars", title, subtitle, source, marks, _axis(marks)))
    return charts
