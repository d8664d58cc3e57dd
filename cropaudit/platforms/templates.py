"""`{value}` and `${VARIABLE}` in a recipe's text, and keeping the variables out of everything shown."""

import base64
import html
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import quote_plus

from cropaudit.errors import InputError

_SLOT = re.compile(r"\$\{(?P<variable>\w+)\}|\{(?P<value>[A-Za-z_]\w*)\}")
_SHORT = 4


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
        values = sorted(self._names, key=len, reverse=True)
        pattern = "|".join(f"({_however_spelt(value)})" for value in values)

        def name(found: re.Match[str]) -> str:
            return f"${{{self._names[values[(found.lastindex or 1) - 1]]}}}"

        return re.sub(pattern, name, text, flags=re.IGNORECASE) if values else text


def _however_spelt(value: str) -> str:
    """Letter by letter, since each URL, JSON or HTML encoder escapes a different set of them."""
    letters = []
    for letter in value:
        spellings = {letter, quote_plus(letter), html.escape(letter), f"&#{ord(letter)};", f"\\{letter}"}
        spellings |= {json.dumps(letter)[1:-1], repr(letter)[1:-1], f"\\u{ord(letter):04x}"}
        spellings.add("".join(f"%{byte:02x}" for byte in letter.encode(errors="replace")))
        letters.append(f"(?:{'|'.join(map(re.escape, sorted(spellings, key=len, reverse=True)))})")
    # A short value is hidden only as a word of its own, or it would riddle every message.
    return "".join(letters) if len(value) >= _SHORT else rf"(?<!\w){''.join(letters)}(?!\w)"
