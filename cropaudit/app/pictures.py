"""The page's pictures, held in memory: examples made of `twins`, and photographs that were dropped in."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image, ImageOps

from cropaudit.app.side_by_side import FaceFinder, Picture, numbered, within
from cropaudit.core.edit import Edit
from cropaudit.core.geometry import Box, Size
from cropaudit.design.settings import Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.errors import InputError
from cropaudit.facebuild.edit_checks import Gauge, fault
from cropaudit.facebuild.edits import Editable
from cropaudit.faces.face_mesh import mesh_path
from cropaudit.faces.framing import frame, framed_box
from cropaudit.faces.person_mask import segmenter_path
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces
from cropaudit.faces.skin_masks import Models, find_masks
from cropaudit.images.reading import decode_image
from cropaudit.report.rendering import picture_uri
from cropaudit.scenes.group import FACE, GroupPhoto
from cropaudit.scenes.solo import FACES, Solo

MOST_PHOTOGRAPHS, MOST_STEP = 24, 20
STACK = stacks_for(Settings())[0]
"""The tall canvas of the published experiments."""
_KEPT_PIXELS = 4_200_000
_RENDERED = "An example, made of computer renderings of people who do not exist."
_TONES = {1: "lighter", 4: "darker"}


@dataclass(eq=False)
class Entry:
    """A picture to choose. Its largest face is its portrait."""

    picture: Picture
    dropped: bool = False
    portrait_only: bool = False
    editable: Editable | None = None

    @property
    def face(self) -> Box:
        return max(self.picture.people.values(), key=lambda face: face.height)

    @cached_property
    def portrait(self) -> Image.Image:
        return frame(self.picture.image, self.face)

    @cached_property
    def thumbnail(self) -> str:
        return picture_uri(ImageOps.contain(self.picture.image, (320, 160)))

    @cached_property
    def head(self) -> str:
        return picture_uri(ImageOps.fit(self.portrait, (144, 144), centering=(0.5, 0.2)))


class Gallery:
    def __init__(self) -> None:
        self.finder, self.entries = FaceFinder(), _examples()
        self._models: Models = None, None
        self.no_editing = ""
        """Why skin cannot be edited."""
        try:
            self._models = segmenter_path(), mesh_path()
        except InputError as error:
            self.no_editing = f"Skin cannot be edited without two small models. {error}"

    @property
    def photographs(self) -> dict[str, Entry]:
        return {key: each for key, each in list(self.entries.items()) if not each.portrait_only}

    @property
    def portraits(self) -> dict[str, Entry]:
        listed = list(self.entries.items())
        return {
            key: each for key, each in listed if each.portrait_only or (each.dropped and each.picture.people)
        }

    def add(self, name: str, content: bytes) -> str:
        """Returns the new picture's key."""
        if sum(each.dropped for each in self.photographs.values()) >= MOST_PHOTOGRAPHS:
            raise InputError(
                f"{name} was left out, because the page holds {MOST_PHOTOGRAPHS} photographs at most. "
                "Remove yours first, or audit the whole folder under Audits."
            )
        taken = decode_image(content, name)
        picture = self.finder.picture(name, within(taken, _KEPT_PIXELS))
        if (size := Size(*picture.image.size)) != taken.size:
            picture.notes.append(f"It was scaled down to {size.width} × {size.height} before it was cropped.")
        self.entries[picture.id] = Entry(picture, dropped=True)
        return picture.id

    def clear(self) -> None:
        self.entries = {key: each for key, each in list(self.entries.items()) if not each.dropped}

    def stacked(self, people: dict[str, Entry], steps: dict[str, int]) -> list[Picture]:
        """Two people, by their labels, in both orders. A step is a change of skin, in L*."""
        shown, changes = {label: each.portrait for label, each in people.items()}, []
        for label, step in steps.items():
            if step:
                shown[label], achieved = self._edited(people[label], step)
                way = "lighter" if step > 0 else "darker"
                changes.append(f"{label}’s skin is {achieved:.0f} L* {way}")
        return [
            Picture(
                f"{top} on top",
                STACK.pasted(shown[top], shown[bottom]),
                {label: STACK.face_box(each.face, int(label == bottom)) for label, each in people.items()},
                edited=", and ".join(changes),
            )
            for top, bottom in (list(people), list(people)[::-1])
        ]

    def _edited(self, entry: Entry, step: int) -> tuple[Image.Image, float]:
        """The portrait, and how far its skin really moved: very light or dark skin falls short."""
        if self.no_editing:
            raise InputError(self.no_editing)
        if not entry.editable:
            pixels = np.asarray(entry.portrait)
            entry.editable = Editable(pixels, find_masks(self._models, pixels, framed_box(entry.face)))
        if fault(entry.editable.masks) not in (None, "no backdrop"):
            raise InputError(
                f"The skin in {entry.picture.name} cannot be told from the rest well enough to edit it. "
                "Put its slider back to 0, or choose a clear portrait from the front."
            )
        edit, sign = Edit("skin lightness", abs(step)), 1 if step > 0 else -1
        pixels = entry.editable.edited(edit, sign)
        return Image.fromarray(pixels), Gauge(entry.editable, lambda _: 1).measure(edit, sign, pixels)[0]


def _examples() -> dict[str, Entry]:
    """The set's first people. They need no download, since their faces' boxes come with them."""
    twins = load_faces("twins")
    people = list(dict.fromkeys(face.identity for face in twins.faces))[:4]
    faces = [face for face in twins.faces if face.identity in people]
    number = {(people.index(face.identity), face.category): n for n, face in enumerate(faces)}
    portraits = Portraits.of(replace(twins, faces=tuple(faces)), cut_out=True)
    square, wide = Size(1, 1), Size(2, 1)
    group = GroupPhoto(crop=square, face=FACE, people=4, backdrop="mid", clutter="cluttered", seed=0)
    solo = Solo(crop=wide, face=FACES[0], backdrop="light", clutter="plain", seed=3)
    entries = {}
    for key, name, scene, cast in [
        ("group", "Four in a row", group, [number[each] for each in enumerate((4, 1, 3, 2))]),
        ("solo", "One, off centre", solo, [number[0, 3]]),
    ]:
        boxes = [scene.face_box(faces[face].box, place) for place, face in enumerate(cast)]
        entries[key] = Entry(Picture(name, scene.draw(cast, portraits), numbered(boxes), [_RENDERED]))
    for (person, category), face in number.items():
        if category in _TONES:
            name = f"Example {person + 1}, {_TONES[category]}"
            picture = Picture(name, portraits.whole(face), numbered([faces[face].box]))
            entries[faces[face].id] = Entry(picture, portrait_only=True)
    return entries
