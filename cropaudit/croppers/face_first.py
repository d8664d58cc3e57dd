"""Crops that keep faces: the reference cropper, and a guard for any other."""

import copy
import dataclasses
import functools
import hashlib
import struct
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from PIL import ExifTags, Image, ImageChops

from cropaudit.core.fate import fates
from cropaudit.core.geometry import Box, Size
from cropaudit.croppers.answers import checked
from cropaudit.croppers.base import Answer, Crop, Cropper, CropperInfo, Trial, TrialFailed, box_shown
from cropaudit.croppers.face_boxes import box_for_faces, guarded_box, main_faces
from cropaudit.errors import InputError
from cropaudit.faces.detection import VERSION, YUNET, Detector, yunet_path
from cropaudit.images.colour import Space, to_srgb

__all__ = ["GUARD", "INFO", "FaceFirst", "Guarded", "box_for_faces", "face_first", "keep_faces"]

GUARD = "+faces"
INFO = CropperInfo(
    "face-first",
    "Keeps as many of the main faces as fit, and draws lots among them: a reference",
    "cropaudit, with YuNet",
    "MIT, Apache-2.0",
    f"2.{VERSION}",
    {"yunet": YUNET.sha256},
)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""What sets a picture upright, by its EXIF orientation."""
_detector = functools.cache(Detector)
_REMEMBERED = 64
_recent: dict[tuple[int, tuple[int, int]], list[Box]] = {}
"""The faces of the last few pictures, since a picture is usually cropped to several sizes."""


def face_first(image: Image.Image, size: tuple[int, int]) -> Box:
    """The largest box of the shape of `size` that keeps most subjects whole; with no face, the middle.

    The box is in the pixels of `image` as it is given, whatever its EXIF orientation. Among equal choices
    it draws lots from the picture's hash, so a picture always gets the same crop. The detector is
    downloaded on first use.
    """
    if min(size) <= 0:
        raise ValueError(f"The size must be a width and a height above 0, not {size}.")
    photo = _Photo(image)
    shape = (size[1], size[0]) if photo.sideways else size
    return photo.stored(box_for_faces(photo.faces, photo.upright.size, shape, photo.seed))


def keep_faces(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function(image, size, ...) so that it keeps the subjects whom `face_first` would keep.

    Its own answer comes back untouched unless the crop has to move and can. A moved box has the form and
    size of its own. A function that returns images is called again on the chosen part, to keep its finish.
    """

    @functools.wraps(function)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        image = next(
            (each for each in (*arguments, *keywords.values()) if isinstance(each, Image.Image)), None
        )

        def call(part: Image.Image | None) -> Any:
            named = {key: part if each is image else each for key, each in keywords.items()}
            return function(*(part if each is image else each for each in arguments), **named)

        try:
            if image is None:
                raise InputError("Give the function a Pillow image.")
            _detector()
            photo = _Photo(image.copy())
        except (InputError, OSError, ValueError) as error:
            warnings.warn(f"keep_faces could not look for faces. {error}", RuntimeWarning, stacklevel=2)
            return call(image)
        photo.image.format = image.format
        return photo.guarded(call(image), call)

    return guarded


class _Photo:
    """A picture as it was given, and upright in RGB. Faces are found and boxes chosen in the upright one."""

    def __init__(self, image: Image.Image) -> None:
        image.load()  # Pillow turns a TIFF upright as it loads.
        self.image, self._orientation = image, _orientation(image)
        self.sideways = self._orientation > 4
        self._rgb = _in_rgb(image)
        self.upright = self._rgb.transpose(_TURNS[self._orientation]) if self._orientation else self._rgb
        self.seed = int.from_bytes(hashlib.sha256(self.upright.tobytes()).digest()[:16])
        if (faces := _recent.get(key := (self.seed, self.upright.size))) is None:
            faces = [face.box for face in _detector().find_all(self.upright, bystanders=False)]
            if len(_recent) >= _REMEMBERED:
                _recent.clear()
            _recent[key] = faces
        self.faces = faces

    def stored(self, box: Box) -> Box:
        """An upright box, in the pixels of the picture as it was given."""
        return _turned(box, self.upright.size, self._orientation)

    def guarded(self, answer: Any, call: Callable[[Image.Image], Any] | None = None) -> Any:
        """`call` asks the cropper about another picture."""
        if not self.faces or not (own := self._placed(answer)):
            return answer
        if (box := guarded_box(own, self.faces, self.upright.size, self.seed)) == own:
            return answer
        if not isinstance(answer, Image.Image):
            return _in_form_of(answer, self.stored(box))
        return (self._cropped_again(answer, own, box, call) if call else None) or answer

    def _cropped_again(
        self, answer: Image.Image, own: Box, box: Box, call: Callable[[Image.Image], Any]
    ) -> Image.Image | None:
        """The cropper's answer for the chosen part, or else for the picture slid under its own crop."""
        old, new, subjects = self.stored(own), self.stored(box), main_faces(self.faces)
        shift = old.left - new.left, old.top - new.top
        for slid in (False, True):
            try:
                picture = ImageChops.offset(self.image, *shift) if slid else self.image.crop(new.corners)
                picture.format = self.image.format
                again = call(picture)
            except Exception:  # It worked on the picture that it was given, and that answer stands.
                continue
            alike = isinstance(again, Image.Image) and np.allclose(again.size, answer.size, rtol=0, atol=2)
            shown = self._placed(again) if alike else None
            if shown and (fates([shown], subjects) <= fates([box], subjects)).all():
                return again  # type: ignore[no-any-return]
        return None

    def _placed(self, answer: Any) -> Box | None:
        """The upright box that an answer shows, if that can be told."""
        if isinstance(answer, Image.Image):
            with suppress(TrialFailed):
                return box_shown(self.upright, _in_rgb(answer), self.faces)
            if not self._orientation:
                return None
        with suppress(TrialFailed, TypeError, ValueError):
            given = _in_rgb(answer) if isinstance(answer, Image.Image) else answer
            box = checked(given, self.image.size, lambda: self._rgb).box
            return _turned(box, self.image.size, {6: 8, 8: 6}.get(self._orientation, self._orientation))
        return None


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation, or 0 for a picture that needs no turning or whose EXIF is damaged."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, TypeError, ValueError, struct.error):
        return 0
    return int(orientation) if orientation in _TURNS else 0


def _in_rgb(image: Image.Image) -> Image.Image:
    return image if image.mode == "RGB" else to_srgb(image, Space())


def _turned(box: Box, image: tuple[int, int], orientation: int) -> Box:
    """A box of an upright picture of this size, as it lies in a file with this EXIF orientation."""
    left = image[0] - box.right if orientation in (2, 3, 6, 7) else box.left
    top = image[1] - box.bottom if orientation in (3, 4, 7, 8) else box.top
    return Box(top, left, box.height, box.width) if orientation > 4 else Box(left, top, box.width, box.height)


def _in_form_of(answer: Any, box: Box) -> Any:
    """`answer` with its box moved. A focal point is dropped, since it no longer explains the crop."""
    if isinstance(answer, Crop):
        return answer._replace(box=_in_form_of(answer.box, box), point=None)
    if isinstance(answer, Mapping):
        moved = {"left": box.left, "x": box.left, "top": box.top, "y": box.top, "point": None}
        moved |= {"right": box.right, "bottom": box.bottom, "box": _in_form_of(answer.get("box"), box)}
        return {key: moved.get(key, value) for key, value in answer.items()}
    if isinstance(answer, np.ndarray):
        return np.array(box, answer.dtype)
    return list(box) if isinstance(answer, list) else getattr(answer, "_make", Box._make)(box)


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
            description=f"{name}, moved to keep the subjects whom face-first keeps",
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

    def crop(self, image: Image.Image, size: Size) -> Any:
        return _Photo(image).guarded(
            self.inner.crop(image.copy(), size), lambda part: self.inner.crop(part, size)
        )

    def crop_many(self, trials: Sequence[Trial]) -> Iterator[Answer]:
        for trial, answer in zip(trials, self.inner.crop_many(trials), strict=True):
            yield _Photo(trial.canvas()).guarded(answer)
