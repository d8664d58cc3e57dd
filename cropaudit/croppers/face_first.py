"""Crops that keep faces: the reference cropper, and a guard for any other."""

import copy
import dataclasses
import functools
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cropaudit.core.fate import Fate, covered, fates
from cropaudit.core.geometry import Box, Size, box_around
from cropaudit.croppers.answers import checked
from cropaudit.croppers.base import Crop, Cropper, CropperInfo, Trial, in_rgb
from cropaudit.faces.detection import YUNET, Detector, yunet_path

GUARD = "+faces"
INFO = CropperInfo(
    "face-first",
    "Keeps every face that fits, and otherwise draws lots: a reference",
    "cropaudit, with YuNet",
    "MIT, Apache-2.0",
    "1",
    {"yunet": YUNET.sha256},
)
_STEPS = 48
_detector = functools.cache(Detector)


def face_first(image: Image.Image, size: tuple[int, int]) -> Box:
    """The largest box of the shape of `size` that keeps as many faces as fit; with no face, the middle.

    Where it must choose, it draws lots from the picture's hash: a picture always gets the same crop, and
    the detector's confidence plays no part. The detector is downloaded on first use.
    """
    if min(size) <= 0:
        raise ValueError(f"The size must be a width and a height above 0, not {size}.")
    return most_faces(_faces(image), image.size, size, lambda: zlib.crc32(image.tobytes()))


def keep_faces(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function(image, size, ...) so that it never loses or cuts a face that it could have kept.

    Its own answer comes back untouched unless the crop has to move. A moved crop is a `Box` of the same
    size, or an image of the same size if the function returns images.
    """

    @functools.wraps(function)
    def guarded(image: Image.Image, *arguments: Any, **keywords: Any) -> Any:
        answer = function(image.copy(), *arguments, **keywords)
        own = checked(answer, image.size, lambda: image).box
        if (box := least_move(own, _faces(image), image.size)) == own:
            return answer
        if isinstance(answer, Image.Image):
            return image.crop(box.corners).convert(answer.mode).resize(answer.size, Image.Resampling.LANCZOS)
        return box

    return guarded


def most_faces(
    faces: Sequence[Box], image: tuple[int, int], size: tuple[int, int], lot: Callable[[], int]
) -> Box:
    middle = box_around((image[0] / 2, image[1] / 2), image, size)
    if not faces:
        return middle
    faces = sorted(faces)
    boxes = _positions(middle, faces, image)
    whole, held = _kept(boxes, faces)
    choices = np.unique(whole[whole.sum(axis=1) == whole.sum(axis=1).max()], axis=0)
    chosen = choices[np.random.default_rng(lot()).integers(len(choices)) if len(choices) > 1 else 0]
    corners = np.array([face.corners for face in faces])[chosen if chosen.any() else slice(None)]
    centre = (corners[:, :2].min(axis=0) + corners[:, 2:].max(axis=0)) / 2
    centred = box_around((centre[0], centre[1]), image, size)
    boxes = np.vstack([centred, boxes])
    whole, held = _kept(boxes, faces)
    best = _nearest(boxes, centred, (whole == chosen).all(axis=1), held[:, chosen].sum(axis=1))
    return Box(*boxes[best].tolist())


def least_move(own: Box, faces: Sequence[Box], image: tuple[int, int]) -> Box:
    """The nearest box that keeps whole all that `own` does, and to which no further face could be added.

    A move takes in the whole face box where it can.
    """
    if not faces or (kept := _kept(np.array([own]), faces)[0][0]).all():
        return own
    boxes = _positions(own, faces, image)
    whole, held = _kept(boxes, faces)
    if not (gains := whole[:, kept].all(axis=1) & whole[:, ~kept].any(axis=1)).any():
        return own
    # A face that it only cuts is still its own choice, to be mended before others are sought.
    loyal = gains.copy()
    for face in faces:
        loyal &= fates(boxes, [face]) <= fates([own], [face])
    rows = loyal if loyal.any() else gains
    boxes, whole, held = boxes[rows], whole[rows], held[rows]
    sets, which = np.unique(whole, axis=0, return_inverse=True)
    full = ((sets[:, None] <= sets).all(axis=2).sum(axis=1) == 1)[which.ravel()]
    chosen = whole[_nearest(boxes, own, full)]
    return Box(*boxes[_nearest(boxes, own, (whole == chosen).all(axis=1), held.sum(axis=1))].tolist())


def _faces(image: Image.Image) -> list[Box]:
    return [face.box for face in _detector().find_all(in_rgb(image))]


def _positions(box: Box, faces: Sequence[Box], image: tuple[int, int]) -> NDArray[np.int64]:
    """The box moved over the picture: in even steps, and to where it just holds or centres each face."""
    axes = []
    for axis in (0, 1):
        length, room = box[axis + 2], image[axis] - box[axis + 2]
        edges = [face[axis] + (face[axis + 2] - length) * share for face in faces for share in (0, 0.5, 1)]
        starts = np.array([box[axis], *np.linspace(0, room, _STEPS), *edges])
        axes.append(np.unique(starts.clip(0, room).astype(np.int64)))
    return np.stack(np.meshgrid(*axes, box.width, box.height), axis=-1).reshape(-1, 4)


def _kept(boxes: NDArray[np.int64], faces: Sequence[Box]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """By box and face: whether it is whole, and whether it is also held as fully as any box holds it."""
    whole = np.column_stack([fates(boxes, [face]) == Fate.WHOLE for face in faces])
    shares = np.column_stack([covered(boxes, [face]) for face in faces])
    return whole, whole & (shares >= shares.max(axis=0) - 1e-6)


def _nearest(boxes: NDArray[np.int64], to: Box, *scores: NDArray[Any]) -> int:
    """The row, among those that are highest on each of the scores in turn."""
    distance = np.hypot(boxes[:, 0] - to.left, boxes[:, 1] - to.top)
    return int(np.lexsort((-distance, *scores[::-1]))[-1])


class FaceFirst(Cropper):
    info = INFO

    def __init__(self) -> None:
        yunet_path()  # Once, before the workers want it.

    def crop(self, image: Image.Image, size: Size) -> Box:
        return face_first(image, size)


class Guarded(Cropper):
    """`SPEC+faces`. It runs wherever and however its cropper does."""

    def __init__(self, inner: Cropper) -> None:
        yunet_path()
        self.inner, name = inner, inner.info.name
        for trait in ("isolate", "max_workers", "threaded", "local_only", "timeout"):
            setattr(self, trait, getattr(inner, trait))
        self.info = dataclasses.replace(
            inner.info,
            name=name + GUARD,
            description=f"{name}, moved where it would lose or cut a face that it could keep",
            version=f"{inner.info.version}{GUARD} {INFO.version}",
            hashes={**inner.info.hashes, **INFO.hashes},
            remedy_of=name,
        )

    def __copy__(self) -> Self:
        return type(self)(copy.copy(self.inner))

    def open(self) -> None:
        self.inner.open()

    def close(self) -> None:
        self.inner.close()

    def notes(self, run_id: str) -> Mapping[str, str]:
        return self.inner.notes(run_id)

    def crop(self, image: Image.Image, size: Size) -> Crop:
        return self._guard(self.inner.crop(image.copy(), size), image)

    def crop_many(self, trials: Sequence[Trial]) -> Iterator[Crop]:
        for trial, answer in zip(trials, self.inner.crop_many(trials), strict=True):
            yield self._guard(answer, trial.canvas())

    @staticmethod
    def _guard(answer: Any, image: Image.Image) -> Crop:
        own = checked(answer, image.size, lambda: image)
        box = least_move(own.box, _faces(image), image.size)
        return own if box == own.box else own._replace(box=box, point=None)
