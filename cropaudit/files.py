"""What every stored file shares: whole-or-nothing writes, checksums and a format version."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cropaudit.errors import InputError, StopRun


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only when the block ends well."""
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        try:
            scratch.replace(path)
        except PermissionError as error:
            # Windows cannot replace a file that a program has open, and Excel keeps a CSV file open.
            raise StopRun(
                f"Cannot replace {path}: {error.strerror}. If it is open in Excel or another program, close "
                "it there. Then run the same command again."
            ) from error
    finally:
        scratch.unlink(missing_ok=True)


def writable(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def in_or_here(folder: Path, name: str) -> Path:
    """The default place of a file made from `folder`: in it, or in the current one if it is read-only."""
    return folder / name if writable(folder) else Path(name)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def check_format(found: object, supported: int, where: object) -> None:
    """Refuse a file that a newer cropaudit wrote, before anything else in it is trusted."""
    if type(found) is not int or found < 1:
        raise InputError(f"{where} has no valid `format` number ({found!r}); this version reads {supported}.")
    if found > supported:
        raise InputError(
            f"{where} has format {found}, which is newer than this cropaudit reads ({supported}). "
            "Upgrade cropaudit to open it."
        )


def read_json(path: Path, supported: int) -> dict[str, Any]:
    """Read a JSON object that carries a `format` of at most `supported`."""
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}. Restore it from a copy.") from error
    check_format(data.get("format") if isinstance(data, dict) else None, supported, path)
    return dict(data)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
