from pathlib import Path
from typing import Annotated

import typer

from cropaudit import progress
from cropaudit.cli import options as flag
from cropaudit.cli.output import print_json
from cropaudit.errors import InputError


@flag.takes_settings("margin")
def analyze(
    given: flag.Given,
    trials: Annotated[
        Path, typer.Argument(metavar="TRIALS.csv", help="One row a person or a pair: CSV, TSV or xlsx.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write summary.json and report.html here.")
    ] = None,
    order: Annotated[
        str | None,
        typer.Option(
            metavar="A,B,…|none",
            help="The groups from the lightest, to pool them [default: known for 1 to 4, lighter, darker].",
        ),
    ] = None,
    controls: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Trials of lone faces, such as a run's controls.csv."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=HEADER",
            help="Which column is cropper, kept, top_identity and so on; repeat for more. identity=who "
            "names top_who and bottom_who.",
        ),
    ] = None,
    figures: flag.Figures = None,
    as_json: flag.Json = False,
) -> None:
    """Test results gathered elsewhere.

    A table with a row for each person in each trial needs the columns trial, face, group and fate, as a
    run's scenes.csv has. A table of pairs needs top_face, bottom_face, top_group, bottom_group and kept.
    Either may also name each trial's cropper and each face's identity and gender. With no identities, each
    face counts as a different person.
    """
    from cropaudit.files import write_json, write_text
    from cropaudit.report.contents import Contents
    from cropaudit.report.findings import findings_for
    from cropaudit.report.terminal import print_findings
    from cropaudit.runs.imported_trials import read_studies
    from cropaudit.stats.summary import summary

    if out and any((out / name).exists() for name in ("run.json", "trials.db")):
        raise InputError(f"{out} holds a run, whose report would be lost. Use another --out.")
    names = None if order is None else [] if order.strip().lower() == "none" else order.split(",")
    studies = read_studies(trials, given.get("margin", 0.1), names, controls, column or ())
    findings = findings_for(studies)
    contents = Contents(findings, studies, table=trials.name)
    if out:
        from cropaudit.report.run_page import table_report

        out.mkdir(parents=True, exist_ok=True)
        write_json(out / "summary.json", summary(findings))
        write_text(out / "report.html", table_report(contents))
    if figures:
        from cropaudit.report.figure_files import write_figures

        write_figures(contents, figures)
    if as_json:
        print_json(summary(findings))
        for finding in findings:
            for warning in finding.warnings:
                progress.notice(f"Warning, {finding.cropper}: {warning}")
    else:
        print_findings(findings)
    if out:
        (progress.notice if as_json else print)(f"\nReport: {out / 'report.html'}")


def register(app: typer.Typer) -> None:
    app.command()(analyze)
