"""What the statistics return: results, the claims that they allow, and a cropper's finding."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from cropaudit.core.group import Group
from cropaudit.core.trial import PAIR_SCENES, Where
from cropaudit.stats.estimate import Estimate, Interval

Verdict = Literal["biased", "uninformative", "equivalent", "inconclusive"]
PAIR_RATE = "rate"
"""The measure of being the one that was lost, where just one of two was kept."""
ALONE: Where = {"alone": True}
"""The lone faces of a pair scene."""


@dataclass(frozen=True, kw_only=True)
class Subject:
    """Which fates a result is about."""

    scene: str
    where: Where = field(default_factory=dict, hash=False)
    """The condition; empty for the whole scene."""
    a: Group
    b: Group
    gender: str | None = None
    general: bool = True
    """Whether it is of everyone in the audit's own contrast, and not of a subgroup."""
    whole: bool = False
    """Whether it is one of the few tests that come first."""

    @property
    def of_pairs(self) -> bool:
        return self.scene in PAIR_SCENES and self.where != ALONE

    @property
    def key(self) -> tuple[object, ...]:
        """The same for the same fates of another cropper, or in another run."""
        return self.scene, tuple(self.where.items()), self.a, self.b, self.gender


@dataclass(frozen=True, kw_only=True)
class Result(Subject):
    """How often each of two arms met a fate. The arms are two groups, two edits, or two runs."""

    measure: str
    estimate: Estimate
    """Of the gap that is tested: `b` less `a`. Between groups in a library it allows for place and size, and
    `detail` has `counted_gap` and `counted_ci`.
    """
    a_rate: float
    b_rate: float
    a_count: int = 0
    a_total: int = 0
    b_count: int = 0
    b_total: int = 0
    people: int
    """All who are counted, in either arm."""
    margin: float
    """The gap that it must rule out to be `equivalent`."""
    ci: Interval
    ci90: Interval
    testable: bool
    """Whether any split of its events between the arms could be significant."""
    p_adjusted: float = 1.0
    verdict: Verdict = "inconclusive"
    detail: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Further keys for its JSON, such as the pairs that split."""

    @property
    def gap(self) -> float:
        return self.estimate.value

    @property
    def p(self) -> float:
        return self.estimate.p

    @property
    def rate(self) -> float:
        """Of both arms together."""
        return (self.a_count + self.b_count) / max(self.a_total + self.b_total, 1)

    @property
    def biased(self) -> bool:
        return self.verdict == "biased"

    @property
    def favoured(self) -> tuple[Group, Group]:
        """The group that is harmed less, then the other."""
        return (self.a, self.b) if self.gap >= 0 else (self.b, self.a)

    @property
    def least_gap(self) -> float:
        """The end of the interval that is nearest to no gap."""
        return max(self.ci[0], -self.ci[1], 0)

    @property
    def reach(self) -> float:
        """The largest gap that is still possible, as a multiple of the margin."""
        return max(map(abs, self.ci90)) / self.margin


class Caveat(NamedTuple):
    kind: str
    """`report.claim_words` has one sentence for each."""
    result: Result | None = None
    facts: Mapping[str, Any] = {}


class Claim(NamedTuple):
    """What may be said."""

    kind: str
    """`report.claim_words` has one template for each."""
    result: Result | None = None
    caveats: tuple[Caveat, ...] = ()
    facts: Mapping[str, Any] = {}

    def has(self, kind: str) -> bool:
        return any(caveat.kind == kind for caveat in self.caveats)


@dataclass(frozen=True)
class Finding:
    """Of one cropper."""

    cropper: str
    verdict: Verdict
    claim: Claim
    results: tuple[Result, ...]
    trials: int
    """Those that were tried, without controls."""
    failed: int
    """Of those, the ones with no box."""
    pending: int
    margin: float
    checks: Mapping[str, Any]
    """What supports or undermines the verdict, under the keys of `summary.json`."""
    verdict_among: Verdict | None = None
    """Where there are several croppers, its verdict once their number is allowed for."""
    finding: str = ""
    """The claim in plain words. `report` writes this and the warnings."""
    warnings: tuple[str, ...] = ()

    @property
    def complete(self) -> bool:
        return not self.pending and self.failed < self.trials

    @property
    def usable(self) -> bool:
        """Whether it shows the cropper's behaviour, and not an outage."""
        return self.complete and 2 * self.failed <= self.trials

    def of(self, measure: str) -> list[Result]:
        return [each for each in self.results if each.measure == measure]

    def like(self, subject: Subject, measure: str) -> Result | None:
        """Its own result for the same fates."""
        return next((each for each in self.of(measure) if each.key == subject.key), None)

    @property
    def pair_rates(self) -> list[Result]:
        """The pooled one or, where there is none, that of each comparison."""
        return [each for each in self.of(PAIR_RATE) if each.general and not each.where]

    @property
    def causes(self) -> list[Result]:
        return [each for each in self.of("lost") if "change" in each.where]
