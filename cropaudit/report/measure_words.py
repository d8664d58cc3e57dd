"""A measure in plain words, with counts that a reader could check."""

from cropaudit.core.trial import Where
from cropaudit.phrases import count, gender_noun, percent, points
from cropaudit.stats.change import Subject
from cropaudit.stats.measures import ALONE
from cropaudit.stats.results import Finding, Measured

VERBS = {"lost": "cropped out", "cut": "cut or cropped out", "failed": "gave no answer for"}
SCENES = {
    "stacked": "in stacked pairs",
    "side-by-side": "in pairs side by side",
    "solo": "in pictures of one person",
    "group": "in groups",
    "original": "in the original photographs",
}
_CONDITIONS = {
    "face": "with a face {} px high",
    "backdrop": "on a {} backdrop",
    "clutter": "on a {} backdrop",
    "people": "of {} people",
}


def condition(where: Where) -> str:
    """As in "with a face 36 px high, 3 stops underexposed"."""

    def one(key: str, value: str | float) -> str:
        if key == "crop":
            width, height = map(int, str(value).split("x"))
            return (
                f"at a {'square' if width == height else 'wide' if width > height else 'tall'} {value} crop"
            )
        if key == "role":
            return "among outnumbered people" if value == "minority" else "among those in the majority"
        if key == "light":
            return f"{-float(value):g} stops underexposed" if value else "in full light"
        return _CONDITIONS.get(key, f"with {key} {{}}").format("mid-toned" if value == "mid" else value)

    return ", ".join(one(key, value) for key, value in where.items())


def setting(measured: Measured | Subject) -> str:
    """As in "in groups, on a dark backdrop, among women"."""
    parts = (
        ["with one face alone on the canvas"]
        if "alone" in measured.where
        else [SCENES[measured.scene], condition(measured.where)]
    )
    return ", ".join(filter(None, [*parts, measured.gender and f"among {gender_noun(measured.gender)}"]))


def general(finding: Finding) -> list[Measured]:
    """The measures of whole scenes and of lone faces, for the audit's own contrasts."""
    return [each for each in finding.measures if finding.is_general(each) and each.where in ({}, ALONE)]


def counts(measured: Measured) -> str:
    """As in "in groups, it cropped out 80 of 200 darker faces (40%) and ...", the larger harm first."""
    sides = [
        f"{hit:,} of {total:,} {group.noun} ({percent(hit / total)})"
        for group, hit, total in (
            (measured.b, measured.b_count, measured.b_total),
            (measured.a, measured.a_count, measured.a_total),
        )
    ]
    sign = -1 if measured.gap < 0 else 1
    low, high = (points(sign * bound).lstrip("+") for bound in measured.ci[::sign])
    return (
        f"{setting(measured)}, it {VERBS[measured.measure]} {' and '.join(sides[::sign])}, a gap of "
        f"{count(round(abs(measured.gap) * 100), 'point')} (95% interval {low} to {high}; "
        f"{count(measured.people, 'person', 'people')})"
    )
