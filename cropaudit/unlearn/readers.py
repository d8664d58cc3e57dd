"""Small classifiers that try to read tone: the adversaries in training, and the fresh probe after it."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

RATE, DECAY = 0.02, 1e-3
_HIDDEN, _FOLDS, _PROBE_STEPS = 32, 5, 200


class Reader:
    """One hidden layer. `copies` of it learn side by side, each from its own start."""

    def __init__(self, inputs: int, rng: np.random.Generator, device: str = "cpu", copies: int = 1) -> None:
        sizes = ((inputs, _HIDDEN), (1, _HIDDEN), (_HIDDEN, 1), (1, 1))
        drawn = (rng.normal(0, 0.1, (copies, *size)).astype(np.float32) for size in sizes)
        self.parameters = [torch.tensor(each, device=device, requires_grad=True) for each in drawn]

    def guess(self, rows: Tensor) -> Tensor:
        """By copy and row, the log odds of a darker face."""
        first, shift, second, offset = self.parameters
        return ((rows @ first + shift).relu() @ second + offset)[..., 0]

    def error(self, rows: Tensor, darker: Tensor, counted: Tensor) -> Tensor:
        """The two tones weigh the same, however many rows of each are `counted`."""
        guess = self.guess(rows)
        errors = binary_cross_entropy_with_logits(guess, darker.float().expand_as(guess), reduction="none")
        return (errors * tone_weights(darker, counted).mean(0)).sum()


def tone_weights(darker: Tensor, counted: Tensor) -> Tensor:
    """For each tone, the weights that take the mean of its rows."""
    tones = torch.stack([counted & darker, counted & ~darker])
    return tones / tones.sum(-1, keepdim=True).clamp(min=1)


def probe_accuracy(seen: Tensor, darker: NDArray[np.bool_], people: NDArray[np.intp], seed: int) -> float:
    """The mean of the two tones' accuracies, so 50% is chance. Nobody is judged by a probe that saw them.

    `seen` has a row for each appearance of a face.
    """
    rng = np.random.default_rng([seed, 8])
    fold = torch.tensor(rng.permutation(people.max() + 1)[people] % _FOLDS)
    rows, truth = (seen - seen.mean(0)) / (seen.std(0) + 1e-6), torch.tensor(darker)
    probe = Reader(rows.shape[1], rng, copies=_FOLDS)
    optimiser = torch.optim.Adam(probe.parameters, RATE, weight_decay=DECAY)
    for _ in range(_PROBE_STEPS):
        optimiser.zero_grad()
        torch.autograd.backward(probe.error(rows, truth, fold != torch.arange(_FOLDS)[:, None]))
        optimiser.step()
    right = (probe.guess(rows).gather(0, fold[None])[0] > 0) == truth
    return float(np.mean([right[truth == tone].float().mean() for tone in (False, True)]))
