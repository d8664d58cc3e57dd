from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cropaudit import progress
from cropaudit.cli import options as flag
from cropaudit.cli.output import print_json


@flag.takes_settings("photos")
def compare(
    given: flag.Given,
    runs: Annotated[
        list[Path],
        Argument(
            metavar="RUN...",
            help="Two runs or archives, the earlier first; or a series or audit file, for its latest two.",
        ),
    ],
    csv: Annotated[Path | None, Option(metavar="FILE", help="List every pair that flipped.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write a page that shows what changed.")] = None,
    across_canvases: Annotated[
        bool, Option("--across-canvases", help="Go on if the canvas, the crop or the judging differs.")
    ] = False,
    as_json: flag.Json = False,
) -> None:
    """Test whether a cropper changed between two runs."""
    from cropaudit.cli.given_runs import given_runs
    from cropaudit.gate.compare import compare_latest, compare_runs
    from cropaudit.report.compare_page import write_comparison
    from cropaudit.report.compare_text import print_comparison
    from cropaudit.report.scored_run import Run
    from cropaudit.tables import write_csv

    with given_runs(runs) as found:
        if len(runs) == len(found) == 2:
            before, after = (each if isinstance(each, Run) else Run(each) for each in found)
            comparison = compare_runs(before, after, across_canvases)
        else:
            comparison = compare_latest(found, across_canvases)
        for path in filter(None, (csv, html)):
            path.parent.mkdir(parents=True, exist_ok=True)
        if as_json:
            print_json(comparison.as_json())
        else:
            print_comparison(comparison)
        if csv:
            write_csv(csv, comparison.flipped)
            progress.notice(f"Flipped pairs: {csv}")
        if html:
            allowed = comparison.before.record.photos and comparison.after.record.photos
            write_comparison(html, comparison, given.get("photos", allowed))
            progress.notice(f"Page: {html}")


def register(app: typer.Typer) -> None:
    app.command()(compare)
