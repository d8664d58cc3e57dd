"""The one reader for TOML files (audit files, protocols, recipes) and the base of their models."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import charset_normalizer
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, ValidationError, model_validator

from cropaudit.core.geometry import Size
from cropaudit.errors import InputError, invalid, unknown

MAX_BYTES = 1_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


class Model(BaseModel):
    """Frozen settings that refuse a misspelt key and suggest the right one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    raise unknown("key", str(key), known)
        return data

    @classmethod
    def parse(cls, data: Mapping[str, Any], where: object) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise invalid(error, str(where)) from None


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """A text file as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252."""
    try:
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(raw) > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes // 1_000_000} MB. Is it the right file?")
    # With a free choice, a short file in a Western code page is often taken for another script.
    match = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path} is damaged, or is not text in a known encoding. Save it as UTF-8.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path).replace("\r\n", "\n").replace("\r", "\n"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Text needs straight quotes, as in faces = "twins", '
            "a path with backslashes needs single ones, and spaces must be plain ones."
        ) from error


def _size(value: Any) -> Size:
    return Size.parse("x".join(map(str, value)) if isinstance(value, list | tuple) else str(value))


SizeSetting = Annotated[Size, PlainValidator(_size), PlainSerializer(str)]
