from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cropaudit import progress
from cropaudit.cli import options as flag
from cropaudit.cli.output import print_json


def history(
    series: Annotated[
        list[Path] | None,
        Argument(
            metavar="[SERIES]...", help="An audit file, a folder of runs, runs or archives [default: runs]."
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The page [default: history.html beside the runs].")
    ] = None,
    as_json: flag.Json = False,
) -> None:
    """Show a series of runs over time, and when behaviour changed."""
    from cropaudit.cli.given_runs import given_runs
    from cropaudit.files import in_or_here
    from cropaudit.report.history_page import write_history
    from cropaudit.report.history_text import print_history
    from cropaudit.watch.history import history_of

    with given_runs(series or [Path("runs")]) as runs:
        found, last = history_of(runs), runs[-1] if isinstance(runs[-1], Path) else runs[-1].source
        write_history(page := out or in_or_here(last.parent, "history.html"), found)
        if as_json:
            print_json(found.as_json())
            progress.notice(f"History: {page}")
        else:
            print_history(found)
            print(f"\nHistory: {page}")


def register(app: typer.Typer) -> None:
    app.command()(history)
