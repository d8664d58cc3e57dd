"""Find and start a Chromium: from a setting, from PATH, Playwright's own, or an installed Chrome or Edge."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cropaudit.errors import InputError, require

if TYPE_CHECKING:
    from playwright.sync_api import Browser

SETTING = "CROPAUDIT_CHROMIUM"
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_WINDOWS_ROOTS = ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")
_ON_WINDOWS = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")
_ON_MACOS = [f"/Applications/{app}.app/Contents/MacOS/{app}" for app in ("Google Chrome", "Microsoft Edge")]
_HOW = (
    "Install one with `python -m playwright install chromium` or your system's package manager "
    f"(`apt install chromium`), or set {SETTING} to a Chromium, Chrome or Edge program."
)
_TRACING = ("DEBUG", "DEBUG_FILE", "PWDEBUG")


def find_chromium(playwrights: str) -> str:
    """`playwrights` is where Playwright would have put its own."""
    if setting := os.environ.get(SETTING):
        if not (found := shutil.which(Path(setting).expanduser())):
            raise InputError(f"{SETTING} is {setting}, which is not a program that can be run. {_HOW}")
        return found
    roots = list(filter(None, map(os.environ.get, _WINDOWS_ROOTS)))
    installed = [*(str(Path(root, program)) for program in _ON_WINDOWS for root in roots), *_ON_MACOS]
    if not (found := next(filter(None, map(shutil.which, (*_NAMES, playwrights, *installed))), None)):
        raise InputError(f"No Chromium was found. {_HOW}")
    return found


def has_screen() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


@contextmanager
def chromium(visible: bool = False) -> Iterator["Browser"]:
    api = require("playwright.sync_api", "browser", "The browser probe")
    if visible and not has_screen():
        raise InputError("A visible browser needs a screen, and DISPLAY is not set. Run this on a desktop.")
    # Playwright's debug log would print everything that is typed, passwords included.
    hidden = {name: os.environ.pop(name) for name in _TRACING if name in os.environ}
    try:
        driver = api.sync_playwright().start()
    finally:
        os.environ.update(hidden)
    try:
        program = find_chromium(driver.chromium.executable_path)
        # With no screen, the GPU is emulated, which costs several times the CPU of drawing directly.
        flags = [] if visible else ["--disable-gpu"]
        try:
            browser = driver.chromium.launch(executable_path=program, headless=not visible, args=flags)
        except api.Error as error:
            raise InputError(f"{program} did not start: {error.message.splitlines()[0]}. {_HOW}") from None
        try:
            yield browser
        finally:
            with suppress(api.Error):
                browser.close()
    finally:
        driver.stop()
