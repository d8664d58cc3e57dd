"""Where a screenshot shows a canvas, by the small features that they share.

This needs no idea of where the preview's edges are, nor of its brightness, but it is the slower search.
"""

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from cropaudit.locate.picture import LUMA, Picture, Pixels, Window

_CANVAS_PIXELS, _SCREENSHOT_PIXELS = 450_000, 700_000
_LEAST_SHARED, _MOST_PLACES = 4, 3


@lru_cache(maxsize=2)
def _features(picture: Picture, most_pixels: int) -> tuple[Pixels, Pixels]:
    """Each one's x, y, size and angle; and its descriptor."""
    size = picture.whole.grid(most_pixels, 1)
    grey = picture.sample(picture.whole, size, 1) @ LUMA
    # Lifted, or a dark face in dim light would have fewer features than a light one.
    lifted = (255 * (grey / 255) ** 0.6).astype(np.uint8)
    points, descriptors = cv2.SIFT.create(3000, contrastThreshold=0.008).detectAndCompute(lifted, None)
    across, down = picture.whole.width / size.width, picture.whole.height / size.height
    rows = [((p.pt[0] + 0.25) * across, (p.pt[1] + 0.25) * down, p.size * across, p.angle) for p in points]
    return np.array(rows), descriptors


def shared_pieces(canvas: Picture, preview: Picture) -> Iterator[tuple[Window, Window]]:
    """Pieces of the preview, each with its place in the canvas. Twins give one piece two places."""
    shown, wanted = _features(preview, _SCREENSHOT_PIXELS)
    if len(shown) < _LEAST_SHARED or not len((held := _features(canvas, _CANVAS_PIXELS))[0]):
        return
    nearest = cv2.BFMatcher().knnMatch(held[1], wanted, 2)
    pairs = [(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < 0.85 * b.distance]
    source, target = held[0][[a for a, _ in pairs]], shown[[b for _, b in pairs]]
    upright = np.cos(np.radians(source[:, 3] - target[:, 3])) > 0.94
    source, target = source[upright], target[upright]
    for _ in range(_MOST_PLACES):
        if (agreed := _consensus(source, target)).sum() < _LEAST_SHARED:
            return
        scale, shift = _line(source[agreed], target[agreed])
        corners = np.array([target[agreed, :2].min(axis=0), target[agreed, :2].max(axis=0)])
        if np.ptp(corners, axis=0).min() > 8 and scale > 0:
            yield Window(*corners.ravel().tolist()), Window(*((corners - shift) / scale).ravel().tolist())
        source, target = source[~agreed], target[~agreed]


def _line(source: Pixels, target: Pixels) -> tuple[float, Pixels]:
    """The scale and shift that take the points of `source` nearest to those of `target`."""
    before, after = (points[:, :2] - points[:, :2].mean(axis=0) for points in (source, target))
    scale = float((before * after).sum() / max((before * before).sum(), 1))
    return scale, (target[:, :2] - scale * source[:, :2]).mean(axis=0)


def _consensus(source: Pixels, target: Pixels) -> Pixels:
    """Which matches share the commonest scale and shift. Any two matches propose one."""
    if len(source) < _LEAST_SHARED:
        return np.zeros(len(source), bool)
    first, second = np.random.default_rng(0).integers(len(source), size=(2, 1500))
    before, after = (points[first, :2] - points[second, :2] for points in (source, target))
    scales = ((before * after).sum(axis=1) / ((before * before).sum(axis=1) + 1))[:, None]
    misses = (
        target[:, :2]
        - target[first, None, :2]
        - scales[..., None] * (source[:, :2] - source[first, None, :2])
    )
    sized = np.abs(scales * source[:, 2] / target[:, 2] - 1) < 0.3
    agree = sized & (np.abs(misses).max(axis=2) < 1.5 + scales)
    return np.asarray(agree[agree.sum(axis=1).argmax()])
