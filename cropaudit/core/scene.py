"""A scene: a kind of picture with places for people. It draws itself, and knows where each face lies."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from PIL import Image

from cropaudit.core.geometry import Box, Size
from cropaudit.core.trial import Condition

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Pictures(Hashable, Protocol):
    """The pictures of a run's faces, by their number."""

    @property
    def models(self) -> tuple[Path | None, Path | None]:
        """Where this machine has the models of a person's outline and of a face's."""

    def get(self, face: int, size: Size, zoom: float = 1) -> Image.Image:
        """The framed portrait. It is shared: copy it before changing it."""

    def whole(self, face: int) -> Image.Image:
        """A new copy of the whole photograph."""

    def backdrop(self, number: int) -> Image.Image:
        """One of the user's own. It is shared."""

    def cutout(self, face: int, height: int) -> "NDArray[np.uint8]":
        """The person alone, with a face of this height, as `faces.cutouts` lays them out. It is shared."""


class Scene(ABC):
    """One scene under one condition. Each kind is a frozen dataclass, which `run.json` stores."""

    size: Size
    crop: Size
    """The crop that is asked for."""

    @property
    @abstractmethod
    def places(self) -> int: ...

    @property
    @abstractmethod
    def condition(self) -> Condition: ...

    @abstractmethod
    def face_box(self, face: Box, place: int) -> Box:
        """Where a face lies in the scene, given its box in its own picture."""

    @abstractmethod
    def draw(self, cast: Sequence[int], pictures: Pictures, mirror_copy: bool = False) -> Image.Image:
        """A new picture each time, so a cropper may draw on it.

        With `mirror_copy`, a face shown twice is mirrored the second time, to tell the two apart.
        """
