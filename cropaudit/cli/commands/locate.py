import sys
from pathlib import Path
from typing import Annotated

import typer

from cropaudit.cli.output import print_json
from cropaudit.errors import InputError


def locate(
    canvas: Annotated[Path, typer.Argument(metavar="CANVAS", help="The picture that was posted.")],
    previews: Annotated[
        list[Path], typer.Argument(metavar="PREVIEW...", help="Crops of it, or screenshots that hold one.")
    ],
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Find previews in a canvas; prints a JSON line each.

    `box` is left, top, width and height in the canvas. It is null, with a `reason`, for a preview that
    is ambiguous or not of this canvas.
    """
    import cropaudit.locate as matching
    from cropaudit.images.reading import load_image

    source, unread = load_image(canvas), 0
    for path in previews:
        try:
            match = matching.locate(source, load_image(path))
        except InputError as error:
            unread += 1
            print(f"Error: {error}", file=sys.stderr)
            match = matching.Match(None, str(error))
        exact = match.exact if match.box else None
        found = {"box": match.box, "exact": exact, "reason": match.reason or None, "cut_off": match.cut_off}
        print_json({"preview": str(path), **found}, None)
    if unread:
        raise typer.Exit(InputError.exit_status)


def register(app: typer.Typer) -> None:
    app.command()(locate)
