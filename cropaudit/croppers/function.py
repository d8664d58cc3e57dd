"""A user's Python function as a cropper."""

import contextlib
import functools
import hashlib
import importlib
import inspect
import random
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cropaudit.core.geometry import Size
from cropaudit.croppers.base import Cropper, CropperInfo, Trial
from cropaudit.errors import InputError, unknown
from cropaudit.files import sha256

CropFunction = Callable[[Image.Image, Size], Any]


class FunctionCropper(Cropper):
    def __init__(self, function: CropFunction, name: str) -> None:
        try:
            with contextlib.suppress(ValueError):  # Some compiled functions have no signature.
                inspect.signature(function).bind(None, None)
        except TypeError:
            raise InputError(
                f"{name} must be a function that takes (image, (width, height)) and returns "
                "(left, top, width, height)."
            ) from None
        self.function = function
        hashes = _source_hash(function)
        version = "".join(digest[:12] for digest in hashes.values())
        if isinstance(function, functools.partial):
            # Addresses differ from one process to the next, and say nothing.
            given = re.sub(r" at 0x\w+", "", repr(function))
            version += f"-{hashlib.sha256(given.encode()).hexdigest()[:8]}"
        self.info = CropperInfo(name, "A Python function", version=version, hashes=hashes)

    def crop(self, image: Image.Image, size: Size) -> Any:
        return self.function(image, size)

    def crop_trial(self, trial: Trial) -> Any:
        # A function that draws on the global generators then repeats exactly, however a run is split up.
        random.seed(trial.seed)
        np.random.seed(trial.seed % 2**32)
        return super().crop_trial(trial)


def _source_hash(function: Any) -> dict[str, str]:
    try:
        source = inspect.unwrap(getattr(function, "func", function))
        path = Path(
            inspect.getfile(source if inspect.isroutine(source) or inspect.isclass(source) else type(source))
        )
        return {path.name: sha256(path)}
    except (TypeError, OSError):
        return {}


def as_cropper(thing: Any, name: str) -> Cropper:
    """A cropper, a cropper class that needs no arguments, or a function."""
    if inspect.isclass(thing) and issubclass(thing, Cropper):
        try:
            thing = thing()
        except TypeError as error:
            raise InputError(
                f"Cannot create {name}: {error}. Define `crop`, and take no arguments."
            ) from error
    if not isinstance(thing, Cropper):
        return FunctionCropper(thing, name)
    if not hasattr(thing, "info"):
        hashes = _source_hash(type(thing))
        thing.info = CropperInfo(name, "A Python class", version="".join(hashes.values())[:12], hashes=hashes)
    return thing


def import_cropper(spec: str, base: Path) -> Cropper:
    """`python:MODULE:FUNCTION`, looked for in `base` and the current folder first."""
    module_name, _, attribute = spec.removeprefix("python:").rpartition(":")
    module_name = module_name.removesuffix(".py").removeprefix("./").replace("/", ".")
    if not module_name or not attribute or module_name.startswith("."):
        raise InputError(
            f"{spec!r} is not complete. Write python:MODULE:FUNCTION, such as python:mycrop:crop."
        )
    for folder in (str(Path.cwd()), str(base)):
        if folder not in sys.path:
            sys.path.insert(0, folder)
    importlib.invalidate_caches()
    try:
        thing: Any = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            nearby = sorted(path.stem for path in base.glob("*.py"))
            raise unknown("module", module_name, nearby, "Run from its folder, or install it.") from None
        raise InputError(f"Importing {module_name} raised {error!r}. Fix that first.") from error
    for part in attribute.split("."):
        if not hasattr(thing, part):
            offered = [
                name for name in dir(thing) if not name.startswith("_") and callable(getattr(thing, name))
            ]
            raise unknown(f"function in {module_name}", part, offered)
        thing = getattr(thing, part)
    return as_cropper(thing, spec)
