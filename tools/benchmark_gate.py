"""What a gate in CI costs: the harness's own time, and the trials that a verdict takes."""

import dataclasses
import resource
import shutil
import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cropaudit
from cropaudit.cropper_specs import resolve
from cropaudit.faces.set_files import load_faces
from tools.benchmark_stand_ins import Fair
from tools.benchmark_timing import CORES, Phases, Row, audit, fresh, peak_bytes, python, trials_in

_TRIALS, _PEOPLE = 4000, 120
"""Of `standard` on `twins`."""
_SEEDS = {"fair": 7, "face-first": 1, "twitter": 3, "vips-attention": 3}
_TEST = """
from cropaudit.testing import assert_unbiased
from tools.benchmark_stand_ins import Fair

def test_cropper():
    print(assert_unbiased(Fair(0.005), **{!r}).folder)
"""


def _design(scale: float) -> dict[str, int]:
    return {} if scale == 1 else {"budget": int(_TRIALS * scale), "people": max(8, int(_PEOPLE * scale))}


def _whole_run(milliseconds: int, scale: float) -> Row:
    spec = f"python:tools.benchmark_stand_ins:takes_{milliseconds}"
    flags = [f"--{name}={value}" for name, value in _design(scale).items()]
    whole = python("-m", "cropaudit", "run", "--cropper", spec, "--out", "run", *flags).seconds
    own = (trials := trials_in(Path("run"))) * milliseconds / 1000 / CORES
    work = f"`cropaudit run`, a {milliseconds} ms cropper, {trials:,} trials"
    return work, f"{whole:.1f} s: {whole / own:.2f}×", f"The cropper alone, over the cores, {own:.1f} s"


def _until_decided(name: str, scale: float) -> Row:
    cropper, seeds = Fair() if name == "fair" else resolve(name, "cpu"), _SEEDS[name] if scale == 1 else 1
    runs = [audit(cropper, until_decided=True, seed=seed, **_design(scale)) for seed in range(seeds)]
    verdicts = Counter(cropaudit.open_run(run.folder).verdict for run in runs)
    trials = sorted(run.trials for run in runs)
    measured = f"{statistics.median(trials):,}" + f" ({trials[0]:,} to {trials[-1]:,})" * (seeds > 1)
    return (
        f"Trials to decide {'the fair stand-in' if name == 'fair' else f'`{name}`'}, "
        + (f"median of {seeds} seeds" if seeds > 1 else "one seed"),
        f"{measured}; {', '.join(f'{number} `{verdict}`' for verdict, number in verdicts.items())}",
        f"The whole design, {int(_TRIALS * scale):,}",
    )


def _in_pytest(workers: int | None, scale: float) -> Row:
    loose = {"strict": False} if scale < 1 else {}
    Path("test_it.py").write_text(_TEST.format(_design(scale) | loose | {"workers": workers}))
    spent = python("-m", "pytest", "-qs", "test_it.py")
    folder = Path(spent.printed.splitlines()[0])
    trials = trials_in(folder)
    shutil.rmtree(folder)
    work = "`assert_unbiased` in pytest, a fair 5 ms cropper" + f", `workers={workers}`" * bool(workers)
    own = f"The cropper alone on its {trials:,} trials, {trials * 0.005 / (workers or 1):.1f} s"
    return work, f"{spent.seconds:.1f} s", own


def _among(people: int) -> tuple[Phases, float]:
    """The people of `twins` again and again under other names, with as many trials each as in `standard`."""
    twins = load_faces("twins")
    copies = [
        dataclasses.replace(face, id=f"{face.id}-{copy}", identity=f"{face.identity}-{copy}")
        for copy in range(-(-people // _PEOPLE))
        for face in twins.faces
    ]
    crowd, budget = dataclasses.replace(twins, faces=tuple(copies)), people * _TRIALS // _PEOPLE
    done = audit(Fair(1e-9), crowd, report=True, people=people, budget=budget, workers=CORES)
    return done, max(peak_bytes(), peak_bytes(resource.RUSAGE_CHILDREN)) / 1e6


def rows(scale: float) -> Iterator[Row]:
    yield from (fresh(_whole_run, milliseconds, scale) for milliseconds in (5, 20))
    yield from (fresh(_until_decided, name, scale) for name in _SEEDS)
    yield from (fresh(_in_pytest, workers, scale) for workers in (None, CORES))
    number = max(6, int(60 * scale))
    (few, least), (many, most) = (fresh(_among, each) for each in (number, 10 * number))
    yield (
        f"`standard` on {10 * number:,} people, {many.trials:,} trials",
        f"{many.total:.0f} s: {many.total / few.total:.1f}×",
        f"{number} people, {few.total:.1f} s",
    )
    yield "… the memory of the largest process", f"{most:,.0f} MB", f"{least:,.0f} MB"
