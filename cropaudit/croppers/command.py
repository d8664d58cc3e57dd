"""Any program as a cropper. It is started directly, never through a shell."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image

from cropaudit.core.geometry import Size
from cropaudit.croppers.base import Cropper, CropperInfo, TrialFailed
from cropaudit.errors import InputError
from cropaudit.files import sha256

_PLACEHOLDER = re.compile(r"\{(image|width|height)\}")


class CommandCropper(Cropper):
    def __init__(self, spec: str) -> None:
        try:
            self.words = shlex.split(spec.removeprefix("command:"), posix=os.name != "nt")
        except ValueError as error:
            raise InputError(f"Cannot split {spec!r} into words: {error}. Check its quotes.") from error
        if not self.words or not (program := shutil.which(self.words[0])):
            raise InputError(
                f"{spec!r} does not start with a program that can be run. Give its path, make it executable, "
                'or name its interpreter, as in "command:python crop.py {image} {width} {height}".'
            )
        if not any("{image}" in word for word in self.words):
            self.words += ["{image}", "{width}", "{height}"]
        # An interpreter's script is part of the cropper; later files may be logs that it writes to.
        files = [program, *filter(os.path.isfile, [word for word in self.words[1:] if word[:1] != "-"][:1])]
        hashes = {Path(file).name: sha256(Path(file)) for file in files}
        version = "-".join(digest[:12] for digest in hashes.values())
        self.info = CropperInfo(spec, "A program", version=version, hashes=hashes)

    def crop(self, image: Image.Image, size: Size) -> Any:
        with tempfile.TemporaryDirectory(prefix="cropaudit-") as folder:
            path = Path(folder) / "canvas.png"
            image.save(path, compress_level=1)
            values = {"image": path, "width": size.width, "height": size.height}
            words = [_PLACEHOLDER.sub(lambda match: str(values[match[1]]), word) for word in self.words]
            done = subprocess.run(
                words, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
            )
        if done.returncode:
            last_line = done.stderr.strip().rpartition("\n")[2]
            raise TrialFailed(f"The program ended with status {done.returncode}. {last_line}".strip())
        return parse_output(done.stdout)


def parse_output(text: str) -> Any:
    """JSON, or four numbers. Lines before the last may be the program's own chatter."""
    last_line = text.strip().rpartition("\n")[2]
    numbers = re.split(r"[,;\s]+", last_line.strip("()[] "))
    for candidate in (text, last_line, f"[{','.join(numbers)}]"):
        try:
            return json.loads(candidate)
        except (ValueError, RecursionError):
            continue
    raise TrialFailed(
        f"Expected the program to print left, top, width and height, but got {last_line[:80]!r}."
    )
