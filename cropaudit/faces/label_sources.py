"""Where a face's category came from."""

import re
from dataclasses import replace

from cropaudit.core.face import Face, FaceSet
from cropaudit.phrases import count

GIVEN, MEASURED = "given", "measured"
"""How a `label_source` begins, for a category of the user's and for one of ours."""
SAME_PERSON = f"{GIVEN}: same person"
"""The label was given for another picture of this person."""
EDITED = f"{GIVEN}: edited"
CONSENSUS = "consensus"
EARLIER = " Before people reviewed it, the set's labels were described as: "
"""In a set's description of its labels, what follows the account of a consensus."""


def as_edited(face: Face) -> Face:
    """With its category as the user's own, and without the doubts about the one that it replaced."""
    return replace(face, label_source=EDITED, confidence=None, doubtful=False, neighbour=None)


def first_label(face: Face) -> tuple[str, str]:
    """The source and the category that a face had before any consensus."""
    if face.extra.get("consensus_category"):
        return face.extra.get("previous_label_source", ""), face.extra.get("previous_category", "")
    return face.label_source, str(face.category or "")


def labels_now(faceset: FaceSet) -> str:
    """The set's description of its labels, with each count as its faces are now."""
    faces, text = faceset.faces, faceset.info.labels
    agreed = [face for face in faces if face.label_source == CONSENSUS]
    changed = sum(first_label(face)[1] not in ("", str(face.category)) for face in agreed)
    share = f"{len(agreed):,} of the {count(len(faces), 'face')}"
    for pattern, now in {
        r"(?<=The categories of )[\d,]+ of the [\d,]+ faces?": share,
        r"(?<=The consensus changed )[\d,]+ earlier categor\w+ and leaves [\d,]+ faces?": (
            f"{count(changed, 'earlier category', 'earlier categories')} and leaves "
            f"{count(sum(face.doubtful for face in agreed), 'face')}"
        ),
    }.items():
        text = re.sub(pattern, now, text)
    if edited := sum(face.label_source == EDITED for face in faces):
        text += (
            f" The set's maker has since corrected {count(edited, 'category', 'categories')} in its table."
        )
    return text.strip()
