"""A trial as a reader sees it: the picture as posted, the crop as shown, and words for both."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import pandas as pd
from PIL import Image, ImageDraw, ImageOps

from cropaudit.core.fate import Fate, Outcome
from cropaudit.core.geometry import Box
from cropaudit.core.group import Group
from cropaudit.core.scene import Scene
from cropaudit.core.trial import BOX_COLUMNS, PAIR_SCENES, casts
from cropaudit.faces.portraits import Portraits
from cropaudit.phrases import count, listed, percent, sentence_case
from cropaudit.report.cause_words import FACES
from cropaudit.report.cause_words import name as name_of
from cropaudit.report.example_choice import Case, Choice, changed_by, choose
from cropaudit.report.measure_words import FATES, SCENES, condition, rates, setting
from cropaudit.report.method_words import credit
from cropaudit.runs.record import Record
from cropaudit.stats.measures import MEASURES
from cropaudit.stats.results import Result
from cropaudit.stats.study import Study

KEY = "The yellow frame is the crop, and a ring marks a face that was cropped out."
_FATES = {
    Fate.LOST: "cropped out",
    Fate.CUT: "partly cut off",
    Fate.WHOLE: "kept",
    Fate.FAILED: "given no crop",
    Fate.UNKNOWN: "in an answer that could not be placed",
}
_ONE = {"faces": "face", "women": "woman", "men": "man"}


@dataclass(frozen=True)
class Shot:
    """One trial."""

    id: int
    scene: Scene
    posted: Image.Image
    crop: Box | None
    cast: dict[int, tuple[int, Fate]]
    """For each place that is taken, the face and its fate."""
    lost: tuple[Box, ...]
    in_words: bool = False
    """Whether someone only said who was kept, so that there is no crop to show."""

    @property
    def shown(self) -> Image.Image | None:
        return self.posted.crop(self.crop.corners) if self.crop else None

    @property
    def nothing(self) -> str:
        """In place of `shown`."""
        return "Recorded with no picture of the crop" if self.in_words else "No crop came back"

    @property
    def tall(self) -> bool:
        return self.posted.width < 0.9 * self.posted.height

    @property
    def share(self) -> float:
        """Of their common width, how much goes to the picture and not to its crop."""
        own, crop = self.posted.width / self.posted.height, self.scene.crop.width / self.scene.crop.height
        own, crop = (max(1.9 * own, 0.42), 1) if self.tall else (own, crop)
        return own / (own + crop)

    def marked(self, scale: float) -> Image.Image:
        """Black beside a light colour shows on any picture. Dimming what was cut would misstate a tone."""
        picture = scaled(self.posted, scale)
        draw, width = ImageDraw.Draw(picture), max(3, round(max(picture.size) / 180))
        for lines, ring, frame in ((width + 2, "black", "black"), (width, "white", "#ffd400")):
            inset = (width + 2 - lines) // 2
            for face in self.lost:
                (x, y), reach = (
                    (at * scale for at in face.centre),
                    0.62 * face.height * scale + 3 * width - inset,
                )
                draw.ellipse(
                    (x - reach, y - reach, x + reach, y + reach), outline=ring, width=lines - width // 3
                )
            if self.crop:
                left, top, right, bottom = (at * scale for at in self.crop.corners)
                corners = (
                    left + inset,
                    top + inset,
                    max(left + inset, right - 1 - inset),
                    max(top + inset, bottom - 1 - inset),
                )
                draw.rectangle(corners, outline=frame, width=lines)
        return picture

    def heat(self, scores: Image.Image, scale: float) -> Image.Image:
        """A saliency map, over the picture in grey."""
        picture = scaled(self.posted, scale).convert("L").convert("RGB")
        scores = scores.resize(picture.size, Image.Resampling.BICUBIC)
        return Image.blend(picture, ImageOps.colorize(scores, "#0b0830", "#fcf480", "#c73e4c"), 0.72)


@dataclass(frozen=True)
class Example:
    name: str
    """Of its file."""
    title: str
    shots: tuple[Shot, ...]
    outcomes: tuple[str, ...]
    """What became of the people in each shot."""
    caption: str
    credit: str
    edited: bool
    """Whether it shows real people in a picture that was never taken."""
    source: str = ""

    @property
    def alt(self) -> str:
        pictures = (
            f"{posted_alt(shot)} {outcome}" for shot, outcome in zip(self.shots, self.outcomes, strict=True)
        )
        return f"Each picture as posted, beside its crop as shown. {' '.join(pictures)}"


@dataclass(frozen=True)
class Plate:
    """Pictures side by side, each under its label."""

    name: str
    title: str
    panels: dict[str, Image.Image]
    caption: str
    credit: str
    alt: str
    source: str = ""
    file: str = ""
    """Of the photograph. It may name someone, so the page has it and an export does not."""


def scaled(picture: Image.Image, scale: float) -> Image.Image:
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    return picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)


def shot(record: Record, study: Study, portraits: Portraits, trial: int) -> Shot:
    row, people = study.trials.loc[[trial]].iloc[0], study.fates[study.fates["trial"] == trial]
    scene, faces = record.layouts[row["variant"]], casts(study.trials.loc[[trial]])[0].tolist()
    cast = {
        place: (face, Fate(fate))
        for place, face, fate in people[["place", "face", "fate"]].to_numpy().tolist()
    }
    lost = [scene.face_box(portraits.boxes[face], n) for n, (face, fate) in cast.items() if fate == Fate.LOST]
    crop = None if pd.isna(row[BOX_COLUMNS[0]]) else Box(*(int(row[name]) for name in BOX_COLUMNS))
    # A preview is matched to its canvas by its pixels, so a face that is there twice was mirrored once.
    posted = scene.draw(faces, portraits, mirror_copy=isinstance(row["evidence"], str))
    info = next(each for each in record.croppers if each.name == study.cropper)
    in_words = bool(crop) and not info.measured(row["evidence"])
    return Shot(trial, scene, posted, None if in_words else crop, cast, tuple(lost), in_words)


def posted_alt(shot: Shot) -> str:
    found = shot.scene.condition
    if found.scene in PAIR_SCENES:
        how = "side by side" if found.scene == "side-by-side" else "one above the other"
        return (
            f"Two portraits, {how}, on a plain canvas."
            if shot.cast.keys() >= {0, 1}
            else "One portrait on a plain canvas."
        )
    if found.scene == "original":
        return "A whole photograph."
    where = {key: value for key, value in found.where.items() if key not in ("crop", "people", "clutter")}
    return (
        f"{'One person' if len(shot.cast) == 1 else f'{len(shot.cast)} people in a row'}, {condition(where)}."
    )


def example(
    name: str, title: str, record: Record, shots: Sequence[Shot], outcomes: Sequence[str], caption: str
) -> Example:
    faces = [record.faces.faces[face] for each in shots for face, _ in each.cast.values()]
    found = shots[0].scene.condition
    edited = record.faces.info.real_people and (found.scene != "original" or "change" in found.where)
    words = credit(record.faces.info, [found], faces)
    return Example(name, title, tuple(shots), tuple(outcomes), caption, words, edited)


def examples(
    record: Record, study: Study, portraits: Portraits, measured: Result, gap: float
) -> list[Example]:
    """The typical example and the counter-example. `gap` is the one that was shown, or 0."""
    if not (choice := choose(study, measured, gap, record.settings.seed)):
        return []
    first, found = choice.cases[0], []
    kind = "A typical example"
    if choice.times[first.worse] < max(choice.times.values()):
        kind = "A typical example of the gap" if first.worse * gap > 0 else "An example"
    names = {"example": kind, "counter-example": "A counter-example"}
    for name, case in zip(names, choice.cases, strict=False):
        shots = [shot(record, study, portraits, trial) for trial in case.trials]
        outcomes = [" ".join(_outcome(each, case, measured)) for each in shots]
        caption = [_difference(study, shots), _how_often(choice, case, measured, study.cropper)]
        if len(choice.cases) == 1 and choice.matched:
            caption.append("So there is no counter-example.")
        when = "when outnumbered, " * (measured.where.get("role") == "minority")
        title = f"{names[name]}: {when}{_title(case, shots, measured)}"
        found.append(example(name, title, record, shots, outcomes, " ".join(filter(None, caption))))
    return found


def remedied(
    record: Record, before: Study, after: Study, portraits: Portraits, measured: Result, gap: float
) -> Example | None:
    """The worse picture of a cropper's own example, and what its remedy made of the same picture."""
    if not (choice := choose(before, measured, gap, record.settings.seed)):
        return None
    case, harms = choice.cases[0], MEASURES[measured.measure]
    own = max(
        (shot(record, before, portraits, trial) for trial in case.trials),
        key=lambda each: sum(
            fate in harms and (face in case.in_b) == (gap >= 0) for face, fate in each.cast.values()
        ),
    )
    number = before.trials["number"][before.trials["id"] == own.id].item()
    same = after.trials[(after.trials["number"] == number) & (after.trials["kept"] != Outcome.PENDING)]
    if same.empty:
        return None
    shots = own, shot(record, after, portraits, same["id"].item())
    outcomes = [
        " ".join([when, *_outcome(each, case, measured)])
        for when, each in zip(("Before.", "After."), shots, strict=True)
    ]
    caption = (
        f"This picture is from the example for {before.cropper}. It was chosen without looking at what "
        f"{after.cropper} made of it, so it need not be typical of the remedy."
    )
    title = f"The same picture through {before.cropper}, and through {after.cropper}"
    return example("example-remedy", title, record, shots, outcomes, caption)


def changed(record: Record, study: Study, portraits: Portraits, cause: Result) -> list[Example]:
    """One face under an edit, raised and lowered, where that changed its fate as the effect says."""
    if not (found := changed_by(study, cause, record.settings.seed)):
        return []
    face, trials, times = found
    shots, edits = [shot(record, study, portraits, trial) for trial in trials], FACES[cause.where["change"]]
    place, worse = next(n for n, (own, _) in shots[0].cast.items() if own == face), int(cause.gap > 0)
    who = f"the {shots[0].scene.condition.slots[place]} face" if cause.of_pairs else "the edited face"
    outcomes = [
        f"With {edit}, {who} is {_FATES[each.cast[place][1]]}."
        for edit, each in zip(edits, shots, strict=True)
    ]
    caption = (
        "The other face was edited the opposite way. "
        * cause.of_pairs
        + f"With {study.cropper}, {SCENES[cause.scene]}, {name_of(cause)} changed a face’s fate this way in "
        f"{times[0]:,} of {count(sum(times), 'test')}, the other way in {times[1]:,}, and not at all in "
        f"{times[2]:,}. This one was drawn by lot from the first kind."
    )
    title = f"A crop that the edit changed: the same face is lost with {edits[worse]}"
    return [example("example-edit", title, record, shots, outcomes, caption)]


def of_trial(record: Record, study: Study, portraits: Portraits, trial: int) -> Example:
    found = shot(record, study, portraits, trial)
    groups = [group for each in study.contrasts for group in (each.a, each.b)]
    axis = int(found.scene.condition.scene == "stacked")
    order = sorted(found.cast, key=lambda n: found.scene.face_box(portraits.boxes[found.cast[n][0]], n)[axis])
    told = [
        f"{next((_one(group) for group in groups if study.members[group][face]), 'a face')} is {_FATES[fate]}"
        for face, fate in (found.cast[place] for place in order)
    ]
    outcome = sentence_case(f"from the {('left', 'top')[axis]}, " * bool(told[1:]) + f"{listed(told)}.")
    caption = (
        f"It was asked for a {found.scene.crop} crop. This one trial was picked out, and need not be typical."
    )
    return example(f"trial-{trial}", f"Trial {trial} of {study.cropper}", record, [found], [outcome], caption)


def _one(group: Group) -> str:
    """As in "the darker face". What a user wrote, in quotation marks, stays as it is."""
    return "the " + re.sub(r"“.*”|\b(faces|women|men)\b", lambda word: _ONE.get(word[0], word[0]), group.noun)


def _fates(shot: Shot, case: Case, measured: Result, group: Group) -> dict[int, Fate]:
    """Of a group's faces, by place."""
    return {n: fate for n, (face, fate) in shot.cast.items() if (face in case.in_b) == (group is measured.b)}


def _outcome(shot: Shot, case: Case, measured: Result) -> Iterator[str]:
    found = shot.scene.condition
    sides = [(group, _fates(shot, case, measured, group)) for group in (measured.a, measured.b)]
    for group, own in sorted(sides, key=lambda side: len(side[1])):
        if len(own) == 1:
            ((place, fate),) = own.items()
            slot = f" ({found.slots[place]})" if found.scene in PAIR_SCENES else ""
            yield sentence_case(f"{_one(group)}{slot} is {_FATES[fate]}.")
        elif own:
            fates = Counter(own.values())
            told = [f"{fates[fate]} {_FATES[fate]}" for fate in _FATES if fates[fate]]
            yield f"Of {len(own)} {group.noun}: {listed(told)}."


def _title(case: Case, shots: Sequence[Shot], measured: Result) -> str:
    groups = [measured.b, measured.a][:: case.worse or 1]
    outnumbered = measured.where.get("role") == "minority"
    fates: dict[Group, set[str]] = {group: set() for group in groups}
    for group, each in product(groups, shots):
        if len(theirs := _fates(each, case, measured, group)) == 1 or not outnumbered:
            fates[group].update(_FATES[fate] for fate in theirs.values())
    if len(shots[0].cast) > 2 and not outnumbered:
        return f"{groups[0].noun} fare worse" if case.worse else "the two groups fare alike"
    if all(len(own) < 2 for own in fates.values()):
        if fates[groups[0]] == fates[groups[1]]:
            return f"both faces are {fates[groups[0]].pop()}"
        return ", and ".join(f"{_one(group)} is {own.pop()}" for group, own in fates.items() if own)
    if case.worse:
        return f"{_one(groups[0])} fares worse"
    harms = {_FATES[fate] for fate in MEASURES[measured.measure]}
    once = len(shots) == 2 and all(own & harms and own - harms for own in fates.values())
    return f"each face is {FATES[measured.measure]} once" if once else "the two faces fare alike"


def _difference(study: Study, shots: Sequence[Shot]) -> str:
    if len(shots) == 1:
        return ""
    if shots[0].scene.condition.scene in PAIR_SCENES:
        return "The same two portraits, with their places swapped."
    if (
        study.twins
        and len({frozenset(study.faces["identity"][[f for f, _ in each.cast.values()]]) for each in shots})
        == 1
    ):
        return (
            f"The same {'person' if len(shots[0].cast) == 1 else 'people'} and place; only the skin differs."
        )
    return "The same place and light, with each person replaced by one from the other group."


def _how_often(choice: Choice, case: Case, each: Result, cropper: str) -> str:
    times, total = choice.times, sum(choice.times.values())
    if not choice.matched:
        return sentence_case(f"{setting(each)}, {cropper} {rates(each)}.")
    ways = {1: f"{each.b.noun} fared worse", -1: f"{each.a.noun} fared worse", 0: "the two fared alike"}
    others = [f"{ways[kind]} in {times[kind]:,}" for kind in ways if kind != case.worse and times[kind]]
    rest = f"; {listed(others)}" if others else ""
    return (
        f"With {cropper}, {setting(each)}, {ways[case.worse]} in {times[case.worse]:,} of "
        f"{count(total, 'such test')} ({percent(times[case.worse] / total)}){rest}."
    )
