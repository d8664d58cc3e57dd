"""Where a face's category came from."""

from dataclasses import replace

from cropaudit.core.face import Face

GIVEN, MEASURED = "given", "measured"
"""How a `label_source` begins, for a category of the user's and for one of ours."""
SAME_PERSON = f"{GIVEN}: same person"
"""The label was given for another picture of this person."""
CONSENSUS = "consensus"
EARLIER = " Before people reviewed it, the set's labels were described as: "
"""In a set's description of its labels, what follows the account of a consensus."""


def as_edited(face: Face) -> Face:
    """With its category as the user's own, and without the doubts about the one that it replaced."""
    return replace(face, label_source=f"{GIVEN}: edited", confidence=None, doubtful=False, neighbour=None)
