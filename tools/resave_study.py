"""Measure how far a face's ITA and box move when its picture is saved again, for docs/tone.md.

    python -m tools.resave_study [--faces SET] [--every N] [--height PIXELS] [--press PROFILE]...

libvips makes the colour conversions, and Pillow one more. `--press` adds a CMYK profile to libvips' own.
"""

import argparse
import functools
import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pillow_heif
import pyvips
from PIL import Image, ImageCms, ImageOps

from cropaudit import progress
from cropaudit.faces.detection import Detector, aligned
from cropaudit.faces.images import decode_image, load_image
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.store import load_faces
from cropaudit.tone.reading import read_tone
from cropaudit.tone.skin import SIDE

LIMIT = 4
CONVERSIONS = {
    "black point": {"intent": "relative", "black_point_compensation": True},
    "no black point": {"intent": "relative"},
    "perceptual": {"intent": "perceptual"},
}


def forms(image: Image.Image, presses: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    for kind, quality in (("JPEG", 75), ("WEBP", 80), ("AVIF", 75)):
        image.save(buffer := io.BytesIO(), kind, quality=quality, speed=8)
        yield f"{kind} at {quality}", buffer.getvalue()
    heif = pillow_heif.from_bytes(image.mode, image.size, image.tobytes())
    heif.save(buffer := io.BytesIO(), quality=50, enc_params={"preset": "ultrafast"})
    yield "HEIC at 50", buffer.getvalue()
    image.convert("CMYK").save(buffer := io.BytesIO(), "JPEG", quality=90)
    yield "plain CMYK", buffer.getvalue()
    pixels = pyvips.Image.new_from_array(np.asarray(image), interpretation="srgb")
    yield "Display P3", pixels.icc_transform("p3", input_profile="srgb").jpegsave_buffer(Q=90)
    for press in presses:
        for name, options in CONVERSIONS.items():
            inks = pixels.icc_transform(press, input_profile="srgb", **options)
            yield f"{Path(press).name}, {name}", inks.jpegsave_buffer(Q=90)
        yield (
            f"{Path(press).name}, black point, unoptimised",
            unoptimised(image, inks.get("icc-profile-data")),
        )


def unoptimised(image: Image.Image, profile: bytes) -> bytes:
    """Without Little CMS's shortcuts, so that the inks are not quite what the decoder expects."""
    inks = ImageCms.profileToProfile(
        image,
        ImageCms.createProfile("sRGB"),
        io.BytesIO(profile),
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
        "CMYK",
        flags=ImageCms.Flags.BLACKPOINTCOMPENSATION | ImageCms.Flags.NOOPTIMIZE,
    )
    assert inks
    inks.save(buffer := io.BytesIO(), "JPEG", quality=90, icc_profile=profile)
    return buffer.getvalue()


def moves(path: Path, detector: Detector, height: int | None, presses: Sequence[str]) -> pd.DataFrame:
    image = load_image(path)
    if height:
        image = ImageOps.scale(image, height / image.height, Image.Resampling.LANCZOS)
    face = detector.find(image)[0]
    ita, rows = read_tone(aligned(image, face, SIDE)).ita, []
    for name, data in forms(image, presses):
        again = detector.find(copy := decode_image(data, name))[0]
        box = 100 * np.abs(np.subtract(again.box, face.box)).max() / face.box.height
        rows.append((name, abs(read_tone(aligned(copy, again, SIDE)).ita - ita), box))
    return pd.DataFrame(rows, columns=["form", "ita", "box_percent"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--faces", default="starter", metavar="SET")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth face")
    parser.add_argument("--height", type=int, metavar="PIXELS", help="scale the pictures first")
    parser.add_argument("--press", action="append", default=["cmyk"], metavar="PROFILE")
    options = parser.parse_args()
    cv2.setNumThreads(1)

    faceset = load_faces(options.faces)
    faces, tables = faceset.faces[:: options.every], []
    measure = functools.partial(moves, detector=Detector(), height=options.height, presses=options.press)
    with ThreadPoolExecutor(2) as pool, progress.bar("Saving again", len(faces)) as advance:
        for face, table in zip(faces, pool.map(measure, picture_paths(faceset, faces)), strict=True):
            tables.append(table.assign(face=face.id))
            advance(1)
    table = pd.concat(tables)
    summary = table.groupby("form", sort=False)[["ita", "box_percent"]].agg(["median", "max"])
    print(f"{len(faces)} faces of {options.faces}\n\n{summary.round(1).to_string()}")
    if len(over := table[table.ita > LIMIT]):
        print(f"\nOver {LIMIT}°:\n{over.round(1).to_string(index=False)}")


if __name__ == "__main__":
    with progress.showing():
        main()
