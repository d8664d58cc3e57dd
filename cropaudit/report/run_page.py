"""`report.html`: one file, the finding first."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from cropaudit.errors import InputError
from cropaudit.phrases import gender_noun, interval
from cropaudit.report import gallery
from cropaudit.report.plots import tone_plot
from cropaudit.report.rendering import render
from cropaudit.report.row_names import row_label
from cropaudit.report.scored_run import Run
from cropaudit.runs.trials_db import open_store
from cropaudit.scenes.stack import Stack
from cropaudit.stats.results import Finding

_render = partial(
    render,
    "report.html",
    row_label=row_label,
    interval=interval,
    tone_plot=tone_plot,
    gallery_rule=gallery.RULE,
)


def run_report(run: Run, photos: bool = True) -> str:
    """With `photos` off, no picture of a user's own set goes in."""
    record = run.record
    galleries, why_no_gallery = {}, ""
    with open_store(run.folder) as store:
        notes = {info.name: store.notes(number) for number, info in enumerate(record.croppers)}
        if not photos and (record.faces.folder is not None or record.faces.info.real_people):
            why_no_gallery = "The pictures were left out of this report on request."
        else:
            try:
                portraits = run.portraits()
            except InputError:
                why_no_gallery = (
                    "The pictures could not be found, or had changed, when this report was written."
                )
            else:
                galleries = {
                    study.cropper: gallery.examples(
                        study, record.layouts[0], portraits, store.saliency, record.settings.seed
                    )
                    for study in run.studies
                    if isinstance(record.layouts[0], Stack)
                }
    return _render(
        findings=run.findings,
        record=record,
        source="",
        slots=run.studies[0].slots,
        galleries=galleries,
        why_no_gallery=why_no_gallery,
        notes=notes,
        makeup=_makeup(run.faces),
        people=run.faces["identity"].nunique(),
        label_sources=run.faces["label_source"].replace("", "unstated").value_counts().to_dict(),
    )


def table_report(findings: Sequence[Finding], source: str) -> str:
    """For trials that were gathered elsewhere, which come with no pictures and no settings."""
    return _render(
        findings=findings,
        record=None,
        source=source,
        slots=("top", "bottom"),
        galleries={},
        why_no_gallery="",
    )


def _makeup(faces: pd.DataFrame) -> pd.DataFrame:
    category = faces["category"].astype("string").fillna("none")
    return pd.crosstab(faces["gender"].map(gender_noun), category, margins=True, margins_name="all")
