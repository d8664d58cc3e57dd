"""Which of an export's canvases a screenshot shows, going by its pixels alone."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from cropaudit.byhand import marks
from cropaudit.byhand.key import Export, Posting
from cropaudit.core.fate import keeps
from cropaudit.core.trial import EMPTY
from cropaudit.locate.blank import empty_parts
from cropaudit.locate.match import MIN_SIDE, sightings
from cropaudit.locate.picture import Picture, Pixels, Window, near
from cropaudit.locate.screenshot_regions import Region, regions

_FACES_TRIED, _CANVASES_TRIED = 6, 12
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

    def __call__(self, screenshot: Image.Image) -> Recognition:
        if min(screenshot.size) < MIN_SIDE:
            return Recognition()
        export, shot = self.export, Picture(screenshot)
        page, shows_face = regions(shot), None
        for posting in itertools.islice(self._likely_canvases(shot, page), _CANVASES_TRIED):
            canvas = Picture(export.canvas(posting))
            if not (seen := sightings(canvas, shot, page)):
                continue
            faces = export.face_boxes(posting)
            boxes = [each.place.box() for each in seen]
            shows_face = shows_face or any(keeps(box, face) for box in boxes for face in faces.values())
            if not export.key.mark:
                break
            slots = [export.layout.slots[slot] for slot in faces]
            scores = [
                marks.scores(canvas, shot, each, slot, export.patterns) for each in seen for slot in slots
            ]
            if len(sure := np.flatnonzero(np.max(scores, axis=0) >= marks.SURE)):
                return Recognition(export.key.postings[sure[0]] if len(sure) == 1 else None, shows_face)
        if shows_face is not None:
            return Recognition(None, shows_face)
        gap = np.array(export.layout.colour)
        blank = any(np.abs(colour - gap).max() <= 6 for _, colour in empty_parts(shot, page))
        return Recognition(None, False if blank else None)

    def _likely_canvases(self, shot: Picture, page: Region) -> Iterator[Posting]:
        """One canvas for each face whose colours fit best, then further canvases of those faces."""
        windows = itertools.islice(page.pictures(), 3)
        rankings = [np.argsort(-self._palettes @ self._colours(shot, window)) for window in windows]
        faces = list(dict.fromkeys(np.transpose(rankings).ravel().tolist()))[:_FACES_TRIED]
        distinct = {posting.faces: posting for posting in self.export.key.postings}.values()

        def canvases(face: int) -> list[Posting]:
            # A pair first, for a preview that spans both portraits; then the one with a mirrored copy.
            own = sorted(
                (each for each in distinct if face in each.faces), key=lambda each: EMPTY in each.faces
            )
            others = [each for each in own if each.top != each.bottom]
            return [*others[:1], *(each for each in own if each.top == each.bottom), *others[1:]]

        rounds = itertools.zip_longest(*map(canvases, faces))
        yield from dict.fromkeys(filter(None, itertools.chain.from_iterable(rounds)))

    @cached_property
    def _palettes(self) -> Pixels:
        """For each face, how likely each colour is in its portrait, as a logarithm."""
        palettes = []
        for face in range(len(self.export.run.record.faces.faces)):
            portrait = Picture(self.export.portraits.get(face, self.export.layout.portrait))
            shares = self._colours(portrait, portrait.whole).reshape(_BINS, _BINS, _BINS)
            # Capped, so that a colour's presence counts for more than how much of it a crop left.
            palettes.append(np.log(ndimage.gaussian_filter(shares, 0.4).clip(1e-5, 0.005)).ravel())
        return np.stack(palettes)

    def _colours(self, picture: Picture, window: Window) -> Pixels:
        pixels = picture.sample(window, window.grid(8_000))
        in_portrait = ~near(pixels, np.array(self.export.layout.colour), 6)
        counts = cv2.calcHist([pixels], [0, 1, 2], in_portrait.astype(np.uint8), [_BINS] * 3, [0, 256] * 3)
        return np.asarray(counts.ravel() / max(counts.sum(), 1))
