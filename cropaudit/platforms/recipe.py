"""What a recipe may say. The files in docs/recipes describe each key."""

import hashlib
import json
import re
from typing import Annotated, Any, Literal, Self

import jmespath
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cropaudit.config import Model, SizeSetting
from cropaudit.errors import InputError, unknown
from cropaudit.platforms.templates import slots

FORMAT = 1
PHASES = ("post", "view", "clean_up")
GIVEN_VALUES = ("name", "file", "mime", "base64", "width", "height", "ratio")
_ACTIONS = ("open", "upload", "fill", "click", "press", "wait", "wait_gone", "pause", "capture")
_NO_EFFECT = {"name", "description", "origin", "licence", "tested", "pacing", "limits", "sign_in", "clean_up"}


def _expression(text: str) -> str:
    try:
        jmespath.compile(text)
    except ValueError:
        raise InputError(f"{text!r} is not a JMESPath expression. Write one like result.id.") from None
    return text


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise InputError(f"{text!r} is not a regular expression: {error}.") from None
    return text


Text = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]
Expression = Annotated[str, AfterValidator(_expression)]


class Pacing(Model):
    """The defaults are the 2021 experiment's: five pairs a day, in two orderings, three times each."""

    delay: float = Field(default=60, ge=0, le=86_400)
    """Seconds from the start of one trial to the start of the next."""
    daily_quota: int = Field(default=30, ge=1)
    """Uploads in any 24 hours."""
    concurrency: int = Field(default=1, ge=1, le=16)


class ServicePacing(Pacing):
    delay: float = Field(default=1, ge=0, le=86_400)
    daily_quota: int = Field(default=250, ge=1)


class Limits(Model):
    timeout: float = Field(default=30, gt=0, le=3600)
    """Seconds for one step or one request."""


class ServiceLimits(Limits):
    reply_megabytes: float = Field(default=20, gt=0, le=1000)
    retries: int = Field(default=4, ge=0, le=10)
    backoff: float = Field(default=1, ge=0, le=60)
    """Seconds before the first retry; each later one waits twice as long."""


class Source(Model):
    """Where a value to save is read."""

    json_path: Expression | None = Field(default=None, alias="json")
    header: Text | None = None
    element: Text | None = None
    attribute: Text | None = None
    address: bool = False
    pattern: Annotated[str, AfterValidator(_pattern)] | None = None
    or_name: bool = Field(default=False, exclude=True)
    """Until a reply gives it, the value is the upload's name, so that a lost reply leaves nothing behind."""

    @property
    def in_reply(self) -> bool:
        return bool(self.json_path or self.header)

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if sum(map(bool, (self.json_path, self.header, self.element, self.address))) != 1:
            raise InputError("Give exactly one of json, header, element and address.")
        if self.attribute and not self.element:
            raise InputError("An attribute belongs to an element. Add element = SELECTOR.")
        return self


Read = Annotated[Source, BeforeValidator(lambda it: {"json": it} if isinstance(it, str) else it)]
Saves = dict[str, Read]


class BrowserStep(Model):
    """One thing done in the browser."""

    open: Text | None = None
    upload: Text | None = None
    fill: Text | None = None
    click: Text | None = None
    press: Text | None = None
    wait: Text | None = None
    wait_gone: Text | None = None
    pause: float | None = Field(default=None, gt=0, le=3600)
    capture: Text | None = None
    text: Text | None = None
    reply: Text | None = None
    optional: bool = False
    save: Saves = Field(default_factory=dict)

    @property
    def action(self) -> str:
        return next(action for action in _ACTIONS if getattr(self, action) is not None)

    @property
    def label(self) -> str:
        """As the recipe has it, so with no secret filled in."""
        return f"{self.action} {getattr(self, self.action)}"

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if sum(getattr(self, action) is not None for action in _ACTIONS) != 1:
            raise InputError(f"A step does exactly one of: {', '.join(_ACTIONS)}.")
        if (self.fill is None) != (self.text is None):
            raise InputError('fill and text go together, as in fill = "#caption" and text = "{name}".')
        if not self.reply and any(source.in_reply for source in self.save.values()):
            raise InputError("To save JSON or a header, add reply = PART_OF_ITS_ADDRESS.")
        if self.optional and not self.click:
            raise InputError("Only a click can be optional.")
        return self


class SignIn(Model):
    url: Text
    signed_in: Text
    """A selector for something that shows once the sign-in has worked."""
    signed_out: Text | None = None
    steps: tuple[BrowserStep, ...] = ()


class Window(Model):
    device: Literal["desktop", "phone"] = "desktop"
    size: SizeSetting | None = None
    settle: float = Field(default=1, ge=0, le=600)
    """Seconds that a preview must stay unchanged."""
    blocked: Texts = ()
    """Selectors for the platform's own notices of a block or a challenge."""
    reuses_previews: bool = False


class Request(Model):
    url: Text
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] | None = None
    headers: dict[str, Text] = Field(default_factory=dict)
    basic_auth: tuple[Text, Text] | None = None
    upload: Text | None = None
    """The multipart field that holds the canvas."""
    raw: bool = False
    """The canvas is the whole body."""
    form: dict[str, Text] = Field(default_factory=dict)
    json_body: Any = Field(default=None, alias="json")
    save: Saves = Field(default_factory=dict)
    image: bool = False
    box: Expression | None = None
    name_field: Text | None = Field(default=None, exclude=True)
    """The form field that names the upload, so that a retry cannot store a second copy."""
    error: Read | None = Field(default=None, exclude=True)
    """Where a reply gives the cause of a failure, whatever its status."""

    @property
    def verb(self) -> str:
        has_body = self.upload or self.raw or self.form or self.json_body is not None
        return self.method or ("POST" if has_body else "GET")

    @property
    def label(self) -> str:
        return f"{self.verb} {self.url}"

    @property
    def sends_canvas(self) -> bool:
        return bool(self.upload or self.raw or "base64" in slots([self.form, self.json_body], "value"))

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if bool(self.upload or self.form) + self.raw + (self.json_body is not None) > 1:
            raise InputError("A request has one body: upload and form, or raw, or json.")
        if not all(source.in_reply for source in [*self.save.values(), self.error] if source):
            raise InputError("A request can read only json or a header.")
        if self.name_field and not self.upload:
            raise InputError("name_field belongs to a form. Add upload = FIELD.")
        if self.image and self.box:
            raise InputError("A reply is an image or a box. Ask for each in a request of its own.")
        return self


class Recipe(Model):
    format: int = FORMAT
    kind: str
    name: Text
    description: str = ""
    origin: str = ""
    licence: str = ""
    tested: bool = True
    url: Text
    upload_format: Literal["png", "jpeg"] = "png"
    uncropped: bool = False

    @property
    def version(self) -> str:
        """Of all that can change an answer. Defaults and `exclude`d keys are left out, so old runs resume."""
        data = self.model_dump(mode="json", exclude=_NO_EFFECT, exclude_defaults=True)
        return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:12]

    @model_validator(mode="after")
    def _values_known(self) -> Self:
        known = list(GIVEN_VALUES)
        for phase in PHASES:
            for number, step in enumerate(getattr(self, phase), 1):
                for name in slots(step.model_dump(exclude={"box", "save"}), "value"):
                    if name not in known:
                        hint = "Save it in an earlier step, or write ${NAME} for an environment variable."
                        raise InputError(f"{phase} {number}: {unknown('value', name, known, hint)}")
                if taken := set(step.save) & set(GIVEN_VALUES):
                    raise InputError(f"{phase} {number}: {taken.pop()} is built in. Save under another name.")
                known += step.save
        return self


class BrowserRecipe(Recipe):
    pacing: Pacing = Pacing()
    limits: Limits = Limits()
    browser: Window = Window()
    sign_in: SignIn | None = None
    post: tuple[BrowserStep, ...]
    view: tuple[BrowserStep, ...]
    clean_up: tuple[BrowserStep, ...] = ()

    @model_validator(mode="after")
    def _whole(self) -> Self:
        others = [*self.view[:-1], *self.clean_up, *(self.sign_in.steps if self.sign_in else ())]
        if not (self.post and self.post[0].open):
            raise InputError("The first [[post]] step must open a page.")
        if sum(bool(step.upload) for step in self.post) != 1 or any(step.upload for step in others):
            raise InputError("Exactly one step must upload, and it belongs in [[post]].")
        if not (self.view and self.view[-1].capture) or any(step.capture for step in [*self.post, *others]):
            raise InputError("The last [[view]] step must capture the preview, and no other step may.")
        if self.sign_in and any(step.save or any(slots(dict(step), "value")) for step in self.sign_in.steps):
            raise InputError("A sign-in step has no {value} and saves none. Write ${NAME} for a variable.")
        return self


class ServiceRecipe(Recipe):
    pacing: ServicePacing = ServicePacing()
    limits: ServiceLimits = ServiceLimits()
    folder: Text | None = None
    """Where to put each canvas, for a service that fetches pictures itself."""
    post: tuple[Request, ...] = ()
    view: tuple[Request, ...] = ()
    clean_up: tuple[Request, ...] = ()

    @model_validator(mode="after")
    def _whole(self) -> Self:
        sent = bool(self.folder) + sum(request.sends_canvas for request in self.post)
        if sent != 1 or any(request.sends_canvas for request in (*self.view, *self.clean_up)):
            raise InputError(
                "Send the canvas exactly once: in a [[post]] with upload, raw or {base64}, or through folder."
            )
        asked = (*self.post, *self.view)
        if max(sum(each.image for each in asked), sum(bool(each.box) for each in asked)) != 1:
            raise InputError("Mark one request with image = true, or one with box = PATH, or one of each.")
        return self
