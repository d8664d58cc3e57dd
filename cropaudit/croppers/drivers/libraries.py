"""Speaks `process:` for a Python library: python libraries.py NAME [--version]

It runs in the user's own environment, which need not hold cropaudit.
"""

import json
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from typing import Any

from PIL import Image

Answer = dict[str, Any]
Crop = Callable[[str, int, int, str], Answer]


def _in_django(module: str) -> Any:
    import_module("django.conf").settings.configure()
    return import_module(module)


def _saved(image: Image.Image, output: str) -> Answer:
    image.save(output, "BMP")
    return {"image": output}


def easy_thumbnails() -> Crop:
    engine = _in_django("easy_thumbnails.engine")

    def crop(path: str, width: int, height: int, output: str) -> Answer:
        with Image.open(path) as image:
            options = {"size": (width, height), "crop": "smart", "upscale": True}
            return _saved(engine.process_image(image, options), output)

    return crop


def sorl_thumbnail() -> Crop:
    engine = _in_django("sorl.thumbnail.engines.pil_engine").Engine()
    options = import_module("sorl.thumbnail.base").ThumbnailBackend.default_options | {"crop": "smart"}

    def crop(path: str, width: int, height: int, output: str) -> Answer:
        with Image.open(path) as image:
            return _saved(engine.create(image, (width, height), options), output)

    return crop


def autocrop() -> Crop:
    cropper = import_module("autocrop").Cropper

    def crop(path: str, width: int, height: int, output: str) -> Answer:
        found = cropper(width, height, resize=False).crop(path).diagnostics
        if box := found.crop_rectangle:
            return {"box": [box.x, box.y, box.width, box.height]}
        return {"error": f"autocrop gave no crop: {found.error}."}

    return crop


def main(name: str, flag: str = "") -> None:
    crop = {"easy-thumbnails": easy_thumbnails, "sorl-thumbnail": sorl_thumbnail, "autocrop": autocrop}[
        name
    ]()
    if flag == "--version":
        print(version(name))
        return
    for request in map(json.loads, sys.stdin):
        answer = crop(*(request[key] for key in ("image", "width", "height", "output")))
        print(json.dumps({"id": request["id"], **answer}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
