"""Does the finding hold on other canvases, and with the doubtful labels set aside or changed?"""

import dataclasses

import numpy as np
import pandas as pd

from cropaudit.core.fate import Outcome
from cropaudit.core.trial import Kind
from cropaudit.stats.comparisons import Tests, run_tests, tally
from cropaudit.stats.results import (
    Comparison,
    Doubts,
    Effect,
    LabelCheck,
    Relabelled,
    Robustness,
    Variation,
    grounds,
)
from cropaudit.stats.study import Study


def robustness(study: Study, main: Tests, doubts: Doubts) -> Robustness | None:
    if not study.variations:
        return None
    variations = []
    for number, name in study.variations.items():
        trials = study.of_kind(Kind.PAIR, [number])
        answered = trials["kept"][trials["kept"] != Outcome.FAILED]
        tests = run_tests(study, tally(study, trials), doubts, looks=len(study.variations))
        no_face = float((answered == Outcome.NEITHER).mean()) if len(answered) else None
        variations.append(Variation(name, len(trials), no_face, tests.headline, _effect(main, tests)))
    together = run_tests(study, tally(study, study.of_kind(Kind.PAIR, range(len(study.conditions)))), doubts)
    against = tuple(each.name for each in variations if each.effect in ("reversed", "new"))
    return Robustness(tuple(variations), together.headline, "", against)


def _lean(test: Comparison) -> int:
    return int(np.sign(test.gap or 0))


def _effect(main: Tests, tests: Tests) -> Effect:
    matched = [
        (test, tests.every[main.every.index(test)]) for test in grounds(main.overall, main.comparisons)
    ]
    if any(new.verdict == "biased" and _lean(new) != _lean(old) for old, new in matched):
        return "reversed"
    if not matched and tests.verdict == "biased":
        return "new"
    if clear := sum(new.verdict == "biased" for _, new in matched):
        return "same" if clear == len(matched) else "some"
    if tests.verdict == "uninformative":
        return "unusable"
    if matched and all(_lean(new) == _lean(old) for old, new in matched):
        return "leaning"
    return "different" if tests.verdict == "biased" else "none"


def label_check(study: Study, main: Tests, doubts: Doubts) -> LabelCheck | None:
    """Only for comparisons by tone alone, and only where some label is marked as doubtful."""
    if "doubtful" not in study.faces or not study.faces["doubtful"].any() or main.overall is None:
        return None
    doubtful, sides = study.faces["doubtful"].to_numpy(bool), study.pairs[["a", "b"]].to_numpy()
    category = study.faces["category"].to_numpy(float, na_value=np.nan)
    neighbour = study.faces.reindex(columns=["neighbour"])["neighbour"].to_numpy(float, na_value=np.nan)
    # With no second guess on record, a face moves toward the middle of the scale.
    guess = np.where(np.isnan(neighbour), category + np.where(category <= 2, 1, -1), neighbour)
    moved = np.where(doubtful, guess, category)[sides]
    step = moved[:, 1] - moved[:, 0]

    # A moved pair still counts as lighter against darker, but only in a comparison that it now fits.
    comparison = np.where(doubtful[sides].any(axis=1), len(study.contrasts), study.pairs["comparison"])
    for number in range(len(study.contrasts)):
        members = category[sides[study.pairs["comparison"] == number]]
        fits = np.isin(moved.min(axis=1), members[:, 0]) & np.isin(moved.max(axis=1), members[:, 1])
        comparison[fits & (comparison == len(study.contrasts))] = number
    a, b = np.where((step < 0)[:, None], sides[:, ::-1], sides).T
    relabelled = dataclasses.replace(study, pairs=study.pairs.assign(comparison=comparison, a=a, b=b))

    def rerun(changed: Study, kept_pairs: np.ndarray) -> Tests:
        trials: pd.DataFrame = changed.of_kind(Kind.PAIR)
        return run_tests(changed, tally(changed, trials[kept_pairs[trials["pair"].to_numpy()]]), doubts)

    left_out, shifted = rerun(study, ~doubtful[sides].any(axis=1)), rerun(relabelled, step != 0)
    return LabelCheck(
        int(doubtful.sum()),
        Relabelled(left_out.verdict, left_out.headline),
        Relabelled(shifted.verdict, shifted.headline),
        _agrees(main, left_out) and _agrees(main, shifted),
    )


def _agrees(main: Tests, other: Tests) -> bool:
    """The same verdict and, for `biased`, the same direction in each test that it rests on."""
    leans = {(test.a, test.b, test.gender): _lean(test) for test in other.every}
    behind = grounds(main.overall, main.comparisons)
    return other.verdict == main.verdict and all(
        leans.get((test.a, test.b, test.gender)) == _lean(test) for test in behind
    )
