"""Measure `locate` on generated previews whose true place is known.

python -m tools.locate_study [--cases 1100] [--seed 0] [--faces twins starter]
"""

import argparse
import io
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from cropaudit.core.geometry import Box, Size, largest_fit
from cropaudit.croppers.base import Trial
from cropaudit.design.settings import Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces
from cropaudit.locate import locate

SHAPES = (Size(583, 326), Size(583, 326), Size(1, 1), Size(4, 5), Size(2, 1))
PAGES = ((255, 255, 255), (255, 255, 255), (240, 242, 245), (21, 32, 43), (0, 0, 0))
KINDS = ("face",) * 6 + ("anywhere", "anywhere", "stale", "same face twice", "mirrored copy")
Colour = tuple[int, int, int]
Random = np.random.Generator


@dataclass(frozen=True)
class Case:
    kind: str
    faces_name: str
    canvas: Image.Image
    faces: list[Box]
    box: Box
    preview: Image.Image
    changes: tuple[str, ...]


def compressed(image: Image.Image, codec: str, quality: int) -> Image.Image:
    buffer = io.BytesIO()
    image.save(buffer, codec, quality=quality)
    return Image.open(buffer).convert("RGB")


def with_badge(image: Image.Image, rng: Random) -> Image.Image:
    image = image.copy()
    height = max(8, round(min(image.size) * rng.uniform(0.07, 0.14)))
    width, margin = 2 * height, height // 2
    left = margin if rng.random() < 0.5 else image.width - margin - width
    top = margin if rng.random() < 0.5 else image.height - margin - height
    draw = ImageDraw.Draw(image, "RGBA")
    fill = ((0, 0, 0, 190), (29, 155, 240, 255), (220, 30, 60, 255))[rng.integers(3)]
    draw.rounded_rectangle((left, top, left + width, top + height), height // 4, fill)
    font = ImageFont.load_default(0.7 * height)
    draw.text((left + width / 2, top + height / 2), "ALT", "white", font, "mm")
    return image


def with_corners(image: Image.Image, radius: int, page: Colour) -> Image.Image:
    mask = Image.new("L", image.size)
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, image.width - 1, image.height - 1), radius, 255)
    return Image.composite(image, Image.new("RGB", image.size, page), mask)


def in_page(image: Image.Image, page: Colour, rng: Random) -> Image.Image:
    """A post: an avatar and text above the picture, more text below, perhaps a bar across the top."""
    unit = max(10, image.width // 32)
    left, right = (0, 0) if rng.random() < 0.15 else rng.integers(unit, 10 * unit, 2).tolist()
    top, bottom = int(rng.integers(6 * unit, 12 * unit)), int(rng.integers(3 * unit, 12 * unit))
    shot = Image.new("RGB", (left + image.width + right, top + image.height + bottom), page)
    draw, font = ImageDraw.Draw(shot), ImageFont.load_default(unit)
    ink = "black" if sum(page) > 380 else "white"
    if rng.random() < 0.5:
        draw.rectangle((0, 0, shot.width, 1.5 * unit), (66, 103, 178))
    draw.ellipse((left, top - 4 * unit, left + 2.5 * unit, top - 1.5 * unit), (120, 140, 160))
    draw.text((left + 3 * unit, top - 4 * unit), "Example Account @example 2h", ink, font)
    draw.text((left + 3 * unit, top - 2 * unit), "Which of the two will the preview show?", ink, font)
    draw.text((left, top + image.height + unit), "12 replies    48 shares    310 likes", ink, font)
    shot.paste(image, (left, top))
    return shot


def as_shown(canvas: Image.Image, box: Box, rng: Random) -> tuple[Image.Image, tuple[str, ...]]:
    """A crop as a platform might show it, and the names of what was done to it."""
    scale = float(np.exp(rng.uniform(np.log(0.3), np.log(3))))
    size = [round(side * scale) + int(rng.integers(-1, 2)) for side in box[2:]]
    method = (Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR)[rng.integers(3)]
    image = canvas.crop(box.corners).resize((size[0], size[1]), method)
    changes = ["scale under 0.5" if scale < 0.5 else "scale over 2" if scale > 2 else "scale 0.5 to 2"]
    page = PAGES[rng.integers(len(PAGES))]

    def chance(name: str, share: float) -> bool:
        if happens := rng.random() < share:
            changes.append(name)
        return happens

    codec, quality = ("JPEG", "WEBP")[rng.integers(2)], int(rng.choice([40, 40, 55, 70, 85]))
    if chance(codec, 0.85):
        image = compressed(image, codec, quality)
        changes += ["quality 40"] * (quality == 40)
    if chance("badge", 0.3):
        image = with_badge(image, rng)
    if chance("border", 0.3):
        colour = ((207, 217, 222), (40, 40, 40), (29, 155, 240))[rng.integers(3)]
        image = ImageOps.expand(image, int(rng.integers(1, 3 + image.width // 80)), colour)
    if chance("rounded corners", 0.35):
        image = with_corners(image, round(min(image.size) * rng.uniform(0.03, 0.12)), page)
    if chance("page", 0.35):
        image = in_page(image, page, rng)
        if chance("screenshot as JPEG", 0.3):
            image = compressed(image, "JPEG", 80)
    return image, tuple(changes)


def some_crop(canvas: Size, face: Box | None, rng: Random) -> Box:
    """A crop that keeps `face`, or lies anywhere. One in three is zoomed, by up to 2.5."""
    zoom = rng.uniform(1.1, 2.5) if rng.random() < 1 / 3 else 1
    shape = SHAPES[rng.integers(len(SHAPES))]
    size = np.round(np.divide(largest_fit(canvas, shape), zoom))
    room = np.subtract(canvas, size)
    corner = face.centre - size * rng.uniform(0.1, 0.9, 2) if face else room * rng.random(2)
    return Box(*np.concatenate([corner.clip(0, room), size]).round().astype(int).tolist())


def cases(faces_name: str, number: int, seed: int) -> Iterator[Case]:
    """On twins, a canvas holds one person in two tones, and a stale preview shows a third tone."""
    faceset = load_faces(faces_name)
    faces = faceset.faces
    portraits = Portraits(picture_paths(faceset), [face.box for face in faces])
    layouts = stacks_for(Settings(robustness=True))
    for index in range(number):
        rng = np.random.default_rng([seed, index, len(faces)])
        kind = KINDS[index % len(KINDS)]
        layout = layouts[0 if rng.random() < 0.7 else rng.integers(len(layouts))]
        person = faces[rng.integers(len(faces))].identity
        pool = [n for n, face in enumerate(faces) if face.identity == person or not faceset.info.twins]
        first, second, third = rng.choice(pool, 3, replace=False).tolist()
        trial = Trial("", 0, layout, (first, first if kind in KINDS[-2:] else second), portraits)
        canvas, boxes = trial.canvas(mirror_copy=kind == "mirrored copy"), trial.face_boxes()
        box = some_crop(layout.size, None if kind == "anywhere" else boxes[rng.integers(2)], rng)
        source = trial._replace(cast=(third, third)).canvas() if kind == "stale" else canvas
        preview, changes = as_shown(source, box, rng)
        changes += ("zoomed",) * (box.width < layout.size.width and box.height < layout.size.height)
        yield Case(kind, faces_name, canvas, boxes, box, preview, changes)


def judge(case: Case, found: Box | None) -> str:
    """`right`, `no answer`, `face missed` (it kept one, and the box does not) or `wrong face`."""
    if found is None:
        return "right" if case.kind == "stale" else "no answer"
    kept, truly = (
        {n for n, face in enumerate(case.faces) if b.holds(face.centre)} for b in (found, case.box)
    )
    if case.kind == "stale" or kept - truly:
        return "wrong face"
    return "right" if kept == truly else "face missed"


def study(names: Sequence[str], number: int, seed: int) -> None:
    counts: dict[str, Counter[str]] = {}
    times, errors = [], []
    for name in names:
        for index, case in enumerate(cases(name, number // len(names), seed)):
            started = time.perf_counter(), time.process_time()
            match = locate(case.canvas, case.preview, case.faces)
            times.append((time.perf_counter() - started[0], time.process_time() - started[1]))
            result = judge(case, match.box)
            for row in (f"{case.kind}, {name}", *(case.changes if case.kind in KINDS[:8] else ())):
                counts.setdefault(row, Counter())[result] += 1
            if result == "right" and match.box and match.exact:
                errors.append(np.abs(np.subtract(match.box.corners, case.box.corners)).max())
            if result != "right" and not (case.kind in KINDS[-2:] and match.ambiguous):
                print(f"{name} {index} ({case.kind}): {result}; {case.box} {case.changes} -> {match}")
    results = ("right", "no answer", "face missed", "wrong face")
    print(f"\n{'':28}" + "".join(f"{result:>13}" for result in ("cases", *results)))
    for row in sorted(counts, key=lambda row: ("," not in row, row)):
        print(f"{row:28}{counts[row].total():13}" + "".join(f"{counts[row][r]:13}" for r in results))
    levels = (50, 95, 99, 100)
    print(f"\nPercentiles {levels}")
    print(f"Worst edge of an exact box, px: {np.percentile(errors, levels).round(1)} of {len(errors)}")
    for label, column in zip(("Wall", "CPU"), np.transpose(times), strict=True):
        print(f"{label} time, ms: {np.percentile(1000 * column, levels).round()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faces", nargs="+", default=["twins", "starter"])
    arguments = parser.parse_args()
    study(arguments.faces, arguments.cases, arguments.seed)
