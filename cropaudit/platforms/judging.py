"""From what a platform showed or said to a box on the canvas."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from cropaudit.core.geometry import Box, largest_fit
from cropaudit.croppers.base import Crop, Evidence, TrialFailed, Unplaced
from cropaudit.images.reading import decode_image, image_format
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


def judge(upload: Upload, shown: Shown, uncropped: bool) -> Crop:
    """`uncropped` says that the platform may show a whole canvas, and mean it."""
    if shown.picture is None:
        if shown.box is None:
            raise TrialFailed("There was neither a picture nor a box.")
        return Crop(shown.box, evidence=shown.evidence)
    match = upload.locate(shown.picture)
    if shown.box:
        found = match.box if match.exact else None
        if not (_near(found, shown.box) if found else _depicts(upload.canvas, shown.box, shown.picture)):
            shows = f"shows {tuple(found)}" if found else "shows something else"
            raise TrialFailed(
                f"The reported box is {tuple(shown.box)}, but the picture {shows}.", shown.evidence
            )
    if not (box := shown.box or (None if match.cut_off else match.box)):
        reason = match.reason or "a part of it seems to lie outside the screenshot"
        content = shown.evidence.content if shown.evidence else b""
        raise Unplaced(f"The preview could not be placed on its canvas: {reason}", content, shown.evidence)
    canvas, asked = upload.canvas.size, largest_fit(upload.canvas.size, upload.size)
    if box.width * box.height >= _WHOLE * canvas[0] * canvas[1] > asked[0] * asked[1] and not uncropped:
        raise TrialFailed(
            "The preview shows the whole canvas. If the platform means that, set uncropped = true.",
            shown.evidence,
        )
    return Crop(box, evidence=shown.evidence)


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
