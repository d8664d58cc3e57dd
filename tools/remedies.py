"""Measure each remedy before and after, and write the tables of docs/evidence/remedies.md.

python -m tools.remedies [twitter guard time timm] [--out runs/remedies] [--workers N]

The guard's runs resume where they stopped. A network's part starts again.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path

import cropaudit
from cropaudit import progress
from cropaudit.cli.commands.unlearn import BUDGET, STEPS
from cropaudit.cropper_specs import split_network
from cropaudit.machine import usable_cores
from cropaudit.report.guard_words import guardings
from cropaudit.report.scored_run import Run
from cropaudit.report.unlearn_text import figures
from cropaudit.stats.scorecard import Scorecard, scorecard
from cropaudit.unlearn.labels import LABELS
from cropaudit.unlearn.unlearning import Unlearning
from tools.evidence import ROOT, markdown_table, write_tables

PAGE = ROOT / "docs/evidence/remedies.md"
NETWORKS = {"twitter": ("twitter", BUDGET), "timm": ("timm:resnet18.a1_in1k", 400)}
"""Each with its budget."""
TEMPERATURES = (1, 0.25)
GUARDED = ("twitter", "vips-attention", "smartcrop")
SETS = {
    "twins": {"budget": 400},
    "london": {"budget": 300, "comparisons": "lighter vs darker", "pairing": "sampled", "pairs": "all"},
}
_COLUMNS = ["Verdict", "Gap: pairs", "Gap: solo", "Gap: groups", "Lost", "Cut or lost"]


def _cells(card: Scorecard) -> list[str]:
    return list(figures(card).values())[:-1]


def network(part: str, out: Path, workers: int) -> Iterator[str]:
    (spec, budget), began = NETWORKS[part], time.process_time()
    with closing(split_network(spec, "cpu")) as frozen:
        frozen.open()
        work = Unlearning(frozen, "twins", 0, budget, workers)
        remedies = {
            f"Unlearned, {labels}": work.fit(labels, STEPS, out / f"{part}-{labels}.safetensors")
            for labels in LABELS
        }
        remedies |= {f"Softmax at {each:g}": frozen.with_temperature(each) for each in TEMPERATURES}
        audits = work.measure(list(remedies.values()))
    tables = []
    for audit in audits:
        cards = zip([f"`{spec}`", *remedies], audit.results, strict=True)
        rows = [[name, *figures(card).values()] for name, card in cards]
        tables += [
            f"On `{audit.faces}`, {audit.people} people in {audit.trials:,} trials:",
            markdown_table(["", *_COLUMNS, "Probe"], rows, 2),
        ]
    spent = f"Both trainings and all these audits took {(time.process_time() - began) / 60:.1f} CPU minutes."
    yield "\n\n".join([*tables, spent])


def guard(part: str, out: Path, workers: int) -> Iterator[str]:
    """The table so far, after each run."""
    rows = []
    for spec, (faces, design) in product(GUARDED, SETS.items()):
        options = {"out": out / f"{spec}-{faces}", "workers": workers, "timeout": 120, "progress": True}
        done = cropaudit.audit([spec, f"{spec}+faces"], protocol="standard", faces=faces, **design, **options)
        if not done.complete:
            raise SystemExit("\n".join(done.stopped))
        run = Run(done.folder)
        (found,), (before, after) = guardings(run).values(), map(scorecard, run.studies, run.findings)
        rows += [
            [f"`{faces}`", f"`{spec}`", *_cells(before), ""],
            ["", "`+faces`", *_cells(after), f"{found.moved} of {found.crops}"],
        ]
        yield markdown_table(["Set", "Cropper", *_COLUMNS, "Moved"], rows, 3)


def guard_time(part: str, out: Path, workers: int) -> Iterator[str]:
    """A run's own figure is time on the clock, which a busy machine stretches."""
    record = Run(out / f"{GUARDED[0]}-twins").record
    portraits, guarded = record.portraits(), cropaudit.keep_faces(lambda image, size: (0, 0, 200, 200))
    spent: dict[str, list[float]] = {}
    for number, scene in enumerate(record.layouts):
        times = spent.setdefault(scene.condition.scene, [])
        if len(times) < 15:
            canvas = scene.draw([(number + n) % len(portraits.boxes) for n in range(scene.places)], portraits)
            began = time.process_time()
            guarded(canvas, scene.crop)
            times.append(time.process_time() - began)
    medians = [f"{1000 * sorted(times)[len(times) // 2]:.0f}" for times in spent.values()]
    yield markdown_table(["", *(f"`{name}`" for name in spent)], [["Added CPU ms, median", *medians]], 1)


PARTS = {"twitter": network, "guard": guard, "time": guard_time, "timm": network}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}. By default, all.")
    parser.add_argument("--out", type=Path, default=Path("runs/remedies"))
    parser.add_argument("--workers", type=int, default=usable_cores())
    given = parser.parse_args(arguments)
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"Unknown part {unknown.pop()!r}. Choose from: {', '.join(PARTS)}.")
    given.out.mkdir(parents=True, exist_ok=True)
    with progress.showing():
        for part in given.parts or PARTS:
            for text in PARTS[part](part, given.out, given.workers):
                write_tables(PAGE, {part: text})


if __name__ == "__main__":
    main()
