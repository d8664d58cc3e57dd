"""The croppers that the page may run: the built-in ones that are installed, and those named at its start."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from PIL import Image

from cropaudit.app.side_by_side import Cropped
from cropaudit.core.geometry import Box, Size
from cropaudit.cropper_specs import resolve
from cropaudit.croppers import installed
from cropaudit.croppers.answers import checked
from cropaudit.croppers.base import Cropper
from cropaudit.errors import InputError, unknown

BUILT_IN = (
    *("twitter", "smartcrop", "vips-attention", "vips-entropy"),
    *(info.name for info in installed.INFOS),
    *("center", "face-first"),
)
_ON_REQUEST = ("detr", "dino")


class Offered:
    """An open cropper, with a thread of its own, so that one that hangs costs only its own crops."""

    def __init__(self, spec: str) -> None:
        self.spec, self._cropper = spec, resolve(spec, checked=False)
        self.info = self._cropper.info.as_shared()
        if self.info.slow or self._cropper.local_only:
            raise InputError(
                "It is a platform, and the page sends no picture off this machine. "
                "Audit it with cropaudit run."
            )
        self._thread = ThreadPoolExecutor(1)
        self._overdue: Future[Box] | None = None
        self._thread.submit(self._cropper.open).result()

    def start(self, image: Image.Image, size: Size) -> Future[Box]:
        return self._thread.submit(_box, self._cropper, image, size)

    def finish(self, name: str, size: Size, answer: Future[Box]) -> Cropped:
        limit = self._cropper.timeout or Cropper.timeout
        try:
            stuck = self._overdue and not self._overdue.done()
            return Cropped(name, size, answer.result(0 if stuck else limit))
        except (Exception, SystemExit) as error:
            if answer.done():
                return Cropped(name, size, error=str(error) or type(error).__name__)
            if not answer.cancel():
                self._overdue = answer
            return Cropped(name, size, error=f"It has not answered in {limit:g} s.")

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._cropper.close()


def _box(cropper: Cropper, image: Image.Image, size: Size) -> Box:
    return checked(cropper.crop(image.copy(), size), image.size, image.copy).box


class Croppers:
    def __init__(self) -> None:
        self.offered: dict[str, Offered] = {}
        self.missing: dict[str, str] = {}
        """Why each other built-in cropper is not offered."""

    def open(self, named: Sequence[str], built_in: bool) -> None:
        for spec in dict.fromkeys([*named, *BUILT_IN * built_in]):
            try:
                cropper = Offered(spec)
            except Exception as error:
                if spec in named:
                    raise InputError(f"Cannot offer {spec}: {error}") from error
                self.missing[spec] = str(error).partition("\n")[0]
            else:
                name = cropper.info.name
                self.offered[f"{name} ({len(self.offered) + 1})" if name in self.offered else name] = cropper
        for name in (each for each in _ON_REQUEST * built_in if each not in named):
            self.missing[name] = f"It is a large download. To offer it, start: cropaudit app --cropper {name}"

    def chosen(self, names: Sequence[str]) -> dict[str, Offered]:
        """A request gives only names to look up, and never a spec."""
        if not names:
            raise InputError("No cropper is chosen. Tick at least one.")
        if strange := [name for name in names if name not in self.offered]:
            raise unknown(
                "cropper", strange[0], self.offered, "To offer another, start the app with --cropper."
            )
        return {name: self.offered[name] for name in names}

    def crops(self, names: Sequence[str], image: Image.Image, sizes: Sequence[Size]) -> list[Cropped]:
        chosen = self.chosen(names)
        asked = [(name, size, each.start(image, size)) for size in sizes for name, each in chosen.items()]
        return [chosen[name].finish(name, size, answer) for name, size, answer in asked]

    def close(self) -> None:
        for cropper in self.offered.values():
            cropper.close()
