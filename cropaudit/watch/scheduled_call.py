"""One call from a scheduler: continue the unfinished run or start the next, and raise alerts."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal

from cropaudit import progress
from cropaudit.cropper_specs import resolve_all
from cropaudit.croppers.base import Cropper
from cropaudit.design.audit_file import Audit, load_audit
from cropaudit.errors import CropauditError, CropperChanged, InputError, StopRun
from cropaudit.report import watch_words as say
from cropaudit.report.cause_words import EXPLAINS_ONLY
from cropaudit.report.history_page import write_history
from cropaudit.report.history_text import Track
from cropaudit.report.scored_run import Run
from cropaudit.result import AuditResult
from cropaudit.run_audit import prepared, run_audit
from cropaudit.runs.folder import locked
from cropaudit.runs.record import changes_since, design
from cropaudit.runs.series import runs_in
from cropaudit.scrubbing import shareable
from cropaudit.stats.results import Finding
from cropaudit.watch.alerts import Alerts, Undelivered, alert, deliver
from cropaudit.watch.history import history_of
from cropaudit.watch.pace import pace_warnings
from cropaudit.watch.schedule import Schedule, latest_run, next_run, series_folder
from cropaudit.watch.series_state import State, read_state, write_state

FORMAT = 1


@dataclass(frozen=True)
class Watched:
    """An audit file, read for watching."""

    file: Path
    audit: Audit
    schedule: Schedule
    alerts: Alerts
    series: Path


def load_watched(file: Path) -> Watched:
    audit = load_audit(file)
    if not audit.settings.croppers:
        raise InputError(f'{file} names no cropper. Add a line such as: croppers = ["smartcrop"]')
    if audit.settings.explains:
        raise InputError(f"{file}: {EXPLAINS_ONLY}")
    schedule = Schedule.parse(audit.schedule, f"{file}, [schedule]")
    return Watched(
        file, audit, schedule, Alerts.parse(audit.alerts, f"{file}, [alerts]"), series_folder(audit, file)
    )


@dataclass(frozen=True)
class Call:
    outcome: Literal["finished", "unfinished", "failed", "not_due", "busy"]
    message: str
    run: Path | None = None
    findings: Sequence[Finding] = ()
    advanced: bool = False
    """Whether any trial got an answer."""
    due: datetime | None = None
    trouble_status: int = 0
    alerts: list[dict[str, Any]] = field(default_factory=list)
    undelivered: str = ""
    warnings: Sequence[str] = ()

    @property
    def exit_status(self) -> int:
        return 1 if any(each["event"] != "not_confirmed" for each in self.alerts) else self.trouble_status

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "outcome": self.outcome,
            "message": self.message,
            "run": self.run and str(self.run),
            "verdicts": {finding.cropper: finding.verdict for finding in self.findings},
            "due": self.due and self.due.isoformat(),
            "warnings": self.warnings,
            "alerts": self.alerts,
            "undelivered": self.undelivered or None,
        }


def take_step(watched: Watched, force: bool = False) -> Call:
    """`force` starts a run even if none is due."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(watched.series))
        except InputError:
            return Call("busy", say.busy(watched.series))
        now = datetime.now(UTC)
        # A call that was killed may have finished its run without testing it.
        state = _examined(watched, read_state(watched.series))
        try:
            step = _work(watched, now, force, state.doubted)
        except (CropauditError, OSError) as error:
            step = Call("failed", shareable(str(error)), trouble_status=getattr(error, "exit_status", 2))
        except Exception as error:  # Nobody reads a scheduler's traceback, so this too must lead to an alert.
            progress.notice(shareable(traceback.format_exc()))
            step = Call(
                "failed", shareable(f"{type(error).__name__}: {error}"), trouble_status=StopRun.exit_status
            )
        if step.run:
            state = _examined(watched, state, redraw=True)
            if step.outcome == "finished" and state.doubted == step.run.name:
                step = replace(step, message=say.finished(step.run, None), due=now)
        return _announced(watched, _counted(state, step, now), step, now)


def _finished(run: Run) -> bool:
    return run.complete and (run.folder / "report.html").exists()


def _work(watched: Watched, now: datetime, force: bool, doubted: str) -> Call:
    folder, every = next_run(watched.series, now), watched.schedule.every
    if latest := latest_run(watched.series):
        run = Run(latest)
        watched = replace(watched, audit=watched.audit.carrying_on(design(run.record.settings)))
        due = every.due(datetime.fromisoformat(run.record.created))
        early = now < due and not force
        # A run that an outage spoilt is mended while it is still the current one.
        if not _finished(run) or (early and not all(each.usable for each in run.observed)):
            if changed := _changed_since(run, watched.audit):
                progress.notice(say.not_continued(latest, changed))
            else:
                folder = latest
        elif early and doubted != latest.name:
            return Call("not_due", say.not_due(due), due=due)

    warnings = list(pace_warnings(watched.audit.settings, _croppers(watched.audit), every))
    for warning in warnings:
        progress.notice(f"Warning: {warning}")
    try:
        result = _run_in(folder, watched.audit)
    except CropperChanged:
        progress.notice(say.not_continued(folder, "the cropper now answers differently"))
        result = _run_in(folder := next_run(watched.series, now), watched.audit)
    run, began = result._run, datetime.fromisoformat(result._run.record.created)
    if not warnings and (ended := datetime.now(UTC)) > every.after(began):
        warnings.append(say.overran(folder, ended - began, str(every)))
        progress.notice(f"Warning: {warnings[0]}")
    step = Call("finished", say.finished(folder, every.due(began)), folder, run.findings, warnings=warnings)
    tried = [study.trials["error"][study.trials["at"] >= now.timestamp()] for study in run.studies]
    if not (spoilt := [errors for seen, errors in zip(run.observed, tried, strict=True) if not seen.usable]):
        return replace(step, advanced=True, due=every.due(began))
    # Stopping for a quota is waiting, not failing: no trial goes wrong.
    broken = [errors.dropna().iloc[-1] for errors in spoilt if errors.notna().mean() > 0.5]
    return replace(
        step,
        outcome="failed" if broken else "unfinished",
        message=say.unfinished(folder, result.stopped, broken),
        advanced=any(errors.isna().any() for errors in spoilt),
        trouble_status=StopRun.exit_status,
    )


def _run_in(folder: Path, audit: Audit) -> AuditResult:
    return run_audit(replace(audit, options=audit.options.model_copy(update={"out": folder})))


def _croppers(audit: Audit) -> Sequence[Cropper]:
    return resolve_all(audit.settings.croppers, audit.settings.temperature, audit.options.device, audit.base)


def _changed_since(run: Run, audit: Audit) -> str:
    audit, faces, croppers = prepared(audit)
    return "; ".join(changes_since(run.record, audit.settings, faces, [c.info for c in croppers]).values())


def _counted(state: State, step: Call, now: datetime) -> State:
    if step.outcome == "failed":
        return replace(state, failures=state.failures + 1)
    if step.outcome == "unfinished" and not step.advanced:
        return replace(state, waiting_since=state.waiting_since or now)
    return replace(state, failures=0, waiting_since=None, told_failing=False)


def _examined(watched: Watched, state: State, redraw: bool = False) -> State:
    """Test the latest run for changes that have not been announced, and draw the history again."""
    if not (latest := latest_run(watched.series)):
        return state
    try:
        run = Run(latest)
        looks = [f"{run.record.id} {seen.cropper.name}" for seen in run.observed if seen.usable]
    except InputError:
        return state  # The step itself reports a run that cannot be read.
    if not (fresh := [look for look in looks if look not in state.examined]) and not redraw:
        return state
    history = history_of(runs_in([watched.series]))
    write_history(watched.series / "history.html", history)
    raised = [
        each
        for track in history.tracks
        if track.tested[1:] and f"{track.tested[-1].run.record.id} {track.cropper}" in fresh
        for each in _news(track, watched.file.stem)
    ]
    doubted = latest.name if any(each["early_run"] for each in raised) else state.doubted
    state = replace(state, examined=looks, outbox=state.outbox + raised, doubted=doubted)
    write_state(watched.series, state)
    return state


def _news(track: Track, series: str) -> Iterator[dict[str, Any]]:
    """What the latest run adds. A likely change is told at once, after its early run, and when settled."""
    previous, latest = (next((t for t in track.seen if t.noticed is run), None) for run in track.tested[-2:])
    doubt = previous if previous and not previous.confirmed else None
    told = partial(alert, series=series, cropper=track.cropper, early_run=False)
    if latest and latest.confirmed:
        yield told("change", message=latest.sentence, **latest.as_json())
    elif latest and (not doubt or doubt.first is doubt.noticed):
        message = latest.sentence + f" {say.EARLY_RUN}" * (not doubt)
        yield told("likely_change", message=message, early_run=not doubt, **latest.as_json())
    elif doubt and not latest:
        yield told("not_confirmed", message=doubt.withdrawal, **doubt.as_json())


def _announced(watched: Watched, state: State, step: Call, now: datetime) -> Call:
    """An alert leaves the outbox only once it is delivered. A run of failures is posted once."""
    alerts, trouble = watched.alerts, ""
    if state.failures >= alerts.failures:
        trouble = say.failing(state.failures)
    elif state.waiting_since and now >= alerts.stalled.after(state.waiting_since):
        trouble = say.stalled(state.waiting_since)
    shown = list(state.outbox)
    if trouble:
        shown.append(
            alert("failing", watched.file.stem, f"{trouble} {step.message}", failures=state.failures)
        )
        if not state.told_failing:
            state = replace(state, told_failing=True, outbox=list(shown))
    write_state(watched.series, state)
    while state.outbox:
        try:
            if alerts.wanted:
                deliver(alerts, state.outbox[0])
        except Undelivered as error:
            return replace(step, alerts=shown, undelivered=say.undelivered(error))
        state = replace(state, outbox=state.outbox[1:])
        write_state(watched.series, state)
    return replace(step, alerts=shown)
