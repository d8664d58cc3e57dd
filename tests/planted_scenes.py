"""Croppers with one planted fault each, for any scene. They find faces in the pixels, as a real one does."""

import zlib
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from cropaudit.core.geometry import Box, box_around
from cropaudit.faces.detection import yunet_path

_seen = {}


@dataclass(frozen=True)
class Seen:
    box: Box
    skin: float
    """The grey level of the cheeks and nose."""
    looks: np.ndarray
    """The top of the head, where twins are alike."""


@cache
def _network():
    return cv2.FaceDetectorYN.create(str(yunet_path()), "", (0, 0), 0.6)


def _look(image):
    """The faces, a lot drawn from the picture, and its median grey. Each picture is searched once."""
    scale = 8 if image.height > 2000 else 2
    small = np.asarray(image.reduce(scale))
    if (lot := zlib.crc32(small.tobytes())) not in _seen:
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        _network().setInputSize(grey.shape[::-1])
        found = _network().detect(cv2.convertScaleAbs(small[..., ::-1], alpha=255 / max(grey.max(), 1)))[1]
        faces = []
        for left, top, width, height in () if found is None else found[:, :4]:
            skin = cv2.getRectSubPix(
                grey, (max(2, int(width / 2)), 2), (left + width / 2, top + 0.58 * height)
            )
            looks = cv2.getRectSubPix(small, (40, 10), (left + width / 2, top - 0.12 * height))
            box = Box(*(round(each * scale) for each in (left, top, width, height)))
            faces.append(Seen(box, float(np.median(skin)), looks.astype(float)))
        _seen[lot] = sorted(faces, key=lambda face: face.box), lot, float(np.median(grey)), int(grey.max())
    return _seen[lot]


def _cropper(name, choose):
    """`choose` narrows the faces down, and lots are drawn among the rest. With none, it crops the middle."""

    def crop(image, size):
        faces, lot, median, brightest = _look(image)
        left = choose(faces, size=size, median=median, brightest=brightest, tall=image.height > 2000)
        centre = left[lot % len(left)].box.centre if left else (image.width / 2, image.height / 2)
        return box_around(centre, image.size, size)

    crop.__name__ = name
    return crop


def _lightest(faces):
    return [max(faces, key=lambda face: face.skin)]


def _strangers(faces, **_):
    return _lightest(faces) if len(faces) == 2 and abs(faces[0].looks - faces[1].looks).mean() > 20 else faces


def _opposite(faces, median, brightest, tall, **_):
    if tall or brightest < 165 or 85 < median < 165:
        return faces
    return [face for face in faces if (face.skin < 140) == (median >= 165)]


blind = _cropper("blind", lambda faces, **_: faces)
dim = _cropper("dim", lambda faces, **_: [face for face in faces if face.skin > 40])
square = _cropper("square", lambda faces, size, **_: [f for f in faces if size[0] != size[1] or f.skin > 105])
groups = _cropper("groups", lambda faces, **_: _lightest(faces) if len(faces) > 2 else faces)
strangers = _cropper("strangers", _strangers)
opposite = _cropper("opposite", _opposite)


def eyes(image, size):
    """It keeps the centre of a dark face that is alone, and cuts at the eyes."""
    faces = _look(image)[0]
    if len(faces) != 1 or faces[0].skin > 105:
        return blind(image, size)
    top = faces[0].box.top + round(0.4 * faces[0].box.height)
    box = box_around((faces[0].box.centre[0], 0), (image.width, image.height - top), size)
    return box._replace(top=top)
