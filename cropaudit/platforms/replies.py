"""Read a value, a box or a pause out of a platform's reply."""

import email.utils
import json
import re
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import jmespath

from cropaudit.core.geometry import Box
from cropaudit.croppers.answers import checked
from cropaudit.croppers.base import TrialFailed
from cropaudit.platforms.recipe import Source
from cropaudit.platforms.templates import Secrets

_EXCERPT, _SEARCHED = 160, 100_000
_LONGEST_PAUSE = 7 * 86_400


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """Named in lower case."""
    body: bytes

    def excerpt(self, secrets: Secrets) -> str:
        shape = self._shape() if self.status < 300 else None
        # Cutting first could leave half a secret, which would no longer be recognised.
        text = " ".join(secrets.hide(shape or self.body[:_SEARCHED].decode(errors="replace")).split())
        text = text[:_EXCERPT] + "..." * (len(text) > _EXCERPT)
        return text if shape else repr(text)

    def _shape(self) -> str | None:
        """JSON without its values, one of which may be a token that the platform has just issued."""
        try:
            data = json.loads(self.body)
        except (ValueError, RecursionError):
            return None
        return f"JSON with the keys {list(data)}" if isinstance(data, dict) else "JSON that is not an object"

    def search(self, expression: str, secrets: Secrets) -> Any:
        try:
            data = json.loads(self.body)
        except (ValueError, RecursionError):
            raise TrialFailed(f"The reply is not JSON: {self.excerpt(secrets)}") from None
        if (found := jmespath.search(expression, data)) is None:
            raise TrialFailed(f"The reply has nothing at {expression}: {self.excerpt(secrets)}")
        return found

    def read(self, source: Source, secrets: Secrets) -> object:
        if source.json_path:
            return self.search(source.json_path, secrets)
        return self.headers.get(str(source.header).lower())

    def cause(self, source: Source, secrets: Secrets) -> str | None:
        """The service's own word on what went wrong, if it gave one."""
        try:
            return repr(secrets.hide(narrowed("error", self.read(source, secrets), source)))
        except TrialFailed:
            return None


def narrowed(name: str, found: object, source: Source) -> str:
    """A value to save: all of it, or the last group of the source's pattern."""
    if not isinstance(found, str | int) or found == "":
        raise TrialFailed(f"There is no text or number to save as {name}.")
    if not source.pattern:
        return str(found).strip()
    if not (match := re.search(source.pattern, str(found))):
        raise TrialFailed(f"The pattern for {name} does not match the text that was found.")
    return match[match.lastindex or 0]


def box_in(found: Any, canvas: tuple[int, int]) -> Box:
    """Besides the forms that any cropper may give, two corners by name, or a polygon's vertices."""
    try:
        if isinstance(found, list) and found and all(isinstance(vertex, dict) for vertex in found):
            # Google leaves out a coordinate that is 0.
            xs, ys = ([vertex.get(axis, 0) for vertex in found] for axis in "xy")
            found = [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]
        elif isinstance(found, dict) and {"left", "top", "right", "bottom"} <= set(found):
            left, top = found["left"], found["top"]
            found = [left, top, found["right"] - left, found["bottom"] - top]
    except TypeError:
        raise TrialFailed("The box's coordinates are not numbers.") from None
    return checked(found, canvas).box


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a reply asks to wait, given as a number or a date; 0 if it asks for none."""
    text = headers.get("retry-after", "").strip()
    try:
        if re.fullmatch(r"\d+(\.\d+)?", text):
            seconds = float(text)
        else:
            seconds = email.utils.mktime_tz(email.utils.parsedate_tz(text)) - time.time()  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), _LONGEST_PAUSE)
