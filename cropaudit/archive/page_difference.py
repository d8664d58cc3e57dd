"""Compare two pages without knowing their layout: the text exactly, and the pictures by their pixels."""

import base64
import io
import re

import numpy as np
from PIL import Image

_PICTURE = re.compile(r"(?<=data:image/)(?:jpeg|png|webp);base64,([A-Za-z0-9+/=]*)")
_BLOCK, _WORST, _MEAN = 8, 20, 1
"""How far, out of 255, the mean of a block of pixels may move: two builds of a codec differ a little."""


def has_pictures(page: str) -> bool:
    return bool(_PICTURE.search(page))


def page_difference(stated: str, ours: str) -> str | None:
    """The first difference, as a phrase."""
    texts = [_PICTURE.sub("", page) for page in (stated, ours)]
    if texts[0] != texts[1]:
        at = next((n for n, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), min(map(len, texts)))
        theirs, mine = (" ".join(text[max(at - 40, 0) : at + 40].split()) for text in texts)
        return f"it has {theirs!r} where they give {mine!r}"
    pictures = [_PICTURE.findall(page) for page in (stated, ours)]
    for number, (first, second) in enumerate(zip(*pictures, strict=True), 1):
        if first != second and not _alike(first, second):
            return f"its picture number {number} is not what that trial shows"
    return None


def _alike(stated: str, ours: str) -> bool:
    mine = Image.open(io.BytesIO(base64.b64decode(ours)))
    try:
        theirs = Image.open(io.BytesIO(base64.b64decode(stated)), formats=[str(mine.format)])
        # A tag for orientation or colour, or a second frame, would show something other than these pixels.
        if theirs.size != mine.size or theirs.info.keys() != mine.info.keys():
            return False
        a, b = (np.asarray(each.convert("RGBA").reduce(_BLOCK), np.int16) for each in (theirs, mine))
    except (OSError, ValueError):
        return False
    return bool(abs(a - b).max() <= _WORST and abs(a - b).mean() <= _MEAN)
