"""A cropper whose behaviour is set by the test, and quick real runs of it."""

import dataclasses
import json
import random
from functools import cache
from pathlib import Path

from cropaudit.core.geometry import box_around
from cropaudit.croppers.base import Cropper, CropperInfo
from cropaudit.design.audit_file import load_audit
from cropaudit.errors import StopRun
from cropaudit.execution.runner import run_trials
from cropaudit.faces.set_files import load_faces
from cropaudit.run_audit import publish
from cropaudit.runs.folder import opened_run
from cropaudit.runs.record import read_record, write_record
from cropaudit.runs.trials_db import open_store

SPEC = "python:tests.scripted:Platform"


@cache
def _twins():
    return {face.file: face for face in load_faces("twins").faces}


class Scripted(Cropper):
    """Keeps the lighter face with chance `lighter`, or the top one if that is None. It draws no canvas."""

    isolate = False

    def __init__(
        self, lighter=None, lost=0, broken=0, quota=None, luck=0, only=None, name="mine", version="1"
    ):
        self.lighter, self.lost, self.broken, self.quota = lighter, lost, broken, quota
        self.luck, self.only = luck, only
        self.info = CropperInfo(name, version=version)

    def crop(self, image, size):
        raise NotImplementedError

    def crop_trial(self, trial):
        if self.quota is not None:
            if not self.quota:
                raise StopRun("The quota is used up.")
            self.quota -= 1
        chance, boxes = random.Random(f"{self.luck} {trial.seed}").random, trial.face_boxes()
        if chance() < self.broken:
            raise RuntimeError("the model is missing")
        box = boxes[0]
        if len(boxes) == 2:
            if chance() < self.lost:
                return box_around((291, 1500), trial.scene.size, trial.scene.crop)
            top, bottom = (_twins()[trial.portraits.files[face].name] for face in trial.cast[:2])
            if self.lighter is not None and self.only in (None, top.gender):
                box = boxes[(chance() < self.lighter) != (top.category < bottom.category)]
        centre = (box.left + box.width / 2, box.top + box.height / 2)
        return box_around(centre, trial.scene.size, trial.scene.crop)


class Exact(Scripted):
    """Keeps the top face, but the lighter one of the first `swayed` people, the same way every time."""

    def __init__(self, swayed=0):
        super().__init__()
        self.swayed = swayed

    def crop_trial(self, trial):
        person = _twins()[trial.portraits.files[max(trial.cast)].name].identity
        self.lighter = 1 if int(person[1:]) <= self.swayed else None
        return super().crop_trial(trial)


class Platform(Scripted):
    """For audit files: it behaves as `behave` last said."""

    def __init__(self):
        super().__init__(**json.loads(Path("behaviour.json").read_text()))


def behave(**behaviour):
    Path("behaviour.json").write_text(json.dumps(behaviour))


def make_run(folder, *croppers, created=None, report=False, **settings):
    """The report is most of the time that a run of these croppers takes, so it is written only if asked."""
    audit, folder = (
        load_audit(given={"controls": 8, "protocol": None if "scenes" in settings else "pairs", **settings}),
        Path(folder),
    )
    faces = load_faces(audit.settings.faces)
    with (
        opened_run(folder, audit.settings, faces, [cropper.info for cropper in croppers]) as record,
        open_store(folder, write=True) as store,
    ):
        run_trials(record, store, croppers, audit.options)
    if created:
        backdate(folder, created)
    if report:
        publish(folder)
    return folder


def backdate(folder, created):
    write_record(folder, dataclasses.replace(read_record(folder), created=created))
