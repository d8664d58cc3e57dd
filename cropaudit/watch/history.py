"""A series of runs over time, and when each cropper's behaviour changed."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cropaudit import progress
from cropaudit.errors import InputError
from cropaudit.gate.observed import Design, Observed, observe
from cropaudit.phrases import count
from cropaudit.report.change_words import described
from cropaudit.report.scored_run import Run
from cropaudit.stats.alpha_spending import shifts
from cropaudit.stats.change import Change

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Entry:
    """One cropper in one run."""

    folder: Path
    run_id: str
    created: str
    seen: Observed
    croppers: int
    """How many the run had."""

    @property
    def date(self) -> str:
        return self.created[:10]


@dataclass(frozen=True)
class Turn:
    """A change of behaviour between the runs `last` and `first`."""

    last: Entry
    first: Entry
    noticed: Entry
    changes: tuple[Change, ...]

    @property
    def sentence(self) -> str:
        old, new = self.last.seen.cropper, self.first.seen.cropper
        when = f"between {self.last.date} and" if self.last.date != self.first.date else "on"
        text = f"{new.name} changed {when} {self.first.date}: {described(self.changes)}."
        if self.noticed is not self.first:
            text += f" That became clear with the run of {self.noticed.date}."
        if old.version != new.version:
            text += f" Its version went from {old.version or 'unstated'} to {new.version or 'unstated'}."
        return text

    def as_json(self) -> dict[str, Any]:
        return {
            "last_before": self.last.created,
            "first_after": self.first.created,
            "noticed": self.noticed.created,
            "run": self.first.folder.name,
            "finding": self.sentence,
            "changes": [dataclasses.asdict(change) for change in self.changes],
        }


@dataclass(frozen=True)
class Track:
    """One cropper in all the runs of one design."""

    cropper: str
    entries: tuple[Entry, ...]
    turns: tuple[Turn, ...]
    apart: str
    """Why it does not go on from the cropper's previous track, if there is one."""

    @property
    def sentence(self) -> str:
        tested = sum(entry.seen.usable for entry in self.entries)
        if tested < 2:
            return "Finding a change takes two finished runs."
        found = count(len(self.turns), "change") if self.turns else "No change"
        return f"{found} of behaviour found in {count(tested, 'run')}."

    def notes(self, entry: Entry) -> list[str]:
        place, finding = self.entries.index(entry), entry.seen.finding
        earlier = self.entries[max(place - 1, 0)].seen.cropper
        notes = {
            "behaviour changed": any(turn.first is entry for turn in self.turns),
            "new version": earlier.version != entry.seen.cropper.version,
            "incomplete": not finding.complete,
            f"{finding.failed:,} failed": finding.failed,
            "not tested": not entry.seen.usable,
        }
        return [note for note, applies in notes.items() if applies]


@dataclass(frozen=True)
class History:
    tracks: tuple[Track, ...]
    warnings: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        results = [
            {
                "cropper": track.cropper,
                "runs": [_entry_json(entry) for entry in track.entries],
                "changes": [turn.as_json() for turn in track.turns],
            }
            for track in self.tracks
        ]
        return {"format": FORMAT, "warnings": self.warnings, "results": results}


def _entry_json(entry: Entry) -> dict[str, Any]:
    finding = entry.seen.finding
    return {
        "run": str(entry.folder),
        "created": entry.created,
        "version": entry.seen.cropper.version,
        "complete": finding.complete,
        "verdict": finding.verdict,
        "no_face": finding.no_face.rate,
        "rates": [{"a": t.a.name, "b": t.b.name, "rate": t.rate, "ci": t.ci} for t in finding.headline],
    }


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
            raise InputError(f"There are no runs in {place}. {hint}")
        folders += found
    return folders


def history_of(folders: Sequence[Path]) -> History:
    entries, warnings = [], []
    seen: dict[str, Path] = {}
    with progress.bar("Reading runs", len(folders)) as advance:
        for folder in sorted(folders, key=lambda folder: (len(folder.name), folder)):
            try:
                run = Run(folder)
                # A copy of a run would pass for a second look that agrees perfectly.
                if seen.setdefault(run.record.id, folder) is not folder:
                    raise InputError(f"It is the same run as {seen[run.record.id]}.")
                entries += [
                    Entry(folder, run.record.id, run.record.created, each, len(run.record.croppers))
                    for each in observe(run)
                ]
            except InputError as error:
                warnings.append(f"{folder} is left out. {error}")
            advance(1)
    if not entries:
        raise InputError(" ".join(["No run could be read.", *warnings[:1]]))
    grouped: dict[tuple[str, Design], list[Entry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.created):
        grouped.setdefault((entry.seen.cropper.name, entry.seen.design), []).append(entry)
    tracks, designs = [], dict[str, Design]()
    for (name, design), members in grouped.items():
        obstacle = designs.get(name, design).obstacle(design)
        apart = obstacle and f"These runs are not tested against the earlier ones of {name}: {obstacle}."
        tracks.append(Track(name, tuple(members), _turns(members), apart))
        designs[name] = design
    return History(tuple(tracks), tuple(warnings))


def _turns(entries: Sequence[Entry]) -> tuple[Turn, ...]:
    if not (tested := [entry for entry in entries if entry.seen.usable]):
        return ()
    found = shifts((entry.seen.look for entry in tested), tested[0].seen.measures, tested[0].croppers)
    return tuple(
        Turn(tested[shift.since - 1], tested[shift.since], tested[shift.noticed], shift.changes)
        for shift in found
    )
