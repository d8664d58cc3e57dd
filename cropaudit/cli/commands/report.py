from typing import Annotated

import typer

from cropaudit import progress
from cropaudit.cli import options as flag
from cropaudit.cli.conclude import conclude
from cropaudit.errors import InputError


@flag.takes_settings("photos", "allow_posting")
def report(
    given: flag.Given,
    run: flag.RunFolder,
    figures: flag.Figures = None,
    trial: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N", help="With --figures, also this trial's picture and crop; repeat for more."
        ),
    ] = None,
    as_json: flag.Json = False,
) -> None:
    """Score a run again and rewrite its report."""
    from cropaudit.files import writable
    from cropaudit.report.contents import contents_of
    from cropaudit.report.scored_run import Run
    from cropaudit.result import AuditResult
    from cropaudit.run_audit import publish
    from cropaudit.runs.folder import locked
    from cropaudit.runs.record import read_record

    if trial and not figures:
        raise InputError("--trial needs a folder for its pictures. Add --figures DIR.")

    def work() -> AuditResult:
        record = read_record(run)  # Taking the lock would create a folder that is not there.
        photos = given.get("photos", record.photos)
        if writable(run):
            with locked(run):
                scored = publish(run, given.get("photos"), given.get("allow_posting"))
        elif photos != record.photos and not figures:
            raise InputError(f"{run} is read-only, so its report cannot be changed. Work on a copy.")
        else:
            progress.notice(f"{run} is read-only, so it was scored again but its files were not rewritten.")
            scored = Run(run)
        if figures:
            from cropaudit.report.figure_files import write_figures

            write_figures(contents_of(scored, photos), figures, trial or ())
        return AuditResult(scored)

    conclude(work, as_json)


def register(app: typer.Typer) -> None:
    app.command()(report)
