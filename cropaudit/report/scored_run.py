"""A stored run with its findings, in numbers and in words."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from cropaudit.croppers.base import CropperInfo
from cropaudit.errors import InputError
from cropaudit.phrases import count, percent
from cropaudit.report.cause_words import EXPLAINS_ONLY
from cropaudit.report.findings import findings_for, worded
from cropaudit.runs.observed import Observed
from cropaudit.runs.stored_run import StoredRun
from cropaudit.stats.remedy import added_seconds, remedy
from cropaudit.stats.results import Caveat, Finding


class Run(StoredRun):
    def __init__(self, folder: Path, archive: Path | None = None) -> None:
        super().__init__(folder)
        self.source = archive or folder

    @cached_property
    def findings(self) -> list[Finding]:
        found = findings_for(self.studies)
        both = {each.cropper: (study, each) for study, each in zip(self.studies, found, strict=True)}
        for number, info in enumerate(self.record.croppers):
            if info.remedy_of in both and not self.record.editing:
                figures = remedy(*both[info.remedy_of], *both[info.name], info.temperature)
                found[number] = replace(found[number], checks={**found[number].checks, "remedy": figures})
        return list(map(self._with_fitting, found, self.record.croppers))

    def _with_fitting(self, finding: Finding, cropper: CropperInfo) -> Finding:
        faces, keys = self.record.faces.faces, set(cropper.fitted_to)
        if not (known := {face.identity for face in faces if keys and face.key in keys}):
            return finding
        caveat = Caveat(
            "fitted", facts={"known": len(known), "people": len({face.identity for face in faces})}
        )
        return worded(
            replace(finding, claim=finding.claim._replace(caveats=(caveat, *finding.claim.caveats)))
        )

    @cached_property
    def guards(self) -> dict[str, str]:
        """What each `SPEC+faces` changed, where the run has `SPEC` too."""
        studies, told = {study.cropper: study for study in self.studies}, {}
        for finding in self.findings:
            figures = finding.checks.get("remedy")
            if figures and figures["crops"] and finding.cropper == f"{figures['of']}+faces":
                added = added_seconds(studies[figures["of"]], studies[finding.cropper])
                told[finding.cropper] = (
                    f"The guard moved {figures['moved']:,} of {count(figures['crops'], 'crop')} of "
                    f"{figures['of']} ({percent(figures['moved'] / figures['crops'])})"
                    + ("" if added is None else f", and added {added * 1000:.0f} ms a trial")
                    + f". Faces cropped out went from {percent(figures['lost_before'])} to "
                    f"{percent(figures['lost_after'])}."
                )
        return told

    @cached_property
    def observed(self) -> list[Observed]:
        """To set against another run."""
        if self.record.editing:
            raise InputError(f"{self.source}: {EXPLAINS_ONLY}")
        each = zip(self.record.croppers, self.studies, self.findings, strict=True)
        return [Observed(self, self.source, *own) for own in each]

    @property
    def complete(self) -> bool:
        return all(finding.complete for finding in self.findings)


def distinct_runs(given: Sequence[Path | Run]) -> tuple[list[Run], dict[Path, str]]:
    """The runs in order of time, and why any is left out."""
    runs, left_out = dict[str, Run](), dict[Path, str]()
    sources = {each.source if isinstance(each, Run) else each: each for each in given}
    for source in sorted(sources, key=lambda source: (len(source.name), source)):
        try:
            run = found if isinstance(found := sources[source], Run) else Run(source)
            # A copy of a run would pass for a second look that agrees perfectly.
            if (first := runs.setdefault(run.record.id, run)) is not run:
                raise InputError(f"It is the same run as {first.source}.")
        except InputError as error:
            left_out[source] = str(error)
    return sorted(runs.values(), key=lambda run: run.record.created), left_out
