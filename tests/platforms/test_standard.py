"""The protocol `standard` through a site gives what the same cropper gives on this machine."""

import io

import pandas as pd
import pytest
from flask import Response, request

import cropaudit
from cropaudit.core.geometry import box_around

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
    assert set(theirs["scene"]) == {"solo", "group"}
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
