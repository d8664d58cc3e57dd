"""Turn a run into pass or fail."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cropaudit.errors import InputError
from cropaudit.gate.baseline import Accepted, Baseline
from cropaudit.gate.losses import NEEDS_BASELINE, losses_since
from cropaudit.phrases import count
from cropaudit.report import check_words as say
from cropaudit.report.check_text import Check, CropperCheck
from cropaudit.report.scored_run import Run
from cropaudit.runs.observed import Evidence, Observed, counterparts
from cropaudit.stats.change import POSITION, growth, leading, scale
from cropaudit.stats.results import PAIR_RATE, Finding, Result

TOLERANCE = 0.05


def check_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not 0 <= tolerance < 1:
        raise InputError(
            f"The tolerance is a share from 0 to 1, such as 0.05 for 5 points, not {tolerance:g}."
        )


def check_run(
    run: Run, baseline: Baseline | None = None, strict: bool | None = None, tolerance: float | None = None
) -> Check:
    """By default, a cropper that no baseline holds passes only if it is `equivalent`.

    With no `tolerance`, a gap may grow by `TOLERANCE`, and a library may lose no more subjects at all.
    """
    check_tolerance(tolerance)
    known = _known(run, baseline) if baseline else {}
    judged = [
        _checked(
            finding,
            known.get(number),
            baseline is not None,
            number not in known if strict is None else strict,
            TOLERANCE if tolerance is None else tolerance,
        )
        for number, finding in enumerate(run.findings)
    ]
    if run.record.survey:
        judged = [
            _on_library(each, known.get(number), run.observed[number], tolerance or 0)
            for number, each in enumerate(judged)
        ]
    return Check(tuple(judged), run.folder / "report.html")


def _on_library(
    check: CropperCheck, known: tuple[Accepted, Evidence] | None, now: Observed, tolerance: float
) -> CropperCheck:
    if not check.finding.complete:
        return check
    if not known:
        return replace(check, warnings=(*check.warnings, *[NEEDS_BASELINE] * (not check.passed)))
    losses = losses_since(known[0].evidence.study, now)
    notes = [f"Not in the baseline, and so not compared: {count(losses.new_photos, 'photograph')}."]
    warnings = (*check.warnings, *notes * bool(losses.new_photos))
    if losses.fails(tolerance):
        return replace(check, failures=(str(losses), *check.failures), warnings=warnings)
    return replace(check, warnings=(*[str(losses)] * (losses.after > losses.before), *warnings))


def _known(run: Run, baseline: Baseline) -> dict[int, tuple[Accepted, Evidence]]:
    accepted, now = baseline.accepted(run.record), run.observed
    names = [each.cropper for each in accepted]
    if not (matches := counterparts(names, [each.cropper.name for each in now])):
        raise InputError(
            f"The baseline has none of the croppers of {run.folder}; it has {', '.join(names)}. "
            "Make a new baseline from this run."
        )
    for number, earlier in matches.items():
        if obstacle := accepted[earlier].evidence.obstacle(now[number].evidence):
            raise InputError(
                f"The baseline and {run.folder} cannot be compared: {obstacle}. "
                "Run with the baseline's settings (its protocol is "
                f"{baseline.settings['protocol'] or 'pairs'}), "
                "or make a new baseline from this run."
            )
    return {number: (accepted[earlier], now[number].evidence) for number, earlier in matches.items()}


def _checked(
    finding: Finding, known: tuple[Accepted, Evidence] | None, holding: bool, strict: bool, tolerance: float
) -> CropperCheck:
    accepted, moved = known and known[0], []
    failures, warnings = list(_outright(finding, accepted, strict)), list(finding.warnings)
    if failures and finding.checks["failures"]:
        failures.append(say.commonest_cause(finding))
    if known and finding.complete:
        accepted, now = known
        moved = [each for each in accepted.evidence.changes(now) if each.measure != POSITION]
        grown = [each for each in moved if growth(each) > tolerance]
        failures += [say.worse(each, tolerance) for each in leading([c for c in grown if c.biased])]
        if not failures and (new := _never_accepted(finding, accepted, moved, tolerance)):
            failures.append(say.never_accepted(new))
        if not failures:
            warnings += map(say.maybe_worse, leading([each for each in grown if each.whole]))
            warnings += map(say.not_worse, leading([each for each in moved if each.whole and each.biased]))
        if not accepted.evidence.study.knows_cuts:
            warnings.append(say.ONLY_PAIRS)
    elif holding and not known:
        warnings.append(say.NOT_IN_BASELINE)
    if not failures:
        warnings += say.unclean_pass(finding)
    return CropperCheck(finding, tuple(failures), tuple(warnings), tuple(moved))


def _outright(finding: Finding, accepted: Accepted | None, strict: bool) -> Iterator[str]:
    """What fails a run before it is set against any baseline."""
    verdict = finding.verdict
    if not finding.complete:
        yield say.incomplete(finding)
    elif verdict == "uninformative":
        yield say.UNINFORMATIVE
    elif verdict == "biased" and (not accepted or accepted.verdict == "uninformative"):
        yield say.NO_KNOWN_BIAS if accepted else say.BIASED
    elif strict and verdict != "equivalent":
        yield say.not_strictly(finding)
    elif not finding.usable:
        yield say.mostly_failed(finding)


def _never_accepted(
    finding: Finding, accepted: Accepted, moved: Sequence[Result], tolerance: float
) -> Result | None:
    """A baseline may have too few faces to show a change, or none of a measure. Unless it was biased
    itself, that must not excuse a harm that would fail the run without it. Nor does a known harm to one
    group excuse a smaller one to the other.
    """
    changes = {(each.measure, each.key): each for each in moved}

    def is_new(harm: Result) -> bool:
        if not (own := changes.get((harm.measure, harm.key))):
            return accepted.verdict != "biased" or harm.measure == "failed"
        if own.biased and own.a_rate * harm.gap < 0:
            return abs(harm.gap) > tolerance * scale(own)
        return accepted.verdict != "biased" and growth(own) > tolerance

    harms = [each for each in finding.results if each.biased and is_new(each)]
    return max(harms, key=lambda each: (each.measure != PAIR_RATE, each.least_gap), default=None)
