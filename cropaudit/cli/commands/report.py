import typer

from cropaudit.cli import options as flag
from cropaudit.cli.conclude import conclude


@flag.takes_settings("photos")
def report(given: flag.Given, run: flag.RunFolder, as_json: flag.Json = False) -> None:
    """Score a run again and rewrite its report."""
    from cropaudit.result import AuditResult
    from cropaudit.run_audit import publish
    from cropaudit.runs.folder import locked
    from cropaudit.runs.record import read_record

    def work() -> AuditResult:
        read_record(run)  # Taking the lock would create a folder that is not there.
        with locked(run):
            return AuditResult(publish(run, given.get("photos")))

    conclude(work, as_json)


def register(app: typer.Typer) -> None:
    app.command()(report)
