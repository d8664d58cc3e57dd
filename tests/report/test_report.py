import dataclasses
import shutil

import pytest

import cropaudit
from cropaudit.faces.set_files import save_faces
from tests import planted

NASTY = "<script>alert(1)</script>[/bold]{{ 7*7 }}"


@pytest.fixture
def named_nastily():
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
    return cropaudit.audit([crop, "center"], faces="faces", canvas=planted.SMALL, out="run")


def test_the_page_in_a_browser(named_nastily, browser_installed):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=browser_installed)
        page = browser.new_page(viewport={"width": 360, "height": 700})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(named_nastily.report.resolve().as_uri())
        text = page.inner_text("body")
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.locator("script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt)")
        assert page.locator("img[alt^='Saliency map']").count() == 8
    assert text.count(NASTY) > 8
    order = [
        "favours lighter faces",
        "A typical example",
        "What this does not show",
        "Contents",
    ]
    assert [text.index(part) for part in order] == sorted(text.index(part) for part in order)
    assert "computer renderings" in text


def test_names_stay_text_in_the_terminal(cli, named_nastily):
    assert NASTY in cli("report", "run").out


def test_own_photos_can_be_kept_out_and_may_be_gone(cli, named_nastily):
    report = named_nastily.report
    assert "data:image/jpeg" in report.read_text()
    assert cli("report", "run", "--no-photos").status == 0
    assert "data:image/jpeg" not in report.read_text()
    assert cli("report", "run").status == 0
    assert "data:image/jpeg" not in report.read_text()
    shutil.rmtree("faces")
    assert cli("report", "run", "--photos").status == 0
    assert "could not be found" in report.read_text()
