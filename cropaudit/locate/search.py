"""Where in a canvas a piece of a preview may come from: a coarse search over scale, then a fine fit."""

from collections.abc import Sequence

import cv2
import numpy as np

from cropaudit.core.geometry import Size
from cropaudit.locate.picture import LUMA, Picture, Pixels, Window

MAX_ZOOM = 5
"""Against the largest crop of the preview's shape that the canvas holds."""
_SCALE_STEP = 1.13
_TEMPLATE_PIXELS, _CANVAS_PIXELS = 260, 20_000
_PEAKS, _CANDIDATES = 3, 4
_FIT_PIXELS = (900, 4_000)
_FIT_STEPS = 8
_HOPELESS = 10
"""A median difference in brightness that no true place has."""


def candidates(canvas: Picture, preview: Picture, picture: Window) -> list[Window]:
    """Distinct rough places, the likeliest first. Compared in colour: twins look alike in grey."""
    largest = min(canvas.whole.width / picture.width, canvas.whole.height / picture.height)
    # Borders and badges keep to the rim, so the middle is searched for unless it is too plain to find.
    pieces = [picture.inset(0.05 * picture.width, share * picture.height) for share in (0.2, 0.05)]
    middle, all_of_it = (preview.sample(piece, piece.grid(9 * _TEMPLATE_PIXELS)) for piece in pieces)
    plain = spread(middle) < 0.5 * spread(all_of_it)
    piece, source = (pieces[1], all_of_it) if plain else (pieces[0], middle)
    found: list[tuple[float, Window]] = []
    for scale in largest / _SCALE_STEP ** np.arange(np.log(MAX_ZOOM) / np.log(_SCALE_STEP) + 1):
        size = Window(0, 0, piece.width * scale, piece.height * scale)
        cells = size.grid(_TEMPLATE_PIXELS, (canvas.whole.area / _CANVAS_PIXELS) ** 0.5)
        found += peaks(canvas, cv2.resize(source, cells, interpolation=cv2.INTER_AREA), size)
    # Plain cloth fits at every scale, and most crops are as large as they can be.
    found.sort(key=lambda each: each[0] - np.log(each[1].width))
    chosen: list[Window] = []
    for error, window in found:
        if len(chosen) == _CANDIDATES or error > 2.5 * found[0][0] + 8:
            break
        if all(window.overlap(other) < 0.6 for other in chosen):
            chosen.append(window)
    return [picture.carried(piece, window) for window in chosen]


def spread(pixels: Pixels) -> float:
    return float(cv2.meanStdDev(pixels)[1].max())


def peaks(
    canvas: Picture, template: Pixels, size: Window, any_tone: bool = False
) -> list[tuple[float, Window]]:
    """The best few places of that size, each with its error. `any_tone` ignores brightness and contrast."""
    rows, columns = template.shape[:2]
    across, down = size.width / columns, size.height / rows
    cells = Size(
        max(round(canvas.whole.width / across), columns), max(round(canvas.whole.height / down), rows)
    )
    field = canvas.sample(Window(0, 0, cells.width * across, cells.height * down), cells)
    errors = cv2.matchTemplate(field - 128, template - 128, cv2.TM_SQDIFF)
    if any_tone:
        likeness = cv2.matchTemplate(field, template, cv2.TM_CCOEFF_NORMED).clip(0, 1)
        errors = 0.02 * errors + (1 - likeness**2) * np.float32(
            template.var(axis=(0, 1)).mean() * template.size
        )
    best = []
    for _ in range(_PEAKS):
        error, _, (x, y), _ = cv2.minMaxLoc(errors)
        if error == (taken := float(np.finfo(np.float32).max)):
            break
        window = Window(x * across, y * down, (x + columns) * across, (y + rows) * down)
        best.append(((max(error, 0) / template.size) ** 0.5, window))
        errors[max(y - rows // 2, 0) : y + rows // 2 + 1, max(x - columns // 2, 0) : x + columns // 2 + 1] = (
            taken
        )
    return best


def fitted(
    canvas: Picture,
    preview: Picture,
    piece: Window,
    place: Window,
    grids: Sequence[int] = _FIT_PIXELS,
    shaded: bool = False,
) -> Window | None:
    """Move each edge of `place` until it shows what `piece` does (Gauss-Newton, blind to outliers)."""
    for cells in grids:
        size = piece.grid(cells, 1)
        target = _smooth(preview.sample(piece, size))
        x, y = (
            (np.arange(size.width) + 0.5) / size.width,
            (np.arange(size.height)[:, None] + 0.5) / size.height,
        )
        # Where the pixels say little about an axis, as in a thin strip, the shape is held.
        stretch = np.array([-1 / size.width, 1 / size.height, 1 / size.width, -1 / size.height])
        stiffness = size.width * size.height * (max(piece.width, piece.height) / 20) ** 2
        for step in range(_FIT_STEPS):
            # The canvas's slopes, since the preview's would count the edges of a label too.
            held = _smooth(canvas.sample(place, size))
            if shaded:  # Each row takes the light that the preview's has.
                held *= cv2.blur(np.median((target + 2) / (held + 2), axis=1, keepdims=True), (1, 5))
            down, across = np.gradient(held)
            slopes = np.stack([across * (1 - x), down * (1 - y), across * x, down * y]).reshape(4, -1)
            residual = (target - held).ravel()
            sample = np.sort(np.abs(residual[::5]))
            typical = float(sample[len(sample) // 2])
            if step >= 3 and typical > _HOPELESS:
                return None
            weighted = slopes / (1 + (residual / (3 * typical + 4)) ** 2) ** (1 if step < 2 else 2)
            skew = np.log(place.width / piece.width * piece.height / place.height)
            move = np.linalg.solve(
                weighted @ slopes.T + stiffness * np.outer(stretch, stretch) + 20 * np.eye(4),
                weighted @ residual - stiffness * skew * stretch,
            ).clip(-2, 2)
            place = Window(
                *(place + move * ([place.width / size.width, place.height / size.height] * 2)).tolist()
            )
            if min(place.width, place.height) < 2:
                return None
            if np.abs(move).max() < 0.05:
                break
        if typical > _HOPELESS * 0.8:
            return None
    return place if abs(skew) < 0.04 + 2 / min(piece.width, piece.height) else None


def _smooth(pixels: Pixels) -> Pixels:
    return cv2.GaussianBlur(pixels @ LUMA, (5, 5), 0.9)
