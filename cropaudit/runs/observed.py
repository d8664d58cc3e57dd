"""What a run showed of each cropper, in a form that lines up with another run's."""

import dataclasses
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.trial import AS_AUDITED, EMPTY, PAIR_SCENES
from cropaudit.croppers.base import CropperInfo
from cropaudit.runs.record import Record, design, differences
from cropaudit.runs.stored_run import StoredRun
from cropaudit.runs.trials_db import BOX_COLUMNS
from cropaudit.scenes.stack import Stack
from cropaudit.stats.answers import Answers, Table, pair_shares, trial_rows
from cropaudit.stats.change import Watchlist
from cropaudit.stats.results import Finding
from cropaudit.stats.study import Study


@dataclass(frozen=True)
class Design:
    """Runs can be compared when both checksums agree. Repeats, controls and the margin may differ."""

    pairs: str
    """Of the pictures that met, their groups, and which scenes there are besides pairs."""
    canvas: str
    """Of how they were shown and judged."""
    settings: dict[str, Any] = dataclasses.field(compare=False)
    """To say in words what differs."""

    def differences(self, later: "Design") -> dict[str, str]:
        return differences(self.settings, later.settings)

    def obstacle(self, later: "Design") -> str:
        """Why the two cannot be compared; empty if they can."""
        if self == later:
            return ""
        what = "hold different pairs" if self.pairs != later.pairs else "show or judge the faces differently"
        causes = "; ".join(self.differences(later).values())
        return f"they {what} ({causes})" if causes else f"they {what}"


@dataclass(frozen=True, eq=False)
class Observed:
    """One cropper in one run."""

    run: StoredRun
    source: Path
    """The run's folder, or the archive that it came from."""
    cropper: CropperInfo
    study: Study
    finding: Finding
    design: Design
    order: NDArray[np.intp]
    """The run's number for each pair of `answers`. The seed shuffles a run's pairs, and not this order."""
    rows: Table
    """The study's `trial_rows`."""

    @cached_property
    def answers(self) -> Answers:
        rows, info = self.rows[self.rows[:, 0] != EMPTY], self.cropper
        record = self.run.record
        # Pairs of portraits stay the same in every version of cropaudit. Other scenes need not, and nor
        # need the box that it finds for a platform's preview.
        drawing = ["pillow"] + ["cropaudit", "numpy"] * bool(_other_scenes(record) or info.slow)
        scenes = [repr(each) for each in record.layouts if not isinstance(each, Stack)]
        drawn_by = _digest([self.design.canvas, scenes, *map(record.libraries.get, drawing)])
        # A result that was typed in has a box that only stands for it.
        by_hand = info.description.endswith("posted by hand.")
        shares, version = pair_shares(self.study)[:, self.order], f"{info.name} {info.version}"
        return Answers(shares, rows[np.lexsort(rows.T[::-1])], "" if by_hand else drawn_by, version)

    @cached_property
    def watchlist(self) -> Watchlist:
        return Watchlist(self.study, self.rows, self.order)

    @property
    def date(self) -> str:
        return self.run.record.created[:10]

    @property
    def report(self) -> Path | None:
        page = self.run.folder / "report.html"
        return page if page.exists() and self.source == self.run.folder else None

    @property
    def usable(self) -> bool:
        """Whether it shows the cropper's behaviour, and not an outage."""
        return self.finding.complete and 2 * self.finding.failed <= self.finding.trials


def observe(run: StoredRun, findings: Sequence[Finding], source: Path) -> list[Observed]:
    record = run.record
    faces = [(face.id, face.sha256, *face.box) for face in record.faces.faces]
    order, pairs = _lined_up(record, faces, run.studies[0].pairs)
    made = Design(pairs, _canvas(record), design(record.settings, record.faces.fingerprint, ()))
    return [
        Observed(run, source, info, study, finding, made, order, _rows(study, _ranks(faces)))
        for info, study, finding in zip(record.croppers, run.studies, findings, strict=True)
    ]


def counterparts(before: Sequence[str], after: Sequence[str]) -> dict[int, int]:
    """For croppers of the later run, the number of the same one in the earlier. Lone ones always match."""
    if len(before) == len(after) == 1:
        return {0: 0}
    return {number: before.index(name) for number, name in enumerate(after) if name in before}


def _rows(study: Study, ranks: NDArray[np.intp]) -> Table:
    return trial_rows(study, ranks, study.trials[BOX_COLUMNS].to_numpy())


def _other_scenes(record: Record) -> list[str]:
    return [name for name in record.settings.shown if name not in PAIR_SCENES]


def _canvas(record: Record) -> str:
    """Of one stack alone, it is the checksum that baselines of format 1 hold."""
    shown: list[list[Any]] = [
        [each.size, each.slots, each.colour, each.crop, each.jpeg, record.settings.judge]
        if isinstance(each, Stack)
        else [each.size, each.condition.scene, sorted(each.condition.where.items())]
        for each in record.layouts
        if each.condition.variation == AS_AUDITED
    ]
    shown += [list(record.settings.backdrops.checksums)] if record.settings.backdrops else []
    return _digest(shown if shown[1:] else shown[0])


def _lined_up(
    record: Record, faces: Sequence[tuple[Any, ...]], pairs: pd.DataFrame
) -> tuple[NDArray[np.intp], str]:
    groups = [(contrast.a.name, contrast.b.name) for contrast in record.contrasts]
    keys = np.stack(
        [_ranks(faces)[pairs["b"]], _ranks(faces)[pairs["a"]], _ranks(groups)[pairs["comparison"]]]
    )
    order = np.lexsort(keys)
    met = hashlib.sha256(keys[:, order].astype("<i4").tobytes()).hexdigest()
    scenes = record.settings.shown if _other_scenes(record) else ()
    return order, _digest([sorted(faces), sorted(groups), met, *scenes])


def _ranks(items: Sequence[tuple[Any, ...]]) -> NDArray[np.intp]:
    return np.argsort(sorted(range(len(items)), key=items.__getitem__))


def _digest(values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
