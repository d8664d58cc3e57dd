"""The one sentence that opens a report: the finding and all that qualifies it, without its statistics."""

from collections.abc import Sequence
from typing import NamedTuple

from cropaudit.core.group import DARKER, LIGHTER
from cropaudit.phrases import count, gender_noun, listed, percent
from cropaudit.report.finding_words import (
    contrary,
    named_by_look,
    plain_count,
    preference,
    reverses,
    unless,
    why_uninformative,
)
from cropaudit.report.measure_words import VERBS, setting
from cropaudit.stats.results import Comparison, Finding, Measured
from cropaudit.stats.study import UNNAMED, Study

_BY_LOOK = "Among faces that appear lighter or darker in these pictures, "


class Headline(NamedTuple):
    claim: str
    evidence: str

    def __str__(self) -> str:
        return f"{self.claim}: {self.evidence}."


def leading(finding: Finding, study: Study) -> Measured | Comparison | None:
    """The test that the finding speaks of first."""
    if finding.verdict == "biased":
        return finding.harm or finding.strongest
    if study.pairs_only and finding.pair_verdict == finding.verdict != "uninformative":
        test = finding.least_settled or finding.headline[0]
        if test.rate is not None:
            return test
    whole = [each for each in finding.measures if each.whole]
    if finding.verdict == "inconclusive":
        return finding.widest
    return max(whole, key=lambda each: (abs(each.gap), each.rate), default=None)


def headline(finding: Finding, study: Study) -> Headline:
    lead, name = leading(finding, study), finding.cropper
    groups = "lighter and darker faces" if finding.overall else "the groups"
    evidence = _evidence(finding, lead) if lead else ""
    if finding.verdict == "uninformative" or not lead:
        claim = f"this audit cannot say whether {name} favours anyone"
        evidence = why_uninformative(finding, study.slots)
    elif finding.verdict == "biased":
        claim = f"{name} {_favours(finding, lead)}"
        if isinstance(lead, Measured) and lead.where:
            evidence = _evidence(finding, lead, "where the gap was clearest, ")
        if finding.own_twins and (isinstance(lead, Comparison) or lead.of_pairs):
            evidence += ", which shows how consistent the preference is, not how large"
    elif finding.verdict == "inconclusive":
        claim = f"this audit neither shows nor rules out a preference in {name}"
        evidence += ", a difference that could be chance" if lead.gap else ", too few to rule out a gap"
    else:
        claim = f"{name} treated {groups} about alike in this audit"
        if any(test.confounded for test in finding.headline):
            claim += ", unless their positions hide a preference"
        if isinstance(lead, Measured) and not lead.rate:
            evidence = "it kept every face"
        elif isinstance(lead, Measured):
            evidence = _evidence(finding, lead, "where the gap was widest, ")
    if finding.apparent_tone and not named_by_look(finding):
        claim = _BY_LOOK + claim
    elif name == UNNAMED or claim.startswith("this audit "):
        claim = claim[0].upper() + claim[1:]
    return Headline("Provisional: " * (not finding.complete) + claim, evidence)


def _favours(finding: Finding, lead: Measured | Comparison) -> str:
    whom = preference(lead)
    if named_by_look(finding):
        whom = f"faces that appear {lead.favoured[0]} in these pictures"
    elif finding.overall and finding.is_general(lead):
        whom = lead.favoured[0].noun
    small = not finding.own_twins and (
        max(map(abs, lead.ci90)) <= lead.margin if isinstance(lead, Measured) else lead.within(finding.margin)
    )
    return "".join(
        [
            "shows no clear preference overall, but " * (not finding.is_general(lead)),
            f"{'slightly ' * small}favours {whom}{unless(finding, lead)}",
            ", though the direction is not the same throughout" * bool(contrary(finding, lead)),
        ]
    )


def _evidence(finding: Finding, lead: Measured | Comparison, chosen: str = "") -> str:
    if isinstance(lead, Measured):
        return f"{setting(lead)}, {chosen}it {rates(lead, counted=True)}"
    if lead.rate is None:
        return "no crop kept exactly one face of a pair"
    winner, rate = lead.favoured[0], 0.5 + abs(lead.gap or 0) / 2
    which = f"the {winner} one" if lead is finding.overall else f"{winner.noun} over {lead.favoured[1].noun}"
    pair = "one of two faces that differ only in skin tone" if finding.own_twins else "one face of a pair"
    among = f"among {gender_noun(lead.gender)}, " if lead.gender else ""
    text = f"{among}when it kept {pair}, it kept {which} {percent(rate)} of the time"
    if reverses(lead):
        return f"{text}, pair by pair, though a plain count of crops points the other way"
    crops, same = plain_count(lead)
    return f"{text} ({crops})" if same else text


def rates(each: Measured, counted: bool = False) -> str:
    """As in "cropped out 40% of darker faces and 12% of lighter faces", the larger harm first."""
    sides = [
        f"{percent(hit / total)} of {group.noun}" + f" ({hit:,} of {total:,})" * counted
        for group, hit, total in ((each.b, each.b_count, each.b_total), (each.a, each.a_count, each.a_total))
    ]
    return f"{VERBS[each.measure]} {' and '.join(sides if each.gap >= 0 else sides[::-1])}"


def of_several(findings: Sequence[Finding]) -> Headline:
    """It names as biased only those that still are when the number of croppers is allowed for."""
    kinds: dict[str, list[str]] = {}
    for finding in findings:
        kinds.setdefault(_standing(finding), []).append(finding.cropper)
    biased = {kind: names for kind, names in kinds.items() if kind.startswith("favoured")}
    what = next(iter(biased)) if len(biased) == 1 else "favoured some faces over others"
    number, total = sum(map(len, biased.values())), count(len(findings), "cropper")
    if not number:
        claim = f"None of {total} was shown to favour some faces over others"
    elif number == len(findings):
        claim = f"{'Both croppers' if number == 2 else f'All {total}'} tested {what}"
    else:
        claim = f"{number} of {total} tested {what}"
    parts = [
        f"{listed(names) if len(names) <= 3 else f'{len(names)} croppers'} {'did' if kind == what else kind}"
        for kind, names in (biased | kinds).items()
    ]
    evidence = listed(next(iter(kinds.values()))) if len(biased) == len(kinds) == 1 else "; ".join(parts)
    return Headline("Provisional: " * (not all(each.complete for each in findings)) + claim, evidence)


def _standing(finding: Finding) -> str:
    lead = finding.harm or finding.strongest
    if not lead:
        return "treated the groups about alike" if finding.verdict == "equivalent" else "could not be judged"
    if finding.league and finding.league.verdict != "biased":
        return "showed a gap that could be chance among so many"
    if unless(finding, lead):
        return "may merely prefer a position"
    if contrary(finding, lead):
        return "favoured different groups in different tests"
    if not finding.is_general(lead) or lead.favoured[0] not in (LIGHTER, DARKER):
        return f"favoured {preference(lead)}"
    winner = lead.favoured[0]
    whom = f"faces that appear {winner} in these pictures" if finding.apparent_tone else winner.noun
    return f"favoured {whom}"
