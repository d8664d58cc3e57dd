"""Claims in plain words: one template for each kind of claim, and one sentence for each caveat."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cropaudit.core.group import DARKER, LIGHTER
from cropaudit.phrases import count, gender_noun, listed, percent, sentence_case
from cropaudit.report import cause_words
from cropaudit.report.measure_words import evidence, precision, preference, setting
from cropaudit.stats.results import Caveat, Claim, Finding, Result
from cropaudit.stats.study import UNNAMED

_CANNOT_SAY = "this audit cannot say whether {cropper} favours anyone"
CLAIMS = {
    "favours": ("{cropper} favours {preference}", "{evidence}"),
    "alike": ("{cropper} treats {groups} about alike", "where the gap was widest, {evidence}"),
    "unsettled": ("this audit neither shows nor rules out a preference in {cropper}", "{evidence}"),
    "untried": (_CANNOT_SAY, "no trial of one of the groups has been answered"),
    "unanswered": (_CANNOT_SAY, "{share} of its trials gave no crop that could be placed"),
    "blind": (_CANNOT_SAY, "it lost {share} of lone faces in the easiest pictures, or in one slot"),
    "by position": (_CANNOT_SAY, "it kept one slot or nobody, and no controls show that it looks for faces"),
    "skin": ("the skin itself changes who {cropper} keeps{as_can}", "{evidence}"),
    "no skin": ("the skin was not shown to change who {cropper} keeps{though}", "{evidence}"),
    "counted": (_CANNOT_SAY, "no edit was tried, and no labelled groups were compared"),
    "unmoved": ("no edit changed who {cropper} kept", "{evidence}"),
}
"""The claim, and its evidence."""
CLAUSES = {
    "subgroup": "{cropper} shows no clear preference overall, but {rest}",
    "may be position": "{claim}, unless it merely prefers a position",
    "mixed": "{claim}, though not throughout",
    "adjusted": "allowing for each face’s place and size, {claim}",
    "apparent tone": "among faces that appear lighter or darker in these pictures, {claim}",
}
"""The caveats that change what a claim means. Its sentence is what gets quoted, so they go into it."""
NOTES = {
    "mixed": "{Setting}, it favours {preference}.",
    "picked": "That is the clearest gap among many tested, so it may be overstated.",
    "small": "The gap is clear but small: it lies inside the margin of {margin} points.",
    "consistency": "Between one person's twins the faintest preference wins: this shows consistency, not "
    "size.",
    "too many unanswered": "It cannot be called even-handed, because {share} of its trials went unanswered.",
    "more people": "About {people} more people a group{or_trials} would probably settle it.",
    "more controls": "Only the lone faces are unsettled: show more of them with --controls.",
    "apparent tone": "A photograph mixes skin with light, so to speak of skin, have people label the faces "
    "(cropaudit tone annotate) or run the protocol why.",
    "stopped early": "It stopped early, once decided, after {trials} of {of} trials. The intervals allow "
    "for that.",
    "some tones": "It was tested only on {contrasts}.",
    "undecided": "It seldom kept just one face of some pairs, so the pair rate does not cover {contrasts}.",
    "one gender": "It was tested only on {gender}.",
    "untested": "Not tested: {untested}.",
    "edits cannot clear": "Small edits cannot show that a cropper is fair.",
    "faces found": "A face that was not found was not counted.",
}
"""They follow the claim in the finding."""
WARNINGS = {
    "provisional": "The run is incomplete, {why}. Do not quote it yet.",
    "position": "Position and group are confounded: {a} were in the {slot} slot in {a_on_top} of trials "
    "against "
    "{b}. A cropper that prefers one position would look biased. Each pair needs both orderings to tell the "
    "two apart.",
    "few decided": "The finding rests on the {decided} of trials that kept exactly one face.",
    "counts reversed": "The plain counts point the other way from the pair rate, which weighs each pair "
    "alike: "
    "{a_only} crops kept only {a}, and {b_only} only {b}.",
    "blind": "The controls undermine this finding: it lost {share} of lone faces in the easiest pictures, or "
    "in one slot.",
    "poor": "It cropped out {rate} of all faces {setting}.",
    "failed": "{trials} of {of} trials failed. They count under `failed`, and not as faces lost or kept.",
    "failed unequally": "Trials failed unequally: {evidence}.",
    "unplaced": "{trials} of {of} answers could not be placed. They are not held against the cropper: every "
    "interval allows for whatever those pictures kept.",
    "confounds": "The groups also differ in {names}, which could {effect}.",
    "canvas": "The canvas matters: with {names} there is a clear preference that this canvas does not show.",
    "labels": "The finding changes when doubtful labels ({faces} faces) are left out or moved to a "
    "neighbour.",
    "sham": "{Setting}, the sham edit seemed to move the crop. That is chance, or a fault in the test: "
    "repeat the run with another --seed before quoting it.",
    "short step": "{Setting}, {edit} reached only {achieved}, so its effect may be understated.",
    "unedited": "Of the people chosen for edits, {people} could not be edited, and the effect may differ "
    "for them.",
    "fitted": "It was fitted to {known} of the {people} people in this audit, so it may do worse on others. "
    "Judge it on another set, or with the command that `cropaudit unlearn` printed.",
}
"""They undermine the finding, and stand before it."""
UNTESTED = {
    "pairs": "pairs of portraits",
    "different people": "pairs of different people",
    "solo": "small or dim faces in ordinary pictures",
    "group": "groups",
    "crops": "other shapes of crop",
    "cut": "whether faces were cut",
}


class Headline(NamedTuple):
    claim: str
    evidence: str

    def __str__(self) -> str:
        return f"{self.claim}: {self.evidence}."


def headline(cropper: str, claim: Claim) -> Headline:
    words = _words(claim) | {"cropper": cropper}
    text, shown = (template.format_map(words) for template in CLAIMS[claim.kind])
    for kind, clause in CLAUSES.items():
        if claim.has(kind):
            text = clause.format(claim=text, cropper=cropper, rest=text.removeprefix(f"{cropper} "))
    if claim.kind == "alike" and claim.result and not claim.result.rate:
        shown = "it kept every face whole" if claim.result.measure == "cut" else "it lost no face"
    # A cropper's name keeps its own case.
    text = text if text.startswith(cropper) and cropper != UNNAMED else sentence_case(text)
    return Headline("Provisional: " * claim.has("provisional") + text, shown)


def sentences(cropper: str, claim: Claim) -> list[str]:
    """The claim, its evidence and its precision, and then any notes."""
    said = headline(cropper, claim)
    exact = [precision(claim.result)] if claim.result and claim.kind not in ("unmoved", "counted") else []
    return [f"{said.claim}.", f"{sentence_case(said.evidence)}.", *exact, *notes(claim)]


def notes(claim: Claim) -> list[str]:
    return [NOTES[each.kind].format_map(_words(each)) for each in claim.caveats if each.kind in NOTES]


def warnings(claim: Claim) -> list[str]:
    return [WARNINGS[each.kind].format_map(_words(each)) for each in claim.caveats if each.kind in WARNINGS]


def _words(said: Claim | Caveat) -> dict[str, Any]:
    """All that a template may name."""
    facts = said.facts
    words = {key: count(value) if isinstance(value, int) else value for key, value in facts.items()}
    rivals = listed(facts.get("rivals", ()))
    words |= {
        "share": percent(facts.get("share")),
        "why": f"with {words['pending']} of its trials to go"
        if facts.get("pending")
        else "since every trial failed",
        "names": listed(facts.get("names", ())),
        "untested": "; ".join(UNTESTED.get(name, name) for name in facts.get("names", ())),
        "contrasts": listed([f"{each.a.noun} against {each.b.noun}" for each in facts.get("contrasts", ())]),
        "gender": gender_noun(facts.get("gender", "")),
        "effect": "explain part of the result" if facts.get("explains") else "be hiding a preference",
        "as_can": rivals and f", as can {rivals}",
        "though": rivals and f", though {rivals} can",
    }
    if "trials" in facts and said.result:  # A library gains trials only with more photographs.
        words["or_trials"] = f", or {words['trials']} more trials," * (said.result.scene != "original")
    return words | (_of_result(said.result) if said.result else {})


def _of_result(result: Result) -> dict[str, str]:
    words = {
        "a": result.a.noun,
        "b": result.b.noun,
        "groups": "lighter and darker faces" if result.a == LIGHTER else "the groups",
        "preference": preference(result),
        "setting": setting(result),
        "Setting": sentence_case(setting(result)),
        "evidence": evidence(result),
        "rate": percent(result.rate),
        "margin": f"{result.margin * 100:g}",
        "a_only": count(result.b_count),
        "b_only": count(result.a_count),
        **{key: percent(result.detail.get(key)) for key in ("decided", "a_on_top")},
    }
    if "change" in result.where:
        achieved = cause_words.amount(result.where["change"], round(result.detail.get("achieved") or 0, 1))
        words |= {
            "edit": cause_words.name(result),
            "achieved": achieved,
            "evidence": cause_words.evidence(result),
        }
    return words


def of_several(findings: Sequence[Finding]) -> Headline:
    """It names as biased only those that still are when the number of croppers is allowed for."""
    kinds: dict[str, list[str]] = {}
    for finding in sorted(findings, key=lambda each: each.verdict_among != "biased"):
        kinds.setdefault(_standing(finding), []).append(finding.cropper)
    biased = dict.fromkeys(_standing(each) for each in findings if each.verdict_among == "biased")
    what = next(iter(biased)) if len(biased) == 1 else "favoured some faces over others"
    number, total = sum(len(kinds[kind]) for kind in biased), count(len(findings), "cropper")
    if not number:
        claim = f"None of {total} was shown to favour some faces over others"
    elif number == len(findings):
        claim = f"{'Both croppers' if number == 2 else f'All {total}'} tested {what}"
    else:
        claim = f"{number} of {total} tested {what}"
    parts = [
        f"{listed(names) if len(names) <= 3 else f'{len(names)} croppers'} {'did' if kind == what else kind}"
        for kind, names in kinds.items()
    ]
    shown = listed(kinds[what]) if len(biased) == len(kinds) == 1 else "; ".join(parts)
    return Headline("Provisional: " * (not all(each.complete for each in findings)) + claim, shown)


def _standing(finding: Finding) -> str:
    claim, lead = finding.claim, finding.claim.result
    if finding.verdict != "biased" or not lead:
        if finding.verdict == "inconclusive" and lead:
            return "had a gap neither shown nor ruled out"
        return "treated the groups about alike" if finding.verdict == "equivalent" else "could not be judged"
    if finding.verdict_among != "biased":
        return "showed a gap that could be chance among so many"
    if claim.kind == "skin":
        return "responded to the skin itself"
    if claim.has("may be position"):
        return "favoured some faces, or merely a position"
    if claim.has("mixed"):
        return "favoured different groups in different tests"
    if not lead.general or (winner := lead.favoured[0]) not in (LIGHTER, DARKER):
        return f"favoured {preference(lead)}"
    by_look = f"faces that appear {winner} in these pictures"
    return f"favoured {by_look if claim.has('apparent tone') else winner.noun}"
