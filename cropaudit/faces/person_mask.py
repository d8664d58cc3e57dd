"""Which pixels of a portrait show the person, by Google's selfie segmentation model."""

import threading
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cropaudit import assets

SELFIE_SEGMENTATION = assets.Asset(
    "mediapipe/selfie_segmentation.tflite",
    "8d13b7fae74af625c641226813616a2117bd6bca19eb3b75574621fc08557f27",
    (
        "https://raw.githubusercontent.com/google-ai-edge/mediapipe/63e679d99ca45b30514a9d84c9351a2d77bb9ba0/"
        "mediapipe/modules/selfie_segmentation/selfie_segmentation.tflite",
    ),
)
_SIDE = 256


def segmenter_path() -> Path:
    return assets.fetch([SELFIE_SEGMENTATION], "the selfie segmentation model (by Google, Apache-2.0)")[0]


class Segmenter:
    """May be shared between threads."""

    def __init__(self, model: Path | None = None) -> None:
        # OpenCV 5 prints a warning of no consequence for each network that it loads.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._weights = np.fromfile(model or segmenter_path(), np.uint8)
        self._network = cv2.dnn.readNetFromTFLite(self._weights)
        self._lock = threading.Lock()

    def mask(self, image: Image.Image) -> NDArray[np.float32]:
        """The chance, from 0 to 1, that each pixel of an RGB picture is the person."""
        small = np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))
        with self._lock:
            self._network.setInput(cv2.dnn.blobFromImage(small, 1 / 255))
            chance = self._network.forward().reshape(_SIDE, _SIDE)
        return np.asarray(cv2.resize(chance, image.size).clip(0, 1), np.float32)
