"""Charts of which face of a pair was kept."""

from collections.abc import Iterator, Sequence

from cropaudit.phrases import count, interval, percent, sentence_case
from cropaudit.report.chart import BLUE, GREY, VERDICT_COLOURS, Axis, Chart, Mark
from cropaudit.report.finding_words import preference
from cropaudit.report.row_names import distinct, full_label, row_label
from cropaudit.stats.results import Comparison, Finding, ToneBin

_TONE = {
    "lightness": "Skin lightness, L* (darker to lighter)",
    "hue": "Skin hue, degrees (redder to yellower)",
}


def _mark(row: str, test: Comparison, verdict: str = "", block: str = "", strong: bool = False) -> Mark:
    verdict = verdict or test.verdict
    facts = {"first": test.a.name, "second": test.b.name, "pairs": test.pairs, "people": test.identities}
    colour = VERDICT_COLOURS[verdict]
    return Mark(row, test.rate, test.ci, block=block, colour=colour, note=verdict, strong=strong, facts=facts)


def _chart(name: str, title: str, more: str, finding: Finding, marks: Sequence[Mark], source: str) -> Chart:
    first, second = ("lighter", "darker") if finding.overall else ("first-named", "second-named")
    subtitle = (
        f"When one face of a pair was kept, how often it was the {first} one, with the 95% interval. Rates "
        f"in the shaded margin, {interval((0.5 - finding.margin, 0.5 + finding.margin))}, count as "
        f"alike. {more}"
    )
    axis = Axis(ends=(f"{second} kept", f"{first} kept"), even=0.5, margin=finding.margin)
    return Chart(name, "dots", title, subtitle.strip(), source, marks, axis)


def comparisons(finding: Finding, source: str) -> Chart | None:
    if finding.top_kept.rate is None:
        return None
    marks = [_mark(full_label(test), test, strong=test is finding.overall) for test in distinct(finding)]
    title = f"Between two faces, {finding.cropper} showed no clear preference"
    if test := finding.strongest:
        title = (
            f"Between two faces, {finding.cropper}" if finding.is_general(test) else f"{title} overall, but"
        )
        title += f" kept {preference(test)} {percent(0.5 + abs(test.gap or 0) / 2)} of the time"
    more = (
        f"Verdicts allow for making {count(len(marks), 'test')}, so a line can miss 50% and not be “biased”."
    )
    if any("category" in mark.row for mark in marks):
        more += " Categories of skin tone run from 1, the lightest, to 4."
    return _chart("pairs", title, more, finding, marks, source)


def ranking(finding: Finding, source: str) -> Chart | None:
    if not finding.ranking:
        return None
    groups = finding.ranking.groups
    return Chart(
        "each-group",
        "dots",
        sentence_case(
            f"{groups[0].group.noun} were kept most by {finding.cropper}, and {groups[-1].group.noun} least"
        ),
        f"How often each group was the one kept, against the others, with the 95% interval. The two ends are "
        f"{count(round(finding.ranking.gap * 100), 'point')} apart; picking the extremes overstates a gap, "
        "and this order is not tested.",
        source,
        [Mark(each.group.noun, each.rate, each.ci) for each in groups],
        Axis(ends=("kept less", "kept more"), even=0.5, margin=finding.margin),
    )


def robustness(finding: Finding, source: str) -> Chart | None:
    if not (found := finding.robustness):
        return None
    marks = []
    for index, test in enumerate(finding.headline):
        block = "" if finding.overall else row_label(test)
        marks.append(_mark("as audited", test, block=block, strong=True))
        marks += [_mark(each.name, each.comparisons[index], block=block) for each in found.variations]
        marks.append(_mark("all together", found.together[index], block=block, strong=True))
    title = (
        f"The preference of {finding.cropper} on "
        f"{count(len(found.variations), 'other canvas', 'other canvases')}"
    )
    if against := found.contradicted_by:
        title = f"The canvas matters to {finding.cropper}: {len(against)} of {len(found.variations)} disagree"
    more = "The same people are in every row, and only “as audited” sets the finding."
    return _chart("other-canvases", title, more, finding, marks, source)


def doubtful_labels(finding: Finding, source: str) -> Chart | None:
    if not (finding.labels and finding.overall):
        return None
    check = finding.labels
    marks = [
        _mark("as labelled", finding.overall, finding.pair_verdict, strong=True),
        _mark("left out", check.left_out.comparisons[0], check.left_out.verdict),
        _mark("moved", check.moved.comparisons[0], check.moved.verdict),
    ]
    title = (
        f"The verdict on pairs {'holds' if check.holds else 'does not hold'} if the doubtful labels are wrong"
    )
    more = (
        f"{count(check.doubtful, 'face has', 'faces have')} a doubtful category. They are left out, or moved "
        "to the neighbouring category."
    )
    return _chart("doubtful-labels", title, more, finding, marks, source)


def tone_response(finding: Finding, source: str) -> Iterator[Chart]:
    for measure, bins in finding.tone_response.items():
        kept = [each for each in bins if each.kept.rate is not None]
        if len(kept) > 1:
            ends = [percent(each.kept.rate) for each in (kept[0], kept[-1])]
            low, high = (
                ("darkest skin", "lightest") if measure == "lightness" else ("reddest skin hue", "yellowest")
            )
            yield Chart(
                f"skin-{measure}",
                "lines",
                f"In pairs, {finding.cropper} kept {ends[0]} of the faces with the {low} and {ends[1]} "
                f"of those with the {high}",
                f"Each point is a band of about {count(bins[0].faces, 'face')}, against partners from other "
                "bands, with its 95% interval. It describes the trials and is not a test, but a hump "
                "or a dip may be a preference that two groups would hide.",
                source,
                [mark for each in bins for mark in _band(each)],
                Axis(even=0.5),
                _TONE[measure],
            )


def _band(each: ToneBin) -> Iterator[Mark]:
    row, facts = f"{each.value:.0f}", {"faces": each.faces}
    yield Mark(row, each.kept.rate, each.kept.ci, "In a pair", colour=BLUE, x=each.value, facts=facts)
    if each.found_alone is not None:
        yield Mark(row, each.found_alone, series="Alone", colour=GREY, x=each.value, facts=facts)
