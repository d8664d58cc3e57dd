"""A series of runs, in sentences, as JSON and for the terminal."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.table import Table

from cropaudit.phrases import count, percent, sentence_case
from cropaudit.report import change_words as say
from cropaudit.report.measure_words import label, short_name
from cropaudit.report.terminal import plain_console, plain_table
from cropaudit.runs.observed import Observed
from cropaudit.stats.boxes import Boxes
from cropaudit.stats.results import Result
from cropaudit.stats.summary import as_json

FORMAT = 1
_OTHER_PHOTOGRAPHS = (
    "The photographs differ between these runs. Each run's figures count all of its own, and a change is "
    "tested only on those that every run had."
)


@dataclass(frozen=True)
class Turn:
    """A change of behaviour between the runs `last` and `first`."""

    last: Observed
    first: Observed
    noticed: Observed
    changes: tuple[Result, ...]
    confirmed: bool

    @property
    def boxes(self) -> Boxes | None:
        return Boxes.between(self.last.answers, self.first.answers)

    @property
    def _event(self) -> str:
        verb = "changed" if self.confirmed else "probably changed"
        return f"{self.first.cropper.name} {verb} {say.between(self.last, self.first)}"

    @property
    def headline(self) -> str:
        return ": ".join(filter(None, [self._event, say.direction(self.changes)]))

    @property
    def sentence(self) -> str:
        old, new = self.last.cropper.version, self.first.cropper.version
        text = say.announced(self._event, self.changes, self.boxes)
        if old != new:
            text += f" Its version went from {old or 'unstated'} to {new or 'unstated'}."
        if self.noticed is self.first:
            return text + " That is not confirmed yet." * (not self.confirmed)
        how = "confirmed it" if self.confirmed else "showed it too, but that is not yet enough to confirm it"
        return f"{text} A later run, on {self.noticed.date}, {how}."

    @property
    def withdrawal(self) -> str:
        return (
            f"The likely change in {self.first.cropper.name} {say.between(self.last, self.first)} is not "
            "confirmed: a later run did not bear it out. It may have been chance, or have passed."
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "last_before": self.last.run.record.created,
            "first_after": self.first.run.record.created,
            "noticed": self.noticed.run.record.created,
            "run": self.first.source.name,
            "confirmed": self.confirmed,
            "direction": say.direction(self.changes) or None,
            "finding": self.sentence,
            "boxes": (boxes := self.boxes) and dataclasses.asdict(boxes),
            "changes": list(map(say.change_json, self.changes)),
        }


@dataclass(frozen=True)
class Track:
    """One cropper in all the runs of one design."""

    cropper: str
    entries: tuple[Observed, ...]
    seen: tuple[Turn, ...]
    """What each run showed when it was the latest: a confirmed change, or a likely one."""
    obstacle: str
    """Why it does not go on from the cropper's previous track, if there is one."""

    @property
    def tested(self) -> list[Observed]:
        return [entry for entry in self.entries if entry.usable]

    @property
    def turns(self) -> list[Turn]:
        """The confirmed changes, and a likely one that still stands."""
        return [turn for turn in self.seen if turn.confirmed or turn.noticed is self.tested[-1]]

    @property
    def apart(self) -> str:
        """What keeps its runs from being compared in full."""
        text = f"These runs are not tested against the earlier ones of {self.cropper}: {self.obstacle}."
        varied = (
            self.entries[0].study.library and len({frozenset(e.evidence.pictures) for e in self.tested}) > 1
        )
        return " ".join(filter(None, [self.obstacle and text, _OTHER_PHOTOGRAPHS if varied else ""]))

    @property
    def sentence(self) -> str:
        if len(tested := self.tested) < 2:
            return "Finding a change takes two finished runs."
        confirmed, runs = sum(turn.confirmed for turn in self.turns), count(len(tested), "run")
        if len(self.turns) > confirmed:
            return f"{count(confirmed, 'confirmed change')} of behaviour in {runs}, and a likely one."
        exact = all(
            (boxes := Boxes.between(tested[0].answers, each.answers)) and boxes.same for each in tested
        )
        found = count(confirmed, "change") if confirmed else "No change"
        return f"{found} of behaviour found in {runs}{': it gave exactly the same boxes in each' * exact}."

    def when(self, entry: Observed) -> str:
        """With the time of day, where the date alone would not tell the runs apart."""
        daily = len({each.date for each in self.entries}) == len(self.entries)
        return entry.date if daily else entry.run.record.created[:16].replace("T", " ")

    def notes(self, entry: Observed) -> list[str]:
        earlier, finding = self.entries[max(self.entries.index(entry) - 1, 0)], entry.finding
        confirmed = [turn.confirmed for turn in self.turns if turn.first is entry]
        notes = {
            "behaviour changed" if any(confirmed) else "probably changed": confirmed,
            "new version": earlier.cropper.version != entry.cropper.version,
            "incomplete": not finding.complete,
            f"{finding.failed:,} failed": finding.failed,
            "not tested": not entry.usable,
        }
        return [note for note, applies in notes.items() if applies]

    @property
    def titles(self) -> list[str]:
        """Of `figures`."""
        if not self.entries[0].study.has_pairs:
            return [*say.library_shares(self.entries[0].finding), "Largest gap"]
        groups = {test.a for entry in self.entries for test in entry.finding.pair_rates}
        return [
            f"{sentence_case(short_name(groups.pop())) if len(groups) == 1 else 'First'} kept",
            "No face",
            "Largest other gap",
        ]

    def figures(self, entry: Observed) -> list[str]:
        finding, tests = entry.finding, entry.finding.pair_rates
        rates = "\n".join(f"{label(test)}: " * (len(tests) > 1) + say.rate_figure(test) for test in tests)
        of_pairs = [rates, percent(finding.checks["no_face"]["rate"])] if entry.study.has_pairs else []
        shares = (percent(share) for share, _ in say.library_shares(finding).values())
        return [*of_pairs, *shares, say.largest_gap(finding)]


@dataclass(frozen=True)
class History:
    tracks: tuple[Track, ...]
    left_out: Mapping[Path, str]

    @property
    def warnings(self) -> list[str]:
        return say.left_out(self.left_out)

    @property
    def headline(self) -> str:
        """The latest change, by its own date."""
        if turns := [turn for track in self.tracks for turn in track.turns]:
            return max(turns, key=lambda turn: turn.first.run.record.created).headline
        latest = {track.cropper: track for track in self.tracks}
        if not (tracks := [track for track in latest.values() if track.tested[1:]]):
            return f"It is too soon to tell whether {say.names(list(latest))} changed"
        since = max(track.tested[0].date for track in tracks)
        return f"No change found in {say.names([track.cropper for track in tracks])} since {since}"

    def as_json(self) -> dict[str, Any]:
        results = [
            {
                "cropper": track.cropper,
                "runs": [_entry_json(entry) for entry in track.entries],
                "changes": [turn.as_json() for turn in track.turns if turn.confirmed],
                "likely": next((turn.as_json() for turn in track.turns if not turn.confirmed), None),
            }
            for track in self.tracks
        ]
        return {"format": FORMAT, "headline": self.headline, "warnings": self.warnings, "results": results}


def _entry_json(entry: Observed) -> dict[str, Any]:
    finding = entry.finding
    return say.run_json(entry) | {
        "complete": finding.complete,
        "no_face": finding.checks["no_face"]["rate"],
        "rates": [
            {key: each[key] for key in ("a", "b", "rate", "ci")} for each in as_json(finding.pair_rates)
        ],
        "library": as_json(finding.checks.get("library")),
        "measures": as_json(say.general(finding)),
    }


def print_history(history: History) -> None:
    console = plain_console()
    for warning in history.warnings:
        console.print(f"Warning: {warning}", style="yellow")
    console.print(history.headline, style="bold")
    for track in history.tracks:
        console.print(f"\n{track.cropper}", style="bold")
        if track.apart:
            console.print(track.apart, style="yellow")
        warnings = list(dict.fromkeys(text for entry in track.entries for text in entry.finding.warnings))
        console.print(_table(track, warnings))
        for number, warning in enumerate(warnings, 1):
            console.print(f"Warning {number}: {warning}", style="yellow")
        console.print(track.sentence)
        for turn in track.turns:
            console.print(turn.sentence)


def _table(track: Track, warnings: list[str]) -> Table:
    table = plain_table("Date (UTC)", *track.titles, "Verdict")
    for entry in track.entries:
        numbers = [str(warnings.index(text) + 1) for text in entry.finding.warnings]
        notes = [f"warning {', '.join(numbers)}"] * bool(numbers) + track.notes(entry)
        table.add_row(track.when(entry), *track.figures(entry), "\n".join([entry.finding.verdict, *notes]))
    return table
