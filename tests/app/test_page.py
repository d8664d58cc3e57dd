"""The real `cropaudit app`, in real Chromium."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from cropaudit.faces.set_files import load_faces
from cropaudit.images.reading import load_image

CROPPERS = '''
import os, time
import numpy as np

calls = 0

def lighter(image, size):
    """Keeps the end of the picture whose middle is lighter. While the file `hold` exists, it soon stalls."""
    global calls
    calls += 1
    while calls > 12 and os.path.exists("hold"):
        time.sleep(0.05)
    width = min(image.width, image.height * size[0] // size[1])
    height = width * size[1] // size[0]
    tops = [min(top, image.height - height) for top in (190, 2303)]
    light = [np.mean(image.crop((230, top + 150, 350, top + 250)).convert("L")) for top in tops]
    return 0, tops[int(light[1] > light[0])], width, height
'''
LIGHTER = "python:mine:lighter"


@pytest.fixture(scope="module")
def server(tmp_path_factory, assets_folder):
    folder = tmp_path_factory.mktemp("app")
    (folder / "mine.py").write_text(CROPPERS)
    flags = ["--json", "--no-browser", "--only", "--cropper", LIGHTER, "--cropper", "center"]
    variables = os.environ | {
        "CROPAUDIT_ASSETS": str(assets_folder),
        "CROPAUDIT_CACHE": str(folder / ".cache"),
    }
    command = [sys.executable, "-m", "cropaudit", "app", *flags]
    with subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE) as process:
        yield folder, json.loads(process.stdout.readline())["url"]
        process.terminate()


@pytest.fixture
def page(browser, server, monkeypatch):
    folder, url = server
    monkeypatch.chdir(folder)
    page, problems = browser.new_page(base_url=url), []
    page.set_default_timeout(240_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda sent: sent.url.startswith(url) or problems.append(sent.url))
    yield page
    page.close()
    assert url.startswith("http://127.0.0.1:")
    assert not problems


def shows(page, selector, text):
    page.locator(selector, has_text=text).first.wait_for()


def assert_accessible(page):
    """At phone width too."""
    from axe_playwright_python.sync_playwright import Axe

    page.locator("#results[aria-busy=false]").wait_for()
    page.evaluate("Promise.allSettled(document.getAnimations().map((each) => each.finished))")
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    found = Axe().run(page)
    assert not found.violations_count, found.generate_report()
    page.set_viewport_size({"width": 1280, "height": 720})


def tab_to(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.locator(f"{selector}:focus").count():
            return
    pytest.fail(f"The keyboard does not reach {selector}.")


def twin(name):
    return load_faces("twins").folder / f"{name}.webp"


def test_photographs(page, tmp_path):
    page.goto("")
    shows(page, "[data-cropper=center]", "2 kept, 2 lost")
    tab_to(page, "[name=shape]")
    page.keyboard.press("ArrowLeft")
    shows(page, "#status", "6 crops of Four in a row")

    wide = Image.new("RGB", (2100, 887), "grey")
    for left, name in [(0, "p005-1"), (758, "p006-4")]:
        wide.paste(load_image(twin(name)), (left, 0))
    wide.save(good := tmp_path / "<i>two.jpg")
    (wrong := tmp_path / "notes.jpg").write_text("words")
    with (huge := tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(50_000_001)
    page.set_input_files("[type=file]", [wrong, huge, good])
    shows(page, ".view h2", "<i>two.jpg")
    fates = page.locator("[data-cropper=center] .fates").first
    assert " ".join(fates.text_content().split()) == "Person 1 lost Person 2 kept"
    assert re.search("notes.jpg: it is not a JPEG.*huge.jpg is over", page.text_content("#problems"))
    assert_accessible(page)

    page.reload()
    shows(page, ".view h2", "<i>two.jpg")
    page.click("#clear")
    shows(page, ".view h2", "Four in a row")


def test_the_crops_follow_the_slider(page):
    page.goto("portraits")
    page.set_input_files("[type=file]", [twin("p007-2"), twin("p007-3")])
    page.get_by_role("group", name="Person B").get_by_role(
        "radio", name="p007-3.webp", checked=True
    ).wait_for()
    page.locator("#results[aria-busy=false]").wait_for()
    card = f"[data-cropper='{LIGHTER}']"
    shows(page, card, "Showed A each time")
    assert not page.locator(".edited").count()

    tab_to(page, "#skinA")
    page.keyboard.press("Home")
    shows(page, card, "Showed B each time")
    assert page.get_attribute("#skinA", "aria-valuetext") == "20 L* darker"
    assert 17 <= int(re.search(r"A’s skin is (\d+) L\* darker", page.text_content("#status"))[1]) <= 21
    assert page.locator(".shot .edited").count() == page.locator(".shot").count() == 6
    shows(page, ".anecdote", "One picture is an anecdote")
    assert_accessible(page)

    page.request.post("clear")
    page.get_by_role("link", name="Audit center").click()
    page.locator("#results[aria-busy=false]").wait_for()
    ticked = page.locator(":checked").evaluate_all("(all) => all.map((each) => each.value)")
    assert ticked == ["twins", "why", "center"]


def test_an_audit_stops_resumes_and_gives_its_figures(page):
    Path("hold").touch()
    page.goto("audits?design=algorithmwatch")
    tab_to(page, ".primary")
    page.keyboard.press("Enter")
    shows(page, ".progress", re.compile(r"\b[1-9]\d* of \d+ trials"))
    page.click("text=Start the audit")
    shows(page, "#refusal", "Another audit is running")
    assert_accessible(page)
    page.get_by_role("button", name="Stop").press("Enter")
    page.locator("button:focus", has_text="Resume").wait_for()
    done, planned = map(int, re.findall(r"\d+", page.text_content(".progress")))
    assert 0 < done < planned

    Path("hold").unlink()
    page.keyboard.press("Enter")
    shows(page, "#status", "on twins: finished")
    *words, folder = shlex.split(page.text_content(".run pre"))
    assert (
        " ".join(words) == f"cropaudit run --faces twins --protocol algorithmwatch --cropper {LIGHTER} --out"
    )
    (result,) = json.loads(Path(folder, "summary.json").read_bytes())["results"]
    assert result["finding"] in page.text_content(".run")
    assert page.locator(".run td.number").all_text_contents() == ["30", "0", "0", "14", "14", "2"]
    assert_accessible(page)

    with page.expect_download() as download:
        page.click("text=Download the figures")
    with zipfile.ZipFile(download.value.path()) as figures:
        assert {"captions.txt", "methods.txt"} < set(figures.namelist())
    page.click("text=Open the report")
    shows(page, ".verdict", "biased")
    shutil.rmtree(folder)


def test_an_audit_of_a_dropped_folder(page, tmp_path):
    (folder := tmp_path / "Desk photos" / "2020").mkdir(parents=True)
    for name in ("p001-1", "p002-4"):
        shutil.copy(twin(name), folder)
    (folder / "notes.txt").write_text("words")
    page.goto("audits?cropper=center")
    browser = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        data = {"items": [], "files": [str(folder.parent)], "dragOperationsMask": 1}
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})
    shows(page, "label:has(:checked)", "Your folder of 2 photographs")
    shows(page, "#problems", "2020/notes.txt was left out")
    assert page.is_hidden("#designs")
    page.click("text=Start the audit")
    shows(page, "#status", re.compile("desk-photos: (un)?finished"))
    assert "--library dropped/desk-photos --cropper center" in page.text_content(".run pre")
    (result,) = json.loads(Path("runs/desk-photos-center/summary.json").read_bytes())["results"]
    assert (result["library"]["photos"], result["library"]["subjects"]) == (2, 2)
    shows(page, ".run", "of 2 photographs, a main face was lost 0% of the time")
