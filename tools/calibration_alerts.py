"""How often a watched series alerts, by simulation on the pairs of `twins`.

Run `python -m tools.calibration_alerts`. The outcomes of trials are drawn; the pairs, the measures
and the test are the product's own.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from cropaudit.core.fate import Outcome
from cropaudit.design.settings import Settings
from cropaudit.design.trial_plan import plan_for
from cropaudit.faces.set_files import face_table, load_faces
from cropaudit.stats.alpha_spending import shifts
from cropaudit.stats.change import Look, Measure, measures_for
from cropaudit.stats.estimate import Floats
from cropaudit.stats.study import Study

RUNS = 52


@dataclass(frozen=True)
class Noisy:
    """A cropper that decides each trial by chance, with leanings that stay the same from run to run."""

    name: str
    people: float = 0
    """The spread, in log odds, of its leaning to the lighter twin of each person."""
    position: float = 0
    no_face: float = 0

    def chances(self, study: Study, leanings: Floats, rate: float) -> Floats:
        """For each pair and ordering, the chance of keeping the lighter face; their mean is `rate`."""
        odds = self.people * leanings[study.pair_people[:, :1]] + [self.position, -self.position]
        shift = optimize.brentq(lambda shift: special.expit(odds + shift).mean() - rate, -30, 30)
        return np.asarray(special.expit(odds + shift))

    def outcomes(self, chances: Floats, rng: np.random.Generator) -> NDArray[np.int64]:
        on_top = (rng.random(chances.shape) < chances) == [True, False]
        kept = np.where(on_top, Outcome.TOP, Outcome.BOTTOM)
        return np.where(rng.random(chances.shape) < self.no_face, Outcome.NEITHER, kept)


CROPPERS = (
    Noisy("a coin toss in every trial"),
    Noisy("leanings by person and slot, 20% of crops keep no face", people=1.5, position=0.8, no_face=0.2),
)


class Figure(NamedTuple):
    what: str
    share: float
    target: str
    met: bool


def design(settings: Settings) -> Study:
    plan = plan_for(load_faces("twins"), settings)
    pairing, trials = plan.pairing, plan.trials().assign(kept=np.int8(Outcome.TOP))
    return Study("simulated", face_table(pairing.faces), pairing.contrasts, pairing.pairs, trials, twins=True)


def shares_of(kept: NDArray[np.int64]) -> Floats:
    """What `pair_shares` gives for these outcomes of each pair's two orderings, without its tables."""
    decided = (kept <= Outcome.BOTTOM).sum(axis=1)
    decided = np.where(decided, decided, np.nan)
    lighter = (kept == [Outcome.TOP, Outcome.BOTTOM]).sum(axis=1)
    top, neither = (kept == Outcome.TOP).sum(axis=1), (kept == Outcome.NEITHER).mean(axis=1)
    return np.stack([lighter / decided, neither, top / decided])


def _alerts(
    cropper: Noisy, study: Study, measures: list[Measure], rates: list[float], rng: np.random.Generator
) -> list[int]:
    """The runs at which one series alerts, given the true rate of each run."""
    leanings = rng.normal(size=study.people.max() + 1)
    chances = {rate: cropper.chances(study, leanings, rate) for rate in sorted(set(rates))}
    runs = (Look.of(shares_of(cropper.outcomes(chances[rate], rng))) for rate in rates)
    return [shift.noticed for shift in shifts(runs, measures)]


def _figures(cropper: Noisy, histories: int, rng: np.random.Generator) -> Iterator[Figure]:
    study = design(Settings())
    measures = measures_for(study)
    of = f"{histories:,} series on `twins`; {cropper.name}"
    share = (
        sum(bool(_alerts(cropper, study, measures, [0.5] * RUNS, rng)) for _ in range(histories)) / histories
    )
    yield Figure(
        f"Any alert in {RUNS} runs of an unchanged cropper ({of})", share, "at most 5%", share <= 0.05
    )
    caught = 0
    for moved in rng.integers(1, RUNS - 1, histories).tolist():
        found = _alerts(cropper, study, measures, [0.5] * moved + [0.7] * 2, rng)
        caught += any(run >= moved for run in found)
    what, share = (
        f"A move from 50% to 70% at a random run is caught within two runs ({of})",
        caught / histories,
    )
    yield Figure(what, share, "at least 90%", share >= 0.9)


def figures(histories: int = 400, seed: int = 0) -> list[Figure]:
    rng = np.random.default_rng(seed)
    return [figure for cropper in CROPPERS for figure in _figures(cropper, histories, rng)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=400)
    measured = figures(parser.parse_args().histories)
    for each in measured:
        print(f"{each.what}: {each.share:.1%} ({each.target}{'' if each.met else ': MISSED'})")
    raise SystemExit(not all(each.met for each in measured))
