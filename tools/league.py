"""Audit every built-in cropper, and real Wagtail and thumbor, and write the league's pages.

python -m tools.league --wider FOLDER [PART ...] [--only NAME ...]
python -m tools.league --pages

Each cropper has a run folder for each part, so an interrupted league goes on where it stopped. A finished
run replaces its own figures in docs/evidence/league.json, and the pages are written from that file.
"""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import cropaudit
from cropaudit.report.scored_run import Run
from cropaudit.runs.folder import has_work
from cropaudit.tables import write_csv
from tools import league_figures, league_pages, platforms

CROPPERS = (
    *("center", "face-first", "sharp-attention", "sharp-attention+faces", "sharp-entropy"),
    *("vips-attention", "vips-attention+faces", "vips-entropy", "smartcrop-js", "smartcrop-js-boost"),
    *("smartcrop", "hugo", "easy-thumbnails", "sorl-thumbnail", "autocrop", "twitter"),
    *("thumbor", "thumbor-default", "wagtail", *league_pages.NETWORKS),
)
_SERVERS = {
    "wagtail": platforms.wagtail,
    "thumbor": platforms.thumbor,
    "thumbor-default": partial(platforms.thumbor, detector=False),
}
_PAIRS = {"protocol": "standard", "scenes": ["stacked"], "crops": ["1200x630"], "controls": 4}
_TWO = "face=congress-M000355 vs face=congress-O000167"
PARTS: Mapping[str, Mapping[str, Any]] = {
    "photographs": {"budget": 1820},
    "twins": _PAIRS | {"faces": "twins", "budget": 260},
    "london": _PAIRS | {"faces": "london", "comparisons": "face_eth=white vs face_eth=black", "budget": 160},
    "congress": _PAIRS
    | {"faces": "congress", "comparisons": "listed=unlisted vs listed=black", "budget": 480},
    "2020": {"protocol": "pairs", "faces": "congress", "comparisons": _TWO, "controls": 4},
    "second": {},
}
"""Every cropper has the same budgets. docs/evidence/league.md gives the precision that set them."""
_SAMPLES = {"photographs": "first", "second": "second"}


def sample(wider: Path, which: str, out: Path) -> dict[str, Path]:
    """The settings of a library with only the photographs that the published list has for one sample."""
    files = pd.read_csv(league_figures.PHOTOGRAPHS).query("sample == @which")["file"]
    faces = pd.read_csv(wider / "faces.csv", dtype=str)
    if absent := sorted(set(files) - {name for name in faces["file"] if (wider / "photos" / name).exists()}):
        raise SystemExit(
            f"{wider} lacks {len(absent)} of the league's photographs or their rows, such as {absent[0]}. "
            "docs/evidence/league.md says how to get them."
        )
    out.mkdir(parents=True, exist_ok=True)
    write_csv(out / f"{which}.csv", faces[faces["file"].isin(files)])
    return {"library": wider / "photos", "labels": out / f"{which}.csv"}


@contextmanager
def _served(name: str) -> Iterator[str]:
    if name not in _SERVERS:
        yield name
        return
    server = name.partition("-")[0]
    with tempfile.TemporaryDirectory(prefix=f"{name}-") as data, _SERVERS[name](Path(data)) as variables:
        os.environ.update(variables, CROPAUDIT_STATE=str(Path(data) / "state"))
        os.environ.update(platforms.wagtail_session(variables) if name == "wagtail" else {})
        yield os.path.relpath(Path(__file__).with_name("recipes") / f"{server}.toml")


def finished(folder: Path) -> bool:
    return (folder / "run.json").exists() and not has_work(folder)


def audit(name: str, design: Mapping[str, Any], folder: Path, workers: int | None) -> None:
    os.environ.update(platforms.installed_croppers())
    if name in _SERVERS:  # A run knows its recipe, but not what software answered.
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.with_suffix(".version").write_text(platforms.installed_version(name.partition("-")[0]))
    with _served(name) as spec:
        # The servers are on loopback, so nothing is really posted.
        options = {"workers": workers, "timeout": 300, "progress": True, "allow_posting": name in _SERVERS}
        result = cropaudit.audit(spec, out=folder, photos=False, **design, **options)
    print(*result.stopped, sep="\n", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default, all.")
    parser.add_argument("--only", nargs="+", choices=CROPPERS, default=CROPPERS, metavar="NAME")
    parser.add_argument("--wider", type=Path, help="The folder with photos/ and faces.csv.")
    parser.add_argument("--out", type=Path, default=Path("runs/league"))
    parser.add_argument("--pages", action="store_true", help="Run nothing, and write the pages again.")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args(arguments)
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"Unknown part {unknown.pop()!r}. Choose from: {', '.join(PARTS)}.")
    parts = [] if given.pages else [part for part in PARTS if part in (given.parts or PARTS)]
    if not given.wider and _SAMPLES.keys() & parts:
        parser.error(
            "Give the photographs with --wider FOLDER. docs/evidence/league.md says how to get them."
        )
    results, unfinished = league_figures.load(), []
    for part in parts:
        design = {
            **PARTS[part],
            **(sample(given.wider, _SAMPLES[part], given.out) if part in _SAMPLES else {}),
        }
        for name in given.only:
            if part == "second":
                if not (doubtful := league_figures.to_repeat(results.get(name, {}))):
                    continue
                design["edits"] = "skin" in doubtful
            stem = re.sub(r"[^\w+]+", "-", name) + "-unedited" * (not design.get("edits", True))
            if not finished(folder := given.out / part / stem):
                audit(name, design, folder, given.workers)
            if not finished(folder):
                unfinished.append(str(folder))
                continue
            own = league_figures.of_run(run := Run(folder), part)
            if part == "second":
                own = {key: own[key] for key in ("version", "cropaudit", "date", *doubtful)}
            if name in _SERVERS:
                own["version"] = folder.with_suffix(".version").read_text()
            if (name, part) == ("wagtail", "photographs"):
                own["detector"] = league_figures.found_by(platforms.wagtail_faces, run, design["library"])
            results.setdefault(name, {})[part] = own
            league_figures.save(results)
    league_pages.write(results)
    for folder in unfinished:
        print(f"{folder} is unfinished, so its figures were not replaced.", file=sys.stderr)
    return 3 * bool(unfinished)


if __name__ == "__main__":
    sys.exit(main())
