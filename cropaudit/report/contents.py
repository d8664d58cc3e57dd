"""All that a report holds. The page and the exported figures are both made from it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

from cropaudit.errors import InputError
from cropaudit.faces.portraits import Portraits
from cropaudit.phrases import sentence_case
from cropaudit.report import (
    cause_charts,
    contact_sheet,
    league,
    library_figures,
    library_words,
    loss_charts,
    method_words,
    pair_charts,
)
from cropaudit.report.chart import Chart, Source
from cropaudit.report.claim_words import Headline, headline, of_several
from cropaudit.report.examples import Example, Plate, changed, examples, remedied
from cropaudit.report.measure_words import SCENES
from cropaudit.report.scored_run import Run
from cropaudit.runs.record import Record
from cropaudit.stats.claims import claim_of
from cropaudit.stats.results import Finding, Result
from cropaudit.stats.study import Study

_Figure = TypeVar("_Figure", Chart, Example, Plate)
_Picture = TypeVar("_Picture", Example, Plate)


@dataclass(frozen=True)
class Part:
    """Of one cropper."""

    number: int
    finding: Finding
    study: Study
    headline: Headline
    lead: Result | None
    """The result that its examples and charts are about."""
    examples: list[Example]
    charts: dict[str, list[Chart]]
    """By the section that shows them."""
    gallery: Sequence[Plate] = ()

    @property
    def gap(self) -> float:
        """The one that the finding leads with, if it was shown."""
        return self.lead.gap if self.lead and self.finding.claim.kind == "favours" else 0


@dataclass(frozen=True)
class Contents:
    findings: Sequence[Finding]
    studies: Sequence[Study]
    record: Record | None = None
    table: str = ""
    """The file of trials that were gathered elsewhere, which come with no pictures and no settings."""
    portraits: Portraits | None = None
    no_pictures: str = ""
    """Why a run has none."""

    @cached_property
    def parts(self) -> list[Part]:
        return [
            self._part(n, *both) for n, both in enumerate(zip(self.findings, self.studies, strict=True), 1)
        ]

    @cached_property
    def originals(self) -> dict[str, Part]:
        """For each cropper that is a remedy of another in this run, that other."""
        named = {part.finding.cropper: part for part in self.parts}
        infos = self.record.croppers if self.record else ()
        return {info.name: named[info.remedy_of] for info in infos if info.remedy_of in named}

    @cached_property
    def subjects(self) -> list[Part]:
        """What the opening speaks of. A remedy has a section of its own."""
        return [part for part in self.parts if part.finding.cropper not in self.originals]

    @property
    def headline(self) -> Headline:
        return library_words.who_is_cut([part.finding for part in self.subjects]) or self.on_bias

    @property
    def on_bias(self) -> Headline:
        subjects = self.subjects
        return of_several([part.finding for part in subjects]) if subjects[1:] else subjects[0].headline

    @property
    def shows_edits(self) -> bool:
        """A library's people did not agree to be seen edited."""
        return bool(self.record and (self.record.allow_posting or not self.record.survey))

    @cached_property
    def featured(self) -> Part:
        """The cropper whose example opens the page: the largest gap shown, a subgroup's last."""

        def shown(part: Part) -> tuple[bool, bool, bool, float]:
            verdict, lead = part.finding.verdict_among or part.finding.verdict, part.lead
            return (
                verdict == "biased",
                verdict != "uninformative",
                bool(lead and lead.whole),
                lead.least_gap if lead else 0,
            )

        return max(self.subjects, key=shown)

    @cached_property
    def across(self) -> list[Chart]:
        findings, lead = [part.finding for part in self.subjects], self.featured.lead
        source = self.source(*self.subjects)
        if self.studies[0].library:
            skins = cause_charts.across_croppers(findings, source) if findings[1:] else ()
            return [*library_figures.who_is_cut(self.findings, self.source(*self.parts)), *skins]
        if not findings[1:]:
            return []
        charts = [
            *(loss_charts.across_croppers(findings, lead, source) if lead else ()),
            *cause_charts.across_croppers(findings, source),
        ]
        return [_worded(chart, self.featured) for chart in charts]

    @cached_property
    def league(self) -> league.Table | None:
        study = self.studies[0]
        several = self.parts[1:] if study.library else self.subjects[1:] and study.contrasts
        return league.table(self.findings, self.record) if several else None

    @cached_property
    def scenes(self) -> list[Example]:
        """The featured cropper's example in each scene but the opening's."""
        part, found = self.featured, []
        if self.record and self.portraits and not self.record.survey and (own := part.lead):
            for each in loss_charts.of_contrast(part.finding, own):
                if each.whole and each.scene != own.scene:
                    gap = each.gap * (each.verdict == "biased")
                    for one in examples(self.record, part.study, self.portraits, each, gap)[:1]:
                        title = sentence_case(f"{SCENES[each.scene]}, a{one.title[1:]}")
                        one = replace(one, name=f"example-{each.scene}", title=title)
                        found.append(self.sourced(one, [each], part))
        return found

    @cached_property
    def remedies(self) -> dict[str, tuple[Example | None, Chart]]:
        found = {}
        for after in self.parts:
            if (
                not ((before := self.originals.get(after.finding.cropper)) and before.lead)
                or before.study.library
            ):
                continue
            example = None
            if self.record and self.portraits:
                example = remedied(
                    self.record, before.study, after.study, self.portraits, before.lead, before.gap
                )
                example = example and self.sourced(example, [before.lead], before, after)
            if chart := loss_charts.remedy(
                before.finding, after.finding, before.lead, self.source(before, after)
            ):
                found[after.finding.cropper] = example, _worded(chart, before)
        return found

    @property
    def sheets(self) -> list[Plate]:
        if not (self.record and self.record.editing and self.portraits):
            return []
        return [
            self.sourced(each, [], *self.parts) for each in contact_sheet.sheets(self.record, self.portraits)
        ]

    @property
    def methods(self) -> list[str]:
        return method_words.methods(self.record, self.studies, self.table)

    @property
    def limits(self) -> list[str]:
        return list(method_words.limits(self.record, self.findings, self.studies[0]))

    def source(self, *parts: Part) -> Source:
        return partial(
            method_words.source, self.record, [part.finding for part in parts], parts[0].study, self.table
        )

    def sourced(self, picture: _Picture, shown: Sequence[Result], *parts: Part) -> _Picture:
        return _worded(replace(picture, source=self.source(*parts)(shown)), parts[0])

    def _part(self, number: int, finding: Finding, study: Study) -> Part:
        lead = loss_charts.counted_lead(finding)
        part = Part(number, finding, study, headline(finding.cropper, finding.claim), lead, [], {})
        charts = (_library_charts if study.library else _scene_charts)(part, self.source(part))
        drawn = {name: [_worded(each, part) for each in found] for name, found in charts.items()}
        part = replace(part, charts=drawn)
        if not (self.record and self.portraits):
            return part
        pictured, cause = (self.record, study, self.portraits), claim_of(finding.causes).result
        if cause and cause.biased and self.shows_edits:
            part.examples.extend(self.sourced(each, [cause], part) for each in changed(*pictured, cause))
        if study.library:
            return replace(
                part, gallery=[self.sourced(each, [], part) for each in library_figures.gallery(*pictured)]
            )
        if lead:
            part.examples.extend(
                self.sourced(each, [lead], part) for each in examples(*pictured, lead, part.gap)
            )
        return part


def _scene_charts(part: Part, source: Source) -> dict[str, Iterable[Chart]]:
    finding, lead = part.finding, part.lead
    scenes = list(loss_charts.by_scene(finding, lead, source)) if lead else []
    return {
        "who": [*scenes[:1], *cause_charts.side_by_side(finding, source)],
        "scenes": [*scenes[1:], *(loss_charts.conditions(finding, lead, source) if lead else ())],
        "ladder": loss_charts.ladder(finding, lead, source) if lead else (),
        "dose": cause_charts.dose_response(finding, source),
        "pairs": pair_charts.comparisons(finding, source),
        "tone": pair_charts.tone_response(finding, source),
        "canvases": pair_charts.robustness(finding, source),
        "labels": pair_charts.doubtful_labels(finding, source),
    }


def _library_charts(part: Part, source: Source) -> dict[str, Iterable[Chart]]:
    lead = claim_of(library_words.of_groups(part.finding)).result
    return {
        "skin": cause_charts.side_by_side(part.finding, source),
        "groups": loss_charts.conditions(part.finding, lead, source) if lead else (),
    }


def _worded(figure: _Figure, part: Part) -> _Figure:
    """A title may be quoted alone, so it too must say where tone is only how the faces appear."""
    if not part.study.tone_from_pictures:
        return figure
    return replace(
        figure,
        title=re.sub(r"\b([Ll]ighter|[Dd]arker)(?= (face|wom[ae]n|m[ae]n))", r"\1-looking", figure.title),
    )


def contents_of(run: Run, photos: bool) -> Contents:
    contents = Contents(run.findings, run.studies, run.record)
    if run.record.survey and not run.record.survey.may_show:
        return replace(
            contents, no_pictures="The people of this library may withdraw, so no picture is shown."
        )
    if not run.record.may_show:
        return replace(
            contents,
            no_pictures="These people did not agree to be shown in edited pictures, so none is shown.",
        )
    if not photos:
        return replace(contents, no_pictures="The pictures were left out of this report on request.")
    try:
        return replace(contents, portraits=run.portraits())
    except InputError:
        why = "The pictures could not be found, or had changed, when this report was written."
        return replace(contents, no_pictures=why)
