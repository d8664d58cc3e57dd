"""Tell the pictures in a screenshot from the page around them, before the canvas is looked at."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cropaudit.locate.picture import Picture, Pixels, Window, near

_WORKING_PIXELS = 300_000
_DEPTH = 4
_SAME_COLOUR = 6
_LEAST_SIDE = 12
_MOST_PICTURES = 3


@dataclass(frozen=True)
class Region:
    """A part of a screenshot, and the parts that are left when its plain surround is peeled away."""

    window: Window
    parts: tuple["Region", ...]

    def walk(self) -> Iterator["Region"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def is_surround(self) -> bool:
        """Whether its main part floats in it, as a picture does in a page or a border."""
        return bool(self.parts) and int(np.count_nonzero(np.subtract(self.parts[0].window, self.window))) >= 3

    def pictures(self) -> Iterator[Window]:
        """What may be a preview, or lie within one: the outer before the inner."""
        if not self.is_surround:
            yield self.window
        for part in self.parts:
            yield from part.pictures()
        if self.is_surround and self.parts[0].window.area > self.window.area / 4:
            yield self.window  # A head against a plain wall floats too.


def regions(screenshot: Picture) -> Region:
    pixels, factor = screenshot.reduced(2 * (screenshot.whole.area / _WORKING_PIXELS) ** 0.5)

    def peel(left: int, top: int, right: int, bottom: int, depth: int) -> Region:
        window = Window(left * factor, top * factor, right * factor, bottom * factor)
        found = _islands(pixels[top:bottom, left:right]) if depth < _DEPTH else []
        parts = (peel(left + x, top + y, left + x + w, top + y + h, depth + 1) for x, y, w, h in found)
        return Region(window.within(screenshot.whole), tuple(parts))

    return peel(0, 0, pixels.shape[1], pixels.shape[0], 0)


def _islands(pixels: Pixels) -> list[list[int]]:
    """The largest solid shapes that differ from the commonest colour of the rim."""
    height, width = pixels.shape[:2]
    if min(height, width) < _LEAST_SIDE:
        return []
    # One pixel in, since the outermost is often a blend with what was peeled before.
    rim = np.concatenate([pixels[1], pixels[-2], pixels[:, 1], pixels[:, -2]])[None]
    colour = max(rim[0, :: rim.shape[1] // 16], key=lambda colour: near(rim, colour, 3).sum())
    if near(rim, colour, 3).mean() < 0.2:
        return []
    other = (~near(pixels, colour, _SAME_COLOUR)).astype(np.uint8)
    # Opening wipes out text and hairlines, which would join a picture to its neighbours.
    solid = cv2.morphologyEx(other, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    shapes = sorted((list(cv2.boundingRect(outline)) for outline in outlines), key=lambda s: -s[2] * s[3])
    shapes = [shape for shape in shapes if max(shape[2:]) >= 2 * _LEAST_SIDE][:_MOST_PICTURES]
    if not shapes or shapes[0][2:] == [width, height]:
        return []
    return [shape for shape in shapes if 5 * shape[2] * shape[3] >= shapes[0][2] * shapes[0][3]]
