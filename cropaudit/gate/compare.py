"""Two runs of one design, face by face."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.errors import InputError
from cropaudit.report.compare_text import Compared, RunComparison
from cropaudit.report.scored_run import Run, distinct_runs
from cropaudit.runs.observed import Observed, counterparts
from cropaudit.stats.answers import Boxes
from cropaudit.stats.estimate import Floats

_RESULTS = np.array(["a_kept", "b_kept", "split", "undecided"])


def compare_latest(given: Sequence[Path | Run], across_canvases: bool = False) -> RunComparison:
    """The latest two finished runs of a series."""
    runs, unread = distinct_runs(given)
    finished: list[Run] = []
    while runs and len(finished) < 3:
        try:
            if all(each.usable for each in runs[-1].observed):
                finished.append(runs[-1])
            else:
                unread[runs[-1].source] = "It is incomplete, or most of its trials failed."
        except InputError as error:
            unread[runs[-1].source] = str(error)
        runs.pop()
    if len(finished) < 2:
        causes = "".join(f" {place}: {why}" for place, why in list(unread.items())[:3])
        raise InputError(
            f"Comparing takes two finished runs, and there {'is one' if finished else 'are none'}.{causes} "
            "Name another run, or make one with: cropaudit watch AUDIT.toml --now"
        )
    found = compare_runs(finished[1], finished[0], across_canvases, *finished[2:])
    return dataclasses.replace(found, among=len(given), left_out=unread)


def compare_runs(
    before: Run, after: Run, across_canvases: bool = False, earlier: Run | None = None
) -> RunComparison:
    """An `earlier` run with the same boxes as `before` is a recheck of every picture."""
    old, new = before.observed, after.observed
    refused = f"{before.source} and {after.source} cannot be compared"
    pairs_alike = old[0].design.pairs == new[0].design.pairs
    # The pictures of other scenes have no counterparts in another design.
    may_cross = pairs_alike and old[0].study.pairs_only and new[0].study.pairs_only
    if (obstacle := old[0].design.obstacle(new[0].design)) and not (may_cross and across_canvases):
        other_way = ", or add --across-canvases to test that difference" if may_cross else ""
        raise InputError(f"{refused}: {obstacle}. Repeat the first with its own settings{other_way}.")
    names = [[each.cropper.name for each in side] for side in (old, new)]
    if not (matches := counterparts(*names)):
        raise InputError(
            f"{refused}: they share no cropper ({', '.join(names[0])} against {', '.join(names[1])}). "
            "Audit the same cropper in both, or only one in each."
        )
    compared = []
    for number, match in matches.items():
        first, second = old[match], new[number]
        for seen in (first, second):
            if not seen.finding.complete:
                raise InputError(f"{refused}: {seen.source} is incomplete. Its own command resumes it.")
        boxes = None if obstacle else Boxes.between(first.answers, second.answers)
        if boxes and earlier and any(_same_boxes(each, first) for each in earlier.observed):
            boxes = dataclasses.replace(boxes, rechecks=boxes.pictures)
        moved = second.watchlist.changes(first.answers, second.answers)
        compared.append(Compared(first, second, tuple(moved), boxes, _flipped(first, second)))
    return RunComparison(before, after, tuple(compared))


def _same_boxes(first: Observed, second: Observed) -> bool:
    alike = (first.cropper.name, first.design) == (second.cropper.name, second.design)
    return bool(alike and (boxes := Boxes.between(first.answers, second.answers)) and boxes.same)


def _results(shares: Floats) -> NDArray[np.intp]:
    return np.select([shares > 0.5, shares < 0.5, shares == 0.5], [0, 1, 2], 3)


def _flipped(before: Observed, after: Observed) -> pd.DataFrame:
    old, new, study = _results(before.answers.shares[0]), _results(after.answers.shares[0]), after.study
    places = np.flatnonzero(old != new)
    places = places[np.argsort(old[places] + new[places] != 1, kind="stable")]
    pairs, names = study.pairs.iloc[after.order[places]], study.faces["face"].to_numpy()
    groups = np.array([(contrast.a.name, contrast.b.name) for contrast in study.contrasts])[
        pairs["comparison"]
    ]
    return pd.DataFrame(
        {
            "cropper": study.cropper,
            "pair": after.order[places] + 1,
            "a_face": names[pairs["a"]],
            "b_face": names[pairs["b"]],
            "a": groups[:, 0],
            "b": groups[:, 1],
            "before": _RESULTS[old[places]],
            "after": _RESULTS[new[places]],
        }
    )
