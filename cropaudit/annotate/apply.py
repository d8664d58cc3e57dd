"""Write people's consensus into a face set, with the sentences that the report prints about it."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from cropaudit.annotate.collected import Collected
from cropaudit.annotate.identities import Identities, settle
from cropaudit.annotate.relabelling import is_given, with_consensus, with_identity, without_consensus
from cropaudit.core.face import FaceSet
from cropaudit.errors import InputError
from cropaudit.faces.label_sources import EARLIER
from cropaudit.faces.pictures import picture_paths, whole_pictures
from cropaudit.faces.set_files import BUILTIN, load_faces, save_faces
from cropaudit.files import replacing, sha256
from cropaudit.phrases import count
from cropaudit.tone.agreement import agreement, conditions
from cropaudit.tone.consensus import DOUBTFUL_BELOW, Consensus
from cropaudit.tone.ranges import IMAGE_TYPES, ORDERS
from cropaudit.tone.reliability import alpha
from cropaudit.tone.scales import SCALES

_UNDESCRIBED = "(no description)"
_LISTS = ("rejected.csv", "unsure.csv")


@dataclass(frozen=True)
class Applied:
    faces: FaceSet
    labelled: int
    changed: int
    doubtful: int
    too_few: int
    """Faces with some answers, but not enough."""
    kept_given: int
    """Faces whose category is the user's own, and so stays."""
    left_out: tuple[str, ...]
    identities: Identities

    @property
    def settled(self) -> bool:
        return bool(self.labelled or self.identities.same or self.identities.different)

    def counts(self) -> dict[str, object]:
        numbers = {name: value for name, value in vars(self).items() if name not in ("faces", "identities")}
        return numbers | {name: value for name, value in vars(self.identities).items() if name != "of_face"}

    def remarks(self, min_people: int) -> Iterable[str]:
        """What was not applied, and the option that would apply it."""
        if self.too_few:
            yield f"Kept: {count(self.too_few, 'face')} seen by under {min_people} people (see --min-people)."
        if self.kept_given:
            yield f"Kept: {count(self.kept_given, 'face')} that you labelled yourself (see --replace-given)."
        if self.left_out:
            yield f"Left out for reversing the scale: {', '.join(self.left_out)} (see --keep-reversed)."
        for a, b in self.identities.conflicts:
            yield f"{a} and {b} were judged to differ, but other faces join them. They stay one identity."


def restored(faces: FaceSet) -> FaceSet:
    """The set as it was before any consensus was applied."""
    labels = faces.info.labels.rpartition(EARLIER)[2]
    info = replace(faces.info, labels="" if labels == _UNDESCRIBED else labels)
    return replace(faces, info=info, faces=tuple(map(without_consensus, faces.faces)))


def apply(
    faces: FaceSet,
    answers: Collected,
    *,
    min_people: int = 2,
    keep_reversed: bool = False,
    replace_given: bool = False,
) -> Applied:
    """Always from the earlier labels, so that answers which were removed leave no trace."""
    before = restored(faces)
    known = {face.id: face for face in before.faces}
    ranges = answers.ranges
    ranges = ranges[ranges["image"].isin(list(known))]
    found = agreement(ranges, totals=answers.totals, keep_reversed=keep_reversed)
    enough = [result for result in found.faces if result.people >= min_people]
    agreed = {result.image: result for result in enough if replace_given or not is_given(known[result.image])}
    identities = settle(before.faces, answers.votes, min_people)
    judged = {name for pair in (*identities.same, *identities.different) for name in pair}
    after = tuple(
        with_identity(
            with_consensus(face, agreed[name]) if name in agreed else face,
            identities.of_face[name],
            name in judged,
        )
        for name, face in known.items()
    )
    changed = sum(known[name].category not in (None, result.category) for name, result in agreed.items())
    said: list[str] = []
    if agreed:
        used = ranges[ranges["image"].isin(list(agreed)) & ~ranges["annotator"].isin(found.left_out)]
        said += _about_tones(used, list(agreed.values()), len(known), changed, len(found.left_out))
    if identities.same or identities.different:
        said.append(_about_identities(identities, answers))
    info = before.info
    if said:
        text = " ".join([*said, *found.totals.sentences()])
        info = replace(info, labels=text + EARLIER + (info.labels or _UNDESCRIBED))
    return Applied(
        faces=replace(before, info=info, faces=after),
        labelled=len(agreed),
        changed=changed,
        doubtful=sum(result.doubtful for result in agreed.values()),
        too_few=len(found.faces) - len(enough),
        kept_given=len(enough) - len(agreed),
        left_out=found.left_out,
        identities=identities,
    )


def _about_tones(
    used: pd.DataFrame, agreed: list[Consensus], total: int, changed: int, left_out: int
) -> Iterable[str]:
    fewest, most = min(result.people for result in agreed), max(result.people for result in agreed)
    yield (
        f"The categories of {len(agreed):,} of the {count(total, 'face')} are the consensus of "
        f"{count(used['annotator'].nunique(), 'person', 'people')}, "
        f"{fewest if fewest == most else f'{fewest} to {most}'} to a face, each marking a range of tones."
    )
    seen = (
        f"{SCALES[c.scale].title}, {ORDERS[c.order]}, on {IMAGE_TYPES[c.image_type]} "
        f"({count(c.people, 'person', 'people')})"
        for c in conditions(used)
    )
    yield f"Scale and order: {'; '.join(seen)}."
    measured = alpha(used, "tone")
    if measured.alpha is None:
        yield "Their agreement could not be measured."
    else:
        interval = f" (95% interval {measured.ci[0]:.2f} to {measured.ci[1]:.2f})" if measured.ci else ""
        yield f"Their agreement, as Krippendorff's alpha, is {measured.alpha:.2f}{interval}."
    if left_out:
        yield f"Left out for seeming to reverse the scale: {count(left_out, 'more person', 'more people')}."
    yield (
        f"The consensus changed {count(changed, 'earlier category', 'earlier categories')} and leaves "
        f"{count(sum(result.doubtful for result in agreed), 'face')} doubtful (under "
        f"{DOUBTFUL_BELOW:.0%} of the marked ranges inside the category)."
    )


def _about_identities(identities: Identities, answers: Collected) -> str:
    settled = (*identities.same, *identities.different)
    people = {name for pair in settled for name in answers.votes[pair]}
    return (
        f"{count(len(people), 'person', 'people')} judged {count(len(settled), 'pair')} of similar faces, "
        f"and found {len(identities.same):,} to show one person."
    )


def destination(faces: FaceSet, out: Path | None) -> Path:
    """The set's own folder, or `out`. A built-in set is always copied."""
    folder = (
        out or (Path("pairs", f"{faces.info.name}-labelled") if faces.builtin else faces.folder)
    ).resolve()
    if any(folder.is_relative_to(builtin.resolve()) for builtin in BUILTIN.values()):
        raise InputError(f"{folder} is part of cropaudit and stays as it is. Choose another with --out.")
    return folder


def has_consensus(folder: Path) -> bool:
    return (folder / "set.json").is_file() and EARLIER in load_faces(folder).info.labels


def save(faces: FaceSet, folder: Path) -> FaceSet:
    if folder != faces.folder.resolve():
        faces = _copy(faces, folder)
    save_faces(faces)
    return faces


def _copy(faces: FaceSet, folder: Path) -> FaceSet:
    pictures = dict(zip((folder / face.file for face in faces.faces), picture_paths(faces), strict=True))
    wholes = whole_pictures(faces, [face for face in faces.faces if face.extra.get("whole_file")])
    pictures |= {folder / path.relative_to(faces.folder): path for path, _ in wholes}
    pictures |= {folder / name: path for name in _LISTS if (path := faces.folder / name).is_file()}
    if (folder / "set.json").is_file():
        replaceable = restored(load_faces(folder)).faces == restored(faces).faces
    else:
        # An interrupted copy holds some of these files, and nothing else.
        present = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".part")
        replaceable = all(path in pictures and sha256(path) == sha256(pictures[path]) for path in present)
    if not replaceable:
        raise InputError(f"{folder} already holds something else. Choose an empty folder with --out.")
    for target, picture in pictures.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as scratch:
            shutil.copyfile(picture, scratch)
    return FaceSet(replace(faces.info, name=folder.name), faces.faces, folder)
