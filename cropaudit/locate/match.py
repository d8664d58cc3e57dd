"""From the places that fit a preview to one answer, or to none where they disagree."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PIL import Image

from cropaudit.core.fate import fate, keeps
from cropaudit.core.geometry import Box, Size
from cropaudit.locate.blank import empty_parts, empty_places
from cropaudit.locate.compare import Likeness, shows_somewhere
from cropaudit.locate.frame import Frame, frame
from cropaudit.locate.keypoints import shared_pieces
from cropaudit.locate.picture import Picture, Window
from cropaudit.locate.screenshot_regions import Region, regions
from cropaudit.locate.search import MAX_ZOOM, candidates, fitted, spread

NOT_FOUND = "not in this canvas"
AMBIGUOUS = "ambiguous"
MIN_SIDE = 16
_MOST_SEARCHES = 3
_EXACT_PIXELS = 3
_THINNEST = 12
"""A strip longer than this many times its width is a bar or a rule."""
_RIM = 0.05
"""Of a picture, what is left out of the fit: a border or a shadow may lie there."""


@dataclass(frozen=True)
class Match:
    box: Box | None
    """In the canvas's pixels."""
    reason: str = ""
    """Why there is no box. It starts with "ambiguous" or "not in this canvas"."""
    exact: bool = True
    """False where the box gives the right fates, but its place or edges are one choice among several."""
    cut_off: bool = False
    """The screenshot's edge may hide a part of the preview, so the box may lack faces that were kept."""

    @property
    def ambiguous(self) -> bool:
        return self.reason.startswith(AMBIGUOUS)


@dataclass(frozen=True)
class Sighting:
    """A part of a preview, and the part of the canvas that it shows."""

    frame: Frame
    place: Window
    play: float
    """In the canvas's pixels, how far the place could slide unnoticed."""

    @property
    def exact(self) -> bool:
        return self.frame.exact and self.play < _EXACT_PIXELS

    @property
    def extremes(self) -> list[Window]:
        """The place and, if it has much play, the same with each edge as far out and in as it may lie."""
        play = min(self.play, min(self.place.width, self.place.height) / 4)
        return [self.place.inset(by, by) for by in ([0] if play < _EXACT_PIXELS else [0, play, -play])]

    @property
    def shown(self) -> Window:
        return self.frame.shown

    def keeps_any(self, faces: Sequence[Box]) -> bool:
        return any(keeps(self.place.box(), face) for face in faces)


def locate(canvas: Image.Image, preview: Image.Image, faces: Sequence[Box] = ()) -> Match:
    """Find the part of `canvas` that a preview, or a screenshot that holds one, shows.

    Given the canvas's face boxes, places that give the same fates count as one answer, which is not `exact`.
    """
    if min(*canvas.size, *preview.size) < MIN_SIDE:
        return Match(None, f"{NOT_FOUND}: a picture under {MIN_SIDE} px a side cannot be matched")
    source, shot = Picture(canvas), Picture(preview)
    page = regions(shot)
    for found in (partial(sightings, source, shot, page), partial(sightings_by_features, source, shot)):
        if seen := _large_enough(source, found(), faces):
            return _answer(source, shot, page, seen, faces)
    for window, colour in reversed(empty_parts(shot, page)):
        if places := empty_places(source, window, colour, faces):
            return _agreed([*places, places[0]], faces, False, "it is blank, and fits any empty place")
    return Match(None, f"{NOT_FOUND}: no part of the canvas has the preview's shapes and colours")


def _large_enough(canvas: Picture, found: Sequence[Sighting], faces: Sequence[Box]) -> list[Sighting]:
    """A bar, a blur or a part of the page fits some small corner of a suit or a backdrop by chance.

    So a small place needs clear edges, and one that also has no face is no answer by itself.
    """
    kept, convincing = [], False
    for seen in found:
        faceless, size = bool(faces) and not seen.keeps_any(faces), seen.place.box()[2:]
        if seen.exact or max(size) >= (0.6 if faceless else 0.33) * min(canvas.whole[2:]):
            kept.append(seen)
            convincing |= not faceless or bool(np.divide(canvas.whole[2:], size).min() <= 3)
    return kept if convincing else []


def _answer(
    canvas: Picture, preview: Picture, page: Region, found: Sequence[Sighting], faces: Sequence[Box]
) -> Match:
    seen = [each for each in found if all(_face_agrees(canvas, preview, each, face) for face in faces)]
    if not any(each.exact or each.keeps_any(faces) for each in seen):
        # Twins share their hair and backdrop, so a strip of those cannot outweigh a face that does not fit.
        if len(seen) < len(found):
            return Match(None, f"{NOT_FOUND}: the face in the preview has another colour")
        if any(
            shows_somewhere(canvas, preview, Window(*face.corners), each.shown.width / each.place.width)
            for each, face in itertools.product(seen, faces)
        ):
            return Match(None, f"{AMBIGUOUS}: it shows a face, but only its backdrop fits", exact=False)
    cut = [each for each in seen if _cut_sides(canvas, preview, page, each)]
    places = [place for each in seen for place in (each.extremes if faces else [each.place])]
    exact = len(seen) == 1 and seen[0].exact and not cut
    match = _agreed(places, faces, exact, "it fits more than one place in the canvas")
    return replace(match, cut_off=not all(_spans(preview, each) for each in cut))


def _spans(preview: Picture, seen: Sighting) -> bool:
    """Whether it runs from side to side, as on a phone; or from top to foot between bars of blurred fill."""
    left, top, right, bottom = np.equal(seen.shown, preview.whole)
    bar = seen.shown._replace(left=0, right=seen.shown.left)
    if left == right != top == bottom:
        return bool(left) or spread(preview.sample(bar, Size(1, 24))) > 2
    return False


def _cut_sides(canvas: Picture, preview: Picture, page: Region, seen: Sighting) -> list[int]:
    """Where a preview that has a page around it meets the screenshot's edge, and the canvas goes on."""
    margins = np.abs(np.subtract(seen.shown, preview.whole))
    beyond = np.abs(np.subtract(canvas.whole.carried(seen.place, seen.shown), seen.shown))
    if seen.frame.round or margins.max() < 3 + _RIM * min(seen.shown.width, seen.shown.height):
        return []
    # With no clear edge, the likeness may have ended before the picture does.
    if not seen.frame.exact and page.is_surround and page.parts[0].window.overlap(seen.shown) > 0.5:
        margins = np.minimum(margins, np.abs(np.subtract(page.parts[0].window, preview.whole)))
    return [side for side in range(4) if not margins[side] and beyond[side] > 3]


def _face_agrees(canvas: Picture, preview: Picture, seen: Sighting, face: Box) -> bool:
    """Each face is checked on its own, however little of the preview it fills.

    One that counts as kept must have its own colour. One that counts as lost must not be there after all,
    in another colour, just past what was taken for the preview's edge.
    """
    kept = keeps(seen.place.box(), face)
    visible = seen.place if kept else preview.whole.carried(seen.shown, seen.place)
    skin = Window(*face.corners).inset(face.width / 6, face.height / 6).within(visible)
    if not skin.area or not keeps(visible.box(), face):
        return True
    like = Likeness.of(canvas, preview, skin.carried(seen.place, seen.shown), skin, seen.frame)
    if kept:
        return like.same_tone()
    around = Window(*face.corners).inset(-face.width / 2, -face.height / 2).within(visible)
    setting = Likeness.of(canvas, preview, around.carried(seen.place, seen.shown), around, seen.frame)
    goes_on = setting.agrees_outside(seen.place.carried(around, Window(0, 0, 1, 1)))
    return not like.same_shapes() and not (goes_on and like.as_detailed())


def _agreed(places: Sequence[Window], faces: Sequence[Box], exact: bool, doubt: str) -> Match:
    boxes = [place.box() for place in places]
    outcomes = {tuple(fate(box, face) for face in faces) for box in boxes}
    if len(boxes) == 1 or (faces and len(outcomes) == 1):
        return Match(boxes[0], exact=exact)
    return Match(None, f"{AMBIGUOUS}: {doubt}", exact=False)


def sightings(canvas: Picture, preview: Picture, page: Region) -> list[Sighting]:
    """Every place that some picture in the preview may show, the best first."""
    searches: list[tuple[Window, list[Sighting]]] = []
    seen: list[Sighting] = []
    for window in page.pictures():
        if len(searches) < _MOST_SEARCHES and _worth_searching(window, searches):
            searches.append((window, found := _verified(canvas, preview, _fits(canvas, preview, window))))
            for each in found:
                if all(each.shown.carried(old.shown, old.place).overlap(each.place) < 0.9 for old in seen):
                    seen.append(each)
    # A dim or plain picture passes for a page, with what little it shows as the pictures on it.
    for window in (region.window for region in itertools.islice(page.walk(), _MOST_SEARCHES)):
        if not seen and _worth_searching(window, searches):
            found = _verified(canvas, preview, _fits(canvas, preview, window))
            seen = [each for each in found if each.exact and each.shown.overlap(window) > 0.9]
    return _fullest(seen, preview)


def _worth_searching(window: Window, searches: Sequence[tuple[Window, Sequence[Sighting]]]) -> bool:
    if max(window.width / window.height, window.height / window.width) > _THINNEST:
        return False
    if any(not found and window.overlap(searched) > 0.85 for searched, found in searches):
        return False
    covering = [
        found for _, found in searches if any(s.shown.within(window).area > window.area / 2 for s in found)
    ]
    # Where an edge was unclear, some page may have passed for the gap. The part within gets one look.
    return not covering or (len(covering) == 1 and not any(each.exact for each in covering[0]))


def sightings_by_features(canvas: Picture, preview: Picture) -> list[Sighting]:
    """For a preview that is hard to tell from its page, or has something over it."""
    seen = _verified(canvas, preview, shared_pieces(canvas, preview))
    # One eye is much like another.
    return [each for each in seen if min(each.place.box()[2:]) * 1.2 * MAX_ZOOM > min(canvas.whole[2:])]


def _fits(canvas: Picture, preview: Picture, window: Window) -> Iterator[tuple[Window, Window]]:
    piece = window.inset(_RIM * window.width, _RIM * window.height)
    if spread(preview.sample(piece, piece.grid(600))) < 1.5:
        return
    for rough in candidates(canvas, preview, window):
        place = fitted(canvas, preview, piece, piece.carried(window, rough))
        if place and place.within(canvas.whole).area >= 0.97 * place.area:
            yield piece, place


def _verified(canvas: Picture, preview: Picture, fits: Iterable[tuple[Window, Window]]) -> list[Sighting]:
    """Of pieces of the preview and their places, those that bear a close look, and that no other beats."""

    def likeness(outline: Frame, piece: Window, place: Window) -> Likeness:
        inner = outline.shown.inset(_RIM * outline.shown.width, _RIM * outline.shown.height)
        return Likeness.of(canvas, preview, inner, inner.carried(piece, place), outline)

    held: list[tuple[Likeness, Sighting]] = []
    for piece, place in fits:
        if any(each.shown.carried(piece, place).overlap(each.place) > 0.9 for _, each in held):
            continue
        outline = frame(canvas, preview, piece, place)
        if outline and min(outline.light) < 1:
            # The first fit took the gradient for a part of the picture.
            place = fitted(canvas, preview, piece, place, shaded=True) or place
            outline = frame(canvas, preview, piece, place)
        if not outline or outline.shown.within(piece).area <= 0.6 * piece.area:
            continue
        if (like := likeness(outline, piece, place)).holds():
            whole = outline.shown.carried(piece, place).within(canvas.whole)
            held.append((like, Sighting(outline, whole, like.play() * whole.width)))
    held.sort(key=lambda each: each[0].error)
    found = [each for _, each in held[:1]]
    for _, rival in held[1:]:
        best, outline = held[0][0], replace(found[0].frame, light=rival.frame.light)
        if not outline.shown.overlap(rival.shown) or not best.beats(
            likeness(outline, rival.shown, rival.place)
        ):
            found.append(rival)
    return _fullest(found, preview)


def _fullest(found: list[Sighting], preview: Picture) -> list[Sighting]:
    """A place that explains all of a bare preview beats one that explains a part, such as a second copy of
    its face or a plain strip. With any page around the preview, the rest could be the page.
    """
    if any(each.shown == preview.whole for each in found):
        return [each for each in found if each.shown.area > 0.96 * preview.whole.area]
    return found
