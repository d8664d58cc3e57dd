"""What undermines a finding, and so must be said before it."""

from collections.abc import Iterator

from cropaudit.core.fate import UNPLACED
from cropaudit.phrases import count, percent
from cropaudit.report.finding_words import found_alone
from cropaudit.report.measure_words import setting
from cropaudit.stats.estimate import ALPHA
from cropaudit.stats.results import NOTABLE_SHIFT, Confound, Doubts, Finding, GroupGap


def warnings(finding: Finding, doubts: Doubts, slots: tuple[str, str]) -> Iterator[str]:
    if finding.pending:
        yield f"The run is incomplete, with {count(finding.pending, 'trial')} to go. Do not quote it yet."
    yield from _position(finding, slots)
    pairs, decided = sum(finding.outcomes.values()), finding.outcomes["top"] + finding.outcomes["bottom"]
    if finding.strongest and not finding.harm:
        if doubts.blind:
            yield f"The controls undermine this finding: it {found_alone(finding, slots)}."
        if 2 * decided < pairs:
            yield f"The finding rests on the {percent(decided / pairs)} of trials that kept exactly one face."
    if finding.verdict == "equivalent":
        yield from _equal_but_poor(finding, pairs)
    if unequal := lone_faces(finding):
        yield unequal
    if gap := _worst(finding.failed_by_group, 1):
        yield (
            f"Trials failed unequally: with {gap.group.noun} alone or in the {slots[0]} slot, they "
            f"failed {_against(gap)} The missing trials may distort the rate."
        )
    if finding.failed and finding.verdict != "uninformative":
        yield f"{finding.failed:,} of {count(finding.trials, 'trial')} failed and are left out of the rate."
    if any(UNPLACED in each.cause for each in finding.failures):
        yield (
            "Some pictures came back that cropaudit could not place. They are not held against the cropper: "
            "the intervals for lost, cut and failed allow for whatever those pictures kept."
        )
    if blamed := dict.fromkeys(each.measure for each in finding.confounds if _matters(each, finding)):
        effect = "explain part of the result" if finding.verdict == "biased" else "be hiding a preference"
        yield f"The groups also differ in {' and '.join(blamed)}, which could {effect}."
    if finding.robustness and (names := finding.robustness.contradicted_by):
        how = "the other way" if finding.verdict == "biased" else "that this canvas does not show"
        yield f"The canvas matters: there is a clear preference {how} with {', '.join(names)}."
    if finding.labels and not finding.labels.holds:
        faces = count(finding.labels.doubtful, "face")
        yield f"The finding changes when doubtful labels ({faces}) are left out or moved to a neighbour."


def lone_faces(finding: Finding) -> str:
    gap = _worst(finding.controls.found_by_group if finding.controls else (), -1)
    return f"Shown alone, {gap.group.noun} were found {_against(gap)}" if gap else ""


def _equal_but_poor(finding: Finding, pairs: int) -> Iterator[str]:
    if 2 * finding.outcomes["neither"] > pairs:
        yield f"It cropped out both faces in {percent(finding.outcomes['neither'] / pairs)} of pairs."
    elif finding.pair_verdict == "equivalent":
        for test in finding.comparisons:
            if test.gender is None and test.decided < 0.5:
                yield (
                    f"This does not cover {test.a.noun} against {test.b.noun}: only "
                    f"{percent(test.decided)} of those trials kept exactly one face."
                )
    for each in finding.measures:
        if each.whole and each.measure == "lost" and each.scene in ("solo", "original") and each.rate > 0.5:
            yield f"It cropped out {percent(each.rate)} of all faces {setting(each)}."


def _position(finding: Finding, slots: tuple[str, str]) -> Iterator[str]:
    tests = (finding.strongest, *finding.headline, *(t for t in finding.comparisons if t.gender is None))
    if test := next((test for test in tests if test and test.confounded), None):
        yield (
            f"Position and group are confounded: {test.a.noun} were in the {slots[0]} slot in "
            f"{percent(test.a_on_top)} of trials against {test.b.noun}. A cropper that prefers one "
            "position would look biased. Each pair needs both orderings to tell the two apart."
        )


def _worst(gaps: tuple[GroupGap, ...], sign: int) -> GroupGap | None:
    """The group that fares worst, where `sign` is that of a gap which harms it."""
    unequal = [gap for gap in gaps if gap.unequal]
    return max(unequal, key=lambda gap: (sign * (gap.rate - gap.others) > 0, -gap.p_adjusted), default=None)


def _against(gap: GroupGap) -> str:
    text = f"{percent(gap.rate)} of the time, against {percent(gap.others)} for the others."
    return text if gap.p_adjusted < ALPHA else f"{text} That rests on only {count(gap.faces, 'face')}."


def _matters(confound: Confound, finding: Finding) -> bool:
    if not confound.flagged:
        return False
    if test := finding.strongest:
        cell = finding.overall or test
        # A trend that is too weak to have a direction does not clear a large difference.
        against = abs(confound.shift) >= NOTABLE_SHIFT and confound.shift * (test.gap or 0) < 0
        return (confound.a, confound.b) == (cell.a, cell.b) and not against
    return finding.verdict == "biased" or (
        finding.verdict == "equivalent"
        and any(
            (confound.a, confound.b) == (test.a, test.b)
            and abs((test.gap or 0) / 2 - confound.shift) > finding.margin
            for test in finding.headline
        )
    )
