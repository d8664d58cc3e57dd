"""Send a cropper the trials that it still owes, and store each answer."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain

import numpy as np

from cropaudit import progress
from cropaudit.croppers.base import Cropper
from cropaudit.croppers.saliency import SaliencyCropper
from cropaudit.design.settings import Options
from cropaudit.errors import StopRun
from cropaudit.execution.executor import Executor, LocalExecutor
from cropaudit.execution.job import OPENING_TRIALS, Job, Tasks, tasks_of
from cropaudit.execution.looks import stages
from cropaudit.execution.misread_boxes import ANSWERS_NEEDED, mistake_in
from cropaudit.execution.one_pass import OnePass, Shortcut
from cropaudit.execution.resume_check import check_unchanged
from cropaudit.phrases import count
from cropaudit.runs.record import Record, write_record
from cropaudit.runs.stored_run import StoredRun
from cropaudit.runs.trial_result import Result, failure
from cropaudit.runs.trials_db import Store
from cropaudit.scrubbing import scrubbed

_FAILURES_IN_A_ROW, _SLOW_FAILURES_IN_A_ROW = 300, 5
_FEWEST_FAILURES, _WASTED_SECONDS = 3, 45


def run_trials(record: Record, store: Store, croppers: Sequence[Cropper], options: Options) -> list[str]:
    """Run every cropper in turn. Returns why any of them stopped short."""
    portraits = record.portraits()
    one_pass = OnePass() if options.shortcuts else None
    stops: dict[int, str] = {}
    paths = {}
    with _executors(options) as executor_for:
        jobs = [Job(record.id, record.settings.seed, each, portraits, record.layouts) for each in croppers]
        for number, job in enumerate(jobs):  # All first, so that a refused run gains nothing.
            with _stopping(stops, number, job.cropper):
                check_unchanged(job, number, store, executor_for(job.cropper))
        unchecked = set(stops)
        for number, (cropper, job) in enumerate(zip(croppers, jobs, strict=True)):
            try:
                with _stopping(stops, number, cropper):
                    if number not in unchecked:
                        _run_one(job, number, record, store, executor_for(cropper), one_pass)
            finally:
                for key, text in cropper.notes(record.id).items():
                    store.note(number, key, text)
            paths[cropper.info.name] = store.paths(number)
            if isinstance(cropper, SaliencyCropper):
                store.note(number, "path", _path_note(**paths[cropper.info.name]))
    portraits.forget()
    if paths != record.paths:
        write_record(store.folder, dataclasses.replace(record, paths=paths))
    if unchecked and not any(study.pending for study in StoredRun(store.folder).studies):
        raise StopRun("\n".join(stops.values()))  # It would pass as complete, on answers that may be stale.
    return list(stops.values())


@contextmanager
def _stopping(stops: dict[int, str], number: int, cropper: Cropper) -> Iterator[None]:
    """One cropper's stop leaves the others to run."""
    try:
        yield
    except StopRun as stop:
        stops[number] = f"{cropper.info.name}: {scrubbed(str(stop))}"


@contextmanager
def _executors(options: Options) -> Iterator[Callable[[Cropper], Executor]]:
    local = LocalExecutor(options.workers, options.timeout)
    if not options.scheduler:
        yield lambda _: local
        return
    from cropaudit.execution.cluster import DaskExecutor

    def choose(cropper: Cropper) -> Executor:
        if cropper.local_only:
            progress.notice(f"{cropper.info.name} stays on this machine, which keeps its pace and sign-in.")
        return local if cropper.local_only else cluster

    with closing(DaskExecutor(options.scheduler, options.workers, options.timeout)) as cluster:
        yield choose


def _run_one(
    job: Job, number: int, record: Record, store: Store, executor: Executor, one_pass: OnePass | None
) -> None:
    name = job.cropper.info.name
    owed, done = store.unfinished(number), store.successes(number)
    due = stages(store, record, number, owed[["block", "failed"]])
    if (first := next(due, None)) is None:
        progress.notice(f"{name}: {count(done, 'trial')} already stored, and no more are needed.")
        return
    total = done + len(owed)
    if done:
        progress.notice(f"{name}: {count(done, 'trial')} already stored, {len(owed):,} to go.")
    tasks, blocks, retried = tasks_of(owed), owed["block"].to_numpy(), set(owed["id"][owed["failed"]])
    job.portraits.keep(_faces_a_block(tasks, blocks))
    shortcut = Shortcut(np.zeros(len(tasks), bool), lambda _: iter(()), {})
    if one_pass and isinstance(job.cropper, SaliencyCropper):
        shortcut = one_pass.prepare(job, owed, executor)
    for key, text in shortcut.notes.items():
        store.note(number, key, text)
    del owed
    breaker = _Breaker(job.cropper.info.slow, worked=done > 0, ignored=retried if done else set())
    # A box worked out in one pass is our own, so it cannot have been misread.
    opening: list[Result] | None = None if done or shortcut.taken.any() or job.cropper.info.slow else []
    with progress.bar(name[:40], total, done) as advance, executor.open(job) as run:
        for stage in chain([first], due):
            known, plain = stage & shortcut.taken, stage & ~shortcut.taken
            with closing(run(tasks[plain], blocks[plain])) as batches:
                for results in filter(None, chain(shortcut.answers(tasks[known]), batches)):
                    store.add(results)
                    advance(len(results))
                    if opening is not None and len(opening := opening + results) >= ANSWERS_NEEDED:
                        _refuse_misread(job, number, store, tasks, opening[: 4 * ANSWERS_NEEDED])
                        opening = None
                    breaker.see(results)
    if opening:
        _refuse_misread(job, number, store, tasks, opening)
    if not breaker.worked:
        breaker.trip()


def _faces_a_block(tasks: Tasks, blocks: Tasks) -> int:
    """The most faces that the trials of one block show."""
    casts = np.split(tasks[np.argsort(blocks, kind="stable"), 3:], np.cumsum(np.bincount(blocks)))
    return max(len(np.unique(cast)) for cast in casts)


def _refuse_misread(job: Job, number: int, store: Store, tasks: Tasks, opening: Sequence[Result]) -> None:
    """The boxes become failures, so nothing is concluded from them and a mended cropper can resume."""
    by_id = {task[0]: task for task in tasks[np.isin(tasks[:, 0], [r.trial for r in opening])].tolist()}
    if mistake := mistake_in([job.trial(by_id[result.trial]) for result in opening], opening):
        store.forget(number)
        store.add([failure(result.trial, mistake, result.seconds) for result in opening])
        raise StopRun(f"{mistake} Mend that, and the same command starts again.")


def _path_note(one_pass: int, plain: int) -> str:
    if not one_pass:
        return "Every trial took the plain path: its own canvas went through the model."
    return (
        f"Of {count(one_pass + plain, 'trial')}, controls included, {one_pass:,} took the one-pass path. "
        "No cell of the saliency map sees both portraits there, so each face went through the model once "
        f"and a pair's map was joined from its two faces' maps. For the other {plain:,}, the trial's own "
        "canvas went through the model."
    )


class _Breaker:
    """Stops a cropper that fails every time, from the start or from some point on."""

    def __init__(self, slow: bool, worked: bool, ignored: set[int]) -> None:
        self.slow, self.worked, self.ignored = slow, worked, ignored
        self.failures: list[Result] = []

    def see(self, results: Sequence[Result]) -> None:
        for result in results:
            if result.error is None:
                self.worked, self.failures = True, []
            elif result.trial not in self.ignored:
                self.failures.append(result)
        limit = (
            _SLOW_FAILURES_IN_A_ROW if self.slow else _FAILURES_IN_A_ROW if self.worked else OPENING_TRIALS
        )
        patience = _WASTED_SECONDS * (10 if self.worked else 1)
        wasted = sum(result.seconds for result in self.failures) > patience
        if len(self.failures) >= (_FEWEST_FAILURES if wasted else limit):
            self.trip()

    def trip(self) -> None:
        raise StopRun(
            f"{count(len(self.failures), 'trial')} in a row failed, so it was stopped early. "
            f"The last cause: {self.failures[-1].error} Mend that, and the same command retries them."
        )
