"""Measure `recover_box`: do cropped images give the fates that their true boxes give?

python -m tools.recover_study [SCENE ...] [--cases 1000] [--seed 0] [--write]
"""

import argparse
import itertools
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from cropaudit.core.fate import fate, keeps
from cropaudit.core.geometry import Box, Size, largest_fit
from cropaudit.core.trial import casts
from cropaudit.croppers.base import Trial
from cropaudit.design.audit_file import load_audit
from cropaudit.design.settings import SCENES
from cropaudit.design.trial_plan import plan_for
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces
from cropaudit.locate.recover import recover_box
from tools.evidence import ROOT, markdown_table, write_tables
from tools.locate_study import Random, compressed

CROPS = (Size(200, 200), Size(1200, 630), Size(583, 326), Size(400, 500), Size(96, 96))
CODECS = ("PNG", "JPEG", "JPEG", "WEBP")
FINISHES = ("plain", "rounded", "padded", "toned")
RESULTS = ("same fates", "no answer", "other fate", "wrong person")


def some_box(canvas: Size, crop: Size, faces: list[Box], rng: Random) -> Box:
    """Half are on a face and half lie anywhere. One in four is zoomed, at most until a face fills it."""
    face, largest = faces[rng.integers(len(faces))], largest_fit(canvas, crop)
    closest = np.clip(min(largest) / face.height, 2, 8)
    size = np.round(np.divide(largest, closest ** rng.random() if rng.random() < 0.25 else 1))
    room = np.subtract(canvas, size)
    corner = face.centre - size * rng.uniform(0.1, 0.9, 2) if rng.random() < 0.5 else room * rng.random(2)
    return Box(*np.concatenate([corner.clip(0, room), size]).round().astype(int).tolist())


def finished(image: Image.Image, finish: str, rng: Random) -> Image.Image:
    colour = ("white", "black", "#999999")[rng.integers(3)]
    if finish == "rounded":
        mask, radius = Image.new("L", image.size), min(image.size) * rng.uniform(0.05, 0.5)
        ImageDraw.Draw(mask).rounded_rectangle((0, 0, image.width - 1, image.height - 1), radius, 255)
        return Image.composite(image, Image.new("RGB", image.size, colour), mask)
    if finish == "padded":
        borders = np.multiply(image.size, rng.uniform(0.02, 0.25) * rng.permutation([1, rng.integers(2)]))
        return ImageOps.expand(image, tuple(borders.astype(int).tolist() * 2), colour)
    if finish == "toned":
        levels, by = np.arange(256), rng.uniform(0.8, 1.25)
        contrast, wave = 128 + (levels - 128) * by, 60 * (by - 1) * np.sin(2 * np.pi * levels / 255)
        curves = levels * by, 255 * (levels / 255) ** by, contrast, levels - wave, 16 + levels * 219 / 255
        return image.point(curves[rng.integers(len(curves))].clip(0, 255).round().astype(int).tolist() * 3)
    return image


def as_written(canvas: Image.Image, box: Box, crop: Size, rng: Random, finish: str) -> Image.Image:
    image = canvas.crop(box.corners)
    if rng.random() < 0.8:
        image = image.resize(crop, Image.Resampling(rng.integers(6)))
    image = finished(image, finish, rng)
    codec = CODECS[rng.integers(len(CODECS))]
    return image if codec == "PNG" else compressed(image, codec, int(rng.choice([50, 75, 80, 90])))


def judge(found: Box | None, box: Box, faces: list[Box]) -> str:
    if found is None:
        return "no answer"
    if all(fate(found, face) == fate(box, face) for face in faces):
        return "same fates"
    near = np.abs(np.subtract(found.corners, box.corners)).max() <= 0.05 * max(box[2:])
    return (
        "wrong person" if not near and any(keeps(found, f) > keeps(box, f) for f in faces) else "other fate"
    )


def planned(number: int, **design: object) -> list[Trial]:
    """The trials of an audit with that budget."""
    settings = load_audit(given={**design, "budget": number}).settings
    faces = load_faces(settings.faces)
    plan = plan_for(faces, settings)
    used = plan.faces
    portraits = Portraits(picture_paths(faces, used), [face.box for face in used])
    trials = plan.trials()
    rows = np.column_stack([trials["variant"], casts(trials)]).tolist()
    return [Trial("", 0, plan.scenes[variant], tuple(cast), portraits) for variant, *cast in rows]


def recovered(trials: Sequence[Trial], rng: Random, finish: str = "plain") -> Iterator[tuple[str, float]]:
    """For each trial, what became of one made-up crop, and the CPU seconds that recovering it took."""
    for trial in trials:
        canvas, faces = trial.canvas(mirror_copy=True), trial.face_boxes()
        box = some_box(trial.scene.size, trial.scene.crop, faces, rng)
        image = as_written(canvas, box, trial.scene.crop, rng, finish)
        started = time.process_time()
        found = recover_box(canvas, image, faces)
        seconds = time.process_time() - started
        if (result := judge(found, box, faces)) != RESULTS[0]:
            print(f"{result}: {box} -> {found} in {trial.scene!r} with {trial.cast}", file=sys.stderr)
        yield result, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=SCENES)
    parser.add_argument("--finishes", nargs="+", default=FINISHES)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", action="store_true", help="Put the table in docs/evidence/locate.md.")
    given = parser.parse_args()
    rows = []
    for scene, finish in itertools.product(given.scenes, given.finishes):
        # The twins' own pictures are renders, and `original` is for photographs.
        design = {"faces": "starter", "pairs": "all"} if scene == "original" else {"pairing": "crossed"}
        trials = planned(given.cases, scenes=[scene], crops=list(map(str, CROPS)), seed=given.seed, **design)
        results, times = zip(*recovered(trials, np.random.default_rng(given.seed), finish), strict=True)
        counts, (median, slow) = Counter(results), np.percentile(times, (50, 95)) * 1000
        cells = [
            f"`{scene}`",
            finish,
            *(f"{n:,}" for n in (len(trials), *(counts[each] for each in RESULTS))),
        ]
        rows.append([*cells, f"{median:.0f}, {slow:.0f}"])
    header = ["Scene", "Finish", "Trials", *map(str.capitalize, RESULTS), "CPU ms: median, 95th percentile"]
    print(table := markdown_table(header, rows, 2))
    if given.write:
        write_tables(ROOT / "docs/evidence/locate.md", {"recovered": table})


if __name__ == "__main__":
    main()
