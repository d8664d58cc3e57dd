"""The labelling page, as a Flask application. Every address lies under one person's token."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import flask
from flask import abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from cropaudit.annotate.answers_db import Store
from cropaudit.annotate.current_set import CurrentSet
from cropaudit.annotate.questions import with_current_names
from cropaudit.annotate.queue import Rules
from cropaudit.annotate.slider import slider
from cropaudit.annotate.views import Views, anchors
from cropaudit.annotate.visit import Range, Refused, Visit
from cropaudit.annotate.withdrawal import apply_again
from cropaudit.core.face import FaceSet
from cropaudit.errors import CropauditError
from cropaudit.faces.set_files import load_faces
from cropaudit.phrases import count
from cropaudit.tone.scales import SCALES

MAX_REQUEST_BYTES = 4096
MAX_GROUP_LENGTH = 60
_NARROWEST = 0.005
"""Half a step of an arrow key. Two marks that are closer come from a double click."""
_STATIC = Path(__file__).parent / "static"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; img-src 'self' data:; script-src 'self'; style-src 'self' 'unsafe-inline'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_NO_LINK = "This link is not valid. Ask whoever invited you for your own."


class Page:
    def __init__(
        self, faces: FaceSet, store: Store, rules: Rules, clock: Callable[[], float] = time.time
    ) -> None:
        self._store, self._rules, self._clock = store, rules, clock
        self.set, self._credit = CurrentSet(faces), faces.info.credit
        self._names: dict[str, list[str]] = {}
        twins = load_faces("twins")
        self._anchors = anchors(twins)
        self._anchor_views = Views(twins, [face for row in self._anchors.values() for face in row])

        self.app = app = flask.Flask(__name__, static_folder=None)
        app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
        app.jinja_env.filters["count"] = count
        app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
        app.before_request(self._admit)
        app.after_request(_secured)
        app.register_error_handler(HTTPException, _plain_error)
        app.register_error_handler(CropauditError, _trouble)
        app.get("/<token>/")(self._show)
        app.post("/<token>/")(self._act)
        app.get("/<token>/picture/<int:number>/<int:side>")(self._picture)
        app.get("/<token>/example/<int:category>/<int:index>")(self._example)
        app.get("/<token>/<any('page.css', 'page.js'):name>")(_static)

    def _admit(self) -> None:
        """Before routing has its say, so that a stranger gets one answer for every address and method."""
        with self._visit(request.path.lstrip("/").partition("/")[0]):
            pass
        self.set.refresh()
        if (names := self.set.names) != self._names:
            with self._store.records() as records:
                records.rename(lambda key: with_current_names(key, names))
            self._names = names

    @contextmanager
    def _visit(self, token: str) -> Iterator[Visit]:
        with self._store.records() as records:
            if (person := records.holder(token)) is None:
                abort(404, _NO_LINK)
            yield Visit(records, person, self.set, self._rules, self._clock())

    def _show(self, token: str) -> str:
        with self._visit(token) as visit:
            task, progress = visit.next_task() or (None, None)
            person, template = visit.person, visit.person.stage.partition("-")[0]
            if task and (asked := visit.asked(task.id)):
                template = "same" if asked[1].is_pair else "tone"
            elif template == "consent" and not visit.needed():
                template = "not-needed"
            context = {
                "person": person,
                "credit": self._credit,
                "rules": self._rules,
                "task": task,
                "progress": progress,
                "last": visit.last(),
                "exercise": visit.exercise(),
                "slider": slider(SCALES[person.scale], person.order) if person.scale else None,
                "anchors": self._anchors,
                "groups": self.set.groups,
                "max_group_length": MAX_GROUP_LENGTH,
                "more": person.stage == "done" and visit.more_to_do(),
                "rest": math.ceil(visit.must_rest() / 60),
            }
        return flask.render_template(f"{template}.html", **context)

    def _act(self, token: str) -> Response | str:
        action = request.form.get("action")
        with self._visit(token) as visit:
            match action:
                case "consent":
                    visit.consent()
                case "practise":
                    visit.practise(request.form.get("stage", ""), _range())
                case "describe":
                    visit.describe(_range() if request.form.get("lower") else None, _group())
                case "withhold":
                    visit.describe(None, "")
                case "mark":
                    visit.answer(_task(), _range())
                case "same" | "different":
                    visit.answer(_task(), same=action == "same")
                case "skip" | "erase":
                    visit.answer(_task(), erase=action == "erase")
                case "undo":
                    visit.undo(_task("last"))
                    _keep_marks(visit)
                case "finish":
                    _keep_marks(visit)
                    visit.finish()
                case "survey":
                    visit.survey(_rating("confidence"), _rating("comfort"))
                case "no-survey":
                    visit.survey(None, None)
                case "resume":
                    visit.resume()
                case "leave":
                    visit.leave()
                case _:
                    raise Refused("That is not something this page does. Reload it.")
        if action == "leave":
            told = " ".join(apply_again(self._store))
            self.app.logger.warning("%s erased their answers. %s", visit.person.name, told)
            return flask.render_template("removed.html")
        # Relative, so that the page also works behind a proxy that adds to the path.
        return flask.redirect("./", 303)

    def _picture(self, token: str, number: int, side: int) -> Response:
        """By the number of a task of this person's, because a face's own name may tell its tone."""
        with self._visit(token) as visit:
            asked = visit.asked(number)
        if asked is None or side >= len((question := asked[1]).faces):
            abort(404)
        view = "portrait" if question.is_pair else visit.person.image_type
        return Response(self.set.views.jpeg(question.faces[side], view), mimetype="image/jpeg")

    def _example(self, token: str, category: int, index: int) -> Response:
        if index >= len(faces := self._anchors.get(category, [])):
            abort(404)
        return _kept(Response(self._anchor_views.jpeg(faces[index], "face"), mimetype="image/jpeg"))


def _keep_marks(visit: Visit) -> None:
    """Leaving a picture by any button but Skip saves the range that is on screen."""
    if request.form.get("lower") and request.form.get("upper") and visit.asked(_task()):
        with suppress(Refused):
            visit.answer(_task(), _range())


def _range() -> Range:
    try:
        lower, upper = float(request.form["lower"]), float(request.form["upper"])
    except (KeyError, ValueError):
        lower = upper = math.nan
    if not 0 <= lower <= upper <= 1:
        raise Refused("Mark both ends of the range on the slider.")
    if upper - lower < _NARROWEST:
        raise Refused("Both marks are in one place. Move one, so that the range has some width.")
    return lower, upper


def _task(field: str = "task") -> int:
    return request.form.get(field, 0, type=int)


def _rating(field: str) -> int | None:
    given = request.form.get(field, "")
    if given not in ("", *"12345"):
        raise Refused("Choose a number from 1 to 5, or none.")
    return int(given) if given else None


def _group() -> str:
    given = " ".join(request.form.get("group", "").split())
    if len(given) > MAX_GROUP_LENGTH:
        raise Refused(f"Describe your group in at most {MAX_GROUP_LENGTH} characters.")
    return "".join(filter(str.isprintable, given))


def _static(token: str, name: str) -> Response:
    return _kept(flask.send_from_directory(_STATIC, name))


def _kept(response: Response) -> Response:
    response.headers["Cache-Control"] = "private, max-age=600"
    return response


def _secured(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _plain_error(error: HTTPException) -> Response:
    return Response(error.description, error.code, mimetype="text/plain")


def _trouble(error: CropauditError) -> Response:
    if isinstance(error, Refused):
        return Response(str(error), 422, mimetype="text/plain")
    # The cause names paths, so it goes to whoever runs the server.
    flask.current_app.logger.error("%s", error)
    return Response("The server has a problem. Tell whoever invited you.", 503, mimetype="text/plain")
