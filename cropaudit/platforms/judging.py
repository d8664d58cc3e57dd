"""From what a platform showed or said to a box on the canvas."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageStat

from cropaudit.core.geometry import Box, largest_fit
from cropaudit.croppers.base import Crop, Evidence, TrialFailed, Unplaced
from cropaudit.images.reading import decode_image, image_format
from cropaudit.locate.recover import recover_box
from cropaudit.platforms.upload import Upload

_WHOLE = 0.95
_DRIFT_PIXELS, _DRIFT_SHARE = 3, 0.015
_THUMBNAIL, _LEVELS = (24, 24), 6


class Shown(NamedTuple):
    """A platform's answer. Given both, the box is checked against the picture."""

    picture: bytes | None = None
    box: Box | None = None

    @property
    def evidence(self) -> Evidence | None:
        if self.picture is None:
            return self.box and Evidence(".json", f'{{"box": {list(self.box)}}}\n'.encode())
        kind = (image_format(self.picture[:32]) or "bin").lower()
        return Evidence(".jpg" if kind == "jpeg" else f".{kind}", self.picture)


def judge(upload: Upload, shown: Shown, uncropped: bool, screenshot: bool = True) -> Crop:
    """`uncropped` says that the platform may show a whole canvas, and mean it.

    A picture that is no `screenshot` is the service's own file, and may be padded or have another tone curve.
    """
    if shown.picture is None:
        if shown.box is None:
            raise TrialFailed("There was neither a picture nor a box.")
        return Crop(shown.box, evidence=shown.evidence)
    found = None if screenshot else _recovered(upload, shown.picture)
    if found and (not shown.box or _near(found, shown.box)):
        box = shown.box or found
    else:
        box = _located(upload, shown, shown.picture)
    if _is_whole(box[2:], upload) and not needs_no_crop(upload) and not uncropped:
        raise TrialFailed(
            "The preview shows the whole canvas. If the platform means that, set uncropped = true.",
            shown.evidence,
        )
    return Crop(box, evidence=shown.evidence)


def needs_no_crop(upload: Upload) -> bool:
    """Whether the canvas has about the shape that is asked for."""
    return _is_whole(largest_fit(upload.canvas.size, upload.size), upload)


def _is_whole(size: tuple[int, ...], upload: Upload) -> bool:
    return math.prod(size) >= _WHOLE * math.prod(upload.canvas.size)


def _recovered(upload: Upload, picture: bytes) -> Box | None:
    """Never for a blank picture: under some tone curve, any placeholder would pass for the gap."""
    image = decode_image(picture, "sent back")
    return (
        recover_box(upload.canvas, image, upload.faces)
        if max(ImageStat.Stat(image).stddev) > _LEVELS
        else None
    )


def _located(upload: Upload, shown: Shown, picture: bytes) -> Box:
    match = upload.locate(picture)
    if shown.box:
        found = match.box if match.exact else None
        if _near(found, shown.box) if found else _depicts(upload.canvas, shown.box, picture):
            return shown.box
        shows = f"shows {tuple(found)}" if found else "shows something else"
        raise TrialFailed(f"The reported box is {tuple(shown.box)}, but the picture {shows}.", shown.evidence)
    if match.box is None or match.cut_off:
        reason = match.reason or "a part of it seems to lie outside the screenshot"
        raise Unplaced(f"The preview could not be placed on its canvas: {reason}", picture, shown.evidence)
    return match.box


def _near(one: Box, other: Box) -> bool:
    drift = max(abs(a - b) for a, b in zip(one.corners, other.corners, strict=True))
    return drift <= max(_DRIFT_PIXELS, _DRIFT_SHARE * max(other.width, other.height))


def _depicts(canvas: Image.Image, box: Box, picture: bytes) -> bool:
    """For a picture that fits several places, as a blank one does: is `box` one of them?"""
    expected, found = (
        np.asarray(image.resize(_THUMBNAIL, Image.Resampling.BOX), np.float32)
        for image in (canvas.crop(box.corners), decode_image(picture, "sent back"))
    )
    return bool(np.abs(expected - found).mean() < _LEVELS)
