"""The tone-response plots. Interval plots are plain HTML, so that their text stays legible on a phone."""

from collections.abc import Sequence

from cropaudit.report.rendering import BLUE, GREY, figure, figure_uri
from cropaudit.stats.results import ToneBin

_AXES = {
    "lightness": "Skin lightness L* (darker to lighter)",
    "hue": "Skin hue in degrees (redder to yellower)",
}


def tone_plot(measure: str, bins: Sequence[ToneBin]) -> str:
    kept = [(each.value, each.kept.rate, *each.kept.ci) for each in bins if each.kept.rate is not None]
    alone = [(each.value, each.found_alone) for each in bins if each.found_alone is not None]
    with figure() as plot:
        axes = plot.add_subplot()
        axes.axhline(0.5, color=GREY, linewidth=0.6)
        if kept:
            value, rate, low, high = zip(*kept, strict=True)
            axes.vlines(value, low, high, color=BLUE, linewidth=1.2)
            axes.plot(value, rate, "o-", color=BLUE, markersize=4, linewidth=0.8, label="Kept in a pair")
        if alone:
            axes.plot(
                *zip(*alone, strict=True), "s:", color=GREY, markersize=4, mfc="white", label="Found alone"
            )
        axes.set(xlabel=_AXES[measure], ylim=(-0.04, 1.04))
        axes.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
        if kept or alone:
            plot.legend(loc="outside upper center", ncols=2)
        return figure_uri(plot)
