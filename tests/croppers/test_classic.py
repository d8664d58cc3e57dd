import numpy as np
import pytest
import pyvips
from PIL import Image

from cropaudit.core.geometry import Size
from cropaudit.cropper_specs import resolve
from cropaudit.croppers.answers import checked


def busy_patch_at(top):
    noise = np.random.default_rng(0).integers(-40, 40, (200, 300, 1))
    image = Image.new("RGB", (583, 3000), "white")
    image.paste(Image.fromarray((noise + np.array([200, 145, 110])).astype(np.uint8)), (140, top))
    return image


def box_from(name, image):
    cropper = resolve(name)
    cropper.open()
    return checked(cropper.crop(image, Size(583, 326)), image.size).box


@pytest.mark.parametrize("top", [300, 2400])
@pytest.mark.parametrize("name", ["smartcrop", "vips-attention", "vips-entropy"])
def test_they_crop_to_the_only_thing_in_the_picture(name, top):
    box = box_from(name, busy_patch_at(top))
    assert box.holds((290, top + 100))
    assert box.width / box.height == pytest.approx(583 / 326, rel=0.02)


@pytest.mark.parametrize("strategy", ["attention", "entropy"])
def test_the_box_holds_the_pixels_that_libvips_returns(strategy):
    image = busy_patch_at(2000)
    image.save("canvas.png")
    theirs = pyvips.Image.thumbnail("canvas.png", 583, height=326, crop=strategy).numpy()
    assert np.array_equal(np.asarray(image.crop(box_from(f"vips-{strategy}", image).corners)), theirs)


def test_center():
    assert box_from("center", busy_patch_at(0)) == (0, 1337, 583, 326)
