"""Answers for analysis, from the page's file or from a table made elsewhere."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from cropaudit.annotate.answers_db import Store, answers_path
from cropaudit.annotate.questions import names_by_checksum, with_current_names
from cropaudit.core.face import FaceSet, one_spelling
from cropaudit.errors import InputError
from cropaudit.faces.set_files import BUILTIN, load_faces
from cropaudit.phrases import count
from cropaudit.progress import notice
from cropaudit.tone.ranges import COLUMNS, OWN_COLUMNS, aligned, read_entered
from cropaudit.tone.totals import Totals, rating, tally
from cropaudit.tone.versus import faces_by_name

Votes = dict[tuple[str, str], dict[str, bool]]
"""For two faces, whether each person who was asked took them for one person."""


@dataclass(frozen=True)
class Collected:
    entered: pd.DataFrame
    """The ranges as entered. It holds people's own tones, so export `public` instead."""
    votes: Votes = field(default_factory=dict)
    totals: Totals = field(default_factory=Totals)

    @property
    def ranges(self) -> pd.DataFrame:
        return aligned(self.entered)

    @property
    def public(self) -> pd.DataFrame:
        return self.entered[COLUMNS]

    @property
    def vote_table(self) -> pd.DataFrame:
        rows = [(name, *pair, same) for pair, votes in self.votes.items() for name, same in votes.items()]
        return pd.DataFrame(rows, columns=["annotator", "face_a", "face_b", "same"])


def locate(source: str, faces: str | None) -> tuple[Path, FaceSet | None]:
    """The file of answers and their set, where `source` names either one."""
    path = Path(source).expanduser()
    is_folder = path.is_dir() or (Path("pairs") / path).is_dir()
    if source in BUILTIN or is_folder or not (path.exists() or path.suffix):
        found = load_faces(source)
        return answers_path(found), load_faces(faces) if faces else found
    return path, load_faces(faces) if faces else None


def from_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(6) == b"SQLite"


def collect(path: Path, faces: FaceSet | None) -> Collected:
    missing = path.suffix == ".db" and not path.is_file()
    return _from_page(Store(path), faces) if missing or from_page(path) else _from_table(path, faces)


def _from_table(path: Path, faces: FaceSet | None) -> Collected:
    entered = read_entered(path)
    if faces is not None:
        ids = {name: face.id for name, face in faces_by_name(faces.faces).items()}
        known = entered["image"].isin(list(ids))
        if not known.any():
            raise InputError(
                f"No image in {path} is in {faces.info.name}: it has {entered['image'].iloc[0]!r}, and "
                f"the set has {faces.faces[0].id!r}. Name each image by its face, source or file name."
            )
        if strangers := entered["image"][~known].unique().tolist():
            notice(f"Not in the set: {count(len(strangers), 'image')}, such as {strangers[0]!r}.")
        entered["image"] = entered["image"].map(lambda name: ids.get(name, name))
    return Collected(entered)


def _from_page(store: Store, faces: FaceSet | None) -> Collected:
    with store.records(write=False) as records:
        people = {person.id: person for person in records.people()}
        answered = [task for task in records.tasks() if task.state == "answered"]
    pictures = {(face.id, face.sha256) for face in faces.faces} if faces else None
    names = names_by_checksum(faces.faces if faces else ())
    rows, stale, took_part = [], 0, {}
    votes: Votes = defaultdict(dict)
    for task in answered:
        shown = [(name, checksum) for name, checksum in json.loads(with_current_names(task.question, names))]
        if pictures is not None and not pictures.issuperset(shown):
            stale += 1
            continue
        took_part[task.person] = by = people[task.person]
        if task.same is not None:
            votes[shown[0][0], shown[1][0]][by.name] = bool(task.same)
        else:
            condition = (by.image_type, by.scale, by.order)
            rows.append(
                (by.name, shown[0][0], *condition, task.lower, task.upper, by.self_lower, by.self_upper)
            )
    if stale:
        notice(f"Left out: {count(stale, 'answer')} about pictures that are no longer in the set.")
    totals = Totals(
        groups=tally(one_spelling(person.group for person in took_part.values())),
        confidence=rating([person.confidence for person in took_part.values()]),
        comfort=rating([person.comfort for person in took_part.values()]),
    )
    return Collected(pd.DataFrame(sorted(rows), columns=[*COLUMNS, *OWN_COLUMNS]), dict(votes), totals)


def roster(store: Store, address: str) -> pd.DataFrame:
    """Each person's progress and link, without what they said about themselves."""
    with store.records(write=False) as records:
        people, tasks = records.people(), Counter((task.person, task.state) for task in records.tasks())
    return pd.DataFrame(
        {
            "annotator": person.name,
            **{name: getattr(person, name) for name in ("stage", "scale", "order", "image_type")},
            **{state: tasks[person.id, state] for state in ("answered", "skipped")},
            "link": person.link(address),
        }
        for person in people
    )
