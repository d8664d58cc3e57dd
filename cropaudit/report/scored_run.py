"""A stored run with its findings, in numbers and in words."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from cropaudit.croppers.base import CropperInfo
from cropaudit.errors import InputError
from cropaudit.phrases import count
from cropaudit.report.cause_words import EXPLAINS_ONLY
from cropaudit.report.findings import findings_for
from cropaudit.runs.observed import Observed, observe
from cropaudit.runs.stored_run import StoredRun
from cropaudit.stats.results import Finding


class Run(StoredRun):
    def __init__(self, folder: Path, archive: Path | None = None) -> None:
        super().__init__(folder)
        self.source = archive or folder

    @cached_property
    def findings(self) -> list[Finding]:
        remedies = {
            info.name: (info.remedy_of, info.temperature)
            for info in self.record.croppers
            if info.remedy_of and info.temperature
        }
        return list(map(self._owning_up, findings_for(self.studies, remedies), self.record.croppers))

    def _owning_up(self, finding: Finding, cropper: CropperInfo) -> Finding:
        faces, keys = self.record.faces.faces, set(cropper.fitted_to)
        if not (known := {face.identity for face in faces if keys and face.key in keys}):
            return finding
        people = count(len({face.identity for face in faces}), "person", "people")
        warning = (
            f"It was fitted to {len(known):,} of the {people} in this audit, so it may do worse on others. "
            "Judge it on another set, or with the command that `cropaudit unlearn` printed."
        )
        return replace(finding, warnings=(warning, *finding.warnings))

    @cached_property
    def observed(self) -> list[Observed]:
        """To set against another run."""
        if self.record.editing:
            raise InputError(f"{self.source}: {EXPLAINS_ONLY}")
        return observe(self, self.findings, self.source)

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
