"""Train the added layers to keep the network's maps, while an adversary fails to read tone.

A crop depends only on a face's lead over the rest of the picture, so the gap between the tones' mean leads
is charged for too. Left to an adversary alone, that gap closes in part, or swings from side to side.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cropaudit import progress
from cropaudit.croppers.unlearned import Layers, SplitNetwork, through
from cropaudit.unlearn.features import pooled
from cropaudit.unlearn.readers import DECAY, RATE, Reader, tone_weights

_HIDDEN, _SCENES_A_STEP, _RATE = 32, 6, 3e-3
_GAP_WEIGHT, _LEVEL_WEIGHT = 5, 0.1
_SHARPNESS = 4
"""Of the soft maximum that stands in for a region's best score."""


class Shelf(NamedTuple):
    """Pictures of one shape. Each tensor runs by scene, and then by showing."""

    features: Tensor
    covers: Tensor
    cast: Tensor


def train(
    network: SplitNetwork,
    shelves: Sequence[Shelf],
    labels: Sequence[bool | None],
    steps: int,
    rng: np.random.Generator,
) -> Layers:
    """`labels` says whether each face is darker, where that is known."""
    device, channels = network.device, shelves[0].features.shape[-1]
    darker, known = torch.tensor([(bool(each), each is not None) for each in labels], device=device).T
    cells = torch.cat([shelf.features[:, 0].flatten(0, -2) for shelf in shelves])
    layers = {
        "in": cells.new_tensor(rng.normal(0, channels**-0.5, (channels, _HIDDEN))),
        "bias": cells.new_zeros(_HIDDEN),
        "out": cells.new_zeros(_HIDDEN, channels),  # So it starts as the network itself.
    }
    learnt = [each.requires_grad_() for each in layers.values()]
    layers |= {"mean": cells.mean(0), "spread": cells.std(0) + 1e-3}
    adversaries = [Reader(channels + 1, rng, device) for _ in shelves]
    theirs = [each for adversary in adversaries for each in adversary.parameters]
    optimiser = torch.optim.Adam(learnt, _RATE, betas=(0.5, 0.99))
    optimiser.add_param_group({"params": theirs, "lr": RATE, "weight_decay": DECAY, "maximize": True})

    with progress.bar("Training", steps) as advance:
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
            optimiser.zero_grad()
            for shelf, adversary in zip(shelves, adversaries, strict=True):
                chosen = rng.integers(len(shelf.cast), size=_SCENES_A_STEP).tolist()
                features, covers, cast = (each[chosen].flatten(0, 1) for each in shelf)
                changed = through(layers, features)
                maps = network.read_out(changed)
                seen = torch.cat([pooled(changed, covers) / layers["spread"], _lead(maps, covers)], -1)
                # Each face is set against the others who stood in its place, so the scene is no distraction.
                seen = torch.unflatten(seen, 0, (_SCENES_A_STEP, -1))
                seen, cast = (seen - seen.mean(1, keepdim=True)).flatten(0, 2), cast.flatten()
                gap = (tone_weights(darker[cast], known[cast]) @ seen[:, -1]).diff()
                loss = (
                    _drift(network.read_out(features), maps)
                    - adversary.error(seen, darker[cast], known[cast])
                    + _GAP_WEIGHT * gap.square()
                )
                torch.autograd.backward(loss)
            optimiser.step()
            advance(1)
    return {name: each.detach().cpu().numpy() for name, each in layers.items()}


def _drift(before: Tensor, after: Tensor) -> Tensor:
    """Mostly the divergence of the maps as distributions, which weighs the cells that could win."""
    old, new = (maps.flatten(1).log_softmax(1) for maps in (before, after))
    return (old.exp() * (old - new)).sum(1).mean() + _LEVEL_WEIGHT * (after - before).square().mean()


def _lead(maps: Tensor, covers: Tensor) -> Tensor:
    """By picture and face: how far its best score lies above the best elsewhere."""
    scores, on_face = _SHARPNESS * maps.flatten(1)[:, None], covers.flatten(2) > 0
    on, off = (scores.masked_fill(mask, -1e4).logsumexp(-1, True) for mask in (~on_face, on_face))
    return (on - off) / _SHARPNESS
