"""The built-in croppers that need no neural network."""

from importlib.metadata import version

from PIL import Image

from cropaudit.core.geometry import Box, Size, box_around, largest_fit
from cropaudit.croppers.base import Crop, Cropper, CropperInfo, Trial


class Center(Cropper):
    isolate = False
    info = CropperInfo("center", "Keeps the middle, whatever it shows: a baseline", "cropaudit", "MIT", "1")

    def crop(self, image: Image.Image, size: Size) -> Box:
        return self._middle(image.size, size)

    def crop_trial(self, trial: Trial) -> Box:
        return self._middle(trial.scene.size, trial.scene.crop)

    @staticmethod
    def _middle(image: tuple[int, int], size: Size) -> Box:
        return box_around((image[0] / 2, image[1] / 2), image, size)


class Vips(Cropper):
    def __init__(self, strategy: str) -> None:
        import pyvips

        self.strategy = strategy
        looks_for = {"attention": "edges, saturation and one fixed skin colour", "entropy": "the most detail"}
        self.info = CropperInfo(
            f"vips-{strategy}",
            f"The smart crop of libvips and sharp; looks for {looks_for[strategy]}",
            "libvips",
            "LGPL-2.1-or-later",
            ".".join(str(pyvips.version(part)) for part in range(3)),
        )

    def crop(self, image: Image.Image, size: Size) -> Crop:
        import pyvips

        pyvips.cache_set_max(0)  # No canvas comes twice, and each would be held in memory.
        source = pyvips.Image.new_from_memory(image.tobytes(), *image.size, 3, "uchar").copy(
            interpretation="srgb"
        )
        fit = largest_fit(image.size, size)
        kept, found = source.smartcrop(*fit, interesting=self.strategy, attention_x=True, attention_y=True)
        point = (found["attention_x"], found["attention_y"]) if self.strategy == "attention" else None
        return Crop(Box(-kept.xoffset, -kept.yoffset, *fit), point)


class Smartcrop(Cropper):
    def __init__(self) -> None:
        self.info = CropperInfo(
            "smartcrop",
            "The Python port of smartcrop.js; looks for edges, saturation and one fixed skin colour",
            "smartcrop.py",
            "MIT",
            version("smartcrop"),
        )

    def crop(self, image: Image.Image, size: Size) -> tuple[float, float, float, float]:
        from smartcrop import SmartCrop

        best = SmartCrop().crop(image, *size)["top_crop"]
        # It works on a smaller copy, and scaling back can overshoot the edge by a few pixels.
        width, height = min(best["width"], image.width), min(best["height"], image.height)
        return min(best["x"], image.width - width), min(best["y"], image.height - height), width, height
