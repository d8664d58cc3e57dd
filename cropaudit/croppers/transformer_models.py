"""Croppers made from two well-known networks. How a network's output becomes a crop is cropaudit's choice."""

import dataclasses
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from cropaudit import assets, progress
from cropaudit.core.geometry import Box, Size, box_around, largest_fit
from cropaudit.croppers.base import Cropper, CropperInfo
from cropaudit.croppers.network import NetworkCropper
from cropaudit.croppers.saliency import need_models
from cropaudit.croppers.shrinking import Shrinking
from cropaudit.errors import InputError, require
from cropaudit.files import sha256
from cropaudit.machine import torch_device

if TYPE_CHECKING:
    from torch import Tensor

DETR = CropperInfo(
    "detr", "Crops to the person that the DETR detector is surest of", "facebook/detr-resnet-50", "Apache-2.0"
)
DINO = CropperInfo("dino", "Crops where DINOv2 attends most", "facebook/dinov2-small", "Apache-2.0")
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_DETR_PIXELS, _DINO_PIXELS, _PATCH = 400**2, 224**2, 14
_SURE = 0.5


class Detr(Cropper):
    def __init__(self, device: str = "auto") -> None:
        self.device, self.info = device, _identified(DETR)

    def open(self) -> None:
        self.device = torch_device(self.device)
        self.network = _load(DETR, "DetrForObjectDetection").to(self.device)

    def crop(self, image: Image.Image, size: Size) -> Box:
        import torch

        small = _to_area(Size(*image.size), _DETR_PIXELS, 1).apply(image)
        with torch.inference_mode():
            found = self.network(_normalised(torch.from_numpy(np.array(small)[None]).to(self.device).float()))
        scores = found.logits[0].softmax(-1)[:, self.network.config.label2id["person"]]
        if scores.max() < _SURE:
            return box_around((image.width / 2, image.height / 2), image.size, size)
        x, y, _, height = found.pred_boxes[0, scores.argmax()].cpu().numpy() * (image.size * 2)
        # Of a person who is taller than the crop, keep the top, where the head is.
        y -= max(0, height - largest_fit(image.size, size).height) / 2
        return box_around((x, y), image.size, size)


class Dino(NetworkCropper):
    def __init__(self, device: str = "auto") -> None:
        self.device, self.info = device, _identified(DINO)

    def load(self) -> Any:
        return _load(DINO, "Dinov2Model", attn_implementation="eager")

    def shrinking(self, image: Size) -> Shrinking:
        return _to_area(image, _DINO_PIXELS, _PATCH)

    def forward(self, pixels: "Tensor") -> "Tensor":
        """The last layer's attention from the class token to each patch, averaged over the heads."""
        attention: Tensor = self.network(_normalised(pixels), output_attentions=True).attentions[-1]
        return attention[:, :, 0, 1:].mean(1).log().reshape(len(pixels), -1, pixels.shape[2] // _PATCH)


def _to_area(image: Size, pixels: int, step: int) -> Shrinking:
    scale = (pixels / (image.width * image.height)) ** 0.5
    target = Size(*(step * max(1, round(side * scale / step)) for side in image))
    return Shrinking(image, target, Image.Resampling.BICUBIC)


def _normalised(pixels: "Tensor") -> "Tensor":
    return ((pixels / 255 - pixels.new_tensor(_MEAN)) / pixels.new_tensor(_SPREAD)).permute(0, 3, 1, 2)


def _identified(info: CropperInfo) -> CropperInfo:
    need_models(info.name, "torch", "timm", "transformers")
    digest = sha256(_download(info) / "model.safetensors")
    known = f"{digest[:12]} (transformers {version('transformers')})"
    return dataclasses.replace(info, version=known, hashes={"model.safetensors": digest})


def _download(info: CropperInfo) -> Path:
    """The folder of a model's files."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for name in ("config.json", "model.safetensors"):
        if isinstance(path := try_to_load_from_cache(info.origin, name), str):
            continue
        if assets.offline():
            raise InputError(f"CROPAUDIT_OFFLINE forbids downloading {info.origin}. Unset it for one run.")
        progress.notice(f"Downloading {name} of {info.origin} ({info.licence}) from huggingface.co")
        try:
            path = hf_hub_download(info.origin, name)
        except Exception as error:  # The hub passes on whatever its connection raised.
            raise InputError(f"Cannot download {info.origin}: {error}. Check your connection.") from error
    return Path(str(path)).parent


def _load(info: CropperInfo, kind: str, **settings: str) -> Any:
    transformers = require("transformers", "models", f"The {info.name} cropper")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return getattr(transformers, kind).from_pretrained(_download(info), **settings).eval()
