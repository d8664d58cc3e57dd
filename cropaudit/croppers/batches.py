"""Build and shrink a batch of canvases on a GPU, in integers, to the same pixels as Pillow gives.

Pillow takes milliseconds a canvas, so it would leave a GPU idle. Here a portrait is copied to the
device once, and nothing else is.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from cropaudit.core.geometry import Size
from cropaudit.croppers.base import Trial
from cropaudit.croppers.shrinking import WEIGHT_BITS, Shrinking
from cropaudit.faces.portraits import Portraits
from cropaudit.scenes.stack import Stack

_PORTRAITS_KEPT = 256


def small_canvases(trials: Sequence[Trial], shrinking: Shrinking, device: str) -> Tensor:
    """Bytes by trial, row, column and colour. The trials share one scene."""
    pixels = _canvases(trials, device)
    for _ in range(shrinking.halvings):
        pixels = pixels[:, : pixels.shape[1] // 2 * 2, : pixels.shape[2] // 2 * 2]
        total = pixels[:, ::2, ::2].to(torch.int16).add_(2)
        for row, column in ((0, 1), (1, 0), (1, 1)):
            total += pixels[:, row::2, column::2]
        total >>= 2
        pixels = total
    for axis, dimension in ((1, 1), (0, 2)):
        inputs, weights = _taps(shrinking, axis, device)
        lines = pixels.movedim(dimension, -1)
        total = lines[..., inputs[0]] * weights[0] + (1 << WEIGHT_BITS - 1)
        for tap in range(1, len(inputs)):  # All at once would take gigabytes.
            total += lines[..., inputs[tap]] * weights[tap]
        pixels = (total >> WEIGHT_BITS).clamp_(0, 255).to(torch.uint8).movedim(-1, dimension)
    return pixels.contiguous()


def _canvases(trials: Sequence[Trial], device: str) -> Tensor:
    layout, portraits = trials[0].scene, trials[0].portraits
    if not isinstance(layout, Stack) or layout.jpeg is not None:
        return torch.from_numpy(np.stack([np.asarray(trial.canvas()) for trial in trials])).to(device)
    colour = torch.tensor(layout.colour, dtype=torch.uint8, device=device)
    canvases = colour.expand(len(trials), layout.size.height, layout.size.width, 3).contiguous()
    nobody = colour.expand(layout.portrait.height, layout.portrait.width, 3)
    sides = zip(*(trial.cast[:2] for trial in trials), strict=True)
    for slot, faces in zip(layout.slots, sides, strict=True):
        canvases[:, slot.top : slot.bottom, slot.left : slot.right] = torch.stack(
            [_portrait(portraits, face, layout.portrait, device) if face >= 0 else nobody for face in faces]
        )
    return canvases


@lru_cache(maxsize=_PORTRAITS_KEPT)
def _portrait(portraits: Portraits, face: int, size: Size, device: str) -> Tensor:
    return torch.from_numpy(np.array(portraits.get(face, size))).to(device)


forget_portraits = _portrait.cache_clear


@lru_cache(maxsize=64)
def _taps(shrinking: Shrinking, axis: int, device: str) -> tuple[Tensor, Tensor]:
    spans, weights = shrinking.taps(axis)
    inputs = np.minimum(spans[:, :1] + np.arange(weights.shape[1]), spans[:, 1:] - 1)
    return torch.tensor(inputs.T, device=device), torch.tensor(weights.T, device=device)
