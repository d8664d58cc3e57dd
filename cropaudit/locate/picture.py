"""A picture that can be sampled through any window, at any size."""

import copy
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cropaudit.core.geometry import Box, Size

Pixels = NDArray[Any]
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_OPPONENTS = np.array([LUMA, 0.4 * ([1, 0, 0] - LUMA), 0.4 * ([0, 0, 1] - LUMA)], np.float32)
"""Brightness, and two colour differences that count for less because codecs keep them coarsely."""


class Window(NamedTuple):
    """A box whose edges may fall between pixels."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return max(self.width, 0) * max(self.height, 0)

    def inset(self, across: float, down: float) -> Self:
        return type(self)(self.left + across, self.top + down, self.right - across, self.bottom - down)

    def within(self, other: "Window") -> Self:
        return type(self)(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def overlap(self, other: "Window") -> float:
        """The shared area, as a share of the area that the two cover."""
        shared = self.within(other).area
        return shared / (self.area + other.area - shared)

    def carried(self, source: "Window", target: "Window") -> Self:
        """This window under the shift and scaling that take `source` to `target`."""
        across, down = target.width / source.width, target.height / source.height
        return type(self)(
            target.left + (self.left - source.left) * across,
            target.top + (self.top - source.top) * down,
            target.left + (self.right - source.left) * across,
            target.top + (self.bottom - source.top) * down,
        )

    def grid(self, cells: float, finest: float = 0) -> Size:
        """A size of this shape with about that many pixels, none smaller than `finest`."""
        step = max((self.area / cells) ** 0.5, finest)
        return Size(max(round(self.width / step), 3), max(round(self.height / step), 3))

    def box(self) -> Box:
        left, top, right, bottom = map(round, self)
        return Box(left, top, max(right - left, 1), max(bottom - top, 1))


class Picture:
    def __init__(self, image: Image.Image) -> None:
        if image.has_transparency_data:
            # Rounded corners are often see-through, with anything at all underneath.
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        self.whole = Window(0, 0, *image.size)
        self._halvings = [image if image.mode == "RGB" else image.convert("RGB")]
        self._arrays: dict[int, Pixels] = {}
        self._curve: Pixels | None = None

    def reduced(self, step: float) -> tuple[Pixels, int]:
        """The picture shrunk by the greatest power of two up to `step`, and that power."""
        level = max(int(step), 1).bit_length() - 1
        while len(self._halvings) <= level:
            self._halvings.append(self._halvings[-1].reduce(2))
        if level not in self._arrays:
            self._arrays[level] = np.asarray(self._halvings[level])
        return self._arrays[level], 2**level

    def part(self, window: Window) -> "Picture":
        return self if window == self.whole else Picture(self._halvings[0].crop(window.box().corners))

    def through(self, curve: Pixels) -> "Picture":
        """With each level replaced by the curve's. It shares this picture's pixels."""
        changed = copy.copy(self)
        changed._curve = curve
        return changed

    def sample(self, window: Window, size: Size, fine: int = 2) -> Pixels:
        """RGB as floats, each pixel a mean of `fine`² points. Past its edges, the picture's edge repeats."""
        across, down = window.width / size.width / fine, window.height / size.height / fine
        pixels, factor = self.reduced(min(across, down) * 1.3)
        to_source = np.array([[across, 0, window.left + across / 2], [0, down, window.top + down / 2]])
        warped = cv2.warpAffine(
            pixels,
            to_source / factor - [0, 0, 0.5],
            (size.width * fine, size.height * fine),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        warped = (warped if self._curve is None else cv2.LUT(warped, self._curve)).astype(np.float32)
        return cv2.resize(warped, size, interpolation=cv2.INTER_AREA) if fine > 1 else warped


def near(pixels: Pixels, colour: Pixels, levels: float) -> NDArray[np.bool_]:
    """Where every channel is within `levels` of a colour."""
    middle = np.asarray(colour, float)
    return np.asarray(cv2.inRange(pixels, middle - levels, middle + levels)) > 0


def distance(first: Pixels, second: Pixels) -> Pixels:
    parts = cv2.transform(first - second, _OPPONENTS)
    return np.sqrt(cv2.transform(parts * parts, np.ones((1, 3), np.float32)))


def contrast(pixels: Pixels) -> Pixels:
    """The range of brightness around each pixel. Resampling and sharpening err in proportion to it."""
    return cv2.morphologyEx(pixels @ LUMA, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
