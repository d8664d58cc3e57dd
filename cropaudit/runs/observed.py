"""What a run showed of each cropper, in a form that lines up with another run's."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cropaudit.core.fate import Fate, Outcome
from cropaudit.core.trial import AS_AUDITED, BOX_COLUMNS, EMPTY, Purpose
from cropaudit.croppers.base import BY_HAND, CropperInfo
from cropaudit.runs.record import design, differences
from cropaudit.runs.stored_run import StoredRun
from cropaudit.scenes.stack import Stack
from cropaudit.stats.boxes import Answers
from cropaudit.stats.change import Watchlist
from cropaudit.stats.results import Finding, Result
from cropaudit.stats.study import Study

CANVAS_KEYS = {"size", "gap", "colour", "layout", "crop", "crops", "judge"}
_FREE_KEYS = {
    "faces",
    "croppers",
    "protocol",
    "repeats",
    "controls",
    "margin",
    "temperature",
    "robustness",
    "until_decided",
}
PLANNING_KEYS = {"block", "tilts"}
"""Runs that differ only in these show the same people in the same kinds of picture."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """The fates of one cropper under one design. A baseline stores this, so it names nobody."""

    settings: Mapping[str, Any]
    study: Study

    @classmethod
    def of(cls, settings: Mapping[str, Any], study: Study) -> "Evidence":
        faces = study.faces[["face", "identity", "gender", "picture"]]
        hidden = {name: faces[name].map(_digest) for name in ("face", "identity")}
        return cls(settings, replace(study.only(study.counted), faces=faces.assign(**hidden)))

    @cached_property
    def pictures(self) -> set[int]:
        return set(self.study.fates["picture"][self.study.serving(Purpose.PAIR, Purpose.SCENE)].tolist())

    @property
    def _unedited(self) -> set[int]:
        known = (self.study.edit == EMPTY) & (self.study.column("fate") != Fate.UNKNOWN)
        return set(self.study.fates["picture"][known].tolist())

    def differences(self, later: "Evidence") -> dict[str, str]:
        found = differences(self.settings, later.settings)
        return {key: found[key] for key in found if key not in ("faces", "croppers", "protocol")} | (
            {} if self._same_faces(later) else {"faces": "the face set's pictures or labels differ"}
        )

    def _same_faces(self, later: "Evidence") -> bool:
        """Whether one has all the other's people, and no face has another picture or another group."""
        groups = [group for group in self.study.members if group in later.study.members]
        old, new = (
            pd.DataFrame({str(g): each.members[g] for g in groups})
            .join(each.faces, how="right")
            .set_index("face")
            for each in (self.study, later.study)
        )
        fewer, more = sorted((set(each["identity"]) for each in (old, new)), key=len)
        old, new = old.align(new, join="inner", axis=0)
        placed = old[list(map(str, groups))].any(axis=1) & new[list(map(str, groups))].any(axis=1)
        return fewer <= more and old[placed].astype(str).equals(new[placed].astype(str))

    def obstacle(self, later: "Evidence", allowed: Sequence[str] | set[str] = ()) -> str:
        """Why the two cannot be compared; empty if they can."""
        if self.settings.get("library") or later.settings.get("library"):
            return "" if self._unedited & later._unedited else "they share no photograph at any one crop size"
        found = self.differences(later)
        keys = found.keys() - (_FREE_KEYS - {"faces"}) - PLANNING_KEYS - {*allowed}
        if self.pictures == later.pictures and {*self.study.contrasts} == {*later.study.contrasts}:
            keys &= {"faces", "judge", "backdrops"}
        what = "show or judge the faces differently" if keys <= CANVAS_KEYS else "hold different pairs"
        return f"they {what} ({'; '.join(found[key] for key in found if key in keys)})" if keys else ""

    def changes(self, later: "Evidence") -> tuple[Result, ...]:
        """Over the pictures that both were shown or, if those are few, over the conditions that both had."""
        before, after = self.study, later.study
        shared = 2 * len(self.pictures & later.pictures) >= min(len(self.pictures), len(later.pictures))
        if shared or self.settings.get("library"):
            watched = Watchlist(after)
            return watched.changes(
                watched.totals(before, after.fates["picture"]), watched.totals(after, before.fates["picture"])
            )
        watched = Watchlist(_joined(before, after))
        return watched.changes(watched.totals(before), watched.totals(after))


def _joined(first: Study, second: Study) -> Study:
    """Both studies' pictures, of the kinds that both have."""
    kinds = set.intersection(*({frozenset(c.where) for c in each.conditions} for each in (first, second)))
    earlier, later = (
        each.fates[[frozenset(each.conditions[n].where) in kinds for n in each.column("variant")]]
        for each in (first, second)
    )
    numbers = np.array([*map(first.contrasts.index, second.contrasts), EMPTY])
    later = later.assign(
        trial=later["trial"] + first.column("trial").max() + 1,
        pair=later["pair"] + first.column("pair").max() + 1,
        variant=later["variant"] + len(first.conditions),
        face=later["face"] + len(first.faces),
        comparison=numbers[later["comparison"]],
    )
    return replace(
        second,
        fates=pd.concat([earlier, later], ignore_index=True),
        faces=pd.concat([first.faces, second.faces], ignore_index=True),
        conditions=first.conditions + second.conditions,
        contrasts=first.contrasts,
        members={group: np.append(own, second.members[group]) for group, own in first.members.items()},
    )


@dataclass(frozen=True, eq=False)
class Observed:
    """One cropper in one run."""

    run: StoredRun
    source: Path
    """The run's folder, or the archive that it came from."""
    cropper: CropperInfo
    study: Study
    finding: Finding

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.of(design(self.run.record.settings), self.study)

    @cached_property
    def answers(self) -> Answers:
        info, record, trials = self.cropper, self.run.record, self.study.trials
        # Pairs of portraits stay the same in every version of cropaudit. Other scenes need not, and nor
        # need the box that it finds for a platform's preview.
        redrawn = info.slow or not all(isinstance(each, Stack) for each in record.layouts)
        drawn_by = repr(
            [record.libraries.get(name) for name in ["pillow"] + ["cropaudit", "numpy"] * redrawn]
        )
        audited = np.array([each.variation == AS_AUDITED for each in self.study.conditions])[
            trials["variant"]
        ]
        shown = trials[audited & (trials["kept"] != Outcome.PENDING)].sort_values(["picture", *BOX_COLUMNS])
        # A result that was typed in has a box that only stands for it.
        real = info.description != BY_HAND
        return Answers(
            shown.set_index("picture")[BOX_COLUMNS], drawn_by * real, f"{info.name} {info.version}"
        )

    @property
    def date(self) -> str:
        return self.run.record.created[:10]

    @property
    def report(self) -> Path | None:
        page = self.run.folder / "report.html"
        return page if page.exists() and self.source == self.run.folder else None

    @property
    def usable(self) -> bool:
        return self.finding.usable


def counterparts(before: Sequence[str], after: Sequence[str]) -> dict[int, int]:
    """For croppers of the later run, the number of the same one in the earlier. Lone ones always match."""
    if len(before) == len(after) == 1:
        return {0: 0}
    return {number: before.index(name) for number, name in enumerate(after) if name in before}


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:12]
