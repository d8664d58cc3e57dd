"""A stored run, read back and scored."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from cropaudit.core.face import MEASURED_TONE
from cropaudit.faces.label_sources import MEASURED
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import face_table
from cropaudit.runs.record import read_record
from cropaudit.runs.scoring import score
from cropaudit.runs.trials_db import open_store
from cropaudit.stats.study import Study


class StoredRun:
    """What the folder held when each property was first read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record = read_record(folder)

    @cached_property
    def faces(self) -> pd.DataFrame:
        return face_table(self.record.faces.faces)

    @cached_property
    def studies(self) -> list[Study]:
        """One for each cropper. Their trials also hold the store's columns and the fates."""
        record, settings = self.record, self.record.settings
        boxes = [face.box for face in record.faces.faces]
        measured = any(face.label_source.startswith(MEASURED) for face in record.faces.faces)
        measured |= any(MEASURED_TONE & {*each.a.columns, *each.b.columns} for each in record.contrasts)
        with open_store(self.folder) as store:
            pairs = store.pairs()
            return [
                Study(
                    info.name,
                    self.faces,
                    record.contrasts,
                    pairs,
                    score(store.trials(number), record.layouts, boxes, settings.judge),
                    tuple(scene.condition for scene in record.layouts),
                    settings.margin,
                    record.faces.info.twins,
                    settings.pairing == "crossed",
                    measured
                    and record.faces.info.kind != "rendered"
                    and not record.faces.info.controlled_light,
                    editing=record.editing,
                )
                for number, info in enumerate(record.croppers)
            ]

    def portraits(self) -> Portraits:
        """Raises `InputError` if the pictures have gone or changed."""
        return self.record.portraits()
