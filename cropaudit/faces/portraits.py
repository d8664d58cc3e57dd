"""A run's pictures on demand, with a bounded memory: portraits, cut-outs, whole photographs, backdrops."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import cv2
import numpy as np
from PIL import Image

from cropaudit.core.face import FaceSet
from cropaudit.core.geometry import Box, Size
from cropaudit.faces import cutouts
from cropaudit.faces.face_mesh import mesh_path
from cropaudit.faces.framing import PORTRAIT, frame
from cropaudit.faces.person_mask import Segmenter, segmenter_path
from cropaudit.images.reading import load_image
from cropaudit.machine import return_free_memory

_PORTRAIT_BYTES, _CUTOUT_BYTES = 430_000_000, 320_000_000
"""The most that is kept, where everyone meets everyone. A design in blocks needs far less."""
_DECODED_BYTES = 150_000_000
_SIZES_A_CUTOUT = 4
_BACKDROP_SIDE = 1000
T = TypeVar("T")
_segmenter = cache(Segmenter)


@dataclass(frozen=True)
class SceneFiles:
    """What scenes read, beyond each face's own picture."""

    masks: tuple[Path | None, ...] = ()
    """For each face, its true mask if it has one."""
    twins: tuple[int, ...] = ()
    """For each face, the face whose outline it takes. By default its own."""
    segmenter: Path | None = None
    wholes: tuple[Path, ...] = ()
    backdrops: tuple[Path, ...] = ()
    mesh: Path | None = None


class Portraits:
    """The pictures of a run, by the number of their face. A copy sent to a worker starts empty."""

    def __init__(
        self, files: Sequence[Path], boxes: Sequence[Box], more: SceneFiles | None = None, at_once: int = 0
    ) -> None:
        """`at_once` is how many faces to keep ready, by default all."""
        self.files, self.boxes, self.more = tuple(files), tuple(boxes), more or SceneFiles()
        if not self.more.masks:
            from cropaudit.faces.pictures import traced_mask  # It loads pandas, which no worker needs.

            self.more = replace(self.more, masks=tuple(map(traced_mask, files)))
        self._decoded = _Recent[Image.Image](_DECODED_BYTES, _bytes_of)
        self._portraits = _Recent[Image.Image](_PORTRAIT_BYTES, _bytes_of)
        self._cutouts = _Recent[cutouts.Pixels](_CUTOUT_BYTES, lambda kept: kept.nbytes)
        self._outlines = _Recent[cutouts.Outline](_CUTOUT_BYTES // 5, lambda kept: kept.mask.nbytes)
        self._backdrops = _Recent[Image.Image](_CUTOUT_BYTES, _bytes_of)
        self.keep(at_once)

    @classmethod
    def of(
        cls, faceset: FaceSet, cut_out: bool = False, whole: bool = False, edits: bool = False
    ) -> "Portraits":
        """Checks, and downloads if need be, all that will be read."""
        from cropaudit.faces.pictures import picture_paths, traced_mask, whole_pictures

        faces, files = faceset.faces, picture_paths(faceset)
        first: dict[tuple[str, Box], int] = {}
        twins = [first.setdefault((face.identity, face.box), number) for number, face in enumerate(faces)]
        more = SceneFiles(
            twins=tuple(twins) if faceset.info.twins else (),
            segmenter=segmenter_path() if edits or (cut_out and not all(map(traced_mask, files))) else None,
            mesh=mesh_path() if edits else None,
            wholes=tuple(path for path, _ in whole_pictures(faceset, faces)) if whole else (),
        )
        return cls(files, [face.box for face in faces], more)

    def __reduce__(self) -> tuple[Any, ...]:
        return Portraits, (self.files, self.boxes, self.more, self._at_once)

    def keep(self, faces: int) -> None:
        """Keep no more ready than trials need that show only so many faces between them. 0 is no limit."""
        self._at_once = faces
        self._decoded.most = self._outlines.most = faces
        self._portraits.most, self._cutouts.most = 2 * faces, _SIZES_A_CUTOUT * faces

    @property
    def models(self) -> tuple[Path | None, Path | None]:
        return self.more.segmenter, self.more.mesh

    def reads(self, faces: Iterable[int]) -> list[Path]:
        """Every file that scenes of these faces may open."""
        more, paths = self.more, [*self.models, *self.more.backdrops]
        for face in faces:
            paths += [
                self.files[face],
                more.masks[face],
                self.files[more.twins[face] if more.twins else face],
            ]
            paths += more.wholes[face : face + 1]
        return list(filter(None, dict.fromkeys(paths)))

    def moved(self, to: Callable[[Path], Path]) -> "Portraits":
        """The same pictures, on a machine where their files lie elsewhere."""
        more = replace(
            self.more,
            masks=tuple(mask and to(mask) for mask in self.more.masks),
            segmenter=self.more.segmenter and to(self.more.segmenter),
            mesh=self.more.mesh and to(self.more.mesh),
            wholes=tuple(map(to, self.more.wholes)),
            backdrops=tuple(map(to, self.more.backdrops)),
        )
        return Portraits(list(map(to, self.files)), self.boxes, more, self._at_once)

    def get(self, face: int, size: Size = PORTRAIT, zoom: float = 1) -> Image.Image:
        """A shared picture: copy it before changing it."""
        box = self.boxes[face].scaled(1 / zoom)
        return self._portraits.get((face, size, zoom), lambda: frame(self._read(face), box, size))

    def cutout(self, face: int, height: int = cutouts.FACE) -> cutouts.Pixels:
        def make() -> cutouts.Pixels:
            if height != cutouts.FACE:
                size = [round(side * height / cutouts.FACE) for side in (cutouts.WIDTH, cutouts.HEIGHT)]
                return np.asarray(cv2.resize(self.cutout(face), size, interpolation=cv2.INTER_AREA), np.uint8)
            picture = self._read(face)
            return cutouts.cut_out(picture, self.boxes[face], self._outline(face, picture))

        return self._cutouts.get((face, height), make)

    def whole(self, face: int) -> Image.Image:
        """A library's scenes keep their own, at the size that they show."""
        return self._file(self.more.wholes[face]).copy() if self.more.wholes else load_image(self.files[face])

    def backdrop(self, number: int) -> Image.Image:
        def make() -> Image.Image:
            (picture := load_image(self.more.backdrops[number])).thumbnail((_BACKDROP_SIDE, _BACKDROP_SIDE))
            return picture

        return self._backdrops.get(number, make)

    def with_backdrops(self, files: Sequence[Path]) -> "Portraits":
        return Portraits(self.files, self.boxes, replace(self.more, backdrops=tuple(files)))

    def forget(self) -> None:
        """Give the memory back now, without waiting for the garbage collector."""
        for kept in (self._decoded, self._portraits, self._cutouts, self._outlines, self._backdrops):
            kept.clear()
        return_free_memory()

    def _read(self, face: int) -> Image.Image:
        return self._file(self.files[face])

    def _file(self, path: Path) -> Image.Image:
        return self._decoded.get(path, lambda: load_image(path))

    def _outline(self, face: int, picture: Image.Image) -> cutouts.Outline:
        box, twin = self.boxes[face], self.more.twins[face] if self.more.twins else face
        if mask := self.more.masks[face]:
            return self._outlines.get(
                mask, lambda: cutouts.traced(Image.open(mask), Size(*picture.size), box)
            )
        chance = _segmenter(self.more.segmenter).mask
        return self._outlines.get(
            twin, lambda: cutouts.modelled(picture if twin == face else self._read(twin), box, chance)
        )


def _bytes_of(picture: Image.Image) -> int:
    return 4 * picture.width * picture.height


class _Recent(Generic[T]):
    """The values that were last used, up to a number of bytes and to `most` values. The very last stays."""

    def __init__(self, limit: int, weigh: Callable[[T], int]) -> None:
        self._kept: OrderedDict[Hashable, T] = OrderedDict()
        self._limit, self._weigh, self._bytes = limit, weigh, 0
        self.most = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
        made = make()  # Outside the lock, so that several threads can decode at once.
        with self._lock:
            if key not in self._kept:
                self._kept[key] = made
                self._bytes += self._weigh(made)
            while len(self._kept) > 1 and (self._bytes > self._limit or 0 < self.most < len(self._kept)):
                self._bytes -= self._weigh(self._kept.popitem(last=False)[1])
        return made

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()
            self._bytes = 0
