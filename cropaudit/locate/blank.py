"""A preview with nothing in it: a crop of the gap, which fits many places equally well."""

from collections.abc import Sequence

import cv2
import numpy as np

from cropaudit.core.geometry import Box
from cropaudit.locate.picture import Picture, Pixels, Window, near
from cropaudit.locate.screenshot_regions import Region

_LEVELS = 6
_LEAST_SHARE = 0.1
"""Of a screenshot, what an empty preview must fill."""
_ZOOMS = (1, 1.3, 1.7, 2.2, 3)


def empty_parts(preview: Picture, page: Region) -> list[tuple[Window, Pixels]]:
    """Each part of a screenshot that is of one colour, but for its rim and a badge; with that colour."""
    parts = []
    for region in page.walk():
        window = region.window
        pixels = preview.sample(window, window.grid(10_000, 1), 1)
        rows, columns = pixels.shape[:2]
        colour = np.median(pixels[::3, ::3], axis=(0, 1))
        same = near(pixels, colour, _LEVELS)
        large = window.area >= _LEAST_SHARE * preview.whole.area
        if large and same.mean() > 0.85 and same[rows // 3 : -rows // 3, columns // 4 : -columns // 4].all():
            parts.append((window, colour))
        elif not region.parts and _is_photo(window, pixels, colour):
            return []  # The page is the empty thing, and its picture is of something else.
    return parts


def _is_photo(window: Window, pixels: Pixels, colour: Pixels) -> bool:
    squat = min(window.width, window.height) >= max(24, max(window.width, window.height) / 6)
    return squat and bool(near(pixels, colour, 2 * _LEVELS).mean() < 0.4)


def empty_places(canvas: Picture, shape: Window, colour: Pixels, faces: Sequence[Box]) -> list[Window]:
    """Places of that shape and colour: the most central, and one for each face that some place keeps."""
    size = canvas.whole.grid(60_000, 1)
    grid = Window(0, 0, *size)
    other = ~near(canvas.sample(canvas.whole, size, 1), colour, _LEVELS)
    sums = cv2.integral(other.astype(np.uint8))
    largest = min(size.width / shape.width, size.height / shape.height)
    for zoom in _ZOOMS:
        width, height = (max(int(side * largest / zoom + 1e-6), 1) for side in (shape.width, shape.height))
        counts = (
            sums[height:, width:] - sums[:-height, width:] - sums[height:, :-width] + sums[:-height, :-width]
        )
        tops, lefts = np.nonzero(counts == 0)
        if len(tops):
            x, y = lefts + width / 2, tops + height / 2
            aims = [grid, *(Window(*face.corners).carried(canvas.whole, grid) for face in faces)]
            nearest = (
                np.hypot(x - aim.left - aim.width / 2, y - aim.top - aim.height / 2).argmin() for aim in aims
            )
            corners = ((int(lefts[n]), int(tops[n])) for n in nearest)
            return [Window(a, b, a + width, b + height).carried(grid, canvas.whole) for a, b in corners]
    return []
