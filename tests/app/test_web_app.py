"""What the page's server refuses, and how it does without downloads."""

import io
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

import cropaudit
from cropaudit.app import pictures, web_app
from cropaudit.app.croppers import Croppers
from cropaudit.app.web_app import App
from cropaudit.cropper_specs import catalogue
from cropaudit.croppers.base import Cropper

ADDRESS = "http://127.0.0.1:8123"
RELEASE = threading.Event()


class Hanging(Cropper):
    timeout = 0.05

    def crop(self, image, size):
        RELEASE.wait()
        raise ValueError("It woke up.")


def png(size=(60, 40)):
    Image.new("RGB", size, "teal").save(content := io.BytesIO(), "PNG")
    return content.getvalue()


@pytest.fixture
def app():
    """With no download to be had."""
    with closing(Croppers()) as croppers:
        croppers.open(["center", f"python:{__name__}:Hanging"], built_in=False)
        with closing(App(croppers, ADDRESS)) as app:
            yield app


@pytest.fixture
def ask(app):
    def ask(path, data=None, **more):
        return app.app.test_client().open(
            app.url + path, method="GET" if data is None else "POST", data=data, **more
        )

    return ask


def test_only_the_page_itself_is_answered(app, ask):
    assert ask("clear", b"", headers={"Origin": ADDRESS}).status_code == 200
    assert ask("", headers={"Host": "localhost:8123"}).status_code == 200
    strangers = [{"Origin": each} for each in ("https://example.org", "null", "http://127.0.0.1:8124")]
    for headers in [*strangers, {"Host": "example.org:8123"}, {"Host": "127.0.0.1"}]:
        assert {
            ask(path, body, headers=headers).status_code for path, body in [("", None), ("clear", b"")]
        } == {403}
    for path in ("/", "/runs", "/é/", app.url.removeprefix(ADDRESS)[:-2] + "/"):
        answer = app.app.test_client().get(ADDRESS + path)
        assert (answer.status_code, app.url[-20:-1] in answer.text) == (403, False)


def test_a_request_cannot_name_a_cropper_or_a_path(ask):
    for answer in (
        ask("crops?picture=group&cropper=smartcrop"),
        ask("runs", {"cropper": "command:touch made", "pictures": "twins", "design": "quick"}),
        ask("runs", {"cropper": "center", "pictures": "dropped/..", "design": "quick"}),
        ask("runs", {"cropper": "center", "pictures": "twins", "design": "mine.toml"}),
    ):
        assert (answer.status_code, answer.text[:7]) == (400, "Unknown")
    assert "no run called" in ask("runs/../report").text
    assert not list(Path().iterdir())


@pytest.mark.parametrize("spec", ["thumbor", "thumbor+faces"])
def test_a_platform_is_not_offered(assets, spec):
    with pytest.raises(cropaudit.InputError, match="is a platform"):
        Croppers().open([spec], built_in=False)


def test_each_built_in_cropper_is_offered_or_says_what_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("CROPAUDIT_PYTHON", "no-python")
    with closing(Croppers()) as croppers:
        croppers.open([], built_in=True)
    assert list(croppers.offered) == ["smartcrop", "vips-attention", "vips-entropy", "center"]
    local = {each.name for each in catalogue() if each.name.islower() and not each.slow}
    assert {*croppers.offered, *croppers.missing} == local
    assert "npm install sharp" in croppers.missing["sharp-attention"]


def test_earlier_runs_are_listed_but_only_offered_croppers_resume(ask, drawn):
    Path("foreign.py").write_text("def crop(image, size):\n    return 0, 0, 9, 9\n")
    small = {"protocol": "pairs", "pairs": 2, "comparisons": "1-4", "controls": 4, "workers": 1}
    cropaudit.audit("python:foreign:crop", faces=drawn.folder, out="runs/foreign", **small)
    Path("runs/damaged").mkdir()
    Path("runs/damaged/run.json").write_text("{")
    listed = ask("runs").text
    assert "python:foreign:crop on drawn" in listed
    assert "This run cannot be read" in listed
    assert "script-src" not in ask("runs/foreign/report").headers["Content-Security-Policy"]
    Path("runs/foreign/summary.json").unlink()
    assert "/resume" not in ask("runs").text
    assert "not started with" in ask("runs/foreign/resume", b"").text


def test_an_audit_that_cannot_start_says_why_and_leaves_nothing(app, ask):
    ask("runs", {"cropper": "center", "pictures": "london", "design": "quick"})
    while 'data-state="running' in (listed := ask("runs").text):
        time.sleep(0.2)
    assert "CROPAUDIT_OFFLINE forbids" in listed
    assert "runs/london-center/resume" in listed
    app.close()
    assert not list(Path("runs").iterdir())


def test_a_dropped_folder_keeps_to_itself(ask):
    first, second = (ask("folders?name=../My photos", b"").text for _ in "12")
    assert (first, second) == ("my-photos", "my-photos-2")
    assert ask(f"folders/{first}?name=2020/a.png", png()).status_code == 200
    for name in ("../b.png", str(Path.cwd() / "b.png"), "2020/a.png", "2020/a.png/b.png", "", "a%00"):
        assert ask(f"folders/{first}?name={name}", png((9, 9))).status_code == 400
    assert ask("folders/..?name=b.png", png()).status_code == 400
    assert "not a JPEG" in ask(f"folders/{first}?name=notes.txt", b"words").text
    files = {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert files == {"dropped/my-photos/2020/a.png": png()}


def test_limits(ask, monkeypatch):
    monkeypatch.setattr(pictures, "MOST_PHOTOGRAPHS", 1)
    huge = ask("pictures?name=big.png", bytes(web_app.MOST_BYTES + 1))
    assert (huge.status_code, huge.text.startswith("big.png is over the limit of 50 MB")) == (413, True)
    key = ask("pictures?name=a.png", png((3000, 2000))).text
    assert "b.png was left out" in ask("pictures?name=b.png", png()).text
    assert "scaled down to 2510 × 1673" in ask(f"crops?picture={key}&cropper=center").text
    ask("clear", b"")
    assert "no longer here" in ask(f"crops?picture={key}&cropper=center").text


def test_the_examples_need_no_download(ask):
    assert "will not say who was kept" in ask("").text
    assert "2 kept, 2 lost" in ask("crops?picture=group&cropper=center&shape=200x200").text
    assert "Skin cannot be edited" in ask("portraits").text
    pair = "stacked?A=p001-1&B=p001-4&cropper=center"
    assert "Showed neither each time" in ask(pair).text
    assert "CROPAUDIT_OFFLINE" in ask(f"{pair}&skinA=2").text


def test_a_cropper_that_hangs_or_fails_costs_only_its_own_crops(ask):
    address = f"crops?picture=group&cropper=python:{__name__}:Hanging&cropper=center"
    try:
        hung = ask(address).text
    finally:
        RELEASE.set()
    assert (hung.count("has not answered"), hung.count('class="crop"')) == (3, 3)
