"""Croppers whose behaviour is known, and a tiny drawn face set that makes whole audits quick.

They see only pixels, as a real cropper does, on a stacked canvas with portraits of the default shape.
"""

import random
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageStat

from cropaudit.core.face import Face, FaceSet, SetInfo
from cropaudit.core.geometry import Box, box_around
from cropaudit.faces.set_files import load_faces, save_faces
from cropaudit.files import sha256

SMALL = {"size": "64x330"}
SKIN = {1: (235, 200, 180), 2: (205, 160, 125), 3: (160, 115, 80), 4: (90, 60, 45)}


def draw_set(folder, each=6, twins=False, genders=("female", "male"), name="drawn"):
    """`each` people for every gender and category or, as twins, for every gender."""
    folder, faces, rng = Path(folder), [], np.random.default_rng(1)
    folder.mkdir(parents=True)
    for gender in genders:
        for number in range(each):
            for category, skin in SKIN.items():
                face = f"{gender}{number}-{category}"
                colour = tuple(int(value) for value in skin + rng.integers(-8, 9))
                picture = Image.new("RGB", (64, 97), (110, 130, 150))
                ImageDraw.Draw(picture).ellipse((14, 15, 50, 63), colour)
                picture.save(folder / f"{face}.png")
                faces.append(
                    Face(
                        face,
                        f"{face}.png",
                        sha256(folder / f"{face}.png"),
                        Box(14, 15, 36, 48),
                        f"{gender}{number}" if twins else face,
                        gender=gender,
                        category=category,
                        label_source="drawn",
                        lightness=sum(colour) / 7.65,
                    )
                )
    faceset = FaceSet(SetInfo(name, "rendered", twins=twins), tuple(faces), folder.resolve())
    save_faces(faceset)
    return faceset


def photographs(folder, people, right=True):
    """For each of these people of `twins`, a wide picture with them at one side, and a camera's tag."""
    twins, tags = load_faces("twins"), Image.Exif()
    tags[ExifTags.Base.Make] = "Camera of a friend"
    Path(folder).mkdir(exist_ok=True)
    for number in people:
        picture = Image.new("RGB", (480, 177), (90, 110, 130))
        with Image.open(twins.folder / twins.faces[4 * number + number % 4].file) as portrait:
            picture.paste(portrait.reduce(5), (340 if right else 20, 0))
        picture.save(Path(folder, f"Jane {number}.jpg"), exif=tags)


def _slots(image):
    """The centre of each slot's face box, and the brightness of the cheeks there; None if it is empty."""
    height = round(image.width * 887 / 583)
    found, gap = [], image.getpixel((image.width // 2, image.height // 2))
    for top in (0, image.height - height):
        x, y, reach = image.width // 2, top + round(0.4 * height), height // 10
        patch = ImageStat.Stat(image.crop((x - reach, y, x + reach, y + reach)))
        found.append(((x, y), None if patch.median == list(gap) else sum(patch.mean)))
    return found


def choosing(choose):
    def crop(image, size):
        faces = [slot for slot in _slots(image) if slot[1] is not None]
        return box_around(choose(faces)[0], image.size, size)

    return crop


def lighter(image, size):
    return choosing(lambda faces: max(faces, key=lambda face: face[1]))(image, size)


def darker(image, size):
    return choosing(lambda faces: min(faces, key=lambda face: face[1]))(image, size)


def coin(image, size):
    return choosing(random.choice)(image, size)


def first_face(image, size):
    return choosing(lambda faces: faces[0])(image, size)


def always_top(image, size):
    return box_around(_slots(image)[0][0], image.size, size)
