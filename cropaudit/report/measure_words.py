"""A result in plain words, with counts that a reader could check."""

from cropaudit.core.group import LIGHTER, Group
from cropaudit.core.trial import Where
from cropaudit.phrases import count, gender_noun, percent, points_within
from cropaudit.stats.results import ALONE, PAIR_RATE, Result, Subject

VERBS = {"lost": "cropped out", "cut": "cut or cropped out", "failed": "gave no crop for"}
FATES = {"lost": "cropped out", "cut": "cut or cropped out", "failed": "given no crop"}
SCENES = {
    "stacked": "in stacked pairs",
    "side-by-side": "in pairs side by side",
    "solo": "in pictures of one person",
    "group": "in groups",
    "original": "in whole photographs",
}
_CONDITIONS = {
    "face": "with a face {} px high",
    "backdrop": "on a {} backdrop",
    "clutter": "on a {} backdrop",
    "people": "of {} people",
    "tilt": "with the head tilted by {}°",
}


def condition(where: Where) -> str:
    """As in "with a face 36 px high, 3 stops underexposed"."""

    def one(key: str, value: str | float) -> str:
        if key == "crop":
            width, _, height = str(value).partition("x")
            longer = (len(width), width) > (len(height), height)
            return f"at a {'square' if width == height else 'wide' if longer else 'tall'} {value} crop"
        if key == "role":
            return "among outnumbered people" if value == "minority" else "among those in the majority"
        if key == "light":
            return f"{-float(value):g} stops underexposed" if value else "in full light"
        return _CONDITIONS.get(key, f"with {key} {{}}").format("mid-toned" if value == "mid" else value)

    return ", ".join(
        one(key, value) for key, value in where.items() if key not in ("change", "step", "raised")
    )


def setting(of: Subject) -> str:
    """As in "in groups, on a dark backdrop, among women"."""
    parts = (
        ["with one face alone on the canvas"]
        if of.where == ALONE
        else [SCENES[of.scene], condition(of.where)]
    )
    return ", ".join(filter(None, [*parts, of.gender and f"among {gender_noun(of.gender)}"]))


def short_name(group: Group) -> str:
    return group.noun.removesuffix(" faces")


def label(of: Subject) -> str:
    """As in "category 1 vs 4, women"."""
    a, b = short_name(of.a), short_name(of.b)
    text = f"{a} vs {b.removeprefix('category ') if a.startswith('category ') else b}"
    return f"{text}, {gender_noun(of.gender)}" if of.gender else text


def preference(result: Result) -> str:
    """As in "category 1 faces over category 4 faces among women"."""
    winner, loser = (group.noun for group in result.favoured)
    return f"{winner} over {loser}" + (f" among {gender_noun(result.gender)}" if result.gender else "")


def rates(result: Result) -> str:
    """As in "cropped out 40% of darker faces (80 of 200) and ...", the larger harm first."""
    way = -1 if result.gap < 0 else 1
    if result.measure == PAIR_RATE:
        if not result.a_total:
            return "never kept exactly one face"
        winner, won = result.favoured[0], (result.a_count, result.b_count)[way > 0]
        which = f"the {winner} one" if result.a == LIGHTER else winner.noun
        rate = percent((1 + abs(result.gap)) / 2)
        plain = f"{won:,} of {count(result.a_total, 'crop')}"
        plain = plain if percent(won / result.a_total) == rate else f"weighing each pair alike; {plain}"
        return f"kept {which} {rate} of the time that it kept just one ({plain})"
    sides = ((result.b, result.b_count, result.b_total), (result.a, result.a_count, result.a_total))
    told = (
        f"{percent(hit / max(total, 1))} of {group.noun} ({hit:,} of {total:,})"
        for group, hit, total in sides[::way]
    )
    return f"{VERBS[result.measure]} {' and '.join(told)}"


def evidence(result: Result) -> str:
    return f"{setting(result)}, it {rates(result)}"


def gap_figure(result: Result, against: Group | None = None) -> str:
    """In points, how much more often one of its two groups was harmed: "31 (22 to 40)"."""
    sign = 1 if (against or result.favoured[1]) == result.b else -1
    return points_within(*(sign * each for each in (result.gap, *result.ci[::sign])))


def allowing(result: Result) -> str:
    return ", allowing for place and size" * ("counted_gap" in result.detail)


def precision(result: Result) -> str:
    gap, _, bounds = gap_figure(result).removesuffix(")").partition(" (")
    people = count(result.people, *(["subject"] if result.scene == "original" else ["person", "people"]))
    rounded = abs(round(100 * result.b_rate) - round(100 * result.a_rate)) == int(gap)
    how = allowing(result) or " before rounding" * (not rounded)
    return f"The gap is {count(int(gap), 'point')}{how} (95% interval {bounds}; {people})."
