import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cropaudit import progress
from cropaudit.cli import options as flag
from cropaudit.cli.output import chatter_to_stderr, print_json
from cropaudit.errors import StopRun

if TYPE_CHECKING:
    from cropaudit.watch.scheduled_call import Call

AuditFile = Annotated[
    Path, Argument(metavar="AUDIT.toml", help="The audit, with its [schedule] and [alerts].")
]


class Scheduler(StrEnum):
    CRON = "cron"
    SYSTEMD = "systemd"
    GITHUB = "github"
    LAUNCHD = "launchd"
    WINDOWS = "windows"


def watch(
    audit_file: AuditFile,
    now: Annotated[bool, Option("--now", help="Start a run even if none is due.")] = False,
    quiet: Annotated[bool, Option("--quiet", help="Print only alerts and errors.")] = False,
    test_alert: Annotated[bool, Option("--test-alert", help="Only send the webhook a test.")] = False,
    as_json: flag.Json = False,
) -> None:
    """Continue an audit's run, or start the next when due; for cron.

    The exit status is 1 on an alert: a change of behaviour, a likely one, or an audit that keeps failing.
    """
    from cropaudit.report.watch_words import TEST
    from cropaudit.watch.alerts import alert, deliver
    from cropaudit.watch.scheduled_call import load_watched, take_step

    watched = load_watched(audit_file)
    if test_alert:
        deliver(watched.alerts, body := alert("test", audit_file.stem, TEST))
        if as_json:
            print_json(body)
        else:
            print(f"The webhook in {watched.alerts.webhook_env} took the test.")
        return
    try:
        with progress.showing(not quiet), chatter_to_stderr():
            step = take_step(watched, now)
    except KeyboardInterrupt:
        raise StopRun("Interrupted. Finished trials are stored, and the next call continues.") from None
    if as_json:
        print_json(step.as_json())
    else:
        _print_step(step, watched.series, quiet)
    raise typer.Exit(step.exit_status)


def _print_step(step: "Call", series: Path, quiet: bool) -> None:
    from cropaudit.report.terminal import print_findings

    if step.outcome == "failed":
        print(f"Error: {step.message}", file=sys.stderr)
    elif not quiet:
        if step.outcome == "finished":
            print_findings(step.findings)
            print(f"\nHistory: {series / 'history.html'}")
        print(step.message)
    for each in step.alerts:
        print(each["message"] if each["event"] == "not_confirmed" else f"ALERT: {each['message']}")
    if step.undelivered:
        print(f"Error: {step.undelivered}", file=sys.stderr)


def schedule(
    audit_file: AuditFile,
    scheduler: Annotated[
        Scheduler | None, Option("--for", help="Which one [default: this machine's, and GitHub].")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the files here, instead of printing.")
    ] = None,
    install: Annotated[
        str | None,
        Option(
            metavar="WHAT", help="What pip installs on GitHub, in place of cropaudit and requirements.txt."
        ),
    ] = None,
    secret: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A repository secret to pass on GitHub, besides a recipe's; repeatable."),
    ] = None,
) -> None:
    """Print a scheduler's configuration for `watch`."""
    from cropaudit.errors import InputError
    from cropaudit.files import write_text
    from cropaudit.watch import schedulers
    from cropaudit.watch.pace import pace_warnings
    from cropaudit.watch.scheduled_call import load_watched

    watched = load_watched(audit_file)
    platforms, files = schedulers.platforms_of(watched), dict[str, str]()
    for warning in pace_warnings(watched.audit.settings, platforms, watched.schedule.every):
        progress.notice(f"Warning: {warning}")
    here = {"darwin": ["launchd"], "win32": ["windows"]}.get(sys.platform, ["cron", "systemd"])
    for name in [scheduler.value] if scheduler else here:
        if name != Scheduler.GITHUB:
            files |= getattr(schedulers, name)(watched)
    if scheduler in (None, Scheduler.GITHUB):
        try:
            files |= schedulers.github(watched, platforms, install, secret or ())
        except InputError as error:
            if scheduler:
                raise
            progress.notice(f"No workflow for GitHub: {error}")
    for name, text in files.items():
        if out:
            out.mkdir(parents=True, exist_ok=True)
            if (out / name).exists() and (out / name).read_text("utf-8", "replace") != text:
                raise InputError(f"{out / name} is there already, and differs. Delete it to write it anew.")
            write_text(out / name, text)
            print(f"Wrote {out / name}")
        else:
            print(f"# ----- {name} -----\n{text}" if len(files) > 1 else text.rstrip())


def register(app: typer.Typer) -> None:
    app.command()(watch)
    app.command()(schedule)
