"""A small site for what Wagtail and thumbor cannot show: crops made by CSS, and faults."""

import io
import time
from collections import defaultdict

from flask import Flask, Response, redirect, request
from PIL import Image

from cropaudit.core.geometry import Box

TOP, BOTTOM, GAP = Box(0, 100, 292, 163), Box(0, 1156, 292, 163), Box(0, 668, 292, 163)
FORM = """<input id=caption><input type=file id=file><button id=pick onclick="file.click()">Pick</button>
<script>file.onchange = async () => {
  const body = new FormData(); body.append("file", file.files[0]); body.append("caption", caption.value);
  const reply = await (await fetch("/upload", {method: "POST", body})).json();
  document.body.insertAdjacentHTML("beforeend", `<a id=done href="/post/${reply.id}">Posted</a>`);
}</script>"""
SIGN_IN = "<form method=post><input id=password name=password><button>Sign in</button></form>"


def encoded(image, kind="PNG"):
    image.save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def page(body):
    return f'<!doctype html><meta name=viewport content="width=device-width"><body style="margin:0">{body}'


class Site:
    """`faults[path]` holds answers, or functions that give one, to use up before the ordinary one."""

    def __init__(self):
        self.box, self.password, self.form, self.sign_in = TOP, None, FORM, SIGN_IN
        self.preview = '<img class=preview src="/crop/ID">'
        self.pictures, self.names, self.deleted, self.seen = [], [], [], []
        self.faults, self.session = defaultdict(list), "session-one"
        self.app = app = Flask(__name__)
        app.before_request(self._before)
        app.get("/", endpoint="form")(lambda: page(f"<p id=account>Signed in</p>{self.form}"))
        app.get("/post/<number>", endpoint="post")(lambda number: page(self.preview.replace("ID", number)))
        for rule, view, methods in (
            ("/login", self._login, ["GET", "POST"]),
            ("/upload", self._upload, ["POST"]),
            ("/crop/<int:number>", self.crop, ["GET"]),
            ("/whole/<int:number>", self._whole, ["GET"]),
            ("/delete/<int:number>", self._delete, ["GET", "DELETE"]),
        ):
            app.add_url_rule(rule, view_func=view, methods=methods)

    def asked(self, path):
        return [each for each in self.seen if each["path"] == path]

    def _before(self):
        self.seen.append({"path": request.path, "at": time.time(), "headers": dict(request.headers)})
        if self.faults[request.path]:
            fault = self.faults[request.path].pop(0)
            return fault() if callable(fault) else fault
        if self.password and request.path != "/login" and request.cookies.get("session") != self.session:
            return redirect("/login")
        return None

    def _login(self):
        if request.form.get("password") != self.password:
            return page(self.sign_in)
        (response := redirect("/")).set_cookie("session", self.session)
        return response

    def _upload(self):
        return {"id": self.keep(request.files["file"].read(), request.files["file"].filename)}

    def keep(self, content, name):
        self.pictures.append(Image.open(io.BytesIO(content)).convert("RGB"))
        self.names.append(name)
        return len(self.pictures) - 1

    def crop(self, number):
        return Response(encoded(self.pictures[number].crop(self.box.corners)), mimetype="image/png")

    def _whole(self, number):
        return Response(encoded(self.pictures[number]), mimetype="image/png")

    def _delete(self, number):
        self.deleted.append(number)
        return page("Deleted")


def close_to(box, expected, pixels=3):
    return max(abs(a - b) for a, b in zip(box, expected, strict=True)) <= pixels
