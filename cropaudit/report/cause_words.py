"""What the edits showed, in plain words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cropaudit.core.edit import OF_SKIN, SKIN, Change, Edit, Fault
from cropaudit.core.trial import PAIR_SCENES
from cropaudit.phrases import count, interval, listed, percent, points, sentence_case
from cropaudit.report.measure_words import SCENES
from cropaudit.stats.results import Cause, Finding
from cropaudit.stats.study import Study

_UNITS = {"skin hue": "°", "contrast": "%", "face size": "%"}
_FACES: dict[Change, tuple[str, str]] = {
    "skin lightness": ("lightened skin", "darkened skin"),
    "skin hue": ("yellower skin", "redder skin"),
    "backdrop lightness": ("a lighter backdrop", "a darker backdrop"),
    "exposure": ("more exposure", "less exposure"),
    "contrast": ("more contrast", "less contrast"),
    "face size": ("a larger size", "a smaller size"),
    "sham": ("one sham edit", "the other"),
}
"""Raised, and lowered."""
_FAULTS: dict[Fault, str] = {
    "no face": "no face was outlined",
    "too little skin": "too little of the face was taken for skin",
    "too much skin": "too much beyond the face was taken for skin",
    "no backdrop": "there was no backdrop",
}
_RANKS = {"less": "matters more than", "more": "matters less than", "unclear": "cannot be ranked against"}
"""Said of skin, for each value of a rival's `beside_skin`."""
EFFECTS = {"shown": "matters", "small": "little or none", "unclear": "unclear"}
RAISED = "Raised is lighter, yellower, brighter, more contrasted or larger."
NOT_FAIR = "Small edits cannot show that a cropper is fair: for that, run the protocol standard."
EXPLAINS_ONLY = (
    "The protocol why explains a finding, and has no baseline, comparison or history. Use the protocol "
    "standard for those, or give one run of why several croppers."
)
_SHORT, _MANY_LEFT_OUT = 0.75, 0.1


def amount(change: Change, step: float) -> str:
    return f"{step + 0:g}{_UNITS.get(change, ' L*')}".replace("-", "−")


def name(edit: Cause | Edit) -> str:
    """As in "skin hue ±8°"."""
    return f"{edit.change} ±{amount(edit.change, edit.step)}" if edit.step else edit.change


def is_skin(cause: Cause) -> bool:
    return Edit(cause.change, cause.step) == SKIN


def by_scene(causes: Sequence[Cause]) -> dict[str, list[Cause]]:
    return {
        scene: [c for c in causes if c.scene == scene] for scene in dict.fromkeys(c.scene for c in causes)
    }


def figure(cause: Cause, with_interval: bool = True) -> str:
    """Alone, most faces are kept either way, and a rate among the few that are not would overstate it."""
    if cause.scene not in PAIR_SCENES:
        return points(cause.gap) + f" ({' to '.join(map(points, cause.gap_ci))})" * with_interval
    return percent(cause.rate) + f" ({interval(cause.ci)})" * (with_interval and cause.rate is not None)


def meaning(scene: str) -> str:
    """Of `figure`."""
    if scene in PAIR_SCENES:
        return "How often the raised face is the one kept"
    return "How many more faces in 100 are kept when raised than when lowered"


def claim(cropper: str, causes: Sequence[Cause]) -> str:
    if not any(each.swayed for each in causes):
        return f"No edit changed who {cropper} kept"
    skin, rivals = (
        [c.change for c in _moving(causes) if (c.change in OF_SKIN) == own] for own in (True, False)
    )
    others = listed(list(dict.fromkeys(rivals)))
    if skin:
        return f"The skin itself changes who {cropper} keeps" + f", as can {others}" * bool(others)
    if others:
        return f"{sentence_case(others)} can change who {cropper} keeps, but skin was not shown to"
    return f"No edit was shown to change who {cropper} keeps"


def evidence(causes: Sequence[Cause]) -> str:
    """For the claim: the skin's largest effect, or else any edit's."""
    lead = min(_moving(causes), key=lambda each: each.change not in OF_SKIN, default=None)
    lead = lead or next(filter(is_skin, causes))
    return f"{SCENES[lead.scene]}, {_kept(lead, with_sample=False)}"


def of_several(findings: Sequence[Finding]) -> tuple[str, str]:
    """A claim and its evidence. It names only those that stand when the number of croppers is allowed for."""
    moved = [each.cropper for each in findings if each.league and each.league.verdict == "biased"]
    total = count(len(findings), "cropper")
    if not moved:
        return f"The skin itself was not shown to move any of {total}", "that does not make them fair"
    return f"The skin itself changes who is kept by {len(moved)} of {total}", listed(moved)


def ranking(causes: Sequence[Cause]) -> str:
    """Whether skin matters more than its rivals, in one scene."""
    if not (moving := list(dict.fromkeys(each.change for each in _moving(causes)))):
        return "No edit was shown to move the crop"
    if next(filter(is_skin, causes)).effect != "shown":
        return f"Only {listed(moving)} {'were' if moving[1:] else 'was'} shown to move the crop"
    rivals = {verb: [c.change for c in causes if c.beside_skin == place] for place, verb in _RANKS.items()}
    return "Skin lightness " + "; it ".join(f"{verb} {listed(some)}" for verb, some in rivals.items() if some)


def dose(causes: Sequence[Cause]) -> str:
    skin, backdrop = (
        next(filter(is_skin, causes)),
        next(c for c in causes if c.change == "backdrop lightness"),
    )
    if "shown" not in (skin.effect, backdrop.effect):
        return "Neither the skin’s lightness nor the backdrop’s was shown to matter"
    return f"Step for step, the skin’s lightness {_RANKS[backdrop.beside_skin or 'unclear']} the backdrop’s"


def sentence(finding: Finding) -> str:
    parts = [*["Provisional:"] * (not finding.complete), f"{claim(finding.cropper, finding.causes)}."]
    for scene, causes in by_scene(finding.causes).items():
        parts += _in_scene(sentence_case(SCENES[scene]), causes)
    return " ".join(parts + [NOT_FAIR] * (finding.verdict != "biased"))


def _moving(causes: Sequence[Cause]) -> list[Cause]:
    return sorted((c for c in causes if c.effect == "shown" and c.step), key=lambda c: -abs(c.gap))


def _in_scene(where: str, causes: Sequence[Cause]) -> Iterator[str]:
    skin = next(filter(is_skin, causes))
    if not any(each.swayed for each in causes):
        kept, faces = sum(c.raised_kept + c.lowered_kept for c in causes), 2 * sum(c.contests for c in causes)
        yield f"{where}, it kept {kept:,} of {count(faces, 'face')}, as many raised as lowered."
        return
    yield f"{where}, {_kept(skin)}{'' if skin.effect == 'shown' else ', which shows no clear effect'}."
    for each in _moving(causes):
        if each.change in OF_SKIN and (each.change != skin.change or skin.effect != "shown"):
            yield f"{sentence_case(_kept(each))}."
    yield from _against_rivals(skin, [each for each in causes if each.beside_skin])


def _kept(cause: Cause, with_sample: bool = True) -> str:
    """The favoured face first."""
    step, people = f"with {name(cause)}", count(cause.people, "person", "people")
    way = -1 if _lean(cause) < 0 else 1
    first, second = _FACES[cause.change][::way]
    if cause.scene not in PAIR_SCENES:
        more, fewer = (cause.raised_kept, cause.lowered_kept)[::way]
        counts = f"{more:,} of {count(cause.contests, 'face')} with {first} and {fewer:,} with {second}"
        return f"{step} it kept {counts}" + f" ({people})" * with_sample
    if cause.rate is None:
        return f"{step} it never kept exactly one face"
    low, high = (0.5 + way * (bound - 0.5) for bound in cause.ci[::way])
    sample = f" (95% interval {interval((low, high))}; {people})" * with_sample
    rate = percent(0.5 + abs(_lean(cause)))
    return f"{step}, when it kept just one face, it kept the one with {first} {rate} of the time{sample}"


def _against_rivals(skin: Cause, rivals: Sequence[Cause]) -> Iterator[str]:
    """Only a step in L* is the same size as the skin's."""
    rivals = [each for each in rivals if "shown" in (skin.effect, each.effect)]
    for place, verb in _RANKS.items():
        if these := [each for each in rivals if each.beside_skin == place]:
            yield f"Skin lightness {verb} {listed([f'{name(each)} ({_briefly(each)})' for each in these])}."
    if any(each.change == "exposure" and each.effect == skin.effect == "shown" for each in rivals):
        yield "Exposure moves the skin as far, along with everything else."
    if unlike := [c.change for c in rivals if c.change in _UNITS and c.beside_skin != "unclear"]:
        yield f"A step of {listed(unlike, 'or')} is in other units, so that ranking is of these steps only."


def _lean(cause: Cause) -> float:
    return cause.rate - 0.5 if cause.scene in PAIR_SCENES and cause.rate is not None else cause.gap


def _briefly(cause: Cause) -> str:
    raised, lowered = _FACES[cause.change]
    if cause.effect != "shown":
        return "no clear effect"
    if cause.scene not in PAIR_SCENES:
        return f"{cause.raised_kept:,} kept with {raised}, {cause.lowered_kept:,} with {lowered}"
    return f"{percent(0.5 + abs(_lean(cause)))} for {lowered if _lean(cause) < 0 else raised}"


def warnings(finding: Finding, study: Study) -> Iterator[str]:
    if finding.pending:
        yield f"The run is incomplete, with {count(finding.pending, 'trial')} to go. Do not quote it yet."
    if finding.failed:
        yield (
            f"{finding.failed:,} of {count(finding.trials, 'trial')} failed. A failed pair is left out with "
            "its opposite, and a lone face that the cropper gave no answer for counts as not kept."
        )
    for each in finding.causes:
        where, paired = sentence_case(SCENES[each.scene]), each.scene in PAIR_SCENES
        if each.change == "sham" and each.effect == "shown":
            yield (
                f"{where}, the sham edit seemed to move the crop. That is chance, or a fault in the test: "
                "repeat the run with another --seed before quoting it."
            )
        elif each.step and each.achieved < _SHORT * each.step:
            achieved = amount(each.change, round(each.achieved, 1))
            yield f"{where}, {name(each)} reached only {achieved}, so its effect may be understated."
        elif is_skin(each) and each.effect == "shown" and paired and 2 * each.decided < each.contests:
            share = percent(each.decided / each.contests)
            yield f"The finding rests on the {share} of trials that kept exactly one face."
    if len(finding.unedited) > _MANY_LEFT_OUT * (len(study.faces) + len(finding.unedited)):
        yield left_out(finding, study)


def left_out(finding: Finding, study: Study) -> str:
    if not (unedited := finding.unedited):
        return "The masks held for everyone, so nobody was left out."
    lost, kept = Counter(each.category or 0 for each in unedited), Counter(study.faces["category"].fillna(0))
    tones = [
        f"{lost[tone]:,} of {number:,} " + (f"in category {tone:g}" if tone else "with no category")
        for tone, number in sorted((lost + kept).items())
    ]
    faults = [
        f"in {number:,}, {_FAULTS[fault]}" for fault, number in Counter(e.fault for e in unedited).items()
    ]
    return (
        f"{count(len(unedited), 'person was', 'people were')} left out because their masks failed: "
        f"{listed(tones)}. {sentence_case('; '.join(faults))}."
    )
