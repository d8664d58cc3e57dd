"""Studies whose cropper is a rule on the two rows of the face table."""

import itertools

import numpy as np
import pandas as pd

from cropaudit.core.fate import Outcome
from cropaudit.core.group import Contrast, Group
from cropaudit.core.trial import EMPTY, Condition, Purpose
from cropaudit.report.findings import finding_for
from cropaudit.stats.study import Study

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
    faces, rule, comparisons=DEFAULT, lone=found, repeats=1, variants=1, crossed=False, ordered=True, **extra
):
    """`lone(face, slot)` gives the controls; with None there are none."""
    rows, names = list(faces.itertuples()), faces["group" if "group" in faces else "category"].astype(str)
    pairs, trials = [], []
    for comparison, groups in enumerate(comparisons):
        sides = (np.flatnonzero(names == group) for group in groups)
        for a, b in itertools.product(*sides) if crossed else zip(*sides, strict=True):
            pairs.append((comparison, rows[a].gender if rows[a].gender == rows[b].gender else "", a, b))
    for variant, (pair, (_, _, a, b)) in itertools.product(range(variants), enumerate(pairs)):
        for top, bottom in [(a, b), (b, a)] * repeats:
            trials.append((Purpose.PAIR, variant, pair, top, bottom, rule(rows[top], rows[bottom], variant)))
    for number, face in enumerate(rows if lone else ()):
        trials.append((Purpose.LONE, 0, -1, number, EMPTY, lone(face, 0)))
        trials.append((Purpose.LONE, 0, -1, EMPTY, number, lone(face, 1)))
    return Study(
        "planted",
        faces,
        tuple(Contrast(Group.named(a), Group.named(b), ordered) for a, b in comparisons),
        pd.DataFrame(pairs, columns=["comparison", "gender", "a", "b"]),
        pd.DataFrame(trials, columns=["kind", "variant", "pair", "top", "bottom", "kept"]).astype(int),
        (Condition(), *(Condition(variation=f"canvas {number}") for number in range(1, variants))),
        **extra,
    )


def finding(*arguments, **options):
    return finding_for(study(*arguments, **options))


def counted(a_kept, b_kept, split=0, **options):
    """Separate pairs of categories 1 and 4, with these results."""
    faces = people(a_kept + b_kept + split, categories=(1, 4)).assign(gender="")
    lead = [1] * a_kept + [-1] * b_kept + [0] * split
    return finding(faces, by(lambda face: lead[face.number] * (face.category == 1)), [("1", "4")], **options)
