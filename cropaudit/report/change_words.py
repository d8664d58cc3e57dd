"""A change between runs, in words."""

from cropaudit.phrases import p_value, percent, points
from cropaudit.stats.change import Change


def told(change: Change) -> str:
    return (
        f"{change.measure} went from {percent(change.before)} to {percent(change.after)} "
        f"({points(change.change)} points, 95% interval {points(change.ci[0])} to {points(change.ci[1])}; "
        f"adjusted p {p_value(change.p_adjusted)})"
    )


def described(moved: tuple[Change, ...]) -> str:
    """The main measures that changed or, if none did, the clearest cell."""
    clear = sorted((change for change in moved if change.significant), key=lambda change: change.p_adjusted)
    main = sorted((change for change in clear if change.main), key=lambda change: change.aspect != "rate")
    return "; ".join(map(told, main or clear[:1]))
