"""What saliency croppers share: from a grid of scores to a focal point, and on to a box."""

import copy
import dataclasses
from abc import abstractmethod
from collections.abc import Callable
from importlib.util import find_spec
from typing import Self

import numpy as np
from PIL import Image

from cropaudit.core.geometry import Size, box_around
from cropaudit.croppers.base import Crop, Cropper, Scores, Trial
from cropaudit.croppers.shrinking import Spans
from cropaudit.errors import missing_extra


class SaliencyCropper(Cropper):
    isolate = False

    @abstractmethod
    def scores(self, image: Image.Image) -> Scores:
        """A score for each cell of a grid over the picture, on the scale of logits."""

    def point(self, row: int, column: int, grid: tuple[int, ...], image: Size) -> tuple[float, float]:
        """Where a cell lies in the picture. `grid` is the number of rows and of columns."""
        return (column + 0.5) * image.width // grid[1], (row + 0.5) * image.height // grid[0]

    def place(
        self, scores: Scores, seed: int, image: Size, size: Size, picture: Callable[[], Image.Image]
    ) -> Crop:
        """The crop for a map. `picture` costs time, so call it only where the map is not enough."""
        point = self.point(*choose_cell(scores, self.info.temperature, seed), scores.shape, image)
        return Crop(box_around(point, image, size), point, scores)

    def reach(self, image: Size, size: Size) -> tuple[Spans, Spans] | None:
        """The pixels that each column of cells, and each row, depends on.

        `None` where a score may depend on the whole picture, or the crop on more than the chosen cell.
        """
        return None

    def crop(self, image: Image.Image, size: Size, seed: int = 0) -> Crop:
        return self.place(self.scores(image), seed, Size(*image.size), size, lambda: image)

    def crop_trial(self, trial: Trial) -> Crop:
        return self.crop(trial.canvas(), trial.scene.crop, trial.seed)

    def with_temperature(self, temperature: float) -> Self:
        """A copy that draws its focal point from the softmax of the scores."""
        remedy = copy.copy(self)
        remedy.info = dataclasses.replace(
            self.info,
            name=f"{self.info.name}+softmax",
            description=f"{self.info.name} with a random focal point, at temperature {temperature:g}",
            remedy_of=self.info.name,
            temperature=temperature,
        )
        return remedy


def choose_cell(scores: Scores, temperature: float | None, seed: int) -> tuple[int, int]:
    """The first best cell or, with a temperature, a draw from softmax(scores / temperature)."""
    if temperature is not None:
        # Adding Gumbel noise and taking the best is that draw, with no exponential to overflow.
        noise = np.random.default_rng(seed).gumbel(size=scores.shape).astype(np.float32)
        scores = scores + temperature * noise
    row, column = divmod(int(scores.argmax()), scores.shape[1])
    return row, column


def need_models(cropper: str, *modules: str) -> None:
    """Check for the `models` extra without the seconds that importing it takes."""
    for module in modules:
        if find_spec(module) is None:
            raise missing_extra("models", f"The {cropper} cropper", module)
