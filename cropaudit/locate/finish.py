"""What a service does to a crop after choosing it: rounded corners, padding and a tone curve."""

from collections.abc import Iterator

import cv2
import numpy as np

from cropaudit.locate.picture import Picture, Pixels, Window, near

_FLAT, _RINGING = 4, 8
_LEVELS, _KNOTS = np.arange(256), np.linspace(0, 255, 9)
_BASIS = np.maximum(1 - np.abs(_LEVELS[:, None] - _KNOTS) / _KNOTS[1], 0)
_SLOPES, _BENDS = (np.diff(np.eye(len(_KNOTS)), order, axis=0) for order in (1, 2))
_PENALTY = 1e-4 * _SLOPES.T @ _SLOPES + 0.05 * _BENDS.T @ _BENDS
_MOST_SHIFT, _MOST_SLOPE = 80, 2.5
_MOST_INSET = 0.15
"""Even of a circle, the corners reach no further along the diagonal than this share of the side."""


def bare_parts(image: Picture) -> Iterator[tuple[Window, Window]]:
    """Each guess at the part that shows the canvas, with a piece of that part which no corner covers.

    A plain edge may be padding or the canvas's own, so the whole image is tried first.
    """
    pixels = image.reduced(1)[0]
    parts = []
    for colour in dict.fromkeys(map(tuple, (pixels[0, 0], pixels[-1, -1]))):
        gaps = cv2.absdiff(pixels, np.full_like(pixels, colour))
        red, green, blue = cv2.split(gaps)
        gaps = cv2.max(cv2.max(red, green), blue)
        (left, right), (top, bottom) = _extent(gaps.T), _extent(gaps)
        part = Window(left, top, right, bottom)
        if min(part.width, part.height) > _RINGING and np.abs(np.subtract(part, image.whole)).max() > 2:
            parts.append(part)
    if parts:
        yield image.whole, image.whole
    for part in dict.fromkeys(parts):
        yield part, _inside_corners(pixels, part).within(part.inset(2, 2))
    if (piece := _inside_corners(pixels, image.whole)) != image.whole or not parts:
        yield image.whole, piece


def _extent(gaps: Pixels) -> tuple[int, int]:
    """The rows between the padding, given each pixel's distance from its colour."""
    if not len(rows := np.flatnonzero((gaps > 2 * _FLAT).mean(axis=1) > 0.02)):
        return 0, 0
    # Compression spills the picture into its padding, so each edge is put where the step is half done.
    means = gaps[rows[0] : rows[-1] + 1].mean(axis=1)
    first, last = (np.argmax(end >= end.max() / 2) for end in (means[:_RINGING], means[::-1][:_RINGING]))
    return int(rows[0] + first), int(rows[-1] + 1 - last)


def _inside_corners(pixels: Pixels, part: Window) -> Window:
    left, top, right, bottom = part.box().corners
    pixels, steps = pixels[top:bottom, left:right], np.arange(1 + int(_MOST_INSET * min(part.box()[2:])))
    diagonals = np.stack([pixels[::down, ::across][steps, steps] for down in (1, -1) for across in (1, -1)])
    fill = np.median(diagonals[:, 0], axis=0)
    run = int(np.cumprod(near(diagonals, fill, 3 * _FLAT).sum(axis=0) >= 2).sum())
    return part.inset(run + 2, run + 2) if run else part


def tone_curve(expected: Pixels, shown: Pixels, aligned: bool) -> Pixels | None:
    """For each level of the canvas, the level that is shown. `None` if no plausible curve does that.

    One smooth curve serves every channel and all of the picture. It can only roughly turn a face into its
    twin, whose skin differs while the hair, the clothes and the backdrop stay the same.
    """
    before, after = (each.ravel() if aligned else np.sort(each.ravel()) for each in (expected, shown))
    level = before.round().astype(int)
    wanted, clipped = after - before, (after < _FLAT) | (after > 255 - _FLAT)
    shifts = _smoothed(level[~clipped], wanted[~clipped])
    # A clipped level says only that the curve goes at least that far.
    used = ~clipped | ((wanted - shifts[level]) * (after - 128) > 0)
    shifts = _smoothed(level[used], wanted[used])
    low, high = np.quantile(level, (0.05, 0.95), method="nearest")
    span, shown_span = high - low, high - low + shifts[high] - shifts[low]
    steady = span / _MOST_SLOPE - _FLAT < shown_span < span * _MOST_SLOPE + _FLAT
    if np.abs(shifts[level]).max() > _MOST_SHIFT or not steady:
        return None
    return np.asarray((_LEVELS + shifts).clip(0, 255).round(), np.uint8)


def _smoothed(levels: Pixels, shifts: Pixels) -> Pixels:
    """The shift at every level, by a penalised linear spline."""
    counts, sums = np.bincount(levels, minlength=256), np.bincount(levels, shifts, 256)
    system = (_BASIS.T * counts) @ _BASIS + len(levels) * _PENALTY + 1e-6 * np.eye(len(_KNOTS))
    return np.asarray(_BASIS @ np.linalg.solve(system, _BASIS.T @ sums))
