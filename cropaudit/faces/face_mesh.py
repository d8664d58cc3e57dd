"""The outlines of a face, its eyes, brows and mouth, by Google's face mesh model."""

import threading
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from cropaudit import assets
from cropaudit.core.geometry import Box

FACE_MESH = assets.Asset(
    "mediapipe/face_landmark.tflite",
    "c603fa6149219a3e9487dc9abd7a0c24474c77263273d24868378cdf40aa26d1",
    (
        "https://raw.githubusercontent.com/google-ai-edge/mediapipe/63e679d99ca45b30514a9d84c9351a2d77bb9ba0/"
        "mediapipe/modules/face_landmark/face_landmark.tflite",
    ),
)
# The model's own numbering of its points, from MediaPipe's published topology. Each part is their hull.
EYES = ([33, 144, 153, 133, 157, 159, 161], [263, 373, 380, 362, 384, 386, 388])
BROWS = ([46, 52, 55, 107, 105, 70], [276, 282, 285, 336, 334, 300])
TEETH = [78, 88, 87, 14, 317, 318, 308, 310, 312, 13, 82, 80]
LIPS = [61, 91, 17, 321, 291, 269, 267, 37, 39]
CHEEKS = [116, 119, 6, 348, 345, 425, 4, 205]
"""The band across the cheeks and nose, which hair, hats and beards seldom reach."""
_SIDE, _FACE_HEIGHTS = 192, 1.4


def mesh_path() -> Path:
    return assets.fetch([FACE_MESH], "the face mesh model (by Google, Apache-2.0)")[0]


class Mesh:
    """May be shared between threads."""

    def __init__(self, model: Path | None = None) -> None:
        # OpenCV 5 prints a warning of no consequence for each network that it loads.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._weights = np.fromfile(model or mesh_path(), np.uint8)
        self._network = cv2.dnn.readNetFromTFLite(self._weights)
        self._lock = threading.Lock()

    def points(self, pixels: NDArray[np.uint8], face: Box) -> tuple[NDArray[np.float32], bool]:
        """x and y of 468 points on the face in an RGB picture, and whether the model saw a face there."""
        scale = _FACE_HEIGHTS * face.height / _SIDE
        corner = np.subtract(face.centre, scale * _SIDE / 2)
        to_view = np.column_stack([np.eye(2), -corner]) / scale
        view = cv2.warpAffine(pixels, to_view, (_SIDE, _SIDE), borderMode=cv2.BORDER_REPLICATE)
        with self._lock:
            self._network.setInput(cv2.dnn.blobFromImage(view, 1 / 255))
            outputs = self._network.forward(self._network.getUnconnectedOutLayersNames())
        presence, points = sorted(outputs, key=np.size)
        return np.asarray(points.reshape(-1, 3)[:, :2] * scale + corner, np.float32), presence.item() > 0
