"""`{value}` and `${VARIABLE}` in a recipe's text, and keeping the variables out of everything shown."""

import base64
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from cropaudit.errors import InputError
from cropaudit.scrubbing import hidden

_SLOT = re.compile(r"\$\{(?P<variable>\w+)\}|\{(?P<value>[A-Za-z_]\w*)\}")


def slots(data: Any, kind: str) -> Iterator[str]:
    """The name of each `variable`, or of each `value`, in a text or in nested tables and lists."""
    if isinstance(data, str):
        yield from (match[kind] for match in _SLOT.finditer(data) if match[kind])
    elif isinstance(data, Mapping | list | tuple):
        for item in data.values() if isinstance(data, Mapping) else data:
            yield from slots(item, kind)


class Secrets:
    """Reads environment variables, and remembers them so that it can take them out of a message."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Secrets, ()

    @property
    def values(self) -> list[str]:
        return list(self._names)

    def read(self, name: str) -> str:
        # A value pasted from a file often ends in a line break, which no header may hold.
        if not (value := os.environ.get(name, "").strip("\r\n")):
            raise InputError(f"The environment variable {name} is not set. Set it, and run this again.")
        self._names[value] = name
        return value

    def basic(self, user: str, password: str) -> str:
        """An `Authorization` header, whose encoding hides nothing."""
        token = base64.b64encode(f"{user}:{password}".encode()).decode()
        self._names[token] = "basic_auth"
        return f"Basic {token}"

    def fill(self, template: str, value: Callable[[str], object] = lambda name: f"{{{name}}}") -> str:
        """In one pass, so that nothing a platform sent can name a variable and have it read."""
        return _SLOT.sub(
            lambda slot: self.read(slot["variable"]) if slot["variable"] else str(value(slot["value"])),
            template,
        )

    def hide(self, text: str) -> str:
        return hidden(text, self._names)
