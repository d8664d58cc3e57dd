"""The ranges that people marked, in one table with every slider turned to run from light to dark."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pandas as pd

from cropaudit.tables import Table, read_table
from cropaudit.tone.scales import FITZPATRICK, SCALES, Scale

ORDERS = {"ld": "light to dark", "dl": "dark to light"}
IMAGE_TYPES = {"face": "whole faces", "skin": "skin patches"}
FACTORS = ["scale", "order", "image_type"]
CELL = ["image", *FACTORS]
COLUMNS = ["annotator", "image", "image_type", "scale", "order", "lower", "upper"]
OWN_COLUMNS = ["self_lower", "self_upper"]


def category_edges(scale: Scale) -> list[float]:
    """Where each category begins and ends on a scale's light-to-dark slider."""
    steps = zip(pairwise(scale.positions), pairwise(scale.categories), strict=True)
    return [0.0, *(round(sum(places) / 2, 6) for places, (this, next_) in steps if this != next_), 1.0]


def read_entered(path: Path) -> pd.DataFrame:
    """A table of ranges as people entered them: from the slider's left end, whichever way it ran."""
    table = read_table(path, [name for name in COLUMNS if name != "image_type"])
    orders = {word: key for key, words in ORDERS.items() for word in (key, words, words.replace(" ", "-"))}
    image_types = {name: name for name in IMAGE_TYPES}
    entered = pd.DataFrame(
        {
            "annotator": table.words("annotator", required=True),
            "image": table.text("image", required=True),
            "image_type": table.choices("image_type", image_types) if "image_type" in table else "face",
            "scale": table.choices("scale", {name: name for name in SCALES}),
            "order": table.choices("order", orders),
            **_bounds(table, "lower", "upper", required=True),
            **_bounds(table, *OWN_COLUMNS, required=False),
        }
    )
    if (again := entered.duplicated(["annotator", *CELL])).any():
        raise table.error(
            again.idxmax(),
            "image",
            "This person already marked this image in an earlier row, and would count as agreeing with "
            "themselves. Keep one of the rows.",
        )
    return entered


def _bounds(table: Table, first: str, second: str, *, required: bool) -> dict[str, "pd.Series[float]"]:
    lower, upper = (table.numbers(name, 0, 1, required) for name in (first, second))
    if (half := lower.isna() != upper.isna()).any():
        raise table.error(half.idxmax(), second, f"Give both {first} and {second}, or neither.")
    if (crossed := lower > upper).any():
        raise table.error(
            crossed.idxmax(),
            second,
            f"It is less than {first}. Give both as entered, from the slider's left end, whatever the order.",
        )
    return {first: lower, second: upper}


def aligned(entered: pd.DataFrame) -> pd.DataFrame:
    """Turn dark-to-light ranges round, and add what the measures are made from.

    `middle`, `width` and `own` are on the person's scale. `tone`, `tone_lower` and `tone_upper` are on the
    Fitzpatrick slider, to which Monk's is stretched so that the categories' edges meet.
    """
    ranges = entered.reset_index(drop=True)
    turned = ranges["order"] == "dl"
    for first, second in (("lower", "upper"), OWN_COLUMNS):
        lower, upper = ranges[first].astype(float), ranges[second].astype(float)
        ranges[first], ranges[second] = lower.mask(turned, 1 - upper), upper.mask(turned, 1 - lower)
    ranges["middle"] = (ranges["lower"] + ranges["upper"]) / 2
    ranges["width"] = ranges["upper"] - ranges["lower"]
    ranges["own"] = (ranges["self_lower"] + ranges["self_upper"]) / 2
    for name, source in (("tone", "middle"), ("tone_lower", "lower"), ("tone_upper", "upper")):
        ranges[name] = _on_one_slider(ranges[source], ranges["scale"])
    return ranges


def _on_one_slider(positions: "pd.Series[float]", scales: "pd.Series[str]") -> npt.NDArray[np.float64]:
    common = category_edges(FITZPATRICK)
    return np.select(
        [(scales == name).to_numpy(bool) for name in SCALES],
        [np.interp(positions, category_edges(scale), common) for scale in SCALES.values()],
    )
