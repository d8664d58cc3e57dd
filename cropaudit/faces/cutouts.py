"""Cut a person out of their picture, and draw the shoulders and chest that its edges cut off.

Lengths are in face heights. A cut-out has a fixed size, with the face at a fixed place in it.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cropaudit.core.geometry import Box, Size

FACE = 150
"""The height of a cut-out's face in pixels, which is the largest that a scene shows."""
WIDTH, HEIGHT = 384, 360
CENTRE = (192, 144)
"""Of the face. The cut-out ends at the chest, 1.44 face heights lower."""

_CHIN = CENTRE[1] + FACE // 2
_JAW = _CHIN - FACE // 5
"""Nothing is drawn above this row. `_X` and `_Y` are measured from the chin."""
_SHOULDER, _WIDEST_KEPT = 1.06, 0.98
"""From the middle: where a drawn shoulder ends, and where a photographed one gives way to it."""
_JUMPER = (62, 68, 78)
_SKIN = (0.46, 0.31, 0.23)
"""The shares of red, green and blue in skin of any tone, roughly."""
_X = ((np.arange(WIDTH, dtype=np.float32) + 0.5 - CENTRE[0]) / FACE)[None, :]
_Y = ((np.arange(_JAW, HEIGHT, dtype=np.float32) + 0.5 - _CHIN) / FACE)[:, None]

Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]


class Outline(NamedTuple):
    """What a person's twins share, so that they differ in nothing but their skin."""

    mask: Floats
    """For the part of the cut-out that the picture shows."""
    dressed: bool
    """Whether the picture shows clothes that can be carried on."""
    rendered: bool = False
    """A rendered person is known to wear plain cloth."""


def traced(mask: Image.Image, size: Size, face: Box) -> Outline:
    """From the true mask, at any scale, of a picture of this size."""
    return Outline(_ramp(np.asarray(_in_view(mask, size, face)[0]), 0, 255), dressed=True, rendered=True)


def modelled(image: Image.Image, face: Box, chance: Callable[[Image.Image], Floats]) -> Outline:
    """From a model's soft guess. It errs inwards, as a rim of the old backdrop would show."""
    view, known = _in_view(image, Size(*image.size), face)
    alpha = _ramp(chance(view), 0.55, 0.9)
    centre = CENTRE[0] - known.left, CENTRE[1] - known.top
    # However poorly the model sees someone, their face is never eaten away.
    oval = cv2.ellipse(np.zeros_like(alpha), centre, (FACE * 3 // 10, FACE * 47 // 100), 0, 0, 360, [1], -1)
    alpha = np.asarray(np.maximum(alpha, cv2.blur(oval, (3, 3))), np.float32)
    _, parts = cv2.connectedComponents((alpha > 0).astype(np.uint8))
    alpha *= np.isin(parts, parts[oval > 0])
    colour, cover = _laid_out(view, known, alpha)
    cloth = _cloth(colour, cover, known)
    return Outline(alpha, dressed=cloth is not None and not _may_be_bare(cloth))


def cut_out(image: Image.Image, face: Box, outline: Outline) -> Pixels:
    """RGBA, with the colour multiplied by the alpha."""
    view, known = _in_view(image, Size(*image.size), face)
    colour, alpha = _laid_out(view, known, outline.mask)
    if outline.dressed and (cloth := _cloth(colour, alpha, known)) is not None:
        _continue_clothes(colour[_JAW:], alpha[_JAW:], known, cloth, photograph=not outline.rendered)
    else:
        _dress(colour[_JAW:], alpha[_JAW:], known)
    whole = cv2.merge([*cv2.split(colour), np.asarray(alpha * 255 + 0.5, np.uint8)])
    return np.asarray(cv2.cvtColor(whole, cv2.COLOR_RGBA2mRGBA), np.uint8)


def _in_view(image: Image.Image, size: Size, face: Box) -> tuple[Image.Image, Box]:
    """What a picture of this size has of the cut-out, at its scale, and where in the cut-out that lies."""
    scale, reach = FACE / face.height, round(_WIDEST_KEPT * FACE)
    x, y = CENTRE[0] - face.centre[0] * scale, CENTRE[1] - face.centre[1] * scale
    left, top = max(int(np.ceil(x)), CENTRE[0] - reach), max(int(np.ceil(y)), 12)
    right = max(min(int(x + size.width * scale), CENTRE[0] + reach), left + 1)
    bottom = max(min(int(y + size.height * scale), HEIGHT), top + 1)
    shares = np.clip(np.subtract([left, top, right, bottom], [x, y, x, y]) / scale / (*size, *size), 0, 1)
    source, known = shares * (*image.size, *image.size), Box(left, top, right - left, bottom - top)
    return image.resize(known[2:], Image.Resampling.HAMMING, tuple(source.tolist()), reducing_gap=1.4), known


def _laid_out(view: Image.Image, known: Box, mask: Floats) -> tuple[Pixels, Floats]:
    margins = known.top, HEIGHT - known.bottom, known.left, WIDTH - known.right
    colour = cv2.copyMakeBorder(_without_halo(np.asarray(view), mask), *margins, cv2.BORDER_REFLECT)
    return np.asarray(colour, np.uint8), _rounded_off(mask, known, margins)


def _without_halo(pixels: Pixels, mask: Floats) -> Pixels:
    """At the edge a pixel is partly the old backdrop, so it takes the colour of those further in."""
    solid = np.square(np.square(cv2.erode(mask, np.ones((3, 3), np.uint8))))
    weight = cv2.cvtColor(solid + 1e-3 * mask + 1e-6, cv2.COLOR_GRAY2RGB)[::2, ::2]
    inner = cv2.blur(pixels[::2, ::2] * weight, (5, 5)) / cv2.blur(weight, (5, 5))
    inner = cv2.resize(cv2.convertScaleAbs(inner), mask.shape[::-1])
    return np.asarray(cv2.blendLinear(pixels, inner, solid, 1 - solid), np.uint8)


def _rounded_off(mask: Floats, known: Box, margins: tuple[int, int, int, int]) -> Floats:
    """Hair that the picture's edge cuts straight is given a dome."""
    alpha = np.asarray(cv2.copyMakeBorder(mask, *margins, cv2.BORDER_CONSTANT), np.float32)
    head = mask[: max(1, _JAW - known.top)]
    if max(head[0].sum(), head[:, 0].sum(), head[:, -1].sum()) < FACE / 12:
        return alpha
    # A blurred square corner is a quarter covered, so that level of the blur meets the cut's ends.
    near = cv2.GaussianBlur(alpha[::4, ::4], (0, 0), FACE / 36, borderType=cv2.BORDER_CONSTANT)
    dome = _ramp(cv2.resize(near, (WIDTH, HEIGHT)), 0.3, 0.34)
    dome *= cv2.copyMakeBorder(mask, *margins, cv2.BORDER_REFLECT)
    dome[known.top : known.bottom, known.left : known.right] = mask
    return dome


def _cloth(colour: Pixels, alpha: Floats, known: Box) -> Floats | None:
    """The colour of the left and the right shoulder, if the picture shows both."""
    rows = slice(max(known.bottom - FACE // 6, _CHIN + FACE // 5), known.bottom)
    columns = np.flatnonzero((alpha[rows] > 0.9).sum(0) > 5)
    if len(columns) < FACE:
        return None
    ends = columns[:8], columns[-8:]
    return np.array([np.median(colour[rows, end][alpha[rows, end] > 0.9], 0) for end in ends], np.float32)


def _may_be_bare(cloth: Floats) -> bool:
    """Drawing a bare shoulder on downwards would undress a person. Lightness plays no part in the test."""
    shares = (cloth + 1) / (cloth + 1).sum(1, keepdims=True)
    warm = (np.diff(shares) < (-0.03, -0.01)).all(1)
    return bool((warm & (np.abs(shares - _SKIN).sum(1) < 0.16)).any())


def _continue_clothes(body: Pixels, cover: Floats, known: Box, cloth: Floats, photograph: bool) -> None:
    """Carry the shoulders out to the arms, and close whatever reaches the bottom edge in a V."""
    last, left, right = known.bottom - _JAW - 1, known.left, known.right - 1
    if photograph and len(solid := np.flatnonzero(cover[last] > 0.9)) > FACE:
        left, right = solid[5], solid[-6]  # A model may lose the end of a sleeve against the wall.
        cover[last, left:right] = 1
    cover[last:] = cover[last]
    for edge, outside in ((left, np.s_[:, :left]), (right, np.s_[:, right + 1 :])):
        if cover[last, edge] > 0.5:
            top = _Y[np.flatnonzero(np.r_[0, cover[:, edge]] < 0.5)[-1], 0]
            arm = _shoulder(abs(_X[0, edge]), top, np.abs(_X[outside]))
            cover[outside] = np.maximum(arm, cover[outside] * _ramp(_Y, top + 0.02, top))

    plain = np.stack([np.interp(_X, _X[0, [left, right]], part) for part in cloth.T], -1).astype(np.float32)
    drawn = plain.repeat(len(body), 0)
    if len(below := _Y[last + 1 :] - _Y[last]):
        hem = cv2.blur(body[last - 1 : last], (13, 1)) if photograph else body[last - 1 : last]
        hem = (hem - plain) * (cover[last] * _ramp(np.abs(_X), _X[0, right], 0.55 * _X[0, right]))[..., None]
        # A real person's neckline closes at once: nobody is shown in less than they wore.
        depth = below / (0.09 if photograph else 0.5)
        columns = CENTRE[0] - 0.5 + FACE * _X / np.sqrt(1 - depth.clip(max=1) * 0.96)
        drawn[last + 1 :] += cv2.remap(hem, columns, 0 * columns, cv2.INTER_LINEAR) * (depth < 1)[..., None]
    if photograph:
        real = body[: last + 1, left : right + 1]
        weave = cv2.subtract(real, cv2.blur(real, (7, 7)), dtype=cv2.CV_32F).clip(-8, 8)
        weave *= cv2.erode(cover[: last + 1, left : right + 1], np.ones((13, 13)))[..., None]
        drawn += weave[_to_and_fro(0, last, len(body))][:, _to_and_fro(left, right, WIDTH)]
    sideways = np.maximum(_X[0, left] - _X, _X - _X[0, right])
    shading = 1 + (_shading(cover) - 1) * np.maximum(
        _ramp(sideways, -0.05, 0.2), _ramp(_Y - _Y[last], 0, 0.25)
    )
    drawn *= cv2.cvtColor(shading, cv2.COLOR_GRAY2RGB)
    fade = np.maximum(_ramp(sideways, -0.07, 0) * _ramp(_Y, -0.1, 0.1), _ramp(_Y - _Y[last], 0, 0.01))
    body[:] = cv2.blendLinear(cv2.convertScaleAbs(np.maximum(drawn, 0)), body, fade, 1 - fade)


def _to_and_fro(first: int, last: int, length: int) -> NDArray[np.intp]:
    """Indices into the stretch from `first` to `last`. Beyond it they mirror its ends again and again."""
    inside = np.clip(np.arange(length), first, last)
    beyond, band = np.arange(length) - inside, FACE // 6
    back = np.sign(beyond) * (band - np.abs(np.abs(beyond) % (2 * band) - band))
    return np.asarray(np.clip(inside - back, first, last) - first)


def _dress(body: Pixels, cover: Floats, known: Box) -> None:
    """A plain jumper, for a picture that shows no clothes to carry on."""
    edges = max(known.left, CENTRE[0] - FACE * 4 // 5), min(known.right - 1, CENTRE[0] + FACE * 4 // 5)
    tops = [_Y[np.r_[cover[:-1, edge] > 0.5, True].argmax(), 0] - 0.36 * abs(_X[0, edge]) for edge in edges]
    top = np.where(_X < 0, *np.clip(np.add(tops, 0.08), -0.1, 0.06)).astype(np.float32)
    collar = min(0.33, max(0.08, (known.bottom - _CHIN) / FACE))
    neckline = _ramp(np.hypot(_X / 0.36, np.maximum(_Y / collar, 0)), 0.98, 1.02)
    outline = _shoulder(0.36, top, np.abs(_X))
    jumper = outline * neckline
    cloth = _shading(outline)[..., None] * np.array(_JUMPER, np.float32)
    cover[:] = np.maximum(cover * _ramp(_Y + np.abs(_X), 0.8, 0.77), outline * np.maximum(neckline, _Y > 0))
    body[:] = cv2.blendLinear(cv2.convertScaleAbs(cloth), body, jumper, 1 - jumper)


def _shoulder(start: float, top: float | Floats, out: Floats) -> Floats:
    """What a shoulder covers that slopes down from a point, and rounds into the arm."""
    end = max(_SHOULDER, start + 0.18)
    beside, above = out - end - 0.07 * (_Y - 1), top + 0.36 * (out - start) - _Y
    # A smooth maximum of the distances beyond the two lines rounds the corner between them.
    rounding = min(0.45, 0.9 * (end - start))
    beyond = np.maximum(beside, above) + np.maximum(rounding - np.abs(beside - above), 0) ** 2 / (
        4 * rounding
    )
    return _ramp(beyond, 0.006, -0.006)


def _shading(cover: Floats) -> Floats:
    """Cloth turns away from the light at its outline, and catches it on top of the shoulders."""
    soft = cv2.blur(cv2.blur(cover, (25, 25)), (15, 15))
    above = np.vstack([soft[:1].repeat(10, 0), soft[:-10]])
    return np.asarray((0.55 + 0.45 * soft + 0.6 * (soft - above)) * _folds(), np.float32)


@cache
def _folds() -> Floats:
    """The crease between arm and chest, and cloth that hangs from the shoulders."""
    from_crease = np.abs(_X) - 0.84 + 0.06 * (_Y - 1)
    crease = 0.34 * np.exp(-((from_crease / 0.025) ** 2)) + 0.13 * np.exp(-((from_crease / 0.12) ** 2))
    waves = np.random.default_rng(0).standard_normal((4, 26), np.float32)
    hanging = cv2.resize(waves, crease.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray((1 - crease * _ramp(_Y, 0.65, 1.15)) * (1 + 0.022 * hanging - 0.05 * _Y), np.float32)


def _ramp(values: NDArray[np.generic], zero: float, one: float) -> Floats:
    return np.clip((np.asarray(values, np.float32) - np.float32(zero)) / np.float32(one - zero), 0, 1)
