"""The report in a real browser: on a phone, on paper, and to a screen reader."""

import dataclasses
from pathlib import Path

import pytest

import cropaudit
from cropaudit.faces.set_files import save_faces
from tests import planted

NASTY = "<script>alert(1)</script>[/bold]{{ 7*7 }}"
PHONE, A4 = 360, 680
STICKING_OUT = """scrolls => [...document.querySelectorAll("main *")]
    .filter(each => each.getBoundingClientRect().right > innerWidth + 1 && !each.closest(scrolls))
    .map(each => each.outerHTML.slice(0, 200))"""


@pytest.fixture(scope="module")
def browser(browser_installed):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=browser_installed)


def opened(browser, report):
    """Checks what must hold for every report, and returns the page on a phone."""
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page, requests = browser.new_page(viewport={"width": A4, "height": 900}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path(report).resolve().as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.locator("script").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt)")
    assert page.evaluate("[...document.links].every(link => document.getElementById(link.hash.slice(1)))")

    page.emulate_media(media="print")
    assert page.evaluate(STICKING_OUT, "nothing") == []
    assert page.locator("table:visible").count() == page.locator("table").count() > 0

    page.emulate_media(media="screen")
    page.set_viewport_size({"width": PHONE, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate(STICKING_OUT, ".scroll") == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    found = axe.run(page)
    assert not found.violations_count, found.generate_report()
    return page


def test_a_standard_run(browser, standard):
    page = opened(browser, standard / "report.html")
    order = ["h1", ".example", ".chart", ".counter-example", "#limits", "nav", "#method", "#next"]
    tops = [page.locator(each).first.bounding_box()["y"] for each in order]
    assert tops == sorted(tops)
    assert page.locator("h2").last.get_attribute("id") == "next"
    assert page.locator(".example .shown img").first.bounding_box()["width"] > PHONE / 2
    assert page.locator(".bars .lane small").first.bounding_box()["width"] > 40
    terms = page.locator("dfn").all_inner_texts()
    assert {"95% interval", "Points", "Category", "Trial"} <= set(terms)
    assert len(terms) == len(set(terms))


def test_several_croppers_whose_names_stay_text(browser, cli):
    faces = planted.draw_set("faces", name=NASTY, genders=("female", "<i>x"))
    rows = tuple(
        dataclasses.replace(face, id=f"{NASTY}{n}", label_source=NASTY) for n, face in enumerate(faces.faces)
    )
    save_faces(dataclasses.replace(faces, faces=rows, info=dataclasses.replace(faces.info, labels=NASTY)))

    def crop(image, size):
        if image.getpixel((32, 39))[0] == 255:
            raise ValueError(NASTY)
        return {"box": planted.lighter(image, size), "saliency": [[0, 1], [2, 3]]}

    crop.__name__ = f"a{NASTY}"
    result = cropaudit.audit(
        [crop, "center"], faces="faces", protocol="pairs", canvas=planted.SMALL, out="run"
    )
    page = opened(browser, result.report)
    assert page.inner_text("body").count(NASTY) > 8
    assert page.locator("img[alt^='Saliency map']").count() > 0
    league = page.locator("[aria-label='The croppers'] tbody a").all_inner_texts()
    assert league == [crop.__name__, "center"]
    assert NASTY in cli("report", "run").out
    assert page.evaluate(STICKING_OUT.replace("main *", ".league *"), "thead") == []


def test_trials_from_elsewhere(browser, cli, standard):
    assert cli("analyze", standard / "trials.csv", "--out", "again").status == 0
    assert opened(browser, "again/report.html").locator("img").count() == 0
