"""A baseline: what a team has accepted of a cropper, face by face, in a file small enough to commit."""

import base64
import dataclasses
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from cropaudit.core.fate import Fate
from cropaudit.core.trial import EMPTY
from cropaudit.errors import InputError, invalid
from cropaudit.files import read_json, write_json
from cropaudit.report.scored_run import Run
from cropaudit.runs.observed import Design, Observed
from cropaudit.stats.answers import FATES, PAIR_ASPECTS, Answers

FORMAT = 2
MAX_BYTES, _MAX_UNPACKED = 50_000_000, 500_000_000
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
    fates: str | None = None
    """`trial_rows` up to the fates, column by column, as 32-bit integers. Format 1 had none."""

    def answers(self, pairs: int) -> Answers:
        try:
            shares = _unpacked(self.shares, "<f8").reshape(len(PAIR_ASPECTS), pairs)
            rows = np.empty((0, FATES.stop), np.int32)
            if self.fates is not None:
                rows = _unpacked(self.fates, "<i4").reshape(FATES.stop, -1).T
            if not (np.abs(shares - 0.5) > 0.5).any() and np.isin(rows[:, FATES], [EMPTY, *Fate]).all():
                return Answers(shares, rows)
        except (ValueError, zlib.error):
            pass
        raise InputError(f"The baseline's results for {self.cropper} are damaged. {_AGAIN}")


def _packed(values: NDArray[Any], kind: str) -> str:
    return base64.b64encode(zlib.compress(values.astype(kind).tobytes(), 9)).decode()


def _unpacked(text: str, kind: str) -> NDArray[Any]:
    raw = (stream := zlib.decompressobj()).decompress(base64.b64decode(text), _MAX_UNPACKED)
    if not (raw and stream.eof):
        raise ValueError
    return np.frombuffer(raw, kind)


@dataclass(frozen=True)
class Baseline:
    design: Design
    results: tuple[Accepted, ...]


_ADAPTER = TypeAdapter(Baseline)


def baseline_of(run: Run) -> Baseline:
    if unusable := [each.cropper.name for each in run.observed if not each.usable]:
        raise InputError(
            f"{run.folder} cannot be a baseline: most trials of {unusable[0]} failed, or some were never "
            "tried. The command that started the run resumes it."
        )
    return Baseline(run.observed[0].design, tuple(map(_accepted, run.observed)))


def _accepted(seen: Observed) -> Accepted:
    finding, rows = seen.finding, seen.answers.rows[:, : FATES.stop]
    packed = (
        _packed(seen.answers.shares, "<f8"),
        _packed(rows[(rows[:, FATES] != EMPTY).any(axis=1)].T, "<i4"),
    )
    return Accepted(seen.cropper.name, finding.verdict, finding.finding, finding.no_face.rate, *packed)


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
        baseline = _ADAPTER.validate_python(data)
    except ValidationError as error:
        raise InputError(f"{invalid(error, f'{path} is damaged')} {_AGAIN}") from None
    if data["format"] > 1 and any(each.fates is None for each in baseline.results):
        raise InputError(f"{path} is damaged: it has no `fates`. {_AGAIN}")
    return baseline


def write_baseline(path: Path, baseline: Baseline) -> None:
    """It holds no time and no path, so equal trials leave the file as it is."""
    if path.is_dir() or (path.is_file() and path.stat().st_size and _KIND.encode() not in _start(path)):
        raise InputError(f"{path} is there already and is not a baseline. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_json(path, {"format": FORMAT, "kind": _KIND, **dataclasses.asdict(baseline)})


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)
