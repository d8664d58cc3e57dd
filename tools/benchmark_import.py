"""Time `cropaudit faces import` on one-megapixel photos, and read its peak memory.

    python -m tools.benchmark_import [--photos 200 2000] [--workers 2]

The photos are `starter`'s, each cut and exposed a little differently and saved as a 1000 px JPEG, so that
every file is decoded and measured. The time is the whole command's, from start-up to the written set.
"""

import argparse
import json
import os
import random
import sys
import tempfile
from pathlib import Path

from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import load_faces
from cropaudit.images.reading import load_image
from tools.benchmark_timing import python

_SIDE = 1000
_TARGET = 15
_FLAT = 1.25


def make_photos(folder: Path, number: int) -> None:
    originals, draws = picture_paths(load_faces("starter")), random.Random(0)
    folder.mkdir()
    for index in range(number):
        image = load_image(originals[index % len(originals)])
        left, top = (draws.randrange(side - _SIDE + 1) for side in image.size)
        gain = draws.uniform(0.9, 1)
        photo = image.crop((left, top, left + _SIDE, top + _SIDE)).point(
            [round(v * gain) for v in range(256)] * 3
        )
        photo.save(folder / f"{index:05d}.jpg", quality=90)


def timed_import(folder: Path, out: Path, workers: int) -> tuple[int, float, float, float]:
    """Faces kept, seconds, CPU seconds and peak megabytes."""
    spent = python("-m", "cropaudit", "faces", "import", folder, "--out", out, "--json", "--workers", workers)
    return json.loads(spent.printed)["faces"], spent.seconds, spent.cpu, spent.megabytes


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--photos", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start, {options.workers} workers")
    print("| Photos | Kept | Photos a second | CPU time a photo | Peak memory |\n" + "|--:" * 5 + "|")
    rates, peaks = [], []
    for number in options.photos:
        with tempfile.TemporaryDirectory() as scratch:
            make_photos(Path(scratch, "photos"), number)
            faces, seconds, cpu, peak = timed_import(
                Path(scratch, "photos"), Path(scratch, "set"), options.workers
            )
        rates.append(number / seconds)
        peaks.append(peak)
        cells = (
            f"{number:,}",
            f"{faces:,}",
            f"{rates[-1]:.1f}",
            f"{1000 * cpu / number:.0f} ms",
            f"{peak:.0f} MB",
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    if min(rates) < _TARGET or max(peaks) > _FLAT * min(peaks):
        sys.exit(f"Missed: at least {_TARGET} photos a second, with peak memory within {_FLAT - 1:.0%}.")


if __name__ == "__main__":
    main()
