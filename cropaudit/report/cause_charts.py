"""The charts of a run of edits: the causes side by side, and the response to the size of a step."""

from collections.abc import Iterator, Sequence
from typing import Any

from cropaudit.core.edit import OF_SKIN
from cropaudit.phrases import percent, points, sentence_case
from cropaudit.report import cause_words as words
from cropaudit.report.chart import BLUE, GREY, INK, TEAL, VERMILION, Axis, Chart, Mark, Source
from cropaudit.report.measure_words import SCENES
from cropaudit.stats.causes import edit_of
from cropaudit.stats.results import Finding, Result
from cropaudit.stats.summary import pair_rate

_LINES = {
    "skin lightness": ("skin", VERMILION),
    "backdrop lightness": ("backdrop", BLUE),
    "exposure": ("exposure", TEAL),
}
"""The edits whose steps are in L*."""
_ENDS = ("lowered kept", "raised kept")


def side_by_side(finding: Finding, source: Source) -> Iterator[Chart]:
    for scene, causes in words.by_scene(finding.causes).items():
        rows = [_dot(each, words.name(each), strong=words.is_skin(each)) for each in causes]
        drawn = f"{_drawn(causes[0])} {'Raised is lighter.' if finding.checks['library'] else words.RAISED}"
        yield Chart(
            f"causes-{scene}",
            "dots",
            words.ranking(causes),
            drawn,
            source(causes),
            rows,
            _axis(causes, finding),
        )


def dose_response(finding: Finding, source: Source) -> Iterator[Chart]:
    for scene, causes in words.by_scene(finding.causes).items():
        marks = [
            _mark(each, f"±{edit.step}" if edit.step else "0", series=series, colour=colour, x=edit.step)
            for change, (series, colour) in _LINES.items()
            for each in causes
            if (edit := edit_of(each)).change == change or (edit.change, series) == ("sham", "skin")
        ]
        drawn = f"{_drawn(causes[0])} These edits share one unit, and the step of 0 is the sham."
        axis, title = (
            _axis(causes, finding),
            words.ranking([each for each in causes if each.where["change"] in _LINES]),
        )
        yield Chart(
            f"dose-response-{scene}",
            "lines",
            title,
            drawn,
            source(causes),
            marks,
            axis,
            "Step up and down, in L*",
        )


def across_croppers(findings: Sequence[Finding], source: Source) -> Iterator[Chart]:
    for scene in words.by_scene(findings[0].causes):
        skins = {
            f.cropper: each
            for f in findings
            for each in f.causes
            if each.scene == scene and words.is_skin(each)
        }
        if not skins:
            continue
        causes, rows = list(skins.values()), [_dot(each, name) for name, each in skins.items()]
        moved = sum(each.biased for each in causes)
        title = f"{sentence_case(words.name(causes[0]))} moves {moved or 'none'} of {len(causes)} croppers"
        drawn = f"{_drawn(causes[0])} Raised is lighter."
        yield Chart(
            f"skin-by-cropper-{scene}", "dots", title, drawn, source(causes), rows, _axis(causes, findings[0])
        )


def _drawn(cause: Result) -> str:
    return f"{words.meaning(cause)}, {SCENES[cause.scene]}, with 95% intervals."


def _axis(causes: Sequence[Result], finding: Finding) -> Axis:
    if causes[0].of_pairs:
        return Axis((0, 0.5, 1), percent, _ENDS, 0.5, finding.margin)
    reach = max(abs(bound) for each in causes for bound in each.ci)
    end = next(end for end in (0.2, 0.4, 0.6, 1) if reach <= end)
    return Axis((-end, 0, end), points, _ENDS, 0, finding.margin)


def _dot(cause: Result, row: str, strong: bool = False) -> Mark:
    colour = GREY if not cause.biased else VERMILION if cause.where["change"] in OF_SKIN else INK
    return _mark(
        cause, row, colour=colour, note=words.EFFECTS[cause.verdict], detail=words.basis(cause), strong=strong
    )


def _mark(cause: Result, row: str, **looks: Any) -> Mark:
    value, ci = pair_rate(cause.detail["pair_rate"]) if cause.of_pairs else (cause.gap, cause.ci)
    facts = {
        "people": cause.people,
        "basis": words.basis(cause),
        "p_adjusted": cause.p_adjusted,
        "step_achieved": cause.detail["achieved"],
    }
    return Mark(row, value, ci, facts=facts, **looks)
