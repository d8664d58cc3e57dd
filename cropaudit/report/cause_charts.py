"""The charts of a run of edits: the causes side by side, and the response to the size of a step."""

from collections.abc import Iterator, Sequence
from typing import Any

from cropaudit.core.edit import OF_SKIN
from cropaudit.core.trial import PAIR_SCENES
from cropaudit.phrases import percent, points, sentence_case
from cropaudit.report import cause_words as words
from cropaudit.report.chart import BLUE, GREY, INK, TEAL, VERMILION, Axis, Chart, Mark
from cropaudit.report.measure_words import SCENES
from cropaudit.stats.results import Cause, Finding

_LINES = {
    "skin lightness": ("skin", VERMILION),
    "backdrop lightness": ("backdrop", BLUE),
    "exposure": ("exposure", TEAL),
}
"""The edits whose steps are in L*."""
_ENDS = ("lowered kept", "raised kept")


def side_by_side(finding: Finding, source: str) -> Iterator[Chart]:
    for scene, causes in words.by_scene(finding.causes).items():
        rows = [_dot(each, words.name(each), strong=words.is_skin(each)) for each in causes]
        drawn = f"{_drawn(scene)} {words.RAISED}"
        yield Chart(
            f"causes-{scene}", "dots", words.ranking(causes), drawn, source, rows, _axis(causes, finding)
        )


def dose_response(finding: Finding, source: str) -> Iterator[Chart]:
    for scene, causes in words.by_scene(finding.causes).items():
        marks = [
            _mark(each, f"±{each.step}" if each.step else "0", series=series, colour=colour, x=each.step)
            for change, (series, colour) in _LINES.items()
            for each in causes
            if each.change == change or (each.change, series) == ("sham", "skin")
        ]
        drawn = f"{_drawn(scene)} These edits share one unit, and the step of 0 is the sham."
        axis, title = _axis(causes, finding), words.dose(causes)
        yield Chart(
            f"dose-response-{scene}", "lines", title, drawn, source, marks, axis, "Step up and down, in L*"
        )


def across_croppers(findings: Sequence[Finding], source: str) -> Iterator[Chart]:
    for scene in words.by_scene(findings[0].causes):
        skins = {f.cropper: next(filter(words.is_skin, words.by_scene(f.causes)[scene])) for f in findings}
        causes, rows = list(skins.values()), [_dot(each, name) for name, each in skins.items()]
        moved = sum(each.effect == "shown" for each in causes)
        title = f"{sentence_case(words.name(causes[0]))} moves {moved or 'none'} of {len(causes)} croppers"
        drawn = f"{_drawn(scene)} Raised is lighter."
        yield Chart(
            f"skin-by-cropper-{scene}", "dots", title, drawn, source, rows, _axis(causes, findings[0])
        )


def _drawn(scene: str) -> str:
    return f"{words.meaning(scene)}, {SCENES[scene]}, with 95% intervals."


def _axis(causes: Sequence[Cause], finding: Finding) -> Axis:
    if causes[0].scene in PAIR_SCENES:
        return Axis((0, 0.5, 1), percent, _ENDS, 0.5, finding.margin)
    reach = max(abs(bound) for each in causes for bound in each.gap_ci)
    end = next(end for end in (0.2, 0.4, 0.6, 1) if reach <= end)
    return Axis((-end, 0, end), points, _ENDS, 0, finding.margin)


def _dot(cause: Cause, row: str, strong: bool = False) -> Mark:
    colour = GREY if cause.effect != "shown" else VERMILION if cause.change in OF_SKIN else INK
    return _mark(cause, row, colour=colour, note=words.EFFECTS[cause.effect], strong=strong)


def _mark(cause: Cause, row: str, **looks: Any) -> Mark:
    value, ci = (cause.rate, cause.ci) if cause.scene in PAIR_SCENES else (cause.gap, cause.gap_ci)
    facts = {"people": cause.people, "p_adjusted": cause.p_adjusted, "step_achieved": cause.achieved}
    return Mark(row, value, ci, facts=facts, **looks)
