"""Turn whatever a cropper returned into a box inside the picture, or say why it is nonsense."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from PIL import Image

from cropaudit.core.geometry import Box
from cropaudit.croppers.base import Crop, TrialFailed, box_shown, quoted

_ROUNDING = 2
_KEYS = (("left", "top", "width", "height"), ("x", "y", "width", "height"), ("x", "y", "w", "h"))
FITS_AS_CORNERS = "It would fit as two corners, but a box is left, top, width and height."


def checked(answer: Any, image: tuple[int, int], picture: Callable[[], Image.Image] | None = None) -> Crop:
    """`picture` gives what was cropped, for an answer that is itself an image."""
    if picture and isinstance(answer, Image.Image):
        answer = box_shown(picture(), answer)
    if _is_sound(answer, image):
        return Crop(answer)
    if isinstance(answer, Mapping) and "box" in answer:
        answer = Crop(answer["box"], answer.get("point"), answer.get("saliency"))
    crop = answer if isinstance(answer, Crop) else Crop(answer)
    point = None
    if crop.point is not None:
        x, y = _numbers(crop.point, 2, "a focal point (x, y)")
        if not (0 <= x <= image[0] and 0 <= y <= image[1]):
            raise TrialFailed(f"The focal point ({x:g}, {y:g}) lies outside the picture.")
        point = x, y
    saliency = None if crop.saliency is None else np.asarray(crop.saliency, dtype=np.float32)
    if saliency is not None and not (saliency.ndim == 2 and saliency.size and np.isfinite(saliency).all()):
        raise TrialFailed("The saliency map must be rows of finite numbers.")
    return Crop(_box(crop.box, image), point, saliency, crop.evidence)


def _is_sound(box: Any, image: tuple[int, int]) -> bool:
    """Whether `_box` would change nothing. It takes longer than the rest of a quick cropper's trial."""
    if type(box) is not Box:
        return False
    left, top, width, height = box
    whole = type(left) is type(top) is type(width) is type(height) is int
    return (
        whole and 0 <= left <= image[0] - width and 0 <= top <= image[1] - height and min(width, height) > 1
    )


def _box(given: Any, image: tuple[int, int]) -> Box:
    if isinstance(given, Mapping):
        given = next(([given[key] for key in keys] for keys in _KEYS if set(keys) <= set(given)), given)
    left, top, width, height = sides = _numbers(given, 4, "a box (left, top, width, height)")
    if min(width, height) > 0 and all(-0.01 <= side <= 1.01 for side in sides):
        raise TrialFailed(
            f"The box {_shown(sides)} looks like shares of the picture, but a box is in pixels. "
            "Multiply it by the picture's width and height."
        )
    if min(left, top) < -_ROUNDING or max(left + width - image[0], top + height - image[1]) > _ROUNDING:
        corners = -_ROUNDING <= left < width <= image[0] + _ROUNDING
        corners &= -_ROUNDING <= top < height <= image[1] + _ROUNDING
        hint = FITS_AS_CORNERS if corners else "If it is from a resized copy, scale it back."
        raise TrialFailed(
            f"The box {_shown(sides)} reaches outside the {image[0]}x{image[1]} picture. {hint}"
        )
    x, y = max(round(left), 0), max(round(top), 0)
    box = Box(x, y, min(round(left + width), image[0]) - x, min(round(top + height), image[1]) - y)
    if min(box.width, box.height) <= 1:
        raise TrialFailed(f"The box {_shown(sides)} is empty. Its width and height must be in pixels.")
    return box


def _numbers(given: Any, length: int, wanted: str) -> list[float]:
    try:
        if not isinstance(given, str | bytes | Mapping | set) and len(given) == length:
            values = [float(value) for value in given if not isinstance(value, str | bool)]
            if len(values) == length and math.isfinite(sum(values)):
                return values
    except (TypeError, ValueError, OverflowError):
        pass
    raise TrialFailed(f"Expected {wanted} in pixels, but got {quoted(given)}.")


def _shown(sides: list[float]) -> str:
    return f"({', '.join(f'{side:g}' for side in sides)})"
