"""What the edits showed, in plain words."""

from collections import Counter
from collections.abc import Sequence

from cropaudit.core.edit import SKIN, Edit, Fault
from cropaudit.phrases import count, interval, listed, percent, points, sentence_case
from cropaudit.report.measure_words import FATES, SCENES
from cropaudit.stats.causes import edit_of
from cropaudit.stats.results import Finding, Result
from cropaudit.stats.study import Study
from cropaudit.stats.summary import pair_rate

_UNITS: dict[object, str] = {"skin hue": "°", "contrast": "%", "face size": "%"}
FACES: dict[object, tuple[str, str]] = {
    "skin lightness": ("lightened skin", "darkened skin"),
    "skin hue": ("yellower skin", "redder skin"),
    "backdrop lightness": ("a lighter backdrop", "a darker backdrop"),
    "exposure": ("more exposure", "less exposure"),
    "contrast": ("more contrast", "less contrast"),
    "face size": ("a larger size", "a smaller size"),
    "sham": ("one sham edit", "the other"),
}
"""Raised, and lowered."""
FAULTS: dict[Fault, str] = {
    "no face": "no face was outlined",
    "too little skin": "too little of the face was taken for skin",
    "too much skin": "too much beyond the face was taken for skin",
    "no backdrop": "there was no backdrop",
    "monochrome": "the picture had no colour",
    "too small": "the face was too small",
}
_RANKS = {"less": "matters more than", "more": "matters less than", "unclear": "cannot be ranked against"}
"""Said of skin, for each value of a rival's `beside_skin`."""
EFFECTS = {"biased": "matters", "equivalent": "little or none", "inconclusive": "unclear"}
RAISED = "Raised is lighter, yellower, brighter, more contrasted or larger."
EXPLAINS_ONLY = (
    "The protocol why explains a finding, and has no baseline, comparison or history. Use the protocol "
    "standard for those, or give one run of why several croppers."
)


def amount(change: object, step: float) -> str:
    return f"{step + 0:g}{_UNITS.get(change, ' L*')}".replace("-", "−")


def name(cause: Result | Edit) -> str:
    """As in "skin hue ±8°"."""
    edit = cause if isinstance(cause, Edit) else edit_of(cause)
    return f"{edit.change} ±{amount(edit.change, edit.step)}" if edit.step else edit.change


def is_skin(cause: Result) -> bool:
    return edit_of(cause) == SKIN


def by_scene(causes: Sequence[Result]) -> dict[str, list[Result]]:
    return {
        scene: [c for c in causes if c.scene == scene] for scene in dict.fromkeys(c.scene for c in causes)
    }


def figure(cause: Result) -> str:
    """Alone, most faces are kept either way, and a rate among the few that are not would overstate it."""
    if not cause.of_pairs:
        return f"{points(cause.gap)} ({' to '.join(map(points, cause.ci))})"
    rate, ci = pair_rate(cause.detail["pair_rate"])
    return percent(rate) + f" ({interval(ci)})" * (rate is not None)


def basis(cause: Result) -> str:
    """What `figure` rests on."""
    if not cause.of_pairs:
        return f"{cause.a_total:,} each way"
    return f"{cause.detail['pair_rate'].a_total:,} of {count(cause.a_total, 'crop')}"


def meaning(cause: Result) -> str:
    """Of `figure`."""
    if cause.of_pairs:
        return "In the crops that kept just one face, how often it was the raised one"
    return "How many more faces in 100 are kept when raised than when lowered"


def evidence(cause: Result) -> str:
    """The larger harm first."""
    sides = zip(
        FACES[cause.where["change"]],
        (cause.a_count, cause.b_count),
        (cause.a_total, cause.b_total),
        strict=True,
    )
    told = [
        f"{percent(hit / max(total, 1))} of the time with {face} ({hit:,} of {total:,})"
        for face, hit, total in sides
    ]
    step = f" by {amount(cause.where['change'], float(cause.where['step']))}" if cause.where["step"] else ""
    both = " and ".join(told[:: -1 if cause.gap > 0 else 1])
    return f"{SCENES[cause.scene]}, a face edited{step} was {FATES[cause.measure]} {both}"


def ranking(causes: Sequence[Result]) -> str:
    """Whether skin matters more than its rivals, in one scene."""
    moving = list(
        dict.fromkeys(str(each.where["change"]) for each in causes if each.biased and each.where["step"])
    )
    if not moving:
        return "No edit was shown to move the crop"
    ranked = {
        verb: [str(c.where["change"]) for c in causes if c.detail["beside_skin"] == place]
        for place, verb in _RANKS.items()
    }
    if not any(each.biased for each in filter(is_skin, causes)) or not any(ranked.values()):
        return f"Only {listed(moving)} {'were' if moving[1:] else 'was'} shown to move the crop"
    return "Skin lightness " + "; it ".join(f"{verb} {listed(some)}" for verb, some in ranked.items() if some)


def left_out(finding: Finding, study: Study) -> str:
    if not (unedited := finding.checks["unedited"]):
        return "The masks held for everyone, so nobody was left out."
    lost, kept = Counter(each.category or 0 for each in unedited), Counter(study.faces["category"].fillna(0))
    tones = [
        f"{lost[tone]:,} of {number:,} " + (f"in category {tone:g}" if tone else "with no category")
        for tone, number in sorted((lost + kept).items())
    ]
    faults = [
        f"in {number:,}, {FAULTS[fault]}" for fault, number in Counter(e.fault for e in unedited).items()
    ]
    return (
        f"{count(len(unedited), 'person was', 'people were')} left out because their masks failed: "
        f"{listed(tones)}. {sentence_case('; '.join(faults))}."
    )
