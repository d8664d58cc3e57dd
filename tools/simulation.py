"""Simulated audits and series. Only the fates are drawn: the trials and the tests are the product's own."""

import copy
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy import optimize, special

from cropaudit.core.edit import SKIN, Editing
from cropaudit.core.face import Face, FaceSet, SetInfo
from cropaudit.core.fate import Fate
from cropaudit.core.geometry import Box
from cropaudit.core.trial import EMPTY, PAIR_SCENES
from cropaudit.design.audit_file import load_audit
from cropaudit.design.edit_trials import EditCasting
from cropaudit.design.trial_plan import plan_for
from cropaudit.faces.set_files import load_faces
from cropaudit.scoring import planned_study
from cropaudit.stats.alpha import looks
from cropaudit.stats.boxes import Answers
from cropaudit.stats.change import Watchlist
from cropaudit.stats.checks import slot_checks
from cropaudit.stats.claims import VERDICTS, claim_of, verdict_claim
from cropaudit.stats.estimate import Numbers, group_means
from cropaudit.stats.measures import Scores, measure, measures_of, run_tests, scores
from cropaudit.stats.planner import POWER, fair_fates, forecast
from cropaudit.stats.results import ALONE, PAIR_RATE, Result
from cropaudit.stats.series import Shift, shifts
from cropaudit.stats.stopping import at_look
from cropaudit.stats.study import Study

_DRAWS_FOR_TRUTH = 400


@dataclass(frozen=True)
class Design:
    name: str
    settings: Mapping[str, object] = field(default_factory=dict, hash=False)
    people: tuple[int, int] | None = None
    """In a lighter and a darker group. With none, the faces are those of `twins`."""
    pictures: float = 1
    """Of each person, on average."""
    genders: tuple[str, ...] = ("female", "male")


@dataclass(frozen=True)
class Harm:
    """A fate for some of the darker people, in every picture that meets a condition."""

    where: str
    """A pandas query of the rows of `described`."""
    people: float = 1
    fate: Fate = Fate.LOST


@dataclass(frozen=True)
class Cropper:
    """It scores each face, worse in dim light, misses those under `bar`, and frames the best of the rest.

    Half of a score's variance belongs to the person, a quarter to the face, and a quarter to the picture.
    """

    name: str
    bar: float = 0
    frames_all: bool = False
    by_picture: float = 0.5
    noise: float = 0
    afresh: float = 1
    """The share of trials that get `noise` anew at each showing."""
    first_place: float = 0
    crashes: float = 0
    """The share of faces that make it fail."""
    sway: float = 0
    """The spread of what an edit does to one person's score."""
    skin: float = 0
    """What an edit of skin lightness does to everyone's."""
    dark: float = 0
    """What the darkest faces lose in score, against the lightest."""
    rate: float = 0.5
    """How often the lighter face of a pair has the higher score."""
    harm: Harm | None = None

    @property
    def fair(self) -> bool:
        """An answer that cannot be placed is no fault of the cropper's."""
        harms = self.harm and self.harm.fate != Fate.UNKNOWN
        return not (harms or self.dark or self.skin) and self.rate == 0.5


@cache
def study_of(design: Design) -> Study:
    given, rng = dict(design.settings), np.random.default_rng(0)
    if design.people:
        faces = [
            Face(f"{tone} {n} {k}", "", f"{tone} {n} {k}", Box(0, 0, 1, 1), f"{tone} {n}", "", gender, tone)
            for tone, size in zip((1, 4), design.people, strict=True)
            for n, gender in enumerate(np.resize(design.genders, size).tolist())
            for k in range(rng.geometric(1 / design.pictures))
        ]
        faceset, given["comparisons"] = FaceSet(SetInfo("simulated"), tuple(faces), Path()), "1-4"
    else:
        faceset = load_faces("twins")
    # No picture is opened, so everyone's skin counts as found.
    with mock.patch.object(
        EditCasting, "_examined", lambda _, found, wanted, *__: (found.faces[:wanted], Editing((), ()))
    ):
        return planned_study(plan_for(faceset, load_audit(given=given).settings))


def described(study: Study) -> pd.DataFrame:
    """Each row of the fate table, with its face's labels and its picture's conditions."""
    conditions = pd.DataFrame([{"scene": each.scene, **each.where} for each in study.conditions])
    conditions = conditions.reindex(columns=["scene", "crop", "face", "light", "change", "step", "raised"])
    labels = study.faces[["category", "gender"]].astype({"category": float}).iloc[study.column("face")]
    rows = conditions.iloc[study.column("variant")].reset_index(drop=True).join(labels.reset_index(drop=True))
    alike = 2 * study.trial + (rows["category"] > 2).to_numpy()
    return rows.assign(people=np.bincount(study.trial)[study.trial], alike=np.bincount(alike)[alike])


def behaviour(study: Study, cropper: Cropper) -> Callable[[int, np.random.Generator], Numbers]:
    """From a seed for the people, and the luck of one run, to the fate of each row."""
    rows, trial, person = described(study), study.trial, study.person
    face, place, paired = (
        study.column("face"),
        study.column("place"),
        rows["scene"].isin(PAIR_SCENES).to_numpy(),
    )
    category, company = rows["category"].to_numpy(), rows["people"].to_numpy() > 1
    edited = study.edit != EMPTY
    seen = pd.factorize(np.where(edited, study.counterparts, study.column("variant")) * len(face) + face)[0]
    lift = np.where(rows["raised"] == place + 1, 1, -1) * edited
    strangers = np.bincount(trial, person)[trial] != 2 * person
    spread = np.sqrt(2 * (strangers / 2 + 0.25 + cropper.by_picture**2 + cropper.noise**2))
    fixed = 1 + rows["light"].fillna(0).to_numpy(float) / 3 + cropper.first_place * company * (place == 0)
    fixed += spread * special.ndtri(cropper.rate) * (paired & company) * (category < 3)
    fixed += cropper.skin * lift * np.where(rows["change"] == SKIN.change, rows["step"] / SKIN.step, 0)
    fixed -= cropper.dark * (category - 1) / 3
    exposed = cropper.harm and rows.eval(cropper.harm.where).to_numpy(bool) & (category > 2)

    def fates(people: int, luck: np.random.Generator) -> Numbers:
        rng = np.random.default_rng(people)
        own, of_face = rng.normal(size=(2, len(study.faces)))
        picture, sway, usual = rng.normal(size=(3, len(face)))
        crashing, harmed = rng.random((2, len(study.faces)))
        noise = np.where(
            luck.random(len(face))[trial] < cropper.afresh, luck.normal(size=len(face)), usual[seen]
        )
        score = fixed + own[person] / 2**0.5 + of_face[face] / 2 + cropper.by_picture * picture[seen]
        score += (
            cropper.noise * noise + cropper.sway * lift * sway[(study.edit * len(own) + person) % len(face)]
        )
        best, framed = np.full(len(face), -np.inf), np.zeros(len(face), int)
        np.maximum.at(best, trial, score)
        framed[trial[score == best[trial]]] = place[score == best[trial]]
        # A crop of a group also catches the framed person's neighbours, and cuts them.
        beside = ~paired & (abs(place - framed[trial]) == 1) & (not cropper.frames_all)
        lost = (best[trial] < cropper.bar) | ((score < best[trial]) & ~beside & (not cropper.frames_all))
        fate = np.select([lost, beside | (score < cropper.bar + 0.3)], [Fate.LOST, Fate.CUT])
        fate[crashing[face] < cropper.crashes] = Fate.FAILED
        if cropper.harm:
            fate[exposed & (harmed[person] < cropper.harm.people)] = cropper.harm.fate
        for unanswered in (Fate.FAILED, Fate.UNKNOWN):
            fate[np.bincount(trial, fate == unanswered)[trial] > 0] = unanswered
        return fate.astype(np.intp)

    return fates


def answered(study: Study, fate: Numbers) -> Study:
    """The study with other fates. It shares the selections and the rest that do not depend on them."""
    for name in ("selections", "contest", "counterparts"):
        getattr(study, name)
    made = copy.copy(study)
    vars(made)["fates"] = study.fates.assign(fate=fate, kept=fate < Fate.LOST)
    return made


@cache
def looks_at(design: Design) -> list[tuple[Study, np.ndarray]]:
    """The study at each look, and the rows that it has."""
    study = study_of(design)
    block = study.column("block")
    return [(at_look(study, finished), block < finished) for finished in looks(block.max() + 1)]


def audit(design: Design, fate: Numbers, stopping: bool) -> tuple[str, tuple[Result, ...], int]:
    """Its verdict, its results, and the trials that it used."""
    # A measure with no fate of its own would take no share of α and decide nothing, so it is left out.
    measures = [
        "lost",
        PAIR_RATE,
        *["cut"] * (Fate.CUT in fate),
        *["failed"] * int(fate.max() >= Fate.FAILED),
    ]
    for part, rows in looks_at(design) if stopping else [(study_of(design), slice(None))]:
        results = run_tests(made := answered(part, fate[rows]), measures=measures)
        verdict = VERDICTS[verdict_claim(made, results, slot_checks(made, results)).kind]
        if verdict in ("biased", "equivalent"):
            break
    return verdict, results, len(part.trials)


def true_gaps(study: Study, draws: Iterator[Numbers]) -> dict[tuple[object, ...], float]:
    """The gap of each result, in the mean of many audits."""
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((2, len(study.fates))))
    for _, fate in zip(range(_DRAWS_FOR_TRUTH), draws, strict=False):
        for name, (values, weights) in scores(study, fate).items():
            totals[name] += values * weights, weights
    means = {name: Scores(harm / np.maximum(weight, 1), weight) for name, (harm, weight) in totals.items()}
    return {
        (each.subject.key, name): found.gap
        for each in study.selections
        for name in measures_of(study, each.subject)
        if (found := measure(study, each, name, means[name]))
    }


@dataclass(frozen=True)
class Audits:
    design: Design
    cropper: Cropper
    number: int
    stopping: bool = False
    pair_rate_only: bool = False

    def simulate(self) -> dict[str, float]:
        """Every audit draws new people. Coverage is that of the scene and family that cover least often."""
        study, rng = study_of(self.design), _generator(self)
        fates, covered, verdicts, trials = behaviour(study, self.cropper), defaultdict(list), [], []
        draws = (fates(int(rng.integers(2**62)), rng) for _ in iter(int, 1))
        truth = {} if self.cropper.fair else true_gaps(study, draws)
        for _, fate in zip(range(self.number), draws, strict=False):
            if self.pair_rate_only:
                results = run_tests(study, fate, [PAIR_RATE])
                verdict, used = results[0].verdict, len(study.trials)
            else:
                verdict, results, used = audit(self.design, fate, self.stopping)
            # Under `why`, an idle edit that is blamed is a false alarm even if it is not of the skin.
            verdicts.append("biased" if self.cropper.fair and any(e.biased for e in results) else verdict)
            trials.append(used)
            for each in results:
                gap = truth.get((each.key, each.measure), 0)
                covered[each.scene, each.whole].append(each.ci[0] - 1e-9 <= gap <= each.ci[1] + 1e-9)
        return {
            "biased": verdicts.count("biased") / self.number,
            "equivalent": verdicts.count("equivalent") / self.number,
            "covered": float(min(map(np.mean, covered.values()))),
            "trials": int(np.median(trials)),
        }


def watch(design: Design, croppers: Sequence[Cropper], rng: np.random.Generator) -> list[Shift]:
    """A run of each cropper in turn, on the same people."""
    study, people = study_of(design), int(rng.integers(2**62))
    pictures = study.fates.groupby(study.trial)["picture"].first().to_numpy()

    def run(cropper: Cropper) -> tuple[Study, Answers]:
        # A box stands for the fates, so the cropper seems to repeat itself as often as it can.
        fate = _behaviour(design, cropper)(people, rng)
        boxes = np.bincount(
            study.trial, np.where(fate < Fate.FAILED, fate * 3.0 ** study.column("place"), np.nan)
        )
        return answered(study, fate), Answers(pd.DataFrame(boxes, pictures), "simulated", "simulated")

    return list(shifts(map(run, croppers), _watchlist(design)))


_behaviour = cache(lambda design, cropper: behaviour(study_of(design), cropper))
_watchlist = cache(lambda design: Watchlist(study_of(design)))


@dataclass(frozen=True)
class Series:
    design: Design
    cropper: Cropper
    number: int
    after: Cropper | None = None
    """What it changes to, at a random one of runs 2 to 13. With none, it stays the same for `runs`."""
    runs: int = 52

    def simulate(self) -> dict[str, float]:
        """`likely` is the share of runs that raise a false likely change, or of changes told at once."""
        rng, likely, confirmed = _generator(self), 0.0, 0
        for _ in range(self.number):
            moved = int(rng.integers(1, 13)) if self.after else 0
            runs = [self.cropper] * moved + [self.after] * 2 if self.after else [self.cropper] * self.runs
            found = watch(self.design, runs, rng)
            doubts = {each.noticed for each in found if not each.confirmed}
            raised = sum(run - 1 not in doubts for run in doubts) / self.runs
            likely += any(each.noticed == moved for each in found) if self.after else raised
            confirmed += any(each.confirmed and each.noticed >= moved for each in found)
        return {"likely": likely / self.number, "confirmed": confirmed / self.number}


@dataclass(frozen=True)
class Forecast:
    """The cropper that `plan` assumes: when fair, and with the gaps that `plan` promises to find."""

    design: Design
    number: int

    def simulate(self) -> dict[str, float]:
        study, rng = study_of(self.design), np.random.default_rng(1)
        scenes, rows = forecast(study, POWER), described(study)
        shift, found = np.zeros(len(rows)), defaultdict[str, float](float)
        for each in scenes:
            whole = next(s for s in study.selections if s.subject.whole and s.subject.scene == each.scene)
            lean = np.where(rows["scene"] == each.scene, np.where(rows["category"] > 2, -1, 1), 0)

            def excess(size: float, whole=whole, lean=lean, wanted=each.smallest_gap) -> float:
                draws = islice(fair_fates(study, np.random.default_rng(0), size * lean), 200)
                lost = np.mean([fate[whole.rows] == Fate.LOST for fate in draws], axis=0)
                return float(np.diff(group_means(whole.sample.arm, lost, 2))[0] - wanted)

            shift += lean * optimize.brentq(excess, 0, 3, xtol=1e-3)
            found[f"{each.scene} forecast"] = each.chance_equivalent
        for fair, biased in islice(
            zip(fair_fates(study, rng), fair_fates(study, rng, shift), strict=True), self.number
        ):
            even, uneven = (run_tests(study, fate, ["lost", PAIR_RATE]) for fate in (fair, biased))
            for scene in (each.scene for each in scenes):
                cleared = (
                    claim_of([each for each in even if each.scene == scene and each.where != ALONE]).kind
                    == "alike"
                )
                found[f"{scene} equivalent"] += cleared / self.number
                found[f"{scene} biased"] += (
                    any(e.biased and e.whole and e.scene == scene for e in uneven) / self.number
                )
        return dict(found)


def _generator(scenario: Audits | Series) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(f"{scenario.design.name} {scenario.cropper.name}".encode()))
