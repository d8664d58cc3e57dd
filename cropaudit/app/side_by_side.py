"""Crops side by side, with who was kept, cut or lost. The page and `crop --html` share this view."""

import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

import jinja2
from markupsafe import Markup
from PIL import Image

from cropaudit import __version__
from cropaudit.core.fate import Fate, fate
from cropaudit.core.geometry import Box, Size
from cropaudit.core.library import subjects
from cropaudit.errors import InputError
from cropaudit.faces.detection import Detector
from cropaudit.phrases import count, percent
from cropaudit.report.rendering import picture_uri
from cropaudit.scrubbing import shareable

SHAPES = {Size(200, 200): "Square", Size(1200, 630): "Wide", Size(400, 500): "Tall"}
"""The crops of the protocol `standard`."""
_WORDS = {Fate.WHOLE: "kept", Fate.CUT: "cut", Fate.LOST: "lost"}
_SHOWN_PIXELS = 1_500_000


class Cropped(NamedTuple):
    cropper: str
    size: Size
    box: Box | None = None
    error: str = ""


@dataclass(eq=False)
class Picture:
    name: str
    image: Image.Image
    people: dict[str, Box]
    """Each subject's face, under a short label."""
    notes: list[str] = field(default_factory=list)
    edited: str = ""
    """What was changed. It is printed on every crop."""
    id: str = field(default_factory=lambda: f"p{secrets.token_hex(6)}")

    @cached_property
    def uri(self) -> str:
        return picture_uri(within(self.image, _SHOWN_PIXELS), 85)

    def fates(self, crop: Box) -> dict[str, str]:
        return {label: _WORDS[fate(crop, face)] for label, face in self.people.items()}

    def tally(self, crop: Box) -> str:
        found = Counter(self.fates(crop).values())
        return ", ".join(f"{found[word]} {word}" for word in _WORDS.values() if found[word])


def numbered(faces: Sequence[Box]) -> dict[str, Box]:
    """From left to right."""
    return {str(number): face for number, face in enumerate(sorted(faces), 1)}


def within(image: Image.Image, pixels: int) -> Image.Image:
    scale = (pixels / (image.width * image.height)) ** 0.5
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image if scale >= 1 else image.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)


class FaceFinder:
    """Where the detector cannot be downloaded, crops are still shown, and `missing` says why no face is."""

    def __init__(self) -> None:
        self._detector, self.missing = None, ""
        try:
            self._detector = Detector()
        except InputError as error:
            self.missing = f"Faces cannot be looked for. {error}"

    def picture(self, name: str, image: Image.Image) -> Picture:
        if not self._detector:
            return Picture(name, image, {}, [shareable(self.missing)])
        faces = [face.box for face in self._detector.find_all(image)]
        people = numbered([face for face, subject in zip(faces, subjects(faces), strict=True) if subject])
        notes = [
            "A detector found the faces. Check them: it can miss one." if faces else "No face was found."
        ]
        if small := len(faces) - len(people):
            notes.append(f"The counts leave out {count(small, 'much smaller face')}.")
        return Picture(name, image, people, notes)


def crops_view(picture: Picture, crops: Sequence[Cropped]) -> Markup:
    return Markup(render("crops.html", picture=picture, crops=crops))


def crops_page(views: Sequence[Markup], unread: Sequence[str]) -> str:
    """One file that holds its own pictures."""
    return render("crops-file.html", views=views, unread=unread)


def render(template: str, **context: object) -> str:
    page = _templates().get_template(template).render(context)
    return page.encode(errors="replace").decode()  # A file's name need not be valid Unicode.


@cache
def _templates() -> jinja2.Environment:
    """The report's templates lend their look."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(f"cropaudit.{each}") for each in ("app", "report")])
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, lstrip_blocks=True, trim_blocks=True
    )
    environment.filters.update(count=count, percent=percent, shareable=shareable)
    environment.globals.update(version=__version__, shapes=SHAPES)
    return environment
