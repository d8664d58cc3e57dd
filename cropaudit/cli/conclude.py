"""How a command that ends in a run's findings prints them and exits."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cropaudit import progress
from cropaudit.cli.output import chatter_to_stderr, print_json
from cropaudit.errors import StopRun

if TYPE_CHECKING:
    from cropaudit.result import AuditResult


def conclude(work: Callable[[], "AuditResult"], as_json: bool) -> None:
    from cropaudit.report.terminal import print_findings

    try:
        with chatter_to_stderr():
            result = work()
    except KeyboardInterrupt:
        raise StopRun("Interrupted. Finished trials are stored, and the same command resumes.") from None
    if as_json:
        print_json(result.summary)
        for sentence in result._run.guards.values():
            progress.notice(sentence)
        progress.notice(f"Report: {result.report}")
    else:
        print_findings(result._run.findings, result._run.record)
        for sentence in result._run.guards.values():
            print(f"\n{sentence}")
        print(f"\nReport: {result.report}")
    if result.complete and any(finding.checks["failures"] for finding in result._run.findings):
        progress.notice(f"To retry the failed trials alone, resume the run with: --out {result.folder}")
    if not result.complete:
        raise StopRun(
            "\n".join(result.stopped) or "The run is incomplete. The command that started it resumes it."
        )
