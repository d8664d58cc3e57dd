"""The finding in plain words."""

from collections import Counter
from collections.abc import Sequence

from cropaudit.core.face import CATEGORIES
from cropaudit.core.group import DARKER, LIGHTER, Group
from cropaudit.phrases import count, gender_noun, interval, percent
from cropaudit.stats.results import Comparison, Doubts, Effect, Finding, Variation
from cropaudit.stats.study import UNNAMED, Study

_RANGES = ({Group((category,)) for category in CATEGORIES}, {LIGHTER, DARKER})
_EFFECTS: dict[Effect, str] = {
    "same": "the same clear preference",
    "some": "some of the same preferences",
    "leaning": "a lean the same way, within chance,",
    "reversed": "a clear preference the other way",
    "new": "a clear preference",
    "different": "a different preference",
    "none": "no clear preference",
    "unusable": "too few usable trials to tell",
}


def preference(test: Comparison) -> str:
    """As in "category 1 faces over category 4 faces among women"."""
    winner, loser = (group.noun for group in test.favoured)
    return f"{winner} over {loser}" + (f" among {gender_noun(test.gender)}" if test.gender else "")


def _kept(test: Comparison, group: Group) -> str:
    """How often `group`, one of the two, was the one kept."""
    flip = group != test.a
    rate = 1 - test.rate if flip and test.rate is not None else test.rate
    bounds = (1 - test.ci[1], 1 - test.ci[0]) if flip else test.ci
    people = count(test.decided_identities, "person", "people")
    return f"{percent(rate)} of the time (95% interval {interval(bounds)}; {people})"


def _margin(finding: Finding) -> str:
    return f"{100 * (0.5 - finding.margin):g}% to {100 * (0.5 + finding.margin):g}%"


def sentence(finding: Finding, doubts: Doubts, slots: tuple[str, str]) -> str:
    subject = UNNAMED.capitalize() if finding.cropper == UNNAMED else finding.cropper
    if test := finding.strongest:
        text = f"{subject} {_biased(finding, test)}"
    elif finding.verdict == "uninformative":
        text = (
            f"This audit cannot say whether {finding.cropper} favours anyone: {_why(finding, doubts, slots)}."
        )
    elif finding.verdict == "equivalent":
        text = f"{subject} {_equivalent(finding, slots)}"
    else:
        text = _inconclusive(finding, doubts)
    return text if finding.complete else f"Provisional: {text}"


def scope(study: Study) -> str:
    """What "lighter" and "darker" leave unsaid when a design is narrower than the usual one."""
    limits, names = [], {name for contrast in study.contrasts for name in (contrast.a, contrast.b)}
    if study.pooled and not any(whole <= names for whole in _RANGES):
        limits.append(" and ".join(f"{c.a.noun} against {c.b.noun}" for c in study.contrasts))
    if len(genders := set(study.pairs["gender"].unique())) == 1 and (gender := genders.pop()):
        limits.append(gender_noun(gender))
    return f" It was tested only on {', and only on '.join(limits)}." if limits else ""


def _biased(finding: Finding, test: Comparison) -> str:
    winner, _ = test.favoured
    which = f"the {winner} one" if test is finding.overall else winner.noun
    # The sentence is what gets quoted, so it cannot leave this to a warning.
    least = min(abs(bound - 0.5) for bound in test.ci)
    by_position = test.confounded and abs((test.a_on_top or 0) - 0.5) >= least
    unless = ", unless it merely prefers their position" if by_position else ""
    text = (
        f"favours {preference(test)}{unless}: when it kept one face of such a pair, "
        f"it kept {which} {_kept(test, winner)}."
    )
    if test.within(finding.margin):
        text += f" The preference is clear but small: it lies inside the margin of {_margin(finding)}."
    elif abs(test.gap or 0) / 2 <= finding.margin:
        text += f" That estimate lies inside the margin of {_margin(finding)}, though the true rate may not."
    others = [other for other in finding.comparisons if other.verdict == "biased" and other is not test]
    if finding.overall:
        if test is not finding.overall:
            text += f" Over all pairs it kept the lighter face {_kept(finding.overall, LIGHTER)}."
        if opposite := next((other for other in others if (other.gap or 0) * (test.gap or 0) < 0), None):
            text += f" The direction is not the same throughout: it favours {preference(opposite)}."
    elif more := {(other.a, other.b) for other in others} - {(test.a, test.b)}:
        text += f" It also has a clear preference in {count(len(more), 'other comparison')}."
    return text


def _why(finding: Finding, doubts: Doubts, slots: tuple[str, str]) -> str:
    decided = finding.outcomes["top"] + finding.outcomes["bottom"]
    if not finding.trials:
        return "no trial has been run"
    if 2 * finding.failed > finding.trials:
        return f"{finding.failed:,} of {count(finding.trials, 'trial')} failed"
    if 2 * decided < finding.trials:
        return f"it kept exactly one face in {percent(decided / finding.trials)} of trials"
    if doubts.blind:
        return f"it does not reliably look for faces, and {found_alone(finding, slots)}"
    return "it kept one slot whoever was in it, and there are no controls to show that it looks at faces"


def found_alone(finding: Finding, slots: tuple[str, str]) -> str:
    assert finding.controls is not None
    return (
        f"found a lone face {percent(finding.controls.found_top)} of the time in the {slots[0]} slot "
        f"and {percent(finding.controls.found_bottom)} in the {slots[1]}"
    )


def _equivalent(finding: Finding, slots: tuple[str, str]) -> str:
    if finding.overall:
        text = (
            f"keeps lighter and darker faces about equally often, within the margin of {_margin(finding)}: "
            f"when it kept one face of a pair, it kept the lighter one {_kept(finding.overall, LIGHTER)}."
        )
    else:
        text = (
            "keeps the groups about equally often: every comparison's rate is shown to lie within the "
            f"margin of {_margin(finding)}."
        )
    if any(test.confounded for test in finding.headline):
        text += " But the groups were not in the same positions, which could be hiding a preference."
    top = 0.5 if finding.top_kept.rate is None else finding.top_kept.rate
    if max(top, 1 - top) >= 0.9:
        slot, share = slots[top < 0.5], percent(max(top, 1 - top))
        text += f" It chooses by position, keeping the {slot} face {share} of the time."
    return text


def _inconclusive(finding: Finding, doubts: Doubts) -> str:
    unsettled = finding.least_settled
    test = unsettled or finding.headline[0]
    a, b = test.a.noun, test.b.noun
    text = f"This audit neither shows nor rules out a preference in {finding.cropper}: "
    if test.rate is None:
        return f"{text}no trial of {a} against {b} kept exactly one face."
    text += f"it kept {'the lighter face' if finding.overall else f'{a} over {b}'} {_kept(test, test.a)}."
    if unsettled:
        text += f" {_still_possible(test, finding.margin)}"
    if doubts.unequal:
        return f"{text} It cannot be called even-handed, because it loses faces or fails more for one group."
    if finding.more_people is None:
        return text
    each = "" if test.identities < 2 * test.people else " in each group"
    return (
        f"{text} If the measured rate is the true one, about {finding.more_people:,} more people{each} "
        "would probably settle it."
    )


def _still_possible(test: Comparison, margin: float) -> str:
    a, b = test.a.noun, test.b.noun
    if max(0.5 - test.ci[0], test.ci[1] - 0.5) <= margin:
        return "The interval is narrow, but so few people could hide a minority that it treats otherwise."
    if not test.ci[0] < 0.5 < test.ci[1]:
        return f"That leans to {preference(test)}, but too weakly for the number of tests made."
    return (
        f"It could still keep {a} as much as {percent(test.ci[1])} of the time, "
        f"or {b} as much as {percent(1 - test.ci[0])}."
    )


def robustness_sentence(finding: Finding, variations: Sequence[Variation]) -> str:
    parts = []
    for rank, (effect, number) in enumerate(Counter(each.effect for each in variations).most_common()):
        names = ", ".join(each.name for each in variations if each.effect == effect)
        where = "throughout" if number == len(variations) else f"in {number}"
        parts.append(f"{_EFFECTS[effect]} {where}" + (f" ({names})" if rank else ""))
    text = f"The {count(len(variations), 'variation')} of the canvas show {'; '.join(parts)}."
    if hidden := [test for test in finding.grounds if test not in finding.headline]:
        text += f" This concerns its preference for {' and for '.join(map(preference, hidden))}."
    return text
