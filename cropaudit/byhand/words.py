"""How a person says who a preview kept, and a box that scores as they say."""

import itertools
import re
from collections.abc import Mapping

import numpy as np

from cropaudit.core.fate import Fate, fates
from cropaudit.core.geometry import Box, largest_fit
from cropaudit.core.scene import Scene
from cropaudit.core.trial import PAIR_SCENES
from cropaudit.errors import unknown

Places = frozenset[int]
FAILED = "failed"
_LETTERS = "ABCDE"
"""For people in a row. A spreadsheet would turn 2-4 into a date."""
_EDGES = (0, 0.45, 0.55, 1)
"""Shares of a face box. An edge just beside its centre keeps a face and cuts it."""


def _named(scene: Scene) -> dict[str, Places]:
    if scene.condition.scene in PAIR_SCENES:
        words = (*scene.condition.slots, "both", "neither")
        return dict(zip(words, map(frozenset[int], ([0], [1], [0, 1], [])), strict=True))
    everyone, nobody = frozenset(range(scene.places)), frozenset[int]()
    return {"yes": everyone, "no": nobody} if scene.places == 1 else {"all": everyone, "none": nobody}


def choices(scene: Scene) -> str:
    letters = f"letters from A (left) to {_LETTERS[scene.places - 1]}, " * (scene.places > 2)
    return letters + ", ".join(_named(scene))


def places(scene: Scene, text: str) -> Places:
    word, named = text.casefold(), _named(scene)
    if word in named or word in ("neither", "none", "no", "nobody"):
        return named.get(word, frozenset())
    letters = _LETTERS[: scene.places].lower() if scene.places > 2 else ""
    spelt = re.sub(r"\band\b|[\s,;+&/]", "", re.sub(r"\bto\b|–", "-", word))
    if span := re.fullmatch(r"(\w)-(\w)", spelt):
        spelt = "".join(map(chr, range(ord(span[1]), ord(span[2]) + 1)))
    if spelt and set(spelt) <= set(letters):
        return frozenset(map(letters.index, spelt))
    raise unknown("value", text, [*letters.upper(), *named, FAILED], "Write several as BC." * bool(letters))


def word(scene: Scene, kept: Places | None) -> str:
    words = {each: name for name, each in _named(scene).items()}
    return FAILED if kept is None else words.get(kept) or "".join(_LETTERS[each] for each in sorted(kept))


def box_for(scene: Scene, faces: Mapping[int, Box], kept: Places, cut: Places = frozenset()) -> Box | None:
    """Of the boxes with these fates, the nearest in size to what was asked for. `None` if there is none."""
    found = np.array(list(faces.values()))
    spans = []
    for axis, length in enumerate(scene.size):
        edges = (found[:, [axis]] + found[:, [axis + 2]] * _EDGES).round().clip(0, length)
        every = np.array(list(itertools.combinations(np.union1d(edges, [0, length]).astype(int), 2)))
        centres = [faces[place].centre[axis] for place in kept]
        spans.append(
            every[(every[:, 0] <= min(centres, default=length)) & (every[:, 1] > max(centres, default=0))]
        )
    (left, right), (top, foot) = spans[0].T[:, :, None], spans[1].T[:, None]
    boxes = np.stack(np.broadcast_arrays(left, top, right - left, foot - top), axis=-1).reshape(-1, 4)
    for place, face in faces.items():
        wanted = Fate.CUT if place in cut else Fate.WHOLE if place in kept else Fate.LOST
        boxes = boxes[fates(boxes, np.broadcast_to(face, boxes.shape)) == wanted]
    misfit = np.abs(np.log(boxes[:, 2:] / largest_fit(scene.size, scene.crop))).sum(axis=1)
    return Box(*boxes[misfit.argmin()].tolist()) if len(boxes) else None
