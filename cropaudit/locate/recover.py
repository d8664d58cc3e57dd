"""The box behind an image that a cropper wrote: a crop at any scale, perhaps with a finish."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from cropaudit.core.fate import covered, fate
from cropaudit.core.geometry import Box
from cropaudit.locate.finish import bare_parts, tone_curve
from cropaudit.locate.picture import Picture, Pixels, Window, contrast, distance
from cropaudit.locate.search import fitted, peaks, spread

SMALLEST_CROP = 4
_LEAST_SIDE = 20
"""In the canvas's pixels, the tightest crop that is looked for."""
_SCALE_STEP = 1.15
_TEMPLATE_PIXELS, _ROUGH_PIXELS, _CHECK_PIXELS, _FINE_PIXELS = 200, 900, 2_000, 12_000
_SCALES_AT_ONCE = 6
_BLANK, _EDGE = 0.6, 15
_NOISE = 5
"""In levels, what heavy compression does to a smoothed picture. The next skin tone is three times as far."""
_SAME_COLOURS = 1.5
"""In levels. Under its best curve a true place is off by about 0.2, and the next skin tone by 2 or more."""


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
    if min(cropped.size) < SMALLEST_CROP:
        return None
    source, image = Picture(canvas), Picture(cropped)
    fallback = None
    # Most croppers take the largest crop there is, so every finish is tried at that size first.
    for zoomed in (False, True):
        for crop in _hypotheses(source, image):
            if not (fits := crop.best_fits(zoomed)) or not crop.holds(fits[0]):
                continue
            if crop.colour_error(fits[0]) < _SAME_COLOURS:
                return crop.agreed_box(fits, faces)
            # With no curve to absorb a change of skin, a looser fit will do if nothing else is closer.
            fallback = fallback if crop.any_tone else (crop, fits)
    return fallback[0].agreed_box(fallback[1], faces) if fallback else None


def _hypotheses(canvas: Picture, image: Picture) -> Iterator["_Crop"]:
    """The image as a bare crop, and then under each guess at its finish."""
    yield _Crop(canvas, image, image.whole, image.whole, any_tone=False)
    for part, piece in bare_parts(image):
        yield _Crop(canvas, image, part, Window(*piece.box().corners), any_tone=True)


class _Crop:
    """`part` of the image shows the canvas, and `piece` of that is searched for."""

    def __init__(self, canvas: Picture, image: Picture, part: Window, piece: Window, any_tone: bool) -> None:
        self.canvas, self.image, self.any_tone = canvas, image.part(piece), any_tone
        self.uncut, self.part, self.piece = image, part, piece
        scale = min(canvas.whole.width / part.width, canvas.whole.height / part.height)
        self.largest = Window(0, 0, piece.width * scale, piece.height * scale)
        self.shown = self._smooth(self.image, self.image.whole)
        self.detail = float(contrast(self.shown).mean())
        self.is_blank = spread(self.shown) < _BLANK
        self.is_plain = float(contrast(self.shown).max()) < _NOISE

    def best_fits(self, zoomed: bool) -> list[_Fit]:
        """The best first. Unless `zoomed`, there are none but for a certain fit at the largest size."""
        fits: list[_Fit] = []
        for rough in self.rough_places():
            fits = sorted(fits + self.fits(rough), key=lambda fit: fit.error)
            if fits and self.is_certain(fits[0]):
                break
            if not zoomed:
                return []
        if fits and (len(rough) > 3 or fits[0].place.area < 0.9 * self.largest.area):
            # A twin fits at the same size, which the ladder of sizes may have stepped over.
            others = [p for p in self.places([fits[0].place]) if all(p.overlap(f.place) < 0.6 for f in fits)]
            fits = sorted(fits + self.fits(others), key=lambda fit: fit.error)
        return fits

    def agreed_box(self, fits: Sequence[_Fit], faces: Sequence[Box]) -> Box | None:
        """The best fit's box, unless a rival that fits as well gives other fates."""
        best, *rivals = fits
        box = self._box(self._fitted(best.canvas, best.place, _FINE_PIXELS) or best.place)
        if self.is_blank and any(covered([box], [face])[0] for face in faces):
            return None  # A placeholder that happens to have the colour of a cheek.
        for rival in rivals:
            if rival.place.overlap(best.place) < 0.3 and not self.sides_with(best, rival):
                same = all(fate(box, face) == fate(self._box(rival.place), face) for face in faces)
                if not (same if faces else self.is_plain):
                    return None
        return box

    def _box(self, place: Window) -> Box:
        return self.part.carried(self.piece, place).within(self.canvas.whole).box()

    def _smooth(self, picture: Picture, window: Window) -> Pixels:
        return cv2.GaussianBlur(picture.sample(window, self.image.whole.grid(_CHECK_PIXELS, 1)), (5, 5), 0.9)

    def rough_places(self) -> Iterator[list[Window]]:
        """At the largest size first, which is what most croppers take, and then ever closer in."""
        yield self.places([self.largest])
        if self.any_tone and self.is_blank:
            return  # Under some curve, a placeholder would pass for any small patch of one colour.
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
        """The place and the curve each depend on the other, so they are fitted in turn."""
        canvas = self._toned(place, False)
        for pixels in (_ROUGH_PIXELS, _ROUGH_PIXELS, _CHECK_PIXELS) if self.any_tone else (_ROUGH_PIXELS,):
            if not canvas or not (moved := self._fitted(canvas, place, pixels)):
                return None
            place, canvas = moved, self._toned(moved, True)
        if not canvas:
            return None
        expected = self._smooth(canvas, place)
        return _Fit(float(np.sqrt((distance(self.shown, expected) ** 2).mean())), place, expected, canvas)

    def _toned(self, place: Window, aligned: bool) -> Picture | None:
        if not self.any_tone:
            return self.canvas
        curve = tone_curve(self._smooth(self.canvas, place), self.shown, aligned)
        return None if curve is None else self.canvas.through(curve)

    def _fitted(self, canvas: Picture, place: Window, pixels: int) -> Window | None:
        if self.is_blank:
            return place.within(self.canvas.whole)
        moved = fitted(canvas, self.image, self.image.whole, place, [pixels])
        if moved is None or moved.within(self.canvas.whole).area < 0.9 * moved.area:
            return None
        return moved.within(self.canvas.whole)

    def is_certain(self, fit: _Fit) -> bool:
        return fit.error < 0.3 + 0.15 * self.detail

    def holds(self, fit: _Fit) -> bool:
        wrong = distance(self.shown, fit.expected) > _NOISE + 0.3 * contrast(fit.expected)
        return bool(wrong.mean() < 0.05) and fit.error < 2.5 + 0.3 * self.detail and not self._is_padded(fit)

    def _is_padded(self, fit: _Fit) -> bool:
        """Whether rows or columns of one colour, outside the piece, are not in the canvas at that place."""
        if self.piece == self.part or self.part != self.uncut.whole or self.is_plain:
            return False  # A plain piece has no exact place, so what lies around it is not known.
        size = self.part.grid(_CHECK_PIXELS, 1)
        shown = self.uncut.sample(self.part, size)
        expected = fit.canvas.sample(self.part.carried(self.piece, fit.place), size)
        rows, columns = (np.ptp(shown, axis=axis).max(axis=1) < 2 * _NOISE for axis in (1, 0))
        flat = rows[:, None] | columns
        wrong = distance(shown, expected) > _NOISE + 0.5 * contrast(expected)
        return bool((wrong & flat).sum() > 0.02 * flat.sum())

    def colour_error(self, fit: _Fit) -> float:
        """How far whole areas of one colour are off. Noise cancels within an area; another skin does not."""
        cells = np.ravel_multi_index(tuple((fit.expected.reshape(-1, 3) // 32).astype(int).T), (8, 8, 8))
        weights = 1 / (1 + (contrast(fit.expected).ravel() / _EDGE) ** 2)
        areas, errors = np.bincount(cells, weights), (self.shown - fit.expected).reshape(-1, 3).T
        means = np.array(
            [np.bincount(cells, weights * each) / (areas + 1e-9) for each in errors], np.float32
        ).T.copy()
        return float(np.sqrt(np.average(distance(means[None], 0 * means[None]).ravel() ** 2, weights=areas)))

    def sides_with(self, best: _Fit, rival: _Fit) -> bool:
        """Whether the image lies plainly nearer to one place, along the line between the two."""
        apart = float((distance(best.expected, rival.expected) ** 2).mean())
        return rival.error**2 - best.error**2 > 0.4 * apart + 0.3
