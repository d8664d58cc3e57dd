"""Measure each speed figure beside its baseline, and write the tables of docs/evidence/speed.md.

    python -m tools.benchmark [PART...] [--scale 0.1] [--photos FOLDER]

Run it on an idle machine. Each measurement has a fresh process.
"""

import argparse
import os
import platform
import statistics
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import cropaudit
from cropaudit.machine import usable_cores
from tools import benchmark_gate, benchmark_library, benchmark_paths
from tools.benchmark_timing import Row, fresh, python
from tools.evidence import ROOT, markdown_table, write_tables

PAGE = ROOT / "docs/evidence/speed.md"


def start(scale: float) -> Iterator[Row]:
    ours, least = (
        statistics.median(python(*words).seconds for _ in range(max(1, int(9 * scale))))
        for words in (("-m", "cropaudit", "--help"), ("-c", "import typer"))
    )
    yield "`cropaudit --help`", f"{ours:.2f} s", f"`import typer` alone, {least:.2f} s"
    if scale == 1:
        yield "`cropaudit demo`", f"{fresh(python, '-m', 'cropaudit', 'demo').seconds:.0f} s", ""


PARTS: dict[str, Callable[[float], Iterable[Row]]] = {
    "gate": benchmark_gate.rows,
    "library": benchmark_library.rows,
    "start": start,
    "recovery": partial(fresh, benchmark_paths.recovery),
    "process": partial(fresh, benchmark_paths.process),
    "twitter": partial(fresh, benchmark_paths.network),
    "gpu": partial(fresh, benchmark_paths.gpu),
    "workers": benchmark_paths.workers,
    "million": benchmark_paths.million,
}


def machine() -> str:
    info = Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    chip = next((line.partition(": ")[2] for line in info if "model name" in line), platform.machine())
    return (
        f"cropaudit {cropaudit.__version__} and Python {platform.python_version()}, on {usable_cores()} "
        f"cores of {chip}, with a load of {os.getloadavg()[0]:.1f} at the start."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help="By default, all.")
    parser.add_argument(
        "--scale", type=float, default=1, help="Under 1 for a rough run, which writes nothing."
    )
    parser.add_argument("--photos", type=Path, help="A folder of real JPEG photographs, for `library`.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"Unknown part {unknown.pop()!r}. Choose from: {', '.join(PARTS)}.")
    if options.photos:
        if not any(options.photos.glob("*.jpg")):
            parser.error(f"{options.photos} has no .jpg file.")
        os.environ[benchmark_library.PHOTOS] = str(options.photos.resolve())
    os.environ.pop("OMP_NUM_THREADS", None)  # It would hold the bare network, a baseline, to one core.
    os.environ["PYTHONPATH"] = str(ROOT)
    for part in options.parts:
        where, rows = machine(), []
        for row in PARTS[part](options.scale):
            print(" | ".join(row), flush=True)
            rows.append(row)
        if options.scale == 1:
            write_tables(
                PAGE, {part: f"{markdown_table(['Work', 'Measured', 'Baseline'], rows, 3)}\n\n{where}"}
            )


if __name__ == "__main__":
    main()
