import typer

from cropaudit import progress
from cropaudit.cli import options as flag
from cropaudit.cli.conclude import conclude
from cropaudit.errors import InputError


@flag.takes_settings("photos")
def report(given: flag.Given, run: flag.RunFolder, as_json: flag.Json = False) -> None:
    """Score a run again and rewrite its report."""
    from cropaudit.files import writable
    from cropaudit.report.scored_run import Run
    from cropaudit.result import AuditResult
    from cropaudit.run_audit import publish
    from cropaudit.runs.folder import locked
    from cropaudit.runs.record import read_record

    def work() -> AuditResult:
        record = read_record(run)  # Taking the lock would create a folder that is not there.
        if not writable(run):
            if given.get("photos", record.photos) != record.photos:
                raise InputError(f"{run} is read-only, so its report cannot be changed. Work on a copy.")
            progress.notice(f"{run} is read-only, so it was scored again but its files were not rewritten.")
            return AuditResult(Run(run))
        with locked(run):
            return AuditResult(publish(run, given.get("photos")))

    conclude(work, as_json)


def register(app: typer.Typer) -> None:
    app.command()(report)
