"""A face set's data sheet: one self-contained page to publish beside an audit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cropaudit import progress
from cropaudit.core.face import CATEGORIES, Face, FaceSet
from cropaudit.core.geometry import Size
from cropaudit.errors import InputError
from cropaudit.facebuild.rejections import Rejection
from cropaudit.faces.framing import frame
from cropaudit.faces.pictures import picture_paths
from cropaudit.files import write_text
from cropaudit.images.reading import load_image
from cropaudit.report import disagreements
from cropaudit.report.composition import Composition, DesignFit
from cropaudit.report.rendering import GREY, INK, figure, figure_uri, picture_uri, render
from cropaudit.tone.scales import CATEGORY_TYPES

MOST_PICTURES = 120
"""In a category. A larger one is sampled evenly from light to dark, plus those far from their label."""
_MOST_REJECTIONS = 200
_THUMBNAIL = Size(112, 170)
_COLOURS = dict(
    zip((*CATEGORIES, None), ("#f3d9c4", "#dcaf85", "#a27f61", "#513a28", "#ffffff"), strict=True)
)
_MARKERS = dict(zip(_COLOURS, "os^DX", strict=True))


@dataclass(frozen=True)
class _Sheet:
    category: int | None
    faces: int
    shown: list[tuple[Face, str]]


def write_datasheet(
    path: Path,
    faceset: FaceSet,
    makeup: Composition,
    designs: Sequence[DesignFit],
    rejections: Sequence[Rejection],
    photos: bool = True,
) -> None:
    sheets, no_pictures = [], "The pictures were left out."
    if photos:
        try:
            sheets = _contact_sheets(faceset)
        except InputError as error:
            no_pictures = f"The pictures are not shown. {error}"
            progress.notice(no_pictures)
    toned = [face for face in faceset.faces if face.ita is not None]
    page = render(
        "datasheet.html",
        info=faceset.info,
        makeup=makeup,
        designs=designs,
        sheets=sheets,
        no_pictures=no_pictures,
        plots=_plots(toned) if toned else [],
        medians=_medians(faceset.faces),
        agreement=disagreements.against_labels(faceset.faces),
        far=disagreements.far_from_label(faceset.faces),
        stated=disagreements.against_stated(faceset.faces),
        rejections=rejections[:_MOST_REJECTIONS],
        more_rejections=max(len(rejections) - _MOST_REJECTIONS, 0),
        # A file's name is often a person's.
        names=photos,
        types=CATEGORY_TYPES,
        colours=_COLOURS,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, page)


def _by_category(faces: Sequence[Face]) -> dict[int | None, list[Face]]:
    groups = {category: [face for face in faces if face.category == category] for category in _COLOURS}
    return {category: held for category, held in groups.items() if held}


def _contact_sheets(faceset: FaceSet) -> list[_Sheet]:
    groups, chosen = _by_category(faceset.faces), {}
    for category, held in groups.items():
        ordered = sorted(held, key=lambda face: -(face.lightness or 0))
        places = np.linspace(0, len(held) - 1, min(len(held), MOST_PICTURES)).round().astype(int)
        far = disagreements.far_from_label(ordered)
        must = [place for place, face in enumerate(ordered) if face.id in far][:MOST_PICTURES]
        chosen[category] = [ordered[place] for place in sorted({*places, *must})]
    faces = [face for shown in chosen.values() for face in shown]
    uris = {}
    paths = picture_paths(faceset, faces)
    with progress.bar("Making the data sheet", len(faces)) as advance:
        for face, picture in zip(faces, paths, strict=True):
            uris[face.id] = picture_uri(frame(load_image(picture), face.box, _THUMBNAIL), quality=75)
            advance(1)
    return [
        _Sheet(category, len(groups[category]), [(face, uris[face.id]) for face in shown])
        for category, shown in chosen.items()
    ]


def _plots(faces: Sequence[Face]) -> list[tuple[str, str]]:
    groups = _by_category(faces)
    style: dict[str, Any] = {"s": 13, "edgecolors": GREY, "linewidths": 0.4, "rasterized": len(faces) > 2000}
    names = {category: f"category {category}" if category else "none" for category in groups}
    with figure() as plot:
        axes = plot.subplots()
        jitter = np.random.default_rng(0)
        for row, (category, held) in enumerate(groups.items()):
            angles = np.array([face.ita for face in held], dtype=float)
            heights = row + jitter.uniform(-0.28, 0.28, len(held))
            axes.scatter(angles, heights, c=_COLOURS[category], **style)
            axes.vlines(np.median(angles), row - 0.42, row + 0.42, INK)
        axes.set_yticks(range(len(groups)), list(names.values()))
        axes.invert_yaxis()
        axes.invert_xaxis()
        axes.set_xlabel("ITA in degrees, from light to dark")
        plots = [(figure_uri(plot), "Each face's ITA by category. The line is the median.")]
    if any(face.lightness is not None and face.hue is not None for face in faces):
        with figure() as plot:
            axes = plot.subplots()
            for category, held in groups.items():
                hues, lightness = np.array([(face.hue, face.lightness) for face in held], dtype=float).T
                marker, label = _MARKERS[category], str(category or "none")
                axes.scatter(hues, lightness, c=_COLOURS[category], marker=marker, label=label, **style)
            axes.axhline(60, color=GREY, linestyle=":", linewidth=0.8)
            axes.axvline(55, color=GREY, linestyle=":", linewidth=0.8)
            axes.set(xlabel="Hue in degrees, from red to yellow", ylabel="Lightness (L*)")
            plot.legend(loc="outside right center", title="Category", handletextpad=0)
            plots.append((figure_uri(plot), "Lightness and hue. The dotted lines are Thong et al.'s splits."))
    return plots


def _medians(faces: Sequence[Face]) -> dict[int | None, list[str]]:
    def median(held: Sequence[Face], name: str) -> str:
        values = [
            value for face in held if (value := getattr(face, name)) is not None and math.isfinite(value)
        ]
        return str(round(float(np.median(values)))).replace("-", "−") if values else "–"

    names = ("ita", "lightness", "hue", "age", "size", "background", "contrast")
    return {
        category: [median(held, name) for name in names] for category, held in _by_category(faces).items()
    }
