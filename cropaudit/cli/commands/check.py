from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from cropaudit.cli import options as flag
from cropaudit.cli.output import print_json


def check(
    run: flag.RunFolder,
    baseline: Annotated[
        Path | None, Option(metavar="FILE|RUN", help="Let a known bias pass, and fail if it has grown.")
    ] = None,
    strict: Annotated[
        bool | None,
        Option("--strict/--no-strict", help="Pass only on `equivalent` [default: with no baseline]."),
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(metavar="SHARE", help="How much worse than the baseline passes [default: 0.05; library: 0]."),
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Also write a Markdown summary.")] = None,
    as_json: flag.Json = False,
) -> None:
    """Pass or fail a run, for CI.

    It fails, with exit status 1, on an incomplete run and, with no baseline, on any verdict but `equivalent`.
    """
    from cropaudit.gate.baseline import read_baseline
    from cropaudit.gate.check import check_run
    from cropaudit.report import check_text
    from cropaudit.report.scored_run import Run

    result = check_run(Run(run), read_baseline(baseline) if baseline else None, strict, tolerance)
    for path, text in ((junit, check_text.junit), (markdown, check_text.markdown)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Written in place, since a CI system may have made the file and be holding it.
            path.write_text(text(result), encoding="utf-8")
    if as_json:
        print_json(result.as_json())
    else:
        print(result)
    raise typer.Exit(0 if result.passed else 1)


def baseline(
    run: flag.RunFolder,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path("cropaudit-baseline.json"),
) -> None:
    """Accept a run as the line that `check` holds."""
    from cropaudit.gate.baseline import baseline_of, write_baseline
    from cropaudit.report.scored_run import Run

    write_baseline(out, accepted := baseline_of(Run(run)))
    for each in accepted.data["results"]:
        print(each["finding"])
    print(f"Wrote {out}. Commit it, and give it to `cropaudit check` as --baseline.")


def register(app: typer.Typer) -> None:
    app.command()(check)
    app.command()(baseline)
