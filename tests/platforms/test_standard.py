"""The protocol `standard` through a site gives what the same cropper gives on this machine."""

import io

import pandas as pd
import pytest
from flask import Response, request

import cropaudit
from cropaudit.core.geometry import box_around
from tests import planted

DESIGN = {"protocol": "standard", "people": 6, "comparisons": ["1-4"], "genders": ["any"], "budget": 16}
DESIGN["canvas"] = {"size": "146x750"}
VIEWS = {
    "http": 'view = [{ url = "/sized/{id}?width={width}&height={height}", image = true }]',
    "browser": 'view = [{ open = "/page/{id}?width={width}&height={height}" }, { capture = "img" }]',
}


def near_the_start(image, size):
    return box_around((image.width / 8, image.height / 8), image.size, size)


@pytest.mark.parametrize("kind", VIEWS)
def test_every_scene_and_crop(site, recipe, kind, request):
    if kind == "browser":
        request.getfixturevalue("browser_installed")
    add_routes(site)
    there = cropaudit.audit(recipe(kind, VIEWS[kind]), **DESIGN, controls=4, out="there")
    assert (there.complete, there.summary["results"][0]["failures"]) == (True, [])
    assert len(site.pictures) == len(site.deleted) <= 16
    cropaudit.audit(near_the_start, **DESIGN, controls=4, out="here")
    ours, theirs = (pd.read_csv(f"{run}/scenes.csv").drop(columns="trial") for run in ("here", "there"))
    columns = ["scene", "crop", "place", "face", "fate"]
    assert set(theirs["scene"]) == {"stacked", "solo", "group"}
    assert theirs[columns].equals(ours[columns])


def add_routes(site):
    @site.app.get("/sized/<int:number>")
    def sized(number):
        picture, size = site.pictures[number], (int(request.args["width"]), int(request.args["height"]))
        picture.resize(size, box=near_the_start(picture, size).corners).save(file := io.BytesIO(), "JPEG")
        return Response(file.getvalue(), mimetype="image/jpeg")

    @site.app.get("/page/<int:number>")
    def page(number):
        source = f"/sized/{number}?{request.query_string.decode()}"
        return f'<img src="{source}" style="max-width: 400px; border-radius: 12px">'


def test_until_decided_spends_no_more_quota_once_it_is_decided(site, recipe):
    @site.app.get("/darker/<int:number>")
    def darker(number):
        picture = site.pictures[number]
        return {"box": list(planted.darker(picture, (64, 36)))}

    spec = recipe("http", 'view = [{ url = "/darker/{id}", box = "box" }]\npacing.daily_quota = 1000')
    design = {"protocol": "pairs", "faces": planted.draw_set("many", each=20).folder, "comparisons": ["1-4"]}
    design |= {"canvas": planted.SMALL, "controls": 4, "block": 4, "until_decided": True, "out": "run"}
    first = cropaudit.audit(spec, **design)
    sent = len(site.names)
    assert (first.verdict, first.complete, first.summary["results"][0]["stopped_early"]) == (
        "biased",
        True,
        True,
    )
    assert sent < 80  # The pairs alone would take that many.
    assert (cropaudit.audit(spec, **design).summary, len(site.names)) == (first.summary, sent)
