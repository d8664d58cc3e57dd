"""Read a comparison as a user writes it: `1-4`, or `lighter female vs darker male`."""

import re
from collections.abc import Sequence

from cropaudit.core.face import GENDER_WORDS, Face, gender_name
from cropaudit.core.group import TONES, Group, lighter_than
from cropaudit.errors import InputError, unknown

_HOW = 'Write two categories, as in 1-4, or two groups, as in "lighter female vs darker male".'


def parse_comparison(text: str, faces: Sequence[Face]) -> tuple[Group, Group]:
    """The two groups, the lighter first where they differ in tone alone."""
    sides = re.split(r"\s+vs?\.?\s+", text.strip(), flags=re.IGNORECASE)
    if len(sides) == 1 and "group:" not in text:
        sides = re.split(r"[-–−:]", text)
    if len(sides) != 2 or not all(side.strip() for side in sides):
        raise InputError(f"{text!r} is not a comparison. {_HOW}")
    a, b = (_parse_group(side, faces) for side in sides)
    if a == b or any(a.holds(face) and b.holds(face) for face in faces):
        raise InputError(f"The two sides of {text!r} share faces. Choose groups that do not overlap.")
    return (b, a) if lighter_than(b, a) else (a, b)


def _parse_group(text: str, faces: Sequence[Face]) -> Group:
    words, _, label = text.partition("group:")
    genders = {face.gender for face in faces} - {""}
    labels = {face.group.casefold(): face.group for face in faces if face.group}
    if label and label.strip().casefold() not in labels:
        raise unknown("group", label.strip(), sorted(labels.values()), "Groups come from the face table.")
    categories: set[int] = set()
    gender = ""
    for word in words.lower().split():
        if re.fullmatch(r"[1-4](\+[1-4])*", word):
            categories.update(map(int, word.split("+")))
        elif word in TONES:
            categories.update(TONES[word])
        elif not gender and (word in GENDER_WORDS or word in genders):
            gender = gender_name(word)
        else:
            raise unknown("category or gender", word, [*"1234", *TONES, *sorted(genders)], _HOW)
    return Group(tuple(sorted(categories)), gender, labels.get(label.strip().casefold(), ""))
