"""What auditing a library costs without edits, and how that grows with the library."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from PIL import Image

from cropaudit.assets import cache_folder
from cropaudit.cropper_specs import resolve
from cropaudit.design.audit_file import load_audit
from cropaudit.faces.detection import Detector
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import load_faces
from cropaudit.images.reading import load_image
from tools.benchmark_timing import CORES, Row, Spent, fresh, ms, python, seconds, trials_in

PHOTOS = "CROPAUDIT_BENCHMARK_PHOTOS"
"""The variable that names a folder of real photographs."""
_CROPPER, _SAMPLE = "vips-attention", 100
_SMALL, _PORTRAIT = (240, 160), (66, 100)


def make_photos(folder: Path, number: int) -> None:
    """Each has one or two of the twins on a random wash of colour, so no two are near copies."""
    faces, rng = load_faces("twins"), np.random.default_rng(0)
    people = [load_image(path).resize(_PORTRAIT) for path in picture_paths(faces, faces.faces[::5])]
    folder.mkdir()
    for index in range(number):
        photo = Image.fromarray(rng.integers(256, size=(6, 9, 3), dtype=np.uint8)).resize(_SMALL)
        for half in rng.permutation(2)[: rng.integers(1, 3)]:
            photo.paste(people[rng.integers(len(people))], (120 * half + rng.integers(54), rng.integers(60)))
        photo.save(folder / f"{index:05}.jpg")


def _run(folder: Path, cropper: str) -> Spent:
    """With no face remembered from an earlier run. The detector's weights are fetched first."""
    Detector()
    memory = cache_folder()
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, CROPAUDIT_CACHE=cache):
        if (memory / "yunet").is_dir():
            shutil.copytree(memory / "yunet", Path(cache, "yunet"))
        words = ["run", "--library", folder, "--cropper", cropper, "--no-edits", "--out", "run"]
        return python("-m", "cropaudit", *words)


def _least_work(files: list[Path]) -> np.ndarray:
    """Seconds a photograph on one core: decoding, finding faces, and cropping at each size."""
    os.environ["VIPS_CONCURRENCY"] = "1"
    cv2.setNumThreads(1)
    detector, cropper, crops = Detector(), resolve(_CROPPER), load_audit().settings.crop_sizes

    def times(file: Path) -> tuple[float, float, float]:
        image = load_image(file)
        return (
            seconds(lambda: load_image(file)),
            seconds(lambda: detector.find_all(image)),
            seconds(lambda: [cropper.crop(image, size) for size in crops]),
        )

    times(files[0])
    return np.mean([times(file) for file in files[:: max(1, len(files) // _SAMPLE)]], axis=0)


def _overhead(scale: float) -> Row:
    if given := os.environ.get(PHOTOS):
        files = sorted(Path(given).glob("*.jpg"))
        Path("photos").mkdir()
        for file in files[: max(10, int(len(files) * scale))]:
            shutil.copy(file, "photos")
    else:
        make_photos(Path("photos"), int(600 * scale))
    files = sorted(Path("photos").resolve().iterdir())
    parts, whole = fresh(_least_work, files), _run(Path("photos"), _CROPPER).seconds
    least, (decoding, finding, cropping) = parts.sum() * len(files) / CORES, map(ms, parts)
    return (
        f"`{_CROPPER}` on {len(files):,} {'real' if given else 'made-up'} photographs",
        f"{whole:.1f} s: {whole / least:.2f}×",
        f"Decoding ({decoding}), finding faces ({finding}) and cropping ({cropping}), over the cores, "
        f"{least:.1f} s",
    )


def _growing(number: int) -> tuple[Spent, int]:
    make_photos(Path("photos"), number)
    return _run(Path("photos"), "python:tools.benchmark_stand_ins:takes_nothing"), trials_in(Path("run"))


def rows(scale: float) -> Iterator[Row]:
    yield fresh(_overhead, scale)
    number = max(10, int(600 * scale))
    (few, some), (many, trials) = (fresh(_growing, each) for each in (number, 10 * number))
    yield (
        f"{10 * number:,} made-up photographs, {trials:,} trials",
        f"{many.seconds:.0f} s: {many.seconds / few.seconds:.1f}×",
        f"{number:,} photographs, {some:,} trials, {few.seconds:.1f} s",
    )
    grown = f"{many.megabytes:,.0f} MB: {many.megabytes / few.megabytes:.2f}×"
    yield "… the memory of the largest process", grown, f"{few.megabytes:,.0f} MB"
