"""`report --figures`: what an editor needs to run the story, as files that stand alone."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from cropaudit import progress
from cropaudit.core.trial import EMPTY
from cropaudit.errors import InputError
from cropaudit.files import read_json, replacing, sha256, write_json, write_text
from cropaudit.phrases import count
from cropaudit.report import example_choice
from cropaudit.report.chart import Chart
from cropaudit.report.chart_files import write_chart
from cropaudit.report.contents import Contents
from cropaudit.report.examples import KEY, Example, Plate, of_trial
from cropaudit.report.picture_sheets import credited, sheet
from cropaudit.tables import write_csv

FORMAT = 1
_INDEX, _LEAGUE = "figures.json", "croppers.csv"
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
        else:
            caption, credit = (
                item.caption + f" {KEY}" * isinstance(item, Example),
                f"{item.credit} {item.source}",
            )
            files = _write_picture(item, folder / name, caption, credit)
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
    rule = [example_choice.RULE] if contents.featured.examples and not contents.findings[0].causes else []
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


def _items(contents: Contents) -> Iterator[tuple[str, Chart | Example | Plate]]:
    yield from ((chart.name, chart) for chart in contents.across)
    yield from ((sheet.name, sheet) for sheet in contents.sheets)
    for part in contents.parts:
        name = part.finding.cropper
        # Two croppers' names may differ only in signs that a file's name cannot hold.
        own = f"{part.number}-{re.sub(r'[^a-z0-9]+', '-', name.lower())[:40].strip('-')}-" * bool(
            contents.parts[1:]
        )
        charts = [chart for section in part.charts.values() for chart in section]
        items: list[Chart | Example | Plate | None] = [
            *part.examples,
            *part.gallery,
            *charts,
            *contents.remedies.get(name, ()),
        ]
        items += contents.scenes if part is contents.featured else []
        yield from ((own + item.name, item) for item in items if item)


def _trial(contents: Contents, trial: int) -> Example:
    if not (contents.record and contents.portraits):
        raise InputError(
            f"No trial can be exported. {contents.no_pictures} Drop --trial, or "
            + ("restore the face set." if contents.record and contents.record.photos else "add --photos.")
        )
    for part in contents.parts:
        if (own := part.study.fates["trial"].to_numpy() == trial).any():
            if (part.study.edit[own] != EMPTY).any() and not contents.shows_edits:
                raise InputError(
                    f"Trial {trial} shows a real person with edited skin. If you may publish that, add "
                    "--allow-posting."
                )
            return contents.sourced(
                of_trial(contents.record, part.study, contents.portraits, trial), [], part
            )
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


def _write_picture(item: Example | Plate, stem: Path, caption: str, credit: str) -> list[Path]:
    pictures = {"": sheet(item, caption, credit)}
    if isinstance(item, Example) and item.name.startswith("trial"):
        # These are the trial's own pixels. Beneath a real person who was edited, a strip says so.
        for ending, own in (("-posted", item.shots[0].posted), ("-shown", item.shots[0].shown)):
            pictures |= {ending: credited(own, item.credit) if item.edited else own} if own else {}
    return [
        save_picture(own, stem.with_name(f"{stem.name}{ending}.png"), credit)
        for ending, own in pictures.items()
    ]


def save_picture(picture: Image.Image, path: Path, credit: str) -> Path:
    """The credit travels in the file, and nothing else of the photograph's own metadata does."""
    about, picture = PngInfo(), picture.copy()
    about.add_text("Description", credit)
    picture.info.clear()
    with replacing(path) as scratch:
        picture.save(scratch, "PNG", pnginfo=about, compress_level=3)
    return path
