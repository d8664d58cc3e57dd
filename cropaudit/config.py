"""The one reader for TOML files (audit files, protocols, recipes) and the base of their models."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, ValidationError, model_validator

from cropaudit.core.geometry import Size
from cropaudit.errors import InputError, invalid, unknown

MAX_BYTES = 1_000_000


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


def _read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(raw) > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes // 1_000_000} MB. Is it the right file?")
    return raw


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """A text file as spreadsheets save it: by its byte-order mark, or else as UTF-8 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(
        _read_bytes(path, max_bytes), user_encodings=["utf-8", "windows-1252"]
    ).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path} is damaged, or is not text in a known encoding. Save it as UTF-8.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_read_bytes(path, MAX_BYTES).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8, as TOML must be. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Text needs straight quotes, as in faces = "twins", '
            "a path with backslashes needs single ones, and spaces must be plain ones."
        ) from error


def _size(value: Any) -> Size:
    return Size.parse("x".join(map(str, value)) if isinstance(value, list | tuple) else str(value))


SizeSetting = Annotated[Size, PlainValidator(_size), PlainSerializer(str)]
