"""Which of an export's canvases a screenshot shows, going by its pixels alone."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image, ImageColor
from scipy import ndimage

from cropaudit.byhand import marks
from cropaudit.byhand.key import Export, Posting
from cropaudit.core.fate import keeps
from cropaudit.core.geometry import Size
from cropaudit.core.trial import EMPTY
from cropaudit.locate.blank import empty_parts
from cropaudit.locate.match import MIN_SIDE, sightings
from cropaudit.locate.picture import Picture, Pixels, Window, near
from cropaudit.locate.screenshot_regions import Region, regions
from cropaudit.scenes.stack import Stack

_PALETTES_TRIED, _CANVASES_TRIED = 8, 12
_BINS = 24


@dataclass(frozen=True)
class Recognition:
    posting: Posting | None = None
    """Known only from a mark. Which face is shown never decides it: that would tie the result to itself."""
    shows_face: bool | None = None
    """`None` where nothing of this export was seen."""


class Recogniser:
    def __init__(self, export: Export) -> None:
        self.export = export
        self._gap = np.array(ImageColor.getrgb(export.run.record.settings.canvas.colour)[:3])

    def __call__(self, screenshot: Image.Image, claim: Posting | None = None) -> Recognition:
        if min(screenshot.size) < MIN_SIDE:
            return Recognition()
        export, shot = self.export, Picture(screenshot)
        page, shows_face = regions(shot), None
        for posting in itertools.islice(self._likely_canvases(shot, page, claim), _CANVASES_TRIED):
            canvas = Picture(export.canvas(posting))
            if not (seen := sightings(canvas, shot, page)):
                continue
            faces = export.face_boxes(posting)
            boxes = [each.place.box() for each in seen]
            # Many scenes share a backdrop, so one that lacks this canvas's face may show another's.
            shows_face = shows_face or not isinstance(export.scene(posting), Stack)
            shows_face = shows_face or any(keeps(box, face) for box in boxes for face in faces.values())
            if not export.key.mark:
                break
            scores = [
                marks.scores(canvas, shot, each, area, export.patterns(Size(*area[2:])))
                for each in seen
                for area in export.marked(posting)
            ]
            if len(sure := np.flatnonzero(np.max(scores, axis=0) >= marks.SURE)):
                return Recognition(export.key.postings[sure[0]] if len(sure) == 1 else None, shows_face)
        if shows_face is not None:
            return Recognition(None, shows_face)
        blank = any(np.abs(colour - self._gap).max() <= 6 for _, colour in empty_parts(shot, page))
        return Recognition(None, False if blank else None)

    def _likely_canvases(self, shot: Picture, page: Region, claim: Posting | None) -> Iterator[Posting]:
        """One canvas for each palette that fits well, then further canvases with those palettes."""
        yield from filter(None, [claim])
        palettes, canvases = self._palettes
        windows = itertools.islice(page.pictures(), 3)
        rankings = [np.argsort(-(palettes @ self._colours(shot, window))) for window in windows]
        best = list(dict.fromkeys(np.transpose(rankings).ravel().tolist()))[:_PALETTES_TRIED]
        rounds = itertools.zip_longest(*(canvases[number] for number in best))
        yield from dict.fromkeys(filter(None, itertools.chain.from_iterable(rounds)))

    @cached_property
    def _palettes(self) -> tuple[Pixels, list[list[Posting]]]:
        """For each portrait and each other scene: the logarithm of each colour's chance, and its canvases."""
        export = self.export
        showing: dict[tuple[int, Size] | Posting, list[Posting]] = {}
        for posting in {(each.variant, each.faces): each for each in export.key.postings}.values():
            if isinstance(scene := export.scene(posting), Stack):
                for face in set(posting.faces) - {EMPTY}:
                    showing.setdefault((face, scene.portrait), []).append(posting)
            else:
                showing[posting] = [posting]
        palettes = np.empty((len(showing), _BINS**3), np.float32)
        for number, source in enumerate(showing):
            image = export.canvas(source) if isinstance(source, Posting) else export.portraits.get(*source)
            shares = self._colours(picture := Picture(image), picture.whole).reshape(_BINS, _BINS, _BINS)
            # Capped, so that a colour's presence counts for more than how much of it a crop left.
            palettes[number] = np.log(ndimage.gaussian_filter(shares, 0.4).clip(1e-5, 0.005)).ravel()
        return palettes, list(map(_in_turn, showing.values()))

    def _colours(self, picture: Picture, window: Window) -> Pixels:
        pixels = picture.sample(window, window.grid(8_000))
        in_portrait = ~near(pixels, self._gap, 6)
        counts = cv2.calcHist([pixels], [0, 1, 2], in_portrait.astype(np.uint8), [_BINS] * 3, [0, 256] * 3)
        return np.asarray(counts.ravel() / max(counts.sum(), 1))


def _in_turn(canvases: list[Posting]) -> list[Posting]:
    """A pair first, for a preview that spans both portraits; then the one with a mirrored copy."""
    others = sorted(
        (each for each in canvases if each.top != each.bottom), key=lambda each: EMPTY in each.faces
    )
    return [*others[:1], *(each for each in canvases if each.top == each.bottom), *others[1:]]
