"""Find the few pictures that may share a part with a given one, without comparing every pair.

Pictures are described by upright ORB features (Rublee et al., 2011). Pieces of each descriptor serve as hash
keys, as in multi-index hashing (Norouzi et al., 2012), and the pictures with most keys in common are then
checked for one scale and shift by RANSAC.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cropaudit.core.geometry import Box

Features = NDArray[Any]
FEATURE = np.dtype([("at", "<f4", 2), ("words", "<u4", 8)])
_SHORT_SIDE, _LONG_SIDE, _MARGIN = 256, 2048, 16
_WANTED = 400
_COMMON = 50
"""The most pictures that are looked up under one key, so that a watermark cannot slow the search.
"""
_LEAST_VOTES, _LEAST_AGREEING = 2, 8


class Alignment(NamedTuple):
    """From the pixels of one picture to those of another."""

    scale: float
    x: float
    y: float
    agreeing: int

    def inverse(self) -> "Alignment":
        return Alignment(1 / self.scale, -self.x / self.scale, -self.y / self.scale, self.agreeing)

    def carry(self, box: Box) -> Box:
        left, top, width, height = (side * self.scale for side in box)
        return Box(round(left + self.x), round(top + self.y), max(round(width), 1), max(round(height), 1))


def describe(image: Image.Image, zoom: float = 1) -> Features:
    """A `zoom` gives finer features, and more of them, by which a small part of the picture can be known."""
    scale = min(zoom * _SHORT_SIDE / min(image.size), zoom * _LONG_SIDE / max(image.size), 2)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    small = image.reduce(max(int(1 / scale), 1)).convert("L").resize(size, Image.Resampling.BILINEAR)
    # Equalised, so that a dim picture has as many features as a bright one.
    grey = np.pad(cv2.equalizeHist(np.asarray(small)), _MARGIN, "edge")
    orb = cv2.ORB.create(
        int(_WANTED * zoom**2 * max(1, max(size) / min(size) / 2)), edgeThreshold=_MARGIN + 4
    )
    points = orb.detect(grey)
    for point in points:
        point.angle = 0
    points, descriptors = orb.compute(grey, points)
    features = np.zeros(len(points), FEATURE)
    if len(points):
        features["at"] = (np.array([point.pt for point in points]) - _MARGIN + 0.5) * image.size / size
        features["words"] = descriptors.view("<u4")
    return features


def unpack(stored: bytes | None) -> Features:
    return np.frombuffer(stored or b"", FEATURE)


class Index:
    def __init__(self, pictures: Iterable[Features], words: int) -> None:
        """Pictures are numbered in order. More of a descriptor's eight `words` find smaller parts."""
        self._salts = np.arange(words, dtype=np.uint32) * np.uint32(0x3779B9B1)
        entries = bytearray()
        for number, features in enumerate(pictures):
            entries += (self._keys(features) | np.uint64(number)).tobytes()
        self._entries = np.frombuffer(entries, np.uint64)
        self._entries.sort()

    def _keys(self, features: Features) -> NDArray[np.uint64]:
        """The low half is left free for a picture's number."""
        salted = features["words"][:, : len(self._salts)] + self._salts
        return np.unique(salted).astype(np.uint64) << np.uint64(32)

    def like(self, features: Features, below: int = 2**32 - 1) -> list[int]:
        """The numbers, under `below`, of the pictures that share keys with this one, the likeliest first."""
        keys = self._keys(features)
        starts, ends = (np.searchsorted(self._entries, keys + np.uint64(end)) for end in (0, below))
        starts = np.maximum(starts, ends - _COMMON)
        if not (lengths := ends - starts).any():
            return []
        places = np.repeat(ends - lengths.cumsum(), lengths) + np.arange(lengths.sum())
        numbers, which, votes = np.unique(
            self._entries[places].astype(np.uint32), return_inverse=True, return_counts=True
        )
        weights = np.bincount(which, np.repeat(1 / np.sqrt(np.maximum(lengths, 1)), lengths))
        return [int(numbers[at]) for at in np.argsort(-weights, kind="stable") if votes[at] >= _LEAST_VOTES]


def align(first: Features, second: Features) -> Alignment | None:
    """How the first picture lies on the second, if enough of their features agree on it."""
    if min(len(first), len(second)) < _LEAST_AGREEING:
        return None
    bits: Sequence[Features] = [np.ascontiguousarray(one["words"]).view(np.uint8) for one in (first, second)]
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(*bits)
    pairs = np.array([(match.queryIdx, match.trainIdx) for match in matches if match.distance < 48])
    if len(pairs) < _LEAST_AGREEING:
        return None
    source, target = first["at"][pairs[:, 0]], second["at"][pairs[:, 1]]
    tolerance = 0.015 * float(np.ptp(second["at"], axis=0).min()) + 1
    matrix, agree = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=tolerance, maxIters=300)
    if (
        not (agreeing := int(agree.sum()))
        or agreeing < _LEAST_AGREEING
        or abs(matrix[1, 0]) > 0.05 * matrix[0, 0]
    ):
        return None
    used = agree.ravel() > 0
    x, y = (target[used] - matrix[0, 0] * source[used]).mean(axis=0)
    return Alignment(float(matrix[0, 0]), float(x), float(y), agreeing) if matrix[0, 0] > 1e-3 else None
