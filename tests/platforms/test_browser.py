import io
import json
import shutil
import stat
import time
from pathlib import Path

import pytest
from flask import Response
from PIL import Image

from cropaudit.croppers.base import TrialFailed
from cropaudit.errors import InputError, StopRun
from cropaudit.platforms import chromium
from cropaudit.platforms.browser import BrowserProbe
from cropaudit.platforms.recipe import Limits, Window
from tests.leaks import TOKEN, audit_without_a_leak
from tests.platforms.faulty import BOTTOM, FORM, GAP, SIGN_IN, TOP, close_to, encoded, page

pytestmark = pytest.mark.usefixtures("browser_installed")
BY_HAND = 'sign_in = { url = "/login", signed_in = "#account" }'
UNATTENDED = """[sign_in]
url = "/login"
signed_in = "#account"
steps = [{ fill = "#password", text = "${PASSWORD}" }, { press = "Enter" }]
"""
WIDE = "width:100%;max-width:584px;aspect-ratio:292/163"
CSS_CROPS = [
    (f'<img class=preview src="/whole/ID" style="{WIDE};object-fit:cover;object-position:0 7.48%">', TOP),
    (f'<div class=preview style="{WIDE};background:url(/whole/ID) 0 86.46%/cover"></div>', BOTTOM),
    (
        f'<div style="height:900px"></div><div style="{WIDE};overflow:hidden;border-radius:12px">'
        '<img class=preview src="/whole/ID" style="width:100%;margin-top:-395.9%"></div>',
        BOTTOM,
    ),
]


def impatient(probe):
    """Shorten the wait for a preview, and for nothing else."""
    probe.limits = Limits(timeout=0.5)
    return probe


@pytest.mark.parametrize(("device", "width"), [("desktop", 584), ("phone", 1170)])
def test_a_crop_made_by_css_is_judged_as_it_is_shown(site, recipe, opened, trial, device, width):
    size = "1280x900" if device == "desktop" else "390x844"
    probe = opened(recipe("browser", f'browser = {{ device = "{device}", size = "{size}" }}'))
    for site.preview, box in CSS_CROPS:
        crop = probe.crop_trial(trial())
        assert close_to(crop.box, box, 6), site.preview
        assert Image.open(io.BytesIO(crop.evidence.content)).width == width
    assert site.deleted == [0, 1, 2]


def later(first, change="preview.src = '/crop/ID'"):
    return f"{first}<script>setTimeout(() => {{ {change} }}, 1000)</script>"


def test_the_probe_waits_for_this_uploads_own_preview(site, recipe, opened, trial):
    probe = opened(recipe("browser"))
    box = "class=preview id=preview style='width:292px;height:163px'"
    assert close_to(probe.crop_trial(trial()).box, TOP)
    # The last preview shows a face that is in this canvas too, in the other slot.
    site.preview = later(f"<img {box} src=/crop/0>")
    assert close_to(probe.crop_trial(trial(1, 0)).box, TOP)
    site.preview = later(f"<img {box} src='/crop/0?{site.names[0]}'>")
    assert close_to(probe.crop_trial(trial(1, 0)).box, TOP)
    for site.preview in (
        later("<img class=preview id=preview src=/whole/ID height=450>", "preview.outerHTML = PREVIEW"),
        later(f"<div {box}></div>", "preview.innerHTML = PREVIEW"),
        later(f"<img {box} src=/missing>"),
    ):
        site.preview = site.preview.replace("PREVIEW", "'<img class=preview src=/crop/ID>'")
        assert close_to(probe.crop_trial(trial()).box, TOP), site.preview
    # A picture that is slow to come leaves a white box, which looks like a crop of the gap.
    site.preview = later(f"<div {box}></div>", "preview.style.background = 'url(/crop/ID)'")
    site.faults[f"/crop/{len(site.names)}"] = [lambda: time.sleep(1.5)]
    assert close_to(probe.crop_trial(trial()).box, TOP)


def test_a_page_that_changes_during_the_screenshot_gives_no_false_crop(
    site, recipe, opened, trial, monkeypatch
):
    from playwright.sync_api import ElementHandle

    probe, changes, screenshot = opened(recipe("browser")), [], ElementHandle.screenshot

    def torn(element, **options):
        """Playwright measures an element, then photographs that area. Change the page in between."""
        if not changes:
            return screenshot(element, **options)
        area = element.bounding_box()
        probe.page.evaluate(changes.pop())
        probe.page.evaluate("Promise.all([...document.images].map(image => image.decode()))")
        return probe.page.screenshot(clip=area)

    monkeypatch.setattr(ElementHandle, "screenshot", torn)
    found = {}
    for name, site.preview, change in (
        (
            "replaced",
            "<img class=preview id=preview src=/whole/ID height=450>",
            "preview.outerHTML = '<img class=preview src=/crop/ID>'",
        ),
        (
            "moved",
            "<div id=banner style=height:60px></div><img class=preview src=/crop/ID>",
            "banner.remove()",
        ),
        (
            "resized",
            "<img class=preview id=preview src=/crop/ID width=180>",
            "preview.removeAttribute('width')",
        ),
    ):
        changes.append(change.replace("ID", str(len(site.names))))
        found[name] = probe.crop_trial(trial()).box
        assert not changes
    assert not {name: box for name, box in found.items() if not close_to(box, TOP)}


def test_a_preview_hidden_before_its_screenshot_gives_way_to_the_next(
    site, recipe, opened, trial, monkeypatch
):
    from playwright.sync_api import ElementHandle

    probe, screenshot = opened(recipe("browser")), ElementHandle.screenshot

    def late(element, **options):
        probe.page.evaluate("early.hidden = true; done.hidden = false")
        return screenshot(element, **options)

    monkeypatch.setattr(ElementHandle, "screenshot", late)
    site.preview = "<img class=preview id=early src=/whole/ID><img class=preview id=done src=/crop/ID hidden>"
    assert close_to(probe.crop_trial(trial()).box, TOP)


def test_a_mistyped_selector_is_named_and_not_waited_for(site, recipe, opened, trial):
    probe = opened(recipe("browser", 'view = [{ open = "/post/{id}" }, { capture = "img[" }]'))
    with pytest.raises(TrialFailed, match="selector") as failure:
        probe.crop_trial(trial())
    assert "did not appear" not in str(failure.value)


def test_a_spacer_and_an_undrawn_canvas_are_no_preview(site, recipe, opened, trial, serve):
    probe = opened(recipe("browser"))
    box = "class=preview id=preview width=292 height=163"
    site.faults["/spacer"] = [encoded(Image.new("RGBA", (1, 1)))]
    site.preview = later(f"<img {box} src=/spacer>")
    assert close_to(probe.crop_trial(trial()).box, TOP)
    other = serve()
    other.pictures = site.pictures
    draw = "const i = new Image(); i.onload = () => preview.getContext('2d').drawImage(i, 0, 0); i.src = "
    for origin in ("", other.url):
        site.preview = later(f"<canvas {box}></canvas>", f"{draw}'{origin}/crop/ID'")
        assert close_to(probe.crop_trial(trial()).box, TOP), origin


def test_a_preview_must_settle(site, recipe, opened, trial):
    centred = "<img class=preview id=preview src=/whole/ID width=292 height=163 style=object-fit:cover>"
    site.preview = later(centred)
    assert close_to(opened(recipe("browser", "browser.settle = 3")).crop_trial(trial()).box, TOP)


def test_a_failure_names_its_step_and_keeps_a_screenshot(site, recipe, opened, trial):
    probe = opened(recipe("browser"))
    probe.crop_trial(trial())
    impatient(probe)
    scrolling = '<div style="height:90px;overflow:auto"><img class=preview src=/crop/ID></div>'
    site.faults["/upload"], site.faults["/post/1"] = [("", 500)], [(page("Oops"), 500)]
    for site.preview, said in (
        ("", r"At post 2 \(upload #file\): The platform answered 500"),
        ("", r"At view 1 \(open /post/\{id\}\): The page answered 500"),
        ("<p>Nothing", r"At view 2 \(capture \.preview\): .* Nothing visible matches"),
        ("<img class=preview src=/crop/0>", "still shows the previous upload"),
        (scrolling, "does not fit the box that scrolls"),
    ):
        with pytest.raises(TrialFailed, match=said) as failure:
            probe.crop_trial(trial(1, 0))
        assert Image.open(io.BytesIO(failure.value.evidence.content)).size == (700, 500)
    assert site.deleted == [0, 1, 2, 3, 4]


def test_a_platform_may_reuse_one_address_for_equal_previews(site, recipe, opened, trial):
    site.box, site.preview = GAP, "<img class=preview src=/crop/0>"
    probe = opened(recipe("browser", "browser.reuses_previews = true"))
    for shown in (trial(), trial(1, 0)):
        box = probe.crop_trial(shown).box
        assert not any(box.holds(face.centre) for face in shown.face_boxes())


def test_a_block_stops_the_run_and_nothing_is_posted(site, recipe, opened, trial):
    probe = opened(recipe("browser", 'browser.blocked = "text=Your account is limited"'))
    for answer, said in (
        (page(f"{FORM}<iframe src=/captcha></iframe>"), "CAPTCHA"),
        (page(f"{FORM}<p>Your account is limited"), "or a block"),
        ((page(FORM), 403), "refused with 403"),
        ((page(FORM), 401), "sign-in has expired or is missing"),
        ((page(FORM), 429, {"Retry-After": "3600"}), "too many requests.* after 20"),
    ):
        site.faults["/"] = [answer]
        with pytest.raises(StopRun, match=said):
            probe.crop_trial(trial())
    assert (probe.folder / "stopped.png").is_file()
    with pytest.raises(StopRun, match="asked for a pause"):
        probe.crop_trial(trial())
    assert len(site.asked("/")) == 5
    assert not site.asked("/upload")


@pytest.fixture
def no_window(tmp_path, monkeypatch):
    """A Chromium that notes its flags and then runs with no screen."""
    script = tmp_path / "my-chromium"
    script.write_text(
        f'#!/bin/sh\necho "$@" > {tmp_path}/flags\nexec {shutil.which("chromium")} --headless "$@"'
    )
    script.chmod(0o700)
    monkeypatch.setenv(chromium.SETTING, str(script))
    monkeypatch.setattr(chromium, "has_screen", lambda: True)


@pytest.mark.usefixtures("no_window")
def test_login_saves_a_private_sign_in_and_its_expiry_stops_the_run(cli, site, recipe, opened, trial):
    site.password, path = "hunter2", recipe("browser", BY_HAND)
    refused = cli("run", "--cropper", path)
    assert (refused.status, "cropaudit login" in refused.err) == (2, True)

    site.sign_in = SIGN_IN + "<script>password.value = 'hunter2'; document.forms[0].submit()</script>"
    assert cli("login", path).status == 0
    assert "--headless" not in Path("flags").read_text()
    (saved,) = Path(".state").rglob("sign-in.json")
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600

    site.sign_in, probe = SIGN_IN, opened(path)
    assert close_to(probe.crop_trial(trial()).box, TOP)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    site.session = "session-two"
    with pytest.raises(StopRun, match=r"sign-in has expired.*cropaudit login"):
        probe.crop_trial(trial())
    assert len(site.names) == 1
    assert cli("login", path, "--forget").status == 0
    assert not saved.exists()


def test_a_secret_reaches_no_message_debug_log_or_screenshot(site, recipe, opened, trial, monkeypatch, capfd):
    monkeypatch.setenv("DEBUG", "pw:api")
    monkeypatch.setenv("PASSWORD", "hunter2")
    site.password = "hunter2"
    probe = opened(recipe("browser", UNATTENDED))
    red = "style='color:red;background:red;display:block;border:0'"
    site.faults["/"] = [(page(f"<p {red}>Wrong: hunter2</p><input {red} value=hunter2>"), 500)]
    with pytest.raises(TrialFailed) as failure:
        probe.crop_trial(trial())
    screenshot = Image.open(io.BytesIO(failure.value.evidence.content)).convert("RGB")
    colours = {colour for _, colour in screenshot.getcolors(10**6)}
    assert (0x77, 0x77, 0x77) in colours
    assert (255, 0, 0) not in colours
    assert "hunter2" not in "".join(capfd.readouterr())
    assert not list(Path(".state").rglob("sign-in.json"))


LEAKY = """
import os, cropaudit

class Probe(cropaudit.BrowserProbe):
    url, pacing = "${SITE}", {"delay": 0, "daily_quota": 1}

    def post(self, upload):
        self.goto("/")
        self.attach("#file", upload)
        self.page.evaluate("token => { throw new Error(token) }", os.environ["CROP_SERVICE"])

    def view(self, upload): ...

    def clean_up(self, upload):
        raise ValueError(os.environ["CROP_SERVICE"])
"""


def test_a_secret_that_a_probe_never_declared_is_in_no_byte_written(cli, site, drawn, monkeypatch):
    monkeypatch.setenv("CROP_SERVICE", TOKEN)
    Path("leaky_probe.py").write_text(LEAKY)
    monkeypatch.syspath_prepend(Path.cwd())
    (causes,) = audit_without_a_leak(cli, drawn, ["python:leaky_probe:Probe"], protocol="pairs")
    assert "Error: ${CROP_SERVICE}" in causes
    assert "may still be on the platform. At clean_up: ValueError: ${CROP" in Path("printed").read_text()


def test_try_shows_each_step_of_one_pair(cli, site, recipe):
    site.form += "<button id=cookies onclick=this.remove()>Accept</button>"
    site.faults["/crop/0"], site.faults["/post/1"] = [lambda: top_of(site.pictures[0])], [(page("Oops"), 500)]
    steps = """post = [
        { open = "/" }, { click = "#cookies", optional = true }, { click = "#absent", optional = true },
        { wait_gone = "#cookies" }, { fill = "#caption", text = "{name}" }, { upload = "#pick" },
        { pause = 0.01 },
        { wait = "#done", save = { id = { element = "#done", attribute = "href", pattern = '\\d+$' } } },
    ]"""
    done = cli("try", recipe("browser", steps), "--out", "tried", "--json")
    first, second = json.loads(done.out)["trials"]
    assert (first["kept"], second["kept"], done.status) == ("top", "failed", 3)
    assert "post 6 (upload #pick)  [07-step.png]" in done.err
    assert "At view 1 (open /post/{id}): The page answered 500. See tried/" in done.err
    assert all(Path(each["evidence"]).is_file() for each in (first, second))


def top_of(canvas):
    return Response(encoded(canvas.crop((0, 200, 583, 526))), mimetype="image/png")


class Harder(BrowserProbe):
    url = "${SITE}"
    pacing = {"delay": 0, "daily_quota": 1}  # noqa: RUF012
    browser = Window(settle=0)
    limits = Limits(timeout=90)

    def post(self, upload):
        self.goto("/")
        self.attach("#file", upload)

    def view(self, upload):
        self.page.get_by_text("Posted").click()
        return self.capture(self.page.get_by_role("img"), upload)


def test_a_python_class_gets_the_same_pacing_and_judging(site, opened, trial):
    probe = opened(Harder)
    assert probe.info.slow
    assert close_to(probe.crop_trial(trial()).box, TOP)
    with pytest.raises(StopRun, match="quota"):
        probe.crop_trial(trial())


def test_chromium_comes_from_the_setting_then_path_then_playwright(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv(chromium.SETTING, raising=False)
    own = str(tmp_path / "playwrights")
    with pytest.raises(InputError, match="playwright install chromium"):
        chromium.find_chromium(own)
    for name in ("playwrights", "chromium", "chosen"):
        (tmp_path / name).touch(0o700)
        if name == "chosen":
            monkeypatch.setenv(chromium.SETTING, name)
        assert chromium.find_chromium(own) == str(tmp_path / name)
    monkeypatch.setenv(chromium.SETTING, "absent")
    with pytest.raises(InputError, match="CROPAUDIT_CHROMIUM is absent"):
        chromium.find_chromium(own)


@pytest.mark.parametrize(
    ("root", "program"),
    [
        ("LOCALAPPDATA", "Google/Chrome/Application/chrome.exe"),
        ("PROGRAMFILES(X86)", "Microsoft/Edge/Application/msedge.exe"),
    ],
)
def test_chrome_and_edge_are_found_where_windows_installs_them(tmp_path, monkeypatch, root, program):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CROPAUDIT_CHROMIUM", raising=False)
    monkeypatch.setenv(root, str(tmp_path))
    (path := tmp_path / program).parent.mkdir(parents=True)
    path.touch(0o700)
    assert chromium.find_chromium("absent") == str(path)
