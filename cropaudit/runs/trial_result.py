"""What is kept of one trial: a box or an error, and a small copy of any saliency map."""

import struct
import time
from typing import NamedTuple

import numpy as np
from PIL import Image

from cropaudit.core.trial import Failure
from cropaudit.croppers.base import Crop, Evidence, Scores
from cropaudit.scrubbing import shareable

_CAUSE_LENGTH = 400
_MAP_SIDE = 48


class Result(NamedTuple):
    """A row of the store's `results`: a box, or an error."""

    trial: int
    left: int | None = None
    top: int | None = None
    width: int | None = None
    height: int | None = None
    x: float | None = None
    y: float | None = None
    saliency: bytes | None = None
    error: str | None = None
    seconds: float = 0
    at: float = 0
    """Unix time."""
    one_pass: bool = False
    """Whether it was worked out from its two faces' own maps, with no canvas of its own."""
    failure: int = Failure.NONE
    digest: str | None = None
    """Of an image that could not be placed. The same one for other people's pictures is a placeholder."""
    evidence: Evidence | None = None


def success(trial: int, crop: Crop, seconds: float = 0, whole_map: bool = False) -> Result:
    saliency = None
    if crop.saliency is not None:
        saliency = crop.saliency.astype("<f4").tobytes() if whole_map else pack_map(crop.saliency)
    x, y = crop.point or (None, None)
    return Result(trial, *crop.box, x, y, saliency, None, seconds, time.time(), evidence=crop.evidence)


def failure(
    trial: int, cause: str, seconds: float = 0, evidence: Evidence | None = None, digest: str | None = None
) -> Result:
    """Every cause passes through here, in the process whose environment the cropper had.

    A `digest` is of an image that could not be placed.
    """
    text = " ".join(cause.split())[: 10 * _CAUSE_LENGTH]
    text = shareable(text).encode(errors="replace").decode()[:_CAUSE_LENGTH]
    return Result(
        trial,
        error=text or "No cause was given.",
        seconds=seconds,
        at=time.time(),
        failure=Failure.UNPLACED if digest else Failure.NO_CROP,
        digest=digest,
        evidence=evidence,
    )


def pack_map(scores: Scores) -> bytes:
    """A saliency map as it is drawn: two sizes, then a byte a cell, from its lowest score to its highest."""
    return pack_maps(scores[None])[0]


def pack_maps(maps: Scores) -> list[bytes]:
    if max(maps.shape[1:]) > _MAP_SIDE:
        pictures = [Image.fromarray(scores) for scores in maps]
        for picture in pictures:
            picture.thumbnail((_MAP_SIDE, _MAP_SIDE), Image.Resampling.BOX, reducing_gap=None)
        maps = np.stack([np.asarray(picture) for picture in pictures])
    raised = maps - maps.min(axis=(1, 2), keepdims=True).astype(np.float64)
    highest = raised.max(axis=(1, 2), keepdims=True)
    levels = (raised / np.where(highest, highest, 1) * 255).astype(np.uint8)
    sizes = struct.pack("BB", *maps.shape[1:])
    return [sizes + one.tobytes() for one in levels]


def unpack_map(packed: bytes) -> Image.Image:
    return Image.frombytes("L", (packed[1], packed[0]), packed[2:])
