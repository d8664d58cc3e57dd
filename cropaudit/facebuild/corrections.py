"""Keep what people changed in a set (a consensus, a corrected cell, a deleted row) when it is built again.

The journal holds each row as it was last built. Where `faces.csv` differs from that, someone changed it.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from pydantic import TypeAdapter

from cropaudit.core.face import Face, FaceSet, SetInfo
from cropaudit.facebuild import tones
from cropaudit.facebuild.journal import Journal
from cropaudit.faces.label_sources import EARLIER, GIVEN, SAME_PERSON, as_edited
from cropaudit.faces.pictures import whole_columns
from cropaudit.faces.set_files import load_faces

_CATEGORY = ("category", "label_source", "doubtful")
_WITH_CATEGORY = (*_CATEGORY, "confidence", "neighbour")
_PLAIN = ("identity", "gender", "group", "age")
_AWAY = TypeAdapter(dict[str, Face])
_DESCRIBED = tuple(field.name for field in fields(SetInfo))


class Edits:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._own = journal, {*tones.COLUMNS, *whole_columns(None), "source_box", "padded"}
        folder = journal.folder
        self._set = None
        if (folder / "set.json").is_file() and (folder / "faces.csv").is_file():
            self._set = load_faces(folder)
        self.faces = {face.file: face for face in self._set.faces} if self._set else {}
        self._built: dict[str, list[Any]] = (self._set and journal.recall("faces")) or {}
        self._columns = set(journal.recall("columns") or ())
        self._extras: dict[str, dict[str, str]] = (self._set and journal.recall("extras")) or {}
        self.present = frozenset(self.faces)
        # A corrected face whose picture has gone waits here, in case the picture comes back.
        self.faces = _AWAY.validate_python((self._set and journal.recall("away")) or {}) | self.faces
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

    def remember(self, built: FaceSet, renamed: Callable[[Face], bool]) -> None:
        rows = {face.file: [getattr(face, name) for name in (*_CATEGORY, *_PLAIN)] for face in built.faces}
        away = {
            file: replace(face, source="", extra=self._edited_extras(face))
            for file, face in self.faces.items()
            if file not in rows and file in self._built
            if file not in self.present or renamed(face) or self._is_corrected(face)
        }
        self._journal.remember("away", _AWAY.dump_python(away, mode="json"))
        self._journal.remember("faces", {file: self._built[file] for file in (*self.deleted, *away)} | rows)
        self._journal.remember("extras", {face.file: face.extra for face in built.faces})
        self._journal.remember("columns", sorted({name for face in built.faces for name in face.extra}))
        self._journal.remember("info", {name: getattr(built.info, name) for name in _DESCRIBED})

    def _base(self, file: str) -> dict[str, Any]:
        return dict(zip((*_CATEGORY, *_PLAIN), self._built[file], strict=True))

    def _edited_extras(self, face: Face) -> dict[str, str]:
        """The cells of added columns, and those that differ from what was built."""
        if face.file not in self.present:
            return dict(face.extra)
        built = self._extras.get(face.file, {})
        return {
            name: text
            for name, text in face.extra.items()
            if name not in self._columns or (name not in self._own and text != built.get(name, text))
        }

    def _is_corrected(self, face: Face) -> bool:
        changed = any(getattr(face, name) != value for name, value in self._base(face.file).items())
        return changed or any(self._edited_extras(face).values())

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
        # As above, a correction stands until the table of labels changes that cell too.
        was = self._extras.get(new.file, new.extra)
        edited = {k: text for k, text in self._edited_extras(old).items() if was.get(k) == new.extra.get(k)}
        return replace(new, extra={**new.extra, **edited}, **kept)

    def _info(self, new: SetInfo) -> SetInfo:
        if not self._set or not (base := self._journal.recall("info")):
            return new
        base = vars(SetInfo("")) | base
        unchanged = [name for name in _DESCRIBED if getattr(new, name) == base[name]]
        kept = {name: getattr(self._set.info, name) for name in unchanged}
        consensus, joint, _ = self._set.info.labels.rpartition(EARLIER)
        kept.setdefault("labels", consensus + joint + new.labels)
        return replace(new, **kept)
