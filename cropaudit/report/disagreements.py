"""Where what is known of a set's faces and the tone that was measured part ways."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from cropaudit.core.face import CATEGORIES, Face, FaceSet
from cropaudit.core.trait import cell
from cropaudit.faces.label_sources import GIVEN, MEASURED
from cropaudit.phrases import count
from cropaudit.tone.estimate import measured_category

_FAR_BY_CHANCE = 0.25
"""The measurement is this far from about 8% of starter's labels, so only many more are worth a warning."""
_ORIGIN = re.compile(r"group|(.*_)?(eth|ethnic\w*|race|racial|ancestry|origin|heritage|complexion)(_.*)?")
"""The names of stated columns that a reader could take measured tone to stand for."""
_MOST_VALUES, _FEWEST_PEOPLE = 12, 3

Counts = dict[str, list[int]]
"""For each row, a count in each measured category."""


def far_from_label(faces: Sequence[Face]) -> dict[str, int]:
    """The measured category of each face whose label is two or more away from it."""
    return {
        face.id: found
        for face in faces
        if face.category and (found := measured_category(face)) and abs(found - face.category) > 1
    }


def against_labels(faces: Sequence[Face]) -> dict[int, list[int]]:
    pairs = Counter(
        (face.category, found)
        for face in faces
        if face.category and face.label_source != MEASURED and (found := measured_category(face))
    )
    return {label: [pairs[label, found] for found in CATEGORIES] for label in CATEGORIES} if pairs else {}


def against_stated(faces: Sequence[Face]) -> dict[str, Counts]:
    """People by each such column's values, the commonest first."""
    tables = {}
    for column in filter(_ORIGIN.fullmatch, ["group", *(faces[0].extra if faces else ())]):
        spelt: dict[str, str] = {}
        people = {
            (spelt.setdefault(value.casefold(), value), found, face.identity)
            for face in faces
            if (value := cell(face, column)) and (found := measured_category(face))
        }
        counts = Counter(person[:2] for person in people)
        rows = {value: [counts[value, found] for found in CATEGORIES] for value in spelt.values()}
        if len(rows) > 1:
            tables[column] = dict(sorted(rows.items(), key=lambda row: -sum(row[1]))[:_MOST_VALUES])
    return tables


def warnings(faceset: FaceSet) -> Iterator[str]:
    faces = faceset.faces
    given = [face for face in faces if face.label_source.startswith(GIVEN) and face.category]
    if (far := len(far_from_label(given))) > max(_FAR_BY_CHANCE * len(given), 2):
        yield (
            f"For {far:,} of {count(len(given), 'given label')}, the measured category is two or more "
            "away. The labels stand, but check that their column is named for the right scale."
        )
    if faceset.info.tones_on_purpose:
        return
    for column, rows in against_stated([face for face in faces if face.label_source == MEASURED]).items():
        value = max(rows, key=lambda value: rows[value][0])
        lightest, *_, darkest = rows[value]
        of_darkest = sum(row[-1] for row in rows.values())
        if min(lightest, darkest) >= _FEWEST_PEOPLE and darkest > _FAR_BY_CHANCE * of_darkest:
            yield (
                f"Measured tone does not follow {column}: “{value}” is the commonest value in category 1, "
                f"and also that of {darkest:,} of the {of_darkest:,} people in category 4. A photograph "
                f"mixes skin with light. To compare the stated groups, use --by {column}; to speak of skin, "
                "have people label the faces (cropaudit tone annotate) or run the protocol why."
            )
    categories = defaultdict(set)
    for face in faces:
        categories[face.identity].add(face.category)
    if split := sum(len(found - {None}) > 1 for found in categories.values()):
        yield (
            f"The pictures of {count(split, 'person', 'people')} lie in more than one category, so one "
            "person can be on both sides of a comparison. Give each one category in faces.csv."
        )
