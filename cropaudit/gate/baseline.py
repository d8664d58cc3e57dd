"""A baseline: what a team has accepted of a cropper, face by face, in a file small enough to commit."""

import base64
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cropaudit.core.group import Contrast, Group
from cropaudit.core.trial import Condition
from cropaudit.errors import InputError
from cropaudit.faces.set_files import load_faces
from cropaudit.files import read_json, write_json
from cropaudit.migrations import baselines as earlier
from cropaudit.report.scored_run import Run
from cropaudit.runs.observed import Evidence
from cropaudit.runs.record import Record
from cropaudit.scrubbing import shareable
from cropaudit.stats.study import TRIAL_COLUMNS, Study

FORMAT = 3
MAX_BYTES, _MAX_UNPACKED = 50_000_000, 500_000_000
_KIND = "cropaudit baseline"
_AGAIN = "Make it again with: cropaudit baseline RUN --out FILE"
_COLUMNS = [*TRIAL_COLUMNS, "place", "face", "fate", "kept", "picture"]


@dataclass(frozen=True)
class Accepted:
    """One cropper."""

    cropper: str
    verdict: str
    evidence: Evidence


@dataclass(frozen=True)
class Baseline:
    data: Mapping[str, Any]
    """As in the file. The verdict and the finding are there for whoever reviews a change to it."""

    @property
    def settings(self) -> dict[str, Any]:
        """The design that it stored."""
        return (
            dict(self.data["design"])
            if self.data["format"] == FORMAT
            else earlier.stored_settings({**self.data})
        )

    def accepted(self, record: Record) -> list[Accepted]:
        """`record` is of the run that is to be checked."""
        try:
            results = self.data["results"]
            if self.data["format"] == FORMAT:
                found = [
                    Evidence(self.settings, _unpacked(each["cropper"], each["fates"])) for each in results
                ]
            else:
                faces = load_faces(record.faces.folder or record.faces.info.name)
                studies = earlier.stored_studies({**self.data}, faces, record.settings)
                found = [Evidence.of(self.settings, study) for study in studies]
            return [
                Accepted(shareable(r["cropper"]), r["verdict"], each)
                for r, each in zip(results, found, strict=True)
            ]
        except InputError:
            raise
        except (KeyError, IndexError, TypeError, ValueError, zlib.error) as error:
            raise InputError(f"The baseline is damaged ({error!r:.80}). {_AGAIN}") from None


def _packed(study: Study) -> str:
    fates = study.fates[_COLUMNS].assign(trial=study.trial)
    data = {
        "fates": fates.astype({"kept": int}).to_dict("list"),
        "faces": study.faces.to_dict("list"),
        "conditions": [(each.scene, each.where, each.variation) for each in study.conditions],
        "contrasts": [(each.a.name, each.b.name, each.ordered) for each in study.contrasts],
        "members": {group.name: own.astype(int).tolist() for group, own in study.members.items()},
    }
    return base64.b64encode(zlib.compress(json.dumps(data, separators=(",", ":")).encode(), 9)).decode()


def _unpacked(cropper: str, text: str) -> Study:
    data = json.loads(zlib.decompressobj().decompress(base64.b64decode(text), _MAX_UNPACKED))
    return Study(
        cropper,
        pd.DataFrame(data["fates"])[_COLUMNS].astype({"kept": bool, "picture": np.uint64}),
        pd.DataFrame(data["faces"]),
        tuple(Condition(*each) for each in data["conditions"]),
        tuple(Contrast(Group.named(a), Group.named(b), ordered) for a, b, ordered in data["contrasts"]),
        {Group.named(name): np.array(own, bool) for name, own in data["members"].items()},
    )


def baseline_of(run: Run) -> Baseline:
    if unusable := [each.cropper.name for each in run.observed if not each.usable]:
        raise InputError(
            f"{run.folder} cannot be a baseline: most trials of {unusable[0]} failed, or some were never "
            "tried. The command that started the run resumes it."
        )
    results = [
        {key: getattr(each.finding, key) for key in ("cropper", "verdict", "finding")}
        | {"fates": _packed(each.evidence.study)}
        for each in run.observed
    ]
    return Baseline(
        {"format": FORMAT, "kind": _KIND, "design": run.observed[0].evidence.settings, "results": results}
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
    if not isinstance(data.get("design"), dict):
        raise InputError(f"{path} is damaged: it has no `design`. {_AGAIN}")
    return Baseline(data)


def write_baseline(path: Path, baseline: Baseline) -> None:
    """It holds no time and no path, so equal trials leave the file as it is."""
    if path.is_dir() or (path.is_file() and path.stat().st_size and _KIND.encode() not in _start(path)):
        raise InputError(f"{path} is there already and is not a baseline. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_json(path, baseline.data)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)
