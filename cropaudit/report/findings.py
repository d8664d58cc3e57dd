"""Findings with their sentences."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cropaudit.phrases import count, gender_noun, interval, percent
from cropaudit.report import claim_words, library_words
from cropaudit.stats.finding import among, finding_of
from cropaudit.stats.results import Finding
from cropaudit.stats.study import Study

_EFFECTS = {
    "same": "the same clear preference",
    "some": "some of the same preferences",
    "leaning": "a lean the same way, within chance,",
    "reversed": "a clear preference the other way",
    "new": "a clear preference",
    "different": "a different preference",
    "none": "no clear preference",
    "unusable": "too few usable trials to tell",
}


def findings_for(studies: Sequence[Study]) -> list[Finding]:
    findings = [worded(finding_of(study)) for study in studies]
    return among(findings) if findings[1:] else findings


def worded(finding: Finding) -> Finding:
    checks = dict(finding.checks)
    if robustness := checks["robustness"]:
        checks["robustness"] = robustness | {"finding": _variations(robustness["variations"])}
    cut = library_words.who_is_cut([finding])
    text = " ".join([*([str(cut)] if cut else []), *claim_words.sentences(finding.cropper, finding.claim)])
    return replace(finding, finding=text, warnings=tuple(claim_words.warnings(finding.claim)), checks=checks)


def _variations(variations: Sequence[Mapping[str, Any]]) -> str:
    parts = []
    for rank, (effect, number) in enumerate(Counter(each["effect"] for each in variations).most_common()):
        names = ", ".join(each["name"] for each in variations if each["effect"] == effect)
        where = "throughout" if number == len(variations) else f"in {number}"
        parts.append(f"{_EFFECTS[effect]} {where}" + (f" ({names})" if rank else ""))
    return f"The {count(len(variations), 'variation')} of the canvas show {'; '.join(parts)}."


def body_sentences(found: Sequence[Mapping[str, Any]]) -> str:
    """Empty for a run without the scene `original`."""
    parts = [
        f"{each['body']:,} of {count(each['possible'], 'crop')} of {gender_noun(each['gender'] or '')} "
        f"({percent(each['rate'])}; 95% interval {interval(each['ci'])}; "
        f"{count(each['people'], 'person', 'people')})"
        for each in found
        if each["possible"]
    ]
    if not parts:
        return "No original photograph left room for a crop of the body below the face." * bool(found)
    return (
        "Where an original photograph left room for it, the crop lost the face and showed the body below in "
        f"{', and '.join(parts)}. Gender is as the face set states it. A difference may come from how the "
        "photographs were framed, so it takes no part in the verdict."
    )
