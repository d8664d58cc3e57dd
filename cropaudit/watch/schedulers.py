"""Configuration that has cron, systemd or GitHub Actions call `cropaudit watch`.

The scheduler calls often, and `watch` decides what is due, so a missed call or a quota costs little.
"""

import json
import re
import shlex
import sys
import zlib
from pathlib import Path

from cropaudit.errors import InputError
from cropaudit.watch.scheduled_call import Watched


def cron(watched: Watched) -> dict[str, str]:
    command = f"cd {shlex.quote(_one_line(Path.cwd()))} && {shlex.join([*_call(watched), '--quiet'])}"
    escaped = command.replace("%", r"\%")
    return {
        f"{_name(watched)}.cron": f"""\
# Add this with `crontab -e`. It calls every hour, and starts a run every {watched.schedule.every}.
# Only alerts and errors are printed, and cron mails those to MAILTO.
# For a webhook, put a line {watched.alerts.webhook_env}=ADDRESS above it.
{_minute(watched)} * * * * {escaped}
"""
    }


def systemd(watched: Watched) -> dict[str, str]:
    name = _name(watched)
    program, *arguments = (json.dumps(word, ensure_ascii=False).replace("%", "%%") for word in _call(watched))
    return {
        f"{name}.service": f"""\
# Put both units in ~/.config/systemd/user, then: systemctl --user enable --now {name}.timer
# To keep it going while you are logged out: loginctl enable-linger
[Unit]
Description=Crop audit ({name})

[Service]
Type=oneshot
WorkingDirectory={_one_line(Path.cwd()).replace("%", "%%")}
# For a webhook, put a line {watched.alerts.webhook_env}=ADDRESS in this file, readable only by you.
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


def github(watched: Watched, install: str | None = None) -> dict[str, str]:
    """The current folder is taken for the root of the repository. `install` is what pip is given."""
    name, secret = _name(watched), watched.alerts.webhook_env
    file, series = _in_repository(watched.file), _in_repository(watched.series)
    if install is None:
        install = "." if Path("cropaudit/__init__.py").exists() else "-r requirements.txt"
    try:
        requirements = shlex.join(shlex.split(install))
    except ValueError as error:
        raise InputError(f"--install cannot be read: {error}. Quote it as a shell would.") from None
    hours = "*" if watched.schedule.every.unit == "hour" else "5"
    key = f"series.{name}.${{{{ github.run_id }}}}-${{{{ github.run_attempt }}}}"
    return {
        f"{name}.yml": f"""\
# Save this as .github/workflows/{name}.yml. It starts a run every {watched.schedule.every}.
# The series lives in the Actions cache, which can be evicted; each call also uploads it as an artifact.
# For a webhook, add a repository secret called {secret}.
name: {name}

on:
  schedule:
    - cron: "{_minute(watched)} {hours} * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: {name}
  cancel-in-progress: false

jobs:
  watch:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "{sys.version_info.major}.{sys.version_info.minor}"
      - name: Install cropaudit and the cropper
        run: {_yaml(f"python -m pip install {requirements}")}
      - uses: actions/cache/restore@v4
        with:
          path: {_yaml(series)}
          key: {key}
          restore-keys: series.{name}.
      - name: Audit, and fail on an alert
        # 3 is a run that the next call continues.
        run: {_yaml(f"python -m cropaudit watch {shlex.quote(f'./{file}')} || test $? -eq 3")}
        timeout-minutes: 330
        env:
          {secret}: ${{{{ secrets.{secret} }}}}
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: {_yaml(series)}
          key: {key}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: {name}
          path: {_yaml(series)}
          retention-days: 14
"""
    }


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
