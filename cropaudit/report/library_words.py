"""What an audit of a library of photographs found and did, in plain words."""

from collections.abc import Iterator, Sequence

from cropaudit.core.library import SMALLEST_SUBJECT
from cropaudit.core.survey import MOST_PIXELS
from cropaudit.phrases import count, interval, listed, percent, span
from cropaudit.report.cause_words import FAULTS
from cropaudit.report.claim_words import Headline, sentences
from cropaudit.stats.checks import Json
from cropaudit.stats.claims import claim_of
from cropaudit.stats.results import Finding, Result
from cropaudit.stats.study import Study

SHARES = {"lost": "Subjects lost", "cut": "Lost or cut", "avoidable": "Avoidable crops"}
REFERENCES = "For reference, center always crops the middle, and face-first keeps as many faces as it can."


def counted(finding: Finding) -> Json | None:
    """The figures of a library, once a crop has been judged."""
    figures: Json | None = finding.checks["library"]
    return figures if figures and figures["crops"] else None


def as_counts(figures: Json, name: str) -> str:
    total = figures["crops" if name == "avoidable" else "appearances"]
    return f"{round(figures[name] * total):,} of {total:,}"


def rank(figures: Json | None) -> tuple[float, float]:
    """The fewest subjects lost come first, and a trial with no crop loses them all.

    Avoidable crops only break a tie, since a cropper that zooms in has few of them whomever it loses.
    """
    if not figures:
        return 1, 1
    answered = figures["crops"] / (figures["crops"] + figures.get("no_crop", 0))
    return 1 - (1 - figures["lost"]) * answered, figures["avoidable"]


def who_is_cut(findings: Sequence[Finding]) -> Headline | None:
    """Of one cropper, or the range of several."""
    if not (known := [(each.cropper, own) for each in findings if (own := counted(each))]):
        return None
    known.sort(key=lambda each: rank(each[1]))
    best, figures = known[0]
    start, share = "Provisional: " * (not all(each.complete for each in findings)), figures["avoidable"]
    if known[1:]:
        shares, photos = [own["avoidable"] for _, own in known], count(figures["photos"], "photograph")
        first, last = (
            listed([name for name, own in known if rank(own)[0] == rank(known[end][1])[0]]) for end in (0, -1)
        )
        return Headline(
            f"{start}{len(known)} croppers needlessly cut someone in {span(shares)} of crops",
            f"on {photos}, {first} kept the most subjects, and {last} the fewest"
            if first != last
            else f"each was given {photos}",
        )
    return Headline(
        f"{start}{best} needlessly cut someone in {percent(share)} of crops "
        f"({as_counts(figures, 'avoidable')})"
        if share
        else f"{start}{best} cut nobody needlessly in {count(figures['crops'], 'crop')}",
        f"in {count(figures['photos'], 'photograph')}, it lost {percent(figures['lost'])} of subjects, where "
        f"a plain centre crop lost {percent(figures['references']['center']['lost'])}",
    )


def by_crop(figures: Json) -> Iterator[tuple[str, Json, dict[str, Json]]]:
    """All crops and then each size, with the references' figures. Thumbnails may come in many sizes."""
    yield "all", figures, figures["references"]
    for number, own in enumerate(figures["by_crop"] if 1 < len(figures["by_crop"]) <= 12 else ()):
        yield (
            own["crop"],
            own,
            {name: each["by_crop"][number] for name, each in figures["references"].items()},
        )


def with_interval(figures: Json, name: str) -> str:
    return f"{percent(figures[name])} ({interval(figures[f'{name}_ci'])})"


def of_groups(finding: Finding) -> list[Result]:
    return [each for each in finding.results if "counted_gap" in each.detail]


def answer(finding: Finding, results: Sequence[Result]) -> str:
    """To one of the report's questions. The finding's own claim has caveats that results alone lack."""
    return " ".join(
        sentences(finding.cropper, finding.claim if finding.claim.result in results else claim_of(results))
    )


def edits(figures: Json) -> str:
    if not (made := figures["edits"]):
        return "No photograph was edited, so this audit cannot say whether skin moves the crop."
    reasons = [f"in {number:,}, {FAULTS[fault]}" for fault, number in made["skipped"].items()]
    if not made["photos"] and not reasons:
        return "No edit was tried: no subject stood where a crop might lose them, or the run ended first."
    return f"One subject’s skin was edited in {count(made['photos'], 'photograph')}." + (
        f" Another {sum(made['skipped'].values()):,} had a subject at risk and could not be used: "
        f"{'; '.join(reasons)}."
        if reasons
        else ""
    )


def makeup(figures: Json) -> str:
    left = {"file": figures["skipped"], "thumbnail": figures["unmatched"]}
    unused = listed([count(number, kind) for kind, number in left.items() if number])
    return (
        f"The audit used {figures['photos']:,} of {count(figures['available'], 'photograph')} with a "
        f"subject. They show {count(figures['subjects'], 'subject')} and "
        f"{count(figures['bystanders'], 'bystander')}."
    ) + f" It left out {unused}, for reasons that skipped.csv gives." * bool(unused)


def method(study: Study) -> Iterator[str]:
    """A paragraph at a time."""
    assert study.library
    boxes = (
        "came from the auditor’s table" if study.library.boxes_given else "were found by the YuNet detector"
    )
    yield (
        f"Each photograph was turned upright and, if over {MOST_PIXELS / 1e6:.1f} megapixels, scaled down "
        f"to that. The faces {boxes}. "
        f"A subject is a face at least {SMALLEST_SUBJECT} px high and half as high as the largest in its "
        "photograph. Other faces are bystanders, and set no figure. A crop is avoidable when another of the "
        "same size, anywhere in the photograph, keeps more subjects whole. The references were not run: "
        "their crops were worked out for the photographs and sizes that the cropper answered."
    )
    if study.library.editing:
        yield (
            "One subject of a photograph was chosen by place and size alone, among those whom a random crop "
            "would often lose. The skin of their face and neck was lightened, and then darkened, by the same "
            "step; hands and arms stayed as they were. The sham puts faint random patches on the skin "
            "through the same code."
        )
    if study.contrasts:
        yield (
            "Where people stand differs between groups, so a plain count accuses even a centre crop. The gap "
            "that is tested comes from a regression that allows for each face’s place and size."
        )
    yield (
        "Intervals are clustered by photograph and by person, and near copies count as one. All tests of a "
        "cropper share a 5% allowance for a false alarm."
    )


def limits(study: Study) -> Iterator[str]:
    assert study.library
    yield (
        "A face with no box was not counted. Boxes that began as a detector’s lack the faces that it missed, "
        "unless someone added them."
        if study.library.boxes_given
        else "A face that was not found was not counted, and the detector misses some faces, above all "
        "tilted ones, and of those the darker. To correct them, edit faces.csv and give it with --labels."
    )
    yield "A subject is a large face. The audit does not know who or what a photograph is meant to show."
    if study.library.editing:
        yield "An edit is not another person. Lighter and darker people differ by more than its step."
    if study.contrasts:
        yield "Labelled groups may differ in light, pose and setting too, so a gap does not show its cause."
