"""The page, as a Flask application. Every address lies under a token that only its user was given."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import flask
from flask import abort, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge
from werkzeug.wrappers import Response

from cropaudit.app import folders
from cropaudit.app.audits import DESIGNS, SETS, Audits
from cropaudit.app.croppers import Croppers
from cropaudit.app.pictures import MOST_STEP, STACK, Entry, Gallery
from cropaudit.app.side_by_side import SHAPES, crops_view, render
from cropaudit.errors import CropauditError, InputError
from cropaudit.scrubbing import scrubbed

MOST_BYTES = 50_000_000
TOO_LARGE = f"is over the limit of {MOST_BYTES // 10**6} MB. Scale it down first."
_STATIC = Path(__file__).parent / "static"
_NO_SCRIPT = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": f"{_NO_SCRIPT}; script-src 'self'; connect-src 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class App:
    def __init__(self, croppers: Croppers, address: str) -> None:
        self._croppers, self._gallery = croppers, Gallery()
        self._audits = Audits([each.spec for each in croppers.offered.values()])
        self._token, place = secrets.token_urlsafe(18), urlsplit(address)
        self._hosts = {place.netloc, f"localhost:{place.port}"}
        self.url = f"{address}/{self._token}/"

        self.app = app = flask.Flask(__name__, static_folder=None)
        app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES
        app.before_request(self._admit)
        app.after_request(_secured)
        for kind in (HTTPException, CropauditError, OSError):
            app.register_error_handler(kind, _plain_error)
        page = flask.Blueprint("page", __name__, url_prefix=f"/{self._token}")
        page.get("/", defaults={"screen": "photographs"})(self._screen)
        page.get("/<any(portraits, audits):screen>")(self._screen)
        page.get("/app.js")(_script)
        page.get("/crops")(self._crops)
        page.get("/stacked")(self._stacked)
        page.post("/pictures")(self._add_picture)
        page.post("/clear")(self._clear)
        page.post("/folders")(_add_folder)
        page.post("/folders/<folder>")(_add_file)
        page.get("/runs")(self._runs)
        page.post("/runs")(self._start)
        page.post("/runs/<name>/<any(stop, resume):action>")(self._act)
        page.post("/runs/<name>/figures")(self._figures)
        page.get("/runs/<name>/report")(self._report)
        app.register_blueprint(page)

    def close(self) -> None:
        self._audits.close()

    def _admit(self) -> None:
        """Another site may point its own name at loopback, so the name that was asked for counts too."""
        host, token = request.headers.get("Host"), request.path.split("/")[1]
        ours = host in self._hosts and request.headers.get("Origin") in (None, f"http://{host}")
        if not (ours and secrets.compare_digest(token.encode(), self._token.encode())):
            abort(403, "Open the whole address that `cropaudit app` printed. It changes at each start.")

    def _screen(self, screen: str) -> str:
        return render(
            f"{screen}.html",
            screen=screen,
            asked=request.args,
            croppers=self._croppers,
            gallery=self._gallery,
            folders=folders.folders() if screen == "audits" else {},
            designs=DESIGNS,
            sets=SETS,
            limits={
                "bytes": MOST_BYTES,
                "too_large": TOO_LARGE,
                "files": folders.MOST_FILES,
                "step": MOST_STEP,
            },
        )

    def _crops(self) -> str:
        picture = _chosen("picture", self._gallery.photographs).picture
        sizes = [size for size in SHAPES if str(size) == request.args.get("shape")] or list(SHAPES)
        return crops_view(
            picture, self._croppers.crops(request.args.getlist("cropper"), picture.image, sizes)
        )

    def _stacked(self) -> str:
        people = {label: _chosen(label, self._gallery.portraits) for label in "AB"}
        steps = {label: request.args.get(f"skin{label}", 0, int) for label in people}
        if max(map(abs, steps.values())) > MOST_STEP:
            raise InputError(f"Skin can be moved by {MOST_STEP} L* at most.")
        orders, names = self._gallery.stacked(people, steps), request.args.getlist("cropper")
        crops = [self._croppers.crops(names, each.image, [STACK.crop]) for each in orders]
        return render("stacked.html", orders=orders, rows=list(zip(*crops, strict=True)))

    def _add_picture(self) -> str:
        key = self._gallery.add(name := request.args["name"], request.get_data())
        if "portrait" in request.args and key not in self._gallery.portraits:
            raise InputError(self._gallery.finder.missing or f"No face was found in {name}. Try another.")
        return key

    def _clear(self) -> str:
        self._gallery.clear()
        return ""

    def _runs(self) -> str:
        return render("runs.html", audits=self._audits.listed())

    def _start(self) -> str:
        chosen = self._croppers.chosen(request.form.getlist("cropper"))
        specs = {name: each.spec for name, each in chosen.items()}
        self._audits.start(specs, request.form["pictures"], request.form.get("design", ""))
        return ""

    def _act(self, name: str, action: str) -> str:
        (self._audits.stop if action == "stop" else self._audits.resume)(name)
        return ""

    def _figures(self, name: str) -> Response:
        return flask.send_file(self._audits.figures(name), "application/zip")

    def _report(self, name: str) -> Response:
        """The run may have come from someone else, so its report may run no script."""
        page = (self._audits.folder(name) / "report.html").read_bytes()
        return flask.Response(page, headers={"Content-Security-Policy": _NO_SCRIPT})


def _script() -> Response:
    return flask.send_file(_STATIC / "app.js", "text/javascript")


def _add_folder() -> str:
    return folders.unused(folders.ROOT, request.args["name"]).name


def _add_file(folder: str) -> str:
    folders.store(folder, request.args["name"], request.get_data())
    return ""


def _chosen(key: str, entries: Mapping[str, Entry]) -> Entry:
    if not (entry := entries.get(request.args.get(key, ""))):
        raise InputError("That picture is no longer here. Choose another, or drop it in again.")
    return entry


def _secured(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _plain_error(error: Exception) -> Response:
    if isinstance(error, RequestEntityTooLarge):
        error.description = f"{request.args.get('name', 'The file')} {TOO_LARGE}"
    text, status = (error.description, error.code) if isinstance(error, HTTPException) else (error, 400)
    return flask.Response(scrubbed(str(text)).encode(errors="replace"), status, mimetype="text/plain")
