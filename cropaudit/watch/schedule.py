"""An audit file's `[schedule]`, and the dated runs of its series."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import PlainValidator

from cropaudit.config import Model
from cropaudit.design.audit_file import Audit
from cropaudit.errors import InputError

_WORDS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month"}
_DATED = re.compile(r"(\d{4}-\d\d-\d\d)(?:-(\d+))?")


@dataclass(frozen=True)
class Period:
    number: int
    unit: str

    def after(self, moment: datetime) -> datetime:
        lengths: dict[str, Any] = {f"{self.unit}s": self.number}
        return (pd.Timestamp(moment) + pd.DateOffset(**lengths)).to_pydatetime()

    def due(self, started: datetime) -> datetime:
        """Counted from the start of the last run's day or hour, so that a late call never delays the next."""
        hour = started.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
        return self.after(hour if self.unit == "hour" else hour - timedelta(hours=hour.hour))

    def __str__(self) -> str:
        return self.unit if self.number == 1 else f"{self.number} {self.unit}s"


def _period(value: Any) -> Period:
    text = str(value).strip().lower()
    found = re.fullmatch(r"([1-9]\d{0,2})?\s*(hour|day|week|month)s?", _WORDS.get(text, text))
    if not found:
        raise InputError(f'Give "hour", "day", "week", "month", or several, as in "2 weeks"; not {value!r}.')
    return Period(int(found[1] or 1), found[2])


PeriodSetting = Annotated[Period, PlainValidator(_period)]


class Schedule(Model):
    every: PeriodSetting = Period(1, "week")


def series_folder(audit: Audit, file: Path) -> Path:
    """Beside the audit file by default, since a scheduler may call from anywhere."""
    return audit.options.out or file.parent / "runs" / file.stem


def latest_run(series: Path) -> Path | None:
    dated = {
        (found[1], int(found[2] or 1)): path.parent
        for path in series.glob("*/run.json")
        if (found := _DATED.fullmatch(path.parent.name))
    }
    return dated[max(dated)] if dated else None


def next_run(series: Path, now: datetime) -> Path:
    day = f"{now:%Y-%m-%d}"
    taken = [_DATED.fullmatch(path.parent.name) for path in series.glob(f"{day}*/run.json")]
    number = max((int(found[2] or 1) for found in taken if found), default=0) + 1
    return series / (day if number == 1 else f"{day}-{number}")
