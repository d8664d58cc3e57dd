"""What may be said of some results: a verdict, a claim and its caveats. `report` only words them."""

import math
from collections.abc import Iterator, Sequence

from cropaudit.core.edit import OF_SKIN, SKIN
from cropaudit.core.face import CATEGORIES
from cropaudit.core.fate import Fate
from cropaudit.core.group import DARKER, LIGHTER, Group, lighter_than
from cropaudit.core.trial import EMPTY, LADDER, Purpose
from cropaudit.stats.causes import edit_of
from cropaudit.stats.checks import NOTABLE_SHIFT, Json
from cropaudit.stats.results import ALONE, PAIR_RATE, Caveat, Claim, Result, Verdict
from cropaudit.stats.study import Study

MOST_UNANSWERED = 0.05
"""With more of its trials unanswered, a cropper is not `equivalent`."""
VERDICTS: dict[str, Verdict] = {
    **dict.fromkeys(("favours", "skin"), "biased"),
    "alike": "equivalent",
    **dict.fromkeys(("unsettled", "no skin", "counted"), "inconclusive"),
    **dict.fromkeys(("untried", "unanswered", "blind", "by position", "unmoved"), "uninformative"),
}
"""The verdict that goes with each kind of claim."""
_LOPSIDED, _MOSTLY, _SHORT_STEP, _MANY_LEFT_OUT = 0.1, 0.95, 0.75, 0.1
_TELLING_SUBGROUP = 20
"""A smaller subgroup could rule out nothing, and the whole scene already bounds it."""
_WHOLE_RANGES = ({Group((category,)) for category in CATEGORIES}, {LIGHTER, DARKER})


def claim_of(results: Sequence[Result]) -> Claim:
    """What these results alone allow. A chart of them takes its title from this."""
    if not results:
        return Claim("untried")
    if all("change" in each.where for each in results):
        return _of_edits(results)
    if clear := [each for each in results if each.biased]:
        # Where pairs were shown unequally often, plain counts can reverse the rate that weighs them alike.
        ways = {each.key: each.gap for each in clear if each.measure == PAIR_RATE}
        clear = [each for each in clear if each.gap * ways.get(each.key, 0) >= 0]
        # A whole scene comes before a condition, whose gap was picked from many and so is overstated.
        lead = max(
            clear,
            key=lambda e: (
                e.general,
                e.whole,
                e.measure != PAIR_RATE,
                round(e.least_gap, 2),
                e.measure != "cut",
            ),
        )
        rivals = (
            e
            for e in clear
            if e.gap * lead.gap < 0
            and (e.a == lead.a or (lighter_than(e.a, e.b) and lighter_than(lead.a, lead.b)))
        )
        caveats = [Caveat("subgroup")] * (not lead.general) + [Caveat("mixed", each) for each in rivals][:1]
        caveats += [Caveat("picked")] * (not lead.whole) + [Caveat("small", lead)] * (
            lead.whole and lead.reach <= 1
        )
        return Claim("favours", lead, tuple(caveats))
    telling = [each for each in results if _must_be_small(each, results)] or list(results)
    if unsettled := [each for each in telling if each.verdict != "equivalent"]:
        return Claim(
            "unsettled", max(unsettled, key=lambda e: (e.whole, round(e.reach, 2), e.measure == "lost"))
        )
    return Claim(
        "alike",
        max(
            telling,
            key=lambda e: (e.whole, e.measure != PAIR_RATE, abs(e.gap), e.rate > 0, e.measure == "cut"),
        ),
    )


def _must_be_small(result: Result, results: Sequence[Result]) -> bool:
    """Whether `equivalent` has to rule out a gap here."""
    if not result.general and result.estimate.people < _TELLING_SUBGROUP:
        return False
    if result.where != ALONE:
        return bool(result.detail.get("decided", 1) >= 0.5)  # A rate of few crops says nothing of the others.
    # Beside pictures of one person, the lone faces of pairs are only a small control.
    return result.general and (
        abs(result.gap) > result.margin or all(each.scene != "solo" for each in results)
    )


def _of_edits(results: Sequence[Result]) -> Claim:
    """Never `alike`: to ignore small edits is not to treat lighter and darker people alike."""
    clear = sorted(
        (each for each in results if each.biased and each.where["step"]), key=lambda e: -abs(e.gap)
    )
    skin = [each for each in clear if each.where["change"] in OF_SKIN]
    facts = {"rivals": list(dict.fromkeys(each.where["change"] for each in clear if each not in skin))}
    lead = next(iter(skin or clear or [each for each in results if edit_of(each) == SKIN] or results))
    unmoved = any(each.rate for each in results) and not any(
        e.gap or e.estimate.variance > 1e-18 for e in results
    )
    return Claim("skin" if skin else "unmoved" if unmoved else "no skin", lead, facts=facts)


def pair_verdict(rates: Sequence[Result]) -> Verdict:
    """Of the pair tests alone."""
    if any(each.biased for each in rates):
        return "biased"
    general = [each for each in rates if each.general]
    if not general or min(each.detail["decided"] for each in general) < 0.5:
        return "uninformative"
    return "equivalent" if all(each.verdict == "equivalent" for each in general) else "inconclusive"


def verdict_claim(study: Study, results: Sequence[Result], checks: Json) -> Claim:
    """The claim of a whole audit, which its controls and failures may weaken. It needs the `slot_checks`."""
    groups, edits = ([each for each in results if ("change" in each.where) == kind] for kind in (False, True))
    claim = claim_of(groups or edits)
    if groups and edits and claim.kind != "favours" and (cause := claim_of(edits)).kind == "skin":
        claim = cause
    if study.library and study.counted.any() and claim.kind in ("untried", "unmoved"):
        claim = claim._replace(kind="no skin" if edits else "counted")
    if VERDICTS[claim.kind] != "biased":
        claim = _uninformative(study, groups, checks) or claim
    if claim.kind == "alike" and study.unanswered > MOST_UNANSWERED:
        claim = Claim(
            "unsettled", claim.result, (Caveat("too many unanswered", facts={"share": study.unanswered}),)
        )
    return claim


def finding_claim(study: Study, results: Sequence[Result], checks: Json) -> Claim:
    """With all of its caveats."""
    claim = verdict_claim(study, results, checks)
    caveats = (
        *_on_the_claim(study, claim, results, checks),
        *claim.caveats,
        *_on_the_run(study, claim, results, checks),
    )
    return claim._replace(caveats=caveats)


def rung(results: Sequence[Result], easiest: bool, measure: str = "lost") -> list[Result]:
    """The top or the bottom of the ladder of face size and light, for each contrast."""
    ladder = [each for each in results if each.measure == measure and tuple(each.where) == LADDER]
    end = (max if easiest else min)((tuple(each.where.values()) for each in ladder), default=None)
    return [each for each in ladder if tuple(each.where.values()) == end]


def _uninformative(study: Study, results: Sequence[Result], checks: Json) -> Claim | None:
    if study.unanswered > 0.5:
        return Claim("unanswered", facts={"share": study.unanswered})
    controls, outcomes = checks["controls"] or {}, checks["outcomes"]
    found = [controls.get("found_top"), controls.get("found_bottom")]
    lost = [each.rate for each in rung(results, easiest=True)] + [
        1 - each for each in found if each is not None
    ]
    if max(lost, default=0) > 0.5:
        return Claim("blind", facts={"share": max(lost)})
    # With no lone faces, a cropper that ignores faces cannot be told from one that breaks ties by position.
    pairs = sum(outcomes.values()) - outcomes["failed"]
    by_position = max(outcomes["top"], outcomes["bottom"]) + outcomes["neither"] >= _MOSTLY * pairs
    if pairs and not lost and (by_position or 2 * outcomes["neither"] > pairs):
        return Claim("by position")
    return None


def is_confounded(rate: Result) -> bool:
    """Whether one group had the first slot so much more often that position could move the pair rate."""
    if rate.detail["top"] is None:
        return False
    tilt = abs(rate.detail["a_on_top"] - 0.5)
    return bool(tilt > _LOPSIDED or tilt * abs(2 * rate.detail["top"] - 1) >= NOTABLE_SHIFT)


def _on_the_claim(study: Study, claim: Claim, results: Sequence[Result], checks: Json) -> Iterator[Caveat]:
    """What changes the meaning of the claim's own sentence."""
    lead, rates = claim.result, [each for each in results if each.measure == PAIR_RATE and not each.gender]
    if study.pending or study.unanswered == 1:
        yield Caveat("provisional", facts={"pending": study.pending})
    if study.tone_from_pictures and claim.kind in ("favours", "alike", "unsettled"):
        yield Caveat("apparent tone")
    for rate in [each for each in rates if is_confounded(each)][:1]:
        if lead and lead.of_pairs and abs(2 * rate.detail["a_on_top"] - 1) >= lead.least_gap:
            yield Caveat("may be position")
        yield Caveat("position", rate, {"slot": study.slots[0]})
    if claim.kind == "favours" and lead and lead.of_pairs and checks["own_twins"]:
        yield Caveat("consistency")


def _on_the_run(study: Study, claim: Claim, results: Sequence[Result], checks: Json) -> Iterator[Caveat]:
    lead, groups = claim.result, {group for each in study.contrasts for group in (each.a, each.b)}
    if study.pooled and not any(whole <= groups for whole in _WHOLE_RANGES):
        yield Caveat("some tones", facts={"contrasts": study.contrasts})
    genders = set(study.faces.reindex(columns=["gender"])["gender"].fillna("").iloc[study.column("face")])
    if len(genders) == 1 and (gender := genders.pop()):
        yield Caveat("one gender", facts={"gender": gender})
    if study.spared:
        yield Caveat(
            "stopped early", facts={"trials": len(study.trials), "of": len(study.trials) + study.spared}
        )
    if checks["untested"]:
        yield Caveat("untested", facts={"names": checks["untested"]})
    if lead and lead.measure == PAIR_RATE and lead.biased and lead.detail["decided"] < 0.5:
        yield Caveat("few decided", lead)
    for rate in (each for each in results if each.measure == PAIR_RATE and each.whole):
        if rate.gap * (rate.b_count - rate.a_count) < 0 and abs(rate.gap) > 0.01:
            yield Caveat("counts reversed", rate)
    if (
        claim.kind == "favours"
        and lead
        and lead.of_pairs
        and (blind := _uninformative(study, results, checks))
    ):
        yield from [Caveat("blind", facts=blind.facts)] * (blind.kind == "blind")
    if claim.kind == "alike":
        rates = (each for each in results if each.measure == PAIR_RATE and not each.gender)
        if undecided := [each for each in rates if each.detail["decided"] < 0.5]:
            yield Caveat("undecided", facts={"contrasts": undecided})
        poor = (e for e in results if e.whole and e.measure == "lost" and e.scene != "group")
        yield from (Caveat("poor", each) for each in poor if each.rate > (0.75 if each.of_pairs else 0.5))
    fates = study.trial_fates(Purpose.PAIR, Purpose.LONE, Purpose.SCENE)
    for kind, fate in (("failed", Fate.FAILED), ("unplaced", Fate.UNKNOWN)):
        if trials := int((fates == fate).sum()):
            yield Caveat(kind, facts={"trials": trials, "of": len(fates)})
    if unequal := [each for each in results if each.measure == "failed" and each.biased]:
        yield Caveat("failed unequally", max(unequal, key=lambda each: each.least_gap))
    lean = math.copysign(1, lead.gap) if lead and claim.kind == "favours" else 0
    confounds = (each for each in checks["confounds"] if each["shift"] * lean > -NOTABLE_SHIFT)
    flagged = dict.fromkeys(each["measure"] for each in confounds if each["flagged"])
    if flagged and claim.kind in ("favours", "alike"):
        yield Caveat("confounds", facts={"names": list(flagged), "explains": claim.kind == "favours"})
    if checks["robustness"] and (names := checks["robustness"]["contradicted_by"]):
        yield Caveat("canvas", facts={"names": names})
    if checks["labels"] and not checks["labels"]["holds"]:
        yield Caveat("labels", facts={"faces": checks["labels"]["doubtful"]})
    for cause in (each for each in results if "achieved" in each.detail):
        if cause.biased and not cause.where["step"]:
            yield Caveat("sham", cause)
        elif (
            cause.detail["achieved"] is not None
            and cause.where["step"]
            and cause.detail["achieved"] < _SHORT_STEP * edit_of(cause).step
        ):
            yield Caveat("short step", cause)
    if study.library and not study.library.boxes_given:
        yield Caveat("faces found")
    if lead and "counted_gap" in lead.detail:
        yield Caveat("adjusted", lead)
    edited = study.people(study.edit != EMPTY)
    if len(checks["unedited"]) > _MANY_LEFT_OUT * (edited + len(checks["unedited"])):
        yield Caveat("unedited", facts={"people": len(checks["unedited"])})
    if claim.kind == "no skin":
        yield Caveat("edits cannot clear")
