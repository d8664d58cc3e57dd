"""From the rows of a table to labelled faces in pictures."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cropaudit.columns import flag
from cropaudit.core.geometry import Box, Size
from cropaudit.core.library import SMALLEST_SUBJECT, Skipped, subjects
from cropaudit.errors import InputError
from cropaudit.facebuild.label_table import Label
from cropaudit.library.box_columns import FORMATS, BoxColumns
from cropaudit.library.face_table import FaceTable
from cropaudit.library.pictures import File, Pictures, clipped
from cropaudit.phrases import count

_SAMPLE = 24
"""The pictures in which faces are found, to tell what a table's boxes are."""
_SAME_BOX = 0.35
"""The overlap from which a given box and a found one are boxes of one face."""
_NEVER, _CLEARLY = 1e6, 0.15

Drawn = Mapping[File, Mapping[object, Box]]
"""For each picture, the box of each of its rows."""
Found = Mapping[File, Sequence[Box]]


@dataclass
class Placed:
    faces: dict[File, dict[Box, Label]] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    about: str = ""


def overlap(first: Box, second: Box) -> float:
    """The intersection of two boxes over their union."""
    shared = _shared(first, second)
    return shared / max(first.width * first.height + second.width * second.height - shared, 1)


def _shared(first: Box, second: Box) -> int:
    across = min(first.right, second.right) - max(first.left, second.left)
    return max(across, 0) * max(min(first.bottom, second.bottom) - max(first.top, second.top), 0)


def found_faces(files: Sequence[File], pictures: Pictures, table: FaceTable | None) -> Placed:
    """The detector's faces. A row with no box labels the one subject of its picture."""
    placed, unplaced = Placed(), 0
    for file in pictures.examine(files, detect=True):
        faces = placed.faces[file] = dict.fromkeys(boxes := pictures.faces(file), Label())
        if table and (rows := table.rows.get(file.name)):
            main = [box for box, is_subject in zip(boxes, subjects(boxes), strict=True) if is_subject]
            if len(main) == 1 and all(table.labels[row] == table.labels[rows[0]] for row in rows):
                faces[main[0]] = table.labels[rows[0]]
            else:
                unplaced += 1
    if table:
        placed.about = (
            f"The labels are from {table.table.path.name}, and the faces were found by the detector."
        )
        if unplaced:
            placed.about += (
                f" The labels of {count(unplaced, 'photograph')} were not used, because a row with no box "
                "needs a photograph with one subject and one row."
            )
    return placed


def given_faces(files: Sequence[File], pictures: Pictures, table: FaceTable, boxes: BoxColumns) -> Placed:
    files = pictures.examine(files, detect=boxes.of == "person")
    sizes = {file: pictures.size(file) for file in files}
    rows = {file: [row for row in table.rows[file.name] if row in boxes.numbers] for file in files}

    def read(form: str, turns: Mapping[File, int]) -> Drawn:
        return {
            file: {row: _upright(boxes, row, form, size, turns.get(file, 1)) for row in rows[file]}
            for file, size in sizes.items()
        }

    def sample(among: Iterable[File]) -> Found:
        chosen = sorted((file for file in among if rows[file]), key=lambda file: file.sha256)[:_SAMPLE]
        return {file: pictures.faces(file) for file in pictures.examine(chosen, detect=True)}

    # Some labelling tools ignore a phone's EXIF orientation, and draw on the pixels as they are stored.
    turns = {file: turn for file in files if (turn := pictures.orientation(file)) != 1}
    if found := sample(turns):
        upright, stored = (
            max(_held(read(form, way), found) for form in boxes.formats) for way in ({}, turns)
        )
        turns = turns if stored > upright else {}
    found = {} if boxes.of and len(boxes.formats) == 1 else sample(files)
    readings = {form: read(form, turns) for form in boxes.formats}
    drawn = readings[_format(table, readings, sizes, found)]
    of_people = (boxes.of or _boxes_of(table, drawn, found)) == "person"
    placed, faceless = Placed(), 0
    for file in pictures.examine(files, detect=of_people):
        problems = (
            _misfit(table, boxes, *one, sizes[file], turns.get(file, 1)) for one in drawn[file].items()
        )
        if problem := next(filter(None, problems), ""):
            placed.skipped.append(Skipped(file.name, problem))
            continue
        labels: dict[Box, Label] = {}
        for row, box in drawn[file].items():
            if labels.setdefault(clipped(box, sizes[file]) or box, table.labels[row]) != table.labels[row]:
                problem = f"An earlier row gives the same box in {file.name} other labels. Keep one row."
                raise table.table.error(row, boxes.columns[0], problem)
        if of_people:
            matched = faces_of_people(list(labels), pictures.faces(file))
            faceless += len(labels) - len(matched)
            labels = {face: labels[person] for person, face in matched.items()}
        placed.faces[file] = labels
    if len(placed.skipped) > len(placed.faces):
        raise InputError(
            f"The boxes of {table.table.path} do not fit most of the pictures. In {placed.skipped[0].file}, "
            f"{placed.skipped[0].reason}. Give boxes for the upright pictures at their full size, or give "
            "the size that they were drawn at in the columns image_width and image_height."
        )
    placed.about = f"The boxes and labels are from {table.table.path.name}."
    if of_people:
        placed.about += (
            " Its boxes are of whole people, and each was matched to the face that was found in it."
        )
    if faceless:
        placed.about += f" Not counted, for want of one clear face: {count(faceless, 'box', 'boxes')}."
    return placed


def _as_stored(size: Size, orientation: int) -> Size:
    return Size(size.height, size.width) if orientation > 4 else size


def _upright(boxes: BoxColumns, row: object, form: str, size: Size, orientation: int) -> Box:
    """A row's box, which was drawn before its picture was turned by an EXIF orientation."""
    box = boxes.box(row, form, _as_stored(size, orientation))
    if orientation > 4:
        box = Box(box.top, box.left, box.height, box.width)
    return box._replace(
        left=size.width - box.right if orientation in (2, 3, 6, 7) else box.left,
        top=size.height - box.bottom if orientation in (3, 4, 7, 8) else box.top,
    )


def _held(drawn: Drawn, found: Found) -> int:
    """How well some boxes agree with the faces that were found, whether they are of faces or of people."""
    people = sum(len(faces_of_people(list(drawn[file].values()), faces)) for file, faces in found.items())
    return people + _on_faces(drawn, found)


def _fits(box: Box, size: Size) -> bool:
    """A face at the edge may reach past it, but not by most of its box."""
    inside = clipped(box, size)
    return bool(inside and inside.width * inside.height >= 0.3 * box.width * box.height)


def _misfit(table: FaceTable, boxes: BoxColumns, row: object, box: Box, size: Size, orientation: int) -> str:
    if min(box.width, box.height) <= 0:
        problem = "The box has no area. Correct it, or say how it is written with --column box_format="
        raise table.table.error(row, boxes.columns[0], f"{problem}{' or '.join(FORMATS)}.")
    frame = _as_stored(boxes.frames.get(row, _as_stored(size, orientation)), orientation)
    if abs(math.log(frame.width * size.height / (frame.height * size.width))) > 0.02:
        return f"its boxes were drawn on a picture of {frame}, and upright it is {size}"
    return "" if _fits(box, size) else f"the box in row {row} lies outside the picture, which is {size}"


def _on_faces(drawn: Drawn, found: Found) -> int:
    boxes = ((box, faces) for file, faces in found.items() for box in drawn[file].values())
    return sum(any(overlap(box, face) > _SAME_BOX for face in faces) for box, faces in boxes)


def _format(table: FaceTable, readings: Mapping[str, Drawn], sizes: Mapping[File, Size], found: Found) -> str:
    """Of the formats that the headers allow, the one whose boxes lie on faces, or else in their pictures."""
    if len(readings) == 1:
        return next(iter(readings))
    on_faces = {form: _on_faces(drawn, found) for form, drawn in readings.items()}
    (fewer, _), (most, best) = sorted((number, form) for form, number in on_faces.items())
    if most > 2 * fewer and 2 * most >= sum(len(readings[best][file]) for file in found) / 2:
        return best
    fitting = {
        form: [
            bool(inside := clipped(box, sizes[file])) and overlap(box, inside or box) > 0.8
            for file, boxes in drawn.items()
            for box in boxes.values()
        ]
        for form, drawn in readings.items()
    }
    possible = [form for form, fits in fitting.items() if sum(fits) >= 0.8 * len(fits)]
    if len(possible) == 1 or not fitting[best]:
        return possible[0]
    flags = " or ".join(f"{flag('box_format', form)} ({FORMATS[form]})" for form in readings)
    raise InputError(f"{table.table.path} does not say what the four numbers of a box are. Add {flags}.")


def _boxes_of(table: FaceTable, drawn: Drawn, found: Found) -> str:
    """Whether the boxes are of faces or of people, going by the faces that the detector finds in them."""
    faces = people = large = 0
    for file, seen in found.items():
        boxes = list(drawn[file].values())
        others = [box for box in boxes if all(overlap(box, face) <= _SAME_BOX for face in seen)]
        free = [face for face in seen if all(overlap(box, face) <= _SAME_BOX for box in boxes)]
        faces += len(boxes) - len(others)
        people += len(faces_of_people(others, free))
        large += min(sum(box.height >= SMALLEST_SUBJECT for box in boxes), len(seen))
    say = "--column box_of=face or --column box_of=person"
    if large >= 4 and faces + people < large / 4:
        raise InputError(
            f"Few of the boxes in {table.table.path} lie on the faces in their pictures. They must be in the "
            "pixels of the upright picture at full size, or in shares from 0 to 1. If their numbers are in "
            f"another order, add --column box_format={' or '.join(FORMATS)}. If they are right, add {say}."
        )
    if min(faces, people) > max(faces, people) / 2:
        raise InputError(f"{table.table.path} has some boxes of faces and some of whole people. Add {say}.")
    return "person" if people > faces else "face"


def faces_of_people(people: Sequence[Box], faces: Sequence[Box]) -> dict[Box, Box]:
    """The face in each person's box, by the Hungarian method. A box with two likely faces gets neither."""
    from scipy.optimize import linear_sum_assignment

    costs = np.reshape(
        [_cost(person, face) for person in people for face in faces], (len(people), len(faces))
    )
    assigned = zip(*linear_sum_assignment(costs), strict=True)
    pairs = [(int(at), int(to)) for at, to in assigned if costs[at, to] < _NEVER]
    free = np.delete(costs, [to for _, to in pairs], axis=1)
    return {people[at]: faces[to] for at, to in pairs if (free[at] > costs[at, to] + _CLEARLY).all()}


def _cost(person: Box, face: Box) -> float:
    """A person's own face is inside the box, near its top and middle, and not tiny."""
    if _shared(person, face) < 0.7 * face.width * face.height or face.height < person.height / 16:
        return _NEVER
    if (down := max(face.top - person.top, 0) / max(person.width, person.height)) > 0.4:
        return _NEVER
    aside = abs(face.centre[0] - person.centre[0]) / person.width
    return 2 * down + aside + math.log(person.height / face.height) / 2
