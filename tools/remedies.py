"""Measure each remedy on real photographs and on twins, and write the tables of docs/evidence/remedies.md.

Audits resume where they stopped. Delete `--out` to measure again.
"""

import argparse
import copy
import hashlib
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import torch

import cropaudit
from cropaudit import progress
from cropaudit.cli.commands.unlearn import BUDGET, STEPS
from cropaudit.cropper_specs import split_network
from cropaudit.croppers.unlearned import SplitNetwork, unlearned
from cropaudit.images.reading import load_image
from cropaudit.unlearn.unlearning import Unlearning
from tools.detection_study import half, plain_pass
from tools.evidence import ROOT, markdown_table, write_tables

PAGE = ROOT / "docs/evidence/remedies.md"
GUARDED = ("twitter+faces", "vips-attention+faces")
EDITED, TIMED = 80, 60
"""Photographs, for the parts that are slow."""

Json = Mapping[str, Any]


class Study:
    """Each part gives tables of the page, by name."""

    def __init__(self, wider: Path, out: Path, workers: int) -> None:
        self._wider, self._out, self._workers = wider, out, workers

    def crops(self) -> Iterator[tuple[str, str]]:
        croppers = ["center", "face-first", "vips-attention", *GUARDED]
        yield "crops", _crop_table(self._audit("crops", croppers, **self._library(), edits=False))

    def network(self) -> Iterator[tuple[str, str]]:
        with closing(split_network("twitter", "cpu")) as frozen:
            frozen.open()
            if not (file := self._out / "twitter.safetensors").exists():
                Unlearning(frozen, "twins", 0, BUDGET, self._workers).fit("categories", STEPS, file)
            own = _sharing_features(frozen)
            croppers = [
                own,
                unlearned(f"unlearned:{file}", self._out, lambda _: own),
                own.with_temperature(1),
            ]
            results = self._audit("network", croppers, **self._library(EDITED))
        names = ("twitter", "unlearned:", "--temperature 1")
        results = [{**result, "cropper": name} for result, name in zip(results, names, strict=True)]
        yield "network-crops", _crop_table(results)
        yield "network-edits", _edit_table(results)

    def twins(self) -> Iterator[tuple[str, str]]:
        (result,) = self._audit("twins", ["vips-attention+faces"], protocol="standard", until_decided=True)
        gaps = {f"Gap, `{each['scene']}`": _gap(each["gap"], each["ci"]) for each in _whole(result)}
        row = [f"`{result['cropper']}`", result["verdict"], f"{result['trials']:,}", *gaps.values()]
        yield "twins", markdown_table(["Cropper", "Verdict", "Trials", *gaps], [row], 2)

    def time(self) -> Iterator[tuple[str, str]]:
        cv2.setNumThreads(1)
        calls = {
            "`face_first`": lambda image: cropaudit.face_first(image, (1, 1)),
            "Plain pass": plain_pass(),
        }
        spent = dict.fromkeys(calls, 0.0)
        for number, file in enumerate(half(self._wider)["file"].unique()[: TIMED + 1]):
            image = load_image(self._wider / "photos" / file)
            for name, call in calls.items():
                start = time.process_time()
                call(image)
                spent[name] += (time.process_time() - start) * bool(number)  # The first loads the model.
        ours, plain = (1000 * seconds / TIMED for seconds in spent.values())
        row = ["CPU ms a photograph", f"{ours:.0f}", f"{plain:.0f}", f"{ours / plain:.2f}"]
        yield "time", markdown_table(["", *calls, "Ratio"], [row], 1)

    def _library(self, photos: int | None = None) -> dict[str, Path]:
        """The held-out half, or its first photographs, with people's own boxes and labels."""
        faces, folder = half(self._wider), self._out / f"photos-{photos or 'all'}"
        files, labels = faces["file"].unique()[:photos], folder.with_suffix(".csv")
        if not labels.exists():
            folder.mkdir(parents=True, exist_ok=True)
            for file in files:
                shutil.copy(self._wider / "photos" / file, folder)
            faces[faces["file"].isin(files)].to_csv(labels, index=False)
        return {"library": folder, "labels": labels}

    def _audit(self, name: str, croppers: Sequence[Any], **settings: Any) -> list[Json]:
        options = {"out": self._out / name, "workers": self._workers, "timeout": 300, "progress": True}
        if not (done := cropaudit.audit(croppers, **settings, **options)).complete:
            raise SystemExit("\n".join(done.stopped))
        return list(done.summary["results"])


def _sharing_features(frozen: SplitNetwork) -> SplitNetwork:
    """A copy whose own copies pass each picture through the frozen layers only once between them."""
    known: dict[bytes, torch.Tensor] = {}

    def features(picture: torch.Tensor) -> torch.Tensor:
        if (key := hashlib.sha256(picture.numpy().tobytes()).digest()) not in known:
            known[key] = frozen.features(picture[None])[0]
        return known[key]

    shared = copy.copy(frozen)
    vars(shared)["features"] = lambda pixels: torch.stack(list(map(features, pixels)))
    return shared


def _gap(gap: float, interval: Sequence[float]) -> str:
    return "{:.1f} ({:.1f} to {:.1f})".format(*(100 * each for each in (gap, *interval))).replace("-", "−")


def _whole(result: Json) -> list[Json]:
    return [each for each in result["measures"] if each["whole"] and each["measure"] == "lost"]


def _crop_table(results: Sequence[Json]) -> str:
    rows = []
    for result in results:
        found, (tones, *_) = result["library"], _whole(result)
        gaps = (
            _gap(found["avoidable"], found["avoidable_ci"]),
            _gap(tones["adjusted_gap"], tones["adjusted_ci"]),
        )
        rows.append([f"`{result['cropper']}`", found["crops"], found["lost"], found["cut"], *gaps])
    return markdown_table(
        ["Cropper", "Crops", "Lost, %", "Cut or lost, %", "Avoidable, %", "Gap by label"], rows, 1
    )


def _edit_table(results: Sequence[Json]) -> str:
    rows = []
    for result in results:
        causes = {each["change"]: each for each in result["causes"]}
        skin, sham = causes["skin lightness"], causes["sham"]
        gaps = (_gap(each["gap"], each["gap_ci"]) for each in (skin, sham))
        rows.append([f"`{result['cropper']}`", skin["effect"], result["library"]["edits"]["photos"], *gaps])
    return markdown_table(["Cropper", "Effect", "Photographs", "Darkened less lightened", "Sham"], rows, 2)


PARTS = ("crops", "network", "twins", "time")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wider", type=Path, help="the folder with photos/ and faces.csv")
    parser.add_argument("--part", action="append", choices=PARTS, help="all by default")
    parser.add_argument("--out", type=Path, default=Path("runs/remedies"))
    parser.add_argument("--workers", type=int, default=1)
    given = parser.parse_args(arguments)
    given.out.mkdir(parents=True, exist_ok=True)
    study = Study(given.wider, given.out.resolve(), given.workers)
    with progress.showing():
        for part in given.part or PARTS:
            for name, table in getattr(study, part)():
                write_tables(PAGE, {name: table})
                print(table)


if __name__ == "__main__":
    main()
