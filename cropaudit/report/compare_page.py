"""Two runs side by side, as a page that shows pictures whose crop changed."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from cropaudit.core.trial import BOX_COLUMNS, EMPTY
from cropaudit.errors import InputError
from cropaudit.phrases import count, sentence_case
from cropaudit.report import change_words as say
from cropaudit.report import compare_text, examples
from cropaudit.report.chart import GREY, INK, Chart, Mark
from cropaudit.report.compare_text import Compared, RunComparison
from cropaudit.report.history_page import link, write_page
from cropaudit.report.measure_words import FATES, setting
from cropaudit.report.run_page import _pictures

_SHOWN, _LISTED = 3, 500


def write_comparison(path: Path, comparison: RunComparison, photos: bool = True) -> None:
    write_page(
        path,
        "comparison.html",
        comparison=comparison,
        link=partial(link, path),
        chart_of=_chart,
        shown=lambda compared: (
            list(_examples(compared))
            if photos and all(seen.run.record.may_show for seen in compared.sides.values())
            else []
        ),
        pictures=_pictures,
        posted_alt=examples.posted_alt,
        key=examples.KEY,
        change_titles=compare_text.CHANGE_TITLES,
        flip_titles=compare_text.FLIP_TITLES,
        listed=_LISTED,
    )


def _chart(compared: Compared) -> Chart | None:
    """Of the figures that changed."""
    marks = []
    for change in compared.clear:
        groups = (change.a, change.b) if say.between_groups(change) else ()
        rows = [f"{group.noun} {FATES[change.measure]}" for group in groups] or [""]
        block = sentence_case(setting(change) if groups else say.name(change))
        for row, rates in zip(rows, change.detail["rates"][-len(rows) :], strict=True):
            sides = zip(compared.sides, rates, (GREY, INK), strict=True)
            marks += [Mark(sentence_case(row), rate, None, when, block, ink) for when, rate, ink in sides]
    people = count(compared.people, "person", "people")
    source = f"The same {people} in both runs. Each figure, or gap between two groups, moved beyond chance."
    title = sentence_case(say.direction(compared.changes))
    return Chart("what-changed", "bars", title, "", source, marks) if marks else None


def _examples(compared: Compared) -> Iterator[examples.Example]:
    """Drawn at random from the unedited pictures in which a fate changed or, failing that, a box."""
    old, new = (
        seen.study.fates[seen.study.counted & (seen.study.edit == EMPTY)]
        .drop_duplicates(["picture", "place"])
        .join(seen.study.trials[BOX_COLUMNS], on="trial")
        for seen in compared.sides.values()
    )
    both = old.fillna(0).merge(new.fillna(0), on=["picture", "place"], suffixes=("_old", ""))
    fates, boxes = (
        both[(both[keys].to_numpy() != both[[f"{key}_old" for key in keys]].to_numpy()).any(axis=1)]
        for keys in (["fate"], BOX_COLUMNS)
    )
    what, differ = ("what became of a face", fates) if len(fates) else ("the box", boxes)
    trials = differ[["trial_old", "trial"]].drop_duplicates().to_numpy()
    caption = (
        f"Drawn at random from those where {what} differs: {len(trials):,} of {both['picture'].nunique():,}."
    )
    try:
        portraits = [seen.run.portraits() for seen in compared.sides.values()]
        for chosen in np.random.default_rng(0).permutation(trials)[:_SHOWN].tolist():
            before, after = (
                examples.of_trial(seen.run.record, seen.study, own, trial)
                for seen, own, trial in zip(compared.sides.values(), portraits, chosen, strict=True)
            )
            yield dataclasses.replace(
                after,
                title="The same picture, before and after",
                shots=before.shots + after.shots,
                outcomes=(f"Before. {before.outcomes[0]}", f"After. {after.outcomes[0]}"),
                caption=caption,
            )
    except InputError:
        return  # The pictures have gone, and the tables stand without them.
