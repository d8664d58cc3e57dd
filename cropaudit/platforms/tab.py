"""One browser tab, and what has been seen on its network."""

import contextlib
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from cropaudit.platforms.replies import retry_after
from cropaudit.platforms.templates import Secrets

if TYPE_CHECKING:
    from playwright.sync_api import Page, Request, Response

SCREENSHOT_MILLISECONDS = 10_000
_TYPED = "textarea, input:not([type=file], [type=submit], [type=button], [type=checkbox], [type=radio])"


class Tab:
    def __init__(self, page: "Page", host: str | None) -> None:
        self.page, self._host = page, host
        self.status = 200
        """Of the page itself, or of a reply that a step waited for."""
        self.pause: float | None = None
        """Set once the platform has said "too many requests"."""
        self.loading: set[str] = set()
        self.broken: set[str] = set()
        self._crashed = False
        page.on("crash", lambda _: setattr(self, "_crashed", True))
        page.on("request", self._asked)
        page.on("response", self._answered)
        page.on("requestfinished", lambda request: self.loading.discard(request.url))
        page.on("requestfailed", self._failed)
        page.on("dialog", lambda dialog: dialog.accept())

    def reset(self) -> bool:
        """Start a trial; false if the tab is past using. A new tab each time would triple the CPU."""
        self.status = 200
        self.loading.clear()
        self.broken.clear()
        return not (self._crashed or self.page.is_closed())

    def _asked(self, request: "Request") -> None:
        if request.resource_type == "image":
            self.loading.add(request.url)
            self.broken.discard(request.url)

    def _failed(self, request: "Request") -> None:
        self.loading.discard(request.url)
        self.broken.add(request.url)

    def _answered(self, response: "Response") -> None:
        request = response.request
        if response.status >= 400:
            self.broken.add(response.url)
        if request.is_navigation_request() and request.frame == self.page.main_frame:
            self.note(response)
        elif response.status == 429 and f".{urlsplit(response.url).hostname}".endswith(f".{self._host}"):
            self.pause = retry_after(response.headers)

    def note(self, response: "Response") -> None:
        self.status = response.status
        if response.status == 429:
            self.pause = retry_after(response.headers)

    def shows(self, selector: str) -> bool:
        from playwright.sync_api import Error

        try:
            return self.page.locator(selector).filter(visible=True).count() > 0
        except Error as error:
            if "selector" in error.message:
                raise
            return False  # The page is being replaced.

    def screenshot(self, secrets: Secrets) -> bytes | None:
        """The window, with secrets and everything typed covered."""
        from playwright.sync_api import Error

        with contextlib.suppress(Error):
            mask = [self.page.locator(_TYPED), *map(self.page.get_by_text, secrets.values)]
            return self.page.screenshot(mask=mask, mask_color="#777", timeout=SCREENSHOT_MILLISECONDS)
        return None
