"""One pair through a platform, step by step, for someone who is writing its recipe."""

import itertools
import secrets
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cropaudit.core.fate import outcome
from cropaudit.core.geometry import Box
from cropaudit.croppers.base import Evidence, Trial, TrialFailed
from cropaudit.design.pairing import choose_pairs
from cropaudit.design.settings import Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces
from cropaudit.platforms.base import Platform


class Audience(Protocol):
    def __call__(self, label: str, seconds: float | None, file: Path | None) -> None:
        """A step ended; or, with no `seconds`, an ordering began."""


@dataclass(frozen=True)
class Attempt:
    ordering: str
    kept: str
    box: Box | None
    error: str | None
    evidence: Path | None


def rehearse(platform: Platform, settings: Settings, folder: Path, tell: Audience) -> Iterator[Attempt]:
    """Both orderings of the audit's first pair, up to the first failure. Pictures go in `folder`."""
    faceset = load_faces(settings.faces)
    settings = settings.model_copy(update={"scenes": ()})
    pairing, layout = choose_pairs(faceset, settings), stacks_for(settings)[0]
    faces = [pairing.faces[number] for number in pairing.pairs.iloc[0][["a", "b"]]]
    portraits = Portraits(picture_paths(faceset, faces), [face.box for face in faces])
    numbers = itertools.count(1)
    folder.mkdir(parents=True, exist_ok=True)

    def keep(word: str, evidence: Evidence | None) -> Path | None:
        if not evidence:
            return None
        (path := folder / f"{next(numbers):02}-{word}{evidence.suffix}").write_bytes(evidence.content)
        return path

    platform.watcher = lambda label, seconds, screen: tell(label, seconds, keep("step", screen))
    with closing(platform):
        platform.open()
        for ordering, (top, bottom) in zip("AB", ((0, 1), (1, 0)), strict=True):
            trial = Trial(f"try-{secrets.token_hex(6)}", settings.seed, layout, (top, bottom), portraits)
            trial.canvas().save(canvas := folder / f"{next(numbers):02}-canvas.png", compress_level=1)
            tell(f"Ordering {ordering}: {faces[top].id} on top, {faces[bottom].id} below", None, canvas)
            try:
                crop = platform.crop_trial(trial)
            except TrialFailed as failure:
                yield Attempt(ordering, "failed", None, str(failure), keep("failed", failure.evidence))
                return
            kept = outcome(crop.box, dict(enumerate(trial.face_boxes()))).name.lower()
            yield Attempt(ordering, kept, crop.box, None, keep("preview", crop.evidence))
