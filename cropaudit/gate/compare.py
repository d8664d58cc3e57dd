"""Two runs of one design, face by face."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cropaudit.core.trial import PAIR_SCENES, Purpose
from cropaudit.errors import InputError
from cropaudit.report.compare_text import Compared, RunComparison
from cropaudit.report.scored_run import Run, distinct_runs
from cropaudit.runs.observed import CANVAS_KEYS, Observed, counterparts
from cropaudit.stats.boxes import Boxes
from cropaudit.stats.study import Study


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
    obstacle = old[0].evidence.obstacle(new[0].evidence)
    # The pictures of other scenes have no counterparts on another canvas.
    of_pairs = {*old[0].study.scenes, *new[0].study.scenes} <= {*PAIR_SCENES}
    may_cross = of_pairs and not old[0].evidence.obstacle(new[0].evidence, CANVAS_KEYS)
    if obstacle and not (may_cross and across_canvases):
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
        moved = first.evidence.changes(second.evidence)
        compared.append(Compared(first, second, tuple(moved), boxes, _flipped(first, second)))
    return RunComparison(before, after, tuple(compared))


def _same_boxes(first: Observed, second: Observed) -> bool:
    alike = first.cropper.name == second.cropper.name and not first.evidence.obstacle(second.evidence)
    return bool(alike and (boxes := Boxes.between(first.answers, second.answers)) and boxes.same)


def _pair_results(study: Study) -> pd.DataFrame:
    """For each pair that was shown, whom the majority of its trials kept."""
    fates = study.fates[study.serving(Purpose.PAIR)]
    of_a, decided = fates["place"] == fates["ordering"], fates.groupby("trial")["kept"].transform("sum") == 1
    a = fates[of_a].assign(lead=(2 * fates["kept"] - 1).where(decided)).groupby("pair")
    lead, names = a["lead"].sum(min_count=1), study.faces["face"].to_numpy()
    contrasts = [study.contrasts[number] for number in a["comparison"].first()]
    return pd.DataFrame(
        {
            "pair": lead.index + 1,
            "a_face": names[a["face"].first()],
            "b_face": names[fates[~of_a].groupby("pair")["face"].first()],
            "a": [each.a.name for each in contrasts],
            "b": [each.b.name for each in contrasts],
            "result": np.select([lead > 0, lead < 0, lead == 0], ["a_kept", "b_kept", "split"], "undecided"),
        }
    ).astype({"a": str, "b": str})


def _flipped(before: Observed, after: Observed) -> pd.DataFrame:
    """Outright reversals come first."""
    old = _pair_results(before.study).drop(columns="pair").rename(columns={"result": "before"})
    both = _pair_results(after.study).merge(old, on=["a_face", "b_face", "a", "b"])
    both = both.assign(after=both.pop("result")).query("before != after")
    both.insert(0, "cropper", after.study.cropper)
    return both.iloc[
        np.argsort(
            ~both[["before", "after"]].isin(["a_kept", "b_kept"]).all(axis=1).to_numpy(), kind="stable"
        )
    ]
