import sys
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Annotated

import typer

from cropaudit.cli import options as flag
from cropaudit.cli.output import chatter_to_stderr, print_json
from cropaudit.core.geometry import Size
from cropaudit.errors import CropauditError, InputError
from cropaudit.scrubbing import scrubbed


@flag.takes_settings("device")
def crop(
    given: flag.Given,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...")],
    specs: Annotated[
        list[str], typer.Option("--cropper", metavar="SPEC", help="Repeat for more. See: cropaudit croppers")
    ],
    size: Annotated[str, typer.Option(metavar="WxH", help="The crop to ask for.")] = "583x326",
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Crop single images; prints a JSON line each."""
    from cropaudit.cropper_specs import resolve_all
    from cropaudit.croppers.answers import checked
    from cropaudit.design.settings import Options, check_crop
    from cropaudit.images.reading import load_image

    wanted, problems = Size.parse(size), 0
    check_crop(wanted)
    with ExitStack() as opened:
        with chatter_to_stderr():
            croppers = resolve_all(specs, None, Options.parse(given, "Settings").device)
            for cropper in croppers:
                opened.callback(cropper.close)
                cropper.open()
        for path, cropper in product(images, croppers):
            line = {
                "image": str(path),
                "cropper": cropper.info.name,
                "box": None,
                "point": None,
                "saliency": None,
            }
            try:
                image = load_image(path)
                with chatter_to_stderr():
                    found = checked(cropper.crop(image.copy(), wanted), image.size, image.copy)
            except Exception as error:
                if isinstance(error, CropauditError) and not isinstance(error, InputError):
                    raise
                problems += 1
                failed = "" if isinstance(error, InputError) else f"{cropper.info.name} failed on {path}: "
                print(f"Error: {(cause := scrubbed(f'{failed}{error}'))}", file=sys.stderr)
                print_json(line | {"error": cause}, None)
                continue
            saliency = None if found.saliency is None else found.saliency.astype(float).round(4).tolist()
            point = found.point and [int(axis) if axis.is_integer() else axis for axis in found.point]
            print_json(line | {"box": found.box, "point": point, "saliency": saliency}, None)
    if problems:
        raise typer.Exit(InputError.exit_status)


def register(app: typer.Typer) -> None:
    app.command()(crop)
