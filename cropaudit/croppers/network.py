"""A saliency cropper whose scores come from a PyTorch network, on the CPU or in batches on a GPU."""

import atexit
import contextlib
import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from cropaudit.core.geometry import Size
from cropaudit.croppers.base import Crop, Scores, Trial
from cropaudit.croppers.saliency import SaliencyCropper
from cropaudit.croppers.shrinking import Shrinking
from cropaudit.errors import InputError
from cropaudit.machine import torch_device

if TYPE_CHECKING:
    from torch import Tensor

_BATCH_PIXELS = 112_000_000
"""Of canvas in one batch: 64 default ones."""
_MAX_BATCH = 64
_opening = threading.Lock()
_open: set[int] = set()
_settings = contextlib.ExitStack()
atexit.register(_settings.close)  # For a cropper that was never closed, while PyTorch still exists.


class NetworkCropper(SaliencyCropper):
    """Each worker is a thread that runs whole trials on one core.

    Spreading one small picture over the cores is slower, and ten times slower on a busy machine,
    where they wait for each other at every layer. It would also let their number change the rounding.
    """

    threaded = True
    device: str
    batched: bool | None = None
    """Build canvases on the device, many at a time. By default, on any device but the CPU."""
    network: Any

    @abstractmethod
    def load(self) -> Any:
        """The network, ready for inference."""

    @abstractmethod
    def shrinking(self, image: Size) -> Shrinking: ...

    @abstractmethod
    def forward(self, pixels: "Tensor") -> "Tensor":
        """A map for each small picture. `pixels` is float32 from 0 to 255, with RGB on the last axis."""

    def open(self) -> None:
        import torch

        with _opening:
            self.device = torch_device(self.device)
            if not _open:
                _settings.enter_context(_torch_settings())
            _open.add(id(self))
            torch.get_num_threads()  # A thread's first use of PyTorch resets its number, so that comes first.
            torch.set_num_threads(1)
            self.network = self.load().to(self.device, memory_format=torch.channels_last)

    def close(self) -> None:
        with _opening:
            _open.discard(id(self))
            if not _open:
                _settings.close()

    def scores(self, image: Image.Image) -> Scores:
        import torch

        small = self.shrinking(Size(*image.size)).apply(image)
        scores: Scores = self._maps(torch.from_numpy(np.array(small)[None]))[0]
        return scores

    def crop_many(self, trials: Sequence[Trial]) -> Iterator[Crop]:
        if not (self.device != "cpu" if self.batched is None else self.batched):
            yield from map(self.crop_trial, trials)
            return
        for layout, alike in groupby(trials, lambda trial: trial.scene):
            group = list(alike)
            size = max(1, min(_MAX_BATCH, _BATCH_PIXELS // (layout.size.width * layout.size.height)))
            for start in range(0, len(group), size):
                yield from self._crop_batch(group[start : start + size])

    def _crop_batch(self, trials: Sequence[Trial]) -> Iterator[Crop]:
        import torch

        from cropaudit.croppers.batches import small_canvases

        layout = trials[0].scene
        try:
            maps = self._maps(small_canvases(trials, self.shrinking(layout.size), self.device))
        except (InputError, torch.cuda.OutOfMemoryError):
            # One at a time needs less memory, and lets an unreadable picture fail only its own trials.
            yield from map(self.crop_trial, trials)
            return
        for trial, scores in zip(trials, maps, strict=True):
            yield self.place(scores, trial.seed, layout.size, layout.crop, trial.canvas)

    def _maps(self, small: "Tensor") -> Scores:
        import torch

        with torch.inference_mode():
            return self.forward(small.to(self.device).float()).cpu().numpy()


@contextlib.contextmanager
def _torch_settings() -> Iterator[None]:
    """Held while any network is open. The calling program then gets its own settings back."""
    import torch

    from cropaudit.croppers.batches import forget_portraits

    threads, rounded = torch.get_num_threads(), torch.backends.cudnn.allow_tf32
    torch.backends.cudnn.allow_tf32 = False  # Its ten bits could change which of two close faces wins.
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        torch.backends.cudnn.allow_tf32 = rounded
        forget_portraits()
