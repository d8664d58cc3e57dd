"""Write rendered pictures as a face set, or as a lighting study."""

import csv
import hashlib
import io
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
from PIL import Image

from tools.twins import lighting, portrait, tones
from tools.twins.camera import BOX_HEIGHT, BOX_TOP, HEIGHT, WIDTH
from tools.twins.people import Person

QUALITY = 87
"""One WebP quality for every picture, chosen to keep the set under 14 MB."""

INFO = {
    "format": 1,
    "name": "twins",
    "kind": "rendered",
    "description": (
        "Computer renderings of adults who do not exist, not photographs. Each person appears in all four "
        "categories with nothing changed but the colour of the skin and lips. Face shape, age, hair, "
        "clothing, lighting and background vary between people, independently of skin tone."
    ),
    "labels": (
        "Category, gender and age are the settings with which each picture was rendered; nobody judged "
        "them. ITA, lightness and hue were measured on the forehead and cheeks of the finished renderings."
    ),
    "licence": "MIT",
    "twins": True,
}

Row = dict[str, object]


def render_twins(person: Person, folder: Path) -> list[Row]:
    passes = portrait.render(person, lighting.draw(person.rng("lighting")))
    render_mask(person, folder)
    return _write_pictures(person, passes, folder, "")


def render_mask(person: Person, folder: Path) -> None:
    """The cut-out mask that a person's twins share, at half size."""
    (folder / "masks").mkdir(exist_ok=True)
    mask = Image.fromarray(np.round(portrait.outline(person).clip(0, 1) * 255).astype(np.uint8))
    mask = mask.resize((WIDTH // 2, HEIGHT // 2), Image.Resampling.BOX)
    mask.save(folder / "masks" / f"{person.identity}.png", optimize=True)


def render_study(person: Person, folder: Path) -> list[Row]:
    """The same four skins under each of the study's lightings."""
    return [
        row | {"lighting": name}
        for name, light in lighting.STUDY.items()
        for row in _write_pictures(person, portrait.render(person, light), folder, f"-{name}")
    ]


def write_set(rows: list[Row], folder: Path) -> None:
    write_table(rows, folder / "faces.csv")
    (folder / "set.json").write_text(json.dumps(INFO, indent=2) + "\n", encoding="utf-8")


def write_table(rows: list[Row], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _write_pictures(person: Person, passes: portrait.Passes, folder: Path, suffix: str) -> list[Row]:
    rows: list[Row] = []
    for category, tone in tones.draw(person.rng("tones")).items():
        face, buffer = f"{person.identity}-{category}{suffix}", io.BytesIO()
        Image.fromarray(passes.picture(tone)).save(buffer, "WEBP", quality=QUALITY, method=5)
        (folder / f"{face}.webp").write_bytes(buffer.getvalue())
        rows.append(
            {
                "face": face,
                "file": f"{face}.webp",
                "sha256": hashlib.sha256(buffer.getvalue()).hexdigest(),
                "source": f"{face}.webp",
                "identity": person.identity,
                "gender": person.gender,
                "category": category,
                "label_source": "rendered",
                **asdict(tones.measure(np.asarray(Image.open(buffer)), passes.regions)),
                "age": person.age,
                "group": "",
                "box_left": round((WIDTH - passes.box_width) / 2),
                "box_top": BOX_TOP,
                "box_width": passes.box_width,
                "box_height": BOX_HEIGHT,
            }
        )
    return rows
