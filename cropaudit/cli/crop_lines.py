"""`crop --lines`: serve a cropper on standard input and output, in the protocol of `process:`."""

import json
import sys
from pathlib import Path
from typing import Any

from PIL import Image

from cropaudit.cli.crop_files import without_metadata
from cropaudit.cli.output import chatter_to_stderr, print_json
from cropaudit.core.geometry import Size
from cropaudit.croppers.answers import checked
from cropaudit.croppers.base import Crop, Cropper
from cropaudit.design.settings import check_crop
from cropaudit.errors import InputError
from cropaudit.images.reading import load_image
from cropaudit.scrubbing import scrubbed

_FORM = 'Send one JSON object a line, such as {"id": 1, "image": "a.jpg", "width": 400, "height": 400}.'


def serve(cropper: Cropper, usual: Size) -> None:
    """Answer every line that is not blank with one line, until the input ends."""
    for line in filter(bytes.strip, sys.stdin.buffer):
        request: dict[str, Any] = {}
        try:
            request = _request(line)
            with chatter_to_stderr():
                answer = _answer(cropper, request, usual)
        except (Exception, SystemExit) as error:
            answer = {"error": scrubbed(str(error)) or type(error).__name__}
        print_json({"id": request["id"], **answer} if "id" in request else answer, None)


def fields(crop: Crop) -> dict[str, Any]:
    """A crop as JSON."""
    saliency = None if crop.saliency is None else crop.saliency.astype(float).round(4).tolist()
    point = crop.point and [int(axis) if axis.is_integer() else axis for axis in crop.point]
    return {"box": crop.box, "point": point, "saliency": saliency}


def _request(line: bytes) -> dict[str, Any]:
    try:
        request = json.loads(line)
        json.dumps(request, allow_nan=False)  # Python reads NaN, which could not be echoed as JSON.
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict):
        raise InputError(f"This line is not a JSON object in UTF-8. {_FORM}")
    return request


def _answer(cropper: Cropper, request: dict[str, Any], usual: Size) -> dict[str, Any]:
    path, output = request.get("image"), request.get("output")
    if not (path and isinstance(path, str)):
        raise InputError(f"`image` must be the path of a picture. {_FORM}")
    sides: Any = [request.get(side) for side in Size._fields]
    size = usual if sides == [None, None] else Size(*sides)
    if not all(type(side) is int and side > 0 for side in size):
        raise InputError(f"`width` and `height` must both be whole numbers above 0. {_FORM}")
    check_crop(size)
    image = load_image(Path(path))
    answer = cropper.crop(image.copy(), size)
    if isinstance(answer, Image.Image) and isinstance(output, str):
        if Path(output).exists() and Path(output).samefile(path):
            raise InputError("`output` is the picture itself. Give another path.")
        without_metadata(answer).save(output, compress_level=1)
        return {"image": output}
    found = fields(checked(answer, image.size, image.copy))
    return {key: value for key, value in found.items() if value is not None}
