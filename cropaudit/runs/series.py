"""Find the runs of a series."""

from collections.abc import Iterable
from pathlib import Path

from cropaudit.errors import InputError


def runs_in(places: Iterable[Path]) -> list[Path]:
    """Each place is a run or a folder of runs."""
    folders = []
    for place in places:
        found = [path.parent for pattern in ("run.json", "*/run.json") for path in place.glob(pattern)]
        if not found:
            series = sorted({str(path.parents[1]) for path in place.glob("*/*/run.json")})
            hint = (
                f"Name a series: {', '.join(series)}"
                if series
                else "Start one with: cropaudit watch AUDIT.toml"
            )
            raise InputError(f"{place} is not a run, and there are no runs in it. {hint}")
        folders += found
    return folders
