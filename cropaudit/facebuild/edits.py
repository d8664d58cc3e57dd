"""Change one thing in a picture, and measure what that did.

Light and colour move by a gain on the odds of each channel's light, Y / (1 - Y), so nothing clips. The
gains are solved for each picture, so that a step is as large on dark skin as on light.
"""

import zlib
from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from cropaudit.core.edit import Edit
from cropaudit.faces.skin_masks import Floats, Masks, Pixels
from cropaudit.tone.skin import Floats as Lab
from cropaudit.tone.skin import to_lab

_SURE = 0.9
_SAMPLE = 400
_MOST_GAIN = 2.5
"""In log odds. A backdrop that is nearly white or black falls short of its step."""
_SHAM_STEP, _SHAM_BLOTCHES = 1, 32
_LEVELS = np.arange(256) / 255
_ODDS = special.logit(np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4))


class Editable:
    """A picture with its masks."""

    def __init__(self, pixels: Pixels, masks: Masks) -> None:
        self.pixels, self.masks = pixels, masks

    def edited(self, edit: Edit, sign: int) -> Pixels:
        """`sign` is 1 to raise and -1 to lower. The face's size is a matter of framing, and not done here."""
        step = sign * edit.step
        match edit.change:
            case "skin lightness":
                return self._through(self.masks.skin, _moving(self._skin, step))
            case "skin hue":
                return self._through(self.masks.skin, _moving(self._skin, 0, step))
            case "backdrop lightness":
                return self._through(1 - self.masks.person, _exposing(self._backdrop, step))
            case "exposure":
                return _looked_up(self.pixels, _exposing(self._skin, step))
            case "contrast":
                return self._contrasted(1 + step / 100)
            case "sham":
                return self._blotched(sign)
            case "face size":
                raise ValueError(edit.change)

    def places(self, mask: NDArray[np.bool_], number: int = _SAMPLE) -> tuple[NDArray[np.intp], ...]:
        """The rows and columns of an even sample of the pixels under a mask."""
        inside = np.flatnonzero(mask if mask.any() else ~mask)
        chosen = np.unravel_index(inside[np.linspace(0, len(inside) - 1, number).astype(int)], mask.shape)
        scale = np.divide(self.pixels.shape[:2], mask.shape)
        return tuple(((chosen[axis] + 0.5) * scale[axis]).astype(np.intp) for axis in (0, 1))

    @cached_property
    def _skin(self) -> Pixels:
        return self.pixels[self.places(self.masks.skin * self.masks.face > _SURE)]

    @cached_property
    def _backdrop(self) -> Pixels:
        return self.pixels[self.places(self.masks.person < 1 - _SURE)]

    def _through(self, mask: Floats, curves: Lab, pixels: Pixels | None = None) -> Pixels:
        """Blend an edit into this picture, or into `pixels`."""
        weight = cv2.resize(mask, self.pixels.shape[1::-1]).clip(0, 1)
        under = self.pixels if pixels is None else pixels
        return np.asarray(
            cv2.blendLinear(_looked_up(self.pixels, curves), under, weight, 1 - weight), np.uint8
        )

    def _blotched(self, sign: int) -> Pixels:
        """Faint lighter and darker patches on the skin. Which way is "raised" is a toss for each picture, so
        no cropper can prefer it, and yet the pixels differ, so a close choice can still flip.
        """
        rng = np.random.default_rng(zlib.crc32(self._skin.tobytes()))
        tosses = sign * rng.standard_normal((_SHAM_BLOTCHES, _SHAM_BLOTCHES), np.float32)
        blotches = cv2.resize(tosses, self.masks.skin.shape[::-1]).clip(-1, 1) * self.masks.skin
        lighter = self._through(blotches, _moving(self._skin, _SHAM_STEP))
        return self._through(-blotches, _moving(self._skin, -_SHAM_STEP), lighter)

    def _contrasted(self, factor: float) -> Pixels:
        """One curve for the whole picture, which scales the spread of the skin's L* and keeps its mean."""

        def shifts(pivot: float, slope: float) -> Lab:
            return np.asarray(special.expit(pivot + np.exp(slope) * special.logit(_LEVELS)) - _LEVELS)

        grey = _grey(self._skin[None])[0, :, None]

        def figures(curve: Lab) -> Lab:
            lightness = to_lab((self._skin / 255 + shifts(*curve)[grey]).clip(0, 1))[:, 0]
            return np.array([lightness.mean(), lightness.std()])

        curve = _solved(figures, figures(np.zeros(2)) * (1, factor), 2)
        shift = cv2.LUT(_grey(self.pixels), np.rint(255 * shifts(*curve)).astype(np.int16))
        return np.asarray(cv2.add(self.pixels, cv2.merge([shift] * 3), dtype=cv2.CV_8U), np.uint8)


def _grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def _curves(gains: ArrayLike) -> Lab:
    """For each level and channel, the new sRGB value from 0 to 1."""
    light = special.expit(_ODDS[:, None] + np.broadcast_to(np.asarray(gains), 3))
    return np.asarray(np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055))


def _looked_up(pixels: Pixels, curves: Lab) -> Pixels:
    return np.asarray(cv2.LUT(pixels, np.rint(255 * curves[None]).astype(np.uint8)), np.uint8)


def _mean_colour(sample: Pixels, gains: ArrayLike) -> Lab:
    return np.asarray(to_lab(_curves(gains)[sample, np.arange(3)]).mean(axis=0))


def _moving(sample: Pixels, lighter: float, degrees: float = 0) -> Lab:
    """The curves that move a mean colour in L* or in hue, and in nothing else."""
    lightness, a, b = _mean_colour(sample, 0)
    turned = complex(a, b) * np.exp(1j * np.radians(degrees))
    target = np.array([lightness + lighter, turned.real, turned.imag])
    return _curves(_solved(lambda gains: _mean_colour(sample, gains), target, 3))


def _exposing(sample: Pixels, lighter: float) -> Lab:
    """The curves of more or less light, the same for each channel, that move a mean L* so far."""
    target = _mean_colour(sample, 0)[:1] + lighter
    return _curves(_solved(lambda gain: _mean_colour(sample, gain)[:1], target, 1))


def _solved(figures: Callable[[Lab], Lab], target: Lab, unknowns: int) -> Lab:
    from scipy import optimize  # It is slow to import, and most runs edit nothing.

    def misses(guess: Lab) -> Lab:
        return figures(_MOST_GAIN * np.tanh(guess)) - target

    found = optimize.leastsq(misses, np.zeros(unknowns), full_output=True, xtol=0.03, maxfev=30, epsfcn=1e-6)
    return np.asarray(_MOST_GAIN * np.tanh(found[0]))
