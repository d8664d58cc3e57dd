"""An `Agreement` for the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from cropaudit.phrases import count, percent
from cropaudit.tone.agreement import Agreement
from cropaudit.tone.effects import FEWEST_FOR_PULL
from cropaudit.tone.ranges import IMAGE_TYPES, ORDERS
from cropaudit.tone.reliability import Alpha
from cropaudit.tone.scales import SCALES

_LISTED = 30
_FEW = 5
_WIDTH_IN_A_FILE = 120
_WORDS = ORDERS | IMAGE_TYPES | {name: scale.title for name, scale in SCALES.items()}
_MEASURES = {
    "disagreement_lower": "Disagreement, lower",
    "disagreement_upper": "Disagreement, upper",
    "uncertainty": "Uncertainty",
}


def alpha_reading(alpha: float) -> str:
    """Krippendorff's own bar: 0.800 to rely on data, 0.667 for tentative conclusions."""
    if alpha >= 0.8:
        return "high enough to rely on"
    return "enough for tentative conclusions" if alpha >= 0.667 else "too low to rely on one person's label"


def print_agreement(found: Agreement) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_FILE
    for section in (_summary, _faces, _alpha, _effects, _own_tone, _reversed, _versus):
        for part in section(found):
            console.print(part)


def _heading(text: str) -> Text:
    return Text(f"\n{text}", style="bold")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    return table


def _number(value: float | None, spec: str) -> str:
    return "–" if value is None else format(value, spec)


def _interval(alpha: Alpha) -> str:
    return f"{alpha.ci[0]:.2f} to {alpha.ci[1]:.2f}" if alpha.ci else "–"


def _summary(found: Agreement) -> Iterator[RenderableType]:
    people = count(found.people, "person", "people")
    yield Text(f"{people} marked {count(found.answers, 'range')} on {count(found.images, 'image')}.", "bold")
    if (overall := found.overall.alpha) is None:
        yield "Their agreement cannot be measured yet: that takes images marked by two people or more."
    else:
        interval = f" (95% interval {_interval(found.overall)})" if found.overall.ci else ""
        yield f"Their agreement is α = {overall:.2f}{interval}: {alpha_reading(overall)}."
    yield _table(
        ("scale", "order", "shown", "people", "answers"),
        (
            (_WORDS[c.scale], _WORDS[c.order], _WORDS[c.image_type], c.people, c.answers)
            for c in found.conditions
        ),
    )
    yield from found.totals.sentences()


def _faces(found: Agreement) -> Iterator[RenderableType]:
    doubtful = sum(face.doubtful for face in found.faces)
    yield _heading(f"Consensus, from 0 (light) to 1 (dark), least sure first; {doubtful} doubtful")
    yield _table(
        ("image", "people", "consensus", "disagreement", "uncertainty", "category", "sure"),
        (
            (
                *(face.image, face.people, f"{face.consensus:.2f}"),
                *(_number(face.disagreement, ".2f"), f"{face.uncertainty:.2f}"),
                f"{face.category} or {face.neighbour}" if face.doubtful else face.category,
                percent(face.confidence),
            )
            for face in sorted(found.faces, key=lambda face: face.confidence)[:_LISTED]
        ),
    )
    if len(found.faces) > _LISTED:
        yield f"  … and {len(found.faces) - _LISTED:,} more. --csv and --json give them all."


def _alpha(found: Agreement) -> Iterator[RenderableType]:
    yield _heading("Krippendorff's alpha (1 is full agreement, 0 is chance)")
    yield _table(
        ("scale", "shown", "alpha", "95% interval", "images", "people"),
        (
            (_WORDS[a.scale], _WORDS[a.image_type], _number(a.alpha, ".4f"), _interval(a), a.images, a.people)
            for a in found.alpha
        ),
    )
    if found.scale_fit:
        yield _heading("How far the two scales agree")
        yield _table(
            ("shown", "bound", "R²", "images"),
            ((_WORDS[fit.image_type], fit.bound, f"{fit.r2:.4f}", fit.images) for fit in found.scale_fit),
        )


def _effects(found: Agreement) -> Iterator[RenderableType]:
    yield _heading("Effects of scale, order and image type")
    if found.shifts and min(condition.people for condition in found.conditions) < _FEW:
        yield f"  Some condition has under {_FEW} people, so an effect may be only one person's habit."
    for shift in found.shifts:
        darker, lighter = (shift.a, shift.b) if shift.shift >= 0 else (shift.b, shift.a)
        yield (
            f"  Marked {abs(shift.shift):.3f} darker with {_WORDS[darker]} than with {_WORDS[lighter]}, "
            f"over {count(shift.images, 'image')}."
        )
    if not found.effects:
        yield "  No test is possible: that takes several images, each marked under more than one condition."
        return
    yield _table(
        ("measure", "factor", "p", "means"),
        (
            (
                *(_MEASURES[e.measure], e.term.replace(":", " × ").replace("_", " "), f"{e.p:.3g}"),
                "" if ":" in e.term else ", ".join(f"{_WORDS[key]} {x:.3f}" for key, x in e.means.items()),
            )
            for e in found.effects
        ),
    )
    yield "  These p-values are unadjusted and take cells as independent, so read them as leads."


def _own_tone(found: Agreement) -> Iterator[RenderableType]:
    yield _heading("Pull toward a person's own tone (a positive slope)")
    if not found.own_tone:
        yield f"  Not measured: it takes the own tones of {FEWEST_FOR_PULL} people who used one scale."
        return
    yield _table(
        ("scale", "shown", "R²", "slope", "p", "people"),
        (
            (
                _WORDS[p.scale],
                _WORDS[p.image_type],
                f"{p.r2:.4f}",
                f"{p.slope:+.2f}",
                _number(p.p, ".3g"),
                p.people,
            )
            for p in found.own_tone
        ),
    )


def _reversed(found: Agreement) -> Iterator[RenderableType]:
    yield _heading("People who may have reversed the scale")
    yield f"  Correlating negatively with the rest: {len(found.reversed)} of {found.people:,}."
    for clear, label in ((True, "Clearly reversed"), (False, "Could be chance")):
        if names := [f"{p.annotator} ({p.correlation:.2f})" for p in found.reversed if p.clear == clear]:
            yield f"  {label}: {', '.join(names[:_LISTED])}{', …' if len(names) > _LISTED else '.'}"
    if found.left_out:
        yield "  The consensus leaves out the clearly reversed; --keep-reversed counts them."


def _versus(found: Agreement) -> Iterator[RenderableType]:
    yield _heading("People against the estimators")
    if found.versus is None:
        yield "  Name the images' face set with --faces to compare."
        return
    if found.versus.estimators:
        yield _table(
            ("estimator", "Spearman's rho with darker consensus", "faces"),
            ((c.estimator, f"{c.spearman:+.2f}", c.faces) for c in found.versus.estimators),
        )
    else:
        yield "  Too few of these faces have an estimate to correlate."
    if found.versus.categories:
        yield _table(
            ("categories from", "the same", "within one", "weighted kappa", "faces"),
            (
                (m.source, percent(m.same), percent(m.within_one), _number(m.kappa, ".2f"), m.faces)
                for m in found.versus.categories
            ),
        )
