"""Wait for an upload's own preview, and take a screenshot of it.

An empty box, a picture still on its way and the previous upload would each pass for an answer. So would
a screenshot taken as the page changes, with one moment's outline and the next one's pixels: two must agree.
"""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cropaudit.croppers.base import TrialFailed
from cropaudit.platforms.judging import Shown, judge
from cropaudit.platforms.tab import SCREENSHOT_MILLISECONDS, Tab
from cropaudit.platforms.templates import Secrets
from cropaudit.platforms.upload import NAME, Upload

if TYPE_CHECKING:
    from playwright.sync_api import Locator

_INSPECT = Path(__file__).with_name("preview.js").read_text(encoding="utf-8").partition("\n")[2]
_POLL_MILLISECONDS = 100


class Look(NamedTuple):
    picture: bytes
    sources: tuple[str, ...]

    @property
    def fingerprint(self) -> str | None:
        """`None` for a preview drawn by a script, which has no address to be stale at."""
        address = "".join(self.sources).encode()
        return hashlib.sha256(address + self.picture).hexdigest() if address else None


@dataclass(frozen=True)
class Capture:
    tab: Tab
    upload: Upload
    secrets: Secrets
    previous: object
    """The fingerprint of the last upload's preview, if that must not come again."""
    uncropped: bool

    def wait(
        self, target: "Locator", timeout: float, settle: float, look_for_stop: Callable[[], None]
    ) -> Look:
        from playwright.sync_api import Error

        deadline = time.monotonic() + timeout
        steady, since = None, 0.0
        while True:
            look_for_stop()
            asked = time.monotonic()
            try:
                look = self._look(target)
                self._check(look)
            except (TrialFailed, Error) as error:
                # A page may replace or hide the element at any moment, but no wait mends a selector.
                steady, problem = None, str(error).splitlines()[0]
                if isinstance(error, Error) and "selector" in problem:
                    raise
            else:
                if look != steady:
                    steady, since, problem = look, asked, "It kept changing."
                elif asked - since >= settle:
                    return look
            # A preview that came in time is given the chance to settle.
            if (since if steady else asked) > deadline:
                raise TrialFailed(f"This upload's preview did not appear in {timeout:g} s. {problem}")
            self.tab.page.wait_for_timeout(max(_POLL_MILLISECONDS, 500 * settle if steady else 0))

    def _look(self, target: "Locator") -> Look:
        shown = target.filter(visible=True)
        if not shown.count():
            raise TrialFailed("Nothing visible matches the selector.")
        found = shown.first.evaluate_handle(_INSPECT)
        facts = found.evaluate("found => found.facts")
        sources = tuple(facts["sources"])
        if facts["scrolls"]:
            raise TrialFailed("It does not fit the box that scrolls around it. Enlarge [browser] size.")
        if not facts["loaded"] or set(sources) & (self.tab.loading | self.tab.broken):
            raise TrialFailed("The element shows no picture that has loaded.")
        frame = found.get_property("frame").as_element()
        assert frame is not None
        # Only text inside the preview: a cover for text behind it would hide the picture.
        mask = [shown.first.get_by_text(value) for value in self.secrets.values]
        picture = frame.screenshot(
            animations="disabled", mask=mask, mask_color="#777", timeout=SCREENSHOT_MILLISECONDS
        )
        return Look(picture, sources)

    def _check(self, look: Look) -> None:
        names = set(NAME.findall(" ".join(look.sources)))
        if names and self.upload.name not in names:
            raise TrialFailed("The element still shows another upload.")
        if not names and look.fingerprint and look.fingerprint == self.previous:
            raise TrialFailed(
                "The element still shows the previous upload. If the platform gives equal previews "
                "one address, set reuses_previews = true."
            )
        # An ambiguous preview is of this canvas, so waiting longer would not help.
        if not self.upload.locate(look.picture).ambiguous:
            judge(self.upload, Shown(look.picture), self.uncropped)
