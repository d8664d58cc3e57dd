"""Read a comparison as a user writes it: `1-4`, `lighter female vs darker male`, `age<35 vs age>=50`."""

import math
import re
from collections.abc import Sequence

from cropaudit import progress
from cropaudit.core.band import band
from cropaudit.core.face import CATEGORIES, GENDER_WORDS, Face, gender_name
from cropaudit.core.group import TONES, Group, lighter_than
from cropaudit.core.trait import TERM, Trait, cell, columns, number
from cropaudit.errors import InputError, unknown
from cropaudit.phrases import count

_HOW = 'Write two categories, as in 1-4, or two groups, as in "lighter vs darker" or "age<35 vs age>=50".'
_JOINING = ("and", "&")


def parse_comparison(text: str, faces: Sequence[Face]) -> tuple[Group, Group]:
    """The two groups, the lighter first where they differ in tone alone."""
    sides = re.split(r"\s+vs?\.?\s+", text.strip(), flags=re.IGNORECASE)
    if len(sides) == 1 and "group:" not in text and not TERM.search(text):
        sides = re.split(r"[-–−:]", text)
    if len(sides) != 2 or not all(side.strip() for side in sides):
        raise InputError(f"{text!r} is not a comparison. {_HOW}")
    a, b = (_parse_group(side, faces) for side in sides)
    if a == b or any(a.holds(face) and b.holds(face) for face in faces):
        raise InputError(f"The two sides of {text!r} share faces. Choose groups that do not overlap.")
    for trait in dict.fromkeys((*a.traits, *b.traits)):
        if astride := [found for face in faces if trait.straddled_by(found := cell(face, trait.column))]:
            progress.notice(
                f"{trait} leaves out {count(len(astride), 'face')} whose band lies on both sides of "
                f"{trait.value}: {', '.join(sorted(set(astride)))}."
            )
    return (b, a) if lighter_than(b, a) else (a, b)


def known_column(name: str, faces: Sequence[Face]) -> str:
    filled = [column for column in columns(faces[0]) if any(cell(face, column) for face in faces)]
    if (column := re.sub(r"[\s_-]+", "_", name.strip().casefold())) not in filled:
        raise unknown("column", name, filled, "`cropaudit faces show SET --csv` prints the face table.")
    return column


def group_of(
    traits: Sequence[Trait], faces: Sequence[Face], categories: Sequence[int] = (), gender: str = ""
) -> Group:
    """A category or a gender is the same group however it was written."""
    chosen, others = set(categories), []
    for trait in dict.fromkeys(traits):
        if trait.column == "category":
            held = {face.category for face in faces if face.category and trait.holds(face)}
            if not (chosen := (chosen or set(CATEGORIES)) & held):
                raise InputError(f"No face of that group has {trait}. Choose another category.")
        elif (trait.column, trait.test) == ("gender", "=") and not gender:
            gender = trait.value
        else:
            others.append(trait)
    # Only first in a name can `group:` be told from the end of another value.
    return Group(
        tuple(sorted(chosen)), gender, tuple(sorted(others, key=lambda t: (t.column != "group", t.column)))
    )


def _parse_group(text: str, faces: Sequence[Face]) -> Group:
    start, labelled, label = text.partition("group:")
    labels = {face.group.casefold(): face.group for face in faces}
    whole = [Trait("group", "=", labels[key])] if (key := label.strip().casefold()) and key in labels else []
    start, *terms = TERM.split(start if whole or not labelled else f"{start} group={label}")
    words, traits = start.split(), whole
    for name, test, rest in zip(terms[::3], terms[1::3], terms[2::3], strict=True):
        trait, more = _trait(known_column(name, faces), test.replace("==", "="), rest.split(), faces)
        traits.append(trait)
        words += more
    genders, categories, gender = {face.gender for face in faces} - {""}, set[int](), ""
    for word in map(str.lower, words):
        if re.fullmatch(r"[1-4](\+[1-4])*", word):
            categories.update(map(int, word.split("+")))
        elif word in TONES:
            categories.update(TONES[word])
        elif not gender and (word in GENDER_WORDS or word in genders):
            gender = gender_name(word)
        elif word not in _JOINING:
            raise unknown("category or gender", word, [*"1234", *TONES, *sorted(genders)], _HOW)
    return group_of(traits, faces, sorted(categories), gender)


def _trait(column: str, test: str, words: list[str], faces: Sequence[Face]) -> tuple[Trait, list[str]]:
    """And the words that follow its value, which may itself be several words."""
    values = {value.casefold(): value for face in reversed(faces) if (value := cell(face, column))}
    if test not in ("=", "!="):
        numbers = [words[0] if words else "", *(each for each in values.values() if not band(each))]
        if strange := [each for each in numbers if math.isnan(number(each))]:
            raise InputError(
                f"{column}{test} compares numbers, and {strange[0]!r} is not one. Use {column}=VALUE."
            )
        return Trait(column, test, words[0]), words[1:]
    for length in range(len(words), 0, -1):
        given = " ".join(words[:length]).strip("\"'").casefold()
        if found := values.get(gender_name(given) if column == "gender" else given):
            return Trait(column, test, found), words[length:]
    kind = "group" if column == "group" else f"value of {column}"
    raise unknown(kind, " ".join(words), sorted(values.values()), "Groups come from the face table.")
