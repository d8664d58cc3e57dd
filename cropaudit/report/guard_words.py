"""What `SPEC+faces` changed, where a run has `SPEC` too."""

from cropaudit.phrases import count, percent
from cropaudit.report.league import HARMS, gap_figure
from cropaudit.report.measure_words import setting
from cropaudit.report.scored_run import Run
from cropaudit.stats.guard import Guarding, guarding


def guardings(run: Run) -> dict[str, Guarding]:
    both = {study.cropper: (study, finding) for study, finding in zip(run.studies, run.findings, strict=True)}
    found = {
        info.name: guarding(*both[info.remedy_of], *both[info.name])
        for info in run.record.croppers
        if info.remedy_of in both and info.name == f"{info.remedy_of}+faces"
    }
    return {name: each for name, each in found.items() if each}


def guard_sentences(run: Run) -> dict[str, str]:
    return {name: _sentence(each) for name, each in guardings(run).items()}


def _sentence(found: Guarding) -> str:
    time = "" if found.added_seconds is None else f", and added {found.added_seconds * 1000:.0f} ms a trial"
    said = (
        f"The guard moved {found.moved:,} of {count(found.crops, 'crop')} of {found.of} "
        f"({percent(found.moved / found.crops)}){time}. "
        f"Faces cropped out went from {' to '.join(map(percent, found.lost))}."
    )
    if found.gaps:
        first = found.gaps[0]
        before, after = (gap_figure(each, first.favoured[1]) for each in found.gaps)
        said += (
            f" The largest gap, in faces {HARMS[first.measure]} {setting(first)}, went from {before} to "
            f"{after}, in points with 95% intervals."
        )
    return said
