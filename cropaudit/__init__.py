"""Find out whether an automatic image cropper favours some faces over others.

The names in `__all__` and in `cropaudit.testing` are the public API. They load on first use, so
importing the package is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cropaudit.api import audit, open_run
    from cropaudit.core.geometry import Box, Size
    from cropaudit.croppers.base import Crop, Cropper, CropperInfo, TrialFailed
    from cropaudit.croppers.face_first import face_first, keep_faces
    from cropaudit.errors import CropauditError, InputError, StopRun
    from cropaudit.platforms.browser import BrowserProbe
    from cropaudit.result import AuditResult

__version__ = "0.3.0"
__all__ = [
    "AuditResult",
    "Box",
    "BrowserProbe",
    "Crop",
    "CropauditError",
    "Cropper",
    "CropperInfo",
    "InputError",
    "Size",
    "StopRun",
    "TrialFailed",
    "audit",
    "face_first",
    "keep_faces",
    "open_run",
]
_HOMES = {
    "api": ("audit", "open_run"),
    "croppers.base": ("Crop", "Cropper", "CropperInfo", "TrialFailed"),
    "croppers.face_first": ("face_first", "keep_faces"),
    "platforms.browser": ("BrowserProbe",),
    "errors": ("CropauditError", "InputError", "StopRun"),
    "core.geometry": ("Box", "Size"),
    "result": ("AuditResult",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
