"""Measure how well tone is measured, for docs/evidence/tone.md.

    python -m tools.tone_study [--lighting DIR]

`--lighting` takes the folder that `python -m tools.twins --lighting-study DIR` rendered.
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from scipy.stats import mannwhitneyu

from cropaudit import progress
from cropaudit.core.geometry import Box
from cropaudit.faces.detection import Detector, aligned
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import face_table, load_faces
from cropaudit.images.reading import load_image
from cropaudit.tone.estimate import DOUBTFUL_BELOW, estimate
from cropaudit.tone.reading import NoTone, Reading, ita_of, read_tone
from cropaudit.tone.relative import RelativeModel
from cropaudit.tone.skin import REGIONS, SIDE, to_lab

MEASURES = ["ita", "bare ita", "lightness", "matte", "rsr", "sreds"]
_MASK = ((0, 0.5), (0.5, 0.45), (1, 0.5), (0.9, 0.85), (0.5, 1.02), (0.1, 0.85))


def masked(image: Image.Image, box: Box, colour: str) -> Image.Image:
    outline = [(box.left + x * box.width, box.top + y * box.height) for x, y in _MASK]
    ImageDraw.Draw(image := image.copy()).polygon(outline, fill=colour)
    return image


def exposed(image: Image.Image, box: Box, stops: float) -> Image.Image:
    return image.point(lambda level: level * 2 ** (stops / 2.2))


FAULTS: dict[str, Callable[[Image.Image, Box], Image.Image]] = {
    **{f"{colour} mask": partial(masked, colour=colour) for colour in ("white", "skyblue", "black", "tan")},
    **{f"{stops:+} stops": partial(exposed, stops=stops) for stops in (-2, -1, 1, 2)},
}


def read(image: Image.Image, detector: Detector) -> Reading | None:
    found = detector.find(image)
    try:
        return read_tone(aligned(image, found[0], SIDE), image) if found else None
    except NoTone:
        return None


def measure(paths: Sequence[Path]) -> pd.DataFrame:
    """A row for each picture. `bare ita` is of the patches' mean colour, with no pixel left out."""
    detector, rows, readings = Detector(), [], []
    with progress.bar("Measuring", len(paths)) as advance:
        for path in paths:
            image = load_image(path)
            face = aligned(image, detector.find(image)[0], SIDE)
            readings.append(one := read_tone(face, image))
            bare = np.mean([to_lab(face[region] / 255).mean(axis=(0, 1)) for region in REGIONS.values()], 0)
            found = estimate(round(one.ita, 1))
            rows.append(
                {name: getattr(one, name) for name in ("ita", "lightness", "matte")}
                | {"bare ita": float(ita_of(bare)), "measured": found.category}
                | {"confidence": found.confidence, "cautions": "; ".join(one.cautions)}
                | {"doubtful": bool(one.cautions) or found.confidence < DOUBTFUL_BELOW}
            )
            advance(1)
    model = RelativeModel.fit(readings, "study")
    return pd.DataFrame(rows).assign(rsr=model.rsr(readings), sreds=model.sreds(readings))


def ordered_share(table: pd.DataFrame) -> "pd.Series[float]":
    """The share of people whose four tones a measure puts in the right order."""
    steps = table.set_index(["identity", "category"])[MEASURES].sort_index().groupby(level=0).diff().dropna()
    return (steps < 0).groupby(level=0).all().mean()


def _print(title: str, table: "pd.DataFrame | pd.Series[float]") -> None:
    print(f"\n## {title}\n\n{table.round(3).to_string()}", flush=True)


def _of_set(name: str) -> pd.DataFrame:
    faces = load_faces(name)
    known = face_table(faces.faces).filter(["identity", "gender", "category", "face_eth"])
    table = known.join(measure(picture_paths(faces)))
    _print(f"{name}: cautions", table.groupby(["cautions", "category"]).size().unstack(fill_value=0))
    return table


def _against_labels(name: str, table: pd.DataFrame) -> None:
    _print(f"{name}: labels against measured", pd.crosstab([table.gender, table.category], table.measured))
    off = (table.measured - table.category).abs().astype(float)
    scored = table.assign(exact=off == 0, within_one=off <= 1, faces=1)
    totals = dict.fromkeys(("exact", "within_one", "confidence"), "mean") | {"faces": "sum"}
    for by in ("gender", "doubtful"):
        _print(f"{name}: by {by}", scored.groupby(by).agg(totals))
    _print(
        f"{name}: rank correlation",
        -table[MEASURES].corrwith(table.category.astype(float), method="spearman"),
    )


def _faults(name: str) -> None:
    faces, detector, rows = load_faces(name), Detector(), []
    for face, path in zip(faces.faces, picture_paths(faces), strict=True):
        image = load_image(path)
        image.thumbnail((512, 512))
        box = detector.find(image)[0].box
        for fault, spoil in FAULTS.items():
            one = read(spoil(image, box), detector)
            found = one and estimate(one.ita)
            caught = not (one and found) or bool(one.cautions) or found.confidence < DOUBTFUL_BELOW
            moved = bool(found) and found.category != estimate(face.ita).category
            rows.append((fault, 1, not one, bool(one and one.cautions), moved and not caught))
    table = pd.DataFrame(rows, columns=["fault", "faces", "no tone", "cautioned", "moved, and not doubtful"])
    _print(f"{name}: spoilt pictures", table.groupby("fault", sort=False).sum())


def _lighting(folder: Path) -> None:
    faces = pd.read_csv(folder / "lighting.csv")
    values = measure([folder / file for file in faces.file])[MEASURES]
    spread = values.groupby([faces.identity, faces.category]).std().mean()
    means = values[faces.lighting == "neutral"].groupby(faces.category).mean()
    step = ((means.loc[1] - means.loc[4]) / 3).abs()
    _print("Changed light", pd.DataFrame({"SD for one face": spread, "step": step, "ratio": spread / step}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--lighting", type=Path, metavar="DIR")
    options = parser.parse_args()
    cv2.setNumThreads(1)  # The pictures are too small to gain from more.

    london = _of_set("london")
    _print("london: stated ethnicity against measured", pd.crosstab(london.face_eth, london.measured))
    white = london[london.face_eth == "white"][MEASURES]
    areas = {
        name: mannwhitneyu(white, others[MEASURES]).statistic / len(white) / len(others)
        for name, others in (
            ("black", london[london.face_eth == "black"]),
            ("all others", london[london.face_eth != "white"]),
        )
    }
    _print("london: area under the curve, white against", pd.DataFrame(areas, index=MEASURES))
    _against_labels("starter", _of_set("starter"))
    _against_labels("twins", twins := _of_set("twins"))
    _print("twins: people in the right order", ordered_share(twins))
    _faults("london")
    if options.lighting:
        _lighting(options.lighting)


if __name__ == "__main__":
    with progress.showing():
        main()
