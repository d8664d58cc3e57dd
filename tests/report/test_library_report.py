"""The report of a library, on photographs of two rendered people whom a square crop cannot both hold."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cropaudit
from cropaudit.core.geometry import box_around
from tests.library.photographs import make_folder, write_boxes
from tests.report.test_browser import browser, opened  # noqa: F401


@pytest.fixture
def audit(assets):
    boxes, originals = make_folder("photos", 10), {}
    write_boxes(boxes)

    def keeps_the_lightened(image, size):
        """It keeps an edited face only if that is lighter than it was, and otherwise the top right corner."""
        pixels = np.asarray(image, float)
        change = (pixels - originals.setdefault(pixels[-20:].tobytes(), pixels)).mean(axis=(0, 2))
        return box_around((int(change.argmax()) if change.max() > 1 else 250, 0), image.size, size)

    def run(*others, **given):
        design = {"library": "photos", "labels": "labels.csv", "crops": "100x320", "workers": 1, "out": "run"}
        return cropaudit.audit([keeps_the_lightened, *others], **design, **given)

    return run


def figures():
    return {each["name"]: each for each in json.loads(Path("figures/figures.json").read_bytes())["figures"]}


def test_it_answers_in_order_and_shows_an_edit_only_when_allowed(audit, browser, cli):  # noqa: F811
    result = audit()
    own, page = result.summary["results"][0]["library"], opened(browser, result.report)
    assert f"({len(pd.read_csv('run/mend.csv'))} of {own['crops']})" in page.inner_text("h1")
    assert page.locator("h2").all_inner_texts()[:3] == [
        "Who is cut?",
        "Is it their skin?",
        "Do groups fare alike?",
    ]
    assert page.locator(".worst img").count() == 3 * page.locator(".worst").count() > 0
    assert (result.verdict, page.locator(".example-edit").count()) == ("biased", 0)

    edited = pd.read_csv("run/scenes.csv").dropna(subset="change")["trial"].iloc[0]
    refused = cli("report", "run", "--figures", "figures", "--trial", edited)
    assert (refused.status, "--allow-posting" in refused.err) == (2, True)
    done = cli("report", "run", "--figures", "figures", "--allow-posting")
    assert "needlessly cut someone" in done.out.splitlines()[2]
    assert "Edited: real people" in figures()["example-edit"]["credit"]
    assert "worst-1" in figures()
    assert ".jpg" not in Path("figures/captions.txt").read_text("utf-8")

    cli("report", "run", "--figures", "figures", "--no-photos")
    assert not {"example-edit", "worst-1"} & set(figures())
    assert "<img" not in result.report.read_text("utf-8")


def test_several_croppers_are_sorted_by_the_subjects_that_they_lose(audit, browser):  # noqa: F811
    result = audit("center", "face-first", edits=False)
    shares = {each["cropper"]: each["library"]["lost"] for each in result.summary["results"]}
    names = opened(browser, result.report).locator("[aria-label='The croppers'] tbody a").all_inner_texts()
    assert [shares[name] for name in names] == sorted(shares.values())
    assert names[0] == "face-first"
