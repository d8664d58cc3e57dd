"""Charts of which face of a pair was kept."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cropaudit.core.group import LIGHTER
from cropaudit.phrases import count, interval, percent, sentence_case
from cropaudit.report.chart import BLUE, GREY, VERDICT_COLOURS, Axis, Chart, Mark, Source
from cropaudit.report.loss_charts import title
from cropaudit.report.measure_words import SCENES, label
from cropaudit.stats.results import PAIR_RATE, Finding, Result
from cropaudit.stats.summary import pair_rate

_TONE = {
    "lightness": "Skin lightness, L* (darker to lighter)",
    "hue": "Skin hue, degrees (redder to yellower)",
}


def _mark(row: str, test: Result, verdict: str = "", block: str = "", strong: bool = False) -> Mark:
    verdict, (rate, ci) = verdict or test.verdict, pair_rate(test)
    facts = {
        "first": test.a.name,
        "second": test.b.name,
        "pairs": test.detail["pairs"],
        "people": test.people,
    }
    return Mark(
        row, rate, ci, block=block, colour=VERDICT_COLOURS[verdict], note=verdict, strong=strong, facts=facts
    )


def _chart(
    name: str, title: str, more: str, finding: Finding, marks: Sequence[Mark], source: Source
) -> Chart:
    first, second = (
        ("lighter", "darker") if finding.pair_rates[0].a == LIGHTER else ("first-named", "second-named")
    )
    subtitle = (
        f"When one face of a pair was kept, how often it was the {first} one, with the 95% interval. Rates "
        f"in the shaded margin, {interval((0.5 - finding.margin, 0.5 + finding.margin))}, count as "
        f"alike. {more}"
    )
    axis = Axis(ends=(f"{second} kept", f"{first} kept"), even=0.5, margin=finding.margin)
    return Chart(name, "dots", title, subtitle.strip(), source(finding.pair_rates), marks, axis)


def comparisons(finding: Finding, source: Source) -> Iterator[Chart]:
    if not any(each.a_total for each in finding.pair_rates):
        return
    tests = finding.of(PAIR_RATE)
    several = len({each.scene for each in tests}) > 1
    marks = [
        _mark(label(each), each, block=sentence_case(SCENES[each.scene]) * several, strong=each.whole)
        for each in tests
    ]
    more = "Verdicts allow for all the tests that were made, so a line can miss 50% and not be “biased”."
    if any("category" in mark.row for mark in marks):
        more += " Categories of skin tone run from 1, the lightest, to 4."
    yield _chart("pairs", title(finding.cropper, tests), more, finding, marks, source)
    if ranking := finding.checks["ranking"]:
        most, *_, least = (each["group"].noun for each in ranking["groups"])
        yield Chart(
            "each-group",
            "dots",
            sentence_case(f"{most} were kept most by {finding.cropper}, and {least} least"),
            "How often each group was the one kept, against the others, with the 95% interval. The two ends "
            f"are {count(round(ranking['gap'] * 100), 'point')} apart; picking the extremes overstates a "
            "gap, and this order is not tested.",
            source(finding.pair_rates),
            [Mark(each["group"].noun, each["rate"], each["ci"]) for each in ranking["groups"]],
            Axis(ends=("kept less", "kept more"), even=0.5, margin=finding.margin),
        )


def robustness(finding: Finding, source: Source) -> Iterator[Chart]:
    if not (found := finding.checks["robustness"]) or not finding.pair_rates:
        return
    rows = {"as audited": finding.pair_rates} | {
        each["name"]: each["comparisons"] for each in found["variations"]
    }
    marks = [
        _mark(
            name, test, block=label(test) * (test.a != LIGHTER), strong=name in ("as audited", "all together")
        )
        for name, tests in (rows | {"all together": found["together"]}).items()
        for test in tests
    ]
    text = f"The preference of {finding.cropper} on {count(len(rows) - 1, 'other canvas', 'other canvases')}"
    if against := found["contradicted_by"]:
        text = f"The canvas matters to {finding.cropper}: {len(against)} of {len(rows) - 1} disagree"
    more = "The same people are in every row, and only “as audited” sets the finding."
    yield _chart("other-canvases", text, more, finding, marks, source)


def doubtful_labels(finding: Finding, source: Source) -> Iterator[Chart]:
    if not (check := finding.checks["labels"]):
        return
    marks = [_mark("as labelled", finding.pair_rates[0], finding.checks["pair_verdict"], strong=True)]
    for key in ("left_out", "moved"):
        marks += [
            _mark(key.replace("_", " "), test, check[key]["verdict"]) for test in check[key]["comparisons"]
        ]
    holds = "holds" if check["holds"] else "does not hold"
    text = f"The verdict on pairs {holds} if the doubtful labels are wrong"
    more = (
        f"{count(check['doubtful'], 'face has', 'faces have')} a doubtful category. They are left out, or "
        "moved to the neighbouring category."
    )
    yield _chart("doubtful-labels", text, more, finding, marks, source)


def tone_response(finding: Finding, source: Source) -> Iterator[Chart]:
    for measure, bands in finding.checks["tone_response"].items():
        if len(kept := [each["kept"]["rate"] for each in bands if each["kept"]["rate"] is not None]) > 1:
            low, high = (
                ("darkest skin", "lightest") if measure == "lightness" else ("reddest skin hue", "yellowest")
            )
            yield Chart(
                f"skin-{measure}",
                "lines",
                f"In pairs, {finding.cropper} kept {percent(kept[0])} of the faces with the {low} and "
                f"{percent(kept[-1])} of those with the {high}",
                f"Each point is a band of about {count(bands[0]['faces'], 'face')}, against partners from "
                "other bands, with its 95% interval. It describes the trials and is not a test, but a hump "
                "or a dip may be a preference that two groups would hide.",
                source(finding.pair_rates),
                [mark for each in bands for mark in _band(**each)],
                Axis(even=0.5),
                _TONE[measure],
            )


def _band(value: float, faces: int, kept: Mapping[str, Any], found_alone: float | None) -> Iterator[Mark]:
    row, facts = f"{value:.0f}", {"faces": faces}
    yield Mark(row, kept["rate"], kept["ci"], "In a pair", colour=BLUE, x=value, facts=facts)
    if found_alone is not None:
        yield Mark(row, found_alone, series="Alone", colour=GREY, x=value, facts=facts)
