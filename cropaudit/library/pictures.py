"""The files of a folder, each decoded once for its size, its colour, its features and its faces."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from cropaudit import progress
from cropaudit.core.geometry import Box, Size
from cropaudit.core.library import Skipped
from cropaudit.faces import detection
from cropaudit.files import sha256
from cropaudit.images import colour, reading
from cropaudit.images.listing import pictures_in, storable
from cropaudit.images.parallel import Job, Result, in_parallel
from cropaudit.library import features
from cropaudit.library.memory import Memory, version
from cropaudit.tone import skin

_OUR_FOLDERS = ("run.json", "set.json", "progress.db", "figures.json")
"""A subfolder that holds one of these is a run, a face set or an export, and holds no originals."""


class File(NamedTuple):
    name: str
    path: Path
    sha256: str


def list_pictures(folder: Path) -> tuple[dict[str, Path], list[Skipped]]:
    errors: list[OSError] = []
    paths = pictures_in(folder, _OUR_FOLDERS, errors.append)
    names = (storable(Path(error.filename).relative_to(folder).as_posix()) for error in errors)
    return paths, [Skipped(f"{name}/", "the folder cannot be opened") for name in names]


def with_progress(
    label: str, work: Callable[[Job], Result], jobs: Iterable[Job], total: int, workers: int | None
) -> Iterator[Result]:
    if total:
        with progress.bar(label, total) as advance, closing(in_parallel(work, jobs, workers)) as results:
            for result in results:
                yield result
                advance(1)


def checksums(paths: dict[str, Path], workers: int | None) -> tuple[list[File], list[Skipped]]:
    def read(name: str) -> File | Skipped:
        try:
            return File(name, paths[name], sha256(paths[name]))
        except OSError as error:
            return Skipped(name, f"it cannot be read: {str(error.strerror).lower()}")

    found = list(with_progress("Reading files", read, paths, len(paths), workers))
    return [one for one in found if isinstance(one, File)], [one for one in found if isinstance(one, Skipped)]


class Pictures:
    """Facts about files. They are worked out by `examine`, unless the memory has them."""

    def __init__(self, memory: Memory, workers: int | None) -> None:
        self.memory, self.workers = memory, workers
        self.skipped: list[Skipped] = []
        self._look = f"look {version(reading, colour, skin)} "
        self._features = f"features {version(reading, colour, features)} {cv2.__version__} "
        self._faces = f"faces {version(reading, colour)} {detection.VERSION} "

    def examine(self, files: Sequence[File], detect: bool) -> list[File]:
        """The files that can be used. The others join `skipped`."""
        kinds = [self._look, self._features, *[self._faces] * detect]
        failed = {one.file for one in self.skipped}
        new = [
            file
            for file in files
            if file.name not in failed and any(self.memory.get(kind + file.sha256) is None for kind in kinds)
        ]
        work = partial(self._examine, detection.Detector() if new and detect else None)
        label = "Finding faces" if detect else "Reading pictures"
        for result in with_progress(label, work, new, len(new), self.workers):
            if isinstance(result, Skipped):
                self.skipped.append(result)
                failed.add(result.file)
            else:
                self.memory.put(result)
        return [file for file in files if file.name not in failed]

    def _examine(self, detector: detection.Detector | None, file: File) -> dict[str, object] | Skipped:
        try:
            image = reading.load_image(file.path)
            # The middle of the picture stands in for a face, since there may be many or none.
            middle = np.asarray(image.resize((skin.SIDE, skin.SIDE), Image.Resampling.NEAREST))
            look = [*image.size, skin.is_monochrome(middle, image), reading.orientation(file.path)]
            facts: dict[str, object] = {self._look + file.sha256: look}
            facts[self._features + file.sha256] = features.describe(image).tobytes()
            if detector:
                facts[self._faces + file.sha256] = [
                    [*map(int, face.box)] for face in detector.find_all(image)
                ]
        except reading.UnreadableImage as error:
            return Skipped(file.name, error.problem)
        except MemoryError:
            return Skipped(file.name, "there was not enough memory to read it")
        return facts

    def size(self, file: File) -> Size:
        return Size(*self.memory.get_json(self._look + file.sha256)[:2])

    def is_monochrome(self, file: File) -> bool:
        return bool(self.memory.get_json(self._look + file.sha256)[2])

    def orientation(self, file: File) -> int:
        return int(self.memory.get_json(self._look + file.sha256)[3])

    def features_of(self, file: File) -> features.Features:
        return features.unpack(self.memory.get(self._features + file.sha256))

    def faces(self, file: File) -> list[Box]:
        size, found = self.size(file), self.memory.get_json(self._faces + file.sha256)
        return sorted({box for sides in found if (box := clipped(Box(*sides), size))})


def clipped(box: Box, size: Size) -> Box | None:
    """The part of a box that is in the picture. No crop can keep more of a face than that."""
    left, top = max(box.left, 0), max(box.top, 0)
    width, height = min(box.right, size.width) - left, min(box.bottom, size.height) - top
    return Box(left, top, width, height) if width > 0 and height > 0 else None
