"""What every command checks of its flags."""

from collections import Counter
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand

from cropaudit import progress
from cropaudit.errors import InputError

_OUTPUTS = ("--out", "--csv", "--html", "--junit", "--markdown", "--save-sreds")
_STORED = {
    "set.json": ("faces.csv", "unsure.csv", "rejected.csv", "answers.db", "progress.db", "pictures", "whole"),
    "run.json": ("trials.db", "evidence", "key.json", "scoring.json"),
    "series.json": (),
}
"""For the file that marks a set, a run or a series, what else in its folder cannot be made again."""


class GuardedCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, typed = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(typed).items():
            flag, value = option.opts[0], values.get(option.name or "")
            if times > 1 and not option.multiple and isinstance(value, str):
                progress.notice(f"Warning: {flag} takes one value, so only the last is used: {value}")
            if flag in _OUTPUTS and isinstance(value, str):
                _refuse_stored(Path(value).expanduser().resolve())
        return super().parse_args(ctx, args)


def guard_commands(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = GuardedCommand
    for group in app.registered_groups:
        guard_commands(group.typer_instance or typer.Typer())


def _refuse_stored(path: Path) -> None:
    for marker, names in _STORED.items():
        for place in (path, path.parent):
            if place.name in (marker, *names) and (place.parent / marker).is_file():
                raise InputError(
                    f"Writing to {path} would destroy a part of {place.parent}. Choose another file."
                )
