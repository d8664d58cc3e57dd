import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from cropaudit.faces import press
from cropaudit.faces.images import decode_image
from cropaudit.tone.skin import to_lab
from tests.faces.saved_forms import PRESS_WAYS, adobe_profile, for_press, saved

SKINS = [(226, 180, 150), (165, 125, 112), (143, 110, 103), (125, 85, 65), (100, 70, 58)]
# Each skin from full light, at the top, down to black.
SHADED = Image.fromarray(np.rint(np.linspace(1, 0, 16)[:, None, None] * SKINS).astype(np.uint8)).resize(
    (80, 256), Image.Resampling.NEAREST
)
PROFILE = Image.open(io.BytesIO(for_press(SHADED))).info["icc_profile"]
USUAL = {"renderingIntent": 1, "flags": ImageCms.Flags.BLACKPOINTCOMPENSATION}


def lit(image):
    return to_lab(np.asarray(image)[8, 8::16] / 255)


@pytest.mark.parametrize("way", PRESS_WAYS)
def test_skin_comes_back_as_it_was_before_the_conversion(way):
    assert lit(decode_image(for_press(SHADED, way), "x")) == pytest.approx(lit(SHADED), abs=1)


@pytest.mark.parametrize("way", PRESS_WAYS)
@pytest.mark.parametrize("ink", [(255, 255, 255, 255), (153, 102, 102, 255), (0, 0, 0, 255)])
def test_a_black_border_does_not_change_the_skin(way, ink):
    inks = Image.open(io.BytesIO(for_press(SHADED, way)))
    bordered = Image.new("CMYK", (96, 256), ink)
    bordered.paste(inks)
    read = decode_image(saved(bordered, "TIFF", icc_profile=PROFILE), "x")
    assert lit(read.crop((0, 0, *SHADED.size))) == pytest.approx(lit(SHADED), abs=1)


def separated(image, source):
    return ImageCms.profileToProfile(image, source, io.BytesIO(PROFILE), outputMode="CMYK", **USUAL)


def ghostscripts(name):
    path = Path("/usr/share/color/icc/ghostscript", name)
    if not path.exists():
        pytest.skip("Needs Ghostscript's colour profiles (Debian's libgs-common).")
    return path


# The second is PostScript's coarse formula and no real press. Pillow cannot write it out.
@pytest.mark.parametrize(("name", "within"), [("default_cmyk.icc", 1), ("ps_cmyk.icc", 3.5)])
@pytest.mark.parametrize("options", [USUAL, {"renderingIntent": 1}, {}], ids=list(PRESS_WAYS))
def test_other_presses(name, within, options):
    path = ghostscripts(name)
    profile = press._PressProfile(str(path))
    inks = ImageCms.profileToProfile(
        SHADED, ImageCms.createProfile("sRGB"), profile, outputMode="CMYK", **options
    )
    read = decode_image(saved(inks, "TIFF", icc_profile=path.read_bytes()), "x")
    assert lit(read) == pytest.approx(lit(SHADED), abs=within)


def lightness_lost(image, profile, **options):
    inks = ImageCms.profileToProfile(
        image, ImageCms.createProfile("sRGB"), io.BytesIO(profile), outputMode="CMYK", **options
    )
    read = decode_image(saved(inks, "JPEG", quality=90, icc_profile=profile), "x")
    before, after = (to_lab(np.asarray(each.reduce(8)) / 255)[..., 0] for each in (image, read))
    return np.median(np.abs(after - before))


@pytest.mark.parametrize("name", ["male-31", "female-83"])
def test_a_perceptual_portrait_that_nearly_fits_the_usual_conversion(portrait, name):
    assert lightness_lost(portrait(name), ghostscripts("default_cmyk.icc").read_bytes()) < 0.5


def test_another_programs_rounding_is_not_taken_for_another_conversion(portrait):
    exact = USUAL | {"flags": USUAL["flags"] | ImageCms.Flags.NOOPTIMIZE}
    assert lightness_lost(portrait("male-60"), PROFILE, **exact) < 0.3


def as_shown(inks, profile):
    srgb = ImageCms.createProfile("sRGB")
    return ImageCms.profileToProfile(inks, io.BytesIO(profile), srgb, outputMode="RGB", **USUAL)


def from_adobe_rgb():
    image = SHADED.copy()
    image.paste((0, 40, 8), (0, 128, 80, 256))
    return separated(image, io.BytesIO(adobe_profile()))


def retouched():
    return separated(SHADED, ImageCms.createProfile("sRGB")).point(lambda ink: (ink - 100) * 1.1 + 100)


@pytest.mark.parametrize("make", [from_adobe_rgb, retouched, lambda: SHADED.convert("CMYK")])
def test_inks_that_no_srgb_picture_gives_are_read_as_an_editor_shows_them(make):
    inks = make()
    read = decode_image(saved(inks, "TIFF", icc_profile=PROFILE), "x")
    assert lit(read)[:, 0] == pytest.approx(lit(as_shown(inks, PROFILE))[:, 0], abs=1)


@pytest.mark.parametrize("profile", [b"junk" * 50, PROFILE[:2000], adobe_profile()], ids=len)
def test_a_profile_of_no_use_is_ignored(profile):
    read = decode_image(saved(SHADED.convert("CMYK"), "TIFF", icc_profile=profile), "x")
    assert read.tobytes() == SHADED.tobytes()


def test_a_profile_that_only_reads_inks_is_still_used():
    one_way = PROFILE[:1000].replace(b"B2A", b"zzz") + PROFILE[1000:]
    inks = separated(SHADED, ImageCms.createProfile("sRGB"))
    read = decode_image(saved(inks, "TIFF", icc_profile=one_way), "x")
    assert read.tobytes() == as_shown(inks, one_way).tobytes()


@settings(max_examples=15)
@given(st.integers(1, 700), st.integers(1, 9), st.booleans())
def test_every_pixel_is_converted_at_any_size(long, short, wide):
    size = (long, short) if wide else (short, long)
    inks = separated(Image.new("RGB", size, SKINS[0]), ImageCms.createProfile("sRGB"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(press, "_STRIP_PIXELS", 500)
        read, _ = press.from_inks(inks)
    assert read.size == size
    assert np.abs(np.asarray(read, int) - SKINS[0]).max() <= 2
