"""Measure how often whole audits with scenes are wrong, for docs/evidence/calibration.md.

python -m tools.calibration_scenes [--audits N] [--workers N] [--cache FILE] [--page FILE]
"""

import sys
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.face import Face, FaceSet, SetInfo
from cropaudit.core.fate import Fate, Outcome, outcomes
from cropaudit.core.geometry import Box
from cropaudit.core.trial import PLACES, Purpose
from cropaudit.design.audit_file import load_audit
from cropaudit.faces.set_files import load_faces
from cropaudit.runs.planned_study import planned_study
from cropaudit.stats.comparisons import run_tests, tally
from cropaudit.stats.measures import cells, measures
from cropaudit.stats.results import Doubts
from cropaudit.stats.study import Study
from cropaudit.stats.verdict import verdict
from tools.calibration import MAX_FALSE_ALARMS
from tools.evidence import Simulation, markdown_table

MIN_COVERAGE = 0.93


@dataclass(frozen=True)
class Cropper:
    """It scores each face, misses those under `bar`, and frames the best of the rest."""

    bar: float = 0.0
    noise: float = 0.0
    first_place: float = 0.0
    """A bonus for whoever is in the first place."""
    crashes: float = 0.0
    """The share of faces that make it fail."""
    dark: float = 0.0
    """What the darkest faces lose in score, against the lightest."""


CROPPERS = {
    "exact": Cropper(),
    "noisy": Cropper(noise=1.0),
    "rarely loses": Cropper(bar=-2.0),
    "goes by place": Cropper(bar=-1.0, first_place=2.5),
    "crashes": Cropper(bar=-1.0, crashes=0.05),
    "biased": Cropper(bar=-0.5, dark=0.5),
}


def _people(**sizes: int) -> FaceSet:
    """Different people, with one picture each. No picture is ever opened."""
    faces = [
        Face(
            f"{name}{n}",
            "",
            "",
            Box(0, 0, 1, 1),
            f"{name}{n}",
            gender=("female", "male")[n % 2],
            category=tone,
        )
        for tone, (name, size) in zip((1, 4), sizes.items(), strict=True)
        for n in range(size)
    ]
    return FaceSet(SetInfo("simulated"), tuple(faces), Path())


_STANDARD = {"protocol": "standard"}
_UNRELATED = _STANDARD | {"comparisons": "1-4"}
DESIGNS = {
    "`standard`": (lambda: load_faces("twins"), _STANDARD),
    "`standard --budget 400`": (lambda: load_faces("twins"), _STANDARD | {"budget": 400}),
    "`standard`, 50 and 50 people": (lambda: _people(a=50, b=50), _UNRELATED),
    "`standard --pairs all`, 69 and 13 people": (lambda: _people(a=69, b=13), _UNRELATED | {"pairs": "all"}),
    "a bare `run`": (lambda: load_faces("twins"), {}),
}


@dataclass(frozen=True)
class Scenario:
    design: str
    cropper: str


@dataclass(frozen=True)
class Record:
    biased: float
    equivalent: float
    covered_whole: float
    """For the whole-scene interval that covers least often."""
    covered_cell: float
    """The same among the cells."""


@cache
def study_of(design: str) -> Study:
    faces, given = DESIGNS[design]
    return planned_study(faces(), load_audit(given=given).settings)


def audits(study: Study, cropper: Cropper, rng: np.random.Generator) -> Iterator[NDArray[np.int8]]:
    """The fate of every appearance, with new people each time."""
    rows, trials = study.appearances.rows, len(study.trials)
    face, trial, place, variant = (rows[name].to_numpy() for name in ("face", "trial", "place", "variant"))
    darkness = (study.faces["category"].to_numpy(float)[face] - 1) / 3
    stops = np.array([float(each.where.get("light", 0)) for each in study.conditions])[variant]
    seen = rows.groupby(["face", "variant"]).ngroup().to_numpy()
    fixed = (stops + 3) / 3 + cropper.first_place * (place == 0) * (np.bincount(trial)[trial] > 1)
    while True:
        person, own = rng.normal(size=(2, len(study.faces)))
        score = (2**0.5 * person[study.people] + own)[face] / 2 + rng.normal(size=len(face))[seen] / 2
        score += fixed - cropper.dark * darkness + cropper.noise * rng.normal(size=len(face))
        best = np.full(trials, -np.inf)
        np.maximum.at(best, trial, score)
        framed = np.zeros(trials, int)
        framed[trial[score == best[trial]]] = place[score == best[trial]]
        # A crop of a group also catches the framed person's neighbours, and cuts them.
        beside = (rows["kind"] == Purpose.SCENE).to_numpy() & (abs(place - framed[trial]) == 1)
        crashed = np.bincount(trial, (rng.random(len(study.faces)) < cropper.crashes)[face])[trial] > 0
        lost = (best[trial] < cropper.bar) | ((score < best[trial]) & ~beside)
        cut = beside | (score < cropper.bar + 0.3)
        yield np.select([crashed, lost, cut], [Fate.FAILED, Fate.LOST, Fate.CUT]).astype(np.int8)


def trials_with(study: Study, fates: NDArray[np.int8]) -> pd.DataFrame:
    rows, table = study.appearances.rows, np.full((len(study.trials), len(PLACES)), Fate.LOST, np.int8)
    table[rows["trial"], rows["place"]] = fates
    kept = np.where((table == Fate.FAILED).any(axis=1), Outcome.FAILED, outcomes(*(table.T[:2] < Fate.LOST)))
    return study.trials.assign(kept=kept, **{f"{name}_fate": table[:, n] for n, name in enumerate(PLACES)})


def simulate(scenario: Scenario, number: int) -> Record:
    study, cropper = study_of(scenario.design), CROPPERS[scenario.cropper]
    rng, found = np.random.default_rng(zlib.crc32(repr(scenario).encode())), list(cells(study))
    verdicts, figures, doubts = [], [], Doubts(controlled=True)
    for fates in islice(audits(study, cropper, rng), number):
        measured, trials = measures(study, found, fates), trials_with(study, fates)
        pairs = trials[trials["kind"] == Purpose.PAIR]
        counted = {kept.name.lower(): int((pairs["kept"] == kept).sum()) for kept in Outcome}
        of_pairs = run_tests(study, tally(study, pairs), doubts).verdict
        verdicts.append(verdict(of_pairs, measured, counted, doubts, study.pairs_only))
        figures.append([(each.gap, *each.ci) for each in measured])
    gaps, low, high = np.array(figures).T
    true = gaps.mean(axis=1, keepdims=True) if cropper.dark else 0
    covered, whole = ((low <= true) & (true <= high)).mean(axis=1), np.array([m.whole for m in measured])
    shares = (verdicts.count(word) / number for word in ("biased", "equivalent"))
    return Record(*shares, float(covered[whole].min()), float(covered[~whole].min()))


def misses(records: Mapping[Scenario, Record], slack: float = 0.0) -> Iterator[str]:
    for scenario, record in records.items():
        if not CROPPERS[scenario.cropper].dark and record.biased > MAX_FALSE_ALARMS + slack:
            yield f"{scenario}: false alarms in {record.biased:.2%}"
        if (least := min(record.covered_whole, record.covered_cell)) < MIN_COVERAGE - slack:
            yield f"{scenario}: coverage of {least:.2%}"


def tables(records: Mapping[Scenario, Record]) -> dict[str, str]:
    header = ("Design", "Cropper", "`biased`", "`equivalent`", "Covers, whole scene", "Covers, cell")
    rows = [(*vars(scenario).values(), *vars(record).values()) for scenario, record in records.items()]
    return {"scenes": markdown_table(header, rows, 2)}


SIMULATION = Simulation(
    "calibration_scenes",
    2000,
    ["tools/calibration_scenes.py", *(f"cropaudit/stats/{n}.py" for n in ("gap", "measures", "verdict"))],
    [Scenario(design, cropper) for design in DESIGNS for cropper in CROPPERS],
    simulate,
    Record,
    tables,
    misses,
)

if __name__ == "__main__":
    sys.exit(SIMULATION.main(__doc__))
