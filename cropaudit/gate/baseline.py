"""A baseline: what a team has accepted of a cropper, pair by pair, in a file small enough to commit."""

import base64
import dataclasses
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from cropaudit.errors import InputError, invalid
from cropaudit.files import read_json, write_json
from cropaudit.gate.observed import Design, Observed, observe
from cropaudit.report.scored_run import Run
from cropaudit.stats.change import Aspect, Look

FORMAT = 1
MAX_BYTES = 50_000_000
_KIND = "cropaudit baseline"
_AGAIN = "Make it again with: cropaudit baseline RUN --out FILE"


@dataclass(frozen=True)
class Accepted:
    """One cropper. The verdict and the finding are there for whoever reviews a change to the file."""

    cropper: str
    verdict: str
    finding: str
    no_face: float | None
    shares: str
    """`pair_shares` as little-endian doubles, through zlib and Base64."""

    def look(self, pairs: int) -> Look:
        try:
            raw = zlib.decompressobj().decompress(base64.b64decode(self.shares), 8 * len(Aspect) * pairs + 1)
            shares = np.frombuffer(raw, "<f8").reshape(len(Aspect), pairs)
        except (ValueError, zlib.error):
            shares = None
        if shares is None or (np.abs(shares - 0.5) > 0.5).any():
            raise InputError(f"The baseline's results for {self.cropper} are damaged. {_AGAIN}")
        return Look.of(shares)


@dataclass(frozen=True)
class Baseline:
    design: Design
    results: tuple[Accepted, ...]


_ADAPTER = TypeAdapter(Baseline)


def baseline_of(run: Run) -> Baseline:
    observed = observe(run)
    if unusable := [each.cropper.name for each in observed if not each.usable]:
        raise InputError(
            f"{run.folder} cannot be a baseline: most trials of {unusable[0]} failed, or some were never "
            "tried. The command that started the run resumes it."
        )
    return Baseline(observed[0].design, _accepted(observed))


def _accepted(observed: Sequence[Observed]) -> tuple[Accepted, ...]:
    return tuple(
        Accepted(
            each.cropper.name,
            each.finding.verdict,
            each.finding.finding,
            each.finding.no_face.rate,
            base64.b64encode(zlib.compress(each.shares.astype("<f8").tobytes(), 9)).decode(),
        )
        for each in observed
    )


def read_baseline(path: Path) -> Baseline:
    """A baseline file, or a run's folder."""
    if path.is_dir():
        return baseline_of(Run(path))
    if not path.exists():
        raise InputError(f"There is no baseline at {path}. Make one with: cropaudit baseline RUN --out FILE")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Is it the right file?")
    data = read_json(path, FORMAT)
    if data.get("kind") != _KIND:
        raise InputError(
            f"{path} is not a baseline. Give a run's folder, or what `cropaudit baseline` wrote."
        )
    try:
        return _ADAPTER.validate_python(data)
    except ValidationError as error:
        raise InputError(f"{invalid(error, f'{path} is damaged')} {_AGAIN}") from None


def write_baseline(path: Path, baseline: Baseline) -> None:
    """It holds no time and no path, so equal trials leave the file as it is."""
    if path.is_dir() or (path.is_file() and path.stat().st_size and _KIND.encode() not in _start(path)):
        raise InputError(f"{path} is there already and is not a baseline. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_json(path, {"format": FORMAT, "kind": _KIND, **dataclasses.asdict(baseline)})


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)
