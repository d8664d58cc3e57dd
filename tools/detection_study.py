"""Count the faces that the detector misses and invents in `wider`, beside one plain pass of YuNet."""

import argparse
import hashlib
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from cropaudit import progress
from cropaudit.core.geometry import Box
from cropaudit.core.library import SMALLEST_SUBJECT
from cropaudit.faces.detection import Detector, yunet_path
from cropaudit.images.reading import load_image
from tools.evidence import ROOT, markdown_table, write_tables

Finder = Callable[[Image.Image], list[Box]]
SIDES = ["left", "top", "width", "height"]
TONES = {"I and II": ("I", "II"), "III and IV": ("III", "IV"), "V and VI": ("V", "VI")}
_SAME_FACE = 0.3
"""Intersection over union."""


def half(wider: Path, held_out: bool = True) -> pd.DataFrame:
    """The faces of half of the photographs, in order of the names' hashes. Settings came from the other."""
    faces = pd.read_csv(wider / "faces.csv")
    digests = faces["file"].map(lambda name: hashlib.sha256(name.encode()).hexdigest())
    chosen = digests.map(lambda digest: int(digest, 16) % 2 == held_out)
    return faces.loc[digests[chosen].sort_values(kind="stable").index]


def plain_pass() -> Finder:
    network = cv2.FaceDetectorYN.create(str(yunet_path()), "", (0, 0), 0.6)

    def find(image: Image.Image) -> list[Box]:
        network.setInputSize(image.size)
        rows = network.detect(cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR))[1]
        return [] if rows is None else [Box(*row) for row in rows[:, :4].round().astype(int).tolist()]

    return find


def matches(true: np.ndarray, found: np.ndarray) -> np.ndarray:
    """By true box and found box, whether they are the same face."""
    a, b = true[:, None], found[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=2)
    return shared >= _SAME_FACE * (a[..., 2:].prod(axis=2) + b[..., 2:].prod(axis=2) - shared)


def turned(image: Image.Image, boxes: np.ndarray, degrees: int) -> tuple[Image.Image, np.ndarray]:
    """The picture turned anticlockwise, and each box moved to where its centre went."""
    new = image.rotate(degrees, Image.Resampling.BILINEAR, expand=True)
    turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]
    centres = (boxes[:, :2] + boxes[:, 2:] / 2 - np.divide(image.size, 2)) @ turn.T + np.divide(new.size, 2)
    sizes = boxes[:, [3, 2] if degrees > 45 else [2, 3]]
    return new, np.hstack([centres - sizes / 2, sizes])


def measure(wider: Path, faces: pd.DataFrame, finders: dict[str, Finder], degrees: int) -> list[list[object]]:
    """A row of the table for each finder."""
    faces, photos = faces.assign(**dict.fromkeys(finders, False)), faces.groupby("file", sort=False)
    false, seconds = dict.fromkeys(finders, 0), dict.fromkeys(finders, 0.0)
    with progress.bar(f"Turned by {degrees}°", len(photos)) as advance:
        for file, rows in photos:
            image, true = turned(load_image(wider / "photos" / file), rows[SIDES].to_numpy(), degrees)
            for name, find in finders.items():
                start = time.process_time()
                found = np.reshape(find(image), (-1, 4))
                seconds[name] += time.process_time() - start
                same = matches(true, found)
                faces.loc[rows.index, name] = ~same.any(axis=1)
                false[name] += int((~same.any(axis=0) & (found[:, 3] >= SMALLEST_SUBJECT)).sum())
            advance(1)
    large = faces[faces["height"] >= SMALLEST_SUBJECT]
    groups = [*(large[large["fitzpatrick"].isin(types)] for types in TONES.values()), large]
    return [
        [f"{len(photos)}, turned {degrees}°" if degrees else f"{len(photos)}, upright", name]
        + [f"{group[name].mean():.1%} of {len(group):,}" for group in groups]
        + [false[name], f"{1000 * seconds[name] / len(photos):.0f}"]
        for name in finders
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wider", type=Path, help="the folder with photos/ and faces.csv")
    parser.add_argument("--turned", type=int, default=80, help="how many photographs are also turned")
    wider, count = vars(parser.parse_args()).values()
    cv2.setNumThreads(1)
    detector, faces = Detector(), half(wider)
    finders = {
        "`find_all`": lambda image: [face.box for face in detector.find_all(image)],
        "Plain pass": plain_pass(),
    }
    few = faces[faces["file"].isin(faces["file"].unique()[:count])]
    with progress.showing():
        rows = [
            row
            for part, by in ((faces, 0), (few, 45), (few, 90))
            for row in measure(wider, part, finders, by)
        ]
    header = [
        "Photographs",
        "Detector",
        *(f"Missed, {tone}" for tone in (*TONES, "all")),
        "False finds",
        "CPU ms",
    ]
    write_tables(ROOT / "docs/evidence/detection.md", {"misses": (table := markdown_table(header, rows, 2))})
    print(table)


if __name__ == "__main__":
    main()
