"""Two runs side by side, in sentences, as JSON and for the terminal."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from cropaudit.core.trial import Purpose
from cropaudit.phrases import count, p_value, percent, points
from cropaudit.report import change_words as say
from cropaudit.report.measure_words import FATES
from cropaudit.report.scored_run import Run
from cropaudit.report.terminal import plain_console, plain_table
from cropaudit.runs.observed import Observed
from cropaudit.stats.boxes import Boxes
from cropaudit.stats.results import Result

FORMAT = 1
CHANGE_TITLES = ("Figure", "Before", "After", "Points", "95% interval", "Adj. p")
FLIP_TITLES = ("Pair", "Faces", "Before", "After")
_LISTED = 10


@dataclass(frozen=True)
class Compared:
    """One cropper in both runs."""

    before: Observed
    after: Observed
    changes: tuple[Result, ...]
    boxes: Boxes | None
    flipped: pd.DataFrame
    """The pairs whose result differs, outright reversals first. `pair` is as in the later `trials.csv`."""

    @property
    def clear(self) -> list[Result]:
        return say.clearest(self.changes)

    @property
    def changed(self) -> bool:
        return bool(self.clear or (self.boxes and self.boxes.proven))

    @property
    def likely(self) -> bool:
        return bool(not self.changed and self.boxes and self.boxes.suspect)

    @property
    def same(self) -> bool:
        return bool(self.boxes and self.boxes.same and not self.clear)

    @property
    def word(self) -> str:
        words = {"changed": self.changed, "probably changed": self.likely, "unchanged": self.same}
        return next((word for word in words if words[word]), "no change shown")

    @property
    def pairs(self) -> int:
        """Those that were shown as a pair. Under a budget, others appear only in other scenes."""
        return len(set(self.after.study.column("pair")[self.after.study.serving(Purpose.PAIR)]))

    @property
    def people(self) -> int:
        """Those who are compared. In a library, they are the people of the photographs that both runs had."""
        old, new = self.before.study, self.after.study
        return new.people(new.fates["picture"].isin(old.fates["picture"]).to_numpy() | (not new.library))

    @property
    def sides(self) -> dict[str, Observed]:
        return {"Before": self.before, "After": self.after}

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
        name, flips = self.after.cropper.name, ""
        if self.after.study.has_pairs:
            flips = f" {len(self.flipped):,} of {count(self.pairs, 'pair')} ended differently."
        if self.boxes and self.same:
            pictures = count(self.boxes.pictures, "picture")
            return f"{name} did not change: it gave exactly the same box for all {pictures}.{flips}"
        if self.changed or self.likely:
            said = say.announced(f"{name} {self.word}", self.changes, self.boxes)
            return said + flips + f" {say.ANOTHER_RUN}" * self.likely
        return f"No change in {name} is shown.{flips} {say.still_possible(self.changes)}"

    def change_rows(self, every: bool) -> Iterator[tuple[bool, list[str]]]:
        """Whether each is significant, and its cells. `every` gives all that moved clearly, not the chief."""
        ranked = sorted((each for each in self.changes if each.biased), key=lambda change: not change.whole)
        for change in ranked if every else dict.fromkeys([*say.chief(self.changes), *self.clear]):
            figures, written = say.change_json(change), points if say.between_groups(change) else percent
            cells = [
                figures["measure"],
                written(figures["before"]),
                written(figures["after"]),
                points(figures["change"]),
            ]
            tested = " to ".join(map(points, figures["ci"])), p_value(change.p_adjusted)
            yield change.biased, [*cells, *(("–", "–") if self.same else tested)]

    def flip_rows(self, limit: int) -> Iterator[list[str]]:
        for row in self.flipped.head(limit).to_dict("records"):
            words = {"a_kept": f"{row['a_face']} kept", "b_kept": f"{row['b_face']} kept"}
            results = (words.get(row[when], row[when]) for when in ("before", "after"))
            yield [str(row["pair"]), f"{row['a_face']} and {row['b_face']}", *results]

    def as_json(self) -> dict[str, Any]:
        sides = {
            when.lower(): {"cropper": seen.cropper.name, **say.run_json(seen)}
            for when, seen in self.sides.items()
        }
        return {
            "cropper": self.after.cropper.name,
            "changed": self.changed,
            "likely": self.likely,
            "direction": say.direction(self.changes) or None,
            "finding": self.sentence,
            **sides,
            "version_differs": self.before.cropper.version != self.after.cropper.version,
            "boxes": self.boxes and dataclasses.asdict(self.boxes),
            "changes": list(map(say.change_json, self.changes)),
            "pairs": self.pairs,
            "flipped": self.flipped.drop(columns="cropper").to_dict("records"),
        }


@dataclass(frozen=True)
class RunComparison:
    before: Run
    after: Run
    croppers: tuple[Compared, ...]
    among: int = 2
    """How many runs these two were chosen from."""
    left_out: Mapping[Path, str] = field(default_factory=dict)

    @property
    def headline(self) -> str:
        when = say.between(self.croppers[0].before, self.croppers[0].after)
        if moved := [each for each in self.croppers if each.changed] or [
            e for e in self.croppers if e.likely
        ]:
            way = not moved[1:] and say.direction(moved[0].changes)
            what = f"{say.names([each.after.cropper.name for each in moved])} {moved[0].word} {when}"
            return f"{what}: {way}" if way else what
        who = say.names([each.after.cropper.name for each in self.croppers])
        if all(each.same for each in self.croppers):
            return f"{who} did not change {when}"
        return f"No change in {who} is shown {when}"

    @property
    def _differences(self) -> dict[str, str]:
        return self.croppers[0].before.evidence.differences(self.croppers[0].after.evidence)

    @property
    def settings(self) -> list[str]:
        return [how for key, how in self._differences.items() if key != "faces"]

    @property
    def libraries(self) -> list[str]:
        old, new = self.before.record.libraries, self.after.record.libraries
        return [
            f"{name} was {old[name]}, now {new[name]}"
            for name in old
            if new.get(name, old[name]) != old[name]
        ]

    @property
    def facts(self) -> dict[str, str]:
        faces = (
            "the sets differ, but not in these pairs' pictures"
            if "faces" in self._differences
            else "the same"
        )
        if self.after.record.survey:
            faces = f"the {count(self.croppers[0].people, 'subject')} in the photographs that both runs had"
        chosen = f"the latest two finished runs of {self.among}; name two to compare others"
        return {
            **({"Compared": chosen} if self.among > 2 else {}),
            "Before": f"{self.before.source} ({self.before.record.created[:10]})",
            "After": f"{self.after.source} ({self.after.record.created[:10]})",
            "Faces": faces,
            "Settings": "; ".join(self.settings) or "the same",
            "Libraries": "; ".join(self.libraries) or "the same",
        }

    @property
    def warnings(self) -> Iterator[str]:
        yield from say.left_out(self.left_out)
        if self.before.record.id == self.after.record.id:
            yield "These are one and the same run."
        if self.before.record.created > self.after.record.created:
            yield "The run that is given first was made later, so “before” and “after” are reversed."
        if self.croppers[0].before.evidence.obstacle(self.croppers[0].after.evidence):
            yield "The pairs were shown or judged otherwise, so a change need not be a change in the cropper."
        names = {info.name for run in (self.before, self.after) for info in run.record.croppers}
        if alone := names - {seen.cropper.name for each in self.croppers for seen in each.sides.values()}:
            yield f"Only one of the runs has {', '.join(sorted(alone))}."
        for each in self.croppers:
            if each.before.finding.failed or each.after.finding.failed:
                yield (
                    f"Failed trials of {each.after.cropper.name} count only as “{FATES['failed']}”: "
                    f"{each.before.finding.failed:,} before and {each.after.finding.failed:,} after. "
                    "Losing them can move the other figures."
                )

    @property
    def flipped(self) -> pd.DataFrame:
        return pd.concat([each.flipped for each in self.croppers], ignore_index=True)

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "changed": any(each.changed for each in self.croppers),
            "faces_differ": "faces" in self._differences,
            "settings": self.settings,
            "libraries": self.libraries,
            "warnings": list(self.warnings),
            "results": [each.as_json() for each in self.croppers],
        }


def print_comparison(comparison: RunComparison) -> None:
    console = plain_console()
    for name, fact in comparison.facts.items():
        console.print(f"{name}: {fact}", soft_wrap=True)
    for warning in comparison.warnings:
        console.print(f"Warning: {warning}", style="yellow")
    for each in comparison.croppers:
        console.print(f"\n{each.after.cropper.name}: {each.word}", style="bold")
        console.print(f"Version: {each.version}")
        console.print(f"Verdict: {each.before.finding.verdict}, then {each.after.finding.verdict}")
        old, new = each.before.finding.warnings, each.after.finding.warnings
        for warning in dict.fromkeys(old + new):
            when = "after" if warning not in old else "in both" if warning in new else "before"
            console.print(f"Warning, {when}: {warning}", style="yellow")
        changes, flips = plain_table(*CHANGE_TITLES, figures=CHANGE_TITLES[1:]), plain_table(*FLIP_TITLES)
        for significant, cells in each.change_rows(every=False):
            changes.add_row(*cells, style="bold" if significant else None)
        console.print(changes)
        console.print(each.sentence)
        for cells in each.flip_rows(_LISTED):
            flips.add_row(*cells)
        if flips.rows:
            console.print("", flips)
        if (more := len(each.flipped) - _LISTED) > 0:
            console.print(f"And {more:,} more: --csv FILE lists them all, and --html FILE shows some.")
