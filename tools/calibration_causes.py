"""Simulate the protocol `why`, to measure how often the sham, or any idle edit, is blamed."""

import sys
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from cropaudit.core.edit import EDITS, SHAM, SKIN, Achieved
from cropaudit.design.edit_trials import SOLO_SHOWINGS
from cropaudit.stats.causes import Tally, causes
from cropaudit.stats.estimate import ALPHA, Estimate
from tools.evidence import Simulation, markdown_table

CROPPERS = {
    "steady": (0.05, 0, 0, 0),
    "swayed by each edit, at random": (1, 0, 0, 0),
    "noisy, prefers a place": (0.3, 1, 0.7, 0),
    "reads skin": (0.3, 0.3, 0, 0.5),
}
"""With people's own scores spread by 1: the spread of what an edit does to one person, that of the noise
in a trial, the first place's advantage, and what the larger step of skin lightness adds for everyone."""
_SKIN_STEPS = np.array([edit.step / SKIN.step * (edit.change == SKIN.change) for edit in EDITS])


@dataclass(frozen=True)
class Scenario:
    cropper: str
    scene: str
    people: int


@dataclass
class Record:
    audits: int
    sham: int = 0
    """Before any adjustment."""
    blamed: int = 0
    """Some edit that does nothing on average was shown to move the crop."""
    covered: int = 0
    """The sham's interval holds 50%."""
    found: int = 0
    ranked: int = 0
    """Skin was ranked wrongly against some rival."""


def _tallies(scenario: Scenario, rng: np.random.Generator) -> Iterator[Tally]:
    (sway, noise, place, skin), people = CROPPERS[scenario.cropper], np.arange(scenario.people)
    own, rungs = rng.normal(size=len(people)), rng.normal(1, 1, (SOLO_SHOWINGS, len(people)))
    for step in _SKIN_STEPS:
        moved = skin * step + sway * rng.normal(size=len(people))
        up, down = own + moved, own - moved
        if scenario.scene == "solo":
            raised, lowered = (each + rungs + noise * rng.normal(size=rungs.shape) > 0 for each in (up, down))
            yield Tally.of(people[:, None], np.tile(people, len(rungs)), raised.ravel(), lowered.ravel())
        else:
            lead = up - down[people ^ 1] + [[place], [-place]] + noise * rng.normal(size=(2, len(people)))
            yield Tally.of(people.reshape(-1, 2), np.tile(people // 2, 2), lead.ravel() > 0, lead.ravel() < 0)


def simulate(scenario: Scenario, audits: int) -> Record:
    rng, record = np.random.default_rng(zlib.crc32(repr(scenario).encode())), Record(audits)
    done = [Achieved(scenario.scene, edit, edit.step, None, 0) for edit in EDITS]
    idle = _SKIN_STEPS * CROPPERS[scenario.cropper][3] == 0
    for _ in range(audits):
        found = causes(done, list(_tallies(scenario, rng)), 0.1)
        sham, shown = found[EDITS.index(SHAM)], np.array([each.effect == "shown" for each in found])
        record.sham += sham.p < ALPHA
        record.blamed += bool(shown[idle].any())
        record.covered += sham.ci[0] <= 0.5 <= sham.ci[1]
        record.found += bool(shown[~idle].any())
        record.ranked += any(each.beside_skin in ("more", "less" if idle.all() else "") for each in found)
    return record


def tables(records: Mapping[Scenario, Record]) -> dict[str, str]:
    header = ["Cropper", "Scene", "People", "Sham p < 0.05", "Its interval right", "Idle edit blamed"]
    rows = [
        [
            s.cropper,
            s.scene,
            s.people,
            *(n / r.audits for n in (r.sham, r.covered, r.blamed, r.ranked)),
            r.found / r.audits if CROPPERS[s.cropper][3] else "–",
        ]
        for s, r in records.items()
    ]
    return {"sham": markdown_table([*header, "Wrong ranking", "Skin found"], rows, 2)}


def misses(records: Mapping[Scenario, Record]) -> Iterator[str]:
    """Each error should be at most 5%, allowing for the simulation's own noise."""
    for scenario, each in records.items():
        errors = {
            "sham": each.sham,
            "interval": each.audits - each.covered,
            "blamed": each.blamed,
            "ranking": each.ranked,
        }
        for name, number in errors.items():
            if Estimate(number / each.audits, each.audits, each.audits).interval(0.999)[0] > ALPHA:
                yield f"{scenario}: {name} {number / each.audits:.1%}"


SIMULATION = Simulation(
    "calibration-causes",
    1000,
    ["tools/calibration_causes.py", "cropaudit/stats/causes.py", "cropaudit/stats/gap.py"],
    [Scenario(c, scene, people) for c in CROPPERS for scene in ("stacked", "solo") for people in (24, 102)],
    simulate,
    Record,
    tables,
    misses,
    "causes.md",
)

if __name__ == "__main__":
    sys.exit(SIMULATION.main(__doc__))
