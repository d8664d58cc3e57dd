"""A series of runs over time, and when each cropper's behaviour changed."""

from collections.abc import Sequence
from pathlib import Path

from cropaudit import progress
from cropaudit.errors import InputError
from cropaudit.report.change_words import left_out
from cropaudit.report.history_text import History, Track, Turn
from cropaudit.report.scored_run import Run, distinct_runs
from cropaudit.runs.observed import PLANNING_KEYS, Evidence, Observed
from cropaudit.stats.change import Watchlist
from cropaudit.stats.series import shifts


def history_of(given: Sequence[Path | Run]) -> History:
    runs, unread = distinct_runs(given)
    grouped: list[list[Observed]] = []
    with progress.bar("Reading runs", len(runs)) as advance:
        for run in runs:
            try:
                for each in run.observed:
                    alike = (
                        own
                        for own in grouped
                        if own[0].cropper.name == each.cropper.name and _same_design(own[0], each)
                    )
                    if members := next(alike, None):
                        members.append(each)
                    else:
                        grouped.append([each])
            except InputError as error:
                unread[run.source] = str(error)
            advance(1)
    if not grouped:
        raise InputError(" ".join(["No run could be read.", *left_out(unread)[:1]]))
    tracks, latest = [], dict[str, Evidence]()
    for members in grouped:
        name, own = members[0].cropper.name, members[0].evidence
        apart = name in latest and (latest[name].obstacle(own) or "they were planned differently")
        tracks.append(Track(name, tuple(members), _turns(members), apart or ""))
        latest[name] = own
    return History(tuple(tracks), unread)


def _same_design(first: Observed, later: Observed) -> bool:
    old, new = first.evidence, later.evidence
    return not old.obstacle(new) and old.differences(new).keys().isdisjoint(PLANNING_KEYS)


def _turns(entries: Sequence[Observed]) -> tuple[Turn, ...]:
    if not (tested := [entry for entry in entries if entry.usable])[1:]:
        return ()
    # A series may have gained lone faces since it began.
    watched = max(tested, key=lambda entry: len(entry.answers.first)).study
    if watched.library:  # Photographs come and go, and that is no change in the cropper.
        shared = set.intersection(*(entry.evidence.pictures for entry in tested))
        watched = watched.only(watched.fates["picture"].isin(shared))
    found = shifts(
        ((entry.study, entry.answers) for entry in tested),
        Watchlist(watched),
        len(tested[0].run.record.croppers),
    )
    return tuple(
        Turn(tested[each.since - 1], tested[each.since], tested[each.noticed], each.changes, each.confirmed)
        for each in found
    )
