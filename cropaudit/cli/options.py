"""Arguments that several commands share, and the flags that come from the settings."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin

from typer import Argument, Option, Typer

if TYPE_CHECKING:
    from cropaudit.design.settings import Flag

Given = dict[str, Any]
AuditFile = Annotated[Path | None, Argument(metavar="[AUDIT.toml]", help="Settings; flags override them.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Json = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]
Figures = Annotated[
    Path | None,
    Option(metavar="DIR", help="Write each chart and example here, with captions, alt text and the methods."),
]
_WANTED = "settings_wanted"
Command = Callable[..., None]


def takes_settings(*keys: str, but: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command the flags of these settings, or of all `but` some.

    They reach it as `given`, in the shape of an audit file. Flags that were not typed are left out, so
    a protocol or an audit file shows through.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters

        @functools.wraps(command)
        def gather(**flags: Any) -> None:
            from cropaudit.design.settings import Canvas

            given = {key: value for key, value in flags.items() if key not in own and value not in (None, [])}
            if canvas := {key: given.pop(key) for key in Canvas.model_fields if key in given}:
                given["canvas"] = canvas
            command(**{key: value for key, value in flags.items() if key in own}, given=given)

        setattr(gather, _WANTED, (keys, but))
        _sign(gather, [each for each in own.values() if each.name != "given"])
        return gather

    return decorate


def add_flags(app: Typer) -> None:
    """This loads the settings' validators, which the list of commands can do without."""
    from cropaudit.design.settings import FLAGS

    for group in app.registered_groups:
        add_flags(group.typer_instance or Typer())
    for command in (each.callback for each in app.registered_commands):
        if command and hasattr(command, _WANTED):
            (keys, but), own = getattr(command, _WANTED), inspect.signature(command).parameters
            wanted = [key for key in keys or FLAGS if key not in (*but, *own)]
            _sign(command, [*own.values(), *(_parameter(key, *FLAGS[key]) for key in wanted)])


def _parameter(key: str, flag: "Flag", annotation: Any) -> inspect.Parameter:
    kinds = set(get_args(annotation) or [annotation]) - {type(None)}
    plain = kinds.pop() if len(kinds) == 1 and kinds <= {bool, int, float, Path} else str
    kind: Any = list[str] if get_origin(annotation) is tuple else plain
    names = [f"--{name}/--no-{name}" if kind is bool else f"--{name}" for name in flag.names]
    typed = Annotated[kind | None, Option(*names, metavar=flag.value or None, help=flag.help)]
    return inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=typed)


def _sign(command: Any, parameters: list[inspect.Parameter]) -> None:
    command.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    command.__annotations__ = {each.name: each.annotation for each in parameters}
