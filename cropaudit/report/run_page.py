"""`report.html`: one file, the finding first. It depends on nothing but the run's files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from cropaudit.core.trial import Kind
from cropaudit.phrases import gender_noun, interval, points, sentence_case
from cropaudit.report import cause_words, example_choice, examples, gallery, method_words, next_steps
from cropaudit.report.contents import Contents, contents_of
from cropaudit.report.loss_charts import FATES
from cropaudit.report.measure_words import SCENES, setting
from cropaudit.report.rendering import picture_uri, render
from cropaudit.report.row_names import row_label, short_name
from cropaudit.report.scored_run import Run
from cropaudit.report.terms import Terms
from cropaudit.runs.trials_db import Store, open_store
from cropaudit.scenes.stack import Stack
from cropaudit.stats.study import Study

_POSTED, _SHOWN, _SAMPLE = 1200, 720, 480
"""The long side of each kind of picture on the page, at most."""


@dataclass(frozen=True)
class _Stored:
    """What the page shows of one cropper from `trials.db` itself."""

    notes: Sequence[str] = ()
    pairs: Sequence[gallery.Example] = ()


def run_report(run: Run, photos: bool = True) -> str:
    """With `photos` off, no picture of anyone goes in."""
    contents = contents_of(run, photos)
    with open_store(run.folder) as store:
        stored = [_stored(contents, store, number) for number in range(len(run.studies))]
    return _page(contents, stored)


def table_report(contents: Contents) -> str:
    """For trials that were gathered elsewhere."""
    return _page(contents, [_Stored()] * len(contents.findings))


def _stored(contents: Contents, store: Store, number: int) -> _Stored:
    record, pairs = contents.record, []
    if record and contents.portraits and isinstance(layout := record.layouts[0], Stack):
        study = contents.studies[number]
        pairs = gallery.examples(study, layout, contents.portraits, store.saliency, record.settings.seed)
    return _Stored(list(store.notes(number).values()), pairs)


def _page(contents: Contents, stored: Sequence[_Stored]) -> str:
    record, study = contents.record, contents.studies[0]
    biased = [part.finding.cropper for part in contents.subjects if part.finding.verdict == "biased"]
    words: list[Callable[..., object]] = [
        interval,
        points,
        row_label,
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
        samples=_samples(contents),
        credit=record and method_words.credit(record.faces.info, study.conditions),
        pair_credit=record and method_words.credit(record.faces.info, study.conditions[:1]),
        makeup=_makeup(study) if record else None,
        pictures=_pictures,
        posted_alt=examples.posted_alt,
        fates=FATES,
        cause_words=cause_words,
        scene_words=SCENES,
        key=examples.KEY,
        example_rule=example_choice.RULE,
        gallery_rule=gallery.RULE,
    )


def _pictures(shot: examples.Shot) -> tuple[str, str | None]:
    posted, shown = shot.marked(min(1, _POSTED / max(shot.posted.size))), shot.shown
    small = picture_uri(examples.scaled(shown, min(1, _SHOWN / max(shown.size)))) if shown else None
    return picture_uri(posted), small


def _samples(contents: Contents) -> list[tuple[str, str]]:
    """What each scene looks like, where there are several: its words, and its easiest picture."""
    study, record, found = contents.studies[0], contents.record, []
    scenes = method_words.scenes(study)
    if not (record and contents.portraits and scenes[1:]):
        return []
    trials = study.trials[study.trials["kind"].isin([Kind.PAIR, Kind.SCENE])].drop_duplicates("variant")
    first = dict(zip(trials["variant"], trials["id"], strict=True))

    def plainest(variant: int) -> tuple[object, ...]:
        where, size = study.conditions[variant].where, record.layouts[variant].size
        return where.get("light", 0), size.width > size.height, where.get("face", 0)

    for scene in scenes:
        if own := [n for n in first if study.conditions[n].scene == scene and n not in study.variations]:
            posted = examples.shot(record, study, contents.portraits, first[max(own, key=plainest)]).posted
            small = examples.scaled(posted, min(1, _SAMPLE / max(posted.size)))
            found.append((sentence_case(method_words.SCENES[scene]), picture_uri(small)))
    return found


def _makeup(study: Study) -> pd.DataFrame:
    """The faces of each group that was compared, by gender."""
    if study.editing:
        tones = ("category " + study.faces["category"].astype("string")).fillna("no category")
        return pd.crosstab(tones, study.faces["gender"].map(gender_noun))
    groups = [(each.a.noun, each.b.noun) for each in study.contrasts]
    used = pd.DataFrame(
        (groups[comparison][side], face)
        for side, column in enumerate("ab")
        for comparison, face in study.pairs[["comparison", column]].drop_duplicates().to_numpy()
    ).drop_duplicates()
    genders = study.faces["gender"].map(gender_noun).to_numpy()[used[1]]
    return pd.crosstab(used[0].to_numpy(), genders)
