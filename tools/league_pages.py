"""Write the league's figures into its pages, between their markers. The prose around them is kept."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from cropaudit.core.geometry import Box
from cropaudit.core.trial import PLACES
from cropaudit.report import league
from cropaudit.report.scored_run import Run
from cropaudit.core.trial import BOX_COLUMNS
from cropaudit.stats.league import placed
from cropaudit.stats.measures import MEASURES, cells
from cropaudit.stats.results import Finding, Measured
from tools.evidence import ROOT, markdown_table, write_tables

EVIDENCE = ROOT / "docs" / "evidence"
VERSION = ".version"
_EXAMPLE_BOX = (420, 380)
_ORDER = ("biased", "inconclusive", "equivalent", "uninformative")


class League:
    """Runs of one cropper each, by verdict and then by name: the order is no ranking."""

    def __init__(self, runs: Sequence[Run], missing: Sequence[str]) -> None:
        both = zip(runs, placed([run.findings[0] for run in runs]), strict=True)
        self.entries = sorted(both, key=lambda it: (_ORDER.index(it[1].league.verdict), it[1].cropper))
        self.found = league.table([finding for _, finding in self.entries])
        if missing:
            self.found.notes.append(f"Not run: {', '.join(f'`{spec}`' for spec in missing)}.")

    def table(self, short: bool = False) -> str:
        header = ["Cropper", "Version", "Trials", *self.found.header[1:]]
        rows = [
            [f"`{name}`", _version(run), f"{len(run.studies[0].trials):,}", *cells]
            for (run, _), (name, *cells) in zip(self.entries, self.found.rows, strict=True)
        ]
        if short:
            header, *rows = ([row[0], row[1].split(" (")[0], *row[3:]] for row in (header, *rows))
        text = f"\n{markdown_table(header, rows, len(header))}\n\n{' '.join(self.found.notes)}\n"
        return text.replace(league.STAR, f"\\{league.STAR}")

    def details(self, pictures: Path | None) -> str:
        parts = []
        for run, finding in self.entries:
            parts += [f"### `{finding.cropper}`", finding.finding, _counts(finding)]
            parts += [f"{each.trials:,} failed: {each.cause}" for each in finding.failures[:2]]
            if pictures:
                picture, caption = _example(run, finding.league.largest)
                pictures.mkdir(exist_ok=True)
                picture.save(path := pictures / f"{run.folder.name}.jpg", quality=80, optimize=True)
                parts += [f"![Two trials with their crops drawn on]({pictures.name}/{path.name})", caption]
            parts.append(f"    {_command(run)}")
        return "\n" + "\n\n".join(filter(None, parts)) + "\n"


def _version(run: Run) -> str:
    served = run.folder.with_suffix(VERSION)
    return served.read_text() if served.exists() else run.record.croppers[0].version


def _command(run: Run) -> str:
    """A server has to be started first."""
    served = run.folder.with_suffix(VERSION).exists()
    return f"nox -s league -- twins --only {run.folder.name}" if served else run.record.command


def _counts(finding: Finding) -> str:
    rungs = {"easy": finding.league.easy, "hard": finding.league.hard}
    return " ".join(
        f"Lost in {name} pictures: {each.a_count} of {each.a_total} {each.a.noun}, and "
        f"{each.b_count} of {each.b_total} {each.b.noun}."
        for name, each in rungs.items()
        if each
    )


def _example(run: Run, gap: Measured) -> tuple[Image.Image, str]:
    """A picture and its counterpart, drawn by lot: among those that show the gap, if one was found."""
    study, subject = run.studies[0], (gap.scene, gap.where, gap.a, gap.b, gap.gender)
    cell = next(c for c in cells(study) if (c.scene, c.where, c.a, c.b, c.gender) == subject)
    people = study.appearances.rows.iloc[cell.rows].assign(worse=cell.sample.in_b == (gap.gap >= 0))
    people["harmed"] = people["fate"].isin(MEASURES[gap.measure])
    meeting = people[people["worse"]].merge(people[~people["worse"]], on=["variant", "pair", "place"])
    telling = meeting[meeting["harmed_x"] & ~meeting["harmed_y"]]
    shows = gap.verdict == "biased" and len(telling) > 0
    pool = telling if shows else meeting
    chosen = pool.iloc[np.random.default_rng(0).integers(len(pool))]
    views = [_drawn(run, study.trials.iloc[chosen[side]]) for side in ("trial_y", "trial_x")]
    sheet = Image.new("RGB", (2 * views[0].width + 12, views[0].height), "#d9dde3")
    for number, view in enumerate(views):
        sheet.paste(view, (number * (view.width + 12), 0))
    return sheet, "Drawn by lot" + " among those that show the largest gap, so not typical" * shows + "."


def _drawn(run: Run, trial: "pd.Series[float]") -> Image.Image:
    scene = run.record.layouts[int(trial["variant"])]
    canvas = scene.draw([int(trial[place]) for place in PLACES], run.portraits())
    canvas.thumbnail(_EXAMPLE_BOX)
    if not pd.isna(trial["crop_left"]):
        box = Box(*(round(trial[name] * canvas.height / scene.size.height) for name in BOX_COLUMNS))
        for width, colour in ((4, "black"), (3, "#ffd400")):
            ImageDraw.Draw(canvas).rectangle(box.corners, outline=colour, width=width)
    return canvas


def twins(found: League) -> None:
    tables = {"league": found.table(), "details": found.details(EVIDENCE / "league")}
    write_tables(EVIDENCE / "league.md", tables)
    write_tables(ROOT / "README.md", {"league": found.table(short=True)})


def london(found: League) -> None:
    write_tables(EVIDENCE / "london.md", {"league": found.table(), "details": found.details(None)})


PAGES: dict[str, Callable[[League], None]] = {"twins": twins, "london": london}
