"""The command line: parsing and printing only.

Each module in `commands` has a `register(app)`. They are all imported for `--help`, so each
imports anything heavier than Typer inside its function.
"""

import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from cropaudit import __version__, progress
from cropaudit.cli import commands
from cropaudit.cli.guards import guard_commands
from cropaudit.cli.options import add_flags
from cropaudit.errors import CropauditError, InputError, StopRun
from cropaudit.scrubbing import scrubbed

JOBS = {
    "Audit a cropper": ("demo", "run", "report", "plan", "analyze"),
    "Try croppers": ("app", "croppers", "crop"),
    "Mend a cropper": ("unlearn",),
    "Reach a platform": ("try", "login", "pairs", "locate"),
    "Hold a line in CI": ("check", "baseline", "compare"),
    "Keep watch": ("watch", "schedule", "history"),
    "Hand over evidence": ("pack", "verify"),
    "Make and label face sets": ("faces", "tone"),
}


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(8), self.commands[name].get_short_help_str(88)) for name in names]
                )


def _version(asked: bool) -> None:
    if asked:
        print(f"cropaudit {__version__}")
        raise typer.Exit


def build_app(with_settings: bool = True) -> typer.Typer:
    app = typer.Typer(
        name="cropaudit",
        cls=_ByJob,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )

    @app.callback()
    def _root(
        version: Annotated[
            bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
        ] = False,
    ) -> None:
        """Find out whether an automatic image cropper favours some faces over others.

        Start with: cropaudit demo, or in a browser: cropaudit app
        """

    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    guard_commands(app)
    if with_settings:
        add_flags(app)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A pipe on Windows cannot take every character.
    try:
        with progress.showing():
            words = sys.argv[1:] if arguments is None else arguments
            names_command = any(not word.startswith("-") for word in words)
            build_app(names_command)(args=arguments, prog_name="cropaudit")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (CropauditError, OSError) as error:
        if isinstance(error, OSError):
            where = f"{error.filename}: " if error.filename else ""
            error = InputError(
                f"{where}{error.strerror or error}. Check the path, its permissions and the disk."
            )
        print(
            f"{'Stopped' if isinstance(error, StopRun) else 'Error'}: {scrubbed(str(error))}", file=sys.stderr
        )
        sys.exit(error.exit_status)
