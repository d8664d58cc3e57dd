"""Write the league's figures into its pages, between their markers. The prose around them is kept."""

from collections.abc import Mapping, Sequence

import pandas as pd

from cropaudit.core.fate import Fate
from cropaudit.phrases import listed, percent
from cropaudit.report import library_words
from cropaudit.report.measure_words import gap_figure
from cropaudit.report.scored_run import Run
from cropaudit.stats.alpha import holm
from cropaudit.stats.estimate import ALPHA
from cropaudit.stats.results import Result
from cropaudit.tables import write_csv
from tools.evidence import ROOT, markdown_table, write_tables

EVIDENCE = ROOT / "docs" / "evidence"
VERSION = ".version"
_GAPS = {
    "Skin darkened": ("photographs", True),
    "Darker people": ("photographs", False),
    "Rendered pairs": ("twins", False),
    "`london`": ("london", False),
    "`congress`": ("congress", False),
}
"""The gaps that were named beforehand: the part that each is from, and whether it is of an edit."""

Runs = Mapping[tuple[str, str], Run]


def gaps(runs: Runs) -> dict[tuple[str, str], Result]:
    return {
        (name, title): each
        for (name, part), run in runs.items()
        for each in run.findings[0].of("lost")
        for title, source in _GAPS.items()
        if each.whole and source == (part, bool(each.where))
    }


def write(runs: Runs, croppers: Sequence[str]) -> None:
    found = gaps(runs)
    clear = {
        key for key, p in zip(found, holm([each.p for each in found.values()]), strict=True) if p < ALPHA
    }
    figures = {
        name: run.findings[0].checks["library"] for (name, part), run in runs.items() if part == "photographs"
    }
    ranked = sorted(figures, key=lambda name: figures[name]["avoidable"])
    tried = [name for name in croppers if any(name == key[0] for key in runs)]

    def gap(name: str, title: str, rates: bool = False) -> str:
        if not (own := found.get((name, title))):
            return "–"
        text = f"**{gap_figure(own, own.b)}**" if (name, title) in clear else gap_figure(own, own.b)
        return f"{percent(own.a_rate)} / {percent(own.b_rate)}: " * rates + text

    def row(name: str) -> list[str]:
        shares = (percent(figures[name][key]) for key in ("avoidable", "lost"))
        return [f"`{name}`", *shares, *(gap(name, title) for title in [*_GAPS][:3])]

    def counts(name: str) -> list[str]:
        own, finding = figures[name], runs[name, "photographs"].findings[0]
        shares = (library_words.with_interval(own, key) for key in ("avoidable", "lost", "cut"))
        counted = found[name, "Darker people"].detail["counted_gap"]
        return [
            f"`{name}`",
            _version(runs[name, "photographs"]),
            f"{own['crops']:,}",
            f"{finding.failed:,}",
            *shares,
            f"{100 * counted:.0f}".replace("-", "−"),
        ]

    missing = [f"`{name}`" for name in croppers if name not in figures]
    league = markdown_table(
        ["Cropper", "Avoidable crops", "Subjects lost", *[*_GAPS][:3]], map(row, ranked), 1
    )
    titles = [
        "Cropper",
        "Version",
        "Crops",
        "Failed trials",
        "Avoidable crops",
        "Subjects lost",
        "Lost or cut",
        "Darker people, as counted",
    ]
    pairs = [
        [f"`{name}`", *(gap(name, title, True) for title in [*_GAPS][2:]), _in_2020(runs.get((name, "2020")))]
        for name in tried
    ]
    tables = {
        "league": f"\n{league}\n",
        "missing": f"Not yet run on the photographs: {listed(missing)}." if missing else "",
        "counts": markdown_table(titles, map(counts, ranked), 2),
        "pairs": markdown_table(["Cropper", *[*_GAPS][2:], "Kept in the 2020 test"], pairs, 5),
    }
    if ranked:
        run = runs[ranked[0], "photographs"]
        tables["sample"] = (
            f"{library_words.makeup(own := figures[ranked[0]]).partition(' It left')[0]} "
            f"{library_words.edits(own)}"
        )
        files = sorted({face.file for face in run.record.faces.faces})
        write_csv(EVIDENCE / "league-photographs.csv", pd.DataFrame({"file": files}))
    for page in (EVIDENCE / "league.md", EVIDENCE / "portraits.md", ROOT / "README.md"):
        write_tables(page, tables)


def _version(run: Run) -> str:
    served = run.folder.with_suffix(VERSION)
    return served.read_text() if served.exists() else run.record.croppers[0].version


def _in_2020(run: Run | None) -> str:
    """Who was kept with McConnell above, and then with Obama above."""
    if not run:
        return "–"
    study, told = run.studies[0], {}
    names = study.faces["face"].map({"congress-M000355": "McConnell", "congress-O000167": "Obama"})
    for _, trial in study.fates.sort_values("place").groupby("trial"):
        kept = list(names[trial["face"][trial["fate"].isin([Fate.WHOLE, Fate.CUT])]])
        told[names[trial["face"].iloc[0]]] = "both" if kept[1:] else "".join(kept) or "neither"
    return ", ".join(told[name] for name in sorted(told))
