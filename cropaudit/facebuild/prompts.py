"""Seeded prompts for portraits that differ in the person and in nothing else."""

import random
import string
from dataclasses import dataclass

from cropaudit.errors import InputError

TEMPLATE = (
    "Studio photograph of a {age}-year-old {person} with {skin} skin, {features}. Head and shoulders, facing "
    "the camera, neutral expression, plain grey shirt, plain light grey background, soft even frontal light."
)
"""Short enough for the 77 tokens that CLIP reads."""
YOUNGEST, OLDEST = 25, 70
SKINS = {
    "very pale": 1,
    "fair": 1,
    "light beige": 2,
    "light olive": 2,
    "tan": 3,
    "medium brown": 3,
    "dark brown": 4,
    "very dark brown": 4,
}
"""Words for skin, lightest first, and the category that each is meant to give. None names a race."""
_PERSON = {"female": "woman", "male": "man"}
# Every tone draws on the same features, so that none of them stands in for tone.
_FEATURES = (
    (
        "oval face",
        "round face",
        "square jaw",
        "long face",
        "heart-shaped face",
        "high cheekbones",
        "full cheeks",
    ),
    ("broad nose", "narrow nose", "short nose", "long nose", "rounded nose"),
    ("thick eyebrows", "thin eyebrows", "wide-set eyes", "deep-set eyes", "hooded eyes", "large eyes"),
    ("full lips", "thin lips", "wide mouth", "small mouth"),
)
_LENGTHS = {
    "female": ("short", "shoulder-length", "long", "tied-back"),
    "male": ("short", "cropped", "receding"),
}
_TEXTURES = ("straight", "wavy", "curly", "coiled")
_GREY_FROM = 55
_FIELDS = {"age", "person", "skin", "features"}


@dataclass(frozen=True)
class Request:
    text: str
    seed: int
    gender: str
    skin: str
    age: int


def check_template(template: str) -> None:
    try:
        fields = {
            (name, spec, how) for _, name, spec, how in string.Formatter().parse(template) if name is not None
        }
    except ValueError:
        fields = set()
    if fields != {(name, "", None) for name in _FIELDS}:
        raise InputError(
            f"The prompt must hold {{age}}, {{person}}, {{skin}} and {{features}}, and no other braces. "
            f"The default is: {TEMPLATE}"
        )


def request(seed: int, number: int, gender: str, skin: str, template: str = TEMPLATE) -> Request:
    """The prompt and noise seed of a set's picture with this number."""
    draws = random.Random(f"{seed} {number}")

    def one_of(options: tuple[str, ...]) -> str:
        # Python promises that random() stays the same between versions; choice() may not.
        return options[int(draws.random() * len(options))]

    noise, age = int(draws.random() * 2**32), YOUNGEST + int(draws.random() * (OLDEST - YOUNGEST + 1))
    features = [one_of(options) for options in _FEATURES]
    length = one_of(_LENGTHS.get(gender, _LENGTHS["female"]))
    colour = one_of(("black", "dark brown", "grey") if age >= _GREY_FROM else ("black", "dark brown"))
    features.append(f"{length} {one_of(_TEXTURES)} {colour} hair")
    person = _PERSON.get(gender, f"{gender} person")
    text = template.format(age=age, person=person, skin=skin, features=", ".join(features))
    return Request(text, noise, gender, skin, age)
