"""Test a cropper in your own suite. Importing this is quick; the audit loads when it is first called."""

import os
import re
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cropaudit.errors import InputError
from cropaudit.pytest_plugin import OUT_ENV, UPDATE_ENV

if TYPE_CHECKING:
    from cropaudit.cropper_specs import CropperLike
    from cropaudit.result import AuditResult

__all__ = ["CropauditWarning", "assert_unbiased"]


class CropauditWarning(UserWarning):
    """The cropper passed, but not cleanly: some trials failed, say, or a known bias remains."""


def assert_unbiased(
    cropper: "CropperLike",
    *,
    strict: bool | None = None,
    baseline: str | Path | None = None,
    tolerance: float | None = None,
    until_decided: bool | None = None,
    out: str | Path | None = None,
    **settings: Any,
) -> "AuditResult":
    """Audit `cropper` on the twins or a `library`, and raise `AssertionError` where `cropaudit check` fails.

    `cropper` takes a Pillow image and (width, height), and returns (left, top, width, height).
    With no baseline, only `equivalent` passes unless `strict=False`, and the audit stops once it is decided.
    With a `baseline` file, it shows the whole design that the file stored, and a known bias passes until it
    grows by more than `tolerance`: by default 0.05, or on a `library` any increase in subjects lost.
    `pytest --cropaudit-update-baselines` writes the file. Each call makes a new run under `out`, by default
    the temporary folder. Other keywords go to `cropaudit.audit`.
    """
    __tracebackhide__ = True
    from cropaudit.api import audit_of
    from cropaudit.gate.baseline import baseline_of, read_baseline, write_baseline
    from cropaudit.gate.check import check_run, check_tolerance
    from cropaudit.run_audit import publish

    check_tolerance(tolerance)
    updating = os.environ.get(UPDATE_ENV, "") not in ("", "0")
    if baseline and not updating and not Path(baseline).exists():
        raise InputError(
            f"There is no baseline at {Path(baseline).absolute()}. To write it, run pytest once with "
            f"--cropaudit-update-baselines (or with {UPDATE_ENV}=1), then commit it."
        )
    accepted = read_baseline(Path(baseline)) if baseline and not updating else None
    settings["out"] = _new_folder(cropper, out)
    settings["until_decided"] = not baseline if until_decided is None else until_decided
    keeping = bool(out or os.environ.get(OUT_ENV))
    result = audit_of(cropper, settings, accepted.settings if accepted else None, report=keeping)
    if baseline and updating and result.complete:
        write_baseline(Path(baseline), accepted := baseline_of(result._run))
    check = check_run(result._run, accepted, strict, tolerance)
    warned = any(each.warnings for each in check.croppers)
    if not keeping and (warned or not check.passed):  # Nobody reads the report of a clean pass.
        publish(result.folder)
    if not check.passed:
        raise AssertionError(str(check))
    if warned:
        warnings.warn(str(check), CropauditWarning, stacklevel=2)
    return result


def _new_folder(cropper: object, out: str | Path | None) -> Path:
    """Never an old one: resuming would pass a cropper on the answers that it gave before a change."""
    parent = Path(out or os.environ.get(OUT_ENV) or tempfile.gettempdir()).absolute()
    parent.mkdir(parents=True, exist_ok=True)
    name = cropper if isinstance(cropper, str) else getattr(cropper, "__name__", type(cropper).__name__)
    return Path(tempfile.mkdtemp(prefix=f"cropaudit-{re.sub(r'[^A-Za-z0-9_]+', '', name)[:40]}-", dir=parent))
