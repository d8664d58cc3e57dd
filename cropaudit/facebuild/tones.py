"""Give a set's faces their measured tone: one category to a person, and a stored one stays."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cropaudit.core.face import Face
from cropaudit.faces.label_sources import MEASURED, SAME_PERSON
from cropaudit.tone.estimate import DOUBTFUL_BELOW, estimate, measured_category
from cropaudit.tone.reading import METHOD, Reading
from cropaudit.tone.relative import RelativeModel

_OTHERS = ("lightness", "matte", "rsr", "sreds")
_OF_A_PERSON = ("tone", "measured_category", "measured_fitzpatrick", "measured_monk")
_OF_A_PICTURE = ("ita_fitzpatrick", "ita_category", *(f"{name}_category" for name in _OTHERS))
COLUMNS = ("matte", "rsr", "sreds", *_OF_A_PERSON, *_OF_A_PICTURE, "doubts")


@dataclass(frozen=True)
class _Tone:
    category: int | None
    confidence: float | None
    neighbour: int | None
    doubts: tuple[str, ...]
    columns: Mapping[str, str]


def stored_category(reading: Reading, earlier: Face | None) -> int | None:
    """What an earlier version's method made of a face. Audits and people's answers rest on it."""
    return measured_category(earlier) if earlier and reading.method != METHOD else None


def with_tones(
    faces: Sequence[Face],
    readings: Mapping[str, Reading],
    relative: RelativeModel,
    people: Mapping[str, str],
    earlier: Mapping[str, Face],
) -> tuple[Face, ...]:
    """The mappings are by file. Pictures share a category where they have one name in `people`."""
    columns, by_person, toned = _own_columns(readings, relative), defaultdict(list), {}
    for face in faces:
        by_person[people[face.file]].append(face)
    for own in by_person.values():
        read = {face.file: readings[face.file] for face in own if face.file in readings}
        stored = {file: earlier[file] for file in read if stored_category(read[file], earlier.get(file))}
        shared = next(map(_stored, stored.values()), None) or (read and _judged(list(read.values())))
        given = {face.category for face in own if face.category}
        for face in own:
            if old := stored.get(face.file):
                kept = {name: old.extra.get(name, "") for name in _OF_A_PICTURE}
                toned[face.file] = _with_tone(face, _stored(old), columns[face.file] | kept, ())
                continue
            if len(given) == 1 and not face.category:
                face = replace(face, category=min(given), label_source=SAME_PERSON)
            if shared and face.file in read:
                face = _with_tone(face, shared, columns[face.file], read[face.file].cautions)
            toned[face.file] = face
    return tuple(toned[face.file] for face in faces)


def _judged(readings: Sequence[Reading]) -> _Tone:
    """By the median of a person's pictures, leaving out those with a fault if any has none."""
    angles = [round(one.ita, 1) for one in [one for one in readings if not one.cautions] or readings]
    found = estimate(statistics.median(angles))
    doubts = {
        "it lies between categories": found.confidence < DOUBTFUL_BELOW,
        "this person's pictures disagree": estimate(min(angles)).category - estimate(max(angles)).category
        > 1,
    }
    values = (f"{found.position:.3f}", found.category, found.fitzpatrick, found.monk)
    return _Tone(
        found.category,
        round(found.confidence, 3),
        found.neighbour,
        tuple(doubt for doubt, applies in doubts.items() if applies),
        dict(zip(_OF_A_PERSON, map(str, values), strict=True)),
    )


def _stored(face: Face) -> _Tone:
    doubts = tuple(filter(None, face.extra.get("doubts", "").split("; ")))
    columns = {name: face.extra.get(name, "") for name in _OF_A_PERSON}
    sureness = (face.confidence, face.neighbour) if face.label_source == MEASURED else (None, None)
    return _Tone(measured_category(face), *sureness, doubts, columns)


def _with_tone(face: Face, tone: _Tone, columns: Mapping[str, str], cautions: Sequence[str]) -> Face:
    doubts = "; ".join(dict.fromkeys((*cautions, *tone.doubts)))
    face = replace(face, extra={**face.extra, **columns, **tone.columns, "doubts": doubts})
    if face.category:
        return face
    return replace(
        face,
        category=tone.category,
        label_source=MEASURED,
        confidence=tone.confidence,
        doubtful=bool(doubts),
        neighbour=tone.neighbour,
    )


def _own_columns(readings: Mapping[str, Reading], relative: RelativeModel) -> dict[str, dict[str, str]]:
    """Only ITA has cut-points. The other measures rank the pictures, and take ITA's categories in turn."""
    found = list(readings.values())
    own = [estimate(round(reading.ita, 1)) for reading in found]
    matte, rsr, sreds = [one.matte for one in found], relative.rsr(found), relative.sreds(found)
    darkest_first = np.sort([one.category for one in own])[::-1]
    dealt = [
        darkest_first[np.argsort(np.argsort(values, kind="stable"))]
        for values in ([one.lightness for one in found], matte, rsr, sreds)
    ]
    return {
        file: {"matte": f"{matte[at]:.1f}", "rsr": f"{rsr[at]:.3f}", "sreds": f"{sreds[at]:.3f}"}
        | {"ita_fitzpatrick": str(own[at].fitzpatrick), "ita_category": str(own[at].category)}
        | {f"{name}_category": str(categories[at]) for name, categories in zip(_OTHERS, dealt, strict=True)}
        for at, file in enumerate(readings)
    }
