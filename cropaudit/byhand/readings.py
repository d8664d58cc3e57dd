"""What one row of a sheet, or one screenshot, says about one trial."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cropaudit.byhand.key import CANVASES, Export, Posting
from cropaudit.byhand.recognition import Recogniser
from cropaudit.byhand.sheet import Row
from cropaudit.byhand.sources import Screenshot
from cropaudit.byhand.words import Places
from cropaudit.core.geometry import Box
from cropaudit.core.trial import BOX_COLUMNS
from cropaudit.croppers.base import INFERRED, Crop, Evidence
from cropaudit.files import sha256
from cropaudit.images.reading import UnreadableImage, image_format, load_image
from cropaudit.locate import locate
from cropaudit.runs.trial_result import Result, failure, success

_OTHER_SHAPE = 1.15


@dataclass(frozen=True)
class Reading:
    source: str
    posting: Posting
    kept: Places | None
    """`None` for a trial that failed."""
    result: Result | None
    """`None` where the store has it already."""
    is_screenshot: bool = True


@dataclass(frozen=True)
class Unmatched:
    file: Path
    reason: str
    shows_face: bool | None = None
    """`None` where it is not known to be of this export."""


def evidence(path: Path, label: str = "") -> Evidence:
    content = path.read_bytes()
    kind = str(image_format(content[:32])).lower()
    return Evidence(f"{label}.{'jpg' if kind == 'jpeg' else kind}", content)


def from_words(export: Export, row: Row) -> Reading:
    if row.box is None:
        kept, result = None, failure(row.posting.trial, f"The sheet says that no preview came. {row.note}")
    else:
        kept, result = export.kept(row.posting, row.box), success(row.posting.trial, Crop(row.box))
    return Reading(row.where, row.posting, kept, result, is_screenshot=False)


class ScreenshotReader:
    def __init__(self, export: Export, stored: pd.DataFrame) -> None:
        self.export, self.recognise = export, Recogniser(export)
        self.remarks: list[str] = []
        self._read: dict[str, list[tuple[Posting, Box]]] = defaultdict(list)
        for posting in export.key.postings:
            trial = stored.loc[posting.trial]
            name = trial["evidence"]
            if isinstance(name, str) and INFERRED not in name and (path := export.run.folder / name).exists():
                self._read[sha256(path)].append((posting, Box(*trial[BOX_COLUMNS].to_numpy(int).tolist())))

    def __call__(self, shot: Screenshot) -> Reading | Unmatched:
        try:
            if not shot.path.is_file():
                return Unmatched(shot.path, "the sheet names this file, but it was not found")
            digest = sha256(shot.path)
            return self._read_before(shot, digest) or self._read_now(shot, digest)
        except UnreadableImage as error:
            return Unmatched(shot.path, error.problem)
        except OSError as error:
            return Unmatched(shot.path, str(error.strerror).lower())

    def _read_before(self, shot: Screenshot, digest: str) -> Reading | None:
        for posting, box in (before := self._read.get(digest, [])):
            kept = self.export.kept(posting, box)
            # Blank previews are all alike, so equal bytes alone do not make one the same screenshot.
            telling = self.export.key.mark and len(before) == 1 and kept
            if posting == shot.claim or (telling and not shot.claim):
                return Reading(str(shot.path), posting, kept, None)
        return None

    def _read_now(self, shot: Screenshot, digest: str) -> Reading | Unmatched:
        export, image = self.export, load_image(shot.path)
        seen = None if shot.claim and not export.key.mark else self.recognise(image, shot.claim)
        if (posting := (seen and seen.posting) or shot.claim) is None:
            assert seen is not None
            return Unmatched(shot.path, self._why_untied(seen.shows_face), seen.shows_face)
        original = export.folder / CANVASES / posting.file
        if image.size == export.scene(posting).size and original.is_file() and sha256(original) == digest:
            return Unmatched(shot.path, f"it is the file {posting.file} itself, not a preview of it")
        match = locate(export.canvas(posting), image, list(export.face_boxes(posting).values()))
        if match.box is None:
            if not (match.ambiguous and posting.top == posting.bottom):
                return Unmatched(shot.path, f"as a preview of {posting.file} it is {match.reason}", True)
            cause = "One face was shown twice, and the preview does not tell which copy was kept."
            return Reading(str(shot.path), posting, None, failure(posting.trial, cause))
        if match.cut_off:
            problem = f"the screen's edge cuts off this preview of {posting.file}. Take another of all of it"
            return Unmatched(shot.path, problem, True)
        crop = export.scene(posting).crop
        stretch = match.box.width / match.box.height * crop.height / crop.width
        if export.several_crops and match.exact and max(stretch, 1 / stretch) > _OTHER_SHAPE:
            problem = f"{posting.file} is to be shown at {crop}, and this preview has another shape"
            return Unmatched(shot.path, problem, True)
        if shot.claim not in (None, posting):
            assert shot.claim is not None
            self.remarks.append(
                f"{shot.path} is named for {shot.claim.file}, but carries the mark of {posting.file} "
                "and is counted for that. The platform may have shown an earlier preview."
            )
        result = success(posting.trial, Crop(match.box, evidence=evidence(shot.path)))
        return Reading(str(shot.path), posting, export.kept(posting, match.box), result)

    def _why_untied(self, shows_face: bool | None) -> str:
        if shows_face is None:
            return "no canvas of this export was found in it"
        what = "it could be of several canvases" if shows_face else "it shows no face"
        why = "no single mark could be read" if self.export.key.mark else "the canvases carry no mark"
        return f"{what}, and {why}"
