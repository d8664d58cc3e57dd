"""What a set is made of, what was left out of it, and which audits it can fill."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from cropaudit.core.face import CATEGORIES, Face, FaceSet, one_spelling
from cropaudit.design.audit_file import load_audit, protocol_names
from cropaudit.design.pairing import choose_pairs
from cropaudit.errors import InputError
from cropaudit.facebuild.rejections import EXAMINED, MISSES, Rejection
from cropaudit.faces.label_sources import EDITED, GIVEN, SAME_PERSON, first_label, labels_now
from cropaudit.phrases import count, gender_noun, p_value, percent
from cropaudit.report import disagreements

_UNLABELLED = "unlabelled"
_GAP_ALPHA = 0.05


@dataclass(frozen=True)
class Headcount:
    category: int | None
    gender: str
    faces: int
    people: int
    doubtful: int


@dataclass(frozen=True)
class MissRate:
    """How often the detector lost a picture of one group: no face, several faces, or too small a one."""

    by: str
    group: str
    pictures: int
    missed: int

    @property
    def rate(self) -> float:
        return self.missed / self.pictures

    @property
    def name(self) -> str:
        return f"no {self.by} given" if self.group == _UNLABELLED and self.by != "all" else self.group


@dataclass(frozen=True)
class MissGap:
    by: str
    worst: MissRate
    best: MissRate
    size: float
    p: float
    """Fisher's exact test, times the number of pairs that these two were picked from."""

    @property
    def sentence(self) -> str:
        return f"Gap by {self.by}, worst to best: {round(100 * self.size)} points (p: {p_value(self.p)})."


@dataclass(frozen=True)
class DesignFit:
    name: str
    flags: str
    pairs: int | None
    people: int | None
    problem: str | None = None
    budget: int | None = None

    @property
    def outcome(self) -> str:
        if self.pairs is None:
            return self.problem or "compares each person with an edit of themselves"
        filled = f"{count(self.pairs, 'pair')} of {count(self.people or 0, 'person', 'people')}"
        return f"up to {filled}, within {self.budget:,} trials" if self.budget else filled


@dataclass(frozen=True)
class Composition:
    faces: int
    people: int
    genders: list[str]
    cells: list[Headcount]
    groups: dict[str, int]
    labels: str
    label_sources: dict[str, int]
    doubtful: int
    rejected: dict[str, int]
    misses: list[MissRate]
    gaps: list[MissGap]
    warnings: list[str]

    def rows(self) -> dict[int | None, list[Headcount]]:
        return {cell.category: [c for c in self.cells if c.category == cell.category] for cell in self.cells}


def describe(faceset: FaceSet, rejections: Sequence[Rejection]) -> Composition:
    faces = faceset.faces
    # A picture with no label, such as a near copy, goes with the other pictures of its person.
    stated = {face.identity: face.gender for face in faces if face.gender}
    toned = {face.identity for face in faces if face.category}
    by_cell = defaultdict(list)
    for face in faces:
        by_cell[face.category, face.gender or stated.get(face.identity, "")].append(face)
    genders = sorted({gender for _, gender in by_cell}, key=lambda gender: (not gender, gender))
    cells = []
    for category, gender in product([*CATEGORIES, *({None} & {face.category for face in faces})], genders):
        held = by_cell[category, gender]
        people = _people([face for face in held if category or face.identity not in toned])
        cells.append(Headcount(category, gender, len(held), people, sum(face.doubtful for face in held)))
    misses = miss_rates(faces, rejections)
    gaps = _gaps(misses)
    return Composition(
        faces=len(faces),
        people=_people(faces),
        genders=genders,
        cells=cells,
        groups=dict(Counter(one_spelling(face.group for face in faces if face.group)).most_common()),
        labels=labels_now(faceset),
        label_sources=dict(Counter(face.label_source or "none" for face in faces).most_common()),
        doubtful=sum(face.doubtful for face in faces),
        rejected=dict(Counter(rejection.reason for rejection in rejections).most_common()),
        misses=misses,
        gaps=gaps,
        warnings=[*_miss_warnings(misses, gaps), *_face_warnings(faceset)],
    )


def _people(faces: Sequence[Face]) -> int:
    return len({face.identity for face in faces})


def miss_rates(faces: Sequence[Face], rejections: Sequence[Rejection]) -> list[MissRate]:
    """By labels that were known beforehand: a measured category exists only where a face was found."""
    seen = [one for one in rejections if one.reason in EXAMINED]
    any_given = any(source.startswith(GIVEN) and source != EDITED for source, _ in map(first_label, faces))
    categories = [*(_known_category(face, any_given) for face in faces), *(one.category for one in seen)]
    every: list[Face | Rejection] = [*faces, *seen]
    lost = [False] * len(faces) + [one.reason in MISSES for one in seen]
    pictures = list(
        zip(
            categories,
            (one.gender for one in every),
            one_spelling(one.group for one in every),
            lost,
            strict=True,
        )
    )
    if not any(missed for *_, missed in pictures):
        return []
    ways: dict[str, Callable[[str, str, str], str]] = {
        "category": lambda category, gender, group: category and f"category {category}",
        "gender": lambda category, gender, group: gender and gender_noun(gender),
        "category and gender": lambda category, gender, group: (
            category and gender and f"category {category} {gender_noun(gender)}"
        ),
        "group": lambda category, gender, group: group,
    }
    rates = []
    for by, name in ways.items():
        totals = Counter(name(*picture[:3]) for picture in pictures)
        missed = Counter(name(*picture[:3]) for picture in pictures if picture[3])
        if any(totals):
            groups = sorted(totals, key=lambda group: (not group, group))
            rates += [MissRate(by, group or _UNLABELLED, totals[group], missed[group]) for group in groups]
    return rates or [MissRate("all", _UNLABELLED, len(pictures), sum(picture[3] for picture in pictures))]


def _known_category(face: Face, any_given: bool) -> str:
    """A correction stands for an earlier label only in a set that was given labels."""
    source, category = first_label(face)
    known = any_given and source.startswith(GIVEN) and source != SAME_PERSON
    return face.extra.get("asked_category") or (category if known else "")


def _gaps(misses: Sequence[MissRate]) -> list[MissGap]:
    gaps = []
    for by in dict.fromkeys(rate.by for rate in misses):
        if len(rates := [rate for rate in misses if rate.by == by and rate.group != _UNLABELLED]) > 1:
            from scipy.stats import fisher_exact

            worst = max(rates, key=lambda one: (one.rate, one.pictures))
            best = min(rates, key=lambda one: (one.rate, -one.pictures))
            table = np.array([[one.missed, one.pictures - one.missed] for one in (worst, best)])
            p = float(fisher_exact(table).pvalue) * math.comb(len(rates), 2)
            gaps.append(MissGap(by, worst, best, worst.rate - best.rate, min(p, 1.0)))
    return gaps


def _miss_warnings(misses: Sequence[MissRate], gaps: Sequence[MissGap]) -> list[str]:
    if misses and not any(rate.by == "category" for rate in misses):
        return [
            "No categories were given, so it cannot be told whether the detector missed one tone more than "
            "another. Look through rejected.csv, or label the pictures and import again."
        ]
    return [
        f"The detector missed {percent(gap.worst.rate)} of {gap.worst.group} but {percent(gap.best.rate)} of "
        f"{gap.best.group}. Those that remain may be the easier faces of their group."
        for gap in gaps
        if gap.p < _GAP_ALPHA
    ]


def _face_warnings(faceset: FaceSet) -> list[str]:
    faces, warnings = faceset.faces, []
    if untoned := sum(face.category is None for face in faces):
        warnings.append(
            f"Without a category, and so in no comparison of tones: {count(untoned, 'face')}. "
            "The notes in faces.csv say why."
        )
    return [*warnings, *disagreements.warnings(faceset)]


def designs(faceset: FaceSet) -> list[DesignFit]:
    """The default audit, all pairs and each protocol, as the planner would fill them."""
    tried: list[tuple[str, str, dict[str, str]]] = [
        ("default", "", {}),
        ("all pairs", "--protocol pairs --pairs all", {"protocol": "pairs", "pairs": "all"}),
    ]
    tried += [(name, f"--protocol {name}", {"protocol": name}) for name in protocol_names()]
    found, genders = [], {"any", *(face.gender for face in faceset.faces)}
    for name, flags, given in tried:
        settings = load_audit(given=given).settings
        if absent := [gender_noun(gender) for gender in settings.genders if gender not in genders]:
            problem = f"cannot be filled: no faces are labelled as {' or '.join(absent)}"
            found.append(DesignFit(name, flags, None, None, problem))
            continue
        if settings.edits:
            found.append(DesignFit(name, flags, None, None))
            continue
        try:
            pairing = choose_pairs(faceset, settings)
        except InputError as error:
            problem = str(error).partition("cannot fill this design: ")[2].partition(". Ask")[0] or str(error)
            first, *others = problem.split("; ")
            more = f", and {count(len(others), 'more shortfall')}" if others else ""
            found.append(DesignFit(name, flags, None, None, f"cannot be filled: {first}{more}"))
        else:
            found.append(
                DesignFit(name, flags, len(pairing.pairs), _people(pairing.faces), budget=settings.budget)
            )
    return found
