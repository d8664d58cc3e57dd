"""What this machine offers."""

import ctypes
import os
import sys

from cropaudit.errors import InputError


def usable_cores() -> int:
    """The cores that this process may run on, which can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def return_free_memory() -> None:
    """glibc keeps what a thread has freed for other threads, and the main one cannot reuse it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def torch_device(asked: str) -> str:
    if asked == "cpu":
        return asked
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if asked == "auto":
        return next(name for name, found in present.items() if found)
    if not present[asked]:
        raise InputError(f"PyTorch finds no {asked} device on this machine. Use --device cpu or auto.")
    return asked
