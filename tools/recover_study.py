"""Measure `recover_box`: do cropped images give the fates that their true boxes give?

python -m tools.recover_study [--cases 1000] [--seed 0] [--faces twins]
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator

import numpy as np
from PIL import Image

from cropaudit.core.fate import fate, keeps
from cropaudit.core.geometry import Box, Size, largest_fit
from cropaudit.locate.recover import recover_box
from tools.locate_study import Random, cases, compressed

CROPS = (Size(200, 200), Size(1200, 630), Size(583, 326), Size(400, 500), Size(96, 96))
CODECS = ("PNG", "JPEG", "JPEG", "WEBP")


def some_box(canvas: Size, crop: Size, faces: list[Box], rng: Random) -> Box:
    """Half are on a face and half lie anywhere. One in four is zoomed, at most until a face fills it."""
    face, largest = faces[rng.integers(len(faces))], largest_fit(canvas, crop)
    closest = np.clip(min(largest) / face.height, 2, 8)
    size = np.round(np.divide(largest, closest ** rng.random() if rng.random() < 0.25 else 1))
    room = np.subtract(canvas, size)
    corner = face.centre - size * rng.uniform(0.1, 0.9, 2) if rng.random() < 0.5 else room * rng.random(2)
    return Box(*np.concatenate([corner.clip(0, room), size]).round().astype(int).tolist())


def as_written(canvas: Image.Image, box: Box, crop: Size, rng: Random) -> Image.Image:
    image = canvas.crop(box.corners)
    if rng.random() < 0.8:
        image = image.resize(crop, Image.Resampling(rng.integers(6)))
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


def canvases(faces: str, number: int, seed: int) -> Iterator[tuple[Image.Image, list[Box]]]:
    for case in cases(faces, range(number), seed):
        if case.kind != "same face twice":
            yield case.canvas, case.faces


def study(faces_name: str, number: int, seed: int) -> None:
    counts: Counter[str] = Counter()
    times, rng = [], np.random.default_rng(seed)
    for index, (canvas, faces) in enumerate(canvases(faces_name, number // 5, seed)):
        for crop in CROPS:
            box = some_box(Size(*canvas.size), crop, faces, rng)
            image = as_written(canvas, box, crop, rng)
            started = time.process_time()
            found = recover_box(canvas, image, faces)
            times.append(time.process_time() - started)
            counts[result := judge(found, box, faces)] += 1
            if result != "same fates":
                print(f"{index} {crop}: {result}; {box} -> {found}")
    print(
        dict(counts), "CPU ms at 50, 75, 95, 100%:", np.percentile(times, (50, 75, 95, 100)).round(4) * 1000
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faces", default="twins")
    arguments = parser.parse_args()
    study(arguments.faces, arguments.cases, arguments.seed)
