"""A canvas in linear light, with the few strokes that a place is painted in."""

import colorsys
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating]
FOCAL = 330
"""The lens, in pixels of the canvas."""


class Canvas:
    def __init__(self, width: int, height: int, horizon: int, rng: np.random.Generator) -> None:
        self.width, self.height, self.horizon, self.rng = width, height, horizon, rng
        self.light: NDArray[Any] = np.zeros((height, width, 3), np.float32)
        self.x = np.arange(width, dtype=np.float32)[None, :]
        self.y = np.arange(height, dtype=np.float32)[:, None]
        self.vanishing = width * rng.uniform(0.3, 0.7)

    def noise(self, across: float, down: float | None = None, octaves: int = 1) -> Floats:
        """Smooth noise with a spread of about 1, whose largest features are so many pixels in size."""
        total = np.zeros((1, 1), np.float32)
        for octave in range(octaves):
            rows, columns = self.height / (down or across), self.width / across
            shape = int(rows * 2**octave) + 2, int(columns * 2**octave) + 2
            finer = self.rng.standard_normal(shape, np.float32) * np.float32(0.6**octave)
            total = finer + cv2.resize(total, shape[::-1], interpolation=cv2.INTER_CUBIC)
        return np.asarray(cv2.resize(total, (self.width, self.height), interpolation=cv2.INTER_CUBIC))

    def paint(self, lightness: float = 1, saturation: float = 0.1) -> Floats:
        """A colour of any hue but those of skin, so that no tone blends in more than another."""
        hue = self.rng.uniform(0.19, 0.8)
        return np.array(colorsys.hsv_to_rgb(hue, saturation, lightness), np.float32)

    def assorted(self, count: int) -> Floats:
        """The colours of small things: any hue, mostly muted, from nearly black to white."""
        hsv = self.rng.random((1, count, 3), np.float32) ** np.array([1, 1.3, 1.8], np.float32) * (
            360,
            0.9,
            1.3,
        )
        return np.asarray(cv2.cvtColor(hsv.astype(np.float32), cv2.COLOR_HSV2RGB)[0] + 0.03, np.float32)

    def wash(self, rows: ArrayLike, colours: ArrayLike) -> None:
        """Fill with a gradient through these colours, at these rows."""
        parts = [np.interp(self.y, np.asarray(rows), part) for part in np.asarray(colours).T]
        self.light = cv2.repeat(np.stack(parts, -1).astype(np.float32), 1, self.width)

    def shade(self, gain: ArrayLike) -> None:
        self.light *= self._spread(gain)

    def cover(self, share: ArrayLike, colour: ArrayLike) -> None:
        weight = np.ascontiguousarray(np.broadcast_to(np.clip(share, 0, 1), self.light.shape[:2]), np.float32)
        layer = cv2.repeat(np.asarray(colour, np.float32).reshape(1, 1, 3), self.height, self.width)
        self.light = cv2.blendLinear(layer, self.light, weight, 1 - weight)

    def shapes(self, corners: ArrayLike, colours: ArrayLike) -> None:
        """Convex shapes, each over those before it."""
        points = (np.clip(corners, -4000, 4000) * 16).astype(np.int32)
        seen = ((points.max(1) > 0) & (points.min(1) < (self.width * 16, self.height * 16))).all(1)
        each = np.broadcast_to(np.asarray(colours), (len(points), 3))[seen].tolist()
        for shape, colour in zip(points[seen], each, strict=True):
            cv2.fillConvexPoly(self.light, shape, colour, shift=4)

    def boxes(self, sides: Iterable[ArrayLike], colours: ArrayLike) -> None:
        """Upright rectangles, from their left, top, right and bottom."""
        left, top, right, bottom = np.broadcast_arrays(*map(np.atleast_1d, sides))
        self.shapes(
            np.array([[left, top], [right, top], [right, bottom], [left, bottom]]).transpose(2, 0, 1), colours
        )

    def ovals(
        self, x: ArrayLike, y: ArrayLike, radius: ArrayLike, colours: ArrayLike, flat: float = 1
    ) -> None:
        turn = np.exp(2j * np.pi * np.arange(12) / 12)
        points = np.reshape(radius, (-1, 1)) * turn
        corners = np.reshape(x, (-1, 1)) + points.real, np.reshape(y, (-1, 1)) + flat * points.imag
        self.shapes(np.stack(np.broadcast_arrays(*corners), -1), colours)

    def leaves(self, x: Floats, y: Floats, length: ArrayLike, colours: ArrayLike) -> None:
        outline = np.array([-0.5, -0.2 + 0.24j, 0.15 + 0.22j, 0.6, 0.15 - 0.22j, -0.2 - 0.24j])
        turns = np.asarray(length) * self.rng.uniform(0.6, 1.3, len(x)) * np.exp(7j * self.rng.random(len(x)))
        points = (x + 1j * y)[:, None] + turns[:, None] * outline
        self.shapes(np.stack([points.real, points.imag], -1), colours)

    def project(self, x: ArrayLike, y: ArrayLike, z: ArrayLike) -> tuple[Floats, Floats]:
        """From metres to the right of the camera, above it and ahead of it."""
        scale = FOCAL / np.asarray(z, np.float32)
        return self.vanishing + scale * np.asarray(x), self.horizon - scale * np.asarray(y)

    def panels(self, x: ArrayLike, sides: Iterable[ArrayLike], colours: ArrayLike) -> None:
        """Rectangles on a wall that runs away from the camera, from their near, top, far and bottom."""
        near, top, far, bottom = np.broadcast_arrays(*map(np.atleast_1d, sides))
        corners = [self.project(x, y, z) for z, y in ((near, top), (far, top), (far, bottom), (near, bottom))]
        self.shapes(np.array(corners).transpose(2, 0, 1), colours)

    def _spread(self, values: ArrayLike) -> Floats:
        whole = np.ascontiguousarray(np.broadcast_to(values, self.light.shape[:2]), np.float32)
        return np.asarray(cv2.cvtColor(whole, cv2.COLOR_GRAY2RGB), np.float32)
