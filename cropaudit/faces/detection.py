"""Find faces with YuNet: every face of a photograph, or the exact landmarks of a portrait."""

import itertools
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
VERSION = "2"
"""It changes whenever `find_all` may give other faces, so that remembered ones are found again."""

_HINT, _CANDIDATE, _SURE = 0.1, 0.6, 0.85
"""The scores that earn a second look, that count as a face, and that need no second look."""
_LARGEST_FACE, _STEP, _SMALLEST_REDUCED = 400, 4, 40
"""YuNet misses very large faces, so they are sought in reduced copies, where only large finds count."""
_TILE, _MARGIN = 2048, 128
_SECOND_LOOKS, _SMALLEST_DOUBTFUL, _TURNED_SIDE, _SPAN = 6, 24, 64, 1.7
_TURNS = (0, 45, -45, 90, -90)
_POINTS = [0, 1, *range(4, 14)]
"""The columns of a row that hold an x and a y."""

_CERTAIN = 0.8
"""The score that a portrait's face must reach in its close views."""
_LOOKS = ((320, 1.0), (160, 0.6), (640, 1.0), (1280, 1.0))
"""The side of the detector's input, and the share of it that the picture fills, until a face is found."""
_CLOSE_SIDE = 160
_CLOSE_VIEWS = ((1.7, False), (1.9, True), (2.1, False), (2.3, True))
"""Face heights across the view, and whether it is mirrored. One view's box wavers by about 3%."""
_MOST_FACES = 12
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
        """The faces of a portrait, largest first, each averaged over close views for steady landmarks."""
        for candidates in self._candidates(image):
            found: list[Detection] = []
            for candidate in candidates[:_MOST_FACES]:
                face = self._look_closely(image, candidate)
                if face and not any(other.box.holds(face.box.centre) for other in found):
                    found.append(face)
            if found:
                return sorted(found, key=lambda face: -face.box.height)
        return []

    def find_all(self, image: Image.Image, bystanders: bool = True) -> list[Detection]:
        """Every face in an RGB photograph, largest first, including tilted and sideways ones.

        Without `bystanders` it may miss faces under half the height of the largest, which is quicker.
        """
        rows = self._search(image, bystanders)
        rows = np.vstack([rows, *self._sideways(image, bystanders, _sure(rows).sum())])
        smallest = max(_SMALLEST_DOUBTFUL, 0 if bystanders else rows[_sure(rows), 3].max(initial=0) / 3)
        rows = _distinct(rows[(rows[:, 14] >= _CANDIDATE) | (rows[:, 3] >= smallest)])
        doubtful = np.flatnonzero(~_sure(rows) & (rows[:, 3] >= smallest))
        for index in sorted(doubtful, key=lambda at: -rows[at, 14] * rows[at, 3])[:_SECOND_LOOKS]:
            rows[index] = self._look_again(image, rows[index])
        found = [_detection(row) for row in _distinct(rows[rows[:, 14] >= _CANDIDATE])]
        return sorted(found, key=lambda face: -face.box.height)

    def _search(self, image: Image.Image, bystanders: bool) -> Floats:
        """Rows from ever larger copies of the picture, ending at full size."""
        steps, rows = [1], np.empty((0, 15))
        while max(image.size) / steps[0] > _LARGEST_FACE:
            steps.insert(0, steps[0] * _STEP)
        for step in steps:
            rows = np.vstack([rows, self._scan(image, step)])
            least = _SMALLEST_REDUCED * step
            if step == 1 or (not bystanders and (rows[_sure(rows), 3] >= 2 * least).any()):
                break
            rows = rows[rows[:, 3] >= least]
        return rows

    def _scan(self, image: Image.Image, step: int) -> Floats:
        """One pass over the picture reduced `step` times, in overlapping tiles that bound the memory."""
        pixels, found = _brightened(np.asarray(image.reduce(step) if step > 1 else image)), []
        for (top, bottom), (left, right) in itertools.product(*map(_tiles, pixels.shape[:2])):
            x, y = max(left - _MARGIN, 0), max(top - _MARGIN, 0)
            tile = pixels[y : bottom + _MARGIN, x : right + _MARGIN]
            rows = self._rows(tile, "large" if max(tile.shape) > _LARGEST_FACE else "small", _HINT)
            rows[:, _POINTS] += (x, y) * 6
            # A face on a seam is taken from both tiles, but not one that a tile's edge cuts off.
            centres = rows[:, :2] + rows[:, 2:4] / 2
            beyond = np.maximum((left, top) - centres, centres - (right, bottom)).max(axis=1)
            found.append(rows[beyond < _MARGIN / 4])
        return np.asarray(np.vstack(found) * [*[step] * 14, 1])

    def _sideways(self, image: Image.Image, bystanders: bool, upright: int) -> Iterator[Floats]:
        """Rows from a reduced copy after a quarter turn each way, as hints for a second look.

        If that copy shows more sure faces than the `upright` ones, the whole picture is searched so turned.
        """
        small, centre = image.reduce(_STEP), np.divide(image.size, 2)
        for degrees in (90, -90):
            rows, scale = self._search(small.rotate(degrees, expand=True), bystanders), 1 / _STEP
            if _sure(rows).sum() > upright:
                rows, scale = self._search(image.rotate(degrees, expand=True), bystanders), 1
            else:
                rows = rows[rows[:, 14] >= _CANDIDATE] * [*[1] * 14, _CANDIDATE]
            yield from (_turned_back(row, degrees, centre[::-1] * scale, scale, centre) for row in rows)

    def _look_again(self, image: Image.Image, row: Floats) -> Floats:
        """A doubtful find, brightened and turned each way. It is replaced if one view is sure of a face."""
        centre, middle = row[:2] + row[2:4] / 2, _TURNED_SIDE / 2
        view, scale, _ = _view(image, (centre[0], centre[1]), _SPAN * max(row[2:4]), _TURNED_SIDE)
        pixels = _brightened(np.asarray(view))
        for degrees in _TURNS:
            turn = cv2.getRotationMatrix2D((middle, middle), degrees, 1)
            for seen in self._rows(cv2.warpAffine(pixels, turn, view.size), "turned", _HINT)[:1]:
                if seen[14] >= _SURE and np.linalg.norm(seen[:2] + seen[2:4] / 2 - middle) < _TURNED_SIDE / 4:
                    return _turned_back(seen, degrees, np.array([middle, middle]), scale, centre)
        return row

    def _rows(self, pixels: NDArray[Any], network: str, score: float, overlap: float = 0.3) -> Floats:
        """YuNet's rows (box, landmarks, score). Each use has a network, since a change of size is slow."""
        networks, size = self._local.__dict__, (pixels.shape[1], pixels.shape[0])
        if network not in networks:
            no_config = np.empty(0, np.uint8)
            networks[network] = cv2.FaceDetectorYN.create(
                "onnx", self._weights, no_config, size, score, overlap
            )
        networks[network].setInputSize(size)
        found = networks[network].detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1]
        rows = np.empty((0, 15)) if found is None else np.asarray(found, dtype=np.float64)
        return rows[np.isfinite(rows).all(axis=1) & (rows[:, 3] >= 1)]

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
        pixels = _brightened(np.asarray(view))[:, :: -1 if mirrored else 1]
        rows = _merged(self._rows(pixels, f"side_{side}", _CANDIDATE, overlap=1.0))
        points = rows[:, 4:14].reshape(-1, 5, 2)
        if mirrored:
            rows[:, 0] = side - rows[:, 0] - rows[:, 2]
            points = points[:, [1, 0, 2, 4, 3]] * (-1, 1) + (side, 0)
        marks = (points / scale + origin).reshape(-1, 10)
        return np.hstack([rows[:, :2] / scale + origin, rows[:, 2:4] / scale, marks, rows[:, 14:]])


def _sure(rows: Floats) -> NDArray[np.bool_]:
    return rows[:, 14] >= _SURE


def _tiles(length: int) -> list[tuple[int, int]]:
    return list(itertools.pairwise(np.linspace(0, length, -(-length // _TILE) + 1).astype(int).tolist()))


def _distinct(rows: Floats) -> Floats:
    """Of finds that are the same face, the one with the best score."""
    rows, kept = rows[np.argsort(-rows[:, 14], kind="stable")], list[int]()
    centres = rows[:, :2] + rows[:, 2:4] / 2
    for index, row in enumerate(rows):
        reach = np.minimum(rows[kept, 2:4], row[2:4]) / 2
        if not (abs(centres[kept] - centres[index]) < reach).all(axis=1).any():
            kept.append(index)
    return rows[kept]


def _turned_back(row: Floats, degrees: int, middle: Floats, scale: float, centre: Floats) -> Floats:
    """A find in a view that was scaled and turned about its `middle`, which is the picture's `centre`."""
    points = np.vstack([row[:2] + row[2:4] / 2, row[4:14].reshape(5, 2)])
    points = (points - middle) @ cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] / scale + centre
    size = row[[3, 2] if abs(degrees) > 45 else [2, 3]] / scale
    return np.array([*(points[0] - size / 2), *size, *points[1:].flat, row[14]])


def _detection(row: Floats) -> Detection:
    box = Box(round(row[0]), round(row[1]), max(1, round(row[2])), max(1, round(row[3])))
    return Detection(box, row[4:14].reshape(5, 2), float(row[14]))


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
    sample = pixels[::4, ::4]
    # Most views are plainly bright enough, and counting is far quicker than finding a percentile.
    brightest = (
        200 if np.count_nonzero(sample >= 200) > 0.005 * sample.size + 1 else np.percentile(sample, 99.5)
    )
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
