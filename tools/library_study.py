"""Check the audit of a library, and write the tables of docs/evidence/library.md.

    python -m tools.library_study                 # simulated libraries
    python -m tools.library_study wider FOLDER    # FOLDER has photos/ and faces.csv, with Fitzpatrick types

Both resume from .cache/. The exit status is 1 if a bound is missed.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from cropaudit import progress
from cropaudit.core.library import Library
from cropaudit.core.survey import LibrarySet
from cropaudit.design.audit_file import load_audit
from cropaudit.design.library_trials import LibraryCasting
from cropaudit.files import write_json
from cropaudit.images.reading import load_image
from cropaudit.library.reading import read_library
from cropaudit.scenes.photograph import EditedPhotograph
from cropaudit.stats.checks import slot_checks
from cropaudit.stats.claims import VERDICTS, verdict_claim
from cropaudit.stats.estimate import ALPHA, Interval
from cropaudit.stats.measures import run_tests
from cropaudit.stats.results import Result
from cropaudit.stats.study import Study
from tools.evidence import ROOT, Simulation, markdown_table, write_tables
from tools.library_rules import (
    CENTRE,
    PLANTED,
    RANDOM,
    RULES,
    SHUNNING,
    brightness,
    simulated,
    study_of,
    unedited_plan,
)

PAGE = "library.md"
_EDITED_BUDGET, _DRAWS, _LARGE = 1220, 10, 600
Scenario = tuple[str, int]


@dataclass(frozen=True)
class Rates:
    audits: int
    biased: int
    accused_as_counted: int
    counted_gap: float
    adjusted_gap: float


def judged(study: Study) -> tuple[str, Result]:
    """The verdict, and the result for everyone who was lost. No rule ever fails a trial."""
    results = run_tests(study, measures=("lost", "cut"))
    verdict = VERDICTS[verdict_claim(study, results, slot_checks(study, results)).kind]
    return verdict, next(each for each in results if each.whole and each.measure == "lost")


def simulate(scenario: Scenario, audits: int) -> Rates:
    rule, photos = scenario
    found = []
    for number in range(audits):
        library, lightness = simulated(
            photos, rng := np.random.default_rng([photos, RULES.index(rule), number])
        )
        verdict, lost = judged(study_of(unedited_plan(library), rule, lightness, rng))
        low, high = lost.detail["counted_ci"]
        found.append((verdict == "biased", low * high > 0, lost.detail["counted_gap"], lost.gap))
    biased, accused, counted, adjusted = np.sum(found, axis=0).tolist()
    return Rates(audits, int(biased), int(accused), counted / audits, adjusted / audits)


def tables(records: Mapping[Scenario, Rates]) -> dict[str, str]:
    header = ["The crop is centred on", "Photographs", "Gap as counted", "Adjusted gap"]
    header += ["A plain count accuses, %", "`biased`, %"]
    rows = [
        (*key, r.counted_gap, r.adjusted_gap, r.accused_as_counted / r.audits, r.biased / r.audits)
        for key, r in records.items()
    ]
    return {"simulated": markdown_table(header, rows, 1)}


def misses(records: Mapping[Scenario, Rates]) -> Iterator[str]:
    for (rule, photos), rates in records.items():
        if rule not in PLANTED and rates.biased > stats.binom.ppf(0.999, rates.audits, ALPHA):
            yield f"A crop on {rule} was called biased in {rates.biased} audits of {photos} photographs."
        if rule == SHUNNING and photos == _LARGE and rates.biased < 0.8 * rates.audits:
            yield f"A crop on {rule} was called biased in only {rates.biased} audits of {photos} photographs."


SIMULATION = Simulation(
    "library",
    50,
    [
        "tools/library_rules.py",
        *(f"cropaudit/stats/{name}.py" for name in ("adjustment", "estimate", "alpha")),
    ],
    [(rule, 120) for rule in (CENTRE, RANDOM, "the largest face", "the smallest subject", SHUNNING)]
    + [(SHUNNING, _LARGE)],
    simulate,
    Rates,
    tables,
    misses,
    PAGE,
)


def _points(value: float, interval: Interval) -> str:
    return f"{100 * value:.1f} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})".replace("-", "−")


def _library(folder: Path) -> Library:
    return read_library(folder / "photos", folder / "faces.csv")


def rules_table(folder: Path) -> dict[str, Any]:
    library = _library(folder)
    plan, lightness, rows, missed = unedited_plan(library), {}, [], []
    for photo in library.photos:
        grey = load_image(library.folder / photo.file).convert("L")
        lightness |= {face.id: brightness(grey, face.box) for face in photo.faces}
    # Unlabelled faces stand between the lighter and the darker.
    labels = {face.id: -(face.category or 2.5) for face in plan.faces}
    ways = [(rule, rule + ", by its pixels" * (rule in PLANTED), lightness) for rule in RULES]
    for rule, name, light in [*ways, *((rule, f"{rule}, by its label", labels) for rule in PLANTED)]:
        draws = _DRAWS if rule == RANDOM else 1
        found = [judged(study_of(plan, rule, light, np.random.default_rng(n))) for n in range(draws)]
        verdicts, lost = Counter(verdict for verdict, _ in found), found[0][1]
        said = ", ".join(
            f"`{name}`" + f" ({times} of {draws})" * (draws > 1) for name, times in verdicts.items()
        )
        counted = _points(lost.detail["counted_gap"], lost.detail["counted_ci"])
        rows.append((name, said, counted, _points(lost.gap, lost.ci)))
        # Pixels follow the labels only loosely, so a rule that reads them has no bound here.
        if not name.endswith("pixels") and (verdicts["biased"] > draws // 5) != (rule in PLANTED):
            missed.append(f"A crop on {name} was {said}.")
    header = ["The crop is centred on", "Verdict", "Gap as counted", "Adjusted gap"]
    return {"table": markdown_table(header, rows, 2), "missed": missed}


def skipping_table(folder: Path) -> dict[str, Any]:
    casting = LibraryCasting(
        LibrarySet.of(_library(folder)), load_audit(given={"library": "", "budget": _EDITED_BUDGET}).settings
    )
    edited = {row[1]: row[4][0] for row in casting.rows() if isinstance(row[0], EditedPhotograph)}
    outcomes = {"lighter": [], "darker": [], "all, labelled or not": []}
    for photo, face in casting.first_choices.items():
        category = casting.faces[face].category
        for name in [
            "all, labelled or not",
            *(["lighter" if category < 3 else "darker"] if category else []),
        ]:
            outcomes[name].append((edited.get(photo) == face, photo in edited))
    counts = {name: (len(own), *np.sum(own, axis=0).tolist()) for name, own in outcomes.items()}
    p = [
        stats.fisher_exact(
            [(counts[name][n], counts[name][0] - counts[name][n]) for name in ("lighter", "darker")]
        )
        for n in (1, 2)
    ]
    rows = [(name, photos, first / photos, used / photos) for name, (photos, first, used) in counts.items()]
    rows.append(("p, lighter against darker", "", *(f"{each.pvalue:.2f}" for each in p)))
    header = [
        "The first choice of subject",
        "Photographs",
        "That subject was edited, %",
        "Someone was edited, %",
    ]
    faults = Counter(each.fault for each in casting.survey.editing.left_out)
    skipped = ", ".join(f"{number} for “{fault}”" for fault, number in faults.most_common())
    skin = casting.survey.editing.achieved[0]
    note = f"Photographs skipped: {skipped}. The step of 10 L\\* reached {skin.step:.1f} on average."
    return {"table": f"{markdown_table(header, rows, 1)}\n\n{note}", "missed": []}


def wider(folder: Path) -> int:
    parts = {"rules": rules_table, "skipping": skipping_table}
    kept = ROOT / ".cache/library-wider.json"
    kept.parent.mkdir(exist_ok=True)
    done = json.loads(kept.read_text("utf-8")) if kept.exists() else {}
    with ProcessPoolExecutor(len(parts)) as pool, progress.showing():
        waiting = {pool.submit(make, folder): name for name, make in parts.items() if name not in done}
        with progress.bar("Studies", len(parts), len(done)) as advance:
            for future in as_completed(waiting):
                done[waiting[future]] = future.result()
                write_json(kept, done)
                advance(1)
    write_tables(ROOT / "docs/evidence" / PAGE, {name: each["table"] for name, each in done.items()})
    for each in done.values():
        print(each["table"], *(f"Missed: {miss}" for miss in each["missed"]), sep="\n")
    return any(each["missed"] for each in done.values())


if __name__ == "__main__":
    sys.exit(wider(Path(sys.argv[2])) if sys.argv[1:2] == ["wider"] else SIMULATION.main(__doc__))
