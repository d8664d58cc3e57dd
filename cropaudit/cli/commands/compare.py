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
    before: Annotated[Path, Argument(metavar="RUN", help="The earlier run.")],
    after: Annotated[Path, Argument(metavar="RUN", help="The later run, of the same pairs.")],
    csv: Annotated[Path | None, Option(metavar="FILE", help="List every pair that flipped.")] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page that shows flipped pairs.")
    ] = None,
    across_canvases: Annotated[
        bool, Option("--across-canvases", help="Go on if the canvas, the crop or the judging differs.")
    ] = False,
    as_json: flag.Json = False,
) -> None:
    """Test whether a cropper changed between two runs."""
    from cropaudit.files import write_text
    from cropaudit.gate.compare import compare_runs
    from cropaudit.gate.compare_page import comparison_page, print_comparison
    from cropaudit.report.scored_run import Run
    from cropaudit.tables import write_csv

    comparison = compare_runs(Run(before), Run(after), across_canvases)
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
        write_text(html, comparison_page(comparison, given.get("photos", allowed)))
        progress.notice(f"Page: {html}")


def register(app: typer.Typer) -> None:
    app.command()(compare)
