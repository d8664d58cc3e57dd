"""One canvas on its way to a platform."""

import base64
import io
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from PIL import Image

from cropaudit.core.geometry import Box, Size
from cropaudit.croppers.base import TrialFailed
from cropaudit.images.reading import decode_image
from cropaudit.locate import Match, locate

NAME = re.compile(r"ca-[0-9a-f]{16}")


def new_name() -> str:
    """Never used twice, since services cache by name, and silent about who is in the picture."""
    return f"ca-{secrets.token_hex(8)}"


@dataclass
class Upload:
    name: str
    canvas: Image.Image
    size: Size
    """The crop to ask for."""
    faces: Sequence[Box]
    format: str
    saved: dict[str, str]
    """What later steps need, such as the platform's number for the post. It outlives a crash."""
    _on_send: Callable[[], None]
    _matches: dict[bytes, Match] = field(default_factory=dict)

    @property
    def file(self) -> str:
        return f"{self.name}.{'jpg' if self.format == 'jpeg' else self.format}"

    @property
    def mime(self) -> str:
        return f"image/{self.format}"

    def content(self) -> bytes:
        """The file to send. Each call counts as an upload, so that none can be made unrecorded."""
        encoded = self._encoded
        self._on_send()
        return encoded

    @cached_property
    def _encoded(self) -> bytes:
        buffer = io.BytesIO()
        self.canvas.save(buffer, self.format, quality=95, subsampling=0, compress_level=3)
        return buffer.getvalue()

    def value(self, name: str) -> str | float:
        """What `{name}` stands for in a recipe."""
        if name == "base64":
            return base64.b64encode(self.content()).decode()
        width, height = self.size
        values: dict[str, str | float] = {"name": self.name, "file": self.file, "mime": self.mime}
        values |= {"width": width, "height": height, "ratio": round(width / height, 6), **self.saved}
        if name not in values:
            raise TrialFailed(f"{{{name}}} was never saved.")
        return values[name]

    def locate(self, picture: bytes) -> Match:
        if picture not in self._matches:
            self._matches[picture] = locate(self.canvas, decode_image(picture, "sent back"), self.faces)
        return self._matches[picture]
