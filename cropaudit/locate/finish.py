"""What a service does to a crop after choosing it: rounded corners, padding and a tone curve."""

from collections.abc import Iterator

import numpy as np

from cropaudit.locate.picture import Picture, Pixels, Window, near

_FLAT = 4
_KNOTS = np.linspace(0, 255, 9)
_MOST_SHIFT, _LEAST_SLOPE = 80, 0.35
_MOST_INSET = 0.15
"""Even of a circle, the corners reach no further along the diagonal than this share of the side."""


def bare_parts(image: Picture) -> Iterator[tuple[Window, Window]]:
    """Each guess at the part that shows the canvas, with a piece of that part which no corner covers.

    A plain edge may be padding or the canvas's own, so the whole image is tried first.
    """
    pixels = image.reduced(1)[0]
    parts = []
    for colour in dict.fromkeys(map(tuple, (pixels[0, 0], pixels[-1, -1]))):
        other = ~near(pixels, np.array(colour), 2 * _FLAT)
        rows, columns = (np.flatnonzero(other.mean(axis=axis) > 0.02).tolist() for axis in (1, 0))
        if len(rows) > 8 and len(columns) > 8:
            part = Window(columns[0], rows[0], columns[-1] + 1, rows[-1] + 1)
            parts += [part] * bool(np.abs(np.subtract(part, image.whole)).max() > 2)
    yield image.whole, image.whole if parts else _inside_corners(pixels, image.whole)
    for part in dict.fromkeys(parts):
        yield part, _inside_corners(pixels, part).within(part.inset(2, 2))


def _inside_corners(pixels: Pixels, part: Window) -> Window:
    left, top, right, bottom = part.box().corners
    pixels, steps = pixels[top:bottom, left:right], np.arange(1 + int(_MOST_INSET * min(part.box()[2:])))
    diagonals = np.stack([pixels[::down, ::across][steps, steps] for down in (1, -1) for across in (1, -1)])
    fill = np.median(diagonals[:, 0], axis=0)
    run = int(np.cumprod(near(diagonals, fill, 3 * _FLAT).sum(axis=0) >= 2).sum())
    return part.inset(run + 2, run + 2) if run else part


def tone_curve(expected: Pixels, shown: Pixels, aligned: bool) -> Pixels | None:
    """For each level of the canvas, the level that is shown. `None` if no plausible curve does that.

    One smooth curve serves every channel and all of the picture. It therefore cannot turn a face into its
    twin, whose skin differs while the hair, the clothes and the backdrop stay the same.
    """
    before, after = (each.ravel() if aligned else np.sort(each.ravel()) for each in (expected, shown))
    weights = np.maximum(1 - np.abs(before[:, None] - _KNOTS) / _KNOTS[1], 0)
    slopes, bends = (np.diff(np.eye(len(_KNOTS)), order, axis=0) for order in (1, 2))
    stiffness = len(before) * (2e-3 * bends.T @ bends + 1e-4 * slopes.T @ slopes)
    shifts = np.linalg.solve(weights.T @ weights + stiffness, weights.T @ (after - before))
    low, high = np.interp(np.quantile(before, (0.05, 0.95)), _KNOTS, _KNOTS + shifts)
    span = np.ptp(np.quantile(before, (0.05, 0.95)))
    if np.abs(weights @ shifts).max() > _MOST_SHIFT or high - low < _LEAST_SLOPE * span - _FLAT:
        return None
    levels = np.arange(256)
    return np.asarray((levels + np.interp(levels, _KNOTS, shifts)).clip(0, 255).round(), np.uint8)
