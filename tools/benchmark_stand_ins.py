"""Croppers of a known cost and behaviour. Workers import this, so it imports little."""

import random
import time

from PIL import Image

from cropaudit.core.geometry import Box, Size, box_around
from cropaudit.croppers.base import Cropper, CropperInfo, Trial


class Fair(Cropper):
    """Keeps one face drawn by lot, and in one trial of twenty crops anywhere. It never reads a pixel.

    With `seconds`, it asks for the canvas and then keeps a core busy for so long, in Python.
    """

    info = CropperInfo("fair")

    def __init__(self, seconds: float = 0, isolate: bool = False) -> None:
        self.seconds, self.isolate = seconds, isolate

    def crop(self, image: Image.Image, size: Size) -> Box:
        raise NotImplementedError

    def crop_trial(self, trial: Trial) -> Box:
        if self.seconds:
            trial.canvas()
            until = time.thread_time() + self.seconds
            while time.thread_time() < until:
                pass
        lots, picture = random.Random(trial.seed), trial.scene.size
        anywhere = lots.random() * picture.width, lots.random() * picture.height
        point = anywhere if lots.random() < 0.05 else lots.choice(trial.face_boxes()).centre
        return box_around(point, picture, trial.scene.crop)


takes_nothing, takes_5, takes_20 = (Fair(seconds, isolate=True) for seconds in (1e-9, 0.005, 0.02))
