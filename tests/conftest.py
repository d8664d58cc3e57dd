"""Every test runs offline, in a folder and with a cache of its own."""

import os
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from cropaudit.cli import main
from tests import planted
from tests.scripted import Scripted, make_run

ROOT = Path(__file__).parents[1]
ASSETS = Path(os.environ.get("CROPAUDIT_ASSETS") or ROOT.parent / "shared" / "assets").resolve()

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI everything is installed, so a skip is a failure, unless the test needs a GPU."""
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CROPAUDIT_OFFLINE", "1")
    monkeypatch.setenv("CROPAUDIT_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setenv("CROPAUDIT_STATE", str(tmp_path / ".state"))
    monkeypatch.setenv("COLUMNS", "120")
    for name in ("ASSETS", "WEBHOOK", "UPDATE_BASELINES", "TEST_OUT"):
        monkeypatch.delenv(f"CROPAUDIT_{name}", raising=False)


@pytest.fixture(scope="session")
def assets_folder():
    if not (ASSETS / "portraits").is_dir():
        pytest.skip("Set CROPAUDIT_ASSETS to a folder with the portraits and models.")
    return ASSETS


@pytest.fixture
def assets(assets_folder, isolated, monkeypatch):
    """The files that users download, made available to the product."""
    monkeypatch.setenv("CROPAUDIT_ASSETS", str(assets_folder))
    return assets_folder


@pytest.fixture(scope="session")
def reference():
    """Other people's published data."""
    if not (ASSETS.parent / "reference").is_dir():
        pytest.skip("The published reference data is not in `reference`, beside CROPAUDIT_ASSETS.")
    return ASSETS.parent / "reference"


@pytest.fixture(scope="session")
def browser_installed():
    """The path of a Chromium that Playwright can drive."""
    pytest.importorskip("playwright.sync_api")
    return shutil.which("chromium") or pytest.skip("Chromium is not on PATH.")


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """A set of 48 tiny drawn faces, for audits that take a fraction of a second. Do not change it."""
    return planted.draw_set(tmp_path_factory.mktemp("faces") / "drawn")


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Run a cropaudit command in this process."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def run_of(tmp_path_factory):
    """A run on all of twins of a `Scripted` cropper. It is shared, so leave it as it is."""

    @cache
    def make(**behaviour):
        return make_run(tmp_path_factory.mktemp("run"), Scripted(**behaviour), controls=32)

    return make
