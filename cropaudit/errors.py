"""The errors that users are meant to read, and the wording they share."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class CropauditError(Exception):
    """A problem whose message names the cause and the fix."""

    exit_status = 2


class InputError(CropauditError, ValueError):
    """Bad usage or bad input."""


class CropperChanged(InputError):
    """A stored run cannot be resumed, because its cropper now answers differently."""


class StopRun(CropauditError):
    """The run cannot go on now (a quota, a full disk), but the same command resumes it."""

    exit_status = 3


def unknown(kind: str, name: str, known: Iterable[str], hint: str = "") -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = list(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    parts = [f"Unknown {kind} {name!r}."]
    if nearest:
        parts.append(f"Did you mean {nearest[0]!r}?")
    if 0 < len(names) <= 24:
        parts.append(f"Choose from: {', '.join(names)}.")
    return InputError(" ".join([*parts, hint]).strip())


def missing_extra(extra: str, needed_by: str, module: str) -> InputError:
    return InputError(
        f"{needed_by} needs {module}, which is not installed. "
        f'In your clone of cropaudit, run: python -m pip install ".[{extra}]"'
    )


def require(module: str, extra: str, needed_by: str) -> ModuleType:
    """Import a module that an extra provides, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(extra, needed_by, error.name or module) from error


def invalid(error: "ValidationError", where: str) -> InputError:
    """Reword pydantic's complaints as `key: problem`, one after another."""
    problems = []
    for item in error.errors():
        key = ".".join(str(part) for part in item["loc"])
        if item["type"] == "value_error":
            text = item["msg"].removeprefix("Value error, ")
        elif item["type"] == "missing":
            text = "This key is missing; add it."
        else:
            text = f"{item['msg']}, not {item['input']!r}."
        problems.append(f"{key}: {text}" if key else text)
    return InputError(f"{where}: {' '.join(dict.fromkeys(problems))}")
