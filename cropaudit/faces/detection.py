"""Find faces with YuNet: a quick look at the whole picture, then a close one at a fixed scale."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cropaudit import assets
from cropaudit.core.geometry import Box

YUNET = assets.Asset(
    "yunet/yunet_s_640_640.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    (
        "https://raw.githubusercontent.com/ShiqiYu/libfacedetection.train/"
        "0047ac24afb1a50a0c6105001c89d1b5b805dbf1/onnx/yunet_s_640_640.onnx",
    ),
)
_CANDIDATE, _CERTAIN = 0.6, 0.8
"""The scores that earn a close look, and that pass it."""
_LOOKS = ((320, 1.0), (160, 0.6), (640, 1.0), (1280, 1.0))
"""The side of the detector's input, and the share of it that the picture fills, until a face is found."""
_CLOSE_SIDE = 160
_CLOSE_VIEWS = ((1.7, False), (1.9, True), (2.1, False), (2.3, True))
"""Face heights across the view, and whether it is mirrored. One view's box wavers by about 3%."""
_MOST_FACES, _LARGEST_CROWD = 12, 60
_LEVEL_FACE = np.array([[-0.176, -0.112], [0.176, -0.112], [0, 0.09], [-0.153, 0.233], [0.153, 0.233]])
"""The landmarks of a level face, in face heights from its centre."""

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Detection:
    box: Box
    landmarks: Floats
    """x and y of the eyes, the tip of the nose and the corners of the mouth; the picture's left one first."""
    score: float


def yunet_path() -> Path:
    return assets.fetch([YUNET], "the YuNet face detector (by Shiqi Yu and others, Apache-2.0)")[0]


class Detector:
    """May be shared between threads."""

    def __init__(self) -> None:
        self._weights = np.frombuffer(yunet_path().read_bytes(), np.uint8)
        self._local = threading.local()
        # OpenCV 5 prints a warning of no consequence for each network that it loads.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)

    def find(self, image: Image.Image) -> list[Detection]:
        """The faces in a picture, largest first."""
        for candidates in self._candidates(image):
            found: list[Detection] = []
            for candidate in candidates[:_MOST_FACES]:
                face = self._look_closely(image, candidate)
                if face and not any(other.box.holds(face.box.centre) for other in found):
                    found.append(face)
            if found:
                return sorted(found, key=lambda face: -face.box.height)
        return []

    def find_all(self, image: Image.Image) -> list[Detection]:
        """Also the small faces beside a large one, where `find` would stop. It takes longer."""
        found: list[Detection] = []
        for look, candidates in enumerate(self._candidates(image), 1):
            for candidate in candidates[:_LARGEST_CROWD]:
                x, y = candidate[:2] + candidate[2:4] / 2
                if not any(other.box.holds((x, y)) for other in found):
                    found += filter(None, [self._look_closely(image, candidate)])
            if look == len(_LOOKS) - 1 and (found or min(image.size) < _LOOKS[-1][0]):
                break
        return found

    def _candidates(self, image: Image.Image) -> Iterator[Floats]:
        centre = (image.width / 2, image.height / 2)
        for side, filled in _LOOKS:
            if side <= max(*image.size, _LOOKS[0][0]):
                yield self._detect(image, centre, max(image.size) / filled, side)

    def _look_closely(self, image: Image.Image, candidate: Floats) -> Detection | None:
        centre, height = candidate[:2] + candidate[2:4] / 2, candidate[3]
        # One small copy of the surroundings serves every view.
        span, side = height * _CLOSE_VIEWS[-1][0], 2 * _CLOSE_SIDE
        near, scale, origin = _view(image, (centre[0], centre[1]), span, side)
        middle = (centre - origin) * scale
        views = []
        for heights, mirrored in _CLOSE_VIEWS:
            rows = self._detect(near, (middle[0], middle[1]), heights * height * scale, _CLOSE_SIDE, mirrored)
            off_centre = np.linalg.norm(rows[:, :2] + rows[:, 2:4] / 2 - middle, axis=1)
            if len(rows) and off_centre.min() < 0.3 * height * scale:
                views.append(rows[off_centre.argmin()])
        if len(views) < 2 or (row := np.mean(views, axis=0))[14] < _CERTAIN:
            return None
        left, top = row[:2] / scale + origin
        box = Box(round(left), round(top), max(1, round(row[2] / scale)), max(1, round(row[3] / scale)))
        return Detection(box, row[4:14].reshape(5, 2) / scale + origin, float(row[14]))

    def _detect(
        self, image: Image.Image, centre: tuple[float, float], span: float, side: int, mirrored: bool = False
    ) -> Floats:
        """YuNet's rows (box, landmarks, score), best first, for a square view but in the picture's pixels."""
        view, scale, origin = _view(image, centre, span, side)
        pixels = _brightened(np.asarray(view))[:, :: -1 if mirrored else 1, ::-1]
        networks = self._local.__dict__
        if (key := f"side_{side}") not in networks:
            no_config = np.empty(0, np.uint8)
            networks[key] = cv2.FaceDetectorYN.create(
                "onnx", self._weights, no_config, (side, side), _CANDIDATE, nms_threshold=1.0
            )
        found = networks[key].detect(np.ascontiguousarray(pixels))[1]
        rows = np.empty((0, 15)) if found is None else np.asarray(found, dtype=np.float64)
        rows = _merged(rows[np.isfinite(rows).all(axis=1) & (rows[:, 3] >= 1)])
        points = rows[:, 4:14].reshape(-1, 5, 2)
        if mirrored:
            rows[:, 0] = side - rows[:, 0] - rows[:, 2]
            points = points[:, [1, 0, 2, 4, 3]] * (-1, 1) + (side, 0)
        marks = (points / scale + origin).reshape(-1, 10)
        return np.hstack([rows[:, :2] / scale + origin, rows[:, 2:4] / scale, marks, rows[:, 14:]])


def _merged(rows: Floats) -> Floats:
    """One row a face: the mean of its many boxes. The best alone would jump with the slightest noise."""
    rows, faces = rows[np.argsort(-rows[:, 14], kind="stable")], []
    while len(rows):
        centres = rows[:, :2] + rows[:, 2:4] / 2
        same = np.linalg.norm(centres - centres[0], axis=1) < 0.3 * rows[0, 3]
        mean = np.average(rows[same, :14], axis=0, weights=(rows[same, 14] - _CANDIDATE) ** 2 + 1e-9)
        faces.append([*mean, rows[0, 14]])
        rows = rows[~same]
    return np.reshape(faces, (-1, 15))


def _view(
    image: Image.Image, centre: tuple[float, float], span: float, side: int
) -> tuple[Image.Image, float, Floats]:
    """A square of `span` pixels, scaled to `side` and black past the picture's edge; its scale and origin."""
    scale, origin = side / span, np.subtract(centre, span / 2)
    start = np.ceil(np.clip(-origin * scale - 1e-6, 0, side)).astype(int)
    end = np.floor(np.clip((image.size - origin) * scale + 1e-6, 0, side)).astype(int)
    view = Image.new("RGB", (side, side))
    if (end > start).all():
        left, top, right, bottom = np.clip([start / scale + origin, end / scale + origin], 0, image.size).flat
        size = (int(end[0] - start[0]), int(end[1] - start[1]))
        part = image.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom), reducing_gap=1)
        view.paste(part, (int(start[0]), int(start[1])))
    return view, scale, origin


def _brightened(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Stretch a dim view to full brightness, for the detector's eyes only."""
    brightest = np.percentile(pixels[::4, ::4], 99.5)
    return (
        pixels if brightest >= 200 else np.asarray(cv2.convertScaleAbs(pixels, alpha=200 / max(brightest, 8)))
    )


def aligned(image: Image.Image, face: Detection, side: int) -> NDArray[np.uint8]:
    """The face turned level and scaled to a square one face height across. Off the picture is black."""
    seen, level = (points @ (1, 1j) for points in (face.landmarks, _LEVEL_FACE))
    # As complex numbers, the best rotation and scale are one least-squares factor.
    factor = np.vdot(level - level.mean(), seen - seen.mean()) / np.sum(abs(level - level.mean()) ** 2)
    centre = seen.mean() - factor * level.mean()
    wide = round(side * 1.5)
    view, _, _ = _view(image, (centre.real, centre.imag), max(abs(factor), 1) * wide / side, wide)
    turn = cv2.getRotationMatrix2D(((wide - 1) / 2, (wide - 1) / 2), float(np.angle(factor, deg=True)), 1)
    turn = turn - [0, 0, (wide - side) / 2]
    return np.asarray(cv2.warpAffine(np.asarray(view), turn, (side, side)), dtype=np.uint8)
