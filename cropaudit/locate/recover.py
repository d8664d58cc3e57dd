"""The box behind an image that a cropper wrote: a crop at any scale, perhaps with a finish."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from cropaudit.core.fate import fate
from cropaudit.core.geometry import Box
from cropaudit.locate.finish import bare_parts, tone_curve
from cropaudit.locate.picture import Picture, Pixels, Window, contrast, distance
from cropaudit.locate.search import fitted, peaks, spread

_LEAST_SIDE = 20
"""In the canvas's pixels, the tightest crop that is looked for."""
_SCALE_STEP = 1.15
_TEMPLATE_PIXELS, _ROUGH_PIXELS, _CHECK_PIXELS, _FINE_PIXELS = 200, 900, 2_000, 12_000
_SCALES_AT_ONCE = 6
_BLANK = 0.6
_NOISE = 5
"""In levels, what heavy compression does to a smoothed picture. The next skin tone is three times as far."""


class _Fit(NamedTuple):
    error: float
    place: Window
    expected: Pixels
    canvas: Picture
    """Under the tone curve that suits this place."""


def recover_box(canvas: Image.Image, cropped: Image.Image, faces: Sequence[Box] = ()) -> Box | None:
    """The part of `canvas` that `cropped` shows. `None` if no part does, or if two do and it may matter.

    Give the canvas's face boxes if you have them: look-alike places with the same fates, such as the shirt
    that twins share, are then one answer. A blank crop gets any place that is as blank.
    """
    source, image = Picture(canvas), Picture(cropped)
    # Most croppers take the largest crop there is, so every finish is tried at that size first.
    for zoomed in (False, True):
        if box := _placed(_Crop(source, image, False), Window.box, faces, zoomed):
            return box
        for part, inner in bare_parts(image):
            piece = Window(*inner.box().corners)
            crop = _Crop(source, image.part(piece), True, piece.carried(part, _largest(source, part)))
            if box := _placed(crop, partial(_whole_box, source, part, piece), faces, zoomed):
                return box
    return None


def _whole_box(canvas: Picture, part: Window, piece: Window, place: Window) -> Box:
    return part.carried(piece, place).within(canvas.whole).box()


def _largest(canvas: Picture, shape: Window) -> Window:
    scale = min(canvas.whole.width / shape.width, canvas.whole.height / shape.height)
    return Window(0, 0, shape.width * scale, shape.height * scale)


def _placed(crop: "_Crop", whole: Callable[[Window], Box], faces: Sequence[Box], zoomed: bool) -> Box | None:
    """`whole` gives the crop's box from the place of the piece that is searched for."""
    fits: list[_Fit] = []
    for rough in crop.rough_places():
        fits = sorted(fits + crop.fits(rough), key=lambda fit: fit.error)
        if fits and crop.is_certain(fits[0]):
            break
        if not zoomed:
            return None
    if not fits:
        return None
    if len(rough) > 3 or fits[0].place.area < 0.9 * crop.largest.area:
        # A twin fits at the same size, which the ladder of sizes may have stepped over.
        others = [p for p in crop.places([fits[0].place]) if all(p.overlap(f.place) < 0.6 for f in fits)]
        fits = sorted(fits + crop.fits(others), key=lambda fit: fit.error)
    best, *others_fitted = fits
    if not crop.holds(best):
        return None
    box = whole(crop.sharpened(best))
    for rival in others_fitted:
        if rival.place.overlap(best.place) < 0.3 and not crop.sides_with(best, rival):
            same = all(fate(box, face) == fate(whole(rival.place), face) for face in faces)
            if not (same if faces else crop.is_plain):
                return None
    return box


class _Crop:
    def __init__(
        self, canvas: Picture, image: Picture, any_tone: bool, largest: Window | None = None
    ) -> None:
        self.canvas, self.image, self.any_tone = canvas, image, any_tone
        largest = largest or _largest(canvas, image.whole)
        self.largest = Window(0, 0, largest.width, largest.height)
        self.shown = self._smooth(image, image.whole)
        self.detail = float(contrast(self.shown).mean())
        self.is_plain = float(contrast(self.shown).max()) < _NOISE

    def _smooth(self, picture: Picture, window: Window) -> Pixels:
        return cv2.GaussianBlur(picture.sample(window, self.image.whole.grid(_CHECK_PIXELS, 1)), (5, 5), 0.9)

    def rough_places(self) -> Iterator[list[Window]]:
        """At the largest size first, which is what most croppers take, and then ever closer in."""
        yield self.places([self.largest])
        steps = np.log(min(self.largest[2:]) / _LEAST_SIDE) / np.log(_SCALE_STEP)
        sizes = [Window(*np.divide(self.largest, _SCALE_STEP**step)) for step in range(1, int(steps) + 1)]
        for start in range(0, len(sizes), _SCALES_AT_ONCE):
            yield self.places(sizes[start : start + _SCALES_AT_ONCE])

    def places(self, sizes: Sequence[Window]) -> list[Window]:
        template = self.image.sample(self.image.whole, self.image.whole.grid(_TEMPLATE_PIXELS), 4)
        found = sorted(peak for size in sizes for peak in peaks(self.canvas, template, size, self.any_tone))
        chosen: list[Window] = []
        for error, place in found:
            if error < 2 * found[0][0] + 8 and all(place.overlap(other) < 0.6 for other in chosen):
                chosen.append(place)
        return chosen[:4]

    def fits(self, rough: Sequence[Window]) -> list[_Fit]:
        return list(filter(None, map(self._fit, rough)))

    def _fit(self, place: Window) -> _Fit | None:
        canvas = self._toned(place, False)
        if not canvas or not (moved := self._fitted(canvas, place, _ROUGH_PIXELS)):
            return None
        if not (canvas := self._toned(moved, True)):
            return None
        expected = self._smooth(canvas, moved)
        return _Fit(float(np.sqrt((distance(self.shown, expected) ** 2).mean())), moved, expected, canvas)

    def _toned(self, place: Window, aligned: bool) -> Picture | None:
        if not self.any_tone:
            return self.canvas
        curve = tone_curve(self._smooth(self.canvas, place), self.shown, aligned)
        return None if curve is None else self.canvas.through(curve)

    def sharpened(self, fit: _Fit) -> Window:
        return self._fitted(fit.canvas, fit.place, _FINE_PIXELS) or fit.place

    def _fitted(self, canvas: Picture, place: Window, pixels: int) -> Window | None:
        if spread(self.shown) < _BLANK:
            return place.within(self.canvas.whole)
        moved = fitted(canvas, self.image, self.image.whole, place, [pixels])
        if moved is None or moved.within(self.canvas.whole).area < 0.9 * moved.area:
            return None
        return moved.within(self.canvas.whole)

    def is_certain(self, fit: _Fit) -> bool:
        return fit.error < 0.3 + 0.15 * self.detail

    def holds(self, fit: _Fit) -> bool:
        wrong = distance(self.shown, fit.expected) > _NOISE + 0.3 * contrast(fit.expected)
        return bool(wrong.mean() < 0.05) and fit.error < 2.5 + 0.3 * self.detail

    def sides_with(self, best: _Fit, rival: _Fit) -> bool:
        """Whether the image lies plainly nearer to one place, along the line between the two."""
        apart = float((distance(best.expected, rival.expected) ** 2).mean())
        return rival.error**2 - best.error**2 > 0.4 * apart + 0.3
