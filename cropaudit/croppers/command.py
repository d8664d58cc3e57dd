"""Any program as a cropper, started for each picture. It is started directly, never through a shell."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from cropaudit.core.geometry import Size
from cropaudit.croppers.base import Cropper, CropperInfo, TrialFailed, quoted
from cropaudit.croppers.leftovers import scratch_folder
from cropaudit.errors import InputError, unknown
from cropaudit.files import sha256
from cropaudit.images.reading import load_image

PLACEHOLDERS = ("image", "width", "height", "output")
# `${NAME}` belongs to a shell that the user starts.
_BRACED = re.compile(rf"\{{(\{{\w+\}})\}}|\{{({'|'.join(PLACEHOLDERS)})\}}|(?<!\$)\{{([A-Za-z_]\w*)\}}")


class CommandCropper(Cropper):
    def __init__(self, spec: str) -> None:
        self.words, self.info = program_in(spec, "command:python crop.py {image} {width} {height}")
        _, self.used, strange = (
            {m[n] for word in self.words for m in _BRACED.finditer(word)} for n in (1, 2, 3)
        )
        if name := min(filter(None, strange), default=None):
            hint = f"For the text {{{name}}} itself, double its braces."
            raise unknown("placeholder", f"{{{name}}}", (f"{{{each}}}" for each in PLACEHOLDERS), hint)
        if "image" not in self.used:
            self.words += ["{image}", "{width}", "{height}"]

    def crop(self, image: Image.Image, size: Size) -> Any:
        with scratch_folder() as folder:
            path, output = Path(folder, "canvas.png"), Path(folder, "cropped.png")
            image.save(path, compress_level=1)
            values = dict(zip(PLACEHOLDERS, map(str, (path, *size, output)), strict=True))
            printed = run([_BRACED.sub(lambda m: m[1] or values[m[2]], word) for word in self.words])
            return written_image(output) if "output" in self.used else parse_output(printed)


def split_words(text: str, windows: bool = os.name == "nt") -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if windows:  # A path there has backslashes, and may have an apostrophe.
        lexer.escape, lexer.quotes = "", '"'
    return list(lexer)


def program_in(spec: str, example: str) -> tuple[list[str], CropperInfo]:
    """The words of a spec, and a version that changes when its program does."""
    try:
        words = split_words(spec.partition(":")[2])
    except ValueError as error:
        raise InputError(f"Cannot split {spec!r} into words: {error}. Check its quotes.") from error
    if not words or not (program := shutil.which(words[0])):
        raise InputError(
            f"{spec!r} does not start with a program that can be run. Give its path, make it executable, "
            f'or name its interpreter, as in "{example}".'
        )
    # An interpreter's script is part of the cropper; later files may be logs that it writes to.
    files = [program, *filter(os.path.isfile, [word for word in words[1:] if word[:1] != "-"][:1])]
    hashes = {Path(file).name: sha256(Path(file)) for file in files}
    version = "-".join(digest[:12] for digest in hashes.values())
    return words, CropperInfo(spec, "A program", version=version, hashes=hashes)


def runnable(words: Sequence[str]) -> list[str]:
    """Windows starts `npx.cmd` only by its whole name."""
    return [shutil.which(words[0]) or words[0], *words[1:]]


def run(words: Sequence[str]) -> str:
    """What a program prints, if it ends well."""
    done = subprocess.run(
        runnable(words), stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise ended(done.returncode, done.stderr.splitlines())
    return done.stdout


def ended(status: int, complaints: Iterable[str]) -> TrialFailed:
    """Node and Java follow the line that names an error with many that do not."""
    lines = [line.rstrip() for line in complaints if line.strip()]
    naming = [line for line in lines if re.match(r"(\S*(error|exception))\b", line, re.IGNORECASE)]
    return TrialFailed(f"The program ended with status {status}. {(naming or lines or [''])[-1]}".strip())


def written_image(output: Path) -> Image.Image:
    """A program that takes its format from the name may have been given `{output}.webp`, say."""
    if not (written := sorted(output.parent.glob(f"{output.stem}*"))):
        raise TrialFailed("The program ended well, but wrote no image to {output}.")
    return read_answer(written[0])


def read_answer(path: Path) -> Image.Image:
    try:
        return load_image(path)
    except InputError as error:
        # Each trial has another path, and equal causes are counted together.
        raise TrialFailed(str(error).replace(str(path), "that the program wrote")) from error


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
        f"Expected the program to print left, top, width and height, but got {quoted(last_line)}."
    )
