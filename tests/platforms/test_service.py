import base64
import json
import socket
import time
from pathlib import Path

import pytest
from flask import Response, redirect, request
from PIL import ImageOps

from cropaudit.croppers.base import TrialFailed
from cropaudit.errors import StopRun
from cropaudit.platforms import SHIPPED
from tests.leaks import TOKEN, audit_without_a_leak
from tests.platforms.faulty import BOTTOM, GAP, TOP, close_to, encoded

WITH_BOX = 'view = [{ url = "/crop/{id}", image = true }, { url = "/meta", box = "box" }]'


@pytest.mark.parametrize("box", [TOP, BOTTOM])
def test_twins_that_differ_only_in_tone_are_told_apart(site, recipe, opened, trial, box):
    site.box = box
    crop = opened(recipe("http")).crop_trial(trial())
    assert close_to(crop.box, box)
    assert crop.evidence == (".png", encoded(site.pictures[0].crop(box.corners)))
    assert site.deleted == [0]


def test_one_face_in_both_slots_is_told_apart_by_mirroring(site, recipe, opened, trial):
    site.box = BOTTOM
    assert close_to(opened(recipe("http")).crop_trial(trial(0, 0)).box, BOTTOM)


def test_a_crop_between_the_faces_keeps_neither(site, recipe, opened, trial):
    site.box, shown = GAP, trial()
    box = opened(recipe("http")).crop_trial(shown).box
    assert not any(box.holds(face.centre) for face in shown.face_boxes())


def test_a_size_that_drifts_is_still_found(site, recipe, opened, trial):
    site.faults["/crop/0"] = [lambda: encoded(site.pictures[0].crop(TOP.corners).resize((290, 164)), "JPEG")]
    assert close_to(opened(recipe("http")).crop_trial(trial()).box, TOP)


@pytest.mark.parametrize("box", [TOP, BOTTOM])
def test_a_padded_and_brightened_picture_is_placed(site, recipe, opened, trial, box):
    def finished():
        brighter = site.pictures[0].crop(box.corners).point(lambda level: level * 1.15)
        return encoded(ImageOps.expand(brighter, (30, 0), "black"), "JPEG")

    site.faults["/crop/0"] = [finished]
    assert close_to(opened(recipe("http")).crop_trial(trial()).box, box)


def test_every_upload_has_a_new_name_even_for_the_same_canvas(site, recipe, opened, trial):
    service = opened(recipe("http"))
    for _ in range(3):
        service.crop_trial(trial())
    assert len(set(site.names)) == 3


def test_the_whole_canvas_is_no_answer_unless_the_recipe_says_so(site, recipe, opened, trial):
    view = 'view = [{ url = "/whole/{id}", image = true }]\n'
    with pytest.raises(TrialFailed, match="uncropped = true"):
        opened(recipe("http", view)).crop_trial(trial())
    assert close_to(
        opened(recipe("http", view + "uncropped = true")).crop_trial(trial()).box, (0, 0, 292, 1500)
    )


@pytest.mark.parametrize(("shown", "said"), [(TOP, BOTTOM), (GAP, TOP), (TOP, TOP._replace(top=120))])
def test_a_reported_box_is_checked_against_the_pixels(site, recipe, opened, trial, shown, said):
    site.box, site.faults["/meta"] = shown, [{"box": said}, {"box": shown}]
    service = opened(recipe("http", WITH_BOX))
    with pytest.raises(TrialFailed, match="but the picture shows") as failure:
        service.crop_trial(trial())
    assert failure.value.evidence.suffix == ".png"
    assert service.crop_trial(trial()).box == shown


def test_retries_back_off_and_honour_retry_after(site, recipe, opened, trial):
    site.faults["/crop/0"] = [("", 500), ("", 503), ("", 429, {"Retry-After": "1"})]
    assert close_to(opened(recipe("http", "limits.backoff = 0.05")).crop_trial(trial()).box, TOP)
    first, second, third, fourth = (each["at"] for each in site.asked("/crop/0"))
    assert second - first >= 0.05
    assert third - second >= 0.1
    assert fourth - third >= 1


def test_a_long_retry_after_stops_this_run_and_the_next(site, recipe, opened, trial):
    site.faults["/upload"] = [("", 429, {"Retry-After": "3600"})]
    for _ in range(2):
        with pytest.raises(StopRun, match=r"resumes after 20\d\d-"):
            opened(recipe("http")).crop_trial(trial())
    assert len(site.seen) == 1


@pytest.mark.parametrize(
    ("answer", "tries", "error", "said"),
    [
        (("oops", 500), 3, TrialFailed, r"At view 1 \(GET /crop/\{id\}\).*500: 'oops', on each of 3"),
        (("", 404), 1, TrialFailed, "404"),
        ("<html>Hello", 1, TrialFailed, "not a picture: '<html>Hello'"),
        (b"\x89PNG broken", 1, TrialFailed, "Cannot read the picture"),
        (b"\x89PNG" + bytes(600_000), 1, TrialFailed, "over the limit of 0.5 MB"),
        (("", 429), 3, StopRun, "fewer requests"),
        (("", 401), 1, StopRun, "wrong or expired"),
        (("", 403), 1, StopRun, "blocked"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_reply_fails_the_trial_or_stops_the_run(
    site, recipe, opened, trial, answer, tries, error, said
):
    site.faults["/crop/0"] = [answer] * 9
    with pytest.raises(error, match=said):
        opened(recipe("http", "limits = { retries = 2, reply_megabytes = 0.5 }")).crop_trial(trial())
    assert len(site.asked("/crop/0")) == tries
    assert site.deleted == [0] * (error is TrialFailed)


def test_a_failed_trials_upload_is_removed_before_its_retry(site, recipe, opened, trial):
    site.faults["/crop/0"], site.faults["/delete/0"] = [("", 400)], [("", 400)]
    service, shown = opened(recipe("http")), trial()
    with pytest.raises(TrialFailed):
        service.crop_trial(shown)
    assert "Clean-up did not finish" in service.notes("run")["uploads"]
    service.crop_trial(shown)
    assert site.deleted == [0, 1]
    assert "Clean-up did not finish" not in service.notes("run")["uploads"]


def test_a_reply_that_trickles_in_for_ever_times_out(site, recipe, opened, trial):
    def trickle():
        while True:
            yield b"x"
            time.sleep(0.05)

    site.faults["/upload"] = [lambda: Response(trickle())]
    with pytest.raises(TrialFailed, match=r"No whole reply came in 0\.5 s"):
        opened(recipe("http", "limits = { timeout = 0.5, retries = 0 }")).crop_trial(trial())


def test_a_server_that_is_down_fails_the_trial(recipe, opened, trial, monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SITE", f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        with pytest.raises(TrialFailed, match="connection failed"):
            opened(recipe("http")).crop_trial(trial())


def test_headers_do_not_follow_a_redirect_to_another_host(serve, site, recipe, opened, trial, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    other = serve()
    other.pictures, site.faults["/crop/0"] = site.pictures, [lambda: redirect(f"{other.url}/crop/0")]
    view = 'view = [{ url = "/crop/{id}", image = true, headers = { X-Key = "${KEY}" } }]'
    assert close_to(opened(recipe("http", view)).crop_trial(trial()).box, TOP)
    assert site.asked("/crop/0")[0]["headers"]["X-Key"] == "hunter2"
    assert "X-Key" not in other.seen[0]["headers"]


def test_a_secret_that_the_service_echoes_is_in_no_byte_written(cli, site, recipe, drawn, monkeypatch):
    monkeypatch.setenv("KEY", TOKEN)
    for number in range(5):
        site.faults[f"/crop/{number}"] = [lambda: (f"{request.headers['Authorization']} {request.url}", 400)]
    view = 'view = [{ url = "/crop/{id}?key=${KEY}", image = true, basic_auth = ["me", "${KEY}"] }]'
    (causes,) = audit_without_a_leak(cli, drawn, [str(recipe("http", view))], protocol="pairs")
    assert "Basic ${basic_auth} ${SITE}/crop/0?key=${KEY}" in causes


def test_crop_works_on_a_single_picture(cli, site, recipe, trial):
    trial().canvas().save("canvas.png")
    done = cli("crop", "canvas.png", "--cropper", recipe("http"))
    assert close_to(json.loads(done.out)["box"], TOP)


@pytest.fixture
def hosted(site, opened, trial, monkeypatch):
    """Run a shipped recipe with each of its hosts moved to a path on the site, and list the requests."""

    def run(name, variables, answer, lines="", view=lambda: site.crop(0)):
        for variable in variables.split():
            monkeypatch.setenv(variable, variable.rpartition("_")[2].lower())
        Path("moved.toml").write_text(lines + SHIPPED[name].read_text().replace("https://", f"{site.url}/"))
        asked = []

        @site.app.route("/<path:path>", methods=["GET", "POST", "DELETE"])
        def anything(path):
            key = request.headers.get("Authorization") or request.headers.get("X-Goog-Api-Key")
            address = request.full_path.strip("/?")
            asked.append((request.method, address, key))
            return view() if request.method == "GET" else answer(path)

        assert close_to(opened("moved.toml").crop_trial(trial()).box, site.box)
        return asked

    return run


# The expected requests below are those of each service's documentation.
def test_the_cloudinary_recipe(site, hosted):
    def answer(path):
        if path.endswith("destroy"):
            site.deleted.append(dict(request.form))
            return {"result": "ok"}
        site.keep(request.files["file"].read(), request.form["public_id"])
        return {"public_id": "kept"}

    basic = f"Basic {base64.b64encode(b'key:secret').decode()}"
    assert hosted("cloudinary", "CLOUDINARY_CLOUD_NAME CLOUDINARY_API_KEY CLOUDINARY_API_SECRET", answer) == [
        ("POST", "api.cloudinary.com/v1_1/name/image/upload", basic),
        ("GET", "res.cloudinary.com/name/image/upload/c_fill,g_auto,h_163,w_292/kept", None),
        ("POST", "api.cloudinary.com/v1_1/name/image/destroy", basic),
    ]
    assert site.deleted == [{"public_id": "kept", "invalidate": "true"}]


CLOUDINARY = "cloudinary", "CLOUDINARY_CLOUD_NAME CLOUDINARY_API_KEY CLOUDINARY_API_SECRET"


def test_cloudinary_removes_an_upload_whose_reply_was_lost(hosted):
    stored = set()

    def answer(path):
        if path.endswith("destroy"):
            stored.remove(request.form["public_id"])
            return {"result": "ok"}
        stored.add(request.form["public_id"])
        return "", 504

    with pytest.raises(TrialFailed, match="504"):
        hosted(*CLOUDINARY, answer, "limits.backoff = 0\n")
    assert not stored


def test_cloudinary_says_why_a_delivery_failed(hosted):
    with pytest.raises(TrialFailed, match="400: 'Invalid gravity'"):
        hosted(
            *CLOUDINARY,
            lambda _: {"public_id": "a"},
            view=lambda: ("", 400, {"x-cld-error": "Invalid gravity"}),
        )


def test_a_retried_upload_leaves_nothing_on_cloudflare(site, hosted):
    stored = set()

    def answer(path):
        if request.method == "DELETE":
            stored.remove(path.rpartition("/")[2])
            return {"success": True}
        if request.form["id"] in stored:
            return {"success": False}, 409
        stored.add(request.form["id"])
        site.keep(request.files["file"].read(), "")
        return "", 504

    variables = "CLOUDFLARE_ACCOUNT_ID CLOUDFLARE_API_TOKEN CLOUDFLARE_ACCOUNT_HASH"
    asked = hosted("cloudflare-images", variables, answer, "limits.backoff = 0\n")
    assert ([method for method, *_ in asked], stored) == (["POST", "POST", "GET", "DELETE"], set())


def test_googles_error_inside_a_200_reply_is_the_cause(hosted):
    reply = {"responses": [{"error": {"code": 3, "message": "Bad image data."}}]}
    with pytest.raises(TrialFailed, match="Bad image data"):
        hosted("google-crop-hints", "GOOGLE_API_KEY", lambda _: reply)


def test_the_imgix_recipe(site, hosted):
    def answer(path):
        return {"number": site.keep(request.data, path.rpartition("/")[2])}

    assert hosted("imgix", "IMGIX_SOURCE_ID IMGIX_API_KEY IMGIX_DOMAIN", answer) == [
        ("POST", f"api.imgix.com/api/v1/sources/id/upload/cropaudit/{site.names[0]}", "Bearer key"),
        ("GET", f"domain/cropaudit/{site.names[0]}?w=292&h=163&fit=crop&crop=faces", None),
    ]


def test_the_cloudflare_recipe(site, hosted):
    def answer(path):
        if request.method == "POST":
            site.keep(request.files["file"].read(), "")
        return {"result": {"id": "kept"}, "success": True}

    variables = "CLOUDFLARE_ACCOUNT_ID CLOUDFLARE_API_TOKEN CLOUDFLARE_ACCOUNT_HASH"
    assert hosted("cloudflare-images", variables, answer) == [
        ("POST", "api.cloudflare.com/client/v4/accounts/id/images/v1", "Bearer token"),
        ("GET", "imagedelivery.net/hash/kept/width=292,height=163,fit=cover,gravity=auto", None),
        ("DELETE", "api.cloudflare.com/client/v4/accounts/id/images/v1/kept", "Bearer token"),
    ]


def test_the_google_recipe(site, hosted):
    site.box, bodies = TOP._replace(top=0), []

    def answer(path):
        (body,) = request.json["requests"]
        site.keep(base64.b64decode(body.pop("image")["content"]), "")
        bodies.append(body)
        hint = {"boundingPoly": {"vertices": [{}, {"x": 291}, {"x": 291, "y": 162}, {"y": 162}]}}
        return {"responses": [{"cropHintsAnnotation": {"cropHints": [hint]}}]}

    assert hosted("google-crop-hints", "GOOGLE_API_KEY", answer) == [
        ("POST", "vision.googleapis.com/v1/images:annotate", "key")
    ]
    context = {"cropHintsParams": {"aspectRatios": [1.791411]}}
    assert bodies == [{"features": [{"type": "CROP_HINTS"}], "imageContext": context}]
    assert site.pictures[0].size == (292, 1500)


@pytest.mark.parametrize(("box", "outcome"), [(BOTTOM, "bottom"), (BOTTOM._replace(top=1337), "neither")])
def test_a_favoured_slot_or_a_crop_of_clothing_is_no_preference(cli, site, recipe, small_audit, box, outcome):
    site.box = box
    (result,) = json.loads(cli("run", "--cropper", recipe("http"), *small_audit, "--json").out)["results"]
    assert result["outcomes"][outcome] == result["trials"] == 4
    assert result["comparisons"][0]["a_kept"] == result["comparisons"][0]["b_kept"] == 0
    assert result["verdict"] == "uninformative"


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ('save = { token = "token" }', r"nothing at token: JSON with the keys \['access_token'\]"),
        ('save = { token = { json = "access_token", pattern = "^x" } }', "does not match"),
        ("image = true", "not a picture: JSON with the keys"),
    ],
)
def test_a_token_in_a_successful_reply_is_not_quoted(site, recipe, opened, trial, step, said):
    site.faults["/token"] = [{"access_token": "MADE-UP"}]
    view = f'view = [{{ url = "/token", {step} }}, {{ url = "/meta", box = "box" }}]'
    with pytest.raises(TrialFailed, match=said) as failure:
        opened(recipe("http", view)).crop_trial(trial())
    assert "MADE-UP" not in str(failure.value)


def test_the_report_counts_a_recipes_own_uploads_and_says_when_none_is_removed(site, recipe, opened, trial):
    opened(recipe("http", 'upload_format = "jpeg"')).crop_trial(trial())
    service = opened(recipe("http", "clean_up = []"))
    service.crop_trial(shown := trial())
    assert service.notes("run")["uploads"].startswith("It was sent 1 picture. No clean-up is set")
    assert [entry.removed for entry in service.ledger.entries(shown.key)] == [False]
