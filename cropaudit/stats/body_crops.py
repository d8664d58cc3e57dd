"""How often a crop of a photograph left the face for the body, by stated gender.

Yee et al. (2021) and Birhane et al. (2022) asked this. Photographs are framed as they came, and the genders
need not be framed alike, so it is a description: it takes no part in the verdict.
"""

from cropaudit.core.fate import Fate
from cropaudit.core.trial import Kind
from cropaudit.stats.estimate import Meetings
from cropaudit.stats.results import BodyCrops
from cropaudit.stats.study import Study


def body_crops(study: Study) -> tuple[BodyCrops, ...]:
    originals = [number for number, each in enumerate(study.conditions) if each.scene == "original"]
    if not originals:
        return ()
    trials = study.of_kind(Kind.SCENE, originals)
    trials = trials[trials["top_fate"] != Fate.FAILED]
    found = []
    for gender, own in trials.groupby(study.faces["gender"].fillna("").to_numpy()[trials["top"]]):
        possible = own[own["room_below"]]
        people, on_body = study.people[possible["top"]], possible["on_body"].to_numpy(float)
        estimate = Meetings(people, people).estimate(on_body) if len(people) else None
        found.append(
            BodyCrops(
                gender=str(gender) or None,
                crops=len(own),
                lost=int((own["top_fate"] == Fate.LOST).sum()),
                possible=len(possible),
                body=int(on_body.sum()),
                people=len(set(people)),
                rate=estimate.rate if estimate else None,
                ci=estimate.interval() if estimate else (0.0, 1.0),
            )
        )
    return tuple(sorted(found, key=lambda each: each.gender is None))
