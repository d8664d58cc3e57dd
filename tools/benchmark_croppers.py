"""What `process:` costs, in CPU time, so that a busy machine changes little. A part of tools/benchmark.py."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from cropaudit.cropper_specs import resolve
from cropaudit.croppers.base import Trial
from cropaudit.croppers.process import save_quickly
from tools import platforms
from tools.recover_study import planned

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


def rows(scale: float) -> list[tuple[str, str, str, str, bool]]:
    os.environ.update(platforms.installed_croppers(), VIPS_CONCURRENCY="1")
    trials = planned(max(40, int(200 * scale)), protocol="standard")
    with tempfile.TemporaryDirectory() as scratch:
        own, ours = (
            1000 * each / len(trials) for each in (own_loop(trials, Path(scratch)), through_process(trials))
        )
    work = f"sharp through `process:`, in CPU time ({len(trials)} trials of `standard`)"
    measured = f"{ours:.1f} ms: {ours / own:.2f}× the time"
    return [(work, measured, f"Its own loop over the same files, {own:.1f} ms", "≤ 1.5×", ours <= 1.5 * own)]
