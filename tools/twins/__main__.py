"""Render the `twins` face set."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from tools.twins import export, people
from tools.twins.journal import Journal

SHIPPED = Path(__file__).parents[2] / "cropaudit/faces/data/twins"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.twins", description=__doc__)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--out", type=Path, default=SHIPPED, metavar="DIR", help="default: the shipped set")
    where.add_argument(
        "--lighting-study", type=Path, metavar="DIR", help="render each person under five lightings instead"
    )
    parser.add_argument("--masks", action="store_true", help="trace only the cut-out masks")
    parser.add_argument("--people", type=int, metavar="N", help="default: 120, or 6 in a lighting study")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    options = parser.parse_args()
    if options.people is not None and options.people < 1:
        parser.error(f"--people must be at least 1, not {options.people}")
    if options.seed < 0:
        parser.error(f"--seed must be 0 or more, not {options.seed}")

    folder = options.lighting_study or options.out
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {folder}: {error.strerror}")
    if options.masks:
        for number in tqdm(range(1, (options.people or 120) + 1), "Tracing", unit="person"):
            export.render_mask(people.person(options.seed, number), folder)
        return
    journal = Journal(folder)
    if options.lighting_study:
        rows = _render(export.render_study, options.people or 6, options.seed, folder, journal)
        export.write_table(rows, folder / "lighting.csv")
    else:
        rows = _render(export.render_twins, options.people or 120, options.seed, folder, journal)
        export.write_set(rows, folder)
    journal.close()
    print(f"Wrote {len(rows)} pictures to {folder}")


def _render(
    render: Callable[[people.Person, Path], list[export.Row]],
    count: int,
    seed: int,
    folder: Path,
    journal: Journal,
) -> list[export.Row]:
    table = []
    for number in tqdm(range(1, count + 1), "Rendering", unit="person"):
        person = people.person(seed, number)
        if (rows := journal.finished(person)) is None:
            rows = render(person, folder)
            journal.record(person, rows)
        table += rows
    return table


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        print("Stopped. The same command resumes.", file=sys.stderr)
        sys.exit(130)
