"""Whether a picture's masks can be trusted, and what an edit really did to it."""

from collections.abc import Callable

import numpy as np

from cropaudit.core.edit import OF_SKIN, Edit, Fault
from cropaudit.facebuild.edits import Editable
from cropaudit.faces.skin_masks import Masks, Pixels
from cropaudit.tone.skin import to_lab

_LEAST_SKIN, _MOST_SPILL, _LEAST_BACKDROP = 0.6, 0.25, 0.05
"""Of the face; of the face's area, as skin beyond the bust; and of the picture."""
_LEAST_RED = 1
"""In a*. Skin of every tone has several times as much."""
_SAMPLE = 2000


def fault(masks: Masks) -> Fault | None:
    return skin_fault(masks) or ("no backdrop" if (masks.person < 0.1).mean() < _LEAST_BACKDROP else None)


def skin_fault(masks: Masks) -> Fault | None:
    if not (face := masks.face.sum()):
        return "no face"
    if (masks.skin * masks.face).sum() < _LEAST_SKIN * face:
        return "too little skin"
    return "too much skin" if (masks.skin * (1 - masks.bust)).sum() > _MOST_SPILL * face else None


def is_colourless(picture: Editable) -> bool:
    """Whether a face has no red in it, as in a grey or tinted part of a coloured picture."""
    face = picture.pixels[picture.places(picture.masks.face > 0.9)]
    return bool(to_lab(face / 255)[:, 1].mean() < _LEAST_RED)


class Gauge:
    """Compares edits with their picture, in regions that the skin mask had no say in."""

    def __init__(self, picture: Editable, span: Callable[[Pixels], float]) -> None:
        """`span` measures the size of the face."""
        masks, self._span, self._size = picture.masks, span, span(picture.pixels)
        regions = {
            "face": masks.face > 0.9,
            "backdrop": masks.person < 0.1,
            "not skin": (masks.bust < 0.5) | (masks.eyes > 0.9),
            "all": masks.face >= 0,
        }
        self._places = {name: picture.places(region, _SAMPLE) for name, region in regions.items()}
        self._before = {name: to_lab(picture.pixels[at] / 255) for name, at in self._places.items()}

    def measure(self, edit: Edit, sign: int, pixels: Pixels) -> tuple[float, float, float]:
        """The step achieved, the leak (NaN where it has no meaning) and the difference, as in `Achieved`."""
        before = self._before
        after = {name: to_lab(pixels[at] / 255) for name, at in self._places.items()}
        moved = {name: float(np.linalg.norm(after[name] - before[name], axis=1).mean()) for name in before}
        region = "backdrop" if edit.change == "backdrop lightness" else "face"
        old, new = before[region], after[region]
        step: float
        match edit.change:
            case "skin hue":
                step = np.angle(
                    complex(*new[:, 1:].mean(axis=0)) * complex(*old[:, 1:].mean(axis=0)).conjugate(), True
                )
            case "contrast":
                step = 100 * (new[:, 0].std() / old[:, 0].std() - 1)
            case "face size":
                step = 100 * (self._span(pixels) / self._size - 1)
            case _:
                step = new[:, 0].mean() - old[:, 0].mean()
        kept = "not skin" if edit.change in (*OF_SKIN, "sham") else "face" if region == "backdrop" else ""
        return float(sign * step), moved.get(kept, np.nan), moved["all"]
