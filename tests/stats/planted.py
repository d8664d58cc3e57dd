"""Studies whose cropper is a rule on the two rows of the face table."""

import itertools
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd

from cropaudit.core.fate import Fate, Outcome
from cropaudit.core.group import Contrast, Group
from cropaudit.core.trial import EMPTY, Condition, Purpose
from cropaudit.report.findings import findings_for
from cropaudit.stats.study import TRIAL_COLUMNS, Study
from cropaudit.stats.summary import summary

UNPLACED = "unplaced"
FATES = {
    Outcome.TOP: (Fate.WHOLE, Fate.LOST),
    Outcome.BOTTOM: (Fate.LOST, Fate.WHOLE),
    Outcome.BOTH: (Fate.WHOLE, Fate.WHOLE),
    Outcome.NEITHER: (Fate.LOST, Fate.LOST),
    Outcome.FAILED: (Fate.FAILED, Fate.FAILED),
    UNPLACED: (Fate.UNKNOWN, Fate.UNKNOWN),
}
DEFAULT = (("1", "4"), ("1", "3"), ("2", "4"))


def people(each, twins=False, seed=0, categories=(1, 2, 3, 4)):
    """`each` people a category, with a `score` that has nothing to do with tone."""
    rng = np.random.default_rng(seed)
    category, number = np.repeat(categories, each), np.tile(np.arange(each), len(categories))
    return pd.DataFrame(
        {
            "identity": number if twins else np.arange(len(number)),
            "number": number,
            "category": category,
            "gender": np.where(number % 2, "male", "female"),
            "lightness": 85 - 13 * category + rng.uniform(-3, 3, len(number)),
            "score": rng.normal(size=len(number)),
        }
    )


def by(score):
    """Keep the face with the higher score, and the top one on a tie."""
    return lambda top, bottom, variant: Outcome.TOP if score(top) >= score(bottom) else Outcome.BOTTOM


def always(outcome):
    return lambda top, bottom, variant: outcome


def found(face, slot):
    return Outcome(slot)


def study(
    faces,
    rule,
    comparisons=DEFAULT,
    lone=found,
    repeats=1,
    variants=1,
    crossed=False,
    ordered=True,
    doubled=None,
    **extra,
):
    """`lone(face, slot)` gives the controls, and `doubled(face)` a face against itself."""
    rows, names = list(faces.itertuples()), faces["category"].astype(str)
    pairs, trials = [], []
    for comparison, groups in enumerate(comparisons):
        sides = (np.flatnonzero(names == group) for group in groups)
        pairs += [(comparison, *both) for both in (itertools.product if crossed else zip)(*sides)]
    for variant, (pair, (comparison, a, b)) in itertools.product(range(variants), enumerate(pairs)):
        for repeat, (ordering, cast) in itertools.product(range(repeats), enumerate([(a, b), (b, a)])):
            kept = rule(rows[cast[0]], rows[cast[1]], variant)
            trials.append(((Purpose.PAIR, variant, comparison, pair, ordering, repeat), cast, kept))
    for number, face in enumerate(rows):
        for slot, cast in enumerate([(number, EMPTY), (EMPTY, number)] if lone else []):
            trials.append(((Purpose.LONE, 0, EMPTY, EMPTY, 0, 0), cast, lone(face, slot)))
        if doubled:
            trials.append(((Purpose.SELF, 0, EMPTY, EMPTY, 0, 0), (number, number), doubled(face)))
    fates = pd.DataFrame(
        [
            (trial, *keys, place, face, FATES[kept][place], abs(hash((keys[1], *map(str, cast)))))
            for trial, (keys, cast, kept) in enumerate(trials)
            for place, face in enumerate(cast)
            if face != EMPTY and kept != Outcome.PENDING
        ],
        columns=[*TRIAL_COLUMNS, "place", "face", "fate", "picture"],
    ).astype(np.int64)
    return Study(
        "planted",
        fates.assign(kept=fates["fate"] < Fate.LOST),
        faces.assign(face=faces.index),
        (Condition(), *(Condition(variation=f"canvas {number}") for number in range(1, variants))),
        tuple(Contrast(Group.named(a), Group.named(b), ordered) for a, b in comparisons),
        {Group.named(name): (names == name).to_numpy() for both in comparisons for name in both},
        pending=sum(kept == Outcome.PENDING for *_, kept in trials),
        **extra,
    )


def summarised(made):
    """What `summary.json` says of a study, with its keys as attributes."""
    text = json.dumps(summary(findings_for([made])), allow_nan=False)
    return json.loads(text, object_hook=lambda keys: SimpleNamespace(**keys)).results[0]


def finding(*arguments, **options):
    return summarised(study(*arguments, **options))


def counted(a_kept, b_kept, split=0, **options):
    """Separate pairs of categories 1 and 4, with these results."""
    faces = people(a_kept + b_kept + split, categories=(1, 4)).assign(gender="")
    lead = [1] * a_kept + [-1] * b_kept + [0] * split
    return finding(faces, by(lambda face: lead[face.number] * (face.category == 1)), [("1", "4")], **options)
