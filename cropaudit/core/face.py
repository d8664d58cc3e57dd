"""A face and a set of faces, as values."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from cropaudit.core.geometry import Box

CATEGORIES = (1, 2, 3, 4)
"""Merged Fitzpatrick types: I and II, III, IV, V and VI. Apparent skin tone, never race."""

GENDER_WORDS = {
    **dict.fromkeys(("f", "w", "female", "woman", "women"), "female"),
    **dict.fromkeys(("m", "male", "man", "men"), "male"),
}

MEASURED_TONE = {
    *("ita", "lightness", "hue", "matte", "rsr", "sreds", "tone", "ita_fitzpatrick"),
    *(f"measured_{scale}" for scale in ("category", "fitzpatrick", "monk")),
    *(f"{measure}_category" for measure in ("ita", "lightness", "matte", "rsr", "sreds")),
}
"""The columns that say how skin appears in a picture, whatever a face's label."""

AGE_BAND = "age_band"
"""The column for an age that was given as a band, such as 20-29."""

Kind = Literal["rendered", "generated", "photographs"]


@dataclass(frozen=True)
class Face:
    id: str
    file: str
    """The picture, relative to the set's folder."""
    sha256: str
    box: Box
    """The face box in `file`."""
    identity: str
    source: str = ""
    gender: str = ""
    """As given by whoever made the set; empty when unstated."""
    category: int | None = None
    label_source: str = ""
    ita: float | None = None
    lightness: float | None = None
    hue: float | None = None
    age: float | None = None
    group: str = ""
    confidence: float | None = None
    """How sure the category is, from 0 to 1."""
    doubtful: bool = False
    neighbour: int | None = None
    """The next most likely category."""
    size: float | None = None
    """The height of the face in the original picture, in pixels."""
    background: float | None = None
    """The mean L* of the portrait around the head."""
    contrast: float | None = None
    """The standard deviation of L* over the portrait."""
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Any other columns of the face table, kept as they are."""

    @property
    def key(self) -> str:
        """Tells this picture in any set that holds it, and names nobody."""
        return (self.sha256 or hashlib.sha256(f"{self.file} {self.box}".encode()).hexdigest())[:12]


@dataclass(frozen=True)
class SetInfo:
    name: str
    kind: Kind = "photographs"
    description: str = ""
    labels: str = ""
    """Where the categories and genders came from, in a sentence or two for the report."""
    licence: str = ""
    twins: bool = False
    """Whether the pictures of one identity differ in skin tone and nothing else."""
    credit: str = ""
    """Whom to name wherever the pictures are shown."""
    consent: str = ""
    """What the people agreed to, where that is limited. Posting their pictures then takes a flag."""
    controlled_light: bool = False
    """Whether every picture was taken in the same light, so that a measured tone is the skin's own."""
    may_edit: bool = True
    """Whether its people may be shown in a picture that was never taken, or posted with edited skin."""

    @property
    def real_people(self) -> bool:
        return self.kind == "photographs"

    @property
    def tones_on_purpose(self) -> bool:
        """Whether one person may rightly be in several categories."""
        return self.twins or self.kind == "rendered"


@dataclass(frozen=True)
class FaceSet:
    info: SetInfo
    faces: tuple[Face, ...]
    folder: Path
    builtin: bool = False
    """Built-in sets are public; any other holds a user's own pictures."""


def gender_name(given: str) -> str:
    """One spelling for a gender that someone stated. Any other word is kept, in lower case."""
    return GENDER_WORDS.get(given.casefold(), given.casefold())


def stated_gender(given: str) -> str:
    """As `gender_name`, for the fuller words of a published table: a "cis man" or "trans man" is a man."""
    word = re.sub(r"^(cis|trans)(gender)?[ _-]*(?=(wo)?man$|(fe)?male$)", "", given.casefold().rstrip("."))
    return gender_name(word)


def one_spelling(identities: Iterable[str]) -> list[str]:
    """Names that differ only by case are one person, spelled as at first."""
    first: dict[str, str] = {}
    return [first.setdefault(name.casefold(), name) for name in identities]
