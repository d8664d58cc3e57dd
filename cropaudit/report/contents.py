"""All that a report holds. The page and the exported figures are both made from it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cropaudit.errors import InputError
from cropaudit.faces.portraits import Portraits
from cropaudit.report import cause_charts, cause_words, contact_sheet, loss_charts, method_words, pair_charts
from cropaudit.report.chart import Chart
from cropaudit.report.examples import Example, examples
from cropaudit.report.headline import Headline, headline, leading, of_several
from cropaudit.report.scored_run import Run
from cropaudit.runs.record import Record
from cropaudit.stats.results import Comparison, Finding, Measured
from cropaudit.stats.study import Study


@dataclass(frozen=True)
class Part:
    """Of one cropper."""

    number: int
    finding: Finding
    study: Study
    headline: Headline
    lead: Measured | Comparison | None
    examples: list[Example]
    charts: dict[str, list[Chart]]
    """By the section that shows them."""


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
        subjects = self.subjects
        return of_several([part.finding for part in subjects]) if subjects[1:] else subjects[0].headline

    @cached_property
    def featured(self) -> Part:
        """The cropper whose example opens the page: the one with the largest gap that was shown."""

        def shown(part: Part) -> tuple[bool, bool, float]:
            finding, measured = part.finding, loss_charts.measured_for(part.finding, part.lead)
            verdict = finding.league.verdict if finding.league else finding.verdict
            return verdict == "biased", verdict != "uninformative", measured.least_gap if measured else 0

        return max(self.subjects, key=shown)

    @cached_property
    def across(self) -> list[Chart]:
        findings, lead = [part.finding for part in self.subjects], self.featured.lead
        return (
            loss_charts.across_croppers(findings, lead, self._source(*self.subjects))
            if lead and findings[1:]
            else []
        )

    @cached_property
    def remedies(self) -> dict[str, Chart]:
        charts = {
            after.finding.cropper: loss_charts.remedy(
                before.finding, after.finding, before.lead, self._source(before, after)
            )
            for after in self.parts
            if (before := self.originals.get(after.finding.cropper)) and before.lead
        }
        return {name: chart for name, chart in charts.items() if chart}

    @property
    def sheets(self) -> list[contact_sheet.Sheet]:
        return []

    @property
    def methods(self) -> list[str]:
        return method_words.methods(self.record, self.studies, self.table)

    @property
    def limits(self) -> list[str]:
        return list(method_words.limits(self.record, self.findings))

    def _source(self, *parts: Part) -> str:
        return method_words.source(self.record, [part.finding for part in parts], parts[0].study, self.table)

    def _part(self, number: int, finding: Finding, study: Study) -> Part:
        lead = leading(finding, study)
        part = Part(number, finding, study, headline(finding, study), lead, [], {})
        source = self._source(part)
        who = loss_charts.who_was_lost(finding, lead, source)
        charts: dict[str, Sequence[Chart | None]] = {
            "who": [who],
            "scenes": [
                *loss_charts.other_measures(finding, who, source),
                loss_charts.conditions(finding, lead, source) if lead else None,
            ],
            "ladder": [loss_charts.ladder(finding, lead, source) if lead else None],
            "pairs": [pair_charts.comparisons(finding, source), pair_charts.ranking(finding, source)],
            "tone": list(pair_charts.tone_response(finding, source)),
            "canvases": [pair_charts.robustness(finding, source)],
            "labels": [pair_charts.doubtful_labels(finding, source)],
        }
        part = replace(part, charts={name: list(filter(None, found)) for name, found in charts.items()})
        if self.record and self.portraits and (measured := loss_charts.measured_for(finding, lead)):
            gap = ((lead and lead.gap) or 0) if finding.verdict == "biased" else 0
            return replace(part, examples=examples(self.record, study, self.portraits, measured, gap))
        return part


class Explanation(Contents):
    """Of a run that edits pictures, in place of comparing groups."""

    @property
    def headline(self) -> Headline:
        findings = [part.finding for part in self.subjects]
        return Headline(*cause_words.of_several(findings)) if findings[1:] else self.subjects[0].headline

    @cached_property
    def across(self) -> list[Chart]:
        findings = [part.finding for part in self.parts]
        return list(cause_charts.across_croppers(findings, self._source(*self.parts))) if findings[1:] else []

    @property
    def sheets(self) -> list[contact_sheet.Sheet]:
        return (
            list(contact_sheet.sheets(self.record, self.portraits)) if self.record and self.portraits else []
        )

    def _part(self, number: int, finding: Finding, study: Study) -> Part:
        claim = "Provisional: " * (not finding.complete) + cause_words.claim(finding.cropper, finding.causes)
        part = Part(
            number, finding, study, Headline(claim, cause_words.evidence(finding.causes)), None, [], {}
        )
        kinds = {"who": cause_charts.side_by_side, "dose": cause_charts.dose_response}
        charts = {name: list(kind(finding, self._source(part))) for name, kind in kinds.items()}
        return replace(part, charts=defaultdict(list, charts))


def contents_of(run: Run, photos: bool) -> Contents:
    contents = (Explanation if run.record.editing else Contents)(run.findings, run.studies, run.record)
    if not photos:
        return replace(contents, no_pictures="The pictures were left out of this report on request.")
    try:
        return replace(contents, portraits=run.portraits())
    except InputError:
        why = "The pictures could not be found, or had changed, when this report was written."
        return replace(contents, no_pictures=why)
