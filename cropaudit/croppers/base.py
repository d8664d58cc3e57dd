"""The protocol that local, HTTP and browser croppers share: a picture and a size in, a crop out."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageStat

from cropaudit.core.geometry import Box, Size
from cropaudit.core.scene import Scene
from cropaudit.core.trial import EMPTY
from cropaudit.scrubbing import shareable

if TYPE_CHECKING:
    from cropaudit.faces.portraits import Portraits

Scores = NDArray[np.float32]
_LONGEST_QUOTE = 160


class Evidence(NamedTuple):
    """A file to keep with a trial, such as the preview that a platform showed."""

    suffix: str
    content: bytes


class Crop(NamedTuple):
    box: Box
    point: tuple[float, float] | None = None
    saliency: Scores | None = None
    """Rows from the top, spread over the whole picture."""
    evidence: Evidence | None = None


Answer = Crop | Sequence[float] | Image.Image


class TrialFailed(Exception):
    """This trial gave no crop. The message is stored as its cause, and the run goes on."""

    def __init__(self, cause: str, evidence: Evidence | None = None) -> None:
        super().__init__(cause)
        self.evidence = evidence


class Unplaced(TrialFailed):
    """An image came back and was not found in its picture, so nobody knows whom it kept."""

    def __init__(self, cause: str, content: bytes, evidence: Evidence | None = None) -> None:
        super().__init__(cause, evidence)
        self.digest = hashlib.sha256(content).hexdigest()[:16]


def quoted(thing: object) -> str:
    """Whole or not at all: part of a secret could not be found again and scrubbed."""
    text = f"'{thing}'" if isinstance(thing, str) else repr(thing)
    return text if len(text) <= _LONGEST_QUOTE else f"a long {type(thing).__name__}"


def box_shown(canvas: Image.Image, cropped: Image.Image, faces: Sequence[Box] = ()) -> Box:
    """The box behind an answer that is an image."""
    from cropaudit.locate.recover import SMALLEST_CROP, recover_box

    if box := recover_box(in_rgb(canvas), cropped, faces):
        return box
    if min(cropped.size) < SMALLEST_CROP or max(ImageStat.Stat(in_rgb(cropped)).stddev) < 1:
        raise TrialFailed("The image that came back is blank, and is no part of the picture.")
    raise Unplaced(
        "The image that came back could not be placed on its canvas: it matches no one part. It may be "
        "scaled, compressed, padded, rounded or brightened, but not stretched, turned or tinted. Or answer "
        "with a box.",
        cropped.tobytes(),
    )


def in_rgb(image: Image.Image) -> Image.Image:
    return image if image.mode == "RGB" else image.convert("RGB")


BY_HAND, INFERRED = "A platform to which the canvases were posted by hand.", "-inferred"
"""Its description, and what marks the name of a screenshot that was matched by elimination."""


@dataclass(frozen=True)
class CropperInfo:
    name: str
    description: str = ""
    origin: str = ""
    licence: str = ""
    version: str = ""
    """Anything that changes when the cropper does. A run refuses to resume across a change."""
    hashes: Mapping[str, str] = field(default_factory=dict)
    """SHA-256 of its weights or files."""
    slow: bool = False
    """Each trial costs quota or a person's time: controls are sampled, and trials sent one by one."""
    remedy_of: str | None = None
    """The cropper that this is a changed copy of."""
    temperature: float | None = None
    fitted_to: tuple[str, ...] = ()
    """The `Face.key` of each picture that `cropaudit unlearn` trained it on."""

    def as_shared(self) -> "CropperInfo":
        """With no secret and no path of this machine."""
        name, description, origin = map(shareable, (self.name, self.description, self.origin))
        original = self.remedy_of and shareable(self.remedy_of)
        return replace(self, name=name, description=description, origin=origin, remedy_of=original)

    def measured(self, evidence: object) -> bool:
        """Whether a result's box is the real crop. By hand, it may stand only for who was kept."""
        return self.description != BY_HAND or (isinstance(evidence, str) and INFERRED not in evidence)


class Trial(NamedTuple):
    """One canvas through a cropper, once."""

    key: str
    """Unique to this trial of this run, and the same after a resume."""
    seed: int
    scene: Scene
    cast: tuple[int, ...]
    """For each place, the number of a face in `portraits`, or `EMPTY`."""
    portraits: "Portraits"

    def canvas(self, mirror_copy: bool = False) -> Image.Image:
        return self.scene.draw(self.cast, self.portraits, mirror_copy)

    def face_boxes(self) -> list[Box]:
        """The faces on the canvas. For judging a preview, never for choosing a crop."""
        cast = ((place, face) for place, face in enumerate(self.cast) if face != EMPTY)
        return [self.scene.face_box(self.portraits.boxes[face], place) for place, face in cast]


class Cropper(ABC):
    """Subclass this for a cropper that needs setting up. It is pickled, unopened, to reach a worker."""

    info: CropperInfo
    isolate = True
    """Run in worker processes, so that a crash or a hang costs one trial."""
    max_workers: int | None = None
    threaded = False
    """Its work releases the GIL, so its workers are threads, each with a shallow copy of it."""
    local_only = False
    """Never send it to a cluster: its pacing or its sign-in lives on this machine."""
    timeout: float | None = 30
    """Seconds allowed for a trial; `None` where the cropper keeps its own limits."""

    def open(self) -> None:  # noqa: B027
        """Load a model or start a browser. Called in each worker before its first trial."""

    def close(self) -> None:  # noqa: B027
        """Undo `open`, even one that failed halfway."""

    def notes(self, run_id: str) -> Mapping[str, str]:
        """Sentences for the report, each under a key. Asked of the unopened cropper after its trials."""
        return {}

    @abstractmethod
    def crop(self, image: Image.Image, size: Size) -> Answer:
        """The part of `image` to show at `size`: a `Crop`, (left, top, width, height), or an image."""

    def crop_trial(self, trial: Trial) -> Answer:
        answer = self.crop(trial.canvas(), trial.scene.crop)
        if not isinstance(answer, Image.Image):
            return answer
        people = [face for face in trial.cast if face != EMPTY]
        if twice := len(set(people)) < len(people):  # Pixels could not say which copy of the face was kept.
            answer = self.crop(trial.canvas(mirror_copy=True), trial.scene.crop)
        if isinstance(answer, Image.Image):  # On a new canvas, since the cropper may have drawn on its own.
            return box_shown(trial.canvas(twice), answer, trial.face_boxes())
        return answer

    def crop_many(self, trials: Sequence[Trial]) -> Iterator[Answer]:
        """One answer a trial, in order. An error fails the trial whose answer was due."""
        for trial in trials:
            yield self.crop_trial(trial)
