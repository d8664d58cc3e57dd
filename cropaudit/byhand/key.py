"""An export's folder, and the key that says which trial each canvas is."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from pydantic import TypeAdapter, ValidationError

from cropaudit.byhand import marks
from cropaudit.byhand.words import Places
from cropaudit.core.fate import keeps
from cropaudit.core.geometry import Box, Size
from cropaudit.core.scene import Scene
from cropaudit.core.trial import EMPTY
from cropaudit.errors import InputError, invalid
from cropaudit.faces.portraits import Portraits
from cropaudit.files import read_json, write_json
from cropaudit.report.scored_run import Run
from cropaudit.runs.stored_run import study_in
from cropaudit.runs.trials_db import open_store
from cropaudit.scenes.stack import Stack

FORMAT = 1
CANVASES, SCREENSHOTS, SHEET, RUN, KEY = "canvases", "screenshots", "sheet.csv", "run", "key.json"


@dataclass(frozen=True)
class Posting:
    """One canvas to post, once."""

    name: str
    """Its place in the order and a code, such as `007-kqzmtx`."""
    day: int
    trial: int
    top: int
    bottom: int
    others: tuple[int, ...] = ()
    """The rest of a group."""
    variant: int = 0

    @property
    def file(self) -> str:
        return f"{self.name}.png"

    @property
    def code(self) -> str:
        return self.name.partition("-")[2]

    @property
    def faces(self) -> tuple[int, ...]:
        return self.top, self.bottom, *self.others


@dataclass(frozen=True)
class Key:
    run: str
    """The id of the run whose trials these are."""
    mark: bool
    per_day: int
    postings: tuple[Posting, ...]


_ADAPTER = TypeAdapter(Key)


def write_key(run_folder: Path, key: Key) -> None:
    write_json(run_folder / KEY, {"format": FORMAT, **_ADAPTER.dump_python(key, mode="json")})


class Export:
    """What `pairs export` wrote, read back. `folder` may also be the run within it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve().parent if (folder / KEY).is_file() else folder
        path = self.folder / RUN / KEY
        if not path.is_file():
            raise InputError(
                f"{folder} is not an export: it has no {RUN}/{KEY}. Give the folder that "
                f"`cropaudit pairs export` made first, with its `{RUN}` folder in place."
            )
        try:
            self.key = _ADAPTER.validate_python(read_json(path, FORMAT))
        except ValidationError as error:
            raise invalid(error, f"{path} is damaged") from None
        self.run = Run(path.parent)
        if self.key.run != self.run.record.id:
            raise InputError(f"{path} belongs to another run. Restore this export's own key from a copy.")
        self._patterns: dict[Size, marks.Pattern] = {}

    def scene(self, posting: Posting) -> Scene:
        return self.run.record.layouts[posting.variant]

    @property
    def several_crops(self) -> bool:
        return len(self.run.record.settings.crop_sizes) > 1

    @cached_property
    def portraits(self) -> Portraits:
        return self.run.portraits()

    def patterns(self, size: Size) -> marks.Pattern:
        """For a marked area of this size: one for each posting, in order."""
        if size not in self._patterns:
            self._patterns[size] = np.stack([marks.pattern(each.name, size) for each in self.key.postings])
        return self._patterns[size]

    def marked(self, posting: Posting) -> list[Box]:
        """Each portrait of a pair, or the whole of any other scene."""
        if isinstance(scene := self.scene(posting), Stack):
            return [scene.slots[slot] for slot in self.face_boxes(posting)]
        return [Box(0, 0, *scene.size)]

    def canvas(self, posting: Posting, mark: bool = False) -> Image.Image:
        canvas = self.scene(posting).draw(posting.faces, self.portraits, mirror_copy=True)
        for area in self.marked(posting) if mark else ():
            marks.add_mark(canvas, area, marks.pattern(posting.name, Size(*area[2:])))
        return canvas

    def face_boxes(self, posting: Posting) -> dict[int, Box]:
        """By place, for the places that have somebody in them."""
        scene, faces = self.scene(posting), self.run.record.faces.faces
        return {
            n: scene.face_box(faces[face].box, n) for n, face in enumerate(posting.faces) if face != EMPTY
        }

    def kept(self, posting: Posting, box: Box) -> Places:
        return frozenset(place for place, face in self.face_boxes(posting).items() if keeps(box, face))

    def trials(self) -> pd.DataFrame:
        """The run's trials as they are stored now, scored, by id, with any that an early stop spares."""
        with open_store(self.run.folder) as store:
            return study_in(store, self.run.record, 0).trials
