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
        Argument(metavar="[SERIES]...", help="An audit file, a folder of runs, or runs [default: runs]."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The page [default: history.html beside the runs].")
    ] = None,
    as_json: flag.Json = False,
) -> None:
    """Show a series of runs over time, and when behaviour changed."""
    from cropaudit.design.audit_file import load_audit
    from cropaudit.watch.history import history_of, runs_in
    from cropaudit.watch.history_page import print_history, write_history
    from cropaudit.watch.schedule import series_folder

    places = [
        series_folder(load_audit(place), place) if place.is_file() or place.suffix == ".toml" else place
        for place in series or [Path("runs")]
    ]
    folders = runs_in(places)
    found = history_of(folders)
    write_history(page := out or folders[-1].parent / "history.html", found)
    if as_json:
        print_json(found.as_json())
        progress.notice(f"History: {page}")
    else:
        print_history(found)
        print(f"\nHistory: {page}")


def register(app: typer.Typer) -> None:
    app.command()(history)
