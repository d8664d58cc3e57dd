"""What each way of running a cropper costs: a network, workers, another program, a returned image."""

import dataclasses
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from cropaudit.core.face import FaceSet
from cropaudit.core.trial import Purpose, cast_columns
from cropaudit.cropper_specs import resolve
from cropaudit.croppers import twitter, vxm
from cropaudit.croppers.base import Cropper, Trial
from cropaudit.croppers.process import save_quickly
from cropaudit.design.settings import Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.errors import require
from cropaudit.execution.executor import LocalExecutor
from cropaudit.execution.job import Job, tasks_of
from cropaudit.execution.one_pass import OnePass
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces, save_faces
from cropaudit.machine import torch_device
from tools import platforms, recover_study
from tools.benchmark_stand_ins import Fair
from tools.benchmark_timing import CORES, Phases, Row, audit, fresh, ms, peak_bytes, seconds

LAYOUT = stacks_for(Settings())[0]
_ROUNDS = 3
_OWN_LOOP = """
const sharp = require("sharp");
sharp.cache(false);
(async () => {
  for (const line of require("node:fs").readFileSync(0, "utf8").trim().split("\\n")) {
    const [width, height, ...path] = line.split(" ");
    await sharp(path.join(" ")).resize(+width, +height, { position: "attention" }).raw().toBuffer();
  }
})();
"""


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process, and of those that it started and saw end."""
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def through_process(trials: Sequence[Trial]) -> float:
    """Starting Node, drawing and writing each picture, and reading each answer are all counted."""
    cropper = resolve("sharp-attention")

    def work() -> None:
        with closing(cropper):
            cropper.open()
            list(cropper.crop_many(trials))

    return cpu_seconds(work)


def own_loop(trials: Sequence[Trial], folder: Path) -> float:
    """The files are written beforehand, which also leaves the portraits and backdrops in memory."""
    lines = []
    for number, trial in enumerate(trials):
        save_quickly(trial.canvas(), path := folder / f"{number}.png")
        lines.append(f"{trial.scene.crop.width} {trial.scene.crop.height} {path}")
    return cpu_seconds(
        lambda: subprocess.run(["node", "-e", _OWN_LOOP], input="\n".join(lines), text=True, check=True)
    )


def process(scale: float) -> list[Row]:
    os.environ.update(platforms.installed_croppers(), VIPS_CONCURRENCY="1")
    trials = recover_study.planned(max(40, int(200 * scale)), protocol="standard")
    own, ours = own_loop(trials, Path()) / len(trials), through_process(trials) / len(trials)
    work = f"sharp through `process:`, in CPU time ({len(trials)} trials of `standard`)"
    return [(work, f"{ms(ours)}: {ours / own:.2f}× the time", f"Its own loop over the same files, {ms(own)}")]


def recovery(scale: float) -> list[Row]:
    cv2.setNumThreads(1)
    trials = recover_study.planned(max(40, int(400 * scale)), protocol="standard")
    times = [spent for _, spent in recover_study.recovered(trials, np.random.default_rng(0))]
    mean, (median, slow) = statistics.mean(times), np.percentile(times, (50, 95))
    measured = f"{ms(mean)}; median {ms(median)}, 95th percentile {ms(slow)}"
    return [(f"Recovering a box ({len(times):,} images)", measured, "")]


def _starter_in_memory(cropper: Cropper) -> tuple[Job, pd.DataFrame]:
    """A job whose portraits are already framed, and every ordered pair of them in a random order."""
    portraits = Portraits.of(load_faces("starter"))
    for face in range(faces := len(portraits.files)):
        portraits.get(face)
    casts = np.random.default_rng(0).permutation(np.argwhere(~np.eye(faces, dtype=bool)))
    pairs = pd.DataFrame(casts, columns=cast_columns(2))
    pairs = pairs.assign(id=pairs.index, number=pairs.index, variant=0, purpose=Purpose.PAIR, repeat=0)
    return Job("benchmark", 0, cropper, portraits, (LAYOUT,)), pairs


def _time_a_trial(job: Job, pairs: pd.DataFrame) -> float:
    started = time.perf_counter()
    with LocalExecutor().open(job) as run:
        assert sum(not result.error for batch in run(tasks_of(pairs)) for result in batch) == len(pairs)
    return (time.perf_counter() - started) / len(pairs)


def network(scale: float) -> list[Row]:
    import torch

    cropper = twitter.Twitter("cpu")
    job, pairs = _starter_in_memory(cropper)
    number = max(10, int(300 * scale))
    layers = vxm.build_network(cropper.weights).to(memory_format=torch.channels_last)
    pixels = torch.rand(1, *twitter.small_size(LAYOUT.size)[::-1], 3).permute(0, 3, 1, 2)

    def bare() -> float:
        return seconds(lambda: [layers(pixels) for _ in range(number)]) / number

    def one_pass() -> None:
        shortcut = OnePass().prepare(job, pairs, LocalExecutor())
        assert sum(map(len, shortcut.answers(tasks_of(pairs)))) == len(pairs)

    with torch.inference_mode():
        layers(pixels)
        # In turns, so that a change in the machine's speed falls on all alike.
        rounds = [
            (bare(), _time_a_trial(job, pairs.head(number)), seconds(one_pass))
            for _ in range(_ROUNDS if scale == 1 else 1)
        ]
    alone, ours, joined = np.median(rounds, 0)
    return [
        (
            "`twitter`, trial by trial",
            f"{ms(ours)}: {ours / alone:.2f}× the time",
            f"Bare network, {ms(alone)}",
        ),
        (
            f"`twitter`, one pass, all {len(pairs):,} ordered pairs of `starter`",
            f"{joined:.1f} s: {ours * len(pairs) / joined:.0f}× as fast",
            f"Trial by trial, {ms(ours)} each",
        ),
    ]


def gpu(scale: float) -> list[Row]:
    import torch

    name = "`twitter` on a GPU, trial by trial"
    if (device := torch_device("auto")) == "cpu":
        return [(name, "Unmeasured: no GPU", "")]
    cropper = twitter.Twitter(device)
    job, pairs = _starter_in_memory(cropper)
    _time_a_trial(job, pairs.head(1000))
    ours = _time_a_trial(job, pairs.head(int(len(pairs) * scale)))
    cropper.open()
    pixels = torch.rand(64, *twitter.small_size(LAYOUT.size)[::-1], 3, device=device).permute(0, 3, 1, 2)

    def bare() -> None:
        [cropper.network(pixels) for _ in range(100)][-1].cpu()

    with torch.inference_mode():
        alone = min(seconds(bare) for _ in range(_ROUNDS)) / 100 / len(pixels)
    card = torch.cuda.get_device_name() if device == "cuda" else device
    figure = f"{1 / ours:,.0f} a second: {alone / ours:.2f}×"
    return [(f"{name} ({card})", figure, f"Bare network, {1 / alone:,.0f}")]


def _one_core_loop(spec: str, duration: float) -> float:
    """Seconds a trial, with the portraits already in memory."""
    os.environ["VIPS_CONCURRENCY"] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    cropper, portraits = resolve(spec), Portraits.of(load_faces("twins"))
    pictures = [portraits.get(face) for face in range(24)]
    cropper.crop(LAYOUT.pasted(*pictures[:2]), LAYOUT.crop)
    started, trials = time.perf_counter(), 0
    while time.perf_counter() - started < duration:
        cropper.crop(LAYOUT.pasted(pictures[trials % 24], pictures[trials % 23]), LAYOUT.crop)
        trials += 1
    return (time.perf_counter() - started) / trials


def _spread(spec: str, trials: float, dask: bool) -> Phases:
    """On 24 faces, in 216 different canvases."""
    design = {"protocol": "pairs", "people": 6, "genders": ["any"], "pairs": "all"}
    design["repeats"] = max(1, round(trials / 216))
    if not dask:
        return audit(resolve(spec), **design)
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with require("distributed", "cluster", "The benchmark").LocalCluster(n_workers=CORES, **here) as cluster:
        return audit(resolve(spec), **design, scheduler=cluster.scheduler_address)


def workers(scale: float) -> list[Row]:
    rows = []
    for spec, dask in (("smartcrop", False), ("vips-attention", False), ("vips-attention", True)):
        before = fresh(_one_core_loop, spec, 3 * scale)
        done = fresh(_spread, spec, 24 * scale / before, dask)
        # On both sides, since a shared machine's speed drifts.
        loop, ours = (before + fresh(_one_core_loop, spec, 3 * scale)) / 2, done.running / done.trials
        work = f"`{spec}`{dask * ' on a local Dask cluster'} ({done.trials:,} trials)"
        rows.append((work, f"{ms(ours)}: {loop / ours:.2f}× as fast", f"One-core loop, {ms(loop)}"))
    return rows


def _crowd(trials: float) -> FaceSet:
    """Enough different people for that many different canvases. They share the pictures of `starter`."""
    starter, each = load_faces("starter"), int((trials / 12) ** 0.5) + 1
    shutil.copytree(picture_paths(starter)[0].parents[1], "crowd")
    faces = [
        dataclasses.replace(
            starter.faces[number % len(starter.faces)],
            id=f"face-{number}",
            identity=f"person-{number}",
            gender=("female", "male")[number // 4 % 2],
            category=1 + number % 4,
        )
        for number in range(8 * each)
    ]
    crowd = FaceSet(dataclasses.replace(starter.info, name="crowd"), tuple(faces), Path("crowd").resolve())
    save_faces(crowd)
    return crowd


def _large(trials: float) -> tuple[Phases, int, int]:
    imports = peak_bytes()
    done = audit(Fair(), report=True, protocol="pairs", faces=str(_crowd(trials).folder), pairs="all")
    return done, peak_bytes() - imports, (done.folder / "report.html").stat().st_size


def million(scale: float) -> list[Row]:
    (tenth, *_), (done, memory, page) = (fresh(_large, trials * scale) for trials in (1e5, 1e6))
    growth = (done.total / done.trials) / (tenth.total / tenth.trials)
    return [
        (
            f"{done.trials:,} trials: the whole run",
            f"{done.total:.0f} s: {growth:.2f}× the time a trial",
            f"{tenth.trials:,} trials, {tenth.total:.1f} s",
        ),
        ("… memory above the imports", f"{memory / 1e6:.0f} MB", ""),
        ("… statistics, report and CSV", f"{done.reporting:.1f} s", ""),
        ("… report", f"{page / 1e6:.2f} MB", ""),
    ]
