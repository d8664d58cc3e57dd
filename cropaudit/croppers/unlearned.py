"""Layers added to a frozen network by `cropaudit unlearn`, and the file that holds them."""

import copy
import dataclasses
import json
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from cropaudit.croppers.network import NetworkCropper
from cropaudit.errors import InputError, invalid, require
from cropaudit.files import check_format, replacing, sha256

if TYPE_CHECKING:
    from torch import Tensor

FORMAT = 1
KIND = "unlearned:"
_KEY = "cropaudit"
"""The one key of the file's metadata. Several would be written in a different order each time."""
_MAKE = "Make one with: cropaudit unlearn"
Layers = Mapping[str, NDArray[np.float32]]


def shapes(channels: int, hidden: int) -> dict[str, tuple[int, ...]]:
    return {
        "mean": (channels,),
        "spread": (channels,),
        "in": (channels, hidden),
        "bias": (hidden,),
        "out": (hidden, channels),
    }


def through(layers: Mapping[str, "Tensor"], features: "Tensor") -> "Tensor":
    """A residual block on each cell alone, so that a cell sees no more of the picture than before."""
    hidden = ((features - layers["mean"]) / layers["spread"] @ layers["in"] + layers["bias"]).relu()
    return features + hidden @ layers["out"] * layers["spread"]


@dataclass(frozen=True)
class Origin:
    """What the layers were made from."""

    network: str
    weights: Mapping[str, str]
    """The network's checksums."""
    faces: str
    labels: str
    seed: int
    steps: int
    fitted_to: tuple[str, ...]
    """The `Face.key` of each picture."""


class SplitNetwork(NetworkCropper):
    """A network in two parts, between which layers can be added."""

    added: Layers | None = None

    @abstractmethod
    def features(self, pixels: "Tensor") -> "Tensor":
        """By picture, row, column and channel."""

    @abstractmethod
    def read_out(self, features: "Tensor") -> "Tensor":
        """A map for each picture."""

    def changed(self, features: "Tensor") -> "Tensor":
        if self.added is None:
            return features
        return through({name: features.new_tensor(each) for name, each in self.added.items()}, features)

    def forward(self, pixels: "Tensor") -> "Tensor":
        return self.read_out(self.changed(self.features(pixels)))

    def with_layers(self, name: str, layers: Layers, origin: Origin, checksum: str) -> Self:
        changed = copy.copy(self)
        changed.added = layers
        changed.info = dataclasses.replace(
            self.info,
            name=name,
            description=f"{origin.network} with layers trained on {origin.faces} to hide skin tone",
            version=f"{self.info.version} unlearned {checksum[:12]}",
            hashes={**self.info.hashes, "unlearned": checksum},
            remedy_of=origin.network,
            fitted_to=origin.fitted_to,
        )
        return changed


def write_layers(path: Path, layers: Layers, origin: Origin) -> None:
    described = json.dumps({"format": FORMAT, **dataclasses.asdict(origin)})
    content = require("safetensors.numpy", "models", "Unlearning").save(dict(layers), {_KEY: described})
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def read_layers(path: Path) -> tuple[Layers, Origin]:
    safetensors = require("safetensors", "models", "An unlearned cropper")
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path. {_MAKE}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            described: dict[str, Any] = dict(json.loads((file.metadata() or {})[_KEY]))
            check_format(described.get("format"), FORMAT, path)
            layers = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
    except InputError:
        raise
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} is damaged, or was not written by cropaudit. {_MAKE}") from None
    found = {name: each.shape for name, each in layers.items() if np.isfinite(each).all()}
    if len(size := found.get("in", ())) != 2 or found != shapes(*size):
        raise InputError(f"{path} is damaged: its layers do not fit together. {_MAKE}")
    try:
        return layers, TypeAdapter(Origin).validate_python(described)
    except ValidationError as error:
        raise invalid(error, f"{path} is damaged") from None


def unlearned(spec: str, base: Path, network_for: Callable[[str], SplitNetwork]) -> SplitNetwork:
    """The cropper `unlearned:FILE`. The file is looked for in `base`, and then in the current folder."""
    given = Path(spec.removeprefix(KIND).strip()).expanduser()
    path = base / given if (base / given).is_file() else given
    layers, origin = read_layers(path)
    network = network_for(origin.network)
    if origin.weights != network.info.hashes:
        raise InputError(
            f"{path} was fitted to other weights of {origin.network} than those here, so its layers would "
            "mean nothing. Restore those weights, or run `cropaudit unlearn` again."
        )
    return network.with_layers(spec, layers, origin, sha256(path))
