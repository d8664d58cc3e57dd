"""Framed portraits on demand, with a bounded memory."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from cropaudit.core.geometry import Box, Size
from cropaudit.faces.framing import PORTRAIT, frame
from cropaudit.images.reading import load_image
from cropaudit.machine import return_free_memory

_KEPT_PIXELS = 108_000_000
"""Pillow takes four bytes a pixel, so this is 430 MB: 208 default portraits, or two blocks of a plan."""


class Portraits:
    """The portraits of a run, by the number of their face. A copy sent to a worker starts empty."""

    def __init__(self, files: Sequence[Path], boxes: Sequence[Box]) -> None:
        self.files, self.boxes = tuple(files), tuple(boxes)
        self._kept: OrderedDict[tuple[int, Size], Image.Image] = OrderedDict()
        self._pixels = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Portraits, (self.files, self.boxes)

    def get(self, face: int, size: Size = PORTRAIT) -> Image.Image:
        """A shared picture: copy it before changing it."""
        with self._lock:
            if (face, size) in self._kept:
                self._kept.move_to_end((face, size))
                return self._kept[face, size]
        # Outside the lock, so that several threads can decode at once.
        portrait = frame(load_image(self.files[face]), self.boxes[face], size)
        with self._lock:
            if self._kept.setdefault((face, size), portrait) is portrait:
                self._pixels += size.width * size.height
            while self._pixels > _KEPT_PIXELS:
                (_, dropped), _ = self._kept.popitem(last=False)
                self._pixels -= dropped.width * dropped.height
        return portrait

    def whole(self, face: int) -> Image.Image:
        return load_image(self.files[face])

    def forget(self) -> None:
        """Give the memory back now, without waiting for the garbage collector."""
        with self._lock:
            self._kept.clear()
            self._pixels = 0
        return_free_memory()
