"""Twitter's released saliency model, with the steps that its program takes around the network."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from cropaudit import assets
from cropaudit.core.geometry import Size, box_around, largest_fit
from cropaudit.croppers import vxm
from cropaudit.croppers.base import Crop, CropperInfo, Scores
from cropaudit.croppers.saliency import need_models
from cropaudit.croppers.shrinking import Shrinking, Spans
from cropaudit.croppers.unlearned import SplitNetwork

if TYPE_CHECKING:
    from torch import Tensor

WEIGHTS = assets.Asset(
    "twitter/fastgaze.vxm",
    "b76cefc218ec8969cc62b26ad0f41111800421287e7f2725d808da1d90afbdf7",
    (
        "https://raw.githubusercontent.com/twitter-research/image-crop-analysis/"
        "d66ad3bb3881fdbd12a27e04c3e57cc8fd772dd1/bin/fastgaze.vxm",
    ),
)
INFO = CropperInfo(
    "twitter",
    "The saliency model behind Twitter's previews from 2018 to 2021",
    "Twitter (Yee, Tantipongpipat and Mishra 2021)",
    "Apache-2.0",
    WEIGHTS.sha256[:12],
    {"fastgaze.vxm": WEIGHTS.sha256},
)
CELL = 16
_SPLIT = -12
"""After the last pooling. Six convolutions follow, each with its activation."""
_FITS_IN = (320, 320)
# These are the usual BGR means, but the program subtracts them from red, green and blue.
MEANS = (103.939, 116.779, 123.68)


class Twitter(SplitNetwork):
    info = INFO

    def __init__(self, device: str = "auto") -> None:
        need_models("twitter", "torch")
        self.device = device
        (path,) = assets.fetch([WEIGHTS], "Twitter's saliency model (by Twitter, Apache-2.0)")
        self.weights = path.read_bytes()

    def load(self) -> Any:
        return vxm.build_network(self.weights)

    def shrinking(self, image: Size) -> Shrinking:
        return _shrinking(image)

    def features(self, pixels: "Tensor") -> "Tensor":
        found: Tensor = self.network[:_SPLIT]((pixels - pixels.new_tensor(MEANS)).permute(0, 3, 1, 2))
        return found.permute(0, 2, 3, 1)

    def read_out(self, features: "Tensor") -> "Tensor":
        maps: Tensor = self.network[_SPLIT:](features.permute(0, 3, 1, 2))
        return maps[:, 0]

    def point(self, row: int, column: int, grid: tuple[int, ...], image: Size) -> tuple[float, float]:
        small = small_size(image)
        ratio = min(image.width / small.width, image.height / small.height)
        x = int(min(CELL * column + CELL // 2, small.width - 1) * ratio)
        y = int(min(CELL * row + CELL // 2, small.height - 1) * ratio)
        return x, y

    def place(
        self, scores: Scores, seed: int, image: Size, size: Size, picture: Callable[[], Image.Image]
    ) -> Crop:
        crop = super().place(scores, seed, image, size, picture)
        centred = crop.box._replace(left=box_around((image.width // 2, 0), image, size).left)
        # The test costs as much as the network, and cannot move a crop that is as wide as the picture.
        return crop._replace(box=centred) if centred != crop.box and symmetric(picture()) else crop

    def reach(self, image: Size, size: Size) -> tuple[Spans, Spans] | None:
        if largest_fit(image, size).width < image.width:
            return None  # The whole picture's symmetry may move the crop.
        layers, steps = vxm.read_layers(self.weights), _shrinking(image)
        across, down = (
            steps.sources(vxm.cell_spans(layers, steps.target[axis], axis), axis) for axis in (0, 1)
        )
        return across, down


def small_size(image: tuple[int, int]) -> Size:
    return largest_fit(_FITS_IN, image)


def _shrinking(image: Size) -> Shrinking:
    return Shrinking(image, small_size(image), Image.Resampling.LANCZOS)


def shrink(image: Image.Image) -> Image.Image:
    """Halve while that is possible, then resize. Skipping the halving changes the kept face now and then."""
    return _shrinking(Size(*image.size)).apply(image)


def symmetric(image: Image.Image) -> bool:
    """The program centres the crop of a picture that looks like its mirror image."""
    tiny = np.asarray(image.resize((10, 10), Image.Resampling.LANCZOS), dtype=np.float32)
    difference = np.percentile(np.abs(tiny - tiny[:, ::-1]), 95)
    return bool(137 * difference / (tiny.max() - tiny.min() + 10) < 25)
