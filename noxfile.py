"""`nox` checks everything; `nox -l` lists the other sessions."""

import os
import shutil
from pathlib import Path

import nox

nox.options.sessions = ["check"]
nox.options.default_venv_backend = "venv"
nox.options.reuse_venv = "yes"

EXTRAS = "models,browser,generate,cluster"
EVERYTHING = f".[{EXTRAS},dev]"
# Between them, these use every dependency.
QUICK = [
    "tests/test_tables.py",
    "tests/test_assets.py",
    "tests/images",
    "tests/design/test_settings.py",
    "tests/cli/test_commands.py",
    "tests/stats/test_estimate.py",
    "tests/tone/test_agreement.py",
    "tests/faces/test_person_mask.py",
    "tests/locate/test_locate_command.py",
    "tests/croppers/test_classic.py",
    "tests/croppers/test_timm.py",
    "tests/facebuild/test_generation.py",
    "tests/report/test_composition.py",
    "tests/annotate/test_web_app.py",
    "tests/platforms/test_service.py",
    "tests/platforms/test_browser.py::test_login_saves_a_private_sign_in_and_its_expiry_stops_the_run",
    "tests/execution/test_cluster.py::test_a_commands_script_travels",
    "tests/stored/test_release.py",
]


def _lint(session: nox.Session) -> None:
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


def _chromium(session: nox.Session) -> None:
    """Put a `chromium` on the session's PATH, fetching Playwright's if the machine has none."""
    link = Path(session.bin) / "chromium"
    if shutil.which("chromium") or link.exists() or os.environ.keys() & {"CI", "CROPAUDIT_OFFLINE"}:
        return
    if not os.environ.get("CROPAUDIT_ASSETS"):  # It stands for "do not use the public download hosts".
        session.run("playwright", "install", "--no-shell", "chromium", success_codes=[0, 1])
    code = (
        "from cropaudit.platforms.chromium import chromium, find_chromium\n"
        "with chromium() as browser: print(find_chromium(browser.browser_type.executable_path))"
    )
    program = session.run("python", "-c", code, silent=True, stderr=None, success_codes=[0, 1])
    if program and str(program).strip():
        link.symlink_to(str(program).strip())
    else:
        session.warn("No Chromium could be started, so the browser tests will be skipped.")


def _tests(session: nox.Session) -> None:
    _chromium(session)
    session.run("python", "-m", "tools.platforms", "install")
    # One process a core already fills the machine; more threads would only wait for each other.
    session.run("pytest", "-n", "auto", "--dist", "loadfile", *session.posargs, env={"OMP_NUM_THREADS": "1"})


@nox.session
def check(session: nox.Session) -> None:
    """Lint, types and tests in one environment, so that PyTorch is installed once."""
    session.install("-e", EVERYTHING)
    _lint(session)
    session.run("lint-imports", "--no-cache")
    session.run("mypy")
    _tests(session)


@nox.session
def lint(session: nox.Session) -> None:
    """Ruff on all code."""
    session.install("ruff")
    _lint(session)


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy on the package."""
    session.install("-e", EVERYTHING)
    session.run("mypy")


@nox.session
def tests(session: nox.Session) -> None:
    """The tests. Arguments after -- go to pytest."""
    session.install("-e", EVERYTHING)
    _tests(session)


@nox.session
def lowest(session: nox.Session) -> None:
    """The quick tests, or those named after --, on the lowest versions that pyproject.toml allows."""
    project = nox.project.load_toml("pyproject.toml")["project"]
    extras = (project["optional-dependencies"][extra] for extra in EXTRAS.split(","))
    floors = {name.replace(">=", "==") for names in (project["dependencies"], *extras) for name in names}
    session.install("uv")  # pip would download release after release to find what suits the floors.
    session.run_install("uv", "pip", "install", "-e", f".[{EXTRAS},test]", *sorted(floors))
    _chromium(session)
    session.run("pytest", *(session.posargs or QUICK))


@nox.session
def demo(session: nox.Session) -> None:
    """The demo, on the base install."""
    session.install(".")
    session.run("cropaudit", "demo", *session.posargs)


@nox.session
def twins(session: nox.Session) -> None:
    """Render the `twins` face set."""
    session.install("--no-deps", "-r", "tools/twins/requirements.txt")  # anny would bring PyTorch.
    session.run("python", "-m", "tools.twins", *session.posargs)


def _study(name: str, command: str, extras: str, about: str) -> None:
    def session(session: nox.Session) -> None:
        session.install("-e", f".[{extras}]" if extras else ".")
        session.run("python", "-m", *f"tools.{command}".split(), *session.posargs)

    session.__doc__ = about
    nox.session(session, name=name)


_study(
    "league", "league", "models", "Audit every cropper, and write the league's pages. Give --wider FOLDER."
)
_study("causes", "causes", "models", "Run the protocol `why` on london, for twitter and five others.")
_study("remedies", "remedies", "models", "Measure each remedy. Give the folder of WIDER.")
_study("calibration", "calibration", "", "Simulate false alarms, coverage, power and alerts.")
_study("library", "library_study", "models", "Check the audit of a library of photographs.")
_study(
    "detection", "detection_study", "", "Measure which faces the detector finds. Give the folder of WIDER."
)
_study("tone_study", "tone_study", "", "Measure the skin-tone estimators on the built-in sets.")
_study("benchmark", "benchmark", "models,cluster", "Measure each speed figure beside its baseline.")
_study("benchmark_import", "benchmark_import", "", "Measure the speed and memory of `faces import`.")
_study(
    "wagtail", "platforms wagtail", "browser", "Start a real Wagtail site, and audit it through the browser."
)
