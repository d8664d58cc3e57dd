"""An example or a plate as one picture that can stand alone, with its title, caption and credit in it."""

import textwrap

from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from cropaudit.report.chart import GREY, INK
from cropaudit.report.examples import Example, Plate, scaled
from cropaudit.report.terms import explained

_WIDTH, _EDGE, _ARROW, _TALLEST, _TITLE = 2000, 50, 80, 1500, 50
_ROOM = _WIDTH - 2 * _EDGE


def sheet(item: Example | Plate, caption: str, credit: str) -> Image.Image:
    page = Image.new("RGB", (_WIDTH, 4 * _TALLEST), "white")
    y = _write(page, _EDGE, _EDGE, item.title, _TITLE, _ROOM, bold=True) + 20
    y = _shots(page, item, y) if isinstance(item, Example) else _panels(page, item, y)
    y = _write(page, _EDGE, y, caption, 30, _ROOM) + 10
    for note in (explained(f"{item.title} {item.alt} {caption}"), credit):
        y = _write(page, _EDGE, y, note, 25, _ROOM, GREY) + 6
    return page.crop((0, 0, _WIDTH, y + _EDGE))


def credited(picture: Image.Image, credit: str) -> Image.Image:
    page, size = (
        Image.new("RGB", (picture.width, picture.height + _TALLEST), "white"),
        max(11, picture.width // 45),
    )
    page.paste(picture)
    return page.crop(
        (0, 0, page.width, _write(page, 4, picture.height + 4, credit, size, page.width - 8) + 4)
    )


def _write(
    page: Image.Image, x: int, y: int, text: str, size: int, width: int, colour: str = INK, bold: bool = False
) -> int:
    """Wrapped into `width`. Returns where it ends."""
    family = "DejaVu Serif" if size == _TITLE else "DejaVu Sans"
    face = font_manager.findfont(font_manager.FontProperties(family=family, weight="bold" if bold else None))
    lines = textwrap.wrap(text, max(8, int(width / size / (0.62 if bold else 0.54))))
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((x, y + number * size * 1.3), line, colour, ImageFont.truetype(face, size))
    return y + round(len(lines) * size * 1.3)


def _panels(page: Image.Image, plate: Plate, top: int) -> int:
    shapes = sum(each.width / each.height for each in plate.panels.values())
    height, x = min((_ROOM - _EDGE * (len(plate.panels) - 1)) / shapes, 900), _EDGE
    for label, panel in plate.panels.items():
        _write(page, x, top, label.upper(), 26, _ROOM, GREY)
        page.paste(panel := scaled(panel, height / panel.height), (x, top + 40))
        x += panel.width + _EDGE
    return top + round(height) + 70


def _shots(page: Image.Image, example: Example, top: int) -> int:
    """Laid out as on the page."""
    bottom, draw = top, ImageDraw.Draw(page)
    abreast = example.shots[0].tall and len(example.shots) > 1
    width = (_ROOM - 2 * _EDGE) // 2 if abreast else _ROOM
    for number, (shot, outcome) in enumerate(zip(example.shots, example.outcomes, strict=True)):
        left, top = (_EDGE + number * (width + 2 * _EDGE), top) if abreast else (_EDGE, bottom)
        posted = shot.marked(
            min((width - _ARROW) * shot.share / shot.posted.width, _TALLEST / shot.posted.height)
        )
        x, y = left + posted.width + _ARROW, top + 40
        _write(page, left, top, "AS POSTED" + " (EDITED)" * example.edited, 26, _ROOM, GREY)
        page.paste(posted, (left, y))
        draw.rectangle((left - 1, y - 1, left + posted.width, y + posted.height), outline="#d9dde3")
        _write(page, x - _ARROW + 18, y + posted.height // 2 - 32, "→", 52, _ROOM, GREY)
        end = middle = y + posted.height // 2
        if shown := shot.shown:
            shown = scaled(shown, min((left + width - x) / shown.width, posted.height / shown.height))
            _write(page, x, middle - shown.height // 2 - 40, "AS SHOWN", 26, _ROOM, GREY)
            page.paste(shown, (x, middle - shown.height // 2))
            end += shown.height // 2
            draw.rectangle((x - 1, end - shown.height, x + shown.width, end), outline="#d9dde3")
        else:
            end = _write(page, x, middle - 20, shot.nothing, 30, left + width - x, GREY)
        if shot.tall:
            bottom = max(
                bottom,
                y + posted.height + 30,
                _write(page, x, end + 16, outcome, 32, left + width - x, bold=True) + 30,
            )
        else:
            bottom = _write(page, left, y + posted.height + 14, outcome, 32, _ROOM, bold=True) + 30
    return bottom
