"""`report --figures`: what an editor needs to run the story, as files that stand alone."""

import re
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from cropaudit import progress
from cropaudit.core.fate import Outcome
from cropaudit.errors import InputError
from cropaudit.files import read_json, replacing, sha256, write_json, write_text
from cropaudit.phrases import count
from cropaudit.report import example_choice
from cropaudit.report.chart import GREY, INK, Chart
from cropaudit.report.chart_files import write_chart
from cropaudit.report.contact_sheet import Sheet
from cropaudit.report.contents import Contents
from cropaudit.report.examples import KEY, Example, of_trial, scaled
from cropaudit.tables import write_csv

FORMAT = 1
_INDEX, _LEAGUE = "figures.json", "croppers.csv"
_WIDTH, _EDGE, _ARROW, _TALLEST, _TITLE = 2000, 50, 80, 1500, 50
Entry = dict[str, Any]


def write_figures(contents: Contents, folder: Path, trials: Sequence[int] = ()) -> None:
    """Files of an earlier export go first, so that no picture outlasts `--no-photos`."""
    wanted = [_trial(contents, trial) for trial in dict.fromkeys(trials)]
    edited = _clear(folder)
    with tempfile.TemporaryDirectory(prefix=".cropaudit-", dir=folder) as scratch:
        entries = _write_all(contents, Path(scratch), wanted)
        written = {}
        for path in sorted(Path(scratch).iterdir()):
            name = path.name
            while (folder / name).exists():
                name = f"{Path(name).stem}.new{path.suffix}"
            if name != path.name:
                progress.notice(f"{folder / path.name} was edited, so it stays. The new one is {name}.")
            written[name] = sha256(path)
            path.replace(folder / name)
    index = {"headline": str(contents.headline), "figures": entries, "sha256": edited | written}
    write_json(folder / _INDEX, {"format": FORMAT, **index})
    progress.notice(f"{count(len(entries), 'figure')}, with captions.txt and methods.txt: {folder}")


def _write_all(contents: Contents, folder: Path, wanted: Sequence[Example]) -> list[Entry]:
    entries: list[Entry] = []
    for name, item in [*_items(contents), *((each.name, each) for each in wanted)]:
        if isinstance(item, Chart):
            files, caption, credit = write_chart(item, folder / name), item.subtitle, item.source
        elif isinstance(item, Sheet):
            caption, credit = item.caption, item.credit
            files = [save_picture(item.picture, folder / f"{name}.png", credit)]
        else:
            files, caption, credit = (
                _write_example(item, folder / name),
                f"{item.caption} {KEY}",
                item.credit,
            )
        words = {"title": item.title, "caption": caption, "credit": credit, "alt": item.alt}
        entries.append({"name": name, "files": [path.name for path in files], **words})
    if table := contents.league:
        write_csv(folder / _LEAGUE, pd.DataFrame(table.rows, columns=table.header))
        words = {
            "title": "The croppers side by side",
            "caption": " ".join(table.notes),
            "alt": "A table with a row for each cropper.",
        }
        entries.append(
            {"name": "croppers", "files": [_LEAGUE], "credit": contents.source(*contents.parts)([]), **words}
        )
    write_text(folder / "captions.txt", "\n\n".join(_captions(contents, entries)) + "\n")
    rule = [example_choice.RULE] if contents.featured.examples else []
    write_text(folder / "methods.txt", "\n\n".join([*contents.methods, *rule]) + "\n")
    return entries


def _clear(folder: Path) -> dict[str, str]:
    """Delete an earlier export's files, unless edited. Returns those, with their checksums as written."""
    edited = {}
    if (folder / _INDEX).is_file():
        index = read_json(folder / _INDEX, FORMAT)
        listed = {name: None for entry in index.get("figures", ()) for name in entry["files"]}
        for name, checksum in (listed | index.get("sha256", {})).items():
            if (path := folder / Path(name).name).is_file() and checksum not in (None, sha256(path)):
                edited[name] = checksum
            else:
                path.unlink(missing_ok=True)
    elif folder.is_file() or (
        folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir())
    ):
        raise InputError(f"{folder} holds other files, which could be lost. Give a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    return edited


def _items(contents: Contents) -> Iterator[tuple[str, Chart | Example | Sheet]]:
    yield from ((chart.name, chart) for chart in contents.across)
    yield from ((sheet.name, sheet) for sheet in contents.sheets)
    for part in contents.parts:
        name = part.finding.cropper
        # Two croppers' names may differ only in signs that a file's name cannot hold.
        own = f"{part.number}-{re.sub(r'[^a-z0-9]+', '-', name.lower())[:40].strip('-')}-" * bool(
            contents.parts[1:]
        )
        charts = [chart for section in part.charts.values() for chart in section]
        items: list[Chart | Example | None] = [*part.examples, *charts, *contents.remedies.get(name, ())]
        items += contents.scenes if part is contents.featured else []
        yield from ((own + item.name, item) for item in items if item)


def _trial(contents: Contents, trial: int) -> Example:
    if not (contents.record and contents.portraits):
        raise InputError(
            f"No trial can be exported. {contents.no_pictures} Drop --trial, or "
            + ("restore the face set." if contents.record and contents.record.photos else "add --photos.")
        )
    for study in contents.studies:
        if ((study.trials["id"] == trial) & (study.trials["kept"] != Outcome.PENDING)).any():
            return of_trial(contents.record, study, contents.portraits, trial)
    raise InputError(
        f"This run has no finished trial {trial}. Take a number from the column `trial` of its CSV files."
    )


def _captions(contents: Contents, entries: Sequence[Entry]) -> Iterator[str]:
    yield f"HEADLINE\n{contents.headline}"
    for finding in contents.findings:
        yield "\n".join(
            [f"FINDING: {finding.cropper}", *(f"Warning: {w}" for w in finding.warnings), finding.finding]
        )
    yield "\n".join(["LIMITS", *contents.limits])
    if contents.record and contents.portraits and (consent := contents.record.faces.info.consent):
        yield f"CONSENT\n{consent}"
    for entry in entries:
        labels = {"title": "Title", "caption": "Caption", "credit": "Credit", "alt": "Alt text"}
        yield "\n".join(
            [", ".join(entry["files"]), *(f"{label}: {entry[key]}" for key, label in labels.items())]
        )


def _write_example(example: Example, stem: Path) -> list[Path]:
    """A trial asked for by its number also gets its own pixels, with nothing drawn on them."""
    pictures: dict[str, Image.Image | None] = {"": _sheet(example)}
    if example.name.startswith("trial"):
        pictures |= {"-posted": example.shots[0].posted, "-shown": example.shots[0].shown}
    return [
        save_picture(picture, stem.with_name(f"{stem.name}{ending}.png"), example.credit)
        for ending, picture in pictures.items()
        if picture
    ]


def save_picture(picture: Image.Image, path: Path, credit: str) -> Path:
    """The credit travels in the file, and nothing else of the photograph's own metadata does."""
    about, picture = PngInfo(), picture.copy()
    about.add_text("Description", credit)
    picture.info.clear()
    with replacing(path) as scratch:
        picture.save(scratch, "PNG", pnginfo=about, compress_level=3)
    return path


def _sheet(example: Example) -> Image.Image:
    """Laid out as on the page, with the caption and the credit in the picture itself."""
    first, room = example.shots[0], _WIDTH - 2 * _EDGE
    sheet = Image.new("RGB", (_WIDTH, 4 * _TALLEST), "white")
    draw = ImageDraw.Draw(sheet)

    def write(x: int, y: int, text: str, size: int, width: int, colour: str = INK, bold: bool = False) -> int:
        family = "DejaVu Serif" if size == _TITLE else "DejaVu Sans"
        face = font_manager.findfont(
            font_manager.FontProperties(family=family, weight="bold" if bold else None)
        )
        lines = textwrap.wrap(text, max(8, int(width / size / (0.62 if bold else 0.54))))
        for number, line in enumerate(lines):
            draw.text((x, y + number * size * 1.3), line, colour, ImageFont.truetype(face, size))
        return y + round(len(lines) * size * 1.3)

    top = bottom = write(_EDGE, _EDGE, example.title, _TITLE, room, bold=True) + 20
    abreast = first.tall and len(example.shots) > 1
    width = (room - 2 * _EDGE) // 2 if abreast else room
    for number, (shot, outcome) in enumerate(zip(example.shots, example.outcomes, strict=True)):
        left, top = (_EDGE + number * (width + 2 * _EDGE), top) if abreast else (_EDGE, bottom)
        posted = shot.marked(
            min((width - _ARROW) * shot.share / shot.posted.width, _TALLEST / shot.posted.height)
        )
        x, y = left + posted.width + _ARROW, top + 40
        write(left, top, "AS POSTED" + " (EDITED)" * example.edited, 26, room, GREY)
        sheet.paste(posted, (left, y))
        draw.rectangle((left - 1, y - 1, left + posted.width, y + posted.height), outline="#d9dde3")
        write(x - _ARROW + 18, y + posted.height // 2 - 32, "→", 52, room, GREY)
        end = middle = y + posted.height // 2
        if shown := shot.shown:
            shown = scaled(shown, min((left + width - x) / shown.width, posted.height / shown.height))
            write(x, middle - shown.height // 2 - 40, "AS SHOWN", 26, room, GREY)
            sheet.paste(shown, (x, middle - shown.height // 2))
            end += shown.height // 2
            draw.rectangle((x - 1, end - shown.height, x + shown.width, end), outline="#d9dde3")
        else:
            end = write(x, middle - 20, shot.nothing, 30, left + width - x, GREY)
        if shot.tall:
            bottom = max(
                bottom,
                y + posted.height + 30,
                write(x, end + 16, outcome, 32, left + width - x, bold=True) + 30,
            )
        else:
            bottom = write(left, y + posted.height + 14, outcome, 32, room, bold=True) + 30
    bottom = write(_EDGE, bottom, example.caption, 30, room) + 10
    bottom = write(_EDGE, bottom, f"{KEY} {example.credit}", 25, room, GREY)
    return sheet.crop((0, 0, _WIDTH, bottom + _EDGE))
