"""The set as it is on disk now, so that a picture taken out of it is no longer shown."""

import threading
from dataclasses import replace

from cropaudit.annotate.questions import Question, names_by_checksum, questions
from cropaudit.annotate.views import Views
from cropaudit.core.face import Face, FaceSet, one_spelling
from cropaudit.faces.set_files import load_faces


class CurrentSet:
    def __init__(self, faces: FaceSet) -> None:
        self._turn = threading.Lock()
        self._faces = faces
        self._take(faces, self._stamp())

    def refresh(self) -> None:
        """A table that cannot be read raises each time, since it may be half-way through a removal."""
        with self._turn:
            if (stamp := self._stamp()) != self._read_at:
                faces = load_faces(self._faces.folder)
                self._take(replace(faces, faces=tuple(filter(self._on_disk, faces.faces))), stamp)

    def question(self, key: str) -> Question | None:
        found = self.questions.get(key)
        return found if found and all(map(self._on_disk, found.faces)) else None

    def _take(self, faces: FaceSet, stamp: object) -> None:
        self.views = Views(faces, faces.faces)
        self.questions = {question.key: question for question in questions(faces)}
        self.groups = sorted({*one_spelling(face.group for face in faces.faces)} - {""})
        self.names = names_by_checksum(faces.faces)
        self._read_at = stamp

    def _stamp(self) -> object:
        tables = () if self._faces.builtin else sorted(self._faces.folder.glob("*.csv"))
        stats = [path.stat() for path in tables if path.stem in ("faces", "unsure")]
        return [(stat.st_mtime_ns, stat.st_size) for stat in stats]

    def _on_disk(self, face: Face) -> bool:
        return self._faces.builtin or (self._faces.folder / face.file).is_file()
