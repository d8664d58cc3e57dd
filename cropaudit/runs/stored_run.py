"""A stored run, read back and scored."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from cropaudit.core.face import MEASURED_TONE
from cropaudit.faces.label_sources import MEASURED
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import face_table
from cropaudit.runs.record import Record, read_record
from cropaudit.runs.trials_db import Store, open_store
from cropaudit.scoring import scored_study
from cropaudit.stats.stopping import until_decided
from cropaudit.stats.study import Study


def study_in(store: Store, record: Record, number: int) -> Study:
    """Of every trial that one cropper has tried."""
    info, faces = record.faces.info, record.faces.faces
    compared = {name for each in record.contrasts for name in (*each.a.columns, *each.b.columns)}
    measured = "category" in compared and any(face.label_source.startswith(MEASURED) for face in faces)
    uneven_light = info.kind != "rendered" and not info.controlled_light
    return scored_study(
        record.croppers[number].name,
        store.trials(number),
        faces,
        record.layouts,
        record.contrasts,
        store.members(),
        record.settings,
        twins=info.twins,
        tone_from_pictures=uneven_light and (measured or bool(MEASURED_TONE & compared)),
        editing=record.survey.editing if record.survey else record.editing,
        library=record.survey,
    )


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
        """One for each cropper."""
        with open_store(self.folder) as store:
            studies = [study_in(store, self.record, number) for number in range(len(self.record.croppers))]
        return list(map(until_decided, studies)) if self.record.settings.until_decided else studies

    def portraits(self) -> Portraits:
        """Raises `InputError` if the pictures have gone or changed."""
        return self.record.portraits()
