"""Gather an audit's settings: a protocol, then an audit file, then flags, each over the one before."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cropaudit.config import read_toml
from cropaudit.design.settings import FIELDS, Canvas, Options, Settings
from cropaudit.errors import InputError, unknown
from cropaudit.faces.set_files import BUILTIN
from cropaudit.files import check_format

FORMAT = 1
PROTOCOLS = Path(__file__).parent / "protocols"
_PLANNING_KEYS = {"protocol", "block", "controls", "tilts"}
_NEVER_CARRIED = {"faces", "croppers", "backdrops", "until_decided", "library", "labels", "columns"}
_KEYS = (*FIELDS, "format", "schedule", "alerts")


@dataclass(frozen=True)
class Audit:
    settings: Settings
    options: Options
    schedule: Mapping[str, Any]
    alerts: Mapping[str, Any]
    base: Path
    """The folder that the audit file's own paths start from."""
    file: Path | None = None
    given: Mapping[str, Any] = field(default_factory=dict)

    def carrying_on(self, stored: Mapping[str, Any], whole: bool = False) -> "Audit":
        """With the design of an earlier run or baseline, wherever the user left a setting to its default.

        Unless `whole`, that is only the protocol and how it plans, so that a key can be taken out of a file.
        """
        if stored.get("library") and self.settings.library is None:
            raise InputError(
                "The baseline or run to carry on is of a library. Give its folder with --library."
            )
        keys = FIELDS.keys() - _NEVER_CARRIED if whole else _PLANNING_KEYS
        carried = {key: stored[key] for key in stored if key in keys}
        if whole:
            carried["canvas"] = {key: stored[key] for key in Canvas.model_fields if key in stored}
        return replace(load_audit(self.file, self.given, carried), options=self.options)


def protocol_names() -> list[str]:
    return sorted(path.stem for path in PROTOCOLS.glob("*.toml"))


def protocol_path(name: str) -> Path:
    if name in protocol_names():
        return PROTOCOLS / f"{name}.toml"
    if Path(name).is_file():
        return Path(name)
    raise unknown("protocol", name, protocol_names(), "Or give the path of a TOML file.")


def load_audit(
    path: Path | None = None, given: Mapping[str, Any] | None = None, carried: Mapping[str, Any] | None = None
) -> Audit:
    """`given` holds flags or keyword arguments; a value of `None` there means "not given"."""
    flags = _without_none(given or {})
    _check_keys(flags, "Settings")
    from_file = _read(path) if path else {}
    named, carried = from_file | flags, carried or {}
    protocol = named.get("protocol")
    if named.get("library") is not None:
        return _audit(path, flags, _for_library(protocol, carried), from_file)
    if not (protocol or named.get("scenes") or named.get("edits")):
        protocol = carried.get("protocol", "standard")
        protocol = protocol if protocol in protocol_names() else "pairs"
    data = _read(protocol_path(str(protocol))) if protocol else {}
    data |= carried if protocol == carried.get("protocol") else {}
    return _audit(path, flags, data | {"protocol": protocol}, from_file)


def _for_library(protocol: object, carried: Mapping[str, Any]) -> dict[str, Any]:
    """Of `standard`, only the crops apply to a library."""
    own = {} if protocol in (None, "standard") else _read(protocol_path(str(protocol)))
    usual = {"scenes": ["original"], "edits": True, "crops": _read(protocol_path("standard"))["crops"]}
    return (
        _merged(usual, own)
        | {"protocol": None}
        | (dict(carried) if carried.get("scenes") == ["original"] else {})
    )


def _audit(
    path: Path | None, flags: dict[str, Any], under: Mapping[str, Any], from_file: Mapping[str, Any]
) -> Audit:
    data = _merged(_merged(under, from_file), flags)
    where = path or "Settings"
    data |= {key: [data[key]] for key in ("croppers", "columns") if isinstance(data.get(key), str)}
    for key in ("canvas", "schedule", "alerts"):
        if not isinstance(data.setdefault(key, {}), dict):
            raise InputError(f"{where}: {key} must be a table. Start it with a line that reads [{key}].")
    if data.get("by"):
        data.setdefault("comparisons", [])
    if "out" in data:
        data["out"] = Path(str(data["out"])).expanduser()
    return Audit(
        Settings.parse({key: data[key] for key in Settings.model_fields if key in data}, where),
        Options.parse({key: data[key] for key in Options.model_fields if key in data}, where),
        data["schedule"],
        data["alerts"],
        path.resolve().parent if path else Path.cwd(),
        path,
        flags,
    )


def _read(path: Path) -> dict[str, Any]:
    data = read_toml(path)
    check_format(data.get("format", FORMAT), FORMAT, path)
    _check_keys(data, path)

    def beside(name: Any, marker: str = "") -> Any:
        """Only a set or a TOML file is a path: a folder that happens to be called `twitter` is not."""
        could_be = isinstance(name, str) and (
            name not in BUILTIN if marker else name.lower().endswith(".toml")
        )
        found = could_be and os.path.isfile(path.parent / name / marker)  # noqa: PTH113 (never raises)
        return str(path.parent / name) if found else name

    if "faces" in data:
        data["faces"] = beside(data["faces"], "set.json")
    for key in data.keys() & {"croppers", "protocol"}:
        data[key] = list(map(beside, data[key])) if isinstance(data[key], list) else beside(data[key])
    for key in data.keys() & {"out", "backdrops"}:
        data[key] = path.parent / Path(str(data[key])).expanduser()
    for key in data.keys() & {"library", "labels"}:
        data[key] = str(path.parent / Path(str(data[key])).expanduser())
    return data


def _check_keys(data: Mapping[str, Any], where: object) -> None:
    for key in data:
        if key not in _KEYS:
            raise InputError(f"{where}: {unknown('key', key, _KEYS, 'docs/reference.md lists the keys.')}")


def _without_none(data: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _without_none(value) if isinstance(value, Mapping) else value
        for key, value in data.items()
        if value is not None
    }


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    if "crop" in over and under.get("crops"):
        merged["crops"] = [over["crop"]]
    for key, value in over.items():
        if key in under and value == {}:
            continue
        nested = isinstance(value, Mapping) and isinstance(under.get(key), Mapping)
        merged[key] = _merged(under[key], value) if nested else value
    return merged
