"""Measure each speed figure beside its baseline, and write the tables of docs/evidence/speed.md.

    python -m tools.benchmark [PART...] [--scale 0.1]

Run it on an idle machine. Each measurement has a fresh process. A missed target is marked, not an error.
"""

import argparse
import dataclasses
import multiprocessing
import os
import platform
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np
import pandas as pd
from PIL import Image, ImageFilter

from cropaudit.core.face import FaceSet
from cropaudit.core.geometry import Box, Size, box_around
from cropaudit.core.trial import EMPTY, PLACES
from cropaudit.cropper_specs import resolve
from cropaudit.croppers import classic, twitter, vxm
from cropaudit.croppers.base import Cropper, CropperInfo, Trial
from cropaudit.croppers.function import as_cropper
from cropaudit.design.audit_file import load_audit
from cropaudit.design.settings import Options, Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.errors import require
from cropaudit.execution.executor import LocalExecutor
from cropaudit.execution.job import TASK_COLUMNS, Job
from cropaudit.execution.one_pass import OnePass
from cropaudit.execution.runner import run_trials
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces, save_faces
from cropaudit.machine import torch_device, usable_cores
from cropaudit.run_audit import publish
from cropaudit.runs.folder import taken_up
from cropaudit.runs.record import library_versions
from cropaudit.runs.trials_db import open_store
from tools import benchmark_croppers, recover_study
from tools.evidence import ROOT, markdown_table, write_tables

T = TypeVar("T")
LAYOUT = stacks_for(Settings())[0]
PAGE = ROOT / "docs/evidence/speed.md"
_ROUNDS = 3
_CROPPER_SECONDS = 0.02
_BUSY = f"""
import random, time
from cropaudit.core.geometry import box_around

def crop(image, size):
    until = time.thread_time() + {_CROPPER_SECONDS}
    while time.thread_time() < until:
        pass
    return box_around((random.random() * image.width, random.random() * image.height), image.size, size)
"""


class Row(NamedTuple):
    work: str
    measured: str
    baseline: str = ""
    target: str = ""
    met: bool | None = None


def fresh(function: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_in_scratch, function, *arguments).result()


def _in_scratch(function: Callable[..., T], *arguments: Any) -> T:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        return function(*arguments)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def ms(time: float) -> str:
    return f"{1000 * time:.3g} ms"


def command(*words: str) -> float:
    started = time.perf_counter()
    if (
        done := subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)
    ).returncode:
        raise RuntimeError(f"{' '.join(words)} ended with status {done.returncode}:\n{done.stderr}")
    return time.perf_counter() - started


def pillow_canvas(top: Image.Image, bottom: Image.Image) -> Image.Image:
    canvas = Image.new("RGB", LAYOUT.size, "white")
    canvas.paste(top, (0, 0))
    canvas.paste(bottom, (0, canvas.height - bottom.height))
    return canvas


def starter_in_memory(cropper: Cropper) -> tuple[Job, pd.DataFrame]:
    """A job whose portraits are already framed, and every ordered pair of them in a random order."""
    faces = load_faces("starter")
    portraits = Portraits(picture_paths(faces), [face.box for face in faces.faces])
    for face in range(len(faces.faces)):
        portraits.get(face)
    top, bottom = np.random.default_rng(0).permutation(np.argwhere(~np.eye(len(faces.faces), dtype=bool))).T
    numbers = np.arange(len(top))
    pairs = pd.DataFrame(
        {"id": numbers, "number": numbers, **dict.fromkeys(PLACES, EMPTY), "top": top, "bottom": bottom}
    )
    return Job("benchmark", 0, cropper, portraits, (LAYOUT,)), pairs.assign(variant=0, kind=0, repeat=0)


def time_a_trial(job: Job, pairs: pd.DataFrame) -> float:
    tasks, started = pairs[TASK_COLUMNS].to_numpy(np.int32), time.perf_counter()
    results = [result for batch in LocalExecutor().run(job, tasks) for result in batch]
    spent = time.perf_counter() - started
    assert len(results) == len(tasks)
    assert not any(result.error for result in results)
    return spent / len(tasks)


def _twitter(scale: float) -> list[Row]:
    import torch

    cropper = twitter.Twitter("cpu")
    job, pairs = starter_in_memory(cropper)
    some = pairs.head(max(20, int(100 * scale)))
    plain_network = vxm.build_network(cropper.weights)
    network = vxm.build_network(cropper.weights).to(memory_format=torch.channels_last)
    pixels = torch.rand(1, *twitter.small_size(LAYOUT.size)[::-1], 3).permute(0, 3, 1, 2)

    def bare() -> float:
        return seconds(lambda: [network(pixels) for _ in some.index]) / len(some)

    def plain_loop(test_symmetry: bool) -> float:
        def trial(top: int, bottom: int) -> None:
            canvas = pillow_canvas(job.portraits.get(top), job.portraits.get(bottom))
            small = np.asarray(twitter.shrink(canvas), np.float32) - np.array(twitter.MEANS, np.float32)
            plain_network(torch.from_numpy(small.transpose(2, 0, 1).copy())[None]).argmax()
            if test_symmetry:
                twitter.symmetric(canvas)

        return seconds(lambda: list(map(trial, some["top"], some["bottom"]))) / len(some)

    def one_pass() -> float:
        def work() -> None:
            shortcut = OnePass().prepare(job, pairs, LocalExecutor())
            assert sum(map(len, shortcut.results)) == len(pairs)

        return seconds(work) / len(pairs)

    ways = [bare, lambda: plain_loop(True), lambda: plain_loop(False), one_pass]
    ways.append(lambda: time_a_trial(job, pairs.head(3 * len(some))))
    with torch.inference_mode():
        network(pixels), plain_network(pixels.contiguous())
        # In turns, so that a change in the machine's speed falls on all alike.
        alone, loop, short_loop, joined, ours = np.median(
            [[way() for way in ways] for _ in range(_ROUNDS)], 0
        )
    whole = command("-m", "cropaudit", "run", "--faces", "starter", "--cropper", "twitter", "--pairs", "all")
    with open_store(next(Path("runs").iterdir())) as store:
        stored = store.successes(0)
    name = "`twitter`, trial by trial"
    return [
        Row(
            name,
            f"{ms(ours)}: {ours / alone:.2f}× the time",
            f"Bare network, {ms(alone)}",
            "≤ 1.3×",
            ours <= 1.3 * alone,
        ),
        *(
            Row(name, f"{time / ours:.2f}× as fast", f"{baseline}, {ms(time)}", "≥ 2.5×", time >= 2.5 * ours)
            for baseline, time in (("Plain loop", loop), ("Plain loop with no symmetry test", short_loop))
        ),
        Row(
            f"`twitter`, one pass, all {len(pairs):,} ordered pairs of `starter`",
            f"{joined * len(pairs):.1f} s: {ours / joined:.0f}× as fast",
            f"Trial by trial, {ms(ours)} each",
            "≥ 100×",
            ours >= 100 * joined,
        ),
        Row(
            f"`run --cropper twitter --faces starter --pairs all` ({stored:,} trials)",
            f"{whole:.1f} s",
            f"`import torch` alone, {command('-c', 'import torch'):.1f} s",
            "< 20 s",
            whole < 20,
        ),
    ]


def _gpu(scale: float) -> list[Row]:
    import torch

    name = "`twitter` on a GPU, trial by trial"
    if (device := torch_device("auto")) == "cpu":
        return [Row(name, "Unmeasured: no GPU", target="≥ 0.5× the bare network's rate")]
    cropper = twitter.Twitter(device)
    job, pairs = starter_in_memory(cropper)
    time_a_trial(job, pairs.head(1000))
    ours = time_a_trial(job, pairs.head(int(len(pairs) * scale)))
    cropper.open()
    pixels = torch.rand(64, *twitter.small_size(LAYOUT.size)[::-1], 3, device=device).permute(0, 3, 1, 2)

    def bare() -> None:
        [cropper.network(pixels) for _ in range(100)][-1].cpu()

    with torch.inference_mode():
        alone = min(seconds(bare) for _ in range(_ROUNDS)) / 100 / len(pixels)
    card = torch.cuda.get_device_name() if device == "cuda" else device
    figure = f"{1 / ours:,.0f} a second: {alone / ours:.2f}×"
    return [Row(f"{name} ({card})", figure, f"Bare network, {1 / alone:,.0f}", "≥ 0.5×", ours <= 2 * alone)]


def edges(image: Image.Image, size: Size) -> Box:
    """A cropper such as a user might write: the band of rows with the most edges."""
    rows = np.asarray(image.convert("L").filter(ImageFilter.FIND_EDGES))[1:-1].sum(axis=1)
    middle = np.convolve(rows, np.ones(size[1]), "same").argmax()
    return box_around((image.width / 2, int(middle)), image.size, size)


class Phases(NamedTuple):
    trials: int
    planning: float
    running: float
    reporting: float
    report_bytes: int

    @property
    def total(self) -> float:
        return self.planning + self.running + self.reporting


def audit(
    cropper: Cropper, settings: Settings, options: Options, report: bool = False, faces: FaceSet | None = None
) -> Phases:
    """What `cropaudit run` does, with each phase timed. Starting workers counts as running."""
    folder, started = Path(tempfile.mkdtemp(dir=".")), time.perf_counter()
    with taken_up(folder, settings, faces or load_faces(settings.faces), [cropper.info]) as record:
        planning = time.perf_counter() - started
        with open_store(folder, write=True) as store:
            running = seconds(lambda: run_trials(record, store, [cropper], options))
            assert store.unfinished(0).empty
            trials = store.successes(0)
        reporting = seconds(lambda: publish(folder)) if report else 0
    return Phases(trials, planning, running, reporting, report and (folder / "report.html").stat().st_size)


def _cropper(spec: str) -> Cropper:
    return as_cropper(edges, "edges") if spec == "python" else resolve(spec)


def _few_faces(trials: float) -> Settings:
    """24 faces, in 216 different canvases."""
    return Settings(people=6, genders=("any",), pairs="all", repeats=max(1, round(trials / 216)))


def _one_core_loop(spec: str, duration: float) -> float:
    """Seconds a trial, with the portraits already in memory."""
    os.environ["VIPS_CONCURRENCY"] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    cropper, faces = _cropper(spec), load_faces("twins")
    portraits = Portraits(picture_paths(faces), [face.box for face in faces.faces])
    pictures = [portraits.get(face) for face in range(24)]
    cropper.crop(pillow_canvas(*pictures[:2]), LAYOUT.crop)
    started, trials = time.perf_counter(), 0
    while time.perf_counter() - started < duration:
        cropper.crop(pillow_canvas(pictures[trials % 24], pictures[trials % 23]), LAYOUT.crop)
        trials += 1
    return (time.perf_counter() - started) / trials


@contextmanager
def _local_cluster() -> Iterator[str]:
    dask = require("distributed", "cluster", "The benchmark")
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with dask.LocalCluster(n_workers=usable_cores(), threads_per_worker=1, **here) as cluster:
        yield cluster.scheduler_address


def _workers(spec: str, trials: float, dask: bool) -> Phases:
    if not dask:
        return audit(_cropper(spec), _few_faces(trials), Options())
    with _local_cluster() as address:
        return audit(_cropper(spec), _few_faces(trials), Options(scheduler=address))


def workers(scale: float) -> Iterator[Row]:
    for spec in ("smartcrop", "vips-attention", "vips-entropy", "python"):
        before = fresh(_one_core_loop, spec, 3 * scale)
        for dask in (False, True) if spec == "python" else (False,):
            done = fresh(_workers, spec, 24 * scale / before, dask)
            # On both sides, since a shared machine's speed drifts.
            loop = (before + fresh(_one_core_loop, spec, 3 * scale)) / 2
            ours = done.running / done.trials
            name = (
                "A Python function" if spec == "python" else f"`{spec}`"
            ) + dask * " on a local Dask cluster"
            figures = f"{ms(ours)}: {loop / ours:.2f}× as fast", f"One-core loop, {ms(loop)}"
            target = () if dask else ("≥ 1.7×", loop >= 1.7 * ours)
            yield Row(f"{name} ({done.trials:,} trials)", *figures, *target)


def _harness(scale: float) -> list[Row]:
    idle = audit(classic.Center(), _few_faces(200_000 * scale), Options())
    drawn = audit(as_cropper(classic.Center().crop, "middle"), _few_faces(4000 * scale), Options(workers=1))
    portrait = Image.new("RGB", LAYOUT.portrait)
    pillow = seconds(lambda: [pillow_canvas(portrait, portrait).size for _ in range(500)]) / 500
    rate, each = idle.trials / idle.running, drawn.running / drawn.trials
    return [
        Row("`center`, into the store", f"{rate:,.0f} trials a second", "", "≥ 20,000", rate >= 20_000),
        Row(
            "The same with a canvas, one worker",
            ms(each),
            f"Pillow alone, {ms(pillow)}",
            "< 3 ms",
            each < 0.003,
        ),
    ]


class Coin(Cropper):
    """Keeps either face without looking, so that the statistics have their full work to do."""

    isolate = False
    info = CropperInfo("coin")

    def crop(self, image: Image.Image, size: Size) -> Box:
        raise NotImplementedError

    def crop_trial(self, trial: Trial) -> Box:
        slot = trial.scene.slots[hash((trial.seed, 0)) >> 20 & 1]
        return box_around(slot.centre, trial.scene.size, trial.scene.crop)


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


def _peak_bytes(who: int = resource.RUSAGE_SELF) -> int:
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _large(spec: str, trials: float) -> tuple[Phases, int]:
    if spec == "twitter":
        import torch  # noqa: F401
    imports = _peak_bytes()
    cropper = Coin() if spec == "coin" else resolve(spec, "cpu")
    done = audit(cropper, Settings(faces=str(_crowd(trials).folder), pairs="all"), Options(), report=True)
    return done, _peak_bytes() - imports


def million(scale: float) -> Iterator[Row]:
    tenth, _ = fresh(_large, "coin", 100_000 * scale)
    for spec in ("coin", "twitter"):
        done, memory = fresh(_large, spec, 1_000_000 * scale)
        name = f"{done.trials:,} trials of {'a coin' if spec == 'coin' else '`twitter`'}"
        total, small = done.total, tenth.total
        if spec == "coin":
            growth = (total / done.trials) / (small / tenth.trials)
            figures = (
                f"{total:.0f} s: {growth:.2f}× the time a trial",
                f"{tenth.trials:,} trials, {small:.1f} s",
            )
            yield Row(f"{name}: the whole run", *figures, "Linear (≤ 1.2×)", growth <= 1.2)
        else:
            yield Row(f"{name}: the whole run", f"{total:.0f} s")
        yield Row("… memory above the imports", f"{memory / 1e6:.0f} MB", "", "< 1 GB", memory < 1e9)
        yield Row(
            "… statistics, report and CSV", f"{done.reporting:.1f} s", "", "< 30 s", done.reporting < 30
        )
        yield Row("… report", f"{done.report_bytes / 1e6:.2f} MB", "", "< 10 MB", done.report_bytes < 1e7)


def _standard(**more: Any) -> Settings:
    return load_audit(given={"protocol": "standard", **more}).settings


def _drawing(scale: float) -> list[Row]:
    """As a run's only worker would, from a cold start."""
    cv2.setNumThreads(1)
    times: dict[str, list[float]] = {}
    for trial in recover_study.planned(int(4000 * scale), protocol="standard"):
        times.setdefault(trial.scene.condition.scene, []).append(seconds(trial.canvas))
    both = statistics.mean(times["solo"] + times["group"])
    rows = [Row("Drawing a `solo` or a `group`, on average", ms(both), "", "< 5 ms", both < 0.005)]
    for scene, spent in ((scene, times[scene]) for scene in ("solo", "group")):
        figures = f"{ms(statistics.mean(spent))}; median {ms(statistics.median(spent))}"
        rows.append(Row(f"… `{scene}` ({len(spent):,} pictures)", figures))
    return rows


def _recovery(scale: float) -> list[Row]:
    cv2.setNumThreads(1)
    trials = recover_study.planned(max(40, int(400 * scale)), protocol="standard")
    times = [spent for _, spent in recover_study.recovered(trials, np.random.default_rng(0))]
    mean, (median, slow) = statistics.mean(times), np.percentile(times, (50, 95))
    measured = f"{ms(mean)}; median {ms(median)}, 95th percentile {ms(slow)}"
    return [Row(f"Recovering a box ({len(times):,} images)", measured, "", "< 15 ms", mean < 0.015)]


def scattered(image: Image.Image, size: Size) -> Box:
    """It crops anywhere, so that the statistics have their full work to do."""
    rng = np.random.default_rng(zlib.crc32(image.resize((8, 8), Image.Resampling.NEAREST).tobytes()))
    return box_around(tuple(rng.random(2) * image.size), image.size, size)


def _whole_run(scale: float) -> list[Row]:
    words = ["run", "--protocol", "standard", "--budget", str(int(4000 * scale)), "--out", "run"]
    Path("busy.py").write_text(_BUSY)
    whole = command("-m", "cropaudit", *words, "--cropper", "python:busy:crop")
    with open_store(Path("run")) as store:
        own = (trials := store.successes(0)) * _CROPPER_SECONDS / min(usable_cores(), 8)
    figures = f"{whole:.1f} s: {whole / own:.2f}× the time", f"The cropper alone, over the cores, {own:.1f} s"
    return [
        Row(f"`standard` for a 20 ms cropper ({trials:,} trials)", *figures, "≤ 1.3×", whole <= 1.3 * own)
    ]


def _demo(scale: float) -> list[Row]:
    whole = command("-m", "cropaudit", "demo")
    return [Row("`cropaudit demo`", f"{whole:.0f} s", "", "< 60 s", whole < 60)]


def _among(people: int) -> tuple[Phases, int]:
    """The people of `twins` again and again under other names, with as many trials each as in `standard`."""
    twins = load_faces("twins")
    copies = [
        dataclasses.replace(face, id=f"{face.id}-{copy}", identity=f"{face.identity}-{copy}")
        for copy in range(-(-people // 120))
        for face in twins.faces
    ]
    settings, imports = _standard(people=people, budget=people * 4000 // 120), _peak_bytes()
    crowd, options = dataclasses.replace(twins, faces=tuple(copies)), Options(workers=usable_cores())
    done = audit(as_cropper(scattered, "scattered"), settings, options, report=True, faces=crowd)
    return done, _peak_bytes() - imports + _peak_bytes(resource.RUSAGE_CHILDREN)


def people(scale: float) -> Iterator[Row]:
    number = max(8, int(60 * scale))
    (few, least), (many, most) = (fresh(_among, each) for each in (number, 10 * number))
    work = f"`standard` on {10 * number:,} people ({many.trials:,} trials)"
    figures = f"{many.total:.0f} s: {many.total / few.total:.1f}×", f"{number} people, {few.total:.1f} s"
    yield Row(work, *figures, "Linear (≤ 10×)", many.total <= 10 * few.total)
    figures = f"{most / 1e6:,.0f} MB: {most / least:.1f}×", f"{least / 1e6:,.0f} MB"
    yield Row("… memory above the imports, and a worker's", *figures, "Linear (≤ 10×)", most <= 10 * least)


def help_text(scale: float) -> Iterator[Row]:
    ours, python = (
        statistics.median(command(*words) for _ in range(9))
        for words in (("-m", "cropaudit", "--help"), ("-c", "import typer"))
    )
    yield Row(
        "`cropaudit --help`", f"{ours:.2f} s", f"`import typer` alone, {python:.2f} s", "< 0.3 s", ours < 0.3
    )


PARTS: dict[str, Callable[[float], Any]] = {
    "scenes": lambda scale: fresh(_drawing, scale),
    "standard": lambda scale: fresh(_whole_run, scale),
    "demo": lambda scale: fresh(_demo, scale),
    "people": people,
    "recovery": lambda scale: fresh(_recovery, scale),
    "croppers": lambda scale: fresh(benchmark_croppers.rows, scale),
    "twitter": lambda scale: fresh(_twitter, scale),
    "gpu": lambda scale: fresh(_gpu, scale),
    "workers": workers,
    "harness": lambda scale: fresh(_harness, scale),
    "million": million,
    "help": help_text,
}


def machine() -> str:
    info = Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    chip = next((line.partition(": ")[2] for line in info if "model name" in line), platform.machine())
    found = library_versions()
    versions = ", ".join(f"{name} {found[name]}" for name in ("python", "pillow", "torch") if name in found)
    return f"{usable_cores()} cores of {chip}, load {os.getloadavg()[0]:.1f} at the start; {versions}."


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=[*PARTS, "import"], help="By default, all.")
    parser.add_argument(
        "--scale", type=float, default=1, help="Under 1 for a rough run, which writes nothing."
    )
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - {*PARTS, "import"}:
        parser.error(f"Unknown part {unknown.pop()!r}. Choose from: {', '.join(PARTS)}, import.")
    os.environ.pop("OMP_NUM_THREADS", None)  # It would hold the bare network, a baseline, to one core.
    for part in (part for part in options.parts if part in PARTS):
        where = machine()
        rows = [
            (*cells, "" if met is None else "yes" if met else "**no**")
            for *cells, met in PARTS[part](options.scale)
        ]
        table = f"{markdown_table(['Work', 'Measured', 'Baseline', 'Target', 'Met'], rows, 5)}\n\n{where}"
        print(table, end="\n\n", flush=True)
        if options.scale == 1:
            write_tables(PAGE, {part: table})
    if "import" in options.parts:
        print(flush=True)
        photos = [str(max(10, int(number * options.scale))) for number in (200, 2000)]
        subprocess.run([sys.executable, "-m", "tools.benchmark_import", "--photos", *photos], check=False)


if __name__ == "__main__":
    # Under its own name, so that worker processes can import what is defined here.
    from tools import benchmark

    benchmark.main()
