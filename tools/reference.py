"""Write docs/reference.md from the commands and the settings: python -m tools.reference"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from cropaudit.cli import JOBS, build_app
from cropaudit.design.settings import FLAGS, Canvas, Options

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
_OPENING = """\
# Command reference

`python -m tools.reference` writes this page from the code. Most commands also take `--json`.

## Settings

Each is a flag of `run`, a key of an [audit file](audits.md#settings) and a keyword of `cropaudit.audit`.
Those marked † are no part of the design, so a resume may change them.

| Key | Flag | Meaning |
|---|---|---|"""
_SETTINGS = {(key, flag.help) for key, (flag, _) in FLAGS.items()}


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def _command(command: Any, name: str) -> Iterator[str]:
    for word, below in getattr(command, "commands", {}).items():
        yield from _command(below, f"{name} {word}")
    if hasattr(command, "commands"):
        return
    options = [each for each in command.params if each.param_type_name == "option" and each.name != "as_json"]
    arguments = [
        each.metavar or each.name.upper() for each in command.params if each.param_type_name != "option"
    ]
    shared = [each for each in options if (each.name, each.help) in _SETTINGS]
    yield f"\n### {' '.join([name, *arguments])}\n\n{command.get_short_help_str(200)}"
    if shared:
        names = ", ".join(f"`{each.name}`" for each in shared)
        yield "It takes every setting." if len(shared) == len(FLAGS) else f"Settings: {names}."
    if own := [each for each in options if each not in shared]:
        yield "\n| Flag | Meaning |\n|---|---|"
    for each in own:
        default = f" [default: {each.default}]" if each.default not in (None, False, "") else ""
        yield _row(f"`{' / '.join([*each.opts, *each.secondary_opts])}`", (each.help or "") + default)


def page() -> str:
    lines, commands = [_OPENING], typer.main.get_command(build_app()).commands
    for key, (flag, _) in FLAGS.items():
        name = f"`{'canvas.' * (key in Canvas.model_fields)}{key}`{' †' * (key in Options.model_fields)}"
        lines.append(_row(name, f"`{f'--{flag.names[0]} {flag.value}'.strip()}`", flag.help))
    for job, names in JOBS.items():
        lines += [f"\n## {job}", *(line for name in names for line in _command(commands[name], name))]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
