"""How often a watched series alerts, and how soon, by simulation on the people of `twins`.

Run `python -m tools.calibration_alerts`. The fates of faces are drawn; the trials, the measures and the
tests are the product's own. The bounds below were fixed before it was first run.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from cropaudit.core.fate import Fate, Outcome
from cropaudit.core.trial import EMPTY, PLACES, Purpose
from cropaudit.design.audit_file import load_audit
from cropaudit.design.trial_plan import plan_for
from cropaudit.faces.set_files import face_table, load_faces
from cropaudit.stats.alpha_spending import Shift, shifts
from cropaudit.stats.answers import BOX, FATES, Answers, keys_of, trial_rows
from cropaudit.stats.change import Watchlist
from cropaudit.stats.estimate import Floats, group_means
from cropaudit.stats.study import Study
from tools.evidence import Simulation, markdown_table

RUNS, _CHANGES_BY = 52, 13
FALSE_CHANGE, FALSE_LIKELY, TOLD, CONFIRMED = 0.05, 0.02, 0.9, 0.9
"""At most: series with a false change; runs that raise a false likely one. At least: changes that are told
with their first run; and those confirmed by the run after it.
"""
DESIGNS: dict[str, dict[str, object]] = {
    "default": {},
    "`standard`": {"protocol": "standard"},
    "30 pairs": {"people": 30, "comparisons": "1-4"},
    "12 pairs": {"people": 12, "comparisons": "1-4"},
}
"""The last two have a platform's few controls and rechecks."""
_SERIES = {"default": 1, "`standard`": 0.5, "30 pairs": 2, "12 pairs": 2}


@dataclass(frozen=True)
class Cropper:
    name: str
    afresh: float = 1
    """The share of trials that it decides anew. The others go as that picture always does."""
    people: float = 0
    """The spread, in log odds, of its leanings from person to person."""
    position: float = 0
    lost: float = 0
    """Its chance to lose both faces of a pair, or any other face. It cuts a quarter as many."""
    fails: float = 0


COIN = Cropper("coin toss")
UNEVEN = Cropper("uneven", people=1.5, position=0.8, lost=0.2, fails=0.02)
NEARLY_EXACT = Cropper("nearly exact", afresh=0.02, lost=0.2)
EXACT = Cropper("exact", afresh=0, lost=0.2)


class Behaviour(NamedTuple):
    rate: float = 0.5
    """How often the lighter face of a pair is the one kept."""
    darker_lost: float = 0
    """Added to the chance of losing a darker face anywhere but in a pair."""


class Design:
    def __init__(self, name: str) -> None:
        settings = load_audit(given=DESIGNS[name]).settings
        plan = plan_for(load_faces("twins"), settings)
        pairing, trials = plan.pairing, plan.trials("pairs" in name).assign(kept=np.int8(Outcome.TOP))
        faces, conditions = face_table(pairing.faces), tuple(scene.condition for scene in plan.scenes)
        crossed = settings.pairing == "crossed"
        self.study = Study("", faces, pairing.contrasts, pairing.pairs, trials, conditions, crossed=crossed)
        self.rows = trial_rows(self.study, np.arange(len(faces)), np.zeros((len(trials), 4)))
        self.watchlist = Watchlist(self.study, self.rows, np.arange(len(pairing.pairs)))
        self.cast, self.picture = trials[list(PLACES)].to_numpy(), keys_of(self.rows)
        self.darker = (faces["category"] > 2).to_numpy(bool)[self.cast]
        self.pair, self.audited = trials["pair"].to_numpy(), (trials["kind"] == Purpose.PAIR).to_numpy()
        self.stacked = (trials["kind"] != Purpose.LONE) & ~np.isin(
            self.picture, self.picture[trials["kind"] == Purpose.SCENE]
        )
        self.a_on_top = self.cast[:, 0] == pairing.pairs["a"].to_numpy()[self.pair]

    def series(
        self, cropper: Cropper, runs: Sequence[Behaviour], rng: np.random.Generator
    ) -> Iterator[Answers]:
        pictures, which = np.unique(self.picture, return_inverse=True)
        usual = rng.random((len(pictures), len(PLACES) + 1))[which]
        leaning = cropper.people * rng.normal(size=self.study.people.max() + 1)[self.study.people[self.cast]]
        odds = leaning[:, 0] + np.where(self.a_on_top, cropper.position, -cropper.position)
        lighter = {rate: _chances(odds, self.audited, rate) for rate in {each.rate for each in runs}}
        lost = _chances(leaning, self.cast != EMPTY, cropper.lost) if cropper.lost else 0 * leaning
        for run in runs:
            luck = np.where(rng.random((len(usual), 1)) < cropper.afresh, rng.random(usual.shape), usual)
            chance = lost + run.darker_lost * self.darker
            fates = (luck[:, 1:] < chance).astype(np.int32) + (luck[:, 1:] < chance + lost / 4)
            top = (luck[:, 0] < lighter[run.rate]) == self.a_on_top
            gone = np.column_stack([~top, top]) | (luck[:, 1:2] < cropper.lost)
            fates[self.stacked, :2] = Fate.LOST * gone[self.stacked]
            fates[rng.random(len(fates)) < cropper.fails] = Fate.FAILED
            yield self._answers(np.where(self.cast == EMPTY, EMPTY, fates))

    def _answers(self, fates: np.ndarray) -> Answers:
        """A box stands for the fates, so the cropper seems to repeat itself as often as it can."""
        rows = self.rows.copy()
        rows[:, FATES] = np.where(rows[:, FATES] == EMPTY, EMPTY, fates)
        answered = (fates != Fate.FAILED).all(axis=1)
        rows[:, BOX.start] = answered * (1 + (fates + 1) @ 4 ** np.arange(len(PLACES)))
        top, bottom = (fates[:, :2] == Fate.WHOLE).T
        known, decided = self.audited & answered, self.audited & (top != bottom)
        shares = [
            group_means(self.pair[among], values[among], len(self.study.pairs))
            for among, values in ((decided, top == self.a_on_top), (known, top == bottom), (decided, top))
        ]
        return Answers(np.stack(shares), rows, "simulated")


design = cache(Design)


def _chances(odds: Floats, among: np.ndarray, mean: float) -> Floats:
    shift = optimize.brentq(lambda shift: special.expit(odds[among] + shift).mean() - mean, -30, 30)
    return np.asarray(special.expit(odds + shift))


def watch(name: str, cropper: Cropper, runs: Sequence[Behaviour], rng: np.random.Generator) -> list[Shift]:
    return list(shifts(design(name).series(cropper, runs, rng), design(name).watchlist))


@dataclass(frozen=True)
class Case:
    design: str
    cropper: Cropper
    after: Behaviour | None = None
    """What it changes to, at a random one of its first runs."""
    before: Behaviour = Behaviour()  # noqa: RUF009
    bounded: bool = True


@dataclass(frozen=True)
class Record:
    series: int
    likely: float
    """Unchanged: the share of runs that raise a likely change. Changed: of series told at once."""
    confirmed: float
    """The share of series with a confirmed change: in any run or, if changed, by the second new one."""


def simulate(case: Case, audits: int) -> Record:
    rng = np.random.default_rng(zlib.crc32(repr(case).encode()))
    series, likely, confirmed = round(audits * _SERIES[case.design]), 0.0, 0
    for _ in range(series):
        if case.after:
            moved = int(rng.integers(1, _CHANGES_BY))
            found = watch(case.design, case.cropper, [case.before] * moved + [case.after] * 2, rng)
            likely += any(shift.noticed == moved for shift in found)
        else:
            moved, found = 0, watch(case.design, case.cropper, [case.before] * RUNS, rng)
            doubts = {shift.noticed for shift in found if not shift.confirmed}
            likely += sum(run - 1 not in doubts for run in doubts) / RUNS
        confirmed += any(shift.confirmed and shift.noticed >= moved for shift in found)
    return Record(series, likely / series, confirmed / series)


def misses(records: Mapping[Case, Record]) -> Iterator[str]:
    for case, found in records.items():
        late = found.likely < TOLD or found.confirmed < CONFIRMED
        false = found.likely > FALSE_LIKELY or found.confirmed > FALSE_CHANGE
        if case.bounded and (late if case.after else false):
            yield f"{case}: {found}"


def tables(records: Mapping[Case, Record]) -> dict[str, str]:
    unchanged, changed = [], []
    for case, found in records.items():
        names, figures = [case.design, case.cropper.name], [found.series, found.likely, found.confirmed]
        if not (after := case.after):
            unchanged.append(names + figures)
            continue
        what = f"lighter kept {case.before.rate:.0%} to {after.rate:.0%}"
        if after.darker_lost:
            what = f"darker lost {after.darker_lost * 100:.0f} points more, outside pairs"
        changed.append([*names, what + " (no bound)" * (not case.bounded), *figures])
    false = ["Series", "Runs with a false likely change, %", "Series with a false change, %"]
    told = ["Change", "Series", "Told at once, %", "Confirmed by the next run, %"]
    return {
        "false alarms": markdown_table(["Design", "Cropper", *false], unchanged, 2),
        "delay": markdown_table(["Design", "Cropper", *told], changed, 3),
    }


CASES = (
    *(Case("30 pairs", each, Behaviour(0.98), Behaviour(0.48)) for each in (COIN, UNEVEN)),
    Case("30 pairs", EXACT, Behaviour(0.7)),
    Case("30 pairs", COIN, Behaviour(0.7), bounded=False),
    Case("12 pairs", COIN, Behaviour(0.98), Behaviour(0.48), bounded=False),
    *(Case("default", each, Behaviour(0.7)) for each in (COIN, UNEVEN)),
    *(Case(name, UNEVEN, Behaviour(darker_lost=0.2)) for name in ("default", "`standard`")),
    *(Case(name, each) for name in ("30 pairs", "default") for each in (COIN, UNEVEN, NEARLY_EXACT)),
    *(Case(name, UNEVEN) for name in ("12 pairs", "`standard`")),
)
_CODE = [f"cropaudit/stats/{name}.py" for name in ("alpha_spending", "answers", "change")]
_SOURCES = [*_CODE, "tools/calibration_alerts.py"]
SIMULATION = Simulation("alerts", 100, _SOURCES, CASES, simulate, Record, tables, misses, "alerts.md")

if __name__ == "__main__":
    raise SystemExit(SIMULATION.main(__doc__))
