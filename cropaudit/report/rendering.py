"""What every HTML page shares: escaped templates, and pictures and plots that live inside the file."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import jinja2
from PIL import Image

from cropaudit import __version__
from cropaudit.phrases import count, p_value, percent
from cropaudit.report.chart import grouped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# From Okabe and Ito's palette, which stays distinct with every common kind of colour blindness.
BLUE, VERMILION, INK, GREY = "#0072b2", "#d55e00", "#1c1f23", "#5b6470"
_PLOT_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "legend.frameon": False,
    "svg.hashsalt": "cropaudit",
    "text.parse_math": False,
}


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cropaudit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, p_value=p_value, count=count)
    environment.globals.update(version=__version__, grouped=grouped)
    return environment


def render(template: str, **context: object) -> str:
    return _templates().get_template(template).render(context)


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def picture_uri(image: Image.Image, quality: int = 80) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality, optimize=True)
    return _data_uri("jpeg", buffer.getvalue())


@contextmanager
def figure(width: float = 3.7, height: float = 2.7) -> Iterator["Figure"]:
    """A figure in the pages' style. The default size stays legible on a phone."""
    import matplotlib.style
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", _PLOT_STYLE]):
        yield Figure(figsize=(width, height), layout="constrained")


def figure_uri(plot: "Figure") -> str:
    """Call this inside the `figure` block."""
    buffer = io.BytesIO()
    plot.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    return _data_uri("svg+xml", buffer.getvalue())
