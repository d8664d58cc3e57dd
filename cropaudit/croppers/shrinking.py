"""How a picture becomes a network's input, stated once for Pillow, for a GPU and for the one-pass proof."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cropaudit.core.geometry import Size

Spans = NDArray[np.int64]
"""A row for each output along one axis: the first input that it depends on, and one past the last."""
WEIGHT_BITS = 22
"""Pillow's fixed point for 8-bit pictures."""
_RADII = {Image.Resampling.BICUBIC: 2, Image.Resampling.LANCZOS: 3}


@dataclass(frozen=True)
class Shrinking:
    """Halve by averaging blocks of 2×2 while that leaves the target's size or more, then resize."""

    source: Size
    target: Size
    kernel: Image.Resampling

    @property
    def halvings(self) -> int:
        times = min(have // want for have, want in zip(self.source, self.target, strict=True))
        return max(times.bit_length() - 1, 0)

    def apply(self, image: Image.Image) -> Image.Image:
        for _ in range(self.halvings):
            image = image.reduce(2, (0, 0, image.width // 2 * 2, image.height // 2 * 2))
        # Pillow rounds between its two passes, and which comes first depends on its version and the sizes.
        return image.resize((image.width, self.target.height), self.kernel).resize(self.target, self.kernel)

    def taps(self, axis: int) -> "Taps":
        """Of the resize after the halvings. Axis 0 runs across and 1 down."""
        return _taps(self.source[axis] >> self.halvings, self.target[axis], self.kernel)

    def sources(self, spans: Spans, axis: int) -> Spans:
        """The pixels of the picture that spans of the small one are made from."""
        reach = self.taps(axis).spans
        ends = np.column_stack([reach[spans[:, 0], 0], reach[spans[:, 1] - 1, 1]])
        return np.asarray(ends << self.halvings, dtype=np.int64)


class Taps(NamedTuple):
    spans: Spans
    weights: NDArray[np.int32]
    """For each output, the weights of the inputs from the start of its span, padded with zeros."""


@lru_cache(maxsize=64)
def _taps(source: int, target: int, kernel: Image.Resampling) -> Taps:
    """The very weights that `Image.resize` uses."""
    scale = source / target
    stretch = max(scale, 1)
    centres = (np.arange(target)[:, None] + 0.5) * scale
    radius = _RADII[kernel] * stretch
    spans = (centres + [-radius, radius] + 0.5).astype(np.int64).clip(0, source)
    inputs = spans[:, :1] + np.arange(np.diff(spans).max())
    x = np.abs(inputs - centres + 0.5) / stretch
    if kernel == Image.Resampling.LANCZOS:
        curve = np.sinc(x) * np.sinc(x / 3)
    else:
        curve = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, -0.5 * (((x - 5) * x + 8) * x - 4))
    curve *= (inputs < spans[:, 1:]) & (x < _RADII[kernel])
    weights = curve / curve.sum(axis=1, keepdims=True) * (1 << WEIGHT_BITS)
    return Taps(spans, np.trunc(weights + np.copysign(0.5, weights)).astype(np.int32))
