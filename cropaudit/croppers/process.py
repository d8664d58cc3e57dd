"""A program that stays alive, and trades one line of JSON a picture."""

import contextlib
import json
import math
import subprocess
import threading
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

import cv2
import numpy as np
from PIL import Image

from cropaudit import progress
from cropaudit.core.geometry import Size
from cropaudit.croppers.base import Cropper, TrialFailed, quoted
from cropaudit.croppers.command import PLACEHOLDERS, ended, program_in, read_answer, runnable
from cropaudit.croppers.leftovers import kill_with_children, scratch_folder
from cropaudit.errors import InputError
from cropaudit.scrubbing import scrubbed

_LOG_KEYS = {"level", "levelname", "lvl", "severity", "msg", "logger", "event"}
_PATIENCE_SECONDS = 10
_PLAIN_PNG = (cv2.IMWRITE_PNG_COMPRESSION, 0, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE)
_POLL_SECONDS, _ENDING_SECONDS = 0.2, 2


class ProcessCropper(Cropper):
    words: list[str]
    _program: "_Program | None" = None
    _echoes = False

    def __init__(self, spec: str) -> None:
        self.words, self.info = program_in(spec, "process:node crop.js")
        if any(f"{{{name}}}" in spec for name in PLACEHOLDERS):
            raise InputError(
                f"{spec!r} has a placeholder, but a process reads each picture's path from its standard "
                "input. Drop it, or write command: for a program that takes arguments."
            )

    def close(self) -> None:
        if self._program:
            self._echoes = self._program.echoes
            self._program.stop()
        self._program = None

    def hints(self, image: Image.Image) -> dict[str, Any]:
        """Further keys of a request."""
        return {}

    def crop(self, image: Image.Image, size: Size) -> Any:
        self._program = self._program or _Program(self.words, self._echoes)
        with scratch_folder() as folder:
            path, output = Path(folder, "canvas.png"), Path(folder, "cropped.png")
            save_quickly(image, path)
            request = {"image": str(path), **size._asdict(), "output": str(output), **self.hints(image)}
            try:
                answer = self._program.ask(request)
            except BaseException:
                self.close()  # Whatever it says next could be taken for the next picture's answer.
                raise
            if answer.get("error"):
                raise TrialFailed(str(answer["error"]))
            if answer.get("image") and not answer.get("box"):
                return read_answer(Path(str(answer["image"])))
            return answer


def save_quickly(image: Image.Image, path: Path) -> None:
    """Compressing a PNG would take longer than most croppers do."""
    pixels = np.frombuffer(image.tobytes("raw", "BGR"), np.uint8).reshape(image.height, image.width, 3)
    cv2.imencode(".png", pixels, _PLAIN_PNG)[1].tofile(path)


class _Program:
    def __init__(self, words: Sequence[str], echoes: bool) -> None:
        self.echoes = echoes
        """Whether it has answered with a request's `id`. From then on, no other line counts."""
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            runnable(words), stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace"
        )
        self._asked = 0
        self._request: dict[str, Any] = {"image": None}
        self._skipped = ""
        self._answers: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        self._complaints: deque[str] = deque(maxlen=50)
        self._listener = threading.Thread(target=self._listen, args=(self._process.stderr,), daemon=True)
        self._listener.start()
        threading.Thread(target=self._read, args=(self._process.stdout,), daemon=True).start()

    def _listen(self, pipe: IO[str]) -> None:
        with pipe:
            for line in pipe:
                self._complaints.append(line)

    def _read(self, pipe: IO[str]) -> None:
        with pipe:
            for line in pipe:
                self._skipped = line.strip()
                with contextlib.suppress(ValueError, RecursionError):
                    if isinstance(record := json.loads(line), dict):
                        self._answers.put(record)
        self._answers.put(None)

    def _is_answer(self, record: dict[str, Any]) -> bool:
        """A program may log in JSON too, and its records may repeat the request's `id` or `image`."""
        if "box" not in record:
            repeats = record.get("image") == self._request["image"] and record.keys() - {
                "id",
                "image",
                "error",
            }
            if repeats or record.keys() & _LOG_KEYS or not (record.get("image") or record.get("error")):
                return False
        return "id" in record or not self.echoes

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        while not self._answers.empty():
            if self._is_answer(late := self._next_record()):
                self.echoes |= "id" in late
                raise TrialFailed(f"The program answered one picture twice: {quoted(json.dumps(late))}.")
        self._asked, self._request = self._asked + 1, request
        with contextlib.suppress(OSError):  # It has ended, and reading will say how.
            print(json.dumps({**request, "id": self._asked}), file=self._process.stdin, flush=True)
        while not self._is_answer(answer := self._next_record()):
            pass
        if answer.get("id", self._asked) != self._asked:
            raise TrialFailed("The program's answer has the `id` of another picture.")
        self.echoes |= "id" in answer
        return answer

    def _next_record(self) -> dict[str, Any]:
        patience = time.monotonic() + _PATIENCE_SECONDS
        # A crashed program's child may hold the pipe open, so its end is not enough to wait for.
        while True:
            running = self._process.poll() is None
            try:
                if (record := self._answers.get(timeout=_POLL_SECONDS)) is not None:
                    return record
                break
            except Empty:
                if not running:
                    break
                if self._skipped and self._asked == 1 and time.monotonic() > patience:
                    patience = math.inf
                    progress.notice(
                        f"Still waiting for a line of JSON with `box`, `image` or `error`. Its last "
                        f"line was none: {scrubbed(quoted(self._skipped))}."
                    )
        self.stop()
        self._listener.join(_POLL_SECONDS)
        raise ended(self._process.returncode, self._complaints.copy())

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_ENDING_SECONDS)
        if self._process.poll() is None:
            kill_with_children(self._process.pid)
        self._process.wait()
