"""What an audit returns to a program."""

from pathlib import Path
from typing import Any

import pandas as pd

from cropaudit.errors import InputError
from cropaudit.files import writable, write_text
from cropaudit.report.run_page import run_report
from cropaudit.report.scored_run import Run
from cropaudit.runs.library_tables import MEND, library_tables
from cropaudit.runs.trial_tables import trial_table
from cropaudit.stats.summary import summary


class AuditResult:
    """A run's findings and tables. `audit` and `open_run` make it; its constructor is not public."""

    def __init__(self, run: Run, stopped: tuple[str, ...] = ()) -> None:
        self._run = run
        self.stopped = stopped
        """Why any cropper stopped short in this call: a quota, say, or failing every time."""

    @property
    def folder(self) -> Path:
        return self._run.folder

    @property
    def report(self) -> Path:
        """It is drawn now if the run has none, as after a clean pass of `assert_unbiased`."""
        if not (page := self.folder / "report.html").exists() and writable(self.folder):
            write_text(page, run_report(self._run, self._run.record.photos))
        return page

    @property
    def complete(self) -> bool:
        """Whether every trial has been tried, and not all of a cropper's failed."""
        return self._run.complete

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return summary(self._run.findings)

    @property
    def verdicts(self) -> dict[str, str]:
        return {finding.cropper: finding.verdict for finding in self._run.findings}

    @property
    def verdict(self) -> str:
        """The verdict of an audit of one cropper."""
        if len(self.verdicts) > 1:
            raise InputError("This audit has several croppers. Use `verdicts`, which has one for each.")
        return self._run.findings[0].verdict

    @property
    def comparisons(self) -> pd.DataFrame:
        """A row for each test of each cropper, the pooled one first, with `overall` true."""
        rows = [
            {"cropper": result["cropper"], "overall": test is result["overall"], **test}
            for result in self.summary["results"]
            for test in filter(None, [result["overall"], *result["comparisons"]])
        ]
        return pd.DataFrame(rows)

    @property
    def measures(self) -> pd.DataFrame:
        """A row for each of `lost`, `cut` and `failed`, in each scene and condition, of each cropper."""
        results = self.summary["results"]
        return pd.DataFrame(
            {"cropper": one["cropper"], **each} for one in results for each in one["measures"]
        )

    @property
    def causes(self) -> pd.DataFrame:
        """After the protocol `why` or on a library, a row for each edit, in each scene, of each cropper."""
        results = self.summary["results"]
        return pd.DataFrame({"cropper": one["cropper"], **each} for one in results for each in one["causes"])

    @property
    def mend(self) -> pd.DataFrame:
        """After an audit of a library, the rows of `mend.csv`: each avoidable crop, with a better one."""
        if not (survey := self._run.record.survey):
            raise InputError("Only an audit of a library has crops to mend. Give `library` to `audit`.")
        return library_tables(survey, self._run.studies)[MEND].reset_index(drop=True)

    @property
    def trials(self) -> pd.DataFrame:
        """The rows of `trials.csv`."""
        return trial_table(self._run.studies)

    @property
    def controls(self) -> pd.DataFrame:
        """The rows of `controls.csv`."""
        return trial_table(self._run.studies, "controls")

    @property
    def faces(self) -> pd.DataFrame:
        """The face table of the faces that were used."""
        return self._run.faces.copy()

    def __str__(self) -> str:
        return "\n".join(
            line for finding in self._run.findings for line in (*finding.warnings, finding.finding)
        )

    def __repr__(self) -> str:
        return f"<AuditResult {self.verdicts} in {self.folder}>"
