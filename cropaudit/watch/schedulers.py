"""Configuration that has a scheduler call `cropaudit watch`.

The scheduler calls often, and `watch` decides what is due, so a missed call or a quota costs little.
"""

import json
import os
import plistlib
import re
import shlex
import subprocess
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

from cropaudit import progress
from cropaudit.cropper_specs import resolve
from cropaudit.croppers.installed import ON_A_RUNNER
from cropaudit.errors import InputError
from cropaudit.platforms.base import Platform
from cropaudit.platforms.browser import BrowserProbe
from cropaudit.platforms.templates import slots
from cropaudit.scrubbing import scrubbed
from cropaudit.watch.scheduled_call import Watched

_STATE = "${{ runner.temp }}/cropaudit-state"
_NEEDS_MODELS = re.compile(r"timm:|unlearned:|(twitter|detr|dino)(\+|$)")
_SOURCE = "CROPAUDIT_SOURCE"
_SET_SOURCE = f"Set the repository variable {_SOURCE} to the git+https address of cropaudit"


def cron(watched: Watched) -> dict[str, str]:
    words = [
        "env",
        *(f"{name}={value}" for name, value in _environment().items()),
        *_call(watched),
        "--quiet",
    ]
    command = f"cd {shlex.quote(_one_line(Path.cwd()))} && {shlex.join(words)}"
    escaped = command.replace("%", r"\%")
    return {
        f"{_name(watched)}.cron": f"""\
# Add this with `crontab -e`. It calls every hour, and starts a run every {watched.schedule.every}.
# Only alerts and errors are printed, and cron mails those to MAILTO.
# For a webhook, put a line {watched.alerts.webhook_env}=ADDRESS above it; a cropper's variables likewise.
{_minute(watched)} * * * * {escaped}
"""
    }


def systemd(watched: Watched) -> dict[str, str]:
    name = _name(watched)
    program, *arguments = (json.dumps(word, ensure_ascii=False).replace("%", "%%") for word in _call(watched))
    settings = (json.dumps(f"{key}={value}", ensure_ascii=False) for key, value in _environment().items())
    return {
        f"{name}.service": f"""\
# Put both units in ~/.config/systemd/user, then: systemctl --user enable --now {name}.timer
# To keep it going while you are logged out: loginctl enable-linger
[Unit]
Description=Crop audit ({name})

[Service]
Type=oneshot
WorkingDirectory={_one_line(Path.cwd()).replace("%", "%%")}
Environment={" ".join(settings).replace("%", "%%")}
# For a webhook, put a line {watched.alerts.webhook_env}=ADDRESS in this file, readable only by you.
# A cropper's variables go there too.
EnvironmentFile=-%E/cropaudit/{name}.env
ExecStart={program} {" ".join(arguments).replace("$", "$$")}
# 3 is a run that the next call continues. An alert fails the unit.
SuccessExitStatus=3
Nice=10
""",
        f"{name}.timer": f"""\
[Unit]
Description=Start a crop audit every {watched.schedule.every}, and continue an unfinished one

[Timer]
OnCalendar=*-*-* *:{_minute(watched):02}:00
Persistent=true

[Install]
WantedBy=timers.target
""",
    }


def launchd(watched: Watched) -> dict[str, str]:
    name = _name(watched)
    job = {
        "Label": name,
        "ProgramArguments": [*_call(watched), "--quiet"],
        "WorkingDirectory": str(Path.cwd()),
        "EnvironmentVariables": _environment(),
        "StartCalendarInterval": {"Minute": _minute(watched)},
        **dict.fromkeys(
            ("StandardOutPath", "StandardErrorPath"), str(Path.home() / f"Library/Logs/{name}.log")
        ),
    }
    how = f"""<!-- Save this in ~/Library/LaunchAgents, and run `launchctl load` on it.
macOS keeps background jobs out of Documents, Desktop and Downloads, so keep the audit elsewhere.
Alerts go to the log. For a webhook, add {watched.alerts.webhook_env} to EnvironmentVariables. -->
<plist """
    return {f"{name}.plist": plistlib.dumps(job).decode().replace("<plist ", how, 1)}


def windows(watched: Watched) -> dict[str, str]:
    program, *arguments = _call(watched)
    words = (program, subprocess.list2cmdline([*arguments, "--quiet"]), Path.cwd())
    program, line, folder = (
        "'" + re.sub("['\u2018\u2019]", r"\g<0>\g<0>", str(word)) + "'" for word in words
    )
    return {
        f"{_name(watched)}.ps1": f"""\
# Paste this into PowerShell. It calls every hour, and starts a run every {watched.schedule.every}.
# The task sees your account's variables, so set {watched.alerts.webhook_env} and a cropper's with setx.
$action = New-ScheduledTaskAction -Execute {program} -Argument {line} -WorkingDirectory {folder}
$trigger = New-ScheduledTaskTrigger -Once -At (Get-Date) -RepetitionInterval (New-TimeSpan -Hours 1)
Register-ScheduledTask -TaskName {_name(watched)} -Action $action -Trigger $trigger
"""
    }


def _environment() -> dict[str, str]:
    """A scheduler starts a job with a bare PATH. These say where the cropper and our own files are."""
    names = ["PATH", "NODE_PATH", "PYTHONPATH", "HF_HOME"]
    names += (f"CROPAUDIT_{name}" for name in ("PYTHON", "CACHE", "STATE", "ASSETS", "OFFLINE"))
    return {name: _one_line(os.environ[name]) for name in names if os.environ.get(name)}


def github(
    watched: Watched, platforms: Sequence[Platform | None], install: str | None, secrets: Sequence[str]
) -> dict[str, str]:
    """The current folder is taken for the root of the repository.

    `install` is what pip is given, and `secrets` are variables to pass besides the recipes' own.
    """
    name = _name(watched)
    file, series = _in_repository(watched.file), _in_repository(watched.series)
    secrets = list(dict.fromkeys([watched.alerts.webhook_env, *_variables(platforms), *secrets]))
    for secret in secrets:
        if not re.fullmatch(r"(?!GITHUB_(?!TOKEN$))[A-Z_]\w*", secret, re.ASCII | re.IGNORECASE):
            raise InputError("A secret's name has only letters, digits and _, and cannot start with GITHUB_.")
    passed = "".join(f"\n          {secret}: ${{{{ secrets.{secret} }}}}" for secret in secrets)
    pip = _yaml(f"python -m pip install {_requirements(install, _extras(watched, platforms))}")
    source = ""
    if _SOURCE in pip:
        progress.notice(f"{_SET_SOURCE}, or name what the workflow is to install with --install.")
        source = f"\n        env:\n          {_SOURCE}: ${{{{ vars.{_SOURCE} }}}}"
    # A host's quota holds across audits, so they take turns with one ledger. No sign-in is ever cached.
    kept = {f"series.{name}.": _yaml(series)}
    if platforms:
        kept = {"cropaudit-ledger.": f"{_STATE}/platforms/*/ledger.db*"} | kept
        passed += f"\n          CROPAUDIT_STATE: {_STATE}"
    restore = save = ""
    for prefix, path in kept.items():
        where = f"""\
        with:
          path: {path}
          key: {prefix}${{{{ github.run_id }}}}-${{{{ github.run_attempt }}}}
"""
        restore += f"      - uses: actions/cache/restore@v5\n{where}          restore-keys: {prefix}\n"
        save += f"      - uses: actions/cache/save@v5\n        if: always()\n{where}"
    # By default, a newly waiting run would cancel another audit's that is already waiting.
    queue = "  queue: max\n" if platforms else ""
    hours = "*" if watched.schedule.every.unit == "hour" else "5"
    return {
        f"{name}.yml": f"""\
# Save this as .github/workflows/{name}.yml. It starts a run every {watched.schedule.every}.
# The series lives in the Actions cache, which can be evicted; each call also uploads it as an artifact.
# Add these repository secrets (the first only for a webhook): {", ".join(secrets)}.
# GitHub turns off a public repository's schedules after 60 days without activity, and no alert says so.
name: {name}

on:
  schedule:
    - cron: "{_minute(watched)} {hours} * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: {"cropaudit.platforms" if platforms else name}
  cancel-in-progress: false
{queue}
jobs:
  watch:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "{sys.version_info.major}.{sys.version_info.minor}"
      - name: Install cropaudit and the cropper
        run: {pip}{source}
{_cropper_steps(watched)}{restore}\
      - name: Audit, and fail on an alert
        # 3 is a run that the next call continues.
        run: {_yaml(f"python -m cropaudit watch {shlex.quote(f'./{file}')} || test $? -eq 3")}
        timeout-minutes: 330
        env:{passed}
{save}\
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: {name}
          path: {_yaml(series)}
          retention-days: 14
"""
    }


def _cropper_steps(watched: Watched) -> str:
    """A runner has only what the job installs."""
    steps = ""
    for spec in watched.audit.settings.croppers:
        if command := ON_A_RUNNER.get(spec.partition("+")[0]):
            steps += f"      - run: {_yaml(command)}\n"
        elif spec.startswith(("command:", "process:", "python:")):
            progress.notice(
                f"Add a step to the workflow for whatever {scrubbed(spec)} needs beyond requirements.txt."
            )
    return steps


def platforms_of(watched: Watched) -> list[Platform | None]:
    """The audit's platforms. `None` is a cropper that cannot be loaded here, and so may be one."""
    found: list[Platform | None] = []
    for spec in watched.audit.settings.croppers:
        try:
            if isinstance(cropper := resolve(spec, base=watched.audit.base, checked=False), Platform):
                found.append(cropper)
        except InputError as error:
            progress.notice(
                f"{spec} cannot be loaded, so its pace is not checked. For GitHub, "
                f"name any variables that it needs with --secret. {error}"
            )
            found.append(None)
    return found


def _variables(platforms: Sequence[Platform | None]) -> list[str]:
    names: list[str] = []
    for platform in filter(None, platforms):
        names += [*slots(getattr(platform, "url", ""), "variable"), *platform.variables]
        if isinstance(platform, BrowserProbe) and platform.sign_in:
            names += slots(platform.sign_in.model_dump(), "variable")
            if not platform.sign_in.steps:
                progress.notice(
                    f"A sign-in by hand does not reach GitHub. Give {platform.info.name} sign_in.steps, "
                    "or use cron or systemd on the machine that has signed in."
                )
    return names


def _extras(watched: Watched, platforms: Sequence[Platform | None]) -> str:
    needed = ["browser"] * any(isinstance(each, BrowserProbe) for each in platforms)
    needed += ["models"] * any(map(_NEEDS_MODELS.match, watched.audit.settings.croppers))
    needed += ["cluster"] * bool(watched.audit.options.scheduler)
    return f"[{','.join(needed)}]" if needed else ""


def _requirements(install: str | None, extras: str) -> str:
    """pip's arguments. cropaudit is never asked for by name alone, which an index could give to anyone."""
    if install is not None:
        try:
            return shlex.join(shlex.split(install))
        except ValueError as error:
            raise InputError(f"--install cannot be read: {error}. Quote it as a shell would.") from None
    if Path("cropaudit/__init__.py").exists():
        return shlex.quote(f".{extras}")
    itself = f'"cropaudit{extras} @ ${{{_SOURCE}:?{_SET_SOURCE}}}"'
    if not (listed := Path("requirements.txt")).is_file():
        return itself
    return (
        f"-r {listed}" if b"cropaudit" in listed.read_bytes().replace(b"\0", b"") else f"-r {listed} {itself}"
    )


def _name(watched: Watched) -> str:
    return f"cropaudit-{re.sub(r'[^a-z0-9]+', '-', watched.file.stem.lower())[:60]}".strip("-")


def _minute(watched: Watched) -> int:
    """Spread over the hour, so that several audits do not start together."""
    return 1 + zlib.crc32(_name(watched).encode()) % 59


def _call(watched: Watched) -> list[str]:
    """A scheduler's PATH does not lead to a virtual environment, so the interpreter is named in full."""
    return [_one_line(sys.executable), "-m", "cropaudit", "watch", _one_line(watched.file.absolute())]


def _one_line(path: Path | str) -> str:
    if not str(path).isprintable() or str(path).endswith(("\\", " ")):
        raise InputError(
            f"A scheduler cannot be given the path {str(path)!r}. Rename it in plain characters."
        )
    return str(path)


def _in_repository(path: Path) -> str:
    if not path.resolve().is_relative_to(Path.cwd().resolve()):
        raise InputError(
            f"{path} lies outside the current folder, so a workflow would not find it. Run this from the "
            "root of the repository that holds the audit file and its `out`."
        )
    return _one_line(path.resolve().relative_to(Path.cwd().resolve()).as_posix())


def _yaml(text: str) -> str:
    if "${{" in text:
        raise InputError(f"GitHub would read {text!r} as an expression. Rename it without ${{{{.")
    return json.dumps(text, ensure_ascii=False)
