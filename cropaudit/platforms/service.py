"""An image service, driven over HTTP as its recipe says."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from cropaudit.croppers.base import TrialFailed
from cropaudit.errors import InputError
from cropaudit.files import replacing
from cropaudit.images.reading import image_format
from cropaudit.platforms.base import Platform
from cropaudit.platforms.judging import Shown, needs_no_crop
from cropaudit.platforms.recipe import Request, ServiceRecipe
from cropaudit.platforms.replies import box_in, narrowed
from cropaudit.platforms.transport import Transport
from cropaudit.platforms.upload import Upload

_GONE, _THERE_ALREADY = (404, 410), (409,)


class Service(Platform):
    screenshots = False
    _transport: Transport | None = None

    def __init__(self, recipe: ServiceRecipe) -> None:
        self._use_recipe(recipe)
        self.recipe, self.pacing = recipe, recipe.pacing
        self.revisitable = not any(request.image or request.box for request in recipe.post)
        self._shown = Shown()

    def check(self) -> None:
        super().check()
        if self.recipe.folder and not self._served().is_dir():
            raise InputError(f"The folder {self.recipe.folder} does not exist. Name one that is served.")

    def open(self) -> None:
        super().open()
        self._transport = Transport(self.recipe.limits, self.ledger, self.secrets)

    def close(self) -> None:
        super().close()
        if self._transport:
            self._transport.client.close()
            self._transport = None

    def post(self, upload: Upload) -> None:
        self._shown = Shown()
        if self.recipe.folder:
            target = self._served() / upload.file
            with self.step(f"post (copy to {self.recipe.folder})"), replacing(target) as scratch:
                scratch.write_bytes(upload.content())
        self._perform("post", upload)

    def view(self, upload: Upload) -> Shown:
        self._perform("view", upload)
        return self._shown

    @property
    def cleans_up(self) -> bool:
        return bool(self.recipe.folder or self.recipe.clean_up)

    def clean_up(self, upload: Upload) -> None:
        if self.recipe.folder:
            (self._served() / upload.file).unlink(missing_ok=True)
        self._perform("clean_up", upload)

    def _served(self) -> Path:
        return Path(self.secrets.fill(str(self.recipe.folder))).expanduser()

    def _perform(self, phase: str, upload: Upload) -> None:
        assert self._transport, "open() comes first"
        for number, request in enumerate(getattr(self.recipe, phase), 1):
            with self.step(f"{phase} {number} ({request.label})"):
                build = partial(self._build, self._transport.client, request, upload)
                upload.saved.update({name: upload.name for name, it in request.save.items() if it.or_name})
                also_fine = _GONE if phase == "clean_up" else _THERE_ALREADY if request.name_field else ()
                reply = self._transport.fetch(build, also_fine, request.error)
                if reply.status in also_fine:
                    continue
                for name, source in request.save.items():
                    upload.saved[name] = narrowed(name, reply.read(source, self.secrets), source)
                if request.image:
                    if not image_format(reply.body[:32]):
                        raise TrialFailed(f"The reply is not a picture: {reply.excerpt(self.secrets)}")
                    self._shown = self._shown._replace(picture=reply.body)
                # A service that cut nothing may report no box, and then its picture is the answer.
                if request.box and not (self._shown.picture and needs_no_crop(upload)):
                    box = box_in(reply.search(request.box, self.secrets), upload.canvas.size)
                    self._shown = self._shown._replace(box=box)

    def _build(self, client: httpx.Client, request: Request, upload: Upload) -> httpx.Request:
        def text(template: str) -> str:
            return self.secrets.fill(template, upload.value)

        def nested(data: Any) -> Any:
            if isinstance(data, dict):
                return {key: nested(item) for key, item in data.items()}
            if isinstance(data, list):
                return [nested(item) for item in data]
            if not isinstance(data, str):
                return data
            # Alone in its quotes, {width} stays a number.
            return upload.value(data[1:-1]) if re.fullmatch(r"\{[A-Za-z_]\w*\}", data) else text(data)

        headers = httpx.Headers({"Content-Type": upload.mime} if request.raw else {})
        headers.update({name: text(value) for name, value in request.headers.items()})
        if request.basic_auth:
            headers["Authorization"] = self.secrets.basic(*map(text, request.basic_auth))
        form = request.form | ({request.name_field: "{name}"} if request.name_field else {})
        return client.build_request(
            request.verb,
            self.address(text(request.url)),
            headers=headers,
            content=upload.content() if request.raw else None,
            data={name: text(value) for name, value in form.items()} or None,
            files={request.upload: (upload.file, upload.content(), upload.mime)} if request.upload else None,
            json=nested(request.json_body),
        )
