"""What is kept for each platform outside any run, where only its owner can read it."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from cropaudit.errors import InputError
from cropaudit.files import replacing


def state_folder() -> Path:
    return Path(os.environ.get("CROPAUDIT_STATE") or platformdirs.user_state_dir("cropaudit")).expanduser()


def platform_folder(address: str, written: str) -> Path:
    """One folder a host, so that all recipes for a platform share its quota and its sign-in.

    `written` is the address with no variable filled in, for the error.
    """
    try:
        parts = urlsplit(address)
        host, port = parts.hostname if parts.scheme in ("http", "https") else None, parts.port
    except ValueError:
        host = port = None
    if not host:
        raise InputError(f"The url {written} is not a web address. Write one like https://example.org.")
    root = state_folder().resolve() / "platforms"
    root.mkdir(0o700, parents=True, exist_ok=True)
    folder = root / (re.sub(r"[^\w.-]|^\.", "_", host) + (f"_{port}" if port else ""))
    folder.mkdir(0o700, exist_ok=True)
    return folder


def write_private(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.touch(0o600)
        scratch.write_bytes(content)
