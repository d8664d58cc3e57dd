import plistlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from cropaudit.errors import StopRun
from cropaudit.platforms.ledger import Entry, Ledger
from cropaudit.platforms.recipe import Pacing
from cropaudit.platforms.state import platform_folder
from cropaudit.runs.folder import locked

ROOT = Path(__file__).parents[2]
AWKWARD = 'it\'s 100% $HOME; "a" é #1'


def checker(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed.")
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture(params=["weekly", AWKWARD])
def audit(request, monkeypatch):
    Path(request.param).mkdir()
    monkeypatch.chdir(request.param)
    Path(file := f"{request.param}.toml").write_text('croppers = ["center"]\n[schedule]\nevery = "week"')
    return file


def reaches_the_audit(command, audit, cwd):
    """With the series held, the command comes back at once, and says whether it found it."""
    with locked(Path("runs") / Path(audit).stem):
        done = subprocess.run(["sh", "-ec", command], cwd=cwd, capture_output=True, text=True)
    return done.returncode == 0 and "Another call is at work" in done.stdout


def named(steps, start):
    (step,) = (step for step in steps if step.get("name", "").startswith(start))
    return step


def workflow_for(cli, croppers, *flags, name="a"):
    Path(f"{name}.toml").write_text(f'croppers = {croppers}\n[schedule]\nevery = "hour"')
    assert cli("schedule", f"{name}.toml", "--for", "github", "--out", ".", *flags).status == 0
    path = Path(f"cropaudit-{name}.yml")
    # GitHub documents `queue`, which actionlint 1.7 does not know yet.
    assert checker("actionlint", "-ignore", 'unexpected key "queue"', path) == (0, "")
    workflow = yaml.safe_load(path.read_text())
    path.unlink()
    return workflow, workflow["jobs"]["watch"]["steps"]


def test_the_workflow_passes_every_secret_of_every_recipe(cli):
    _, steps = workflow_for(cli, ["wagtail", "google-crop-hints", "center"], "--secret", "MINE")
    passed = named(steps, "Audit")["env"]
    for name in ("WAGTAIL_URL", "WAGTAIL_USER", "WAGTAIL_PASSWORD", "GOOGLE_API_KEY", "MINE"):
        assert passed[name] == f"${{{{ secrets.{name} }}}}"
    assert "cropaudit[browser] @" in named(steps, "Install")["run"]
    assert cli("schedule", "a.toml", "--for", "github", "--secret", "A }}: b").status == 2


def test_a_fresh_runner_has_only_the_quota_that_the_last_one_left(cli, monkeypatch, tmp_path):
    (first, steps), (second, others) = (workflow_for(cli, ["cloudinary"], name=name) for name in "ab")
    assert first["concurrency"] == second["concurrency"]
    restore, save = (step for step in steps if "ledger" in step.get("with", {}).get("path", ""))
    assert [restore, save] == [step for step in others if step in (restore, save)]
    assert steps.index(restore) < steps.index(named(steps, "Audit")) < steps.index(save)
    assert (save["if"], save["with"]["path"]) == ("always()", restore["with"]["path"])
    assert save["with"]["key"].startswith(restore["with"]["restore-keys"])

    def ledger_on(runner):
        state = named(steps, "Audit")["env"]["CROPAUDIT_STATE"]
        monkeypatch.setenv("CROPAUDIT_STATE", state.replace("${{ runner.temp }}", str(tmp_path / runner)))
        return Ledger(platform_folder("http://127.0.0.1", ""), Pacing(daily_quota=1))

    (used := ledger_on("one")).count_send(Entry("name", "trial", "1"))
    (used.folder / "sign-in.json").touch()
    (cached,) = Path("one").glob(save["with"]["path"].removeprefix("${{ runner.temp }}/"))
    shutil.copy(cached, (fresh := ledger_on("two")).folder)
    with pytest.raises(StopRun, match="quota"):
        fresh.wait_for_turn()


@pytest.mark.parametrize(
    ("listed", "installed"),
    [
        (None, "cropaudit @ there"),
        ("torch", "-r requirements.txt cropaudit @ there"),
        ("./cropaudit.whl", "-r requirements.txt"),
    ],
)
def test_the_workflow_installs_cropaudit_and_only_files_that_exist(cli, listed, installed):
    if listed:
        Path("requirements.txt").write_text(listed)
    step = named(workflow_for(cli, ["center"])[1], "Install")
    command = step["run"].replace("python -m pip install", "echo")
    given = dict.fromkeys(step.get("env", ()), "there")
    assert subprocess.check_output(["/bin/sh", "-c", command], env=given, text=True).strip() == installed


def test_systemd_accepts_the_units(cli, audit, tmp_path):
    assert cli("schedule", audit, "--for", "systemd", "--out", tmp_path / "units").status == 0
    service, timer = sorted((tmp_path / "units").iterdir())
    assert (service.suffix, timer.suffix) == (".service", ".timer")
    status, said = checker("systemd-analyze", "verify", service, timer)
    assert status == 0
    assert "cropaudit" not in said
    service.write_text(service.read_text(encoding="utf-8").replace("oneshot", "once"), encoding="utf-8")
    assert "cropaudit" in checker("systemd-analyze", "verify", service)[1]


def test_actionlint_accepts_the_workflow(cli, audit):
    cli("schedule", audit, "--for", "github", "--out", ".github/workflows", "--install", ".[models] 'a>=1'")
    (workflow,) = Path(".github/workflows").iterdir()
    assert checker("actionlint", workflow) == (0, "")


def test_the_workflow_runs_the_audit_and_keeps_its_series(cli, audit):
    steps = yaml.safe_load(cli("schedule", audit, "--for", "github").out)["jobs"]["watch"]["steps"]
    assert {step["with"]["path"] for step in steps if "path" in step.get("with", {})} == {
        f"runs/{Path(audit).stem}"
    }
    step = named(steps, "Audit")
    assert step["env"] == {"CROPAUDIT_WEBHOOK": "${{ secrets.CROPAUDIT_WEBHOOK }}"}
    assert reaches_the_audit(step["run"].replace("python", sys.executable, 1), audit, ".")


def test_the_cron_line_works_from_anywhere(cli, audit, tmp_path):
    line = cli("schedule", audit, "--for", "cron").out.splitlines()[-1]
    minute, *fields, command = line.split(" ", 5)
    assert (0 <= int(minute) < 60, fields) == (True, ["*"] * 4)
    # crontab(5): a bare % ends the command, and \% stands for %.
    command = re.split(r"(?<!\\)%", command)[0].replace(r"\%", "%")
    assert reaches_the_audit(command.removesuffix(" --quiet"), audit, tmp_path)


@pytest.mark.parametrize("example", sorted((ROOT / "pairs").glob("*.toml")), ids=lambda path: path.name)
def test_every_example_audit_file_can_be_scheduled(cli, example, monkeypatch):
    monkeypatch.chdir(ROOT)
    printed = cli("schedule", example)
    assert re.findall(r"^# ----- \S+\.(\w+)", printed.out, re.M) == ["cron", "service", "timer", "yml"]


def test_nothing_is_overwritten_and_a_workflow_needs_the_audit_in_reach(cli, audit, monkeypatch):
    cli("schedule", audit, "--for", "cron", "--out", "out")
    (written,) = Path("out").iterdir()
    written.write_text("edited")
    assert cli("schedule", audit, "--for", "cron", "--out", "out").status == 2
    assert written.read_text() == "edited"
    monkeypatch.chdir("out")
    assert "outside the current folder" in cli("schedule", f"../{audit}", "--for", "github").err


@pytest.mark.parametrize(
    ("cropper", "extra"),
    [("twitter", "[models]"), ("twitter+faces", "[models]"), ("unlearned:mine", "[models]"), ("center", "")],
)
def test_the_workflow_installs_what_the_cropper_needs(cli, monkeypatch, cropper, extra):
    monkeypatch.setenv("CROPAUDIT_OFFLINE", "1")
    Path("audit.toml").write_text(f'croppers = ["{cropper}"]\n[schedule]\nevery = "week"')
    steps = yaml.safe_load(cli("schedule", "audit.toml", "--for", "github").out)["jobs"]["watch"]["steps"]
    assert f"cropaudit{extra} @" in named(steps, "Install")["run"]


def test_a_job_is_told_where_its_cropper_is(cli, monkeypatch):
    monkeypatch.setenv("NODE_PATH", "/opt/my modules")
    Path("a.toml").write_text('croppers = ["sharp-attention+faces"]')
    made = {
        name: cli("schedule", "a.toml", "--for", name).out
        for name in ("cron", "systemd", "launchd", "github", "windows")
    }
    assert "'NODE_PATH=/opt/my modules'" in made["cron"]
    assert '"NODE_PATH=/opt/my modules"' in made["systemd"]
    assert plistlib.loads(made["launchd"].encode())["EnvironmentVariables"]["NODE_PATH"] == "/opt/my modules"
    assert "npm install sharp" in made["github"]
    assert f"-Execute '{sys.executable}'" in made["windows"]
