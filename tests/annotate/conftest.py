"""Scripted visitors. What they answer is test data, and nobody's judgement."""

import dataclasses
import json
import re

import pytest

from cropaudit.annotate.answers_db import Store, answers_path
from cropaudit.annotate.apply import save
from cropaudit.annotate.practice import exercises
from cropaudit.annotate.queue import Rules
from cropaudit.annotate.web_app import Page
from cropaudit.faces.set_files import load_faces
from cropaudit.tone.scales import SCALES


@pytest.fixture(scope="session")
def twins():
    return load_faces("twins")


@pytest.fixture
def make_set(twins, tmp_path):
    """A set in `set/` with a face f0, f1, … for each dictionary of changes. Their true categories cycle."""

    def make(*changes, unsure=()):
        faces = tuple(
            dataclasses.replace(
                face,
                **{
                    "id": f"f{n}",
                    "identity": f"f{n}",
                    "label_source": "automatic",
                    "confidence": 0.3 + n / 1000,
                }
                | change,
            )
            for n, (face, change) in enumerate(zip(twins.faces, changes, strict=False))
        )
        info = dataclasses.replace(twins.info, twins=False, labels="Estimated.")
        made = save(dataclasses.replace(twins, info=info, faces=faces), tmp_path / "set")
        rows = "".join(f"{a},{b},0.5\n" for a, b in unsure)
        (made.folder / "unsure.csv").write_text(f"face_a,face_b,similarity\n{rows}")
        return load_faces(made.folder)

    return make


@dataclasses.dataclass
class Script:
    """What a script needs to know that a person would see with their eyes."""

    store: Store
    token: str

    @property
    def person(self):
        with self.store.records() as records:
            return records.holder(self.token)

    @property
    def asked(self):
        """The faces that the page shows."""
        person = self.person
        with self.store.records() as records:
            tasks = records.tasks(person)
        task = next((task for task in tasks if task.id == person.revisiting or task.state == "open"), None)
        return task and tuple(name for name, _ in json.loads(task.question))

    def around(self, positions):
        lower, upper = min(positions) - 0.03, max(positions) + 0.03
        return (lower, upper) if self.person.order == "ld" else (1 - upper, 1 - lower)

    def range_of(self, category):
        scale = SCALES[self.person.scale]
        return self.around(
            [p for p, of in zip(scale.positions, scale.categories, strict=True) if of == category]
        )

    def solution(self):
        return self.around(exercises(SCALES[self.person.scale])[self.person.stage].positions)


@dataclasses.dataclass
class Visitor(Script):
    site: "Site"
    page: str = ""

    def get(self, path=""):
        response = self.site.app.test_client().get(f"/{self.token}/{path}", buffered=True)
        if not path:
            self.page = response.text
        return response

    def post(self, action, marked=None, **fields):
        """Submit the page last seen, and go where it leads."""
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', self.page))
        bounds = dict(zip(("lower", "upper"), marked, strict=True)) if marked else {}
        data = hidden | bounds | fields | {"action": action}
        response = self.site.app.test_client().post(f"/{self.token}/", data=data)
        if response.status_code == 303:
            self.get()
        return response

    def practise(self):
        self.post("consent")
        for _ in range(2):
            self.post("practise", self.solution())
        return self

    def begin(self, own=None, group=""):
        self.practise().post("describe", own, group=group)
        return self

    def work(self, answer=lambda *faces: 2):
        """Answer all that is asked, with a category for one face and a button for two."""
        seen = []
        while asked := self.asked:
            seen.append("+".join(asked))
            said = answer(*asked)
            done = self.post(said) if isinstance(said, str) else self.post("mark", self.range_of(said))
            assert done.status_code == 303
        return seen


class Site:
    def __init__(self, faces, **rules):
        self.now = 1_000_000.0
        self.store = Store(answers_path(faces), create=True)
        self.app = Page(faces, self.store, Rules(**rules), lambda: self.now).app

    def invite(self):
        with self.store.records() as records:
            return Visitor(self.store, records.invite(1)[0].token, self)


@pytest.fixture
def site():
    return Site


@pytest.fixture
def script():
    return Script
