"""Keep what people changed in a set (a consensus, a corrected cell, a deleted row) when it is built again.

The journal holds each row as it was last built. Where `faces.csv` differs from that, someone changed it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from cropaudit.core.face import Face, FaceSet, SetInfo
from cropaudit.facebuild.journal import Journal
from cropaudit.faces.label_sources import EARLIER, GIVEN, SAME_PERSON, as_edited
from cropaudit.faces.set_files import load_faces

_CATEGORY = ("category", "label_source", "doubtful")
_WITH_CATEGORY = (*_CATEGORY, "confidence", "neighbour")
_PLAIN = ("identity", "gender", "group", "age")
_DESCRIBED = tuple(field.name for field in fields(SetInfo))


class Edits:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        folder = journal.folder
        self._set = None
        if (folder / "set.json").is_file() and (folder / "faces.csv").is_file():
            self._set = load_faces(folder)
        self.faces = {face.file: face for face in self._set.faces} if self._set else {}
        self._built: dict[str, list[Any]] = (self._set and journal.recall("faces")) or {}
        self._columns = set(journal.recall("columns") or ())
        self.deleted = self._built.keys() - self.faces.keys()

    def built_identity(self, file: str) -> str | None:
        return self._base(file)["identity"] if file in self._built else None

    def onto(self, built: FaceSet) -> FaceSet:
        """The set as just built, with the earlier changes made again."""
        became: dict[str | None, set[str]] = defaultdict(set)
        for file, face in self.faces.items():
            became[self.built_identity(file)].add(face.identity)
        # Moving some of a person's faces corrects those faces. Only moving them all renames the person.
        renamed = {was: now.pop() for was, now in became.items() if len(now) == 1}
        faces = [
            self._merged(face)
            if face.file in self.faces
            else replace(face, identity=renamed.get(face.identity, face.identity))
            for face in built.faces
        ]
        return replace(built, info=self._info(built.info), faces=tuple(faces))

    def remember(self, built: FaceSet, deleted: Sequence[str]) -> None:
        rows = {face.file: [getattr(face, name) for name in (*_CATEGORY, *_PLAIN)] for face in built.faces}
        self._journal.remember("faces", rows | {file: self._built[file] for file in deleted})
        self._journal.remember("columns", sorted({name for face in built.faces for name in face.extra}))
        self._journal.remember("info", {name: getattr(built.info, name) for name in _DESCRIBED})

    def _base(self, file: str) -> dict[str, Any]:
        return dict(zip((*_CATEGORY, *_PLAIN), self._built[file], strict=True))

    def _merged(self, new: Face) -> Face:
        old = self.faces[new.file]
        base = self._base(new.file) if new.file in self._built else vars(new)

        def changed(face: Face, *names: str) -> bool:
            return any(getattr(face, name) != base[name] for name in names)

        kept = {name: getattr(old, name) for name in _PLAIN if changed(old, name) and not changed(new, name)}
        given = new.label_source.startswith(GIVEN) and new.label_source != SAME_PERSON
        newly_given = given and changed(new, "category", "label_source")
        if changed(old, *_CATEGORY) and not newly_given:
            kept |= {name: getattr(old, name) for name in _WITH_CATEGORY}
            if changed(old, "category") and not changed(old, "label_source"):
                kept |= {name: getattr(as_edited(old), name) for name in _WITH_CATEGORY}
        if old.sha256 == new.sha256:
            kept["box"] = old.box
        added = {name: text for name, text in old.extra.items() if name not in self._columns}
        return replace(new, extra={**added, **new.extra}, **kept)

    def _info(self, new: SetInfo) -> SetInfo:
        if not self._set or not (base := self._journal.recall("info")):
            return new
        base = vars(SetInfo("")) | base
        unchanged = [name for name in _DESCRIBED if getattr(new, name) == base[name]]
        kept = {name: getattr(self._set.info, name) for name in unchanged}
        consensus, joint, _ = self._set.info.labels.rpartition(EARLIER)
        kept.setdefault("labels", consensus + joint + new.labels)
        return replace(new, **kept)
