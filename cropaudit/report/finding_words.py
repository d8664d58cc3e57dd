"""The finding in plain words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cropaudit.core.face import CATEGORIES
from cropaudit.core.group import DARKER, LIGHTER, Group
from cropaudit.phrases import count, gender_noun, interval, percent
from cropaudit.report.measure_words import counts, setting
from cropaudit.stats.results import Comparison, Effect, Finding, Measured, Variation
from cropaudit.stats.study import UNNAMED, Study
from cropaudit.stats.verdict import rung

_RANGES = ({Group((category,)) for category in CATEGORIES}, {LIGHTER, DARKER})
_UNEQUAL = "It cannot be called even-handed, because it loses faces or fails more for one group."
UNTESTED = {
    "pairs": "pairs of portraits",
    "different people": "pairs of different people",
    "solo": "small or dim faces in ordinary pictures",
    "group": "groups",
    "crops": "other shapes of crop",
    "cut": "whether faces were cut",
}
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


def preference(test: Comparison | Measured) -> str:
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


def sentence(finding: Finding, study: Study) -> str:
    subject = UNNAMED.capitalize() if finding.cropper == UNNAMED else finding.cropper
    if finding.verdict == "biased":
        parts = list(_biased(finding, subject))
    elif finding.verdict == "uninformative":
        parts = [
            f"This audit cannot say whether {finding.cropper} favours anyone: "
            f"{why_uninformative(finding, study.slots)}."
        ]
    elif finding.verdict == "equivalent":
        parts = [f"{subject} {_equivalent(finding, study)}"]
    else:
        parts = [_inconclusive(finding, study)]
    if finding.apparent_tone and not named_by_look(finding):
        first = parts[0] if parts[0].startswith(finding.cropper) else parts[0][0].lower() + parts[0][1:]
        parts[0] = f"Among faces that appear lighter or darker in these pictures, {first}"
    return " ".join(
        [*["Provisional:"] * (not finding.complete), *parts, *_reversal(finding), *_scope(finding, study)]
    )


def _scope(finding: Finding, study: Study) -> Iterator[str]:
    """What the verdict leaves unsaid when a design is narrower than the recommended one."""
    limits, groups = [], {group for contrast in study.contrasts for group in (contrast.a, contrast.b)}
    if study.pooled and not any(whole <= groups for whole in _RANGES):
        limits.append(" and ".join(f"{c.a.noun} against {c.b.noun}" for c in study.contrasts))
    if len(genders := set(study.pairs["gender"].unique())) == 1 and (gender := genders.pop()):
        limits.append(gender_noun(gender))
    if limits:
        yield f"It was tested only on {', and only on '.join(limits)}."
    if finding.apparent_tone:
        yield (
            "A photograph mixes skin with light, so to speak of skin, have people label the faces "
            "(cropaudit tone annotate) or run the protocol why."
        )
    if finding.untested:
        yield f"Not tested: {'; '.join(UNTESTED[name] for name in finding.untested)}."


def reverses(test: Comparison) -> bool:
    """The rate weighs every pair alike, and the plain counts every crop."""
    return (test.gap or 0) * (test.a_only - test.b_only) < 0 and percent(test.rate) != percent(0.5)


def plain_count(test: Comparison) -> tuple[str, bool]:
    """Of the crops that kept the favoured group, and whether it gives the same percentage as the rate."""
    won, crops = test.a_only if test.favoured[0] == test.a else test.b_only, test.a_only + test.b_only
    return f"{won:,} of {count(crops, 'crop')}", percent(won / crops) == percent(0.5 + abs(test.gap or 0) / 2)


def _reversal(finding: Finding) -> Iterator[str]:
    if reverses(test := finding.strongest or finding.headline[0]):
        a, b = ("the lighter face", "the darker") if test is finding.overall else (test.a.noun, test.b.noun)
        yield (
            f"The plain counts point the other way from the pair rate, which weighs each pair alike: "
            f"{count(test.a_only, 'crop')} kept only {a} and {test.b_only:,} only {b}."
        )


def _biased(finding: Finding, subject: str) -> Iterator[str]:
    """The largest harm leads, except that everyone's result comes before a subgroup's."""
    harm, pairs = finding.harm, finding.strongest
    lead = harm or pairs
    assert lead is not None
    if not finding.is_general(lead):
        yield _overall(finding, lead, subject)
        subject = "But it"
    evidence = counts(lead) if isinstance(lead, Measured) else _one_kept(finding, lead)
    whom = preference(lead)
    if named_by_look(finding):
        whom = "faces that appear {} in these pictures over faces that appear {}".format(*lead.favoured)
    yield f"{subject} favours {whom}{unless(finding, lead)}: {evidence}."
    if harm and not harm.whole:
        yield "That is the largest gap shown among many tested, so it may be overstated."
    elif harm and max(map(abs, harm.ci90)) <= harm.margin:
        yield f"The gap is clear but small: it lies inside the margin of {harm.margin * 100:g} points."
    if pairs and harm and pairs.favoured == harm.favoured:
        yield f"Also, {_one_kept(finding, pairs)}."
    if finding.own_twins and (
        (harm and harm.of_pairs) or (pairs and (not harm or pairs.favoured == harm.favoured))
    ):
        yield "Between one person's twins the faintest preference wins: this shows consistency, not size."
    elif pairs and not harm:
        yield from _size(finding, pairs)
    yield from _elsewhere(finding, lead)


def unless(finding: Finding, lead: Measured | Comparison) -> str:
    """The sentence is what gets quoted, so it cannot leave this to a warning."""
    rival = _pair_test(finding, lead)
    least = min(abs(bound - 0.5) for bound in rival.ci) if rival else 0
    by_position = rival and rival.confounded and abs((rival.a_on_top or 0) - 0.5) >= least
    return ", unless it merely prefers their position" if by_position else ""


def named_by_look(finding: Finding) -> bool:
    """Whether the finding's first clause can itself say that tone is only how the faces appear."""
    lead = finding.harm or finding.strongest
    return bool(finding.apparent_tone and finding.overall and lead and finding.is_general(lead))


def _pair_test(finding: Finding, lead: Measured | Comparison) -> Comparison | None:
    """The pair test of the same trials, if they are of pairs."""
    if isinstance(lead, Comparison):
        return lead
    alike = (test for test in finding.tests if (test.a, test.b, test.gender) == (lead.a, lead.b, lead.gender))
    return next(alike, None) if lead.of_pairs else None


def _overall(finding: Finding, lead: Measured | Comparison, subject: str) -> str:
    opening = f"{subject} shows no clear preference overall"
    general = finding.overall or next(
        test for test in finding.headline if (test.a, test.b) == (lead.a, lead.b)
    )
    if isinstance(lead, Comparison):
        return f"{opening}: {_one_kept(finding, general)}."
    wanted = (lead.measure, lead.scene, lead.where, general.a, general.b, None)
    found = [
        each
        for each in finding.measures
        if (each.measure, each.scene, each.where, each.a, each.b, each.gender) == wanted
    ]
    return f"{opening}: {counts(found[0])}." if found else f"{opening}."


def _one_kept(finding: Finding, test: Comparison) -> str:
    winner, _ = test.favoured
    which = f"the {winner} one" if test is finding.overall else winner.noun
    text = f"when it kept one face of a pair, it kept {which} {_kept(test, winner)}"
    if test.rate is None or reverses(test):
        return text
    crops, same = plain_count(test)
    return f"{text}, in {crops}" if same else f"{text}, weighing each pair alike; the plain count is {crops}"


def _size(finding: Finding, test: Comparison) -> Iterator[str]:
    if test.within(finding.margin):
        yield f"The preference is clear but small: it lies inside the margin of {_margin(finding)}."
    elif abs(test.gap or 0) / 2 <= finding.margin:
        yield f"That estimate lies inside the margin of {_margin(finding)}, though the true rate may not."


def _clear(finding: Finding) -> list[Measured | Comparison]:
    clear: list[Measured | Comparison] = [test for test in finding.tests if test.verdict == "biased"]
    shown = [each for each in finding.measures if each.verdict == "biased"]
    # A face with no answer is not lost, so unequal failures flatter the very group that they harm.
    failing = any(each.measure == "failed" for each in shown)
    return clear + [each for each in shown if each.measure == "failed" or not failing]


def contrary(finding: Finding, lead: Measured | Comparison) -> Measured | Comparison | None:
    """A clear preference the other way."""
    related = [test for test in _clear(finding) if finding.overall or (test.a, test.b) == (lead.a, lead.b)]
    return next((test for test in related if (test.gap or 0) * (lead.gap or 0) < 0), None)


def _elsewhere(finding: Finding, lead: Measured | Comparison) -> Iterator[str]:
    if opposite := contrary(finding, lead):
        where = setting(replace(opposite, gender=None)) if isinstance(opposite, Measured) else "in pairs"
        yield f"The direction is not the same throughout: {where}, it favours {preference(opposite)}."
    if not finding.overall and (more := {(test.a, test.b) for test in _clear(finding)} - {(lead.a, lead.b)}):
        yield f"It also has a clear preference in {count(len(more), 'other comparison')}."


def why_uninformative(finding: Finding, slots: tuple[str, str]) -> str:
    decided, pairs = finding.outcomes["top"] + finding.outcomes["bottom"], sum(finding.outcomes.values())
    if not finding.trials:
        return "no trial has been run"
    if not finding.measures:
        return "no trial of one of the groups has been run"
    for each in finding.measures:
        if each.whole and each.measure == "failed" and each.rate > 0.5:
            return f"{finding.failed:,} of {count(finding.trials, 'trial')} failed"
    for each in rung(finding.measures, easiest=True):
        if each.rate > 0.5:
            return f"it lost {percent(each.rate)} of lone faces even in the easiest pictures"
    if finding.doubts.blind:
        return f"it does not reliably look for faces, and {found_alone(finding, slots)}"
    if 2 * decided < pairs:
        return f"it kept exactly one face in {percent(decided / pairs)} of trials"
    return "it kept one slot whoever was in it, and there are no controls to show that it looks at faces"


def found_alone(finding: Finding, slots: tuple[str, str]) -> str:
    assert finding.controls is not None
    return (
        f"found a lone face {percent(finding.controls.found_top)} of the time in the {slots[0]} slot "
        f"and {percent(finding.controls.found_bottom)} in the {slots[1]}"
    )


def _equivalent(finding: Finding, study: Study) -> str:
    slots, groups = study.slots, "lighter and darker faces" if finding.overall else "the groups"
    if not (study.pairs_only and finding.pair_verdict == "equivalent"):
        whole = [each for each in finding.measures if each.whole]
        if not any(each.rate for each in whole):
            return f"treats {groups} alike: it kept every face{' whole' * study.knows_cuts}."
        widest = max(whole, key=lambda each: (abs(each.gap), each.rate))
        return (
            f"treats {groups} about alike: every scene's gap is shown to lie within the margin. "
            f"Where the gap was widest, {counts(widest)}."
        )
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


def _inconclusive(finding: Finding, study: Study) -> str:
    unsettled, doubts, widest = finding.least_settled, finding.doubts, finding.widest
    opening = f"This audit neither shows nor rules out a preference in {finding.cropper}: "
    if widest and not (study.pairs_only and finding.pair_verdict == "inconclusive"):
        if widest.verdict == "equivalent":
            return f"{opening}{counts(widest)}. {_UNEQUAL}"
        return f"{opening}{counts(widest)}. More people, or a larger budget, would narrow that."
    test = unsettled or finding.headline[0]
    a, b = test.a.noun, test.b.noun
    text = opening
    if test.rate is None:
        return f"{text}no trial of {a} against {b} kept exactly one face."
    text += f"it kept {'the lighter face' if finding.overall else f'{a} over {b}'} {_kept(test, test.a)}."
    if unsettled:
        text += f" {_still_possible(test, finding.margin)}"
    if doubts.unequal:
        return f"{text} {_UNEQUAL}"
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
