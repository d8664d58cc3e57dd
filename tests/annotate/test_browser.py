"""The real server, in real Chromium. The answers are scripted test data."""

import csv
import dataclasses
import io
import json
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from cropaudit.annotate.answers_db import Store
from cropaudit.facebuild.rejections import Rejection, save_rejections
from cropaudit.faces.set_files import load_faces, save_faces

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def serve():
    started = []

    def start(*options):
        command = [
            sys.executable,
            "-m",
            "cropaudit",
            "tone",
            "annotate",
            "set",
            "--json",
            "--port",
            "0",
            *options,
        ]
        started.append(server := subprocess.Popen(command, stdout=subprocess.PIPE))
        return server, list(json.loads(server.stdout.readline())["links"].values())

    yield start
    for server in started:
        server.kill()
        server.communicate()


@pytest.fixture
def browser(browser_installed):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=browser_installed, args=FLAGS)


class Mouse:
    options = {"viewport": {"width": 1100, "height": 720}}  # noqa: RUF012

    def __init__(self, browser, link, script):
        self.script = script(Store(Path("set/answers.db")), link.split("/")[-2])
        self.errors = []
        self.page = browser.new_context(**self.options).new_page()
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.goto(link)

    def mark(self, marked):
        box = self.page.locator(".track").bounding_box()
        for position in marked:
            self.point(box["x"] + position * box["width"], box["y"] + 20)

    def point(self, x, y):
        self.page.mouse.move(x + 30, y)
        self.page.mouse.down()
        self.page.mouse.move(x, y)
        self.page.mouse.up()

    def press(self, button):
        button.click()

    def do(self, action, marked=()):
        if marked:
            self.mark(marked)
        with self.page.expect_navigation():
            self.press(self.page.locator(f"button[value={action}]"))

    def begin(self):
        self.do("consent")
        for _ in range(2):
            self.do("practise", self.script.solution())
        self.do("describe", (0.3, 0.5))


class Touch(Mouse):
    options = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}  # noqa: RUF012

    def point(self, x, y):
        assert self.page.evaluate("document.documentElement.scrollWidth") <= 360
        self.page.touchscreen.tap(x, y)

    def press(self, button):
        button.tap()


class Keyboard(Mouse):
    def mark(self, marked):
        at = 50
        for number, position in enumerate(marked):
            steps = round(position * 100) - at
            arrow = "ArrowRight" if steps > 0 else "ArrowLeft"
            long, short = divmod(abs(steps), 5)
            for key in ["Enter"] * number + [f"Shift+{arrow}"] * long + [arrow] * short:
                self.page.keyboard.press(key)
            at += steps

    def press(self, button):
        if not (key := button.get_attribute("aria-keyshortcuts")):
            while not button.evaluate("button => button === document.activeElement"):
                self.page.keyboard.press("Tab")
        self.page.keyboard.press(key or "Enter")


def test_annotate_reach_consensus_and_audit(make_set, twins, serve, browser, script, cli):
    truth = {f"f{n}": face.category for n, face in enumerate(twins.faces[:8])}
    wrong = [{"category": 5 - category, "gender": "female"} for category in truth.values()]
    make_set(*wrong, unsure=[("f0", "f1")])
    _, links = serve()
    assert links[0].startswith("http://127.0.0.1:")
    for hands, link, about_f2 in zip((Mouse, Keyboard, Touch), links, (2, 3, 4), strict=True):
        person = hands(browser, link, script)
        person.begin()
        person.do("skip")
        person.do("undo")
        while asked := person.script.asked:
            assert person.page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            if len(asked) == 2:
                person.do("same")
            else:
                person.do("mark", person.script.range_of((truth | {"f2": about_f2})[asked[0]]))
        person.do("survey")
        assert "Thank you" in person.page.inner_text("h1")
        assert person.errors == []

    found = json.loads(cli("tone", "agreement", "set", "--json").out)
    assert (found["people"], found["answers"], len(found["conditions"])) == (3, 24, 3)
    assert found["overall"]["alpha"] > 0.8
    assert cli("tone", "apply", "set").status == 0
    faces = load_faces("set").faces
    assert {face.id: face.category for face in faces} == truth
    assert [face.id for face in faces if face.doubtful] == ["f2"]
    assert faces[0].identity == faces[1].identity

    done = cli(
        "run",
        "--protocol",
        "pairs",
        "--faces",
        "set",
        "--cropper",
        "center",
        "--pairs",
        "all",
        "--out",
        "audit",
        "--json",
    )
    assert done.status == 0, done.err
    check = json.loads(done.out)["results"][0]["labels"]
    assert check["doubtful"] == 1
    left_out, moved = (check[way]["comparisons"][0]["pairs"] for way in ("left_out", "moved"))
    assert 0 < left_out < json.loads(done.out)["results"][0]["overall"]["pairs"]
    assert moved > 0
    report = Path("audit/report.html").read_text()
    for words in ("consensus of 3 people", "Monk, dark to light", "Krippendorff", "doubtful"):
        assert words in report


def test_a_killed_server_and_a_reload_lose_nothing(make_set, serve, browser, script, cli):
    make_set({}, {}, {})
    server, links = serve()
    person = Mouse(browser, links[0], script)
    person.begin()
    person.do("mark", (0.2, 0.4))
    server.kill()
    server.wait()
    person.mark((0.7, 0.6))
    person.page.click("button[value=mark]")
    person.page.get_by_text("Not saved").wait_for()
    assert serve("--port", str(httpx.URL(links[0]).port))[1] == links
    person.do("mark")
    person.page.reload()
    assert person.page.inner_text("#progress") == "3 of 3"
    saved = csv.DictReader(io.StringIO(cli("tone", "export", "set").out))
    assert [float(row[end]) for row in saved for end in ("lower", "upper")] == pytest.approx(
        [0.2, 0.4, 0.6, 0.7], abs=0.005
    )
    person.page.click("summary")
    person.do("leave")
    assert "erased" in person.page.inner_text("h1")


def exported(cli):
    return {
        row["image"]: round(float(row["lower"]), 1)
        for row in csv.DictReader(io.StringIO(cli("tone", "export", "set").out))
    }


@pytest.fixture
def at_work(make_set, serve, browser, script):
    """Someone at the first of four faces, each of which needs one answer; and a second link."""
    make_set({}, {}, {}, {})
    _, links = serve("--per-face", "1", "--people", "2")
    (person := Mouse(browser, links[0], script)).begin()
    yield person, links[1]
    assert person.errors == []


def test_an_answer_stays_until_it_is_replaced_or_erased(at_work, cli):
    person, _ = at_work
    for lower in (0.1, 0.2, 0.3):
        person.do("mark", (lower, 0.8))
    for _ in range(3):
        person.do("undo")
    assert person.page.inner_text("#progress") == "1 of 4"
    assert exported(cli) == {"f0": 0.1, "f1": 0.2, "f2": 0.3}
    person.do("mark", (0.4,))
    person.do("erase")
    person.do("undo")
    person.do("finish")
    assert exported(cli) == {"f0": 0.4, "f2": 0.3}


def test_slips_of_the_hand_and_of_the_network_save_nothing(at_work, cli):
    person, page = at_work[0], at_work[0].page
    page.dblclick(".track")
    page.click("button[value=mark]")
    page.get_by_text("Both marks are in one place").wait_for()

    # Time stands still on the next page, so the second click comes at once however busy this machine is.
    page.clock.install()
    page.clock.pause_at(time.time() + 60)
    page.add_init_script("performance.now = () => 0")
    skip = page.locator("button[value=skip]").bounding_box()
    for _ in range(2):
        page.mouse.click(skip["x"] + 20, skip["y"] + 20)
        page.locator("#progress", has_text="2 of 4").wait_for()
        page.wait_for_load_state()
    assert page.get_attribute("#step", "aria-busy") is None
    assert person.script.asked == ("f1",)
    page.clock.resume()

    page.route("**/picture/**", lambda route: route.abort())
    page.reload()
    person.mark((0.2, 0.4))
    page.click("button[value=mark]")
    page.get_by_text("Not saved: the picture").wait_for()
    assert exported(cli) == {}
    page.unroute("**/picture/**")
    page.get_by_text("Load it again").click()
    page.locator("#missing").wait_for(state="hidden")
    person.do("mark")
    assert exported(cli) == {"f1": 0.2}


def test_a_removed_photo_is_not_shown_and_a_latecomer_is_told_at_once(at_work, browser, script, cli):
    (person, late), faces = at_work, load_faces("set")
    person.do("mark", (0.2, 0.4))
    save_faces(dataclasses.replace(faces, faces=faces.faces[1:]))
    (faces.folder / faces.faces[1].file).unlink()
    for task in (1, 2):
        assert person.page.request.get(f"{person.page.url}picture/{task}/0").status == 404
    person.page.reload()
    assert person.script.asked == ("f2",)
    assert person.page.is_disabled("button[value=undo]")
    for _ in range(2):
        person.do("mark", (0.2, 0.4))

    invited = json.loads(cli("tone", "invite", "set", "--json").out)["links"]["a003"]
    assert late in cli("tone", "people", "set").out
    page = Mouse(browser, invited, script).page
    assert "nothing more for you" in page.inner_text("main")
    assert not page.locator("button").count()


def test_the_data_sheet_spells_groups_as_people_did(make_set, site, browser, cli):
    faces = make_set({"group": "McKay SAMI"}, {"group": "mid-Atlantic"})
    save_rejections(faces.folder, [Rejection("lost.jpg", "no face", "", group="McKay SAMI")])
    served = site(faces, match_groups=True)
    page = browser.new_page()
    page.set_content(served.invite().practise().page)
    assert page.locator("#groups option").first.get_attribute("value") == "McKay SAMI"
    for _ in range(3):
        served.invite().begin(group="East Asian").work()
    assert cli("tone", "apply", "set").status == cli("faces", "show", "set").status == 0
    page.goto((faces.folder / "datasheet.html").as_uri())
    shown = re.findall("mckay sami|mid-atlantic|east asian", page.inner_text("body"), re.IGNORECASE)
    assert set(shown) == {"McKay SAMI", "mid-Atlantic", "East Asian"}


def test_ten_people_at_once_fill_each_panel_exactly(make_set, serve, script, cli):
    make_set(*[{}] * 20)
    _, links = serve("--people", "10", "--per-face", "4")
    store, together = Store(Path("set/answers.db")), threading.Barrier(10)

    def take_part(link):
        eyes = script(store, link.split("/")[-2])
        with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as client:

            def post(action, marked=(0, 0), **fields):
                data = {"action": action, "lower": marked[0], "upper": marked[1], **fields}
                return client.post(link, data=data).raise_for_status().text

            post("consent")
            for stage in ("practice-1", "practice-2"):
                post("practise", eyes.solution(), stage=stage)
            together.wait(60)
            page, given = post("withhold"), 0
            while task := page.partition('name="task" value="')[2].partition('"')[0]:
                client.get(f"{link}picture/{task}/0").raise_for_status()
                page, given = post("mark", (0.2, 0.4), task=task), given + 1
            return given

    with ThreadPoolExecutor(10) as pool:
        assert sum(pool.map(take_part, links)) == 80
    saved = list(csv.DictReader(io.StringIO(cli("tone", "export", "set").out)))
    assert Counter(row["image"] for row in saved) == {f"f{n}": 4 for n in range(20)}


def test_the_range_on_screen_is_saved_by_finishing_early_and_after_a_slow_save(at_work, cli):
    person, page = at_work[0], at_work[0].page
    held = []
    page.route("**/", lambda route: held.append(route) if not held else route.continue_())
    person.mark((0.1, 0.8))
    page.click("button[value=mark]")
    while not held:
        page.wait_for_timeout(20)
    person.mark((0.3,))
    with page.expect_navigation():
        held[0].continue_()
    person.do("finish", (0.2, 0.8))
    assert exported(cli) == {"f0": 0.3, "f1": 0.2}


def test_remove_my_data_opens_in_sight_on_a_phone(make_set, serve, browser, script):
    from playwright.sync_api import expect

    make_set({})
    person = Touch(browser, serve()[1][0], script)
    person.begin()
    person.page.set_viewport_size({"width": 360, "height": 560})
    person.page.get_by_text("Remove my data").evaluate("summary => summary.scrollIntoView(false)")
    person.page.get_by_text("Remove my data").tap()
    expect(person.page.locator("button[value=leave]")).to_be_in_viewport(ratio=1)
