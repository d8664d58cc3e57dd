"""Whether a place in the canvas really is what a preview shows."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from cropaudit.core.geometry import Size
from cropaudit.locate.frame import Frame
from cropaudit.locate.picture import LUMA, Picture, Pixels, Window, contrast, distance

_CHECK_PIXELS = 3_000
_SAME_SHAPES = 0.8
_TONE_LEVELS = 8
"""Heavy compression moves an area's colour by less than this; the next skin tone lies about twice as far."""
_WRONG_SHARE, _PATCH_SHARE = 0.1, 0.05
"""Of the picture, what may differ: in all, and in solid patches such as a cursor or another tone's skin."""
_COVERED_SHARE = 0.45
"""Of a picture that is rich in detail, what a label or a watermark may change."""


@dataclass(frozen=True)
class Likeness:
    """A piece of a preview beside one place in the canvas, both small and smoothed."""

    shown: Pixels
    expected: Pixels
    frame: Frame

    @classmethod
    def of(cls, canvas: Picture, preview: Picture, piece: Window, place: Window, frame: Frame) -> Self:
        # A long piece gets more pixels, or a face in it would be all edge.
        length = max(piece.width / piece.height, piece.height / piece.width)
        size = piece.grid(_CHECK_PIXELS * max(length / 2, 1) ** 1.5, 1.5)
        rows = np.linspace(piece.top, piece.bottom, 2 * size.height + 1)[1::2]
        light = np.interp(
            rows, np.linspace(frame.shown.top, frame.shown.bottom, len(frame.light)), frame.light
        )
        pair = (
            preview.sample(piece, size),
            canvas.sample(place, size) * light.astype(np.float32)[:, None, None],
        )
        shown, expected = (cv2.GaussianBlur(pixels, (5, 5), 0.9) for pixels in pair)
        return cls(shown, expected, frame)

    @property
    def error(self) -> float:
        return float(np.minimum(distance(self.shown, self.expected), 2 * _TONE_LEVELS).mean())

    def holds(self) -> bool:
        edges = contrast(self.expected)
        wrong = distance(self.shown, self.expected) > _TONE_LEVELS + 0.1 * edges
        counted = _without_corners(wrong.shape[0], wrong.shape[1], self.frame.round)
        if not (right := counted & ~wrong).any():
            return False
        # Colour alone would let any smooth patch pass for another, so the detail must agree too.
        shown, expected = (_detail(pixels)[right] for pixels in (self.shown, self.expected))
        detail, amiss = np.abs(shown).mean(), np.abs(shown - expected).mean()
        # An empty gap agrees with any other, so it cannot make up for a face that does not.
        telling = counted & (wrong | (edges > 0.05))
        patches = cv2.morphologyEx(wrong.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
        excess = max((wrong & counted).sum() / _WRONG_SHARE, (patches & counted).sum() / _PATCH_SHARE)
        if excess <= telling.sum() or _is_badge(wrong & counted):
            shaded = min(self.frame.light) < 1
            return bool(amiss < 0.35 * detail + 0.5) and (not shaded or self._every_colour_shows(counted))
        covered = (wrong & counted).sum() < _COVERED_SHARE * telling.sum()
        return bool(covered and amiss < 0.6 * detail and self._every_colour_shows(counted))

    def _every_colour_shows(self, counted: NDArray[np.bool_]) -> bool:
        """What lies over a picture hides a part of it. Another skin tone changes a colour wherever it is."""
        off = distance(self.shown, self.expected) - 0.1 * contrast(self.expected)
        wrong = off > _TONE_LEVELS / 2
        # A label's rows are told from rows of skin by the straight edge at which they begin.
        seams = np.flatnonzero((np.abs(off[2:] - off[:-2]) > _TONE_LEVELS).mean(axis=1) > 0.5)
        counted = counted.copy()
        counted[min(seams[seams > len(off) / 2], default=len(off)) :] = False
        counted[: max(seams[seams < len(off) / 3] + 2, default=0)] = False
        colours = np.ravel_multi_index(tuple((self.expected[counted] // 32).astype(int).T), (8, 8, 8))
        areas, changed = np.bincount(colours), np.bincount(colours, wrong[counted])
        return not ((areas > 0.04 * counted.sum()) & (changed > 0.85 * areas)).any()

    def same_tone(self) -> bool:
        """Most of it agrees, or a good part agrees closely and the rest may be covered."""
        close, middling = np.quantile(distance(self.shown, self.expected), (0.3, 0.5))
        # A gradient could make up for the lightness of another tone, but not for its hue.
        if min(self.frame.light) < 1 and np.ptp(np.median(self.shown - self.expected, axis=(0, 1))) > 2:
            return False
        return bool(middling < 0.75 * _TONE_LEVELS or close < 0.4 * _TONE_LEVELS)

    def same_shapes(self) -> bool:
        """Whatever their colours."""
        shown, expected = _detail(self.shown), _detail(self.expected)
        return bool((shown * expected).sum() > 0.6 * np.linalg.norm(shown) * np.linalg.norm(expected) + 1)

    def as_detailed(self) -> bool:
        """Whether something is there, and not a bare page or a blur."""
        return bool(np.abs(_detail(self.shown)).mean() > 0.3 * np.abs(_detail(self.expected)).mean())

    def agrees_outside(self, part: Window) -> bool:
        """Whether much of it agrees beyond a part, which is given in shares of its width and height."""
        rows, columns = self.shown.shape[:2]
        x, y = np.linspace(0, 1, columns), np.linspace(0, 1, rows)[:, None]
        outside = (x < part.left) | (x > part.right) | (y < part.top) | (y > part.bottom)
        agrees = distance(self.shown, self.expected) < _TONE_LEVELS / 2
        return bool((agrees & outside).sum() > outside.sum() / 4)

    def play(self) -> float:
        """How far the place could slide or grow unnoticed, as a share of its width. Plain cloth has much."""
        down, across = np.gradient(self.expected @ LUMA)
        rows, columns = self.expected.shape[:2]
        x, y = np.linspace(-1, 1, columns), np.linspace(-1, 1, rows)[:, None] * rows / columns
        slopes = np.stack([across, down, across * x + down * y]).reshape(3, -1)
        weakest = np.linalg.eigvalsh(slopes @ slopes.T)[0]
        return float(_TONE_LEVELS / np.sqrt(max(weakest, 1e-6)) / columns)

    def beats(self, other: "Likeness") -> bool:
        """Whether, where the two places differ, the preview plainly sides with this one."""
        apart = distance(self.expected, other.expected)
        differ = apart > 3 + 0.15 * contrast(self.expected)
        if differ.mean() < 0.02:
            return False
        mine, theirs = (distance(self.shown, each.expected)[differ] for each in (self, other))
        return bool((2 * mine < theirs).mean() > 0.7)


def shows_somewhere(canvas: Picture, preview: Picture, part: Window, scale: float) -> bool:
    """Whether that part's shapes lie anywhere in a preview that is `scale` times the canvas's size."""
    shrink = min(1, 24 / (part.height * scale))
    shown, wanted = (
        picture.sample(window, Size(max(2, round(window.width * by)), max(2, round(window.height * by))))
        @ LUMA
        for picture, window, by in ((preview, preview.whole, shrink), (canvas, part, shrink * scale))
    )
    fits = np.all(np.greater_equal(shown.shape, wanted.shape))
    return bool(fits and cv2.matchTemplate(shown, wanted, cv2.TM_CCOEFF_NORMED).max() > _SAME_SHAPES)


def _is_badge(wrong: NDArray[np.bool_]) -> bool:
    """Whether nearly all that differs is a small patch in one corner."""
    rows, columns = wrong.shape
    high, wide = round(0.27 * rows), round(0.4 * columns)
    corners = (wrong[::down, ::across][:high, :wide] for down in (1, -1) for across in (1, -1))
    return bool(max(corner.sum() for corner in corners) > 0.85 * wrong.sum())


def _detail(pixels: Pixels) -> Pixels:
    grey = pixels @ LUMA
    return np.asarray(grey - cv2.blur(grey, (7, 7)))


def _without_corners(rows: int, columns: int, is_round: bool) -> NDArray[np.bool_]:
    y, x = np.abs(np.linspace(-1, 1, rows))[:, None], np.abs(np.linspace(-1, 1, columns))
    return np.asarray(x**2 + y**2 < 1.05 if is_round else x**3 + y**3 < 1.3)
