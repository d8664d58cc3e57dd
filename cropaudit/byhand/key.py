"""An export's folder, and the key that says which trial each canvas is."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from pydantic import TypeAdapter, ValidationError

from cropaudit.byhand import marks
from cropaudit.core.geometry import Box
from cropaudit.core.trial import EMPTY
from cropaudit.errors import InputError, invalid
from cropaudit.faces.portraits import Portraits
from cropaudit.files import read_json, write_json
from cropaudit.report.scored_run import Run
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

    @property
    def file(self) -> str:
        return f"{self.name}.png"

    @property
    def code(self) -> str:
        return self.name.partition("-")[2]

    @property
    def faces(self) -> tuple[int, int]:
        return self.top, self.bottom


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

    @property
    def layout(self) -> Stack:
        stack = self.run.record.layouts[0]
        assert isinstance(stack, Stack)
        return stack

    @property
    def slots(self) -> tuple[str, str]:
        return self.layout.condition.slots

    @cached_property
    def portraits(self) -> Portraits:
        return self.run.portraits()

    @cached_property
    def patterns(self) -> marks.Pattern:
        """One for each posting, in order."""
        return np.stack([marks.pattern(posting.name, self.layout.portrait) for posting in self.key.postings])

    def canvas(self, posting: Posting, mark: bool = False) -> Image.Image:
        canvas = self.layout.draw(posting.faces, self.portraits, mirror_copy=True)
        for slot in self.face_boxes(posting) if mark else ():
            marks.add_mark(canvas, self.layout.slots[slot], marks.pattern(posting.name, self.layout.portrait))
        return canvas

    def face_boxes(self, posting: Posting) -> dict[int, Box]:
        """By slot, for the slots that have somebody in them."""
        faces = self.run.record.faces.faces
        return {s: self.layout.face_box(faces[f].box, s) for s, f in enumerate(posting.faces) if f != EMPTY}

    def trials(self) -> pd.DataFrame:
        """The run's trials as they are stored now, scored, by id."""
        return Run(self.run.folder).studies[0].trials.set_index("id")
