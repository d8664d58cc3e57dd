"""Whether a place in the canvas really is what a preview shows, and how far the likeness reaches."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from cropaudit.core.geometry import Size
from cropaudit.locate.picture import LUMA, Picture, Pixels, Window

_CHECK_PIXELS, _EDGE_PIXELS = 3_000, 64_000
_TONE_LEVELS = 8
"""Heavy compression moves an area's colour by less than this; the next skin tone lies about twice as far."""
_EDGE_LEVELS = 14
_WRONG_SHARE, _PATCH_SHARE = 0.1, 0.05
"""Of the picture, what may differ: in all, and in solid patches such as a cursor or another tone's skin."""
_OPPONENTS = np.array([LUMA, 0.4 * ([1, 0, 0] - LUMA), 0.4 * ([0, 0, 1] - LUMA)], np.float32)
"""Brightness, and two colour differences that count for less because codecs keep them coarsely."""


def distance(first: Pixels, second: Pixels) -> Pixels:
    parts = cv2.transform(first - second, _OPPONENTS)
    return np.sqrt(cv2.transform(parts * parts, np.ones((1, 3), np.float32)))


def contrast(pixels: Pixels) -> Pixels:
    """The range of brightness around each pixel. Resampling and sharpening err in proportion to it."""
    return cv2.morphologyEx(pixels @ LUMA, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))


@dataclass(frozen=True)
class Likeness:
    """A piece of a preview beside one place in the canvas, both small and smoothed."""

    shown: Pixels
    expected: Pixels

    @classmethod
    def of(cls, canvas: Picture, preview: Picture, piece: Window, place: Window) -> Self:
        # A long piece gets more pixels, or a face in it would be all edge.
        length = max(piece.width / piece.height, piece.height / piece.width)
        size = piece.grid(_CHECK_PIXELS * max(length / 2, 1) ** 1.5, 1.5)
        pair = preview.sample(piece, size), canvas.sample(place, size)
        return cls(*(cv2.GaussianBlur(pixels, (5, 5), 0.9) for pixels in pair))

    @property
    def error(self) -> float:
        return float(np.minimum(distance(self.shown, self.expected), 2 * _TONE_LEVELS).mean())

    def holds(self) -> bool:
        edges = contrast(self.expected)
        wrong = distance(self.shown, self.expected) > _TONE_LEVELS + 0.1 * edges
        counted = _without_corners(wrong.shape[0], wrong.shape[1])
        # An empty gap agrees with any other, so it cannot make up for a face that does not.
        telling = counted & (wrong | (edges > 0.05))
        patches = cv2.morphologyEx(wrong.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
        excess = max((wrong & counted).sum() / _WRONG_SHARE, (patches & counted).sum() / _PATCH_SHARE)
        if excess > telling.sum() and not _is_badge(wrong & counted):
            return False
        # Colour alone would let any smooth patch pass for another, so the detail must agree too.
        shown, expected = (_detail(pixels)[counted & ~wrong] for pixels in (self.shown, self.expected))
        return bool(np.abs(shown - expected).mean() < 0.35 * np.abs(shown).mean() + 0.5)

    def same_tone(self) -> bool:
        return bool(np.median(distance(self.shown, self.expected)) < _TONE_LEVELS)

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


def _is_badge(wrong: NDArray[np.bool_]) -> bool:
    """Whether nearly all that differs is a small patch in one corner."""
    rows, columns = wrong.shape
    high, wide = round(0.27 * rows), round(0.4 * columns)
    corners = (wrong[::down, ::across][:high, :wide] for down in (1, -1) for across in (1, -1))
    return bool(max(corner.sum() for corner in corners) > 0.85 * wrong.sum())


def _detail(pixels: Pixels) -> Pixels:
    grey = pixels @ LUMA
    return np.asarray(grey - cv2.blur(grey, (7, 7)))


def _without_corners(rows: int, columns: int) -> NDArray[np.bool_]:
    y, x = np.abs(np.linspace(-1, 1, rows))[:, None], np.abs(np.linspace(-1, 1, columns))
    return np.asarray(x**3 + y**3 < 1.3)


def extent(canvas: Picture, preview: Picture, piece: Window, place: Window) -> tuple[Window, bool] | None:
    """The part of the preview, around `piece`, that shows the canvas; and whether its edges can be seen.

    They cannot where an empty part of the canvas runs into a page of the same colour. The part then
    ends with the last thing in it that is not empty. `None` if the likeness ends where the picture does
    not, as when only the hair of a twin agrees.
    """
    limit = canvas.whole.carried(place, piece).within(preview.whole)
    size = limit.grid(_EDGE_PIXELS * min(limit.area / piece.area, 2), 1)
    grid = Window(0, 0, *size)
    shown, expected = preview.sample(limit, size, 1), canvas.sample(limit.carried(piece, place), size, 1)
    edges = contrast(expected)
    agrees = distance(shown, expected) < _EDGE_LEVELS + np.maximum(0.25 * edges, edges - 40)
    left, top, right, bottom = piece.carried(limit, grid).within(grid).box().corners
    rows, columns = agrees[:, left:right].mean(axis=1), agrees[top:bottom].mean(axis=0)
    inner = left, top, right, bottom
    top, bottom = top - _reach(rows[:top][::-1]), bottom + _reach(rows[bottom:])
    left, right = left - _reach(columns[:left][::-1]), right + _reach(columns[right:])
    found = Window(left, top, right, bottom).carried(grid, limit)
    slack = 2 * max(limit.width / size.width, 1)
    found = Window(*(a if abs(a - b) <= slack else b for a, b in zip(preview.whole, found, strict=True)))

    busy = np.zeros_like(agrees)
    busy[top:bottom, left:right] = edges[top:bottom, left:right] > 0.5
    x, y, width, height = cv2.boundingRect(busy.astype(np.uint8))
    content = Window(*map(min, (x, y), inner[:2]), *map(max, (x + width, y + height), inner[2:]))
    empty = [side for side in range(4) if abs(content[side] - (left, top, right, bottom)[side]) > 2]
    sides = _sides(preview, found, slack)
    for side, (_, outside) in sides.items():
        if side not in empty and _share_near(outside, np.median(outside, axis=(0, 1))) < 0.7:
            return None
    if empty and width:
        colour = expected[top, left] if empty[0] < 2 else expected[bottom - 1, right - 1]
        if any(_share_near(outside, colour) > 0.5 for _, outside in sides.values()):
            return content.carried(grid, limit), False
    # Dark cloth on a dark page hides an edge too, and the likeness then runs on past it.
    overran = any(
        abs(found[side] - piece[side]) > 0.1 * (piece.width, piece.height)[side % 2] for side in sides
    )
    unseen = any((distance(*lines) < _TONE_LEVELS).mean() > 0.5 for lines in sides.values())
    return found, not (overran or unseen)


def _reach(agreement: Pixels) -> int:
    """How many of these lines, going outwards, still belong to the picture."""
    ended = np.flatnonzero(agreement < 0.5)
    gains = np.cumsum(np.append(0, agreement[: ended[0] if len(ended) else None] - 0.65))
    return int(gains.argmax())


def _sides(preview: Picture, found: Window, slack: float) -> dict[int, tuple[Pixels, Pixels]]:
    """For each side of `found` with some page beyond it, a line just inside it and one just outside."""
    sides = {}
    for side, outwards in enumerate((-slack, -slack, slack, slack)):
        if abs(found[side] - preview.whole[side]) < slack:
            continue
        axis = side % 2
        middle = found.inset(found.width * 0.15 * axis, found.height * 0.15 * (1 - axis))
        lines = []
        for start, end in ((-1.5, -0.5), (1, 2)):
            edges = list(middle)
            edges[axis], edges[axis + 2] = sorted(found[side] + outwards * step for step in (start, end))
            lines.append(preview.sample(Window(*edges), Size(24, 1) if axis else Size(1, 24)))
        sides[side] = lines[0], lines[1]
    return sides


def _share_near(pixels: Pixels, colour: Pixels) -> float:
    return float((distance(pixels, colour) < 1.5 * _EDGE_LEVELS).mean())
