"""Two runs side by side, as a page that shows pictures whose crop changed."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from cropaudit.core.trial import EMPTY
from cropaudit.errors import InputError
from cropaudit.phrases import count, sentence_case
from cropaudit.report import change_words as say
from cropaudit.report import compare_text, examples
from cropaudit.report.chart import GREY, INK, Chart, Mark
from cropaudit.report.compare_text import Compared, RunComparison
from cropaudit.report.history_page import link, write_page
from cropaudit.report.measure_words import setting
from cropaudit.report.run_page import _pictures
from cropaudit.stats.answers import BOX, FATES, keys_of

_SHOWN, _LISTED = 3, 500


def write_comparison(path: Path, comparison: RunComparison, photos: bool = True) -> None:
    write_page(
        path,
        "comparison.html",
        comparison=comparison,
        link=partial(link, path),
        chart_of=_chart,
        shown=lambda compared: list(_examples(compared)) if photos else [],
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
        of = change.of
        rows = [f"{group.noun} {say.FATES[of.aspect]}" for group in (of.a, of.b) if group and of.is_gap]
        block = sentence_case(setting(of) if rows else say.name(of))
        for row, rates in zip(rows or [""], change.rates, strict=True):
            sides = zip(compared.sides, rates, (GREY, INK), strict=True)
            marks += [Mark(sentence_case(row), rate, None, when, block, ink) for when, rate, ink in sides]
    people = count(len(set(compared.after.study.people)), "person", "people")
    source = f"The same {people} in both runs. Each figure, or gap between two groups, moved beyond chance."
    return Chart("what-changed", "bars", "What changed", "", source, marks) if marks else None


def _examples(compared: Compared) -> Iterator[examples.Example]:
    """Drawn at random from the pictures in which a fate changed or, failing that, a box."""
    old, new = (seen.rows for seen in compared.sides.values())
    _, first, second = np.intersect1d(keys_of(old), keys_of(new), return_indices=True)
    audited = new[second, 0] != EMPTY
    fates, boxes = (audited & (old[first, part] != new[second, part]).any(axis=1) for part in (FATES, BOX))
    what, differ = ("what became of a face", fates) if fates.any() else ("the box", boxes)
    caption = f"Drawn at random from those where {what} differs: {differ.sum():,} of {audited.sum():,}."
    try:
        portraits = [seen.run.portraits() for seen in compared.sides.values()]
        for chosen in np.random.default_rng(0).permutation(np.flatnonzero(differ))[:_SHOWN]:
            before, after = (
                examples.of_trial(
                    seen.run.record, seen.study, own, int(seen.study.trials["id"].to_numpy()[row[chosen]])
                )
                for seen, own, row in zip(compared.sides.values(), portraits, (first, second), strict=True)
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
