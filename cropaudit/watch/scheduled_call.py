"""One call from a scheduler: continue the unfinished run or start the next, and raise alerts."""

import traceback
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from cropaudit import progress
from cropaudit.cropper_specs import resolve_all
from cropaudit.design.audit_file import Audit, load_audit
from cropaudit.errors import CropauditError, InputError, StopRun
from cropaudit.faces.set_files import load_faces
from cropaudit.gate.observed import observe
from cropaudit.phrases import count
from cropaudit.report.scored_run import Run
from cropaudit.run_audit import run_audit
from cropaudit.runs.folder import locked
from cropaudit.runs.record import changes_since
from cropaudit.scrubbing import scrubbed
from cropaudit.stats.results import Finding
from cropaudit.watch.alerts import Alerts, Undelivered, alert, deliver
from cropaudit.watch.history import history_of, runs_in
from cropaudit.watch.history_page import write_history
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
    schedule = Schedule.parse(audit.schedule, f"{file}, [schedule]")
    return Watched(
        file, audit, schedule, Alerts.parse(audit.alerts, f"{file}, [alerts]"), series_folder(audit, file)
    )


@dataclass(frozen=True)
class Step:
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

    @property
    def exit_status(self) -> int:
        return 1 if self.alerts else self.trouble_status

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "outcome": self.outcome,
            "message": self.message,
            "run": self.run and str(self.run),
            "verdicts": {finding.cropper: finding.verdict for finding in self.findings},
            "due": self.due and self.due.isoformat(),
            "alerts": self.alerts,
            "undelivered": self.undelivered or None,
        }


def take_step(watched: Watched, force: bool = False) -> Step:
    """`force` starts a run even if none is due."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(watched.series))
        except InputError:
            return Step("busy", f"Another call is at work in {watched.series}, so this one did nothing.")
        now = datetime.now(UTC)
        # A call that was killed may have finished its run without testing it.
        state = _examined(watched, read_state(watched.series))
        try:
            step = _work(watched, now, force)
        except (CropauditError, OSError) as error:
            step = Step("failed", scrubbed(str(error)), trouble_status=getattr(error, "exit_status", 2))
        except Exception as error:  # Nobody reads a scheduler's traceback, so this too must lead to an alert.
            progress.notice(scrubbed(traceback.format_exc()))
            step = Step(
                "failed", scrubbed(f"{type(error).__name__}: {error}"), trouble_status=StopRun.exit_status
            )
        if step.run:
            state = _examined(watched, state, redraw=True)
        return _announced(watched, _counted(state, step, now), step, now)


def _finished(run: Run) -> bool:
    return run.complete and (run.folder / "report.html").exists()


def _work(watched: Watched, now: datetime, force: bool) -> Step:
    folder = next_run(watched.series, now)
    if latest := latest_run(watched.series):
        run = Run(latest)
        due = watched.schedule.every.due(datetime.fromisoformat(run.record.created))
        early = now < due and not force
        # A run that an outage spoilt is mended while it is still the current one.
        if not _finished(run) or (early and not all(each.usable for each in observe(run))):
            if changed := _changed_since(run, watched.audit):
                progress.notice(f"{latest} cannot be continued ({changed}), so a new run starts.")
            else:
                folder = latest
        elif early:
            return Step("not_due", f"Nothing is due until {due:%Y-%m-%d %H:%M} UTC.", due=due)

    options = watched.audit.options.model_copy(update={"out": folder})
    result = run_audit(replace(watched.audit, options=options))
    run = result._run
    tried = [study.trials["error"][study.trials["at"] >= now.timestamp()] for study in run.studies]
    spoilt = [(seen, errors) for seen, errors in zip(observe(run), tried, strict=True) if not seen.usable]
    if not spoilt:
        due = watched.schedule.every.due(datetime.fromisoformat(run.record.created))
        message = f"Finished {folder}. The next run is due from {due:%Y-%m-%d %H:%M} UTC."
        return Step("finished", message, folder, run.findings, advanced=True, due=due)
    # Stopping for a quota is waiting, not failing: no trial goes wrong.
    broken = [errors.dropna().iloc[-1] for _, errors in spoilt if errors.notna().mean() > 0.5]
    why = " ".join(result.stopped) or (f"Most trials failed: {broken[0]}" if broken else "Trials failed.")
    return Step(
        "failed" if broken else "unfinished",
        f"{why} The next call continues {folder}.",
        folder,
        run.findings,
        advanced=any(errors.isna().any() for _, errors in spoilt),
        trouble_status=StopRun.exit_status,
    )


def _changed_since(run: Run, audit: Audit) -> str:
    settings, record = audit.settings, run.record
    croppers = resolve_all(settings.croppers, settings.temperature, audit.options.device, audit.base)
    infos = [each.info for each in croppers]
    return "; ".join(changes_since(record, settings, load_faces(settings.faces), infos).values())


def _counted(state: State, step: Step, now: datetime) -> State:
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
        looks = [f"{run.record.id} {seen.cropper.name}" for seen in observe(run) if seen.usable]
    except InputError:
        return state  # The step itself reports a run that cannot be read.
    if not (fresh := [look for look in looks if look not in state.examined]) and not redraw:
        return state
    history = history_of(runs_in([watched.series]))
    write_history(watched.series / "history.html", history)
    raised = [
        alert("change", watched.file.stem, turn.sentence, cropper=track.cropper, **turn.as_json())
        for track in history.tracks
        for turn in track.turns
        if f"{turn.noticed.run_id} {track.cropper}" in fresh
    ]
    state = replace(state, examined=looks, outbox=state.outbox + raised)
    write_state(watched.series, state)
    return state


def _announced(watched: Watched, state: State, step: Step, now: datetime) -> Step:
    """An alert leaves the outbox only once it is delivered. A run of failures is posted once."""
    alerts, trouble = watched.alerts, ""
    if state.failures >= alerts.failures:
        trouble = f"The audit has failed {count(state.failures, 'time')} in a row."
    elif state.waiting_since and now >= alerts.stalled.after(state.waiting_since):
        trouble = f"The audit has done no trial since {state.waiting_since:%Y-%m-%d %H:%M} UTC."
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
            return replace(step, alerts=shown, undelivered=f"{error} The next call tries again.")
        state = replace(state, outbox=state.outbox[1:])
        write_state(watched.series, state)
    return replace(step, alerts=shown)
