"""A finding: the figures of one cropper, with their sentences."""

import dataclasses
from collections.abc import Mapping, Sequence

from cropaudit.report import cause_words, finding_words, warning_words
from cropaudit.stats.causes import explained
from cropaudit.stats.figures import figures_for, with_remedy
from cropaudit.stats.league import placed
from cropaudit.stats.results import Finding
from cropaudit.stats.study import Study


def findings_for(
    studies: Sequence[Study], remedies: Mapping[str, tuple[str, float]] | None = None
) -> list[Finding]:
    """`remedies` gives, for a cropper that is a changed copy, the original's name and the temperature."""
    findings = {study.cropper: finding_for(study) for study in studies}
    for name, (original, temperature) in (remedies or {}).items():
        findings[name] = with_remedy(findings[original], findings[name], temperature)
    return placed(list(findings.values())) if len(findings) > 1 else list(findings.values())


def finding_for(study: Study) -> Finding:
    if study.editing:
        found = explained(study)
        warnings = tuple(cause_words.warnings(found, study))
        return dataclasses.replace(found, finding=cause_words.sentence(found), warnings=warnings)
    found = figures_for(study)
    if robustness := found.robustness:
        said = finding_words.robustness_sentence(found, robustness.variations)
        robustness = dataclasses.replace(robustness, finding=said)
    return dataclasses.replace(
        found,
        finding=finding_words.sentence(found, study),
        warnings=tuple(warning_words.warnings(found, found.doubts, study.slots)),
        robustness=robustness,
    )
