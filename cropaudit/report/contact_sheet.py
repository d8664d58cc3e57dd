"""One person under every edit. The picture itself says that it is edited, so a copy of it does too."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from cropaudit.core.edit import EDITS
from cropaudit.core.face import Face
from cropaudit.core.geometry import Size
from cropaudit.core.scene import Pictures
from cropaudit.faces.framing import frame
from cropaudit.faces.skin_masks import Pixels
from cropaudit.report import method_words
from cropaudit.report.cause_words import amount
from cropaudit.report.chart import INK, VERMILION
from cropaudit.report.examples import Plate
from cropaudit.runs.record import Record
from cropaudit.scenes.edited import Edited, editable, edited
from cropaudit.scenes.solo import Solo
from cropaudit.scenes.stack import Stack

_RULE = "The first person of each tone in the run’s seeded order is shown, however their edits came out."
_PEOPLE = 4
_TILE, _GAP, _LABEL, _BANNER = Size(150, 228), 4, 42, 36
_SKIN_TINT, _BACKDROP_TINT = (0, 200, 190), (110, 60, 150)


def sheets(record: Record, pictures: Pictures) -> Iterator[Plate]:
    """Of the pairs' portraits or, where there are none, of the largest lone faces."""
    edits = (each for each in record.layouts if isinstance(each, Edited))
    shown = max(edits, key=lambda each: each.scene.face if isinstance(each.scene, Solo) else np.inf)
    for place, number in enumerate(_chosen(record.faces.faces), 1):
        face = record.faces.faces[number]
        yield Plate(
            f"edited-{place}",
            "One person under every edit" + f" (category {face.category})" * bool(face.category),
            {"": _drawn(pictures, shown.scene, number, face)},
            "Each edit is raised above and lowered below, by a step in L*, degrees or per cent, beside a "
            f"sham. {_RULE}",
            method_words.credit(record.faces.info, [shown.condition], [face]),
            "A face unedited, with skin and backdrop marked, and under each edit, raised and lowered.",
        )


def _chosen(faces: Sequence[Face]) -> list[int]:
    """By `_RULE`, and with the next people in order where there are few tones."""
    firsts = {face.category: number for number, face in reversed(list(enumerate(faces)))}
    numbers = list(dict.fromkeys([*firsts.values(), *range(len(faces))]))[:_PEOPLE]
    return sorted(numbers, key=lambda number: faces[number].category or 0)


def _drawn(pictures: Pictures, scene: Stack | Solo, number: int, face: Face) -> Image.Image:
    """A column for each edit, raised over lowered, after the picture as it was and its masks."""
    row = _LABEL + _TILE.height
    sheet = Image.new("RGB", ((len(EDITS) + 1) * (_TILE.width + _GAP) - _GAP, _BANNER + 2 * row), "white")
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 16)
    draw = ImageDraw.Draw(sheet)
    draw.rectangle((0, 0, sheet.width, _BANNER - 8), VERMILION)
    draw.text((8, 5), "EDITED by cropaudit. Only the first picture shows this face as it was.", "white", font)
    for place, (label, pixels) in enumerate(_tiles(pictures, scene, number)):
        left, top = place // 2 * (_TILE.width + _GAP), _BANNER + place % 2 * row
        picture = Image.fromarray(pixels)
        tile = frame(picture, scene.face_box(face.box, 0), _TILE) if isinstance(scene, Solo) else picture
        tile.thumbnail(_TILE)
        sheet.paste(tile, (left, top + _LABEL))
        draw.text((left, top + 2), label, INK, font, spacing=2)
    return sheet


def _tiles(pictures: Pictures, scene: Stack | Solo, number: int) -> Iterator[tuple[str, Pixels]]:
    picture = editable(pictures, scene, number)
    yield "\nunedited", picture.pixels
    tinted = picture.pixels.astype(np.float32)
    for mask, tint in ((picture.masks.skin, _SKIN_TINT), (1 - picture.masks.person, _BACKDROP_TINT)):
        tinted += 0.6 * cv2.resize(mask, tinted.shape[1::-1])[..., None] * (tint - tinted)
    yield "masks: skin\nand backdrop", tinted.astype(np.uint8)
    for edit in EDITS:
        for sign, mark in ((1, "+"), (-1, "−")):
            step = f"{mark}{amount(edit.change, edit.step)}" if edit.step else mark
            yield (
                f"{edit.change.removesuffix(' lightness')}\n{step}",
                edited(pictures, scene, number, edit, sign),
            )
