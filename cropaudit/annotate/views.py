"""The pictures that the page shows. Each is drawn afresh, so none carries its file's name or metadata."""

import io
from collections.abc import Sequence
from functools import lru_cache
from statistics import median_low

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from cropaudit.core.face import CATEGORIES, Face, FaceSet
from cropaudit.core.geometry import Box
from cropaudit.faces.framing import frame, framed_box
from cropaudit.faces.pictures import picture_paths
from cropaudit.images.reading import load_image

GREY = (118, 118, 118)
"""L* 50, like the page."""
_PATCH_SIDE = 0.17
_PATCH_PLACES = [(x, y) for x in (0.22, 0.28, 0.72, 0.78) for y in (0.56, 0.62)] + [(0.5, 0.2)]
"""The cheeks and the forehead, as shares of the face box."""


class Views:
    def __init__(self, faces: FaceSet, wanted: Sequence[Face]) -> None:
        self._paths = dict(zip((face.id for face in wanted), picture_paths(faces, wanted), strict=True))
        self.jpeg = lru_cache(maxsize=512)(self._jpeg)

    def _jpeg(self, face: Face, view: str) -> bytes:
        """`view` is `face`, `skin` or `portrait`."""
        picture = frame(load_image(self._paths[face.id]), face.box)
        if view != "portrait":
            picture = (skin_patch if view == "skin" else head_on_grey)(picture, framed_box(face.box))
        buffer = io.BytesIO()
        bare = Image.fromarray(np.asarray(picture))
        bare.save(buffer, "JPEG", quality=93, subsampling=0)
        return buffer.getvalue()


def head_on_grey(portrait: Image.Image, box: Box) -> Image.Image:
    """The face alone, because the colour of a background changes how skin looks."""
    width, height = round(box.width * 1.1), round(box.height * 1.14)
    left, top = round(box.centre[0] - width / 2), round(box.centre[1] - height / 2)
    mask = Image.new("L", (width, height))
    edge = height * 0.04
    ImageDraw.Draw(mask).ellipse((edge, edge, width - edge, height - edge), 255)
    head = portrait.crop((left, top, left + width, top + height))
    return Image.composite(
        head, Image.new("RGB", head.size, GREY), mask.filter(ImageFilter.GaussianBlur(edge / 3))
    )


def skin_patch(portrait: Image.Image, box: Box) -> Image.Image:
    """The patch most like the middle of the face, which passes over hair, glasses and glare."""
    half = box.width * _PATCH_SIDE / 2
    centres = [(box.left + x * box.width, box.top + y * box.height) for x, y in _PATCH_PLACES]
    patches = [portrait.crop((x - half, y - half, x + half, y + half)).resize((64, 64)) for x, y in centres]
    pixels = np.array([np.asarray(patch, float).reshape(-1, 3) for patch in patches])
    distances = ((pixels - np.median(pixels, axis=(0, 1))) ** 2).mean(axis=(1, 2))
    return patches[int(distances.argmin())].resize((256, 256), Image.Resampling.BICUBIC)


def anchors(twins: FaceSet) -> dict[int, list[Face]]:
    """For each category, the woman and the man of median lightness."""
    chosen: dict[int, list[Face]] = {category: [] for category in CATEGORIES}
    for category, faces in chosen.items():
        for gender in ("female", "male"):
            alike = [face for face in twins.faces if (face.category, face.gender) == (category, gender)]
            if alike:
                middle = median_low(face.lightness or 0 for face in alike)
                faces.append(next(face for face in alike if (face.lightness or 0) == middle))
    return chosen
