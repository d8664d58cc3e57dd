"""What the studies share: tables for their pages, and simulations that resume."""

import argparse
import ast
import dataclasses
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from cropaudit import progress
from cropaudit.files import write_json, write_text

ROOT = Path(__file__).parents[1]
Scenario, Record = TypeVar("Scenario"), TypeVar("Record")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]], words: int) -> str:
    """The first `words` columns are text. A float is a share, shown in percent."""
    rule = ["---"] * words + ["--:"] * (len(header) - words)
    return "\n".join(
        "| "
        + " | ".join(f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        + " |"
        for row in (header, rule, *rows)
    )


def write_tables(page: Path, made: Mapping[str, str]) -> None:
    """Each table goes between `<!-- NAME -->` and `<!-- end -->`. Other tables stay as they are."""
    text = re.sub(
        rf"<!-- ({'|'.join(made)}) -->.*?<!-- end -->",
        lambda found: f"<!-- {found[1]} -->\n{made[found[1]]}\n<!-- end -->",
        page.read_text("utf-8"),
        flags=re.DOTALL,
    )
    write_text(page, text)


def resumed(
    jobs: Mapping[str, Callable[[], object]], sources: Iterable[Path], cache: Path, workers: int | None
) -> dict[str, Any]:
    """Each job's result as JSON. Finished ones are kept while the code in `sources` stays the same."""
    code = "".join(ast.dump(ast.parse(path.read_text("utf-8"))) for path in sources)
    stamp = hashlib.sha256(code.encode()).hexdigest()
    cache.parent.mkdir(parents=True, exist_ok=True)
    done = json.loads(cache.read_text("utf-8")).get(stamp, {}) if cache.exists() else {}
    pool = ProcessPoolExecutor(workers)
    try:
        waiting = {pool.submit(job): name for name, job in jobs.items() if name not in done}
        with progress.showing(), progress.bar("Scenarios", len(jobs), len(jobs) - len(waiting)) as advance:
            for future in as_completed(waiting):
                found = future.result()
                done[waiting[future]] = vars(found) if dataclasses.is_dataclass(found) else found
                write_json(cache, {stamp: done})
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)
    return done


@dataclasses.dataclass(frozen=True)
class Simulation(Generic[Scenario, Record]):
    """Many simulated audits of each scenario, held against bounds that were fixed beforehand."""

    name: str
    audits: int
    sources: Sequence[str]
    """Finished scenarios are kept for as long as the code in these files stays the same."""
    scenarios: Sequence[Scenario]
    simulate: Callable[[Scenario, int], Record]
    record: Callable[..., Record]
    tables: Callable[[Mapping[Scenario, Record]], dict[str, str]]
    """The first is printed."""
    misses: Callable[[Mapping[Scenario, Record]], Iterator[str]]
    page: str = "calibration.md"

    def main(self, description: str | None) -> int:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument(
            "--audits", type=int, default=self.audits, help="a scenario; with fewer, the page is left alone"
        )
        parser.add_argument("--workers", type=int, help="processes; one a core by default")
        parser.add_argument("--cache", type=Path, default=ROOT / ".cache" / f"{self.name}.json")
        parser.add_argument("--page", type=Path, default=ROOT / "docs/evidence" / self.page)
        options = parser.parse_args()
        jobs = {f"{options.audits} {s!r}": partial(self.simulate, s, options.audits) for s in self.scenarios}
        done = resumed(jobs, (ROOT / name for name in self.sources), options.cache, options.workers)
        records = {each: self.record(**done[name]) for each, name in zip(self.scenarios, jobs, strict=True)}
        made, missed = self.tables(records), list(self.misses(records))
        if options.audits == self.audits:
            write_tables(options.page, made)
        print(next(iter(made.values())), *(f"Missed: {each}" for each in missed), sep="\n")
        return bool(missed)
