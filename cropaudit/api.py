"""The public Python API: run an audit, or open a stored one."""

import inspect
from collections.abc import Mapping, Sequence
from inspect import Parameter
from pathlib import Path
from typing import Any

from cropaudit import progress as _progress
from cropaudit.cropper_specs import CropperLike
from cropaudit.design.audit_file import load_audit
from cropaudit.design.settings import FIELDS
from cropaudit.report.scored_run import Run
from cropaudit.result import AuditResult
from cropaudit.run_audit import run_audit


def audit(
    cropper: CropperLike | Sequence[CropperLike] | None = None,
    *,
    file: str | Path | None = None,
    progress: bool = False,
    **settings: Any,
) -> AuditResult:
    """Audit one cropper or several, and write the run and its report to `out`.

    A cropper is a spec such as "smartcrop", a `Cropper`, or a function that takes a Pillow image
    and (width, height) and returns (left, top, width, height). The other arguments are the keys
    of an audit file (docs/reference.md), and override those of `file` and `protocol`.

    A run already in `out` is resumed; with no `out`, a new folder is made under `runs/`. A run
    that stops short is returned with `complete` false. Bad input raises `InputError`.
    """
    return audit_of(cropper, {**settings, "file": file, "progress": progress})


def audit_of(
    cropper: CropperLike | Sequence[CropperLike] | None,
    settings: dict[str, Any],
    stored: Mapping[str, Any] | None = None,
    report: bool = True,
) -> AuditResult:
    """`audit`, which may carry on with the design that a baseline `stored`."""
    file, progress = settings.pop("file", None), settings.pop("progress", False)
    given = {name: str(value) if isinstance(value, Path) else value for name, value in settings.items()}
    croppers: list[Any] = (
        [] if cropper is None else list(cropper) if isinstance(cropper, list | tuple) else [cropper]
    )
    if croppers:
        nameable = all(isinstance(item, str | Path) for item in croppers)
        given["croppers"] = list(map(str, croppers)) if nameable else []
    with _progress.showing(progress):
        loaded = load_audit(Path(file) if file else None, given)
        return run_audit(
            loaded.carrying_on(stored, whole=True) if stored else loaded,
            croppers,
            resume=False,
            report=report,
        )


def _with_keywords(function: Any) -> None:
    """Show each setting to `help` and to an editor."""
    signature = inspect.signature(function)
    keywords = (Parameter(key, Parameter.KEYWORD_ONLY, default=None) for key in FIELDS if key != "croppers")
    function.__signature__ = signature.replace(
        parameters=[*list(signature.parameters.values())[:-1], *keywords]
    )


_with_keywords(audit)


def open_run(folder: str | Path) -> AuditResult:
    """A stored run, scored afresh from its raw boxes. Nothing is written."""
    return AuditResult(Run(Path(folder)))
