import io
import pickle
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFile

from cropaudit.errors import InputError
from cropaudit.images import reading as images
from cropaudit.images.reading import UnreadableImage, decode_image, load_image
from tests.images.saved_forms import FORMS, adobe_profile, saved

# Patches of skin-like and vivid colour, with no symmetry, so that any turn or flip shows.
COLOURS = [[(226, 180, 150), (90, 55, 40), (190, 80, 70)], [(160, 110, 80), (80, 140, 90), (200, 160, 90)]]
CHART = Image.fromarray(np.array(COLOURS, np.uint8)).resize((96, 64), Image.Resampling.NEAREST)
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8))


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_upright_srgb_pixels(name):
    Path(name).write_bytes(FORMS[name](CHART))
    image = load_image(Path(name))
    assert (image.mode, image.size, image.info, dict(image.getexif())) == ("RGB", CHART.size, {}, {})
    centres = np.asarray(image, int)[16::32, 16::32]
    assert np.abs(centres - COLOURS).max() <= (4 if "cmyk" in name else 3)


def test_transparency_becomes_white():
    for name in ("transparent.png", "transparent cmyk.tif", "transparent deep cmyk.tif"):
        assert decode_image(FORMS[name](CHART), "x").getpixel((0, 0)) == (255, 255, 255), name
    palette = CHART.quantize(6)
    data = saved(palette, "GIF", transparency=palette.getpixel((0, 0)))
    assert decode_image(data, "x").getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_16_bit_grey_is_scaled_and_not_clipped(kind):
    data = saved(Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)), kind)
    assert decode_image(data, "x").getpixel((0, 0)) == (100, 100, 100)


def test_a_damaged_profile_or_exif_does_not_lose_the_picture():
    data = saved(CHART, "JPEG", quality=95, icc_profile=b"junk" * 50, exif=b"Exif\0\0II*\0\xff\xff\xff\x7f")
    assert np.abs(np.subtract(decode_image(data, "x").getpixel((16, 16)), COLOURS[0][0])).max() <= 2


def test_hdr_is_refused():
    data = saved(CHART, "HEIF", color_primaries=9, transfer_characteristics=16, matrix_coefficients=9)
    with pytest.raises(InputError, match="HDR"):
        decode_image(data, "x")


@pytest.fixture
def no_decoding(monkeypatch):
    def fail(*_):
        pytest.fail("The pixels were decoded.")

    return lambda: monkeypatch.setattr(ImageFile.ImageFile, "load_prepare", fail)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"])
def test_a_truncated_file_is_refused_without_decoding(kind, no_decoding):
    data = saved(NOISE, kind)
    no_decoding()
    with pytest.raises(UnreadableImage, match=r"picture the reply: the file is truncated"):
        decode_image(data[: len(data) * 3 // 4], "the reply")


TIFFS = {name: save for name, save in FORMS.items() if ".tif" in name} | {
    "big.tif": lambda image: saved(image, "TIFF", big_tiff=True, icc_profile=adobe_profile()),
    "big-endian.tif": lambda image: saved(Image.new("I;16B", image.size, 9000), "TIFF"),
}


@pytest.mark.parametrize("name", TIFFS)
def test_a_tiff_that_is_cut_anywhere_is_refused(name, no_decoding):
    data = TIFFS[name](NOISE)
    assert decode_image(data, "x").size == NOISE.size
    no_decoding()
    for kept in (6, 20, len(data) // 2, len(data) - 400, len(data) - 40):
        with pytest.raises(UnreadableImage, match="the file is truncated"):
            decode_image(data[:kept], "x")


def test_a_thumbnails_end_does_not_hide_a_truncation(no_decoding):
    data = saved(NOISE, "JPEG", comment=saved(CHART, "JPEG"))
    no_decoding()
    with pytest.raises(UnreadableImage, match="truncated"):
        decode_image(data[:-500], "x")


@pytest.mark.parametrize("side", [12_500, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side, no_decoding):
    data = saved(CHART, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    no_decoding()
    with pytest.raises(UnreadableImage, match="150 megapixels") as caught:
        decode_image(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:], "x")
    assert pickle.loads(pickle.dumps(caught.value)).too_large


def test_transparent_cmyk_has_the_same_limits(monkeypatch):
    data = FORMS["transparent cmyk.tif"](NOISE)
    with pytest.raises(UnreadableImage, match="truncated"):
        decode_image(data[: len(data) // 2], "x")
    monkeypatch.setattr(images, "MAX_PIXELS", 96 * 96 - 1)
    with pytest.raises(UnreadableImage, match="96x96, over the limit"):
        decode_image(data, "x")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_size_that_pillow_warns_of_is_read_quietly(kind, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", CHART.width * CHART.height - 1)
    assert decode_image(saved(CHART, kind), "x").size == CHART.size


def test_an_enormous_file_is_not_read():
    with Path("big.jpg").open("wb") as file:
        file.write(saved(CHART, "JPEG"))
        file.truncate(images.MAX_BYTES + 1)
    with pytest.raises(UnreadableImage, match="1,000 MB"):
        load_image(Path("big.jpg"))


@pytest.mark.parametrize(
    ("data", "problem"), [(b"", "empty"), (b"<html>", "not a JPEG"), (b"%!PS-Adobe", "not a JPEG")]
)
def test_other_files_are_named_for_what_they_are(data, problem):
    with pytest.raises(InputError, match=problem):
        decode_image(data, "x")


def test_a_missing_file():
    with pytest.raises(InputError, match=r"nowhere\.png: no such file"):
        load_image(Path("nowhere.png"))


SAMPLES = [saved(CHART, kind) for kind in ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP")]


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(SAMPLES), st.integers(0, 400), st.binary(min_size=1, max_size=4))
def test_damage_gives_a_picture_or_a_clear_error(data, at, junk):
    damaged = io.BytesIO(data)
    damaged.seek(at)
    damaged.write(junk)
    try:
        outcome = decode_image(damaged.getvalue(), "x").mode
    except UnreadableImage as error:
        outcome = str(error)
    assert outcome.startswith(("RGB", "Cannot read the picture x: "))


def test_reading_a_jpeg_imports_nothing_heavy():
    CHART.save("a.jpg")
    code = (
        "import sys, pathlib; from cropaudit.images.reading import load_image;"
        "load_image(pathlib.Path('a.jpg'));"
        "print({'cv2', 'numpy', 'pandas', 'pillow_heif'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
