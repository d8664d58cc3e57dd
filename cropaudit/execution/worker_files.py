"""What a machine with no shared disk needs for a job: the job itself, its pictures and the user's code."""

import dataclasses
import hashlib
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cropaudit.croppers.command import CommandCropper
from cropaudit.croppers.process import ProcessCropper
from cropaudit.execution.job import Job, Tasks
from cropaudit.execution.worker import pack

_BYTES_AT_ONCE = 32_000_000
_INSTALLED = {"site-packages", "dist-packages"}


class Bundle:
    """Files, each named by its path in the folder where the worker's process runs."""

    def __init__(self, job: Job) -> None:
        self._portraits = job.portraits
        files = job.portraits.reads(range(len(job.portraits.files)))
        self._names = {file: f".cropaudit/{number}-{file.name}" for number, file in enumerate(files)}
        moved = job.portraits.moved(lambda file: Path(self._names[file]))
        self._packed = pack(dataclasses.replace(job, portraits=moved))
        self.job = f".cropaudit/{hashlib.sha256(self._packed).hexdigest()[:16]}"
        self._code = own_modules(self._packed) | _own_program(job)
        self._files = self._code | {name: file for file, name in self._names.items()}

    def needed(self, tasks: Tasks) -> tuple[str, ...]:
        faces = np.unique(tasks[:, 3:])
        return (
            self.job,
            *self._code,
            *map(self._names.__getitem__, self._portraits.reads(faces[faces >= 0])),
        )

    def contents(self, names: Iterable[str]) -> dict[str, bytes]:
        """As many of these as one message should carry. The worker asks again for the rest."""
        contents, size = {}, 0
        for name in names:
            contents[name] = self._packed if name == self.job else self._files[name].read_bytes()
            if (size := size + len(contents[name])) > _BYTES_AT_ONCE:
                break
        return contents


def own_modules(packed: bytes) -> dict[str, Path]:
    """The source of the imported modules and packages that are not installed, if `packed` names any."""
    standard = Path(sysconfig.get_path("stdlib"))
    sources: dict[str, Path] = {}
    named = False
    for name, module in list(sys.modules.items()):
        facts = getattr(module, "__dict__", {})
        if name.partition(".")[0] in ("cropaudit", "__main__", "__mp_main__") or not facts.get("__file__"):
            continue
        file = Path(facts["__file__"])
        if _INSTALLED.intersection(file.parts) or file.is_relative_to(standard):
            continue
        if file.suffix != ".py" or not file.is_file():
            continue
        named |= name.encode() in packed
        place = name.replace(".", "/")
        if file.name != "__init__.py":
            sources[f"{place}.py"] = file
            continue
        # The whole package, since its modules may import each other only when they are called.
        for part in file.parent.rglob("*.py"):
            sources[f"{place}/{part.relative_to(file.parent).as_posix()}"] = part
    return sources if named else {}


def _own_program(job: Job) -> dict[str, Path]:
    """A command's program or script, where it is given as a path under the current folder."""
    cropper = getattr(job.cropper, "inner", job.cropper)
    words = cropper.words[:2] if isinstance(cropper, CommandCropper | ProcessCropper) else []
    paths = [path for path in map(Path, words) if not path.is_absolute() and ".." not in path.parts]
    return {path.as_posix(): path for path in paths if path.is_file()}
