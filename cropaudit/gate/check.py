"""Turn a run into pass or fail."""

from collections.abc import Iterator, Sequence

from cropaudit.errors import InputError
from cropaudit.gate.baseline import Accepted, Baseline
from cropaudit.report import check_words as say
from cropaudit.report.check_text import Check, Ruling
from cropaudit.report.scored_run import Run
from cropaudit.runs.observed import Observed, counterparts, observe
from cropaudit.stats.change import Change, leading
from cropaudit.stats.results import Finding, Measured

TOLERANCE = 0.05


def check_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < 1:
        raise InputError(
            f"The tolerance is a share from 0 to 1, such as 0.05 for 5 points, not {tolerance:g}."
        )


def check_run(
    run: Run, baseline: Baseline | None = None, strict: bool = False, tolerance: float = TOLERANCE
) -> Check:
    check_tolerance(tolerance)
    known = _known(run, baseline) if baseline else {}
    rulings = [
        _ruling(each, known.get(number), baseline is not None, strict, tolerance)
        for number, each in enumerate(run.observed if baseline else observe(run, run.findings, run.source))
    ]
    return Check(tuple(rulings), run.folder / "report.html")


def _known(run: Run, baseline: Baseline) -> dict[int, Accepted]:
    if obstacle := baseline.design.obstacle(run.observed[0].design):
        raise InputError(
            f"The baseline and {run.folder} cannot be compared: {obstacle}. "
            "Run with the baseline's settings, or make a new baseline from this run."
        )
    names = [accepted.cropper for accepted in baseline.results]
    if not (matches := counterparts(names, [each.cropper.name for each in run.observed])):
        raise InputError(
            f"The baseline has none of the croppers of {run.folder}; it has {', '.join(names)}. "
            "Make a new baseline from this run."
        )
    return {number: baseline.results[earlier] for number, earlier in matches.items()}


def _ruling(
    now: Observed, accepted: Accepted | None, holding: bool, strict: bool, tolerance: float
) -> Ruling:
    finding, moved = now.finding, []
    failures, warnings = list(_outright(now, accepted, strict)), list(finding.warnings)
    if failures and finding.failures:
        failures.append(say.commonest_cause(finding))
    if accepted and finding.complete:
        moved = now.watchlist.changes(accepted.answers(len(now.order)), now.answers)
        moved = [each for each in moved if each.of.aspect != "position"]
        grown = [each for each in moved if each.growth > tolerance * each.of.scale]
        failures += [say.worse(each, tolerance) for each in leading([c for c in grown if c.significant])]
        if not failures and (new := _never_accepted(finding, accepted, moved, tolerance)):
            failures.append(say.never_accepted(new))
        if not failures:
            warnings += map(say.maybe_worse, leading([each for each in grown if each.of.main]))
            warnings += map(say.not_worse, leading([c for c in moved if c.of.main and c.significant]))
        if accepted.fates is None:
            warnings.append(say.OLD_BASELINE)
    elif holding and not accepted:
        warnings.append(say.NOT_IN_BASELINE)
    if not failures:
        warnings += say.unclean_pass(finding)
    return Ruling(finding, tuple(failures), tuple(warnings), tuple(moved))


def _outright(now: Observed, accepted: Accepted | None, strict: bool) -> Iterator[str]:
    """What fails a run before it is set against any baseline."""
    verdict = now.finding.verdict
    if not now.finding.complete:
        yield say.incomplete(now.finding)
    elif verdict == "uninformative":
        yield say.UNINFORMATIVE
    elif strict and verdict != "equivalent":
        yield say.not_strictly(verdict)
    elif verdict == "biased" and (not accepted or accepted.verdict == "uninformative"):
        yield say.NO_KNOWN_BIAS if accepted else say.BIASED
    elif not now.usable:
        yield say.mostly_failed(now.finding)


def _never_accepted(
    finding: Finding, accepted: Accepted, moved: Sequence[Change], tolerance: float
) -> Measured | None:
    """A baseline may have too few faces to show a change, or none of a measure. Unless it was biased
    itself, that must not excuse a harm that would fail the run without it. Nor does a known harm to one
    group excuse a smaller one to the other.
    """

    def is_new(harm: Measured) -> bool:
        own = [each for each in moved if each.of.names(harm)]
        if any(each.significant and (each.before or 0) * harm.gap < 0 for each in own):
            return abs(harm.gap) > tolerance * own[0].of.scale
        if accepted.verdict == "biased":
            return harm.measure == "failed" and not own
        if harm.of_pairs and harm.measure == "lost":
            return False  # The pair rate, which every baseline holds, says the same.
        return not own or abs(harm.gap) - abs(own[0].before or 0) > tolerance * own[0].of.scale

    harms = [each for each in finding.measures if each.verdict == "biased" and is_new(each)]
    return max(harms, key=lambda each: each.least_gap, default=None)
