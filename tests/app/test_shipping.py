"""`crop --out`, `--html` and `--lines`, and the code of docs/shipping.md as it is printed."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest
from bs4 import BeautifulSoup
from PIL import ExifTags, Image

from cropaudit.core.geometry import Box
from cropaudit.faces.set_files import load_faces
from cropaudit.images.reading import load_image
from tools import platforms

MANUAL = (Path(__file__).parents[2] / "docs" / "shipping.md").read_text(encoding="utf-8")
BOX = Box(60, 700, 420, 420)


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_shows(crop, picture, box):
    expected = picture.crop(Box(*box).corners).resize(crop.size)
    assert np.abs(np.asarray(crop.convert("RGB"), float) - np.asarray(expected)).mean() < 4


@pytest.fixture
def upright():
    """A tall picture with a person at its foot, saved as it is and as a phone saves it."""
    twins = load_faces("twins")
    picture = Image.new("RGB", (583, 1500), "teal")
    picture.paste(load_image(twins.folder / twins.faces[0].file), (0, 613))
    picture.save("plain.png")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "A private name"
    picture.transpose(Image.Transpose.ROTATE_90).save("phone.jpg", exif=exif, quality=95, comment="private")
    return picture


def test_out_is_upright_and_has_no_metadata(cli, upright):
    (line,) = lines_of(cli("crop", "phone.jpg", "--cropper", "center", "--size", "99x99", "--out", "o").out)
    assert Path(line["output"]) == Path("o/phone-99x99.jpg")
    assert b"private" not in Path(line["output"]).read_bytes()
    with Image.open(line["output"]) as crop:
        assert (crop.size, dict(crop.getexif())) == ((99, 99), {})
        assert_shows(crop, upright, line["box"])


def test_out_replaces_no_file_and_repeats_itself(cli):
    colours = {"a.png": "red", "b/a.png": "lime", "a-9x9.png": "blue"}
    Path("b").mkdir()
    for name, colour in colours.items():
        Image.new("RGB", (40, 20), colour).save(name)
    before = {name: Path(name).read_bytes() for name in colours}
    first, second = (
        cli("crop", *colours, "--cropper", "center", "--size", "9x9", "--out", ".") for _ in "12"
    )
    assert first.out == second.out
    assert before == {name: Path(name).read_bytes() for name in colours}
    shown = [load_image(Path(line["output"])).getpixel((4, 4)) for line in lines_of(first.out)]
    assert shown == [(255, 0, 0), (0, 255, 0), (0, 0, 255)]


def test_out_keeps_a_croppers_own_finish(cli, upright):
    Path("finishing.py").write_text(
        "def crop(image, size):\n    part = image.crop((0, 700, 583, 1283)).convert('RGBA')\n"
        "    part.putpixel((0, 0), (0, 0, 0, 0))\n    return part\n"
    )
    done = cli("crop", "phone.jpg", "--cropper", "python:finishing:crop", "--cropper", "center", "--out", "o")
    own, middle = (Path(line["output"]) for line in lines_of(done.out))
    assert (own.name, middle.name) == ("phone-python-finishing-crop-583x326.png", "phone-center-583x326.jpg")
    with Image.open(own) as crop:
        assert crop.getpixel((0, 0))[3] == 0


def test_html_says_who_was_kept(cli, upright, assets):
    Path("<b>.png").write_text("no picture")
    croppers = ("--cropper", "center", "--cropper", "face-first")
    done = cli("crop", "phone.jpg", "<b>.png", *croppers, "--html", "pages/crops.html")
    page = BeautifulSoup(Path("pages/crops.html").read_text(encoding="utf-8"), "html.parser")
    assert done.status == 2
    assert [each.text for each in page.select(".tile h4")] == ["center 1 lost", "face-first 1 kept"]
    assert "<b>.png" in page.select_one(".warning").text


def test_html_without_the_detector_still_shows_the_crops(cli, upright):
    assert cli("crop", "plain.png", "--cropper", "center", "--html", "crops.html").status == 0
    page = Path("crops.html").read_text(encoding="utf-8")
    assert "Faces cannot be looked for" in page
    assert 'viewBox="0 587 583 326"' in page
    assert str(Path.cwd()) not in page


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "No image was named"),
        ("a.png --lines", "no IMAGE"),
        ("--lines --cropper smartcrop", "one cropper"),
        ("a.png --html a.png", "ends in .html"),
    ],
)
def test_flags_that_do_not_fit(cli, flags, message):
    done = cli("crop", "--cropper", "center", *flags.split())
    assert (done.status, message in done.err) == (2, True)


def test_lines_outlive_every_bad_request(cli, upright, monkeypatch):
    Path("moody.py").write_text(
        "def crop(image, size):\n    print('chatter')\n    if size[0] == 13:\n        raise SystemExit\n"
        "    return 0, 0, *size\n"
    )
    Path("cut.jpg").write_bytes(Path("phone.jpg").read_bytes()[:900])
    good = {"image": "phone.jpg", "width": 20, "height": 10}
    changes = [{"image": each} for each in ("cut.jpg", "gone.jpg", ".", "a\0", 7, None)]
    changes += [{"width": each} for each in (0, -1, "20", True, None, 10**30, 13)]
    unread = [b"{", b"[1]", b"\xff\xfe", b'{"id": NaN}', b'{"id": 1e999}', b"[" * 100_000]
    requests = [good | change | {"id": number} for number, change in enumerate(changes)]
    requests += [good | {"id": {"any": ["é"]}}, {"image": "phone.jpg"}]
    sent = b"\n".join([*unread, b" ", *(json.dumps(each).encode() for each in requests)])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(sent)))
    done = cli("crop", "--cropper", "python:moody:crop", "--lines", "--size", "30x40")
    *failed, named, plain = lines_of(done.out)
    assert [each.get("id") for each in failed] == [None] * len(unread) + list(range(len(changes)))
    assert all(each["error"] for each in failed)
    assert (named, plain) == ({"id": {"any": ["é"]}, "box": [0, 0, 20, 10]}, {"box": [0, 0, 30, 40]})
    assert done.status == 0


@pytest.mark.parametrize("spec", ["vips-attention", "python:cutting:crop"])
def test_lines_is_itself_a_process_cropper(cli, upright, spec):
    Path("cutting.py").write_text("def crop(image, size):\n    return image.crop((40, 800, 540, 1300))\n")
    served = f"process:{sys.executable} -m cropaudit crop --cropper {spec} --lines"
    done = cli("crop", "plain.png", "phone.jpg", "--cropper", spec, "--cropper", served, "--size", "9x9")
    answers = [(line["box"], line["point"]) for line in lines_of(done.out)]
    assert (done.status, len(answers)) == (0, 4)
    assert answers[::2] == answers[1::2]


def test_the_example_for_node(cli, upright, assets):
    if not shutil.which("node"):
        pytest.skip("Node.js is not on PATH.")
    Path("thumbnails.cjs").write_text(re.search(r"```js\n(.*?)```", MANUAL, re.DOTALL)[1])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = os.environ | platforms.installed_croppers() | {"PATH": path}
    command = ["node", "thumbnails.cjs", "plain.png", "gone.jpg", "phone.jpg"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    assert "gone.jpg" in done.stderr
    for line in lines_of(cli("crop", *command[2::2], "--cropper", "face-first", "--size", "400x400").out):
        assert line["box"][1] > 550, "The middle would do as well."
        assert_shows(load_image(Path(f"{line['image']}.thumb.jpg")), upright, line["box"])


def filled(form, source):
    sides = BOX._asdict() | {"right": BOX.right, "bottom": BOX.bottom, "whole-width": 583}
    values = sides | {"signature": "unsafe", "source": source}
    return re.sub(r"\{([a-z-]+)\}", lambda found: str(values[found[1]]), form)


def test_the_form_for_thumbor(upright, tmp_path):
    form = re.search(r"\| thumbor \| `(.*?)`", MANUAL)[1]
    with platforms.thumbor(tmp_path, detector=False, RESPECT_ORIENTATION=True) as site:
        for name in ("plain.png", "phone.jpg"):
            shutil.copy(name, "served")
            answer = httpx.get(site["THUMBOR_URL"] + filled(form, name), trust_env=False, timeout=60)
            assert_shows(Image.open(io.BytesIO(answer.content)), upright, BOX)


def test_the_form_for_css(upright, browser):
    source = f"data:image/jpeg;base64,{base64.b64encode(Path('phone.jpg').read_bytes()).decode()}"
    page = browser.new_page()
    page.set_content(filled(re.search(r"```html\n(.*?)```", MANUAL, re.DOTALL)[1], source))
    assert_shows(Image.open(io.BytesIO(page.locator(".crop").screenshot())), upright, BOX)
    page.close()
