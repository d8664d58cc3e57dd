"""`report.html`: one file, the finding first. It depends on nothing but the run's files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cropaudit.phrases import gender_noun, interval, points, sentence_case
from cropaudit.report import cause_words, example_choice, examples, library_words, method_words, next_steps
from cropaudit.report.contents import Contents, contents_of
from cropaudit.report.findings import body_sentences
from cropaudit.report.measure_words import FATES, SCENES, gap_figure, label, setting, short_name
from cropaudit.report.rendering import picture_uri, render
from cropaudit.report.scored_run import Run
from cropaudit.report.terms import Terms
from cropaudit.runs.trial_result import unpack_map
from cropaudit.runs.trials_db import open_store
from cropaudit.stats.study import Study

_POSTED, _SHOWN = 1200, 720
"""The long side of each kind of picture on the page, at most."""


@dataclass(frozen=True)
class _Stored:
    """What the page shows of one cropper from `trials.db` itself."""

    notes: Sequence[str] = ()
    maps: Sequence[str] = ()
    """The saliency map of each picture of its example."""
    guard: str = ""


def run_report(run: Run, photos: bool = True) -> str:
    """With `photos` off, no picture of anyone goes in."""
    contents, guards, stored = contents_of(run, photos), run.guards, []
    with open_store(run.folder) as store:
        for number, part in enumerate(contents.parts):
            maps = [
                picture_uri(shot.heat(unpack_map(packed), min(1, _SHOWN / max(shot.posted.size))))
                for shot in (part.examples[0].shots if part.examples else ())
                if (packed := store.saliency(shot.id))
            ]
            stored.append(
                _Stored([*store.notes(number).values()], maps, guards.get(part.finding.cropper, ""))
            )
    return _page(contents, stored)


def table_report(contents: Contents) -> str:
    """For trials that were gathered elsewhere."""
    return _page(contents, [_Stored()] * len(contents.findings))


def _page(contents: Contents, stored: Sequence[_Stored]) -> str:
    record, study = contents.record, contents.studies[0]
    findings = [part.finding for part in contents.subjects]
    biased = [
        each.cropper
        for each in findings
        if each.verdict == "biased" or (library_words.counted(each) or {}).get("avoidable")
    ]
    words: list[Callable[..., object]] = [
        body_sentences,
        gap_figure,
        label,
        interval,
        points,
        sentence_case,
        setting,
        short_name,
        picture_uri,
    ]
    return render(
        "report.html",
        **{function.__name__: function for function in words},
        contents=contents,
        record=record,
        stored=stored,
        slots=study.slots,
        terms=Terms(),
        introduction=method_words.introduction(record, study, contents.table),
        steps={cropper: list(next_steps.steps(record, cropper)) for cropper in biased},
        shown_faces=len(set(study.column("face"))),
        makeup=_makeup(study) if record and not record.survey else None,
        pictures=_pictures,
        posted_alt=examples.posted_alt,
        fates=FATES,
        cause_words=cause_words,
        library_words=library_words,
        scene_words=SCENES,
        key=examples.KEY,
        example_rule=example_choice.RULE,
    )


def _pictures(shot: examples.Shot) -> tuple[str, str | None]:
    posted, shown = shot.marked(min(1, _POSTED / max(shot.posted.size))), shot.shown
    small = picture_uri(examples.scaled(shown, min(1, _SHOWN / max(shown.size)))) if shown else None
    return picture_uri(posted), small


def _makeup(study: Study) -> pd.DataFrame:
    """The faces of each group that were shown, by gender."""
    faces = study.faces.iloc[np.unique(study.column("face"))]
    tones = ("category " + faces["category"].astype("string")).fillna("no category")
    groups = {group.noun: own[faces.index] for group, own in study.members.items()}
    groups = groups or {tone: (tones == tone).to_numpy(bool) for tone in sorted(set(tones))}
    counts = {name: faces["gender"][own].map(gender_noun).value_counts() for name, own in groups.items()}
    return pd.DataFrame(counts).fillna(0).astype(int).sort_index().T
