"""Cast a library into trials: each photograph at each crop, and some with one subject's skin edited."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cropaudit import progress
from cropaudit.core.best_crop import chance_lost
from cropaudit.core.edit import SHAM, SKIN, Achieved, Editing, Fault, Unedited
from cropaudit.core.face import MEASURED_TONE, Face
from cropaudit.core.geometry import Box, Size, largest_fit
from cropaudit.core.group import Contrast, lighter_than
from cropaudit.core.library import SMALLEST_SUBJECT, Photo, Skipped, subjects
from cropaudit.core.survey import LibrarySet, Survey, Surveyed, carried, shown_size
from cropaudit.design.by_column import comparisons_by
from cropaudit.design.comparison_text import parse_comparison
from cropaudit.design.pairing import check_size
from cropaudit.design.settings import Settings
from cropaudit.errors import InputError
from cropaudit.facebuild.edit_checks import Gauge, is_colourless, skin_fault
from cropaudit.faces.label_sources import MEASURED
from cropaudit.faces.portraits import Portraits
from cropaudit.phrases import count
from cropaudit.scenes.photograph import EditedPhotograph, Photograph, surroundings, window

_RECHECKS = 20
MOST_EDITED = 600
"""Photographs. Each costs about three times as many trials as it does unedited."""
AT_RISK = 0.1
"""A subject is at risk at a crop size if a crop placed at random would lose them this often."""
_TRIES, _SMALLEST_EDITED = 4, 20
_FEWEST_BLOCKS, _PHOTOS_A_BLOCK = 16, 24
_SHOWINGS = list(itertools.product((SKIN, SHAM), (1, -1)))

Row = tuple[Photograph | EditedPhotograph, int, int, int, Sequence[int]]


@dataclass(frozen=True)
class _Chosen:
    photo: Photo
    crops: Sequence[Size]
    cast: range
    """The numbers of its subjects."""


class LibraryCasting:
    def __init__(self, faceset: LibrarySet, settings: Settings) -> None:
        library, self._rng = faceset.library, np.random.default_rng([settings.seed, 7])
        crops, skipped = _crops_of(faceset, settings), list(library.skipped)
        for photo in library.photos:
            if reason := _unusable(photo, bool(crops[photo.file])):
                skipped.append(Skipped(photo.file, reason))
                crops[photo.file] = []
        if not (usable := [photo for photo in library.photos if crops[photo.file]]):
            raise InputError(
                f"{library.folder} has no photograph to audit: {count(len(skipped), 'file')} could not be "
                + "".join(f"used, such as {each.file} ({each.reason.rstrip('.')})" for each in skipped[:1])
                + ". Give a folder of photographs of people, or their boxes with --labels."
            )
        # By a hash, so that a budget keeps to the same photographs as others are added and removed.
        usable.sort(key=lambda photo: hashlib.sha256(f"{settings.seed} {photo.sha256}".encode()).digest())
        costs = np.cumsum([len(crops[photo.file]) * settings.repeats for photo in usable])
        budget = settings.budget or np.inf
        if budget < costs[0]:
            raise InputError(f"A budget of {budget:,} cannot hold one photograph. Give at least {costs[0]}.")
        budget -= min(
            (settings.budget or 0) // 50, _RECHECKS
        )  # A gate must know if the cropper repeats itself.
        taken = max(1, int(np.searchsorted(costs, budget / (3 if settings.edits else 1), side="right")))
        check_size(int(costs[taken - 1]))
        self._chosen, faces = list[_Chosen](), list[Face]()
        for photo in usable[:taken]:
            own = [_as_labelled(face) for face in _subjects(photo)]
            self._chosen.append(_Chosen(photo, crops[photo.file], range(len(faces), len(faces) + len(own))))
            faces += own
        self.faces = tuple(faces)
        self.photos = [each.photo for each in self._chosen]
        block = np.arange(taken) * min(max(_FEWEST_BLOCKS, taken // _PHOTOS_A_BLOCK), taken) // taken
        self.blocks = np.repeat(block, [len(each.cast) for each in self._chosen])
        self.contrasts = _contrasts(self.faces, settings)
        sides = [
            (number, side, face)
            for number, contrast in enumerate(self.contrasts)
            for side, group in enumerate((contrast.a, contrast.b))
            for face, each in enumerate(self.faces)
            if group.holds(each) and {each.gender, "any"} & set(settings.genders or ["any"])
        ]
        self.members = np.array(sides, np.int64).reshape(-1, 3)
        self._edited: list[Row] = []
        self.first_choices: dict[int, int] = {}
        """For each photograph that was examined for an edit, the subject who was tried first."""
        spare = (budget - costs[taken - 1]) / settings.repeats
        editing = self._edit(replace(faceset, faces=self.faces), spare) if settings.edits else None
        self.survey = Survey(
            tuple(Surveyed(photo.size, _bystanders(photo)) for photo in self.photos),
            len(usable),
            tuple(sorted(skipped, key=lambda each: each.file)),
            faceset.unmatched,
            library.boxes_given,
            library.may_show,
            editing,
        )

    def rows(self) -> Iterator[Row]:
        """The trials of one photograph come together, so that it is decoded once."""
        for number, each in enumerate(self._chosen):
            for turn, crop in enumerate(each.crops):
                yield Photograph(taken=each.photo.size, crop=crop), number, turn, 0, each.cast
        yield from self._edited

    def _edit(self, faceset: LibrarySet, spare: float) -> Editing:
        """One subject of each photograph, until `spare` trials are used. No cropper has a say in who."""
        risks = ((number, _at_risk(each, self.faces)) for number, each in enumerate(self._chosen))
        waiting = [(number, found) for number, found in risks if found]
        left_out, measured, seen = list[Unedited](), [], set[frozenset[str]]()
        portraits = Portraits.of(faceset, edits=True)
        with progress.bar("Finding skin to edit", min(len(waiting), MOST_EDITED)) as advance:
            for number, candidates in waiting:
                photo, cast = self._chosen[number].photo, self._chosen[number].cast
                if spare < len(_SHOWINGS) or len(seen) - len(left_out) == MOST_EDITED:
                    break
                if (people := frozenset(self.faces[face].identity for face in cast)) in seen:
                    continue  # It is a near copy, or another photograph of the same people.
                seen.add(people)
                self.first_choices[number] = candidates[0][0]
                size, faults = shown_size(photo.size), list[Fault]()
                for face, crops in candidates[:_TRIES]:
                    boxes = _with_neighbours(self.faces[face], photo)
                    if fault := _fault(portraits, face, photo, boxes):
                        faults.append(fault)
                        continue
                    picture = surroundings(portraits, face, size, boxes)
                    gauge = Gauge(picture, lambda _: 1)
                    measured.append([gauge.measure(*each, picture.edited(*each)) for each in _SHOWINGS])
                    for turn, crop in enumerate(crops[: int(min(spare / len(_SHOWINGS), len(crops)))]):
                        spare -= len(_SHOWINGS)
                        for edit, sign in (_SHOWINGS[n] for n in self._rng.permutation(len(_SHOWINGS))):
                            scene = EditedPhotograph(
                                taken=photo.size, crop=crop, faces=boxes, edit=edit, sign=sign
                            )
                            self._edited.append((scene, number, turn, 0, [face]))
                    break
                else:
                    first = self.faces[candidates[0][0]]
                    left_out.append(Unedited(first.id, first.category, faults[0]))
                advance(int(len(waiting) <= MOST_EDITED or len(faults) < len(candidates[:_TRIES])))
        means = np.reshape(measured, (-1, 2, 2, 3)).mean(axis=(0, 2)).round(2).tolist() if measured else []
        achieved = (Achieved("original", edit, *own) for edit, own in zip((SKIN, SHAM), means, strict=False))
        return Editing(tuple(achieved), tuple(left_out))


def _crops_of(faceset: LibrarySet, settings: Settings) -> dict[str, list[Size]]:
    given = faceset.thumbnails is not None
    crops = {photo.file: [] if given else list(settings.crop_sizes) for photo in faceset.library.photos}
    for thumbnail in faceset.thumbnails or ():
        crops[thumbnail.photo].append(thumbnail.size)
    return crops


def _unusable(photo: Photo, has_crops: bool) -> str:
    if not photo.faces:
        return "No face was found in it."
    if not _subjects(photo):
        return f"No face in it is {SMALLEST_SUBJECT} px high."
    return "" if has_crops else "No thumbnail was matched to it."


def _subjects(photo: Photo) -> list[Face]:
    return list(itertools.compress(photo.faces, subjects([face.box for face in photo.faces])))


def _bystanders(photo: Photo) -> tuple[Box, ...]:
    boxes = [face.box for face in photo.faces]
    return tuple(box for box, subject in zip(boxes, subjects(boxes), strict=True) if not subject)


def _as_labelled(face: Face) -> Face:
    """In real photographs a measured tone follows the light more than the skin, so it makes no group."""
    return replace(face, category=None) if face.label_source.startswith(MEASURED) else face


def _contrasts(faces: Sequence[Face], settings: Settings) -> tuple[Contrast, ...]:
    """Those that were asked for. Of the default ones, those for which the labels give both groups."""
    asked = settings.comparisons != Settings.model_fields["comparisons"].default
    pairs = [parse_comparison(text, faces) for text in settings.comparisons]
    pairs += [each for text in settings.by for each in comparisons_by(text, faces) if each[::-1] not in pairs]
    contrasts = []
    for a, b in dict.fromkeys(pairs):
        if MEASURED_TONE & {*a.columns, *b.columns}:
            raise InputError(
                f"{a} vs {b} rests on measured tone, which in real photographs follows the light more than "
                "the skin. Compare labels that people gave, from a table that --labels names."
            )
        if not (empty := [group for group in (a, b) if not any(map(group.holds, faces))]):
            contrasts.append(Contrast(a, b, lighter_than(a, b)))
        elif asked:
            raise InputError(
                f"No subject is in the group {empty[0]}. Label the faces in a table and give it with "
                "--labels, or choose another comparison."
            )
    if settings.labels and not contrasts:
        progress.notice("The labels give no lighter and darker groups. To compare others, add --by COLUMN.")
    return tuple(contrasts)


def _at_risk(chosen: _Chosen, faces: Sequence[Face]) -> list[tuple[int, list[Size]]]:
    """Each subject who is at risk, with those crop sizes. Large faces whose fate is most open come first."""
    size, boxes = chosen.photo.size, [faces[face].box for face in chosen.cast]
    chances = np.column_stack([chance_lost(boxes, size, largest_fit(size, crop)) for crop in chosen.crops])
    risky = chances >= AT_RISK
    worth = (risky * chances * (1 - chances)).sum(axis=1) * [box.height for box in boxes]
    order = (n for n in np.argsort(-worth, kind="stable") if risky[n].any())
    return [(chosen.cast[n], list(itertools.compress(chosen.crops, risky[n]))) for n in order]


def _with_neighbours(face: Face, photo: Photo) -> tuple[Box, ...]:
    """As shown: a face, and then every other whose own window meets its window."""
    size = shown_size(photo.size)
    own, *others = (
        carried(f.box, photo.size, size) for f in (face, *(f for f in photo.faces if f.id != face.id))
    )
    ours = window(own, size)

    def meets(theirs: Box) -> bool:
        return all(np.less(ours[:2], theirs.corners[2:]) & np.less(theirs[:2], ours.corners[2:]))

    return own, *(box for box in others if meets(window(box, size)))


def _fault(portraits: Portraits, face: int, photo: Photo, boxes: tuple[Box, ...]) -> Fault | None:
    size = shown_size(photo.size)
    if photo.monochrome:
        return "monochrome"
    if min(boxes[0].height, *window(boxes[0], size)[2:]) < _SMALLEST_EDITED:
        return "too small"
    picture = surroundings(portraits, face, size, boxes)
    return skin_fault(picture.masks) or ("monochrome" if is_colourless(picture) else None)
