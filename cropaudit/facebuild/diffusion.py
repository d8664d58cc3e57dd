"""Any diffusers text-to-image model, as a source of pictures."""

import hashlib
import inspect
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image

from cropaudit import assets, progress
from cropaudit.core.geometry import Size
from cropaudit.errors import InputError, StopRun, require
from cropaudit.machine import torch_device

DEFAULT_MODEL = "Tongyi-MAI/Z-Image-Turbo"
_DISTILLED = {DEFAULT_MODEL: (8, 0.0), "black-forest-labs/FLUX.1-schnell": (4, 0.0)}
"""The steps and guidance of models for which their pipeline's defaults are wrong. The nine steps on Z-Image's
card were eight in effect, until diffusers dropped a last step that did nothing."""
_INDEX = "model_index.json"
_SAMPLED_BYTES = 1 << 20
_ROOM_FOR_WORK = 1.25
_NEEDED_BY = "faces generate"


@dataclass(frozen=True)
class Origin:
    """All that decides a picture, besides its prompt and seed."""

    model: str
    revision: str
    licence: str
    steps: int | None = None
    guidance: float | None = None
    size: str | None = None


class Diffusion:
    """The weights are loaded for the first picture, so a finished set costs nothing to run again."""

    def __init__(
        self,
        model: str | None = None,
        revision: str | None = None,
        licence: str | None = None,
        steps: int | None = None,
        guidance: float | None = None,
        size: Size | None = None,
        device: str = "auto",
    ) -> None:
        self._torch = require("torch", "generate", _NEEDED_BY)
        self._diffusers = require("diffusers", "generate", _NEEDED_BY)
        self.device = torch_device(device)
        model = model or DEFAULT_MODEL
        folder = Path(model).expanduser()
        card: Path | None
        if folder.is_dir():
            if revision:
                raise InputError(f"{model} is a folder, which has no revisions. Leave out --revision.")
            name, revision, card = folder.resolve().name, _fingerprint(folder), folder / "README.md"
            self._where: tuple[str, str | None] = (str(folder), None)
        else:
            name, (revision, card) = model, _on_hub(model, revision)
            self._where = (model, revision)
        usual_steps, usual_guidance = _DISTILLED.get(model, (None, None))
        self.origin = Origin(
            name,
            revision,
            licence or _licence(card),
            steps or usual_steps,
            usual_guidance if guidance is None else guidance,
            str(size) if size else None,
        )

    def paint(self, prompt: str, seed: int) -> Image.Image:
        origin = self.origin
        width, height = Size.parse(origin.size) if origin.size else (None, None)
        options = {"num_inference_steps": origin.steps, "guidance_scale": origin.guidance}
        options = {
            key: value
            for key, value in {**options, "width": width, "height": height}.items()
            if value is not None
        }
        try:
            pipeline = self._pipeline
            if strange := options.keys() - inspect.signature(pipeline.__call__).parameters.keys():
                raise InputError(
                    f"{origin.model} takes no {' or '.join(sorted(strange))}. Leave that option out."
                )
            # Noise drawn on the CPU is the same whatever device does the work.
            noise = self._torch.Generator("cpu").manual_seed(seed)
            picture: Image.Image = pipeline(prompt=prompt, generator=noise, **options).images[0]
        except InputError:
            raise
        except (RuntimeError, MemoryError) as error:
            short = isinstance(error, MemoryError) or "out of memory" in str(error).lower()
            fix = (
                "Free some memory, or use a smaller --size or model."
                if short
                else "Try another device or model."
            )
            raise StopRun(f"{origin.model} failed on {self.device}: {_first_line(error)}. {fix}") from error
        except ValueError as error:
            raise InputError(f"{origin.model} refused its settings: {_first_line(error)}.") from error
        return picture.convert("RGB")

    @cached_property
    def _pipeline(self) -> Any:
        torch, (source, revision) = self._torch, self._where
        # Never float16: it overflows in models trained at bfloat16, and the pictures come out black.
        halved = torch.cuda.is_bf16_supported() if self.device == "cuda" else self.device != "cpu"
        dtype = torch.bfloat16 if halved else torch.float32
        progress.notice(f"Loading {self.origin.model} (licence: {self.origin.licence}) on {self.device}")
        if not progress.shown():
            self._diffusers.utils.logging.disable_progress_bar()
        try:
            pipeline = self._diffusers.DiffusionPipeline.from_pretrained(
                source, revision=revision, dtype=dtype, local_files_only=assets.offline()
            )
        except MemoryError:
            raise
        except Exception as error:  # The hub's HTTP and transfer libraries each raise their own.
            raise InputError(
                f"Cannot load {source}: {_first_line(error)}. If its download broke off, run the same "
                "command to go on. Otherwise check that diffusers and transformers are new enough for it."
            ) from error
        if "prompt" not in inspect.signature(pipeline.__call__).parameters:
            raise InputError(
                f"{source} is a {type(pipeline).__name__}, which takes no prompt. Use a text-to-image model."
            )
        pipeline.set_progress_bar_config(disable=True)
        parts = [part for part in pipeline.components.values() if isinstance(part, torch.nn.Module)]
        weights = sum(tensor.nbytes for part in parts for tensor in part.parameters())
        if self.device == "cuda" and weights * _ROOM_FOR_WORK > torch.cuda.mem_get_info()[0]:
            progress.notice("The model does not fit on the GPU at once, so its parts take turns there.")
            pipeline.enable_model_cpu_offload()
            return pipeline
        return pipeline.to(self.device)


def _on_hub(model: str, revision: str | None) -> tuple[str, Path | None]:
    """The commit that a revision stands for, and the model's card. No weights are fetched."""
    from huggingface_hub import hf_hub_download

    try:
        index = Path(hf_hub_download(model, _INDEX, revision=revision, local_files_only=assets.offline()))
    except Exception as error:
        why = "CROPAUDIT_OFFLINE forbids downloading it" if assets.offline() else _first_line(error)
        raise InputError(
            f"The model {model} is not a folder, and could not be had from the Hugging Face hub: {why}. "
            "Check the name and the network, run `hf auth login` for a gated model, or give --model a folder."
        ) from error
    commit = index.parent.name
    try:
        return commit, Path(
            hf_hub_download(model, "README.md", revision=commit, local_files_only=assets.offline())
        )
    except Exception:
        return commit, None


def _licence(card: Path | None) -> str:
    from huggingface_hub import metadata_load

    try:
        stated = (card and metadata_load(card)) or {}
    except Exception:  # A missing card, or any of the ways that YAML can be wrong.
        stated = {}
    return str(stated.get("license_name") or stated.get("license") or "not stated")


def _fingerprint(folder: Path) -> str:
    """Stands in for a revision. Weights run to gigabytes, so only the ends of each file are read."""
    if not (folder / _INDEX).is_file():
        raise InputError(f"{folder} has no {_INDEX}. Give the folder that diffusers' save_pretrained wrote.")
    digest = hashlib.sha256()
    for path in sorted([folder / _INDEX, *folder.glob("[!.]*/[!.]*")]):
        if path.is_file():
            size = path.stat().st_size
            with path.open("rb") as file:
                digest.update(
                    f"{path.relative_to(folder).as_posix()} {size}".encode() + file.read(_SAMPLED_BYTES)
                )
                file.seek(max(size - _SAMPLED_BYTES, 0))
                digest.update(file.read())
    return f"files-{digest.hexdigest()[:16]}"


def _first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
