import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cropaudit import progress
from cropaudit.cli import options as flag
from cropaudit.cli.output import chatter_to_stderr, print_json
from cropaudit.core.geometry import Size
from cropaudit.errors import CropauditError, InputError
from cropaudit.scrubbing import scrubbed

if TYPE_CHECKING:
    from cropaudit.croppers.base import Cropper


@flag.takes_settings("device")
def crop(
    given: flag.Given,
    specs: Annotated[
        list[str], typer.Option("--cropper", metavar="SPEC", help="Repeat for more. See: cropaudit croppers")
    ],
    images: Annotated[list[Path] | None, typer.Argument(metavar="IMAGE...")] = None,
    size: Annotated[str, typer.Option(metavar="WxH", help="The crop to ask for.")] = "583x326",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the crops here.")] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Show the crops side by side, with who was kept.")
    ] = None,
    lines: Annotated[
        bool, typer.Option("--lines", help="Serve one cropper on standard input and output, as for process:.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Crop single images; prints a JSON line each."""
    from cropaudit.cli.crop_lines import serve
    from cropaudit.cropper_specs import resolve_all
    from cropaudit.design.settings import Options, check_crop

    check_crop(wanted := Size.parse(size))
    if lines and (images or out or html or specs[1:]):
        raise InputError(
            "--lines serves one cropper, and reads each picture's path from standard input. "
            "Give one --cropper, and no IMAGE, --out or --html."
        )
    if not (lines or images):
        raise InputError("No image was named. Give one or more, or --lines to read them from standard input.")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html would write a page to {html}. Give a name that ends in .html.")
    with ExitStack() as opened:
        with chatter_to_stderr():
            croppers = resolve_all(specs, None, Options.parse(given, "Settings").device)
            for cropper in croppers:
                opened.callback(cropper.close)
                cropper.open()
        if not images:
            serve(croppers[0], wanted)
        elif not _crop_all(images, croppers, wanted, out, html):
            raise typer.Exit(InputError.exit_status)


def _crop_all(
    paths: list[Path], croppers: list["Cropper"], size: Size, out: Path | None, html: Path | None
) -> bool:
    """Returns whether every crop was made."""
    from functools import cache, partial

    from cropaudit.app.side_by_side import Cropped, FaceFinder, crops_page, crops_view
    from cropaudit.cli.crop_files import write_crop
    from cropaudit.cli.crop_lines import fields
    from cropaudit.croppers.answers import checked
    from cropaudit.files import write_text
    from cropaudit.images.reading import load_image

    for folder in filter(None, [out, html and html.parent]):
        folder.mkdir(parents=True, exist_ok=True)
    finder, views, unread, sound = html and FaceFinder(), [], [], True
    for path in paths:
        load, row = cache(partial(load_image, path)), []
        for cropper in croppers:
            name = cropper.info.name
            line = {"image": str(path), "cropper": name, "box": None, "point": None, "saliency": None}
            try:
                image = load()
                with chatter_to_stderr():
                    found = checked(answer := cropper.crop(image.copy(), size), image.size, image.copy)
            except Exception as error:
                if isinstance(error, CropauditError) and not isinstance(error, InputError):
                    raise
                failed = "" if isinstance(error, InputError) else f"{name} failed on {path}: "
                print(f"Error: {(cause := scrubbed(f'{failed}{error}'))}", file=sys.stderr)
                print_json(line | {"error": cause}, None)
                row.append(Cropped(name, size, error=str(error)))
                sound = False
                continue
            if out:
                label = name if croppers[1:] else ""
                line["output"] = str(write_crop(out, path, label, image, answer, found.box, size))
            print_json(line | fields(found), None)
            row.append(Cropped(name, size, found.box))
        if finder and load.cache_info().currsize:
            views.append(crops_view(finder.picture(path.name, load()), row))
        elif finder:
            unread.append(path.name)
    if html:
        write_text(html, crops_page(views, unread))
        progress.notice(f"Page: {html}")
    return sound


def register(app: typer.Typer) -> None:
    app.command()(crop)
