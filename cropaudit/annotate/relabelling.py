"""Put people's labels on a face, and take them off again. The earlier ones wait in extra columns."""

import math
from dataclasses import replace

from cropaudit.core.face import Face
from cropaudit.errors import InputError
from cropaudit.faces.label_sources import CONSENSUS, GIVEN
from cropaudit.tone.consensus import Consensus

_AUTOMATIC = ("auto", "estimat", "generated", "ita", "measured", "model", "rendered", CONSENSUS)
_KEPT = ("category", "label_source", "confidence", "doubtful", "neighbour")
_MEASURES = ("category", "people", "tone", "disagreement", "uncertainty")


def is_given(face: Face) -> bool:
    """Whether the category is the user's own, as opposed to a program's."""
    return face.category is not None and not face.label_source.casefold().startswith(_AUTOMATIC)


def with_consensus(face: Face, agreed: Consensus) -> Face:
    measures = (agreed.category, agreed.people, agreed.consensus, agreed.disagreement, agreed.uncertainty)
    added = {f"previous_{name}": getattr(face, name) for name in _KEPT} | {
        f"consensus_{name}": None if value is None else round(value, 4)
        for name, value in zip(_MEASURES, measures, strict=True)
    }
    return replace(
        face,
        category=agreed.category,
        label_source=CONSENSUS,
        confidence=round(agreed.confidence, 3),
        doubtful=agreed.doubtful,
        neighbour=agreed.neighbour,
        extra={**face.extra, **{name: "" if value is None else str(value) for name, value in added.items()}},
    )


def has_edited_identity(face: Face) -> bool:
    """Whether the user corrected the identity after people had judged it."""
    return face.extra.get("identity_source", "").startswith(GIVEN)


def with_identity(face: Face, identity: str, judged: bool = False) -> Face:
    """A face that was judged is noted even if it keeps its identity, so that a later correction shows."""
    if identity == face.identity and not judged:
        return face
    added = {"previous_identity": face.identity, "consensus_identity": identity}
    return replace(face, identity=identity, extra={**face.extra, **added})


def without_consensus(face: Face) -> Face:
    """The face as it was before people labelled it. What was corrected since then stays."""
    kept, identity = dict(face.extra), face.extra.get("previous_identity") or face.identity
    if (kept.get("consensus_identity") or face.identity).casefold() != face.identity.casefold():
        identity, kept["identity_source"] = face.identity, f"{GIVEN}: edited"
    if face.label_source == CONSENSUS and _number(face, "consensus_category"):
        category, neighbour = _number(face, "previous_category"), _number(face, "previous_neighbour")
        face = replace(
            face,
            category=int(category) if category else None,
            label_source=kept.get("previous_label_source", ""),
            confidence=_number(face, "previous_confidence"),
            doubtful=kept.get("previous_doubtful", "").casefold() == "true",
            neighbour=int(neighbour) if neighbour else None,
        )
    ours = {f"previous_{name}" for name in (*_KEPT, "identity")} | {
        f"consensus_{name}" for name in (*_MEASURES, "identity")
    }
    return replace(
        face,
        identity=identity,
        extra={name: value for name, value in kept.items() if name not in ours},
    )


def _number(face: Face, name: str) -> float | None:
    text = face.extra.get(name, "")
    try:
        number = float(text.replace(",", ".") or "nan")
    except ValueError:
        raise InputError(f"{name} of {face.id} is {text!r}. Make it a number in faces.csv.") from None
    return number if math.isfinite(number) else None
