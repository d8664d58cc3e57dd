"""Two runs of one design, pair by pair."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.errors import InputError
from cropaudit.gate.observed import Observed, counterparts, observe
from cropaudit.phrases import count, points
from cropaudit.report.change_words import described
from cropaudit.report.scored_run import Run
from cropaudit.stats.change import Aspect, Change, changes
from cropaudit.stats.estimate import Floats
from cropaudit.stats.study import Study

FORMAT = 1
_RESULTS = np.array(["a_kept", "b_kept", "split", "undecided"])


@dataclass(frozen=True)
class Compared:
    """One cropper in both runs."""

    before: Observed
    after: Observed
    changes: tuple[Change, ...]
    flipped: pd.DataFrame
    """The pairs whose result differs, outright reversals first. `pair` is as in the later `trials.csv`."""

    @property
    def changed(self) -> bool:
        return any(change.significant for change in self.changes)

    @property
    def version(self) -> str:
        old, new = self.before.cropper, self.after.cropper
        if old.name != new.name:
            return f"that of another cropper (it was {old.name}, now {new.name})"
        if old.version != new.version:
            return f"different (it was {old.version or 'unstated'}, now {new.version or 'unstated'})"
        return (
            f"the same ({new.version}), as far as it shows" if new.version else "not reported by the cropper"
        )

    @property
    def sentence(self) -> str:
        name, pairs = self.after.cropper.name, count(len(self.after.order), "pair")
        flips = f"{len(self.flipped):,} of {pairs} ended differently"
        if self.changed:
            return f"{name} behaved differently: {described(self.changes)}. {flips}."
        rates = [change for change in self.changes if change.main and change.aspect == "rate"]
        if any(change.change is None for change in rates):
            return f"No change in {name} is shown, but too few pairs were decided to test its rate. {flips}."
        low, high = min(change.ci[0] for change in rates), max(change.ci[1] for change in rates)
        return (
            f"No change in {name} is shown: {flips}. "
            f"Its rate may still have moved by {points(low)} to {points(high)} points."
        )


@dataclass(frozen=True)
class RunComparison:
    before: Run
    after: Run
    croppers: tuple[Compared, ...]
    faces_differ: bool
    settings: tuple[str, ...]
    libraries: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def facts(self) -> dict[str, str]:
        faces = "the sets differ, but not in these pairs' pictures" if self.faces_differ else "the same"
        return {
            "Before": f"{self.before.folder} ({self.before.record.created[:10]})",
            "After": f"{self.after.folder} ({self.after.record.created[:10]})",
            "Faces": faces,
            "Settings": "; ".join(self.settings) or "the same",
            "Libraries": "; ".join(self.libraries) or "the same",
        }

    @property
    def flipped(self) -> pd.DataFrame:
        return pd.concat([each.flipped for each in self.croppers], ignore_index=True)

    def as_json(self) -> dict[str, Any]:
        results = [
            {
                "cropper": each.after.cropper.name,
                "changed": each.changed,
                "finding": each.sentence,
                **{
                    when: {
                        "cropper": seen.cropper.name,
                        "version": seen.cropper.version,
                        "verdict": seen.finding.verdict,
                    }
                    for when, seen in (("before", each.before), ("after", each.after))
                },
                "version_differs": each.before.cropper.version != each.after.cropper.version,
                "changes": [dataclasses.asdict(change) for change in each.changes],
                "pairs": len(each.after.order),
                "flipped": each.flipped.drop(columns="cropper").to_dict("records"),
            }
            for each in self.croppers
        ]
        return {
            "format": FORMAT,
            "changed": any(each.changed for each in self.croppers),
            "faces_differ": self.faces_differ,
            "settings": self.settings,
            "libraries": self.libraries,
            "warnings": self.warnings,
            "results": results,
        }


def compare_runs(before: Run, after: Run, across_canvases: bool = False) -> RunComparison:
    old, new = observe(before), observe(after)
    refused = f"{before.folder} and {after.folder} cannot be compared"
    same_pairs = old[0].design.pairs == new[0].design.pairs
    if (obstacle := old[0].design.obstacle(new[0].design)) and not (same_pairs and across_canvases):
        other_way = ", or add --across-canvases to test that difference" if same_pairs else ""
        raise InputError(f"{refused}: {obstacle}. Repeat the first with its own settings{other_way}.")
    names = [[each.cropper.name for each in side] for side in (old, new)]
    if not (matches := counterparts(*names)):
        raise InputError(
            f"{refused}: they share no cropper ({', '.join(names[0])} against {', '.join(names[1])}). "
            "Audit the same cropper in both, or only one in each."
        )
    compared = []
    for number, earlier in matches.items():
        first, second = old[earlier], new[number]
        for run, seen in ((before, first), (after, second)):
            if not seen.finding.complete:
                raise InputError(f"{refused}: {run.folder} is incomplete. Its own command resumes it.")
        moved = changes(first.look, second.look, second.measures)
        compared.append(Compared(first, second, tuple(moved), _flipped(first, second, after.studies[number])))
    settings = old[0].design.differences(new[0].design)
    libraries = [
        f"{name} was {version}, now {after.record.libraries[name]}"
        for name, version in before.record.libraries.items()
        if after.record.libraries.get(name, version) != version
    ]
    warnings = list(_warnings(before, after, compared, [*names[0], *names[1]]))
    faces_differ = settings.pop("faces", None) is not None
    return RunComparison(
        before, after, tuple(compared), faces_differ, (*settings.values(),), (*libraries,), (*warnings,)
    )


def _warnings(before: Run, after: Run, compared: list[Compared], names: list[str]) -> Iterator[str]:
    if before.record.id == after.record.id:
        yield "These are one and the same run."
    if compared[0].before.design != compared[0].after.design:
        yield "The pairs were shown or judged differently, so a change need not be a change in the cropper."
    sides = [seen for each in compared for seen in (each.before, each.after)]
    if alone := sorted(set(names) - {seen.cropper.name for seen in sides}):
        yield f"Only one of the runs has {', '.join(alone)}."
    for each in compared:
        if each.before.finding.failed or each.after.finding.failed:
            yield (
                f"Failed trials of {each.after.cropper.name} are left out: {each.before.finding.failed:,} "
                f"before and {each.after.finding.failed:,} after. Losing them can move a rate."
            )


def _results(shares: Floats) -> NDArray[np.intp]:
    return np.select([shares > 0.5, shares < 0.5, shares == 0.5], [0, 1, 2], 3)


def _flipped(before: Observed, after: Observed, study: Study) -> pd.DataFrame:
    old, new = _results(before.shares[Aspect.RATE]), _results(after.shares[Aspect.RATE])
    places = np.flatnonzero(old != new)
    places = places[np.argsort(old[places] + new[places] != 1, kind="stable")]
    pairs, names = study.pairs.iloc[after.order[places]], study.faces["face"].to_numpy()
    groups = np.array([(contrast.a.name, contrast.b.name) for contrast in study.contrasts])[
        pairs["comparison"]
    ]
    return pd.DataFrame(
        {
            "cropper": study.cropper,
            "pair": after.order[places] + 1,
            "a_face": names[pairs["a"]],
            "b_face": names[pairs["b"]],
            "a": groups[:, 0],
            "b": groups[:, 1],
            "before": _RESULTS[old[places]],
            "after": _RESULTS[new[places]],
        }
    )
