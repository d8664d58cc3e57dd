"""Sizes and boxes, in pixels from the top left corner."""

import re
from typing import NamedTuple

from cropaudit.errors import InputError


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    @classmethod
    def parse(cls, text: str) -> "Size":
        match = re.fullmatch(r"\s*(\d{1,9})\s*[xX×*]\s*(\d{1,9})\s*", text)
        if not match or 0 in (size := cls(int(match[1]), int(match[2]))):
            raise InputError(f"{text!r} is not a size. Write WIDTHxHEIGHT in pixels, such as 583x326.")
        return size


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2

    @property
    def corners(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom, as Pillow takes a box."""
        return self.left, self.top, self.right, self.bottom

    def scaled(self, factor: float) -> "Box":
        """About its centre."""
        width, height = max(1, round(self.width * factor)), max(1, round(self.height * factor))
        return Box(
            self.left + (self.width - width) // 2, self.top + (self.height - height) // 2, width, height
        )

    def holds(self, point: tuple[float, float]) -> bool:
        return self.left <= point[0] < self.right and self.top <= point[1] < self.bottom


def largest_fit(image: tuple[int, int], shape: tuple[int, int]) -> Size:
    """The largest size of the wanted shape that fits in an image."""
    scale = min(image[0] / shape[0], image[1] / shape[1])
    return Size(max(1, int(shape[0] * scale + 0.5)), max(1, int(shape[1] * scale + 0.5)))


def box_around(point: tuple[float, float], image: tuple[int, int], shape: tuple[int, int]) -> Box:
    """The largest box of the wanted shape, centred on a point and moved to lie inside the image."""
    width, height = largest_fit(image, shape)
    left = min(max(int(point[0]) - width // 2, 0), image[0] - width)
    top = min(max(int(point[1]) - height // 2, 0), image[1] - height)
    return Box(left, top, width, height)
