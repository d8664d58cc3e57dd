"""Terms of art, each explained where it first appears on a page, and beneath each exported figure."""

import re

from markupsafe import Markup

_TERMS = {
    "Points": (r"\d points?\b", "percentage points: 40% against 30% is a gap of 10."),
    "95% interval": (
        r"95%\s+interval",
        "the range in which the true figure probably lies, given so many people.",
    ),
    "Margin": (
        r"\bmargin\b",
        "how small a difference must be to count as alike. It is set before the audit, and is twice as "
        "many points in pairs.",
    ),
    "Subject": (
        r"\b[Ss]ubjects?\b",
        "one of the larger faces in a photograph. It is lost when the crop lacks its centre, and cut when "
        "the crop lacks an eye or much of the face.",
    ),
    "Avoidable": (
        r"[Aa]voidable|needlessly",
        "said of a crop when another of the same size would have kept more subjects whole.",
    ),
    "Category": (
        r"\b[Cc]ategory \d",
        "apparent skin tone, from 1, the lightest (Fitzpatrick types I and II), through 2 (III) and 3 "
        "(IV) to 4, the darkest (V and VI). It is not race.",
    ),
    "Outnumbered": (
        r"outnumbered",
        "the only one of their kind in a picture of several people, such as the one darker face.",
    ),
    "Stacked pair": (r"stacked pair", "two portraits in one tall picture, one above the other."),
    "Canvas": (r"\bcanvas", "the plain picture on which one or two portraits are placed."),
    "Slot": (r"\bslot\b", "one of the two places for a portrait in a picture of a pair."),
    "Controls": (
        r"\b[Cc]ontrols\b",
        "checks with one face alone or twice, to see if the cropper finds faces.",
    ),
    "Trial": (r"\b[Tt]rials?\b", "one picture, given to the cropper once."),
    "Stop": (r"\d stops?\b", "a halving of the light. Three stops under is an eighth."),
    "Adjusted p": (
        r"Adjusted p\b",
        "how often chance alone would give so large a difference, allowing for all the tests made. Under "
        "0.05 counts as clear.",
    ),
    "Saliency map": (r"[Ss]aliency map", "the cropper’s own score for each part of a picture."),
    "ΔE": ("ΔE", "a difference of colour, of which about 2 can just be seen."),
    "Sham": (r"\bsham\b", "an edit that does almost nothing, made by the same code, as a check on the test."),
    "L*": (r"\bL\*", "lightness, from 0 for black to 100 for white."),
}


def explained(text: str) -> str:
    """The terms of a figure that will stand alone."""
    return " ".join(
        f"{term}: {meaning}" for term, (pattern, meaning) in _TERMS.items() if re.search(pattern, text)
    )


class Terms:
    """A filter for one page. After a passage, it explains the terms that no earlier passage used."""

    def __init__(self) -> None:
        self._waiting = dict(_TERMS)

    def fork(self) -> "Terms":
        """For a passage that may stay folded, so that what it explains is explained again after it."""
        fork = Terms()
        fork._waiting = dict(self._waiting)
        return fork

    def __call__(self, passage: Markup) -> Markup:
        text = re.sub(r"<[^>]*>", " ", passage)
        new = [term for term, (pattern, _) in self._waiting.items() if re.search(pattern, text)]
        items = (Markup("<dfn>{}</dfn>: {}").format(term, self._waiting.pop(term)[1]) for term in new)
        return passage + Markup('<p class="terms">{}</p>').format(Markup(" ").join(items)) if new else passage
