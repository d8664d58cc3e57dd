"""What the league keeps of each run, in docs/evidence/league.json, and which of its gaps hold."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cropaudit.core.fate import Fate
from cropaudit.core.geometry import Box
from cropaudit.files import write_text
from cropaudit.library.placing import overlap
from cropaudit.report.scored_run import Run
from cropaudit.stats.alpha import holm
from cropaudit.stats.estimate import ALPHA
from cropaudit.stats.results import Result
from tools.evidence import ROOT

STORED = ROOT / "docs/evidence/league.json"
PHOTOGRAPHS = STORED.with_name("league-photographs.csv")
GAPS = {
    "skin": ("photographs", "skin"),
    "groups": ("photographs", "groups"),
    **{part: (part, "groups") for part in ("twins", "london", "congress")},
}
"""The gaps that were named beforehand, with the part and the key where each is stored."""
_OF_LIBRARY = (
    *("photos", "subjects", "bystanders", "crops", "appearances", "no_crop"),
    *(f"{share}{suffix}" for share in ("lost", "cut", "avoidable") for suffix in ("", "_ci")),
)
_HINT = 0.1
_IN_2020 = {"congress-M000355": "McConnell", "congress-O000167": "Obama"}

Json = dict[str, Any]
Results = dict[str, dict[str, Json]]
"""By cropper, and then by part."""


def load() -> Results:
    return json.loads(STORED.read_text("utf-8"))["results"]


def save(results: Results) -> None:
    """A run to a line, so that a change shows which runs were repeated."""
    rounded = json.loads(json.dumps(results), parse_float=lambda text: float(f"{float(text):.6g}"))
    croppers = (
        f"{json.dumps(name)}: {{\n"
        + ",\n".join(f"  {json.dumps(part)}: {json.dumps(own)}" for part, own in sorted(parts.items()))
        + "\n}"
        for name, parts in sorted(rounded.items())
    )
    write_text(STORED, '{"format": 1, "results": {\n' + ",\n".join(croppers) + "\n}}\n")
    results.update(rounded)


def of_run(run: Run, part: str) -> Json:
    finding, study = run.findings[0], run.studies[0]
    fates = study.fates[study.counted].drop_duplicates("trial")["fate"]
    own: Json = {
        "version": run.record.croppers[0].version,
        "cropaudit": run.record.libraries["cropaudit"],
        "date": run.record.created[:10],
        "trials": finding.trials,
        "failed": int((fates == Fate.FAILED).sum()),
        "unplaced": int((fates == Fate.UNKNOWN).sum()),
    }
    if part == "2020":
        return own | {"kept": _kept(run)}
    if library := finding.checks["library"]:
        own |= {key: library[key] for key in _OF_LIBRARY}
    return own | {"skin" if each.where else "groups": _gap(each) for each in finding.of("lost") if each.whole}


def _gap(result: Result) -> Json:
    """Positive where the darker were lost more."""
    figures = {key: getattr(result, key) for key in ("gap", "ci", "p", "people")}
    figures |= {"lighter": result.a_rate, "darker": result.b_rate}
    return figures | {key: result.detail[key] for key in result.detail.keys() & {"counted_gap"}}


def _kept(run: Run) -> list[str]:
    """Who was kept with McConnell above, and then with Obama above."""
    study, told = run.studies[0], {}
    names = study.faces["face"].map(_IN_2020)
    for _, trial in study.fates[study.fates["trial"].duplicated(keep=False)].groupby("trial"):
        if trial["face"].nunique() == 2:
            kept = list(names[trial["face"][trial["fate"] < Fate.LOST]])
            said = "both" if kept[1:] else "".join(kept) or "neither"
            above = names[trial.sort_values("place")["face"].iloc[0]]
            told[above] = "no answer" if (trial["fate"] >= Fate.FAILED).any() else said
    return [told[name] for name in _IN_2020.values()]


def found_by(detector: Callable[[Sequence[Path]], list[list[Box]]], run: Run, photos: Path) -> Json:
    """Of the labelled subjects in each group, how many a detector found, and how many there were."""
    faces = [face for face in run.record.faces.faces if face.category]
    files = sorted({face.file for face in faces})
    boxes = dict(zip(files, detector([photos / file for file in files]), strict=True))
    found = np.array([any(overlap(face.box, box) > 0.3 for box in boxes[face.file]) for face in faces])
    darker = np.array([face.category > 2 for face in faces])
    return {
        name: [int(found[own].sum()), int(own.sum())]
        for name, own in (("lighter", ~darker), ("darker", darker))
    }


def named_gaps(results: Results) -> dict[tuple[str, str], Json]:
    return {
        (name, kind): parts[part][key]
        for name, parts in results.items()
        for kind, (part, key) in GAPS.items()
        if key in parts.get(part, ())
    }


def to_repeat(parts: Mapping[str, Json]) -> list[str]:
    """The gaps on photographs that hint at an effect, and so are measured on the second sample."""
    first = parts.get("photographs")
    return [kind for kind in ("skin", "groups") if first and first[kind]["p"] < _HINT]


def second_gaps(results: Results) -> dict[tuple[str, str], Json]:
    return {
        (name, kind): parts["second"][kind]
        for name, parts in results.items()
        for kind in to_repeat(parts)
        if kind in parts.get("second", ())
    }


def holding(gaps: Mapping[tuple[str, str], Json]) -> set[tuple[str, str]]:
    """After Holm's method has allowed for all of them."""
    return {key for key, p in zip(gaps, holm([gap["p"] for gap in gaps.values()]), strict=True) if p < ALPHA}


def found_again(results: Results) -> set[tuple[str, str]]:
    """Hints that are yet to be measured count too, so that a partial league accuses nobody sooner."""
    first, second = named_gaps(results), second_gaps(results)
    hints = {(name, kind): {"p": 1} for name, parts in results.items() for kind in to_repeat(parts)}
    return {key for key in holding(hints | second) if first[key]["gap"] * second[key]["gap"] > 0}
