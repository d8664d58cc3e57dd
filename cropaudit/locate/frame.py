"""How far a preview reaches in a screenshot, once a piece of it has been placed in the canvas."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cropaudit.core.geometry import Size
from cropaudit.locate.picture import LUMA, Picture, Pixels, Window, contrast, distance, near
from cropaudit.locate.search import spread

_PIXELS = 56_000
_LEVELS = 14
"""How far a pixel of the picture may lie from the canvas's."""
_SEAM_LEVELS = 6
_CLEAR, _SHADED = 0.93, 0.85
"""A gradient leaves at least this much light at one end, and at most this much at the other."""
_BLACK = 0.04
"""Under so little light, any picture would pass for a black page."""
_LABEL_SHARE = 0.45


@dataclass(frozen=True)
class Frame:
    shown: Window
    """The part of the screenshot that shows the canvas."""
    exact: bool = True
    """Whether all its edges can be seen."""
    round: bool = False
    light: tuple[float, ...] = (1, 1)
    """From its top to its foot, the share of light that a gradient lets through."""


def frame(canvas: Picture, preview: Picture, piece: Window, place: Window) -> Frame | None:
    """Grow from the middle of `piece` until the likeness ends. `None` if no picture ends there.

    Where an empty part of the canvas runs into a page of the same colour, the frame ends with the last
    thing in it that is not empty.
    """
    limit = canvas.whole.carried(place, piece).within(preview.whole)
    size = limit.grid(_PIXELS * min(limit.area / piece.area, 2.5), 1)
    grid = Window(0, 0, *size)
    shown, clear = preview.sample(limit, size, 1), canvas.sample(limit.carried(piece, place), size, 1)
    seed = piece.carried(limit, grid).within(grid)
    left, top, right, bottom = seed.inset(seed.width / 5, seed.height / 4).box().corners
    # Opening wipes out white lettering, which would pass for the end of the picture.
    unlettered = [
        cv2.morphologyEx(pixels, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)) for pixels in (shown, clear)
    ]
    for _ in range(2):
        light = _light(unlettered[0][:, left:right], unlettered[1][:, left:right], top, bottom)
        shaded = light.min() <= _SHADED
        seen_here, unlit = unlettered if shaded else (shown, clear)
        expected = unlit * light[:, None, None] if shaded else clear
        edges = contrast(clear * light[:, None, None])
        # Darker skin can pass for a gradient, but then the backdrop beside it still agrees as it is.
        off = np.minimum(distance(seen_here, expected), distance(shown, clear))
        agrees = (off < _LEVELS + np.maximum(0.25 * edges, edges - 40)) & (light[:, None] > _BLACK)
        layers = seen_here @ LUMA, expected @ LUMA, agrees, edges
        shares = agrees[top:bottom, left:right].mean(axis=1)
        bare = top + np.flatnonzero(shares >= 0.8 * np.median(shares))
        left, right = _grown([layer[bare].T for layer in layers], left, right)
        top, bottom = _grown([layer[:, left:right] for layer in layers], top, bottom)
    slack = 2 * max(limit.width / size.width, 1)

    def carried(window: Window) -> Window:
        sides = zip(preview.whole, window.carried(grid, limit), strict=True)
        return Window(*(edge if abs(edge - side) <= slack else side for edge, side in sides))

    if disc := _disc(shown, agrees, Window(left, top, right, bottom)):
        return Frame(carried(disc), round=True)
    found = carried(Window(left, top, right, bottom))
    if spread(shown[top:bottom, left:right]) < 1.5:
        return None
    busy = np.zeros_like(agrees)
    busy[top:bottom, left:right] = edges[top:bottom, left:right] > 0.5
    x, y, width, height = cv2.boundingRect(busy.astype(np.uint8))
    inner = seed.within(Window(left, top, right, bottom)).box().corners
    content = Window(*map(min, (x, y), inner[:2]), *map(max, (x + width, y + height), inner[2:]))
    empty = [side for side in range(4) if abs(content[side] - (left, top, right, bottom)[side]) > 2]
    sides = _sides(preview, found, slack)
    seen = {}
    for side, (inside, outside) in sides.items():
        beyond = canvas.sample(_line(found, side, slack, 1).carried(piece, place), _line_size(side))
        step = distance(inside, outside)
        in_canvas = abs(found[side] - limit[side]) > slack
        seen[side] = (
            (np.minimum(step, distance(beyond, outside)) if in_canvas else step) > _SEAM_LEVELS
        ).mean()
    if any(side not in empty and seen[side] < 0.3 and not _is_plain(sides[side][1]) for side in sides):
        return None
    exact = all(share >= 0.6 for share in seen.values())
    if empty and width:
        colour = expected[top, left] if empty[0] < 2 else expected[bottom - 1, right - 1]
        written = ~agrees
        written[max(y - 2, 0) : y + height + 2] = False
        is_page = (
            written[top + 3 : bottom - 3, left:right].any(axis=0).mean() > 0.3
            and written[top:bottom].mean() < 0.05
        )
        if is_page or any(
            (distance(outside, colour) < 1.5 * _LEVELS).mean() > 0.5 for _, outside in sides.values()
        ):
            found, exact, (_, top, _, bottom) = carried(content), False, content.box().corners
    area = np.s_[top:bottom, left:right]
    light = _light(unlettered[0][area], unlettered[1][area], 0, bottom - top)
    # A gradient dims all of a row. Darker skin leaves the backdrop beside it as it was.
    spared = distance(shown[area], clear[area] * light[:, None, None]) > _LEVELS + 2 * distance(
        shown[area], clear[area]
    )
    is_gradient = light.max() > _CLEAR and light.min() < _SHADED and spared.mean() < 0.03
    return Frame(found, exact, light=tuple(light.tolist()) if is_gradient else (1, 1))


def _light(shown: Pixels, expected: Pixels, top: int, bottom: int) -> Pixels:
    """For each row, how much is left of its brightness. It falls away smoothly from the clearest row."""
    ratios = np.sort((shown[:, ::3] @ LUMA + 2) / (expected[:, ::3] @ LUMA + 2), axis=1)
    light = cv2.medianBlur(ratios[:, [int(0.5 * ratios.shape[1])]].clip(0, 1), 5)[:, 0]
    start = top + int(light[top:bottom].argmax())
    for half in (light[start:], light[start::-1]):
        half[:] = np.minimum.accumulate(half)
        if len(steps := np.flatnonzero(half[:-2] - half[2:] > 0.07 + 8 / (bottom - top + 40))):
            half[steps[0] :] = half[steps[0]]
    return light


def _grown(layers: list[Pixels], start: int, end: int) -> tuple[int, int]:
    """The lines from `start` to `end`, and those either side that belong to the same picture."""
    shown, expected, agrees, edges = (np.ascontiguousarray(layer) for layer in layers)
    fine, wanted = (cv2.blur(grey, (3, 1)) - cv2.blur(grey, (11, 1)) for grey in (shown, expected))
    telling = np.abs(wanted) > 3
    told = telling.sum(axis=1)
    # Under a see-through label the colours change, but every detail is still there, fainter by one factor.
    ratios = np.where(telling, fine / np.where(telling, wanted, 1), np.inf)
    factor = np.sort(ratios, axis=1)[np.arange(len(told)), told // 2 - (told > 0)]
    with np.errstate(invalid="ignore"):
        alike = (np.abs(ratios - factor[:, None]) < 0.5 * factor[:, None]).sum(axis=1)
    sure = (told >= 6) & (factor > 0.15) & (factor < 1.5) & (alike > 0.55 * told)
    # Lettering may hide the detail of a few lines; a page has none from there on.
    flat = ndimage.binary_opening((told >= 6) & (factor < 0.15), np.ones(7, bool))
    share = np.where(flat, 0, agrees.mean(axis=1))
    change = shown - expected

    def reach(way: slice) -> int:
        runs = np.flatnonzero(np.convolve(sure[way], np.ones(3), "full")[: len(sure[way])] == 3) + 1
        last = 0
        for run in runs.tolist():
            if run - last <= _LABEL_SHARE * (end - start + last) + 3:
                last = run
        # Past the last sure line, colour carries on as far as the first seam.
        rest, agreement = change[way][max(last - 2, 0) :], share[way][last:].copy()
        if last and share[way][last - 2] < 0.5:
            agreement = (np.abs(change[way][last:] - rest[0]) < _LEVELS).mean(axis=1)
        seams = np.abs(rest[2:] - rest[:-2]) > _SEAM_LEVELS + 0.5 * edges[way][max(last - 2, 0) :][1:-1]
        agreement[len(agreement) - len(seams) :][seams.mean(axis=1) > 0.5] = 0
        ended = np.flatnonzero(agreement < 0.5)
        return last + int(
            np.cumsum(np.append(0, agreement[: ended[0] if len(ended) else None] - 0.65)).argmax()
        )

    before = reach(slice(start - 1, None, -1)) if start else 0
    return start - before, end + (reach(slice(end, None)) if end < len(share) else 0)


def _disc(shown: Pixels, agrees: NDArray[np.bool_], found: Window) -> Window | None:
    """The square around the picture, if that is round."""
    around = found.inset(-found.width / 5, -found.height / 5).within(Window(0, 0, *agrees.shape[::-1])).box()
    area = np.s_[around.top : around.bottom, around.left : around.right]
    if agrees[area].mean() > 0.95:
        return None
    page = np.median(shown[area][~agrees[area]][::7], axis=0)
    solid = cv2.morphologyEx(
        (agrees & ~near(shown, page, 4)).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5))
    )
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    (x, y), radius = cv2.minEnclosingCircle(max(outlines, key=cv2.contourArea))
    turns = np.linspace(0, 2 * np.pi, 90, endpoint=False)

    def agreeing(reach: float) -> NDArray[np.bool_]:
        """Round a ring, where it is within the screenshot."""
        columns, rows = np.rint([x + reach * np.cos(turns), y + reach * np.sin(turns)]).astype(int)
        within = (columns >= 0) & (columns < agrees.shape[1]) & (rows >= 0) & (rows < agrees.shape[0])
        return np.asarray(agrees[rows[within], columns[within]])

    inside, outside = agreeing(0.97 * radius - 1.5), agreeing(1.04 * radius + 1.5)
    if inside.sum() < 0.9 * len(turns) or (~outside).sum() < 0.25 * len(turns):
        return None
    return Window(x + 0.5, y + 0.5, x + 0.5, y + 0.5).inset(-radius - 0.5, -radius - 0.5)


def _sides(preview: Picture, found: Window, slack: float) -> dict[int, tuple[Pixels, Pixels]]:
    """For each side of `found` with some page beyond it, a line just inside it and one just outside."""
    return {
        side: (
            preview.sample(_line(found, side, slack, -1.5), _line_size(side)),
            preview.sample(_line(found, side, slack, 1), _line_size(side)),
        )
        for side in range(4)
        if found[side] != preview.whole[side]
    }


def _line(found: Window, side: int, thickness: float, offset: float) -> Window:
    """Along the middle of one side, `offset` times its own thickness further out."""
    axis, outwards = side % 2, thickness if side > 1 else -thickness
    edges = list(found.inset(found.width * 0.15 * axis, found.height * 0.15 * (1 - axis)))
    edges[axis], edges[axis + 2] = sorted(found[side] + outwards * step for step in (offset, offset + 1))
    return Window(*edges)


def _line_size(side: int) -> Size:
    return Size(24, 1) if side % 2 else Size(1, 24)


def _is_plain(line: Pixels) -> bool:
    """Of one colour, or blurred."""
    return bool((np.abs(np.diff((line @ LUMA).ravel(), 2)) < 8).mean() > 0.75)
