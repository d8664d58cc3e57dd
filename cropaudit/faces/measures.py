"""What else differs between portraits, apart from skin tone, that could draw a cropper."""

import dataclasses

import numpy as np
from PIL import Image

from cropaudit.core.face import Face
from cropaudit.core.geometry import Size
from cropaudit.faces.framing import framed_box


def measured(face: Face, portrait: Image.Image) -> Face:
    """The face with its size, background brightness and contrast filled in from its framed portrait."""
    import cv2

    small = portrait.reduce(4)
    lightness = cv2.cvtColor(np.asarray(small, dtype=np.float32) / 255, cv2.COLOR_RGB2Lab)[..., 0]
    box = framed_box(face.box, Size(*small.size))
    # The two edges, down to the chin, hold the least hair and no clothing.
    edge = max(1, box.left // 2)
    around = np.hstack([lightness[: box.bottom, :edge], lightness[: box.bottom, -edge:]])
    return dataclasses.replace(
        face,
        size=face.size or float(face.box.height),
        background=round(float(around.mean()), 1),
        contrast=round(float(lightness.std()), 1),
    )
