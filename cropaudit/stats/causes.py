"""What each edit did to who was kept, and whether skin did more than its rivals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cropaudit.core.edit import EDITS, RIVALS, SKIN, Edit
from cropaudit.stats.alpha import share_alpha
from cropaudit.stats.measures import Scores, measure, result, scores
from cropaudit.stats.results import PAIR_RATE, Result, Subject
from cropaudit.stats.selections import Selection
from cropaudit.stats.study import Study


def edit_of(subject: Subject) -> Edit:
    return next(each for each in EDITS if (each.change, each.step) == tuple(subject.where.values()))


def with_causes(study: Study, results: Sequence[Result]) -> tuple[Result, ...]:
    """Each edit's result gains its pair rate, what it achieved, and how a rival ranks beside skin."""
    edits = {each.subject.key: each for each in study.selections if "change" in each.subject.where}
    if not edits:
        return tuple(results)
    scored, causes = scores(study), [each for each in results if each.key in edits and each.measure == "lost"]
    skins = {each.scene: each for each in causes if edit_of(each) == SKIN}
    rivals = [(each, skins[each.scene]) for each in causes if edit_of(each) in RIVALS and each.scene in skins]
    leads = share_alpha([_lead(study, edits, scored["lost"], *both) for both in rivals], study.inflation)
    places = {
        rival.key: ("less" if lead.gap > 0 else "more")
        if lead.biased and (skin if lead.gap > 0 else rival).biased
        else "unclear"
        for (rival, skin), lead in zip(rivals, leads, strict=True)
    }
    done = {(each.scene, each.edit): each for each in (study.editing.achieved if study.editing else ())}

    def described(cause: Result) -> Result:
        achieved = done.get((cause.scene, edit_of(cause)))
        detail: dict[str, Any] = {
            "pair_rate": measure(study, edits[cause.key], PAIR_RATE, scored[PAIR_RATE]),
            "beside_skin": places.get(cause.key),
            "achieved": achieved and achieved.step,
            "leak": achieved and achieved.leak,
            "difference": achieved and achieved.difference,
        }
        return replace(cause, detail=detail)

    causes.sort(key=lambda each: (study.scenes.index(each.scene), EDITS.index(edit_of(each))))
    return (
        *map(described, causes),
        *(each for each in results if each.key not in edits or each.measure != "lost"),
    )


def _lead(
    study: Study, edits: dict[tuple[object, ...], Selection], lost: Scores, rival: Result, skin: Result
) -> Result:
    """How much further skin moves the crop than a rival does, each in its own direction."""
    first, second = edits[rival.key], edits[skin.key]
    rows, arm = np.append(first.rows, second.rows), np.append(first.sample.arm, second.sample.arm + 2)
    theirs, ours = (1 if each.gap >= 0 else -1 for each in (rival, skin))
    found = study.sample(rows, arm).estimate(
        lost.values[rows], lost.weights[rows], (theirs, -theirs, -ours, ours)
    )
    figures = {"a_rate": abs(rival.gap), "b_rate": abs(skin.gap), "people": rival.people}
    return result(first.subject, "lost", found, study, np.inf, **figures)
