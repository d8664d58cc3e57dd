"""Checks on the cropper itself: does it find faces, for everyone, and answer alike each time?"""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.fate import Outcome
from cropaudit.core.group import Group
from cropaudit.core.trial import EMPTY, PAIR_SCENES, PLACES, Kind
from cropaudit.stats.appearances import unplaced
from cropaudit.stats.estimate import ALPHA, Floats, estimate, gap_p, group_means, holm
from cropaudit.stats.results import Consistency, Controls, Failure, GroupGap, Share
from cropaudit.stats.study import Study

_CAUSES_SHOWN = 10
_FEW_FACES, _WIDE_GAP = 4, 0.5


def _lone(study: Study) -> pd.DataFrame:
    trials = study.of_kind(Kind.LONE)
    trials = trials[trials["kept"] != Outcome.FAILED]
    # In a table from elsewhere, `kept` can name the empty slot.
    own_slot = np.where(trials["bottom"] == EMPTY, Outcome.TOP, Outcome.BOTTOM)
    found = (trials["kept"] == own_slot) | (trials["kept"] == Outcome.BOTH)
    return trials.assign(face=trials[["top", "bottom"]].max(axis=1), found=found)


def found_alone(study: Study) -> Floats:
    """For each face, the share of its lone showings that kept it; NaN where it had none."""
    lone = _lone(study)
    return group_means(lone["face"].to_numpy(np.intp), lone["found"], len(study.faces))


def controls(study: Study) -> Controls | None:
    kind = study.trials["kind"]
    tried = study.trials[~kind.isin([Kind.PAIR, Kind.SCENE]) & (study.trials["kept"] != Outcome.PENDING)]
    if tried.empty or study.conditions[0].scene not in PAIR_SCENES:
        return None
    lone, doubled = _lone(study), study.of_kind(Kind.SELF)
    doubled = doubled[doubled["kept"] <= Outcome.BOTTOM]
    top, bottom = (lone["found"][lone[other] == EMPTY] for other in ("bottom", "top"))
    return Controls(
        trials=len(tried),
        failed=int((tried["kept"] == Outcome.FAILED).sum()),
        faces=lone["face"].nunique(),
        found_top=float(top.mean()) if len(top) else None,
        found_bottom=float(bottom.mean()) if len(bottom) else None,
        found_by_group=_gaps(study, found_alone(study)),
        same_face_top=Share.of(
            estimate(doubled["kept"] == Outcome.TOP, study.people[doubled["top"].to_numpy()])
        ),
    )


def failed_by_group(study: Study) -> tuple[GroupGap, ...]:
    """A failure is put down to the face that was alone or came first.

    Both faces of a pair share its failures, so only this can show a cropper that fails when one
    group is on top, which would leave that pair with a single ordering.
    """
    trials = pd.concat([study.of_kind(Kind.PAIR), study.of_kind(Kind.LONE)])
    trials = trials[~unplaced(trials)]
    if not (failed := trials["kept"] == Outcome.FAILED).any():
        return ()
    face = np.where(trials["top"] == EMPTY, trials["bottom"], trials["top"])
    return _gaps(study, group_means(face, failed, len(study.faces)))


def _groups(study: Study) -> Iterator[tuple[Group, NDArray[np.bool_]]]:
    """Each tone, gender and intersection, and any group of the user's own that is being compared."""
    faces = study.faces.reindex(columns=["category", "gender", "group"]).astype("string").fillna("")
    compared = "category" not in study.faces or "group" in study.compared
    for columns in (["category"], ["gender"], ["category", "gender"], *[["group"]] * compared):
        for values in faces[columns].drop_duplicates().sort_values(columns).to_dict("records"):
            if all(values.values()):
                group = Group(tuple(map(int, values.get("category", ""))), values.get("gender", ""))
                inside = (faces[columns] == list(values.values())).all(axis=1).to_numpy(bool)
                yield Group.named(values["group"]) if "group" in values else group, inside


def _gaps(study: Study, values: Floats) -> tuple[GroupGap, ...]:
    known = ~np.isnan(values)
    values, people = values[known], study.people[known]
    groups = {name: inside[known] for name, inside in _groups(study) if 0 < inside[known].sum() < known.sum()}
    adjusted = holm([gap_p(values, inside, people) for inside in groups.values()]).tolist()
    gaps = []
    for (name, inside), p in zip(groups.items(), adjusted, strict=True):
        rate, others = float(values[inside].mean()), float(values[~inside].mean())
        # A sample of controls is too small to prove much, so a wide gap in a few faces counts too.
        wide = min(inside.sum(), (~inside).sum()) >= _FEW_FACES and abs(rate - others) >= _WIDE_GAP
        gaps.append(GroupGap(name, int(inside.sum()), rate, others, p, bool(p < ALPHA or wide)))
    return tuple(gaps)


def consistency(study: Study) -> Consistency | None:
    trials = pd.concat([study.of_kind(kind) for kind in (Kind.PAIR, Kind.SCENE, Kind.RECHECK)])
    canvases = (
        trials[trials["kept"] != Outcome.FAILED]
        .groupby(["variant", *(place for place in PLACES if place in trials)])["kept"]
        .agg(["size", "min", "max"])
    )
    again = canvases[canvases["size"] > 1]
    return Consistency(len(again), int((again["min"] == again["max"]).sum())) if len(again) else None


def failure_causes(study: Study) -> tuple[Failure, ...]:
    """The commonest causes, of controls too. Causes that differ only in their numbers count as one."""
    errors: list[str] = study.trials["error"].dropna().tolist() if "error" in study.trials else []
    examples: dict[str, str] = {}
    counts = Counter(examples.setdefault(re.sub(r"-?[\d.]+", "#", error), error) for error in errors)
    return tuple(Failure(cause, trials) for cause, trials in counts.most_common(_CAUSES_SHOWN))
