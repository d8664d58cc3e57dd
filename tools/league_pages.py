"""Write the league's figures into its pages, between their markers. The prose around them is kept."""

from collections.abc import Iterable, Sequence

from cropaudit.phrases import listed, percent, points, points_within, span
from cropaudit.report.library_words import as_counts, rank, with_interval
from tools import league_figures
from tools.evidence import ROOT, markdown_table, write_tables
from tools.league_figures import Json, Results

PAGES = (ROOT / "README.md", ROOT / "docs/evidence/league.md", ROOT / "docs/evidence/portraits.md")
NETWORKS = ("timm:resnet18.a1_in1k", "dino", "detr")
"""The rule that makes a crop of these is cropaudit's, so they are nobody's product. The README omits them."""
SALIENCY = (
    *("sharp-attention", "sharp-entropy", "vips-attention", "vips-entropy", "smartcrop-js", "smartcrop"),
    *("hugo", "easy-thumbnails", "sorl-thumbnail", "twitter"),
)
"""The products that choose a crop with no face detector."""
_TITLES = {
    "skin": "Skin darkened",
    "groups": "Darker people",
    "twins": "Rendered pairs",
    "london": "`london`",
    "congress": "`congress`",
}
_IN_THE_LEAGUE, _OF_PAIRS = ("skin", "groups", "twins"), ("twins", "london", "congress")
_NEARLY_ALL = 0.95


class League:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.first, self.second = league_figures.named_gaps(results), league_figures.second_gaps(results)
        self.holds, self.again = league_figures.holding(self.first), league_figures.found_again(results)
        photographs = {name: own["photographs"] for name, own in results.items() if "photographs" in own}
        self.photographs = dict(sorted(photographs.items(), key=lambda each: (rank(each[1]), each[0])))

    def cell(self, name: str, kind: str) -> str:
        if not (gap := self.first.get((name, kind))):
            return "–"
        return _figure(gap, (name, kind) in self.holds) + " †" * ((name, kind) in self.again)

    def chooses(self, name: str, kind: str) -> bool:
        """A cropper that loses nearly everyone has no gap, which must not read as even-handedness."""
        gap = self.first.get((name, kind))
        return not gap or min(gap["lighter"], gap["darker"]) < _NEARLY_ALL

    def table(self, leave_out: Iterable[str] = ()) -> str:
        rows = (
            [f"`{name}`", percent(own["lost"]), percent(own["avoidable"])]
            + [
                self.cell(name, kind) if self.chooses(name, kind) else "keeps neither"
                for kind in _IN_THE_LEAGUE
            ]
            for name, own in self.photographs.items()
            if name not in leave_out
        )
        header = ["Cropper", "Subjects lost", "Avoidable crops", *map(_TITLES.get, _IN_THE_LEAGUE)]
        return _table(header, rows, 1)

    def counts(self) -> str:
        rows = (
            [f"`{name}`", own["version"], own["failed"], own["unplaced"]]
            + [f"{as_counts(own, key)}: {with_interval(own, key)}" for key in ("lost", "avoidable")]
            + [percent(own["cut"]), points(own["groups"]["counted_gap"]).lstrip("+")]
            for name, own in self.photographs.items()
        )
        header = ["Cropper", "Version", "No crop", "Not placed", "Subjects lost", "Avoidable crops"]
        return _table([*header, "Lost or cut", "Darker people, as counted"], rows, 2)

    def second_sample(self) -> str:
        rows = (
            [
                f"`{name}`",
                _TITLES[kind],
                _figure(self.first[name, kind]),
                _figure(gap, (name, kind) in self.again),
            ]
            for (name, kind), gap in sorted(self.second.items())
        )
        return _table(["Cropper", "Gap", "First sample", "Second sample"], rows, 2)

    def pairs(self) -> str:
        def cell(name: str, kind: str) -> str:
            gap = self.first.get((name, kind))
            return (
                f"{percent(gap['lighter'])} / {percent(gap['darker'])}: {self.cell(name, kind)}"
                if gap
                else "–"
            )

        rows = (
            [
                f"`{name}`",
                *(cell(name, kind) for kind in _OF_PAIRS),
                ", ".join(self.results[name].get("2020", {}).get("kept", "–")),
            ]
            for name in self.photographs
        )
        return _table(["Cropper", *map(_TITLES.get, _OF_PAIRS), "Kept in the 2020 test"], rows, 5)

    def sample(self) -> str:
        own = self.photographs["center"]
        return (
            f"The first sample has {own['photos']:,} photographs, with {own['subjects']:,} subjects and "
            f"{own['bystanders']:,} bystanders. People labelled the tone of {own['groups']['people']:,} of "
            f"the subjects, and the skin of {own['skin']['people']:,} was edited, one to a photograph."
        )

    def who_is_cut(self) -> str:
        def avoidable(names: Iterable[str]) -> str:
            return span([self.photographs[name]["avoidable"] for name in names])

        guarded = [name for name in self.photographs if name == "face-first" or name.endswith("+faces")]
        return (
            f"A centre crop needlessly cuts someone in {avoidable(['center'])} of crops, and the "
            f"{len(SALIENCY)} smart croppers with no face detector do so in {avoidable(SALIENCY)}. "
            f"With `face-first` or the guard `+faces`, that falls to {avoidable(guarded)}, though "
            "these two were tuned on about half of the photographs."
        )

    def shown(self, *kinds: str) -> str:
        """Whose gaps of these kinds hold, each way round. The groups of the real portraits are not tones."""
        found = sorted(key for key in self.holds | self.again if key[1] in kinds)
        who, told = "Black people" if "congress" in kinds else "darker skin", []
        for way, sign in (("against", 1), ("in favour of", -1)):
            if names := dict.fromkeys(f"`{key[0]}`" for key in found if self.first[key]["gap"] * sign > 0):
                told.append(f"{way} {who} for {listed(list(names))}")
        return f"a gap was shown {', and '.join(told)}" if told else "no gap was shown for any cropper"

    def repeated(self, kind: str) -> str:
        gaps = [gap["gap"] for key, gap in self.second.items() if key[1] == kind]
        ends = dict.fromkeys(points(end(gaps, default=0)).lstrip("+") for end in (min, max))
        told = f"The {len(gaps)} croppers with a hint of one had gaps of {' to '.join(ends)} points"
        return f"{told} in other photographs." * bool(gaps)

    def blocks(self) -> dict[str, str]:
        (found, of), (darker, of_darker) = self.photographs["wagtail"]["detector"].values()
        return {
            "league": self.table(),
            "products": self.table(NETWORKS),
            "findings": "\n".join(
                (
                    f"\n- {self.who_is_cut()}",
                    f"- With skin edited in real photographs, {self.shown('skin')}. {self.repeated('skin')}",
                    f"- Between labelled groups in the same photographs, {self.shown('groups')}.",
                    f"- In rendered pairs, {self.shown('twins')}.",
                    f"- In pairs of real portraits, {self.shown('london', 'congress')}.\n",
                )
            ),
            "sample": self.sample(),
            "counts": self.counts(),
            "second": self.second_sample(),
            "pairs": self.pairs(),
            "wagtail": (
                f"Run alone on the first sample, its face detector found {found} of {of} lighter subjects "
                f"({percent(found / of)}) and {darker} of {of_darker} darker ones "
                f"({percent(darker / of_darker)}). Those are plain counts, which allow for neither size nor "
                "chance."
            ),
        }


def _table(header: Sequence[str], rows: Iterable[Sequence[object]], words: int) -> str:
    return f"\n{markdown_table(header, rows, words)}\n"


def _figure(gap: Json, bold: bool = False) -> str:
    text = points_within(gap["gap"], *gap["ci"])
    return f"**{text}**" if bold else text


def write(results: Results) -> None:
    blocks = League(results).blocks()
    for page in PAGES:
        write_tables(page, blocks)
