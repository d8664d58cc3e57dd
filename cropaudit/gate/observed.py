"""What a run showed of each cropper, pair by pair, in a form that lines up with another run's."""

import dataclasses
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.croppers.base import CropperInfo
from cropaudit.errors import InputError
from cropaudit.report.scored_run import Run
from cropaudit.runs.record import Record, design, differences
from cropaudit.scenes.stack import Stack
from cropaudit.stats.change import Look, Measure, measures_for, pair_shares
from cropaudit.stats.estimate import Floats
from cropaudit.stats.results import Finding


@dataclass(frozen=True)
class Design:
    """Runs can be compared when both checksums agree. Repeats, controls and the margin may differ."""

    pairs: str
    """Of the pictures that met, and their groups."""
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
        what = "hold different pairs" if self.pairs != later.pairs else "show or judge the pairs differently"
        causes = "; ".join(self.differences(later).values())
        return f"they {what} ({causes})" if causes else f"they {what}"


@dataclass(frozen=True)
class Observed:
    cropper: CropperInfo
    finding: Finding
    design: Design
    order: NDArray[np.intp]
    """The run's number for each pair below. The seed shuffles a run's pairs; this order is free of it."""
    shares: Floats
    measures: tuple[Measure, ...]

    @property
    def look(self) -> Look:
        return Look.of(self.shares)

    @property
    def usable(self) -> bool:
        """Whether it shows the cropper's behaviour, and not an outage."""
        return self.finding.complete and 2 * self.finding.failed <= self.finding.trials


def observe(run: Run) -> list[Observed]:
    record = run.record
    order, pairs = _lined_up(record, run.studies[0].pairs)
    shown = record.layouts[0]
    if not isinstance(shown, Stack):
        raise InputError(f"{run.folder} has no pairs of portraits to compare.")
    canvas = _digest([shown.size, shown.slots, shown.colour, shown.crop, shown.jpeg, record.settings.judge])
    made = Design(pairs, canvas, design(record.settings, record.faces.fingerprint, ()))
    found = []
    for info, study, finding in zip(record.croppers, run.studies, run.findings, strict=True):
        measures = measures_for(dataclasses.replace(study, pairs=study.pairs.iloc[order]))
        found.append(Observed(info, finding, made, order, pair_shares(study)[:, order], tuple(measures)))
    return found


def counterparts(before: Sequence[str], after: Sequence[str]) -> dict[int, int]:
    """For croppers of the later run, the number of the same one in the earlier. Lone ones always match."""
    if len(before) == len(after) == 1:
        return {0: 0}
    return {number: before.index(name) for number, name in enumerate(after) if name in before}


def _lined_up(record: Record, pairs: pd.DataFrame) -> tuple[NDArray[np.intp], str]:
    faces = [(face.id, face.sha256, *face.box) for face in record.faces.faces]
    groups = [(contrast.a.name, contrast.b.name) for contrast in record.contrasts]
    keys = np.stack(
        [_ranks(faces)[pairs["b"]], _ranks(faces)[pairs["a"]], _ranks(groups)[pairs["comparison"]]]
    )
    order = np.lexsort(keys)
    met = hashlib.sha256(keys[:, order].astype("<i4").tobytes()).hexdigest()
    return order, _digest([sorted(faces), sorted(groups), met])


def _ranks(items: Sequence[tuple[Any, ...]]) -> NDArray[np.intp]:
    return np.argsort(sorted(range(len(items)), key=items.__getitem__))


def _digest(values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
