"""Short names for the rows of a table or plot."""

from cropaudit.core.group import Group
from cropaudit.phrases import gender_noun
from cropaudit.stats.results import Comparison, Finding


def short_name(group: Group) -> str:
    return group.noun.removesuffix(" faces")


def distinct(finding: Finding) -> list[Comparison]:
    """Its pair tests, less one that would only repeat the pooled row under the same name."""
    pooled = finding.overall and row_label(finding.overall)
    return [test for test in finding.tests if test is finding.overall or row_label(test) != pooled]


def row_label(test: Comparison) -> str:
    """A gender's row stands under that of its comparison."""
    return gender_noun(test.gender) if test.gender else full_label(test)


def full_label(test: Comparison) -> str:
    a, b = short_name(test.a), short_name(test.b)
    label = f"{a} vs {b.removeprefix('category ') if a.startswith('category ') else b}"
    return f"{label}, {gender_noun(test.gender)}" if test.gender else label
