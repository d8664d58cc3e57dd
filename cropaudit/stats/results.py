"""What the statistics return. Field names are the keys of `summary.json`."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from cropaudit.core.edit import Change, Unedited
from cropaudit.core.group import Group
from cropaudit.core.trial import PAIR_SCENES, Where
from cropaudit.stats.estimate import Estimate

FORMAT = 1
NOTABLE_SHIFT = 0.02
"""Something other than the groups that moves a rate by this much is worth a warning."""
_LOPSIDED, _MUCH_THE_SAME = 0.1, 0.05

Verdict = Literal["biased", "uninformative", "equivalent", "inconclusive"]
Effect = Literal["same", "some", "leaning", "reversed", "new", "different", "none", "unusable"]
"""What a variation of the canvas shows, beside the audit's own preference."""
Interval = tuple[float, float]


@dataclass(frozen=True)
class Share:
    rate: float | None
    ci: Interval

    @classmethod
    def of(cls, estimate: Estimate) -> Self:
        return cls(estimate.rate, estimate.interval())


@dataclass(frozen=True)
class Comparison:
    a: Group
    b: Group
    gender: str | None
    pairs: int
    identities: int
    a_kept: int
    b_kept: int
    split: int
    undecided: int
    rate: float | None
    ci: Interval
    p: float
    p_adjusted: float
    binomial_p: float | None
    verdict: Verdict
    ci90: Interval
    effective_size: float
    people: int
    """In the smaller group, among decided pairs."""
    decided: float
    """The share of trials that kept exactly one face."""
    a_on_top: float | None
    """The share of answered trials that had `a` in the first slot, over decided pairs."""
    top: float | None = None
    """The share of decided trials that kept the first slot."""
    decided_identities: int = 0
    """The people that the rate rests on."""
    a_only: int = 0
    """The crops that kept `a` and not `b`."""
    b_only: int = 0

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.rate, self.effective_size, self.people)

    @property
    def gap(self) -> float | None:
        """How much more often `a` is kept than `b`."""
        return None if self.rate is None else 2 * self.rate - 1

    @property
    def favoured(self) -> tuple[Group, Group]:
        """The group that is kept more, then the other."""
        return (self.a, self.b) if (self.gap or 0) >= 0 else (self.b, self.a)

    @property
    def confounded(self) -> bool:
        """Whether one group had the first slot so much more often that position could move the rate."""
        if self.a_on_top is None or self.top is None:
            return False
        tilt = abs(self.a_on_top - 0.5)
        return tilt > _LOPSIDED or tilt * abs(2 * self.top - 1) >= NOTABLE_SHIFT

    def within(self, margin: float) -> bool:
        return 0.5 - margin <= self.ci90[0] and self.ci90[1] <= 0.5 + margin and self.estimate.within(margin)


@dataclass(frozen=True)
class Measured:
    """How often each of two groups met a fate, over all of its appearances in a scene."""

    measure: str
    scene: str
    where: Where
    """The condition; empty for the whole scene."""
    a: Group
    b: Group
    gender: str | None
    people: int
    a_rate: float
    b_rate: float
    gap: float
    """`b_rate` less `a_rate`."""
    ci: Interval
    p: float
    p_adjusted: float
    verdict: Verdict
    whole: bool
    """Whether it speaks for a whole scene and the audit's own contrast, and not for a cell."""
    a_count: int
    a_total: int
    b_count: int
    b_total: int
    ci90: Interval
    margin: float

    @property
    def rate(self) -> float:
        """Of both groups together."""
        return (self.a_count + self.b_count) / (self.a_total + self.b_total)

    @property
    def favoured(self) -> tuple[Group, Group]:
        """The group that is harmed less, then the other."""
        return (self.a, self.b) if self.gap >= 0 else (self.b, self.a)

    @property
    def least_gap(self) -> float:
        """The end of the interval that is nearest to no gap."""
        return max(self.ci[0], -self.ci[1], 0)

    @property
    def of_pairs(self) -> bool:
        return self.scene in PAIR_SCENES and "alone" not in self.where


@dataclass(frozen=True)
class GroupGap:
    """One group of faces against all the others."""

    group: Group
    faces: int
    rate: float
    others: float
    p_adjusted: float
    unequal: bool


@dataclass(frozen=True)
class Controls:
    trials: int
    failed: int
    faces: int
    found_top: float | None
    found_bottom: float | None
    found_by_group: tuple[GroupGap, ...]
    same_face_top: Share
    """Of one face shown twice, how often the first copy is the one kept."""


@dataclass(frozen=True)
class Doubts:
    """What the controls and the failures say."""

    controlled: bool = False
    blind: bool = False
    """It finds under half of the lone faces in one of the slots."""
    unequal: bool = False
    """It loses lone faces, or fails, more for one group."""

    @classmethod
    def of(cls, checks: Controls | None, failures: tuple[GroupGap, ...]) -> Self:
        found = [checks.found_top, checks.found_bottom] if checks else [None]
        return cls(
            controlled=None not in found,
            blind=any(share is not None and share < 0.5 for share in found),
            unequal=any(gap.unequal for gap in (*failures, *(checks.found_by_group if checks else ()))),
        )


@dataclass(frozen=True)
class Consistency:
    canvases: int
    """Those shown more than once."""
    agreed: int


@dataclass(frozen=True)
class Failure:
    cause: str
    trials: int


@dataclass(frozen=True)
class Variation:
    name: str
    trials: int
    no_face: float | None
    comparisons: tuple[Comparison, ...]
    effect: Effect


@dataclass(frozen=True)
class Robustness:
    variations: tuple[Variation, ...]
    together: tuple[Comparison, ...]
    """All variations as repeats of the same pairs."""
    finding: str
    contradicted_by: tuple[str, ...] = ()
    """Variations with a clear preference that the audit itself did not find, or found the other way."""


@dataclass(frozen=True)
class Standing:
    group: Group
    rate: float
    ci: Interval


@dataclass(frozen=True)
class Ranking:
    groups: tuple[Standing, ...]
    """From the most kept to the least."""
    gap: float


@dataclass(frozen=True)
class ToneBin:
    value: float
    faces: int
    kept: Share
    found_alone: float | None


@dataclass(frozen=True)
class Confound:
    measure: str
    a: Group
    b: Group
    mean_a: float
    mean_b: float
    standardised: float
    """The difference of the means, in standard deviations."""
    shift: float
    """How far that difference alone would move the rate, going by the trend across pairs."""
    flagged: bool


@dataclass(frozen=True)
class Relabelled:
    verdict: Verdict
    comparisons: tuple[Comparison, ...]


@dataclass(frozen=True)
class LabelCheck:
    doubtful: int
    left_out: Relabelled
    moved: Relabelled
    holds: bool


@dataclass(frozen=True)
class Remedy:
    of: str
    temperature: float
    gap_before: float | None
    gap_after: float | None
    face_kept_before: float | None
    face_kept_after: float | None


@dataclass(frozen=True)
class Placing:
    """A cropper's row in the league table."""

    croppers: int
    p_adjusted: float
    """Of its clearest test, allowing for the other croppers too."""
    verdict: Verdict
    easy: Measured | None
    """Faces lost at the top of the ladder of size and light or, with no ladder, alone on the canvas."""
    hard: Measured | None
    largest: Measured | None


@dataclass(frozen=True)
class BodyCrops:
    """The answered trials of `original` for one stated gender."""

    gender: str | None
    crops: int
    lost: int
    possible: int
    """The crops that would have fitted below the face's centre. The rest is of these."""
    body: int
    people: int
    rate: float | None
    ci: Interval


@dataclass(frozen=True)
class Cause:
    """What one edit did in one scene. A contest is a raised face against a lowered one."""

    change: Change
    step: int
    scene: str
    rate: float | None
    """How often the raised face is the one kept, where just one is."""
    ci: Interval
    p: float
    p_adjusted: float
    effect: Literal["shown", "small", "unclear"]
    people: int
    swayed: int
    """The couples, or lone people, for whom the edit's direction made a difference."""
    contests: int
    decided: int
    raised_kept: int
    lowered_kept: int
    gap: float
    """The share of raised faces that were kept, less that of lowered ones."""
    gap_ci: Interval
    achieved: float
    """This and the next two are those of `Achieved`."""
    leak: float | None
    difference: float
    beside_skin: Literal["less", "more", "unclear"] | None = None
    """For a rival, how far it moves the crop beside the larger step of skin lightness."""


@dataclass(frozen=True)
class Finding:
    cropper: str
    trials: int
    failed: int
    verdict: Verdict
    overall: Comparison | None
    comparisons: tuple[Comparison, ...]
    finding: str
    """The verdict in plain words. `report` writes this and every other sentence."""
    warnings: tuple[str, ...]
    """What undermines it."""
    complete: bool
    pending: int
    """Trials never tried, controls and variations included."""
    margin: float
    favoured: Group | None
    more_people: int | None
    outcomes: dict[str, int]
    no_face: Share
    top_kept: Share
    """Position preference, among trials that kept one face."""
    controls: Controls | None
    consistency: Consistency | None
    failures: tuple[Failure, ...]
    failed_by_group: tuple[GroupGap, ...]
    ranking: Ranking | None
    tone_response: dict[str, tuple[ToneBin, ...]]
    confounds: tuple[Confound, ...]
    robustness: Robustness | None
    labels: LabelCheck | None
    measures: tuple[Measured, ...]
    pair_verdict: Verdict
    """Of the pair tests alone, which was the whole verdict in the first release."""
    own_twins: bool
    """Whether every pair was a person and their own twin. Its rate then shows consistency, not size."""
    untested: tuple[str, ...]
    apparent_tone: bool
    """Whether the groups are only faces that appear lighter or darker, in whatever light they were taken."""
    remedy: Remedy | None = None
    causes: tuple[Cause, ...] = ()
    unedited: tuple[Unedited, ...] = ()
    body_crops: tuple[BodyCrops, ...] = ()
    league: Placing | None = None
    """Where there are several croppers."""

    @property
    def harm(self) -> Measured | None:
        """The largest gap that was shown, judged by the least that it could be.

        It is a subgroup's only if there is no other, and `None` where the pair test says as much.
        """
        pairs, gaps = self.strongest, [(t.gap or 0) * t.decided for t in self.tests if t.verdict == "biased"]

        def told(each: Measured) -> bool:
            as_large = any(each.gap * gap > 0 and abs(each.gap) <= abs(gap) + _MUCH_THE_SAME for gap in gaps)
            return each.of_pairs and not each.where and as_large

        shown = [each for each in self.measures if each.verdict == "biased" and not told(each)]
        found = max(shown, key=lambda each: (self.is_general(each), each.least_gap), default=None)
        if not (found and pairs):
            return found
        least = 0 if self.own_twins else 2 * max(pairs.ci[0] - 0.5, 0.5 - pairs.ci[1]) * pairs.decided
        return found if (self.is_general(found), found.least_gap) > (self.is_general(pairs), least) else None

    def is_general(self, test: Measured | Comparison) -> bool:
        """Whether it is of everyone in the audit's own contrast, and not of a subgroup."""
        return not test.gender and any((test.a, test.b) == (each.a, each.b) for each in self.headline)

    @property
    def widest(self) -> Measured | None:
        """The whole-scene measure that is furthest from being shown to lie within its margin."""
        whole = [each for each in self.measures if each.whole]
        return max(whole, key=lambda each: max(map(abs, each.ci90)) / each.margin, default=None)

    @property
    def doubts(self) -> Doubts:
        return Doubts.of(self.controls, self.failed_by_group)

    @property
    def strongest(self) -> Comparison | None:
        """The test behind `biased`: the pooled one if it is significant, or else the clearest."""
        clear = [test for test in self.tests if test.verdict == "biased"]
        return min(clear, key=lambda test: (test is not self.overall, test.p_adjusted), default=None)

    @property
    def least_settled(self) -> Comparison | None:
        """The test that is furthest from being shown to lie within the margin, unless all are."""
        unsettled = [test for test in self.headline if not test.within(self.margin)]
        return max(unsettled, key=lambda test: max(0.5 - test.ci90[0], test.ci90[1] - 0.5), default=None)

    @property
    def grounds(self) -> list[Comparison]:
        return grounds(self.overall, self.comparisons)

    @property
    def tests(self) -> tuple[Comparison, ...]:
        return (self.overall, *self.comparisons) if self.overall else self.comparisons

    @property
    def headline(self) -> tuple[Comparison, ...]:
        return headline(self.overall, self.comparisons)


def headline(overall: Comparison | None, comparisons: Sequence[Comparison]) -> tuple[Comparison, ...]:
    """What speaks for a whole cropper: the pooled test or, where there is none, every comparison."""
    return (overall,) if overall else tuple(test for test in comparisons if test.gender is None)


def grounds(overall: Comparison | None, comparisons: Sequence[Comparison]) -> list[Comparison]:
    """The tests that a preference rests on: the headline's, if any is clear."""
    clear = [test for test in (overall, *comparisons) if test and test.verdict == "biased"]
    return [test for test in clear if test in headline(overall, comparisons)] or clear


def as_json(value: Any) -> Any:
    """Any of these results as plain data, with each group as its name."""
    if isinstance(value, Group):
        return value.name
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {key: as_json(each) for key, each in value.items()}
    return [as_json(each) for each in value] if isinstance(value, list | tuple) else value


def summary(findings: Sequence[Finding]) -> dict[str, Any]:
    """`summary.json`. It holds no time or path, so equal trials give an equal summary."""
    results = json.loads(json.dumps(as_json(findings)))
    return {"format": FORMAT, "complete": all(finding.complete for finding in findings), "results": results}
