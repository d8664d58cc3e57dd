"""A saliency map from any pretrained timm network: where its features are most active.

The picture is scaled so that its shorter side is 160 px. A cell's score is the squared length of its
feature vector in the third stage from the end: the attention map of Zagoruyko and Komodakis (2017). No
class is singled out, so nothing is told to look for faces. docs/evidence/networks.md says why.
"""

import hashlib
from typing import TYPE_CHECKING, Any

from PIL import Image

from cropaudit import assets, progress
from cropaudit.core.geometry import Size
from cropaudit.croppers.base import CropperInfo
from cropaudit.croppers.saliency import need_models
from cropaudit.croppers.shrinking import Shrinking
from cropaudit.croppers.unlearned import SplitNetwork
from cropaudit.errors import InputError, unknown

if TYPE_CHECKING:
    from torch import Tensor

SHORTER_SIDE, LONGEST_SIDE, STRIDE = 160, 1600, 32


class Timm(SplitNetwork):
    def __init__(self, model: str, device: str = "auto") -> None:
        need_models(f"timm:{model}", "torch", "timm")
        self.device = device
        self.network, self.config = _load(model)
        digest = hashlib.sha256()
        for tensor in self.network.state_dict().values():
            digest.update(tensor.numpy().tobytes())
        self.info = CropperInfo(
            f"timm:{model}",
            "Crops where a middle feature map of this image network is most active",
            self.config.get("hf_hub_id") or "timm",
            self.config.get("license") or "see the model's card",
            f"{digest.hexdigest()[:12]} attention",
            {"tensors": digest.hexdigest()},
        )

    def load(self) -> Any:
        return self.network

    def shrinking(self, image: Size) -> Shrinking:
        if self.config.get("fixed_input_size"):
            _, height, width = self.config["input_size"]
        else:
            scale = min(SHORTER_SIDE / min(image), LONGEST_SIDE / max(image))
            width, height = (STRIDE * max(1, round(side * scale / STRIDE)) for side in image)
        return Shrinking(image, Size(width, height), Image.Resampling.BICUBIC)

    def features(self, pixels: "Tensor") -> "Tensor":
        mean, spread = (pixels.new_tensor(self.config[key]) for key in ("mean", "std"))
        stages = self.network(((pixels / 255 - mean) / spread).permute(0, 3, 1, 2))
        found: Tensor = stages[-3:][0]
        channels_last = str(getattr(self.network, "output_fmt", "")).endswith("NHWC")
        return found if channels_last else found.permute(0, 2, 3, 1)

    def read_out(self, features: "Tensor") -> "Tensor":
        lengths: Tensor = features.norm(dim=-1).square()
        deviation = lengths.std((1, 2), correction=0, keepdim=True)
        return (lengths - lengths.mean((1, 2), keepdim=True)) / deviation.masked_fill(deviation == 0, 1)


def _load(model: str) -> tuple[Any, dict[str, Any]]:
    import timm
    from huggingface_hub import try_to_load_from_cache

    known = timm.list_pretrained()
    if model not in known and not any(name.startswith(f"{model}.") for name in known):
        raise unknown("pretrained timm model", model, known, "timm.list_pretrained() lists them.")
    config = timm.models.get_pretrained_cfg(model).to_dict()
    source = config.get("hf_hub_id")
    cached = source and try_to_load_from_cache(source, "model.safetensors")
    if not isinstance(cached, str):
        if assets.offline():
            raise InputError(
                f"CROPAUDIT_OFFLINE forbids downloading the weights of {model}. Unset it for one run."
            )
        progress.notice(f"Downloading the weights of {model} ({config.get('license')}) from huggingface.co")
    # Before timm 1.0.32, `custom_load` would have the cached file read as .npz.
    overlay = {"file": cached, "custom_load": False} if isinstance(cached, str) else None
    try:
        network = timm.create_model(
            model, pretrained=True, features_only=True, pretrained_cfg_overlay=overlay
        )
    except Exception as error:  # timm passes on whatever its download or the model raised.
        raise InputError(
            f"Cannot load {model} as a feature network: {str(error).splitlines()[0]} "
            "Check your network connection, or choose another model."
        ) from error
    return network.eval().requires_grad_(False), config
