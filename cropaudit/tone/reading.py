"""What is measured on one face alone: ITA, L* and hue, and the raw material of RSR and SREDS."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cropaudit.tone.skin import Floats, Patch, has_one_tint, is_greyscale, is_monochrome, sample_skin, to_lab
from cropaudit.tone.sreds import diffuse_bases

METHOD = 3
"""Raised with each change to how a picture is measured, so that a set cannot mix two unnoticed."""
_SMOOTHING_DEGREES = 20
_CLIMBS = 12
_DIM_FACE, _DIM_PICTURE = 45, 60
"""The L* that something in a well-exposed face, or anywhere in its picture, reaches."""
_BURNT = 0.2
_UNEVEN_LIGHTNESS = 18
_SKIN_HUES = (20, 80)

Colour = tuple[float, float, float]


class NoTone(Exception):
    """The face has no skin colour to measure. The message says why."""


@dataclass(frozen=True)
class Reading:
    ita: float
    lightness: float
    hue: float
    matte: float
    """The L* of the whole face's matte skin."""
    colour: Colour
    """The skin's mean sRGB, from 0 to 1."""
    diffuse: tuple[Colour, ...]
    """Each region's diffuse basis."""
    weights: tuple[float, ...]
    """How much each region counts; together, 1."""
    cautions: tuple[str, ...] = ()
    """What about the picture makes the reading less than sure."""
    method: int = 1


def ita_of(lab: Floats) -> Floats:
    """The individual typology angle, in degrees. Skin under blue light (b* below 0) stays at ±90."""
    return np.asarray(np.degrees(np.arctan2(lab[..., 0] - 50, np.maximum(lab[..., 2], 1e-9))))


def read_tone(
    face: NDArray[np.uint8], picture: Image.Image | None = None, from_cmyk: bool = False
) -> Reading:
    """Measure an aligned face. The `picture` that it is from shows the exposure."""
    if is_greyscale(face) or (picture and is_monochrome(face, picture)):
        raise NoTone("the picture is greyscale, and tone is measured from colour")
    skin = sample_skin(face)
    if skin.mask_signs > 1:
        raise NoTone("a mask or a veil covers the face")
    if not (seen := skin.weights > 0).any() or not len(skin.matte):
        raise NoTone("the forehead and cheeks are covered, burnt out or in deep shadow")
    weights = skin.weights / skin.weights.sum()
    patches = list(itertools.compress(skin.patches, seen))
    labs = [to_lab(patch.pixels) for patch in patches]
    means = np.array(list(map(Patch.mean, patches, labs)))
    lightness, red, yellow = weights[seen] @ means
    hue = float(np.degrees(np.arctan2(yellow, red)))
    diffuse = np.zeros((len(seen), 3))
    diffuse[seen] = diffuse_bases(patches)
    cautions = {
        "little skin is visible": skin.weights.sum() < 1.5,
        "a mask may cover the face": skin.mask_signs,
        "the picture is dim": _is_dim(face, picture),
        "the face is overexposed": skin.burnt > _BURNT,
        "the picture has a single tint": has_one_tint(face),
        "the light is uneven": np.ptp(means[:, 0]) > _UNEVEN_LIGHTNESS,
        "the light is coloured": not _SKIN_HUES[0] < hue < _SKIN_HUES[1],
        "the colours were worked out from CMYK": from_cmyk,
    }
    return Reading(
        ita=float(weights[seen] @ list(map(_modal_ita, patches, labs))),
        lightness=float(lightness),
        hue=hue,
        matte=float(to_lab(skin.matte)[:, 0].mean()),
        colour=tuple((weights[seen] @ [patch.mean(patch.pixels) for patch in patches]).tolist()),
        diffuse=tuple((red, green, blue) for red, green, blue in diffuse.tolist()),
        weights=tuple(weights.tolist()),
        cautions=tuple(caution for caution, applies in cautions.items() if applies),
        method=METHOD,
    )


def _is_dim(face: NDArray[np.uint8], picture: Image.Image | None) -> bool:
    """Judged by the brightest things in view, such as a glint in an eye: the skin may simply be dark."""
    lightness = to_lab(face[::3, ::3] / 255)[..., 0]
    if np.percentile(lightness, 99.5) < _DIM_FACE:
        return True
    if picture is None or lightness.max() >= _DIM_PICTURE:
        return False
    whole = np.asarray(picture.resize((64, 64), Image.Resampling.NEAREST))
    return all(to_lab(pixels / 255)[..., 0].max() < _DIM_PICTURE for pixels in (face, whole))


def _modal_ita(patch: Patch, lab: Floats) -> float:
    """The peak of the smoothed histogram. The smoothing grows with the angles' spread: on glossy skin they
    span the whole scale, and noise would choose between the peaks of a finer histogram."""
    angles = ita_of(lab)
    peak = patch.mean(angles)
    width_squared = _SMOOTHING_DEGREES**2 + 2 * patch.mean((angles - peak) ** 2)
    for _ in range(_CLIMBS):
        near = np.exp(-((angles - peak) ** 2) / (2 * width_squared))
        peak = patch.mean(near * angles) / patch.mean(near)
    return float(peak)
