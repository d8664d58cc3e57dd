"""Measure how well the tone estimators do, for docs/tone.md.

    python -m tools.tone_study [--lighting DIR] [--write]

`--lighting` takes the folder that `python -m tools.twins --lighting-study DIR` rendered. `--write` fits the
shipped calibration on `starter` and fills in that set's measured columns. It never touches a category.
"""

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from cropaudit import progress
from cropaudit.core.face import CATEGORIES, Face, FaceSet
from cropaudit.faces.detection import Detector, aligned
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import face_table, load_faces
from cropaudit.images.reading import load_image
from cropaudit.phrases import gender_noun, percent
from cropaudit.tables import write_csv
from cropaudit.tone.calibration import COMBINED, ESTIMATORS, SHIPPED, Calibration, Tone
from cropaudit.tone.reading import Reading, read_tone
from cropaudit.tone.relative import RelativeModel
from cropaudit.tone.skin import SIDE

FOLDS = 10


def read_all(paths: Sequence[Path]) -> list[Reading]:
    detector, readings = Detector(), []
    with progress.bar("Measuring", len(paths)) as advance:
        for path in paths:
            image = load_image(path)
            readings.append(read_tone(aligned(image, detector.find(image)[0], SIDE)))
            advance(1)
    return readings


def cross_validated(readings: Sequence[Reading], categories: Sequence[int], moved: bool = True) -> list[Tone]:
    """Each face as judged by a calibration (RSR, SREDS, weights and boundaries) fitted without its fold."""
    tones: dict[int, Tone] = {}
    for fold in range(FOLDS):
        held, rest = (
            [i for i in range(len(readings)) if (i % FOLDS == fold) == side] for side in (True, False)
        )
        fitted = Calibration.fit(
            [readings[i] for i in rest], [categories[i] for i in rest], "the other folds"
        )
        if not moved:
            plain = {
                key: dataclasses.replace(one, boundaries=one.cuts) for key, one in fitted.ordinals.items()
            }
            fitted = dataclasses.replace(fitted, ordinals=plain)
        tones.update(zip(held, fitted.judge([readings[i] for i in held]), strict=True))
    return [tones[index] for index in sorted(tones)]


def judged(faces: Sequence[Face], tones: Sequence[Tone]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "gender": [gender_noun(face.gender) for face in faces],
            "label": [face.category for face in faces],
            COMBINED: [tone.combined.category for tone in tones],
            "confidence": [tone.combined.confidence for tone in tones],
            "doubtful": [bool(tone.doubts) for tone in tones],
            **{name: [tone.estimates[name].category for tone in tones] for name in ESTIMATORS},
        }
    )


def scores(readings: Sequence[Reading], relative: RelativeModel, calibration: Calibration) -> pd.DataFrame:
    """Every estimator's value. Lighter is higher in each but hue."""
    table = pd.DataFrame(
        {name: [getattr(one, name) for one in readings] for name in ("ita", "lightness", "matte", "hue")}
    )
    lighter = [-tone.combined.position for tone in calibration.judge(readings)]
    return table.assign(rsr=relative.rsr(readings), sreds=relative.sreds(readings), combined=lighter)


def ordered_share(faces: Sequence[Face], values: pd.DataFrame) -> "pd.Series[float]":
    """The share of people whose four tones an estimator puts in the right order."""
    index = pd.MultiIndex.from_tuples([(face.identity, face.category) for face in faces])
    steps = values.set_axis(index).sort_index().groupby(level=0).diff().dropna()
    return (steps < 0).groupby(level=0).all().mean()


def _print(title: str, table: pd.DataFrame) -> None:
    print(f"\n## {title}\n\n{table.to_string()}")


def _report_categories(title: str, table: pd.DataFrame) -> None:
    _print(
        title,
        pd.crosstab([table.gender, table.label], table[COMBINED]).reindex(columns=CATEGORIES, fill_value=0),
    )
    rows = {}
    for name in (COMBINED, *ESTIMATORS):
        for gender, part in table.groupby("gender"):
            rows[name, gender] = {
                "exact": (part[name] == part.label).mean(),
                "within one": ((part[name] - part.label).abs() <= 1).mean(),
                "4 found": (part[name][part.label == 4] == 4).mean(),
                "4 correct": (part.label[part[name] == 4] == 4).mean(),
            }
    _print("By estimator", (100 * pd.DataFrame(rows).T).round(1))
    off = (table[COMBINED] - table.label).abs()
    by_doubt = table.assign(exact=off == 0, within_one=off <= 1).groupby("doubtful")
    _print(
        "By doubt",
        by_doubt[["exact", "within_one", "confidence"]].mean().round(3).assign(faces=by_doubt.size()),
    )


def _report_lighting(folder: Path, relative: RelativeModel, calibration: Calibration) -> None:
    faces = pd.read_csv(folder / "lighting.csv")
    readings = read_all([folder / file for file in faces.file])
    values = scores(readings, relative, calibration)
    spread = values.groupby([faces.identity, faces.category]).std().mean()
    means = values[faces.lighting == "neutral"].groupby(faces.category).mean()
    step = ((means.loc[1] - means.loc[4]) / 3).abs()
    title = (
        f"{faces.identity.nunique()} people in four tones under {', '.join(faces.lighting.unique())} light"
    )
    _print(
        title,
        pd.DataFrame({"SD for one face": spread, "category step": step, "ratio": spread / step}).round(2),
    )
    found = pd.Series([tone.combined.category for tone in calibration.judge(readings)])
    neutral = (
        found.where(faces.lighting == "neutral").groupby([faces.identity, faces.category]).transform("max")
    )
    _print(
        "Category as under neutral light",
        (found == neutral).groupby(faces.lighting).mean().map(percent).to_frame(),
    )


def _write(starter: FaceSet, readings: Sequence[Reading], calibration: Calibration) -> None:
    calibration.save(SHIPPED)
    values = scores(readings, calibration.relative, calibration).to_dict("records")
    faces = [
        dataclasses.replace(
            face,
            ita=round(row["ita"], 1),
            lightness=round(row["lightness"], 1),
            hue=round(row["hue"], 1),
            extra={
                **face.extra,
                "matte": f"{row['matte']:.1f}",
                **{n: f"{row[n]:.3f}" for n in ("rsr", "sreds")},
            },
        )
        for face, row in zip(starter.faces, values, strict=True)
    ]
    write_csv(starter.folder / "faces.csv", face_table(faces))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--lighting", type=Path, metavar="DIR")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    cv2.setNumThreads(1)  # The pictures are too small to gain from more.

    starter, twins = load_faces("starter"), load_faces("twins")
    of_starter, labels = read_all(picture_paths(starter)), [face.category or 0 for face in starter.faces]
    calibration = Calibration.fit(of_starter, labels, "starter")
    if options.write:
        _write(starter, of_starter, calibration)
    _report_categories("starter, cross-validated", judged(starter.faces, cross_validated(of_starter, labels)))
    print(
        "\nWeights:",
        dict(zip(ESTIMATORS, np.round(calibration.ordinals[COMBINED].weights, 3).tolist(), strict=True)),
    )

    unmoved = judged(starter.faces, cross_validated(of_starter, labels, moved=False))
    _report_categories("starter, cross-validated, with the boundary of category 4 left as fitted", unmoved)

    of_twins = read_all(picture_paths(twins))
    _report_categories(
        "twins, with the calibration from starter", judged(twins.faces, calibration.judge(of_twins))
    )
    models = {"twins": RelativeModel.fit(of_twins, "twins"), "starter": calibration.relative}
    shares = {
        name: ordered_share(twins.faces, scores(of_twins, model, calibration))
        for name, model in models.items()
    }
    _print(
        "People of twins in the right order, by where RSR and SREDS were fitted",
        (100 * pd.DataFrame(shares)).round(1),
    )
    carried = {}
    for name, readings in (("twins", of_twins), ("starter", of_starter)):
        first, second = (scores(readings, model, calibration)[["rsr", "sreds"]] for model in models.values())
        for method in ("spearman", "pearson"):
            carried[name, method] = first.corrwith(second, method=method)
        carried[name, "mean shift"] = (first - second).mean()
    _print(
        "The two sets' models against each other (shift: twins' minus starter's)",
        pd.DataFrame(carried).round(3),
    )
    if options.lighting:
        _report_lighting(options.lighting, models["twins"], calibration)


if __name__ == "__main__":
    with progress.showing():
        main()
