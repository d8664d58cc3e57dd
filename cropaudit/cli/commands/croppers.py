import typer

from cropaudit.cli import options as flag
from cropaudit.cli.output import print_json


def croppers(as_json: flag.Json = False) -> None:
    """List the croppers, with origin and licence."""
    from rich import box
    from rich.table import Table

    from cropaudit.cropper_specs import catalogue
    from cropaudit.report.terminal import plain_console

    keys = ("name", "description", "origin", "licence")
    rows = [{key: getattr(info, key) for key in keys} for info in catalogue()]
    if as_json:
        print_json(rows)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for key in keys:
        table.add_column(key.capitalize(), no_wrap=key == "name", overflow="fold")
    for row in rows:
        table.add_row(*row.values())
    plain_console().print(table)


def register(app: typer.Typer) -> None:
    app.command()(croppers)
