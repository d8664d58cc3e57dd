"""Take secrets, and this machine's paths, out of text that is to be stored or sent."""

import base64
import html
import json
import os
import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote_plus, unquote

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|BEARER|COOKIE|HOOK|DSN|_PWD?$|\bPWD=", re.IGNORECASE
)
_SYSTEM_NAME = re.compile(
    r"(LANG|LC_|TERM|LS_|XDG_|SSH_|DBUS_|CONDA_|VIRTUAL_ENV|PYTEST_|PYTHON|CROPAUDIT_|GITHUB_|RUNNER_|CI_)"
    r"|\w*(PATH|PWD|HOME|DIR|VERSION)$|(USER|USERNAME|LOGNAME|HOSTNAME)$"
)
_ADDRESS = re.compile(r"[\w+]+://(?:([^/]*)@)?[^/?]*(.*)", re.DOTALL)
_LETTER = re.compile(r"%[0-9a-f]{2}|\\(?:x..|u....|[nrt])|&#?\w+;|([a-z0-9])", re.IGNORECASE | re.ASCII)
"""Group 1 is a letter or digit that is not part of an escape."""
_CUT = re.compile(r"\.\.\.|…|\*\*\*")
_SHORT, _PIECE, _WORD = 4, 8, 12
HIDDEN = "[hidden]"
_VALUE = r"""(?!\$\{|\[hidden|\{\w+\})(?:(?<=:)[^/\s]+(?=@)|[^\s"'&#,;)}\\]+)"""
_NAMED = r"[\w-]*(?:key|token|secret|passw(?:or)?d|credential|auth(?:orization)?|signature|session)s?"
_IN_PLACE = [
    re.compile(rf"""(?P<place>(?:{pattern})["']?){_VALUE}""", re.IGNORECASE)
    for pattern in (
        rf"[?&;](?:{_NAMED}|sig|s|code)=",
        r"[?&][\w.%\[\]-]+=(?=[\w%.~+/=-]{12})",
        r"://[^/\s:@]+:(?=[^/\s@]+@)",
        r"\b(?:Bearer|Basic) +(?=\S*[\d=]|\S{16})",
        rf"""(?<![\w-])(?:{_NAMED}|x-[\w-]+)["']?(?:: *|["'], *b?(?=["']))b?["']?"""
        r"""(?:(?:bearer|basic|token) +)?+(?=\S*\d|[\w+/=.-]{12})""",
        rf"(?<!\S)--?{_NAMED}[= ](?!-)",
        rf"(?<!\S){_NAMED}=",
        r"""(?<!\S)(?:-u|--user)[= ]["']?[^\s:]{2,}:(?![/\\])""",
    )
]
"""Where a value is a secret by its place: in a URL, a header or a command line."""
_COOKIES = re.compile(r"""(\bcookie["']?: *["']?)(?!\$\{)\w[^"'\n]*""", re.IGNORECASE)
_PATH_START = re.compile(r"(?:(?<=file://)|(?<![\w/.…~}\]]))(?:/(?!/)|[A-Za-z]:[\\/])")
_SYSTEM_FOLDERS = ("/bin/", "/dev/", "/etc/", "/proc/", "/usr/")


def scrubbed(text: str) -> str:
    """The environment's secrets become `${NAME}`: whole, escaped, in base64, or in part.

    A value that only its place marks as a secret, such as a header's, becomes `HIDDEN`.
    """
    whole, parts = _secrets(tuple(os.environ.items()))
    text = hidden(text, whole)
    for letters, name, shortest in parts:
        text = _without_parts(text, letters, f"${{{name}}}", shortest)
    for pattern in _IN_PLACE:
        text = pattern.sub(rf"\g<place>{HIDDEN}", text)
    return _COOKIES.sub(rf"\1{HIDDEN}", text)


def shareable(text: str) -> str:
    """With no secret, and of each absolute path only its last part, as in …/crop.py."""
    text, done, kept = scrubbed(text), 0, []
    for found in _PATH_START.finditer(text):
        start = found.start()
        if start < done or text.startswith(_SYSTEM_FOLDERS, start):
            continue
        # A folder's name may hold spaces, so the disk says how far the path goes.
        ends = [start + each.end() for each in re.finditer(r"[\\/]", text[start : start + 1000])][1:]
        if real := list(takewhile(lambda end: os.path.isdir(text[start:end]), ends)):  # noqa: B023, PTH112
            deeper = re.match(r"""(?:[^\s"'\\/]*[\\/])*""", text[real[-1] :])
            kept += [text[done:start], "…/"]
            done = real[-1] + (deeper.end() if deeper else 0)
    return "".join([*kept, text[done:]])


def from_here(path: Path | str) -> str:
    """A path to print in something that is shared: from the current folder, if it lies below that."""
    whole = Path(path)
    return str(whole.relative_to(Path.cwd())) if whole.is_relative_to(Path.cwd()) else shareable(str(path))


def restored(spec: str) -> str:
    """A stored spec, with the secrets that `scrubbed` took out of it."""
    names = {f"${{{name}}}": value for value, name in _secrets(tuple(os.environ.items()))[0].items()}
    return re.sub(r"\$\{\w+\}", lambda found: names.get(found[0], found[0]), spec)


def hidden(text: str, names: Mapping[str, str]) -> str:
    """`names` gives each secret value's name. Only whole values are found, however they are spelt."""
    values = tuple(sorted(names, key=len, reverse=True))
    if not values:
        return text
    return _any_of(values).sub(lambda found: f"${{{names[values[(found.lastindex or 1) - 1]]}}}", text)


@lru_cache(maxsize=1)
def _secrets(environment: tuple[tuple[str, str], ...]) -> tuple[dict[str, str], list[tuple[str, str, int]]]:
    """Nobody declares a cropper's secrets, so a value is taken for one by its name or by its look."""
    whole, parts = {}, []
    for name, value in environment:
        for secret, shortest in _secrets_in(name, value.strip()):
            whole[secret] = name
            # In a header a token is often encoded, along with whatever stands before it.
            encoded = (base64.b64encode(os.fsencode(secret)[skip:]).decode() for skip in range(3))
            parts += [(_letters(form), name, shortest) for form in (secret, *encoded)]
    return whole, parts


def _secrets_in(name: str, value: str) -> Iterator[tuple[str, int]]:
    """Each secret of a variable, with the fewest letters of it that are hidden when they might be a word."""
    if len(value) < _SHORT or value.lower() in ("true", "false", "none") or _is_path(value):
        return
    if address := _ADDRESS.fullmatch(value):
        if password := (address[1] or "").rpartition(":")[2]:
            yield from ((form, _PIECE) for form in (password, unquote(password)))
        value = address[2]
    if _SECRET_NAME.search(name) and (not address or len(value) >= _PIECE):
        yield value, _PIECE
    elif not _SYSTEM_NAME.match(name) and (" " not in value or _SECRET_NAME.search(value)):
        # A header, a connection string or JSON holds its secret among ordinary words.
        for word in re.split(r"[\s;,:=\"']+", value) if " " in value else [value]:
            if _stands_out(_letters(word), _WORD):
                yield word, _WORD


def _is_path(value: str) -> bool:
    return os.path.isabs(value) and os.path.exists(value.split(os.pathsep)[0])  # noqa: PTH110, PTH117 (never raise)


def _stands_out(letters: str, shortest: int) -> bool:
    """Whether it is unlikely to be an ordinary word or number."""
    return len(letters) >= (shortest if letters.isalpha() or letters.isdigit() else _PIECE)


def _letters(text: str) -> str:
    return "".join(_LETTER.findall(text)).lower()


def _without_parts(text: str, secret: str, name: str, shortest: int) -> str:
    """Only letters and digits are compared, so that neither escapes nor line breaks hide a part."""
    places = [found.start() for found in _LETTER.finditer(text) if found[1]]
    letters = _letters(text)
    spans = [(a, b) for a, b in _shared(letters, secret) if _stands_out(letters[a:b], shortest)]
    cuts = {bisect(places, cut.start()) for cut in _CUT.finditer(text)}
    for cut in cuts if len(secret) >= _PIECE else ():
        # A shortened repr keeps the two ends, each of which may be too short to tell from chance elsewhere.
        for length in range(_SHORT - 1, _WORD):
            if letters.endswith(secret[:length], 0, cut):
                spans.append((cut - min(length, len(secret)), cut))
            if letters.startswith(secret[-length:], cut):
                spans.append((cut, cut + min(length, len(secret))))
    kept, done = [], 0
    for start, end in sorted(spans):
        if places[start] >= done:
            kept += [text[done : places[start]], name]
        done = max(done, places[end - 1] + 1)
    return "".join([*kept, text[done:]])


def _shared(letters: str, secret: str) -> Iterator[tuple[int, int]]:
    """Each stretch of `letters` that is made of overlapping pieces of `secret`."""
    start = end = 0
    for at in range(len(letters) - _PIECE + 1):
        if letters[at : at + _PIECE] in secret:
            if at >= end:
                yield start, end
                start = at
            end = at + _PIECE
    yield start, end


@lru_cache(maxsize=8)
def _any_of(values: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(f"({_however_spelt(value)})" for value in values), re.IGNORECASE)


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
