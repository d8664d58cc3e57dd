"""Tell when two files show one photograph: saved again, resized, cropped, mirrored or brightened.

This is not face recognition. Two different photographs of one person are not linked.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

SAME, UNSURE = 0.95, 0.85
"""Similarities from which two pictures share an identity, and from which people are asked."""
_SIDE = 64
_INNER = np.s_[6:58, 13:51]
"""The part of a thumbnail that even a tight crop holds."""
_CANDIDATES, _CANDIDATE_FROM = 3, 0.65
_BLOCK = 256

Pixels = NDArray[np.float32]


@dataclass(frozen=True)
class Likeness:
    other: str
    similarity: float


def thumbnail(face: NDArray[np.uint8]) -> bytes:
    """All that the comparison needs of an aligned face."""
    grey = cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).tobytes()


class Lookalikes:
    """An index of coarse outlines. Only a face's nearest few are fetched and compared in detail."""

    def __init__(self, fetch: Callable[[str], bytes]) -> None:
        self._fetch = fetch
        self._keys: list[str] = []
        self._blocks: list[Pixels] = []

    def like(self, key: str) -> list[Likeness]:
        """The faces added so far that may be this one, most alike first."""
        if not self._keys:
            return []
        pixels = self._pixels(key)
        views = (pixels, np.ascontiguousarray(pixels[:, ::-1]))
        outlines = np.array([_outline(view) for view in views])
        # einsum keeps to one thread, where BLAS would compete with the workers.
        near = np.vstack([np.einsum("fp,vp->fv", block, outlines) for block in self._blocks])[
            : len(self._keys)
        ]
        found = [
            Likeness(self._keys[index], max(self._similarities(views, near[index], self._keys[index])))
            for index in np.argsort(-near.max(axis=1), kind="stable")[:_CANDIDATES]
            if near[index].max() >= _CANDIDATE_FROM
        ]
        return sorted((one for one in found if one.similarity >= UNSURE), key=lambda one: -one.similarity)

    def add(self, key: str) -> None:
        outline = _outline(self._pixels(key))
        if not (row := len(self._keys) % _BLOCK):
            self._blocks.append(np.zeros((_BLOCK, len(outline)), np.float32))
        self._blocks[-1][row] = outline
        self._keys.append(key)

    def _pixels(self, key: str) -> Pixels:
        return np.frombuffer(self._fetch(key), np.uint8).reshape(_SIDE, _SIDE).astype(np.float32)

    def _similarities(self, views: tuple[Pixels, Pixels], near: Pixels, other: str) -> Iterator[float]:
        # A nearly symmetric face matches about as well mirrored, so then both ways are tried.
        for view, outline in zip(views, near, strict=True):
            if outline > near.max() - 0.1:
                yield _similarity(view, self._pixels(other))


def _detail(pixels: Pixels, finest: float, coarsest: float) -> Pixels:
    """One band of detail with its local contrast evened out, so that exposure does not matter."""
    band = cv2.GaussianBlur(pixels, (0, 0), finest) - cv2.GaussianBlur(pixels, (0, 0), coarsest)
    contrast = np.sqrt(cv2.GaussianBlur(band * band, (0, 0), coarsest * 1.5))
    return np.asarray(band / (contrast + 0.01 * pixels.mean() + 1e-3), dtype=np.float32)


def _unit(values: Pixels) -> Pixels:
    centred = values.ravel() - values.mean()
    return np.asarray(centred / (np.linalg.norm(centred) + 1e-9), dtype=np.float32)


def _outline(pixels: Pixels) -> Pixels:
    return _unit(_detail(pixels, 1.5, 5)[_INNER][::2, ::2])


def _similarity(first: Pixels, second: Pixels) -> float:
    """The correlation of fine detail, once the second picture is laid exactly over the first."""
    warp, mask = np.eye(2, 3, dtype=np.float32), np.zeros((_SIDE, _SIDE), np.uint8)
    mask[_INNER] = 1
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
    try:
        cv2.findTransformECC(
            _detail(first, 1, 4), _detail(second, 1, 4), warp, cv2.MOTION_AFFINE, until, mask, 1
        )
    except cv2.error:
        return 0.0  # OpenCV's way to say that they have too little in common to be aligned.
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(second, warp, (_SIDE, _SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    a, b = (_unit(_detail(np.asarray(pixels, np.float32), 0.6, 1.5)[_INNER]) for pixels in (first, laid))
    return float(a @ b)
