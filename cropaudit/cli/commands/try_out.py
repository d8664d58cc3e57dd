import dataclasses
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from cropaudit.cli import options as flag
from cropaudit.cli.output import print_json
from cropaudit.errors import InputError, StopRun


@flag.takes_settings("faces", "crop", "seed", "allow_posting")
def try_out(
    given: flag.Given,
    spec: Annotated[
        str, typer.Argument(metavar="RECIPE", help="A recipe's file or name, or python:M:CLASS.")
    ],
    watch: Annotated[bool, typer.Option("--watch", help="Show the browser.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the screenshots [default: under runs/].")
    ] = None,
    as_json: flag.Json = False,
) -> None:
    """Try a recipe on one pair, and show each step."""
    from cropaudit.cropper_specs import resolve
    from cropaudit.design.settings import Settings
    from cropaudit.execution.rehearsal import rehearse
    from cropaudit.faces.pictures import check_posting
    from cropaudit.faces.set_files import load_faces
    from cropaudit.platforms.base import Platform
    from cropaudit.platforms.browser import BrowserProbe

    allowed = given.pop("allow_posting", False)
    settings = Settings.parse(given, "Settings")
    check_posting(load_faces(settings.faces).info, allowed)
    if not isinstance(platform := resolve(spec), Platform):
        raise InputError(f"{spec} is not a platform, so it has no steps. Try it with: cropaudit crop")
    if isinstance(platform, BrowserProbe) and watch:
        platform.visible = True
    folder = out or Path("runs") / time.strftime("try-%Y%m%d-%H%M%S")
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Use another --out.")

    def say(text: str, file: Path | None) -> None:
        print(text + (f"  [{file.name}]" if file else ""), file=sys.stderr if as_json else None, flush=True)

    def tell(label: str, seconds: float | None, file: Path | None) -> None:
        say(label if seconds is None else f"  {seconds:5.1f} s  {label}", file)

    attempts = []
    for attempt in rehearse(platform, settings, folder, tell):
        attempts.append(attempt)
        if attempt.box:
            say(f"  Kept: {attempt.kept}. The box is {tuple(attempt.box)}.", attempt.evidence)
    if as_json:
        rows = [dataclasses.asdict(it) | {"evidence": it.evidence and str(it.evidence)} for it in attempts]
        print_json({"format": 1, "trials": rows})
    say(f"Pictures: {folder}", None)
    if (last := attempts[-1]).error:
        raise StopRun(last.error + (f" See {last.evidence}" if last.evidence else ""))


def register(app: typer.Typer) -> None:
    app.command("try")(try_out)
