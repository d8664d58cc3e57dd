import functools
import os
from pathlib import Path

import cv2
import pytest

from cropaudit.images.reading import load_image


@pytest.fixture(scope="session")
def portrait(assets_folder):
    """A starter portrait by its name, at half size. It is shared: copy it before changing it."""
    cv2.setNumThreads(1)  # Other test workers have the other cores.

    @functools.cache
    def load(name):
        return load_image(assets_folder / "portraits" / f"{name.replace('-', '/')}.jpg").reduce(2)

    return load


@pytest.fixture
def photos(assets, portrait):
    """Put pictures in the folder `photos`: a portrait's name, an image or bytes for each file."""

    def put(files):
        for name, content in files.items():
            path = Path("photos", os.fsdecode(name))
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, bytes):
                path.write_bytes(content)
            else:
                (portrait(content) if isinstance(content, str) else content).save(path, quality=92)
        return Path("photos")

    return put
