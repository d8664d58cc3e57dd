"""A stored run with its findings, in numbers and in words."""

from functools import cached_property

from cropaudit.report.findings import findings_for
from cropaudit.runs.stored_run import StoredRun
from cropaudit.stats.results import Finding


class Run(StoredRun):
    @cached_property
    def findings(self) -> list[Finding]:
        remedies = {
            info.name: (info.remedy_of, info.temperature)
            for info in self.record.croppers
            if info.remedy_of and info.temperature
        }
        return findings_for(self.studies, remedies)

    @property
    def complete(self) -> bool:
        return all(finding.complete for finding in self.findings)
