"""A platform behind an upload form, judged by what a viewer sees."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlsplit

from cropaudit.core.geometry import Size
from cropaudit.croppers.base import Evidence, TrialFailed
from cropaudit.errors import InputError, StopRun, require
from cropaudit.files import read_json
from cropaudit.platforms.base import Platform
from cropaudit.platforms.capture import Capture
from cropaudit.platforms.chromium import chromium
from cropaudit.platforms.judging import Shown
from cropaudit.platforms.ledger import moment
from cropaudit.platforms.recipe import Limits, Pacing, SignIn, Window
from cropaudit.platforms.state import write_private
from cropaudit.platforms.tab import Tab
from cropaudit.platforms.upload import Upload

if TYPE_CHECKING:
    from playwright.sync_api import BrowserContext, Locator, Page

WATCH = "CROPAUDIT_WATCH"
_SIGN_IN_FORMAT = 1
_SIZES = {"desktop": Size(1280, 900), "phone": Size(390, 844)}
_CHALLENGE = (
    'iframe[src*="captcha" i]:not([src*="size=invisible"]), iframe[src*="challenges.cloudflare.com"], '
    'iframe[src*="arkoselabs"], #challenge-form, input[name*="captcha" i]'
)


class BrowserProbe(Platform):
    """Subclass this for a site that a recipe cannot describe.

    Set `url`. In `post`, `view` and `clean_up`, drive `self.page`, a Playwright page. Start
    `post` with `goto`, hand the canvas over with `attach`, and end `view` with `return self.capture(...)`.
    """

    browser = Window()
    limits = Limits()
    sign_in: SignIn | None = None
    visible = False
    _opened: contextlib.ExitStack | None = None
    _context: "BrowserContext"
    _tab: Tab | None = None
    _signing_in = False
    _tables: ClassVar = {"pacing": Pacing, "browser": Window, "limits": Limits, "sign_in": SignIn}

    @property
    def tab(self) -> Tab:
        assert self._tab, "There is no page before the first trial"
        return self._tab

    @property
    def page(self) -> "Page":
        return self.tab.page

    @property
    def sign_in_file(self) -> Path:
        return self.folder / "sign-in.json"

    def goto(self, address: str) -> None:
        """Load a page afresh; a path is taken to lie under `url`."""
        if self.page.goto(self.address(address)) is None:
            self.page.reload()  # Only the part after # changed, so the last trial may still be on show.
        if self.tab.status >= 400:
            raise TrialFailed(f"The page answered {self.tab.status}.")

    def attach(self, selector: str, upload: Upload) -> None:
        """Give the canvas to a file input, or to the file dialog that a button opens."""
        self._look_for_stop()
        target = self.page.locator(selector).first
        if target.evaluate("element => element.type === 'file'"):
            target.set_input_files({"name": upload.file, "mimeType": upload.mime, "buffer": upload.content()})
            return
        with self.page.expect_file_chooser() as dialog:
            target.click()
        dialog.value.set_files({"name": upload.file, "mimeType": upload.mime, "buffer": upload.content()})

    def capture(self, target: "str | Locator", upload: Upload) -> Shown:
        """A screenshot of the preview, once it shows this upload and has stopped changing."""
        previous = None if self.browser.reuses_previews else self.ledger.fact("preview")
        if isinstance(previous, str):
            owner, _, previous = previous.partition(" ")
            previous = None if owner == upload.name else previous
        look = Capture(self.tab, upload, self.secrets, previous, self.uncropped).wait(
            self.page.locator(target) if isinstance(target, str) else target,
            self.limits.timeout,
            self.browser.settle,
            self._look_for_stop,
        )
        self.ledger.remember("preview", f"{upload.name} {look.fingerprint}")
        return Shown(look.picture)

    def check(self) -> None:
        require("playwright", "browser", "The browser probe")
        super().check()
        if self.sign_in and not self.sign_in_file.exists() and not self._can_sign_in():
            raise InputError(
                f"{self.info.name} needs a sign-in. Run `cropaudit login` once, with the same recipe."
            )

    def open(self) -> None:
        super().open()
        saved = self.sign_in and self.sign_in_file.exists()
        state = read_json(self.sign_in_file, _SIGN_IN_FORMAT).get("state") if saved else None
        self._start(self.visible or os.environ.get(WATCH, "") not in ("", "0"), state)
        if self.sign_in and not saved:
            self.ledger.wait_out_hold()
            try:
                with self._at_sign_in():
                    self._sign_in_unattended(self.sign_in)
            except TrialFailed as failure:
                raise self._stop(f"The sign-in did not work. {failure}", failure.evidence) from None

    def close(self) -> None:
        try:
            super().close()
        finally:
            if self._opened:
                self._opened.close()
                self._opened = self._tab = None

    def login(self, patience: float) -> Path:
        """Show a browser, wait for its user to sign in, and save what keeps them signed in."""
        if not self.sign_in:
            raise InputError(f"{self.info.name} has no sign-in. Add [sign_in], with url and signed_in.")
        path = self.sign_in_file
        try:
            self._start(True, None)
            with self._at_sign_in():
                try:
                    self.page.goto(self.address(self.secrets.fill(self.sign_in.url)))
                    shown = self.page.locator(self.sign_in.signed_in).filter(visible=True)
                    shown.first.wait_for(timeout=patience * 1000)
                    self._save_sign_in()
                except Exception as error:
                    raise InputError(
                        f"Nothing was saved, because {self.sign_in.signed_in} never showed: "
                        f"{self.secrets.hide(self._explain(error))} Run it again, or correct signed_in."
                    ) from None
        finally:
            self.close()
        return path

    def _can_sign_in(self) -> bool:
        return False

    def _sign_in_unattended(self, sign_in: SignIn) -> None:
        """For a platform of one's own, where `_can_sign_in`."""

    def _start(self, visible: bool, state: Any) -> None:
        self._opened = contextlib.ExitStack()
        phone = self.browser.device == "phone"
        width, height = self.browser.size or _SIZES[self.browser.device]
        self._context = self._opened.enter_context(chromium(visible)).new_context(
            viewport={"width": width, "height": height},
            device_scale_factor=3 if phone else 1,
            is_mobile=phone,
            has_touch=phone,
            storage_state=state,
            accept_downloads=False,
            reduced_motion="reduce",
        )
        self._context.set_default_timeout(self.limits.timeout * 1000)

    def _save_sign_in(self) -> None:
        data = {"format": _SIGN_IN_FORMAT, "state": self._context.storage_state(indexed_db=True)}
        write_private(self.sign_in_file, json.dumps(data).encode())

    @contextlib.contextmanager
    def _at_sign_in(self) -> Iterator[None]:
        self._signing_in = True
        try:
            with self._during_upload():
                yield
        finally:
            self._signing_in = False

    @contextlib.contextmanager
    def _during_upload(self) -> Iterator[None]:
        from playwright.sync_api import Error

        try:
            if not (self._tab and self._tab.reset()):
                host = (urlsplit(self.address("")).hostname or "").removeprefix("www.")
                self._tab = Tab(self._context.new_page(), host)
        except Error:
            raise StopRun("The browser was closed. The same command resumes.") from None
        yield
        # A platform may renew its cookies as it is used.
        if self.sign_in and not self._signing_in and self.sign_in_file.exists():
            with contextlib.suppress(Error):
                self._save_sign_in()

    def _explain(self, error: Exception) -> str:
        if not type(error).__module__.startswith("playwright"):
            return super()._explain(error)
        # The lines after the first are a log, which quotes the page and what was typed.
        return str(error).partition("\n")[0].split(": ", 1)[-1].rstrip(".") + "."

    def _snapshot(self) -> Evidence | None:
        picture = self._tab and self._tab.screenshot(self.secrets)
        return Evidence(".png", picture) if picture else None

    def _look_for_stop(self) -> None:
        tab = self.tab
        if tab.page.is_closed():
            raise StopRun("The browser was closed. The same command resumes.")
        if tab.pause is not None:
            self.ledger.hold(pause := tab.pause)
            tab.pause = None
            when = f"after {moment(float(self.ledger.fact('hold') or 0))}" if pause else "later"
            text = f"The platform answered 429, too many requests. Raise the delay, and resume {when}."
        elif any(map(tab.shows, (_CHALLENGE, *self.browser.blocked))):
            text = (
                "The platform shows a CAPTCHA or a block, which cropaudit does not try to pass. "
                "Check that its terms allow this, or post by hand with `cropaudit pairs export`."
            )
        elif self._signed_out(tab):
            renew = (
                "run `cropaudit login` with this recipe" if self.sign_in else "add [sign_in] to the recipe"
            )
            automatic = self.sign_in and not self.sign_in_file.exists()
            text = "The sign-in has expired or is missing. " + (
                "The same command signs in again and resumes." if automatic else f"To resume, {renew}."
            )
        elif tab.status in (403, 451):
            text = (
                f"The platform refused with {tab.status}. The account may be blocked: look before resuming."
            )
        else:
            return
        raise self._stop(text, self._snapshot())

    def _signed_out(self, tab: Tab) -> bool:
        if self._signing_in or not self.sign_in:
            return tab.status == 401
        if self.sign_in.signed_out:
            return tab.status == 401 or tab.shows(self.sign_in.signed_out)
        here, form = (
            urlsplit(url) for url in (tab.page.url, self.address(self.secrets.fill(self.sign_in.url)))
        )
        at_form = (here.netloc, here.path.rstrip("/")) == (form.netloc, form.path.rstrip("/"))
        # Some sites sign in on their front page.
        return tab.status == 401 or (at_form and bool(form.path.strip("/")))

    def _stop(self, text: str, screenshot: Evidence | None) -> StopRun:
        if not screenshot:
            return StopRun(text)
        write_private(path := self.folder / "stopped.png", screenshot.content)
        return StopRun(f"{text} The page then: {path}")
