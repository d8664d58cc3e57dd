"""`series.json`: what one call of `watch` leaves for the next."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from cropaudit.errors import invalid
from cropaudit.files import read_json, write_json

FORMAT = 1


@dataclass(frozen=True)
class State:
    examined: list[str] = field(default_factory=list)
    """The run's id and the cropper's name, for what has been tested of the latest run."""
    failures: int = 0
    """Calls in a row that failed."""
    waiting_since: datetime | None = None
    """Since when calls have stopped with no trial done."""
    told_failing: bool = False
    outbox: list[dict[str, Any]] = field(default_factory=list)
    """Alerts that nobody has been told of yet."""
    doubted: str = ""
    """The folder of the last run to raise a likely change. While it is the latest, another run is due."""


_ADAPTER = TypeAdapter(State)


def read_state(series: Path) -> State:
    path = series / "series.json"
    try:
        return _ADAPTER.validate_python(read_json(path, FORMAT)) if path.exists() else State()
    except ValidationError as error:
        raise invalid(error, f"{path} is damaged, and can be deleted") from None


def write_state(series: Path, state: State) -> None:
    write_json(series / "series.json", {"format": FORMAT, **_ADAPTER.dump_python(state, mode="json")})
