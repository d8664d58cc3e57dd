"""The tables that a run on a library writes: the crops to mend, and the files that were not used."""

from collections.abc import Sequence

import pandas as pd

from cropaudit.core.survey import Survey
from cropaudit.stats.library import mend_table
from cropaudit.stats.study import Study

FOUND, MEND, SKIPPED = "faces.csv", "mend.csv", "skipped.csv"


def library_tables(survey: Survey, studies: Sequence[Study]) -> dict[str, pd.DataFrame]:
    mend = pd.concat([mend_table(study).assign(cropper=study.cropper) for study in studies])
    first = ["cropper", "file", "crop"]
    skipped = [
        (each.file, kind, each.reason)
        for kind, own in (("photograph", survey.skipped), ("thumbnail", survey.unmatched))
        for each in own
    ]
    return {
        MEND: mend[[*first, *(name for name in mend if name not in (*first, "photo"))]],
        SKIPPED: pd.DataFrame(skipped, columns=["file", "kind", "reason"]),
    }
