"""What every platform shares: a trial is posted, viewed and cleaned up, in its turn and on the record."""

import contextlib
import hashlib
import inspect
import secrets
import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from PIL import Image

from cropaudit import progress
from cropaudit.config import Model
from cropaudit.core.geometry import Box, Size
from cropaudit.croppers.base import Crop, Cropper, CropperInfo, Evidence, Trial, TrialFailed
from cropaudit.errors import CropauditError, InputError, StopRun
from cropaudit.phrases import count
from cropaudit.platforms.judging import Shown, judge
from cropaudit.platforms.ledger import Entry, Ledger, Stage
from cropaudit.platforms.recipe import Pacing, Recipe
from cropaudit.platforms.state import platform_folder
from cropaudit.platforms.templates import Secrets, slots
from cropaudit.platforms.upload import Upload, new_name
from cropaudit.scrubbing import scrubbed

Watcher = Callable[[str, float, Evidence | None], None]
"""Told of each finished step: its label, its seconds and what was on the screen."""
_NAMES_LISTED = 10


class StepFailed(TrialFailed):
    """Its cause already names the step and hides the secrets."""


class Platform(Cropper):
    """A subclass sets `url`, and writes `post` and `view`."""

    url: str
    """The platform's address; it may hold `${VARIABLE}`. Its host names the quota and the sign-in."""
    pacing: Pacing = Pacing()
    upload_format = "png"
    uncropped = False
    screenshots = True
    """Whether `view` gives a screenshot, and not the file that the platform made."""
    revisitable = False
    """`view` needs nothing from `post` but `upload.saved`, so after a crash it can run alone."""
    variables: Sequence[str] = ()
    """Environment variables that must be set."""
    timeout = None
    local_only = True
    watcher: Watcher | None = None
    _steps_done = 0
    _answered: Entry | None = None
    _tables: ClassVar[Mapping[str, type[Model]]] = {"pacing": Pacing}

    def __init_subclass__(cls) -> None:
        """A subclass may write a recipe's table as a dictionary."""
        for name, model in cls._tables.items():
            if isinstance(table := vars(cls).get(name), Mapping):
                setattr(cls, name, model.parse(table, f"{cls.__name__}.{name}"))

    @abstractmethod
    def post(self, upload: Upload) -> None:
        """Send `upload.content()`."""

    @abstractmethod
    def view(self, upload: Upload) -> Shown:
        """Fetch the crop that was made of it."""

    def clean_up(self, upload: Upload) -> None:
        """Remove it from the platform."""

    @property
    def cleans_up(self) -> bool:
        """Whether `clean_up` does anything."""
        return type(self).clean_up is not Platform.clean_up

    @cached_property
    def info(self) -> CropperInfo:  # type: ignore[override]
        kind, source = type(self), ""
        with contextlib.suppress(OSError, TypeError):
            source = inspect.getsource(kind)
        version = hashlib.sha256(source.encode()).hexdigest()[:12]
        return CropperInfo(kind.__name__, "A platform, driven from Python", version=version, slow=True)

    @property
    def max_workers(self) -> int:  # type: ignore[override]
        return self.pacing.concurrency

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets()

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.folder, self.pacing)

    @property
    def folder(self) -> Path:
        if not hasattr(self, "url"):
            raise InputError(f'{self.info.name} has no address. Give the class url = "https://...".')
        return platform_folder(self.secrets.fill(self.url), self.url)

    def address(self, text: str) -> str:
        """A path is taken to lie under `url`."""
        whole = text.lower().startswith(("http://", "https://"))
        return text if whole else f"{self.secrets.fill(self.url).rstrip('/')}/{text.lstrip('/')}"

    def check(self) -> None:
        """Refuse what is sure to fail, before a run is planned."""
        unset = []
        for name in self.variables:
            try:
                self.secrets.read(name)
            except InputError:
                unset.append(name)
        if unset:
            raise InputError(
                f"{self.info.name} needs {count(len(unset), 'environment variable')}. "
                f"Set {', '.join(unset)}, and run this again."
            )
        self.ledger.prune()

    def open(self) -> None:
        self.check()

    def close(self) -> None:
        self._release()

    def crop(self, image: Image.Image, size: Size) -> Crop:
        return self._crop(f"single-{secrets.token_hex(6)}", image, size, ())

    def crop_trial(self, trial: Trial) -> Crop:
        return self._crop(trial.key, trial.canvas(mirror_copy=True), trial.scene.crop, trial.face_boxes())

    def notes(self, run_id: str) -> Mapping[str, str]:
        # The ledger is the host's, and other recipes of this run may share it.
        entries = [each for each in self.ledger.entries(f"{run_id}-*") if each.version == self.info.version]
        sends: Counter[str] = Counter()
        for entry in entries:
            sends[entry.trial] += entry.sends
        notes = {
            "self control": "Where one face is in both slots, the second copy is mirrored, "
            "so that a preview shows which was kept."
        }
        if again := sum(number > 1 for number in sends.values()):
            notes["sent again"] = (
                f"{count(again, 'trial')} had to be sent to the platform more than once, after an "
                "interruption, a refusal or a failure. Each is counted once."
            )
        if entries:
            notes["uploads"] = f"It was sent {count(sends.total(), 'picture')}."
            if not self.cleans_up:
                notes["uploads"] += " No clean-up is set, so whatever it stored is still there."
            elif left := [entry.name for entry in entries if entry.sends and not entry.removed]:
                more = ", ..." * (len(left) > _NAMES_LISTED)
                notes["uploads"] += f" Clean-up did not finish for {', '.join(left[:_NAMES_LISTED])}{more}."
        return notes

    @contextlib.contextmanager
    def step(self, label: str) -> Iterator[None]:
        """Name a part of the work, for a failure's cause and for `cropaudit try`."""
        started, done_before = time.monotonic(), self._steps_done
        try:
            yield
            self._look_for_stop()
        except StepFailed:
            raise
        except StopRun as stop:
            raise StopRun(self.secrets.hide(str(stop))) from None
        except Exception as error:
            self._look_for_stop()
            expected = isinstance(error, TrialFailed | CropauditError)
            text = scrubbed(self.secrets.hide(str(error) if expected else self._explain(error)))
            evidence = self._snapshot() or getattr(error, "evidence", None)
            # The original may quote a secret, so it is not chained.
            raise StepFailed(f"At {label}: {text}", evidence) from None
        if self._steps_done == done_before and self.watcher:
            self.watcher(label, time.monotonic() - started, self._snapshot())
        self._steps_done += 1

    def _explain(self, error: Exception) -> str:
        return f"{type(error).__name__}: {error}"

    def _snapshot(self) -> Evidence | None:
        return None

    def _look_for_stop(self) -> None:
        """Raise `StopRun` at any sign that the platform does not want more."""

    def _during_upload(self) -> contextlib.AbstractContextManager[object]:
        """Held for the length of one upload."""
        return contextlib.nullcontext()

    def _use_recipe(self, recipe: Recipe) -> None:
        self.url, self.upload_format, self.uncropped = recipe.url, recipe.upload_format, recipe.uncropped
        self.variables = tuple(dict.fromkeys(slots(recipe.model_dump(exclude={"sign_in"}), "variable")))
        self.info = describe(recipe)

    def _crop(self, key: str, canvas: Image.Image, size: Size, faces: Sequence[Box]) -> Crop:
        def upload_of(entry: Entry) -> Upload:
            def on_send() -> None:
                self.ledger.count_send(entry)

            return Upload(entry.name, canvas, size, faces, self.upload_format, entry.saved, on_send)

        self._release()
        with self.ledger.seat():
            for earlier in self.ledger.entries(key)[-1:]:
                if crop := self._recover(earlier, upload_of(earlier)):
                    return crop
            self.ledger.wait_for_turn()
            entry = Entry(new_name(), key, self.info.version)
            return self._finish_upload(entry, upload_of(entry))

    def _recover(self, entry: Entry, upload: Upload) -> Crop | None:
        """Finish an interrupted upload if that can be done without posting; otherwise remove it."""
        self.ledger.wait_out_hold()
        failed = entry.stage == Stage.FAILED
        viewable = entry.stage == Stage.VIEWED or (entry.stage == Stage.POSTED and self.revisitable)
        if viewable and entry.version == self.info.version:
            with contextlib.suppress(TrialFailed):
                return self._finish_upload(entry, upload)
        elif not entry.removed:
            with self._during_upload():
                self._remove(entry, upload)
        if not failed:
            entry.stage, entry.picture = Stage.INTERRUPTED, None
            progress.notice(
                f"{self.info.name}: a trial was interrupted after {upload.file} may have been posted. "
                "It is posted again under a new name, and the report says so."
            )
        self.ledger.save(entry)
        return None

    def _finish_upload(self, entry: Entry, upload: Upload) -> Crop:
        with self._during_upload():
            try:
                if entry.stage == Stage.BEGUN:
                    with self.step("post"):
                        self.post(upload)
                    if not entry.sends:  # A subclass sent the canvas in a way of its own.
                        self.ledger.count_send(entry)
                    entry.stage = Stage.POSTED
                    self.ledger.save(entry)
                if entry.stage == Stage.POSTED:
                    with self.step("view"):
                        entry.picture, box = self.view(upload)
                    entry.stage, entry.box = Stage.VIEWED, box and [int(side) for side in box]
                    self.ledger.save(entry)
                with self.step("locate"):
                    shown = Shown(entry.picture, Box(*entry.box) if entry.box else None)
                    crop = judge(upload, shown, self.uncropped, self.screenshots)
            except TrialFailed:
                self._remove(entry, upload)
                entry.stage, entry.picture = Stage.FAILED, None
                raise
            else:
                self._remove(entry, upload)
            finally:
                self.ledger.save(entry)
        self._answered = entry
        return crop

    def _remove(self, entry: Entry, upload: Upload) -> None:
        if not entry.sends or entry.removed or not self.cleans_up:
            return
        try:
            with self.step("clean_up"):
                self.clean_up(upload)
            entry.removed = True
        except TrialFailed as failure:
            progress.notice(f"{self.info.name}: {upload.file} may still be on the platform. {failure}")

    def _release(self) -> None:
        """The last answer is in the run by now, so the ledger need keep neither a face nor a saved token."""
        if entry := self._answered:
            entry.stage, entry.picture, self._answered = Stage.DONE, None, None
            if entry.removed or not self.cleans_up:
                entry.saved.clear()
            self.ledger.save(entry)


def describe(recipe: Recipe) -> CropperInfo:
    text = recipe.description or f"A recipe of kind {recipe.kind}"
    if not recipe.tested:
        text += " (never run against the live service)"
    return CropperInfo(recipe.name, text, recipe.origin, recipe.licence, recipe.version, slow=True)
