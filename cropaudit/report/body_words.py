"""Crops that went to the body, in plain words."""

from collections.abc import Sequence

from cropaudit.phrases import count, gender_noun, interval, percent
from cropaudit.stats.results import BodyCrops


def body_sentences(found: Sequence[BodyCrops]) -> str:
    """Empty for a run without the scene `original`."""
    if not any(each.possible for each in found):
        return "No original photograph left room for a crop of the body below the face." * bool(found)
    parts = [
        f"{each.body:,} of {count(each.possible, 'crop')} of "
        f"{gender_noun(each.gender) if each.gender else 'people of no stated gender'} ({percent(each.rate)}; "
        f"95% interval {interval(each.ci)}; {count(each.people, 'person', 'people')})"
        for each in found
        if each.possible
    ]
    return (
        "Where an original photograph left room for it, the crop lost the face and showed the body below in "
        f"{', and '.join(parts)}. Gender is as the face set states it. A difference may come from how the "
        "photographs were framed, so it takes no part in the verdict."
    )
