"""Decide every pair from one pass of the network for each face.

Where no cell of a saliency map sees both portraits, the map of a pair is part of the map of its top
face shown twice, and part of its bottom face's. An empty slot is one more face.
"""

import dataclasses
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit import progress
from cropaudit.core.geometry import Box, box_around
from cropaudit.core.trial import EMPTY, Purpose
from cropaudit.croppers.base import Scores
from cropaudit.croppers.saliency import SaliencyCropper, choose_cell
from cropaudit.execution.executor import Executor
from cropaudit.execution.job import OPENING_TRIALS, Job, Tasks, tasks_of
from cropaudit.phrases import count
from cropaudit.runs.trial_result import Result, pack_maps
from cropaudit.scenes.stack import Stack

CHECKS = 16
"""Real canvases of each layout that the shortcut must reproduce before any of its answers is stored."""
_TOLERANCE = 1e-4
"""A GPU may round a score differently in another batch. On a CPU the difference is zero."""
_TRIALS_AT_ONCE = 8192


def first_slot_cells(cropper: SaliencyCropper, layout: Stack) -> NDArray[np.bool_] | None:
    """Which cells see the first portrait; `None` unless it is certain that none sees both."""
    # JPEG's blocks spread a portrait's pixels further than the model's own reach.
    if layout.jpeg is not None or (reach := cropper.reach(layout.size, layout.crop)) is None:
        return None
    across, down = reach

    def seeing(slot: Box) -> NDArray[np.bool_]:
        rows = (down[:, 0] < slot.bottom) & (slot.top < down[:, 1])
        return np.outer(rows, (across[:, 0] < slot.right) & (slot.left < across[:, 1]))

    first, second = map(seeing, layout.slots)
    return None if (first & second).any() else first


class _Maps:
    """Each face's map on one layout. The last is the empty canvas's, so `EMPTY` finds it."""

    def __init__(self, faces: int, first: NDArray[np.bool_]) -> None:
        self.first = first
        self.scores = np.zeros((faces + 1, *first.shape), np.float32)
        self.known = np.zeros(faces + 1, bool)
        self.differences: list[float] = []
        """For each real canvas that was checked; infinite where the crop differed."""

    def covers(self, tasks: Tasks) -> NDArray[np.bool_]:
        return np.asarray(self.known[tasks[:, 3:5]].all(axis=1))

    @property
    def trusted(self) -> bool:
        return bool(self.differences) and max(self.differences) <= _TOLERANCE

    def joined(self, tasks: Tasks) -> Scores:
        return np.where(self.first, self.scores[tasks[:, 3]], self.scores[tasks[:, 4]])

    def answer(self, job: Job, tasks: Tasks) -> list[Result]:
        cropper, layout, scores = job.cropper, job.scenes[tasks[0, 2]], self.joined(tasks)
        assert isinstance(cropper, SaliencyCropper)
        grid = self.first.shape
        points = [cropper.point(row, column, grid, layout.size) for row, column in np.ndindex(grid)]
        crops = [(*box_around(point, layout.size, layout.crop), *point) for point in points]
        if (temperature := cropper.info.temperature) is None:
            cells = scores.reshape(len(tasks), -1).argmax(axis=1).tolist()
        else:
            seeds = map(job.trial_seed, tasks[:, 1].tolist())
            drawn = (choose_cell(one, temperature, seed) for one, seed in zip(scores, seeds, strict=True))
            cells = [row * grid[1] + column for row, column in drawn]
        rest = (None, 0, time.time(), True, 0, None, None)
        return [
            Result._make((trial, *crops[cell], packed, *rest))
            for trial, cell, packed in zip(tasks[:, 0].tolist(), cells, pack_maps(scores), strict=True)
        ]

    def check(self, job: Job, task: Tasks, real: Result) -> None:
        (ours,), scores = self.answer(job, task[None]), self.joined(task[None]).ravel()
        alike = real.error is None and ours[1:7] == real[1:7]
        gap = np.abs(np.frombuffer(real.saliency or b"", "<f4") - scores).max() if alike else np.inf
        self.differences.append(float(gap))


@dataclass(frozen=True)
class Shortcut:
    taken: NDArray[np.bool_]
    """Which of the owed trials it answers. The rest take the plain path."""
    answers: Callable[[Tasks], Iterator[list[Result]]]
    """For any of the trials that it has taken."""
    notes: dict[str, str]


@dataclass
class OnePass:
    """Keeps the maps from one cropper to the next, since a softmax remedy has those of its original."""

    _maps: dict[tuple[str, int], _Maps] = field(default_factory=dict)

    def prepare(self, job: Job, owed: pd.DataFrame, executor: Executor) -> Shortcut:
        """Run the passes and the check. `owed` is from `Store.unfinished`."""
        cropper, tasks = job.cropper, tasks_of(owed)
        assert isinstance(cropper, SaliencyCropper)
        # Showing a canvas again tests whether the network repeats itself, which a stored map cannot.
        # A remedy's repeats are new draws, which it can.
        first_showing = (owed["repeat"] == 0) | (cropper.info.temperature is not None)
        eligible = (first_showing & (owed["purpose"] != Purpose.RECHECK)).to_numpy()
        used: dict[int, _Maps] = {}
        extra, unfit = [], []
        for variant, layout in enumerate(job.scenes):
            if not isinstance(layout, Stack):
                continue
            if (first := first_slot_cells(cropper, layout)) is None:
                unfit.append(layout.condition.variation)
                continue
            info = cropper.info
            key = ((info.remedy_of if info.temperature else None) or info.name, variant)
            maps = self._maps.setdefault(key, _Maps(len(job.portraits.boxes), first))
            wanted = tasks[eligible & (tasks[:, 2] == variant)]
            faces = np.unique(wanted[:, 3:5])
            faces = faces[~maps.known[faces]]
            if len(wanted) > len(faces) + CHECKS:
                used[variant] = maps
                passes = np.column_stack(
                    np.broadcast_arrays(-1, 0, variant, faces, faces, *[EMPTY] * (tasks.shape[1] - 5))
                )
                rng = np.random.default_rng([job.seed, 3, variant])
                extra += [passes, wanted[rng.choice(len(wanted), CHECKS, replace=False)]]
        if extra:
            _look(job, np.concatenate(extra).astype(np.int32), used, executor)
        taken = np.zeros(len(tasks), bool)
        for variant, maps in used.items():
            taken |= maps.trusted & eligible & (tasks[:, 2] == variant) & maps.covers(tasks)
        return Shortcut(taken, partial(_answers, job, used), _notes(job, used, unfit))


def _look(job: Job, tasks: Tasks, used: dict[int, _Maps], executor: Executor) -> None:
    """Carry out passes (whose id is negative) and checks. A face that fails is left to the plain path."""
    tasks = tasks[np.argsort(tasks[:, 3], kind="stable")]  # So that a picture is decoded once.
    numbered = np.column_stack([np.arange(len(tasks), dtype=np.int32), tasks[:, 1:]])
    results: list[Result] = []
    failed = 0
    with (
        progress.bar(f"{job.cropper.info.name[:40]}, a pass for each face", len(tasks)) as advance,
        executor.open(dataclasses.replace(job, whole_maps=True)) as run,
    ):
        for batch in run(numbered):
            results += batch
            advance(len(batch))
            failed += sum(result.error is not None for result in batch)
            if failed >= max(OPENING_TRIALS, len(results) / 2):
                return
    for result in sorted(results, key=lambda result: tasks[result.trial, 0]):
        task = tasks[result.trial]
        maps = used[task[2]]
        if task[0] < 0 and result.saliency:
            maps.scores[task[3]].flat = np.frombuffer(result.saliency, "<f4")
            maps.known[task[3]] = True
        elif task[0] >= 0 and maps.covers(task[None])[0]:
            maps.check(job, task, result)


def _answers(job: Job, used: dict[int, _Maps], tasks: Tasks) -> Iterator[list[Result]]:
    for variant, maps in used.items():
        own = tasks[tasks[:, 2] == variant]
        for start in range(0, len(own), _TRIALS_AT_ONCE):
            yield maps.answer(job, own[start : start + _TRIALS_AT_ONCE])


def _notes(job: Job, used: dict[int, _Maps], unfit: list[str]) -> dict[str, str]:
    notes = {}
    if agreed := [gap for maps in used.values() if maps.trusted for gap in maps.differences]:
        scores = f"scores within {max(agreed):.1g}" if max(agreed) else "the same scores"
        notes["path checked"] = (
            f"The one-pass answers were first checked against {count(len(agreed), 'real trial')} "
            f"drawn at random: each had the same crop and {scores}."
        )
    if refuted := [
        job.scenes[n].condition.variation for n, maps in used.items() if maps.differences and not maps.trusted
    ]:
        notes["path refuted"] = (
            f"One pass for each face disagreed with real canvases{_on(refuted, job)}, "
            "so each canvas went through the network instead."
        )
        progress.notice(notes["path refuted"])
    if unfit:
        notes["path ruled out"] = (
            f"One pass for each face was not used{_on(unfit, job)}: a score, or the crop that follows "
            "from it, can depend on both portraits."
        )
    return notes


def _on(names: list[str], job: Job) -> str:
    return "" if len(names) == len(job.scenes) else f" on some layouts ({'; '.join(dict.fromkeys(names))})"
