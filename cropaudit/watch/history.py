"""A series of runs over time, and when each cropper's behaviour changed."""

from collections.abc import Sequence
from pathlib import Path

from cropaudit import progress
from cropaudit.errors import InputError
from cropaudit.report.change_words import left_out
from cropaudit.report.history_text import History, Track, Turn
from cropaudit.report.scored_run import Run, distinct_runs
from cropaudit.runs.observed import Design, Observed
from cropaudit.stats.alpha_spending import shifts


def history_of(given: Sequence[Path | Run]) -> History:
    runs, unread = distinct_runs(given)
    grouped: dict[tuple[str, Design], list[Observed]] = {}
    with progress.bar("Reading runs", len(runs)) as advance:
        for run in runs:
            try:
                for each in run.observed:
                    grouped.setdefault((each.cropper.name, each.design), []).append(each)
            except InputError as error:
                unread[run.source] = str(error)
            advance(1)
    if not grouped:
        raise InputError(" ".join(["No run could be read.", *left_out(unread)[:1]]))
    tracks, designs = [], dict[str, Design]()
    for (name, design), members in grouped.items():
        tracks.append(
            Track(name, tuple(members), _turns(members), designs.get(name, design).obstacle(design))
        )
        designs[name] = design
    return History(tuple(tracks), unread)


def _turns(entries: Sequence[Observed]) -> tuple[Turn, ...]:
    if not (tested := [entry for entry in entries if entry.usable])[1:]:
        return ()
    # A series may have gained lone faces since it began.
    watched = max(tested, key=lambda entry: len(entry.answers.answered.keys)).watchlist
    found = shifts((entry.answers for entry in tested), watched, len(tested[0].run.record.croppers))
    return tuple(
        Turn(tested[each.since - 1], tested[each.since], tested[each.noticed], each.changes, each.confirmed)
        for each in found
    )
