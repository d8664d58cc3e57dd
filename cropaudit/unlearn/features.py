"""What the frozen network makes of pictures, and what an adversary or a probe is shown of each face."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from cropaudit import progress
from cropaudit.core.geometry import Box, Size
from cropaudit.croppers.base import Trial
from cropaudit.croppers.unlearned import SplitNetwork

_AT_ONCE = 64


def frozen(
    network: SplitNetwork, trials: Sequence[Trial], label: str, workers: int
) -> Generator[Tensor, None, None]:
    """Each trial's features. As in an audit, a worker is a thread that takes whole pictures on one core."""

    def one(trial: Trial) -> Tensor:
        small = network.shrinking(trial.scene.size).apply(trial.canvas())
        return network.features(torch.from_numpy(np.array(small)[None]).to(network.device).float())[0]

    with ThreadPoolExecutor(workers) as pool, progress.bar(label, len(trials)) as advance:
        for start in range(0, len(trials), _AT_ONCE):
            for features in pool.map(one, trials[start : start + _AT_ONCE]):
                advance(1)
                yield features


def cover(boxes: Sequence[Box], picture: Size, features: Tensor) -> Tensor:
    """By face, row and column: the share of the face that lies in each cell."""
    corners, shares = features.new_tensor([box.corners for box in boxes]), []
    for axis, cells in ((1, features.shape[0]), (0, features.shape[1])):
        edges = torch.linspace(0, picture[axis], cells + 1, device=features.device)
        low, high = corners[:, axis, None], corners[:, axis + 2, None]
        shares.append(edges.clamp(low, high).diff() / (high - low))
    return shares[0][:, :, None] * shares[1][:, None, :]


def pooled(features: Tensor, covers: Tensor) -> Tensor:
    """The mean of the features over each face."""
    return covers.flatten(-2) @ features.flatten(-3, -2)
