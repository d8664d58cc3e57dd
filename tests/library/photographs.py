"""Made-up photographs: rendered heads on seeded clutter, with boxes that are known exactly."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from cropaudit.core.geometry import Box
from cropaudit.faces.set_files import load_faces

SIZE = (480, 320)
PLACES = ((40, 30), (300, 50))
SCALE = 0.2


@cache
def _head(person):
    twins = load_faces("twins")
    face = twins.faces[4 * person + person % 4]
    image = Image.open(twins.folder / face.file).convert("RGB")
    return image.reduce(round(1 / SCALE)), Box(*(round(side * SCALE) for side in face.box))


def photograph(seed, people=None, size=SIZE, places=PLACES):
    """A picture, and the box of each face in it."""
    random, image = np.random.default_rng(seed), Image.new("RGB", size, (90, 110, 130))
    draw = ImageDraw.Draw(image)
    for _ in range(150):
        (x, y), (width, height) = random.integers(-20, size), random.integers(8, 70, 2)
        draw.rectangle((x, y, x + width, y + height), tuple(random.integers(20, 235, 3).tolist()))
    boxes = []
    for person, (x, y) in zip((2 * seed, 2 * seed + 1) if people is None else people, places, strict=False):
        head, box = _head(person)
        image.paste(head, (x, y))
        boxes.append(box._replace(left=box.left + x, top=box.top + y))
    return image, boxes


def save(image, path, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)


def make_folder(folder, number=3):
    """The boxes of each file."""
    boxes = {}
    for seed in range(number):
        image, boxes[f"p{seed}.jpg"] = photograph(seed)
        save(image, Path(folder, f"p{seed}.jpg"), quality=92)
    return boxes


def write_boxes(boxes, header="left,top,width,height", cells=lambda box: box):
    rows = [",".join(map(str, (file, *cells(box)))) for file, own in boxes.items() for box in own]
    Path("labels.csv").write_text("\n".join([f"file,{header}", *rows]) + "\n")
    return Path("labels.csv")


def boxes_of(library):
    return {photo.file: [face.box for face in photo.faces] for photo in library.photos}
